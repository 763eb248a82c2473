// The weights that the choices keep, and their sums. They follow the report's rules.

/** @import { Recording } from "#model/recording.js" */
/** @import { FunctionTree } from "#model/tree.js" */
import { STATES } from "#model/recording.js";
import { ALL } from "#model/tree.js";

export class Kept {
  /**
   * @param {Recording} recording
   * @param {Float64Array} inRange By node of the recording.
   * @param {StateName} state
   * @param {boolean[]} tasks By task: whether it is kept.
   * @param {Uint8Array | null} inFocus By node: whether it is kept.
   */
  constructor(recording, inRange, state, tasks, inFocus) {
    /** By node of the recording, without idle time. */
    this.weights = new Float64Array(inRange.length);
    this.byState = { running: 0, waiting: 0, ready: 0, elapsed: 0 };
    /** By task: its running weight in the range, whatever the filters keep. */
    this.runningByTask = tasks.map(() => 0);
    let idle = 0;
    for (let node = 0; node < inRange.length; node++) {
      const weight = inRange[node];
      if (weight === 0) continue;
      const task = recording.task[node];
      const its = STATES[recording.state[node]];
      if (its === "running") this.runningByTask[task] += weight;
      if (!tasks[task] || (inFocus && !inFocus[node])) continue;
      if (recording.data.tasks[task].isIdle) {
        if (its === state) idle += weight;
        continue;
      }
      this.byState[its] += weight;
      this.byState.elapsed += weight;
      if (its === state || state === "elapsed") this.weights[node] = weight;
    }
    /** What shares are of. Idle time is in it, and in no function. */
    this.whole = this.byState[state] + idle;
  }
}

export class Sums {
  /**
   * @param {FunctionTree} tree
   * @param {Kept} kept
   * @param {number} functionCount
   */
  constructor(tree, { weights }, functionCount) {
    this.tree = tree;
    /** By node of the tree. */
    this.own = new Float64Array(tree.count);
    for (let node = 0; node < weights.length; node++) {
      if (weights[node] !== 0) this.own[tree.nodeOf[node]] += weights[node];
    }
    this.total = this.own.slice();
    /** By function. Recursion counts once. */
    this.functionOwn = new Float64Array(functionCount);
    this.functionTotal = new Float64Array(functionCount);
    for (let node = tree.count - 1; node > ALL; node--) {
      this.total[tree.parent[node]] += this.total[node];
      const index = tree.function[node];
      if (index < 0) continue;
      this.functionOwn[index] += this.own[node];
      if (tree.isOutermost[node]) this.functionTotal[index] += this.total[node];
    }
  }

  /**
   * Self and total by group of functions, such as by module. A group counts once on a stack.
   * @param {(index: number) => number} groupOf
   * @param {number} count How many groups there are.
   */
  byGroup(groupOf, count) {
    const { tree } = this;
    const [own, total, onPath] = [new Float64Array(count), new Float64Array(count), new Int32Array(count)];
    // A node that is being left is there as its negative.
    const pending = tree.children(ALL).flatMap((task) => tree.children(task));
    for (let node = pending.pop(); node !== undefined; node = pending.pop()) {
      const group = groupOf(tree.function[Math.abs(node)]);
      if (node < 0) {
        onPath[group]--;
      } else if (this.total[node] > 0) {
        own[group] += this.own[node];
        if (onPath[group]++ === 0) total[group] += this.total[node];
        pending.push(-node);
        for (let child = tree.firstChild[node]; child !== ALL; child = tree.nextSibling[child]) pending.push(child);
      }
    }
    return { own, total };
  }

  /**
   * By node: the weight of the stacks through it that have a match there or below.
   * @param {(index: number) => boolean} isMatch
   */
  matched(isMatch) {
    const { tree, total } = this;
    const matched = new Float64Array(total.length);
    for (let node = total.length - 1; node > ALL; node--) {
      if (tree.function[node] >= 0 && isMatch(tree.function[node])) matched[node] = total[node];
      matched[tree.parent[node]] += matched[node];
    }
    return matched;
  }

  /**
   * In a recursion, the caller of the outermost call and the callee of the innermost count, so each
   * adds up to the total. The caller -1 is a task's start, and the function is the callee of its self.
   * @param {number} index
   */
  neighbours(index) {
    const { tree, own, total } = this;
    /** @type {Map<number, number>[]} */
    const [callers, callees] = [new Map(), new Map()];
    const callee = new Int32Array(total.length).fill(-1);
    for (let node = ALL + 1; node < total.length; node++) {
      const [parent, here] = [tree.parent[node], tree.function[node]];
      if (total[node] === 0) continue;
      callee[node] = here === index || callee[parent] === index ? here : callee[parent];
      if (callee[node] >= 0 && own[node] > 0) callees.set(callee[node], (callees.get(callee[node]) ?? 0) + own[node]);
      if (here === index && tree.isOutermost[node]) {
        callers.set(tree.function[parent], (callers.get(tree.function[parent]) ?? 0) + total[node]);
      }
    }
    return { callers, callees };
  }
}
