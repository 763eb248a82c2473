// Turns the choices of the address into the sums that the views draw.

/** @import { Choices } from "#model/address.js" */
/** @import { Recording } from "#model/recording.js" */
import { Memo } from "#model/memo.js";
import { Names } from "#model/names.js";
import { Kept, Sums } from "#model/shares.js";
import { FunctionTree } from "#model/tree.js";

/**
 * @typedef {object} Selection
 * @property {Recording} recording
 * @property {Names} names
 * @property {Choices} choices
 * @property {StateName} state
 * @property {Kept} kept
 * @property {Sums} sums
 * @property {() => Sums} folded The sums with recursion folded.
 * @property {(span: Span, isFocused: boolean) => Float64Array} weightsIn By node of the recording: the weight that the chosen
 * tasks have in a span, in any state.
 * @property {(node: number) => string} taskName The name of the task, or the group, at a root of the trees.
 * @property {boolean[] | null} found By function: whether the search finds it.
 * @property {number | undefined} chosen The function whose panel is open.
 */

/** Each step is worked out again only when a choice that it depends on has changed. */
export class Selector {
  /** @type {Memo<Float64Array>} */
  inRange = new Memo();
  /** @type {Memo<Kept>} */
  kept = new Memo();
  /** The plain tree, and the one with recursion folded. @type {Memo<FunctionTree>[]} */
  trees = [new Memo(), new Memo()];
  /** The sums of those two trees. @type {Memo<Sums>[]} */
  sums = [new Memo(), new Memo()];

  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
    this.names = new Names(recording.data);
  }

  /** @param {Choices} choices */
  stateOf(choices) {
    const { states, data } = this.recording;
    return states.find((one) => one === choices.state) ?? states.find((one) => one === data.state) ?? "running";
  }

  /** @param {Choices} choices */
  keep(choices) {
    const [{ recording, names }, { range, task, focus }, state] = [this, choices, this.stateOf(choices)];
    return this.kept.get([range, state, task, focus], () => {
      const inRange = this.inRange.get(range, () => recording.sum(range ?? recording.range));
      return new Kept(
        recording,
        inRange,
        state,
        names.tasksMatching(task),
        focus ? recording.through(names.matching([focus])) : null,
      );
    });
  }

  /**
   * @param {Choices} choices
   * @returns {Selection}
   */
  select(choices) {
    const { recording, names } = this;
    const { range, task, focus, hide } = choices;
    const [state, kept] = [this.stateOf(choices), this.keep(choices)];
    /** @param {boolean} isFolded */
    const sum = (isFolded) => {
      const tree = this.trees[Number(isFolded)].get(
        hide,
        () => new FunctionTree(recording, names.matching(hide), isFolded),
      );
      return this.sums[Number(isFolded)].get(
        [range, state, task, focus, hide],
        () => new Sums(tree, kept, names.functions.length),
      );
    };
    const sums = sum(false);
    return {
      recording,
      names,
      choices,
      state,
      kept,
      sums,
      folded: () => sum(true),
      weightsIn(span, isFocused) {
        const [tasks, inFocus] = [
          names.tasksMatching(task),
          isFocused && focus ? recording.through(names.matching([focus])) : null,
        ];
        return recording
          .sum(span)
          .map((weight, node) => (tasks[recording.task[node]] && (!inFocus || inFocus[node]) ? weight : 0));
      },
      taskName(node) {
        const members = recording.groups[node - 1].filter((member) => !task.length || names.isTask(member, task));
        const { name, group } = recording.data.tasks[members[0] ?? node - 1];
        if (group === null || members.length === 1) return name;
        return members.length === recording.groups[node - 1].length ? group : `${members.length} of ${group}`;
      },
      found: choices.search.trim() ? names.search(choices.search) : null,
      chosen: choices.function ? names.likeliest(choices.function, sums.functionTotal) : undefined,
    };
  }

  /**
   * The changes that select a spike or a frame, and undo the filters that would hide what it holds.
   * @param {Choices} choices
   * @param {Hitch} hitch
   * @returns {Partial<Choices>}
   */
  toHitch(choices, { range, state, task }) {
    const isKept = task !== null && this.names.tasksMatching(choices.task)[task];
    if (state !== null) return { range, state, task: isKept ? choices.task : [], focus: "", search: "", zoom: "" };
    /** @type {Partial<Choices>[]} */
    const tries = [{ range }, { range, state: "running" }, { range, task: [], focus: "" }];
    const hasSamples = (/** @type {Partial<Choices>} */ changes) =>
      this.keep({ ...choices, ...changes }).weights.some(Boolean);
    return tries.find(hasSamples) ?? { range, state: "running", task: [], focus: "" };
  }

  /**
   * A sentence for each choice that names nothing in this recording.
   * @param {Choices} choices
   */
  problems({ state, task, focus, hide, module, function: wanted }) {
    const { recording, names } = this;
    const problems = [];
    if (state && !recording.states.some((one) => one === state)) {
      problems.push(`This run has no state “${state}”. It has ${recording.states.join(", ")}.`);
    }
    for (const name of task) {
      if (!names.tasksMatching([name]).includes(true)) problems.push(`No task called “${name}” was sampled.`);
    }
    for (const name of [focus, ...hide, wanted].filter(Boolean)) {
      if (!names.lookUp(name).length) problems.push(`No function or module called “${name}” was sampled.`);
    }
    if (module && !names.modulesNamed(module).length) problems.push(`No module called “${module}” was sampled.`);
    return problems;
  }
}
