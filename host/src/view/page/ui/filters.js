// The findings, and the bar that shows and changes what is kept.

/** @import { Choices } from "#model/address.js" */
/** @import { View } from "#ui/widgets.js" */
import { EVERYTHING, addressOf } from "#model/address.js";
import { capitalised } from "#model/format.js";
import { button, element, find, message } from "#ui/widgets.js";

/** @param {View} view */
export function drawFindings({ recording, names, change }) {
  const { findings, tabs } = recording.data;
  const items = findings.map(({ text, evidence }, at) => {
    if (!evidence) return element("li", {}, text);
    const { tab, state, function: index } = evidence;
    const show = () => {
      change({
        ...EVERYTHING,
        state,
        tab: tabs[tab].names[0],
        finding: String(at + 1),
        function: index === null ? "" : names.key(index),
      });
      const row = find("#tab mark")?.closest("tr");
      row?.focus({ preventScroll: true });
      (row ?? find("#details")).scrollIntoView({ block: "center" });
    };
    return element("li", {}, element("span", {}, text), button(`finding ${at}`, "Show the evidence", show));
  });
  find("#findings").hidden = !items.length;
  find("#findings ul").replaceChildren(...items);
}

/**
 * Says what is wrong with the address. It stays until it is closed or another address is opened: if
 * the next click took it away, the page would move under the pointer.
 * @param {string[]} problems
 */
export function drawProblems(problems) {
  const section = find("#problems");
  const close = button("close problems", "Close", () => {
    section.hidden = true;
    find("#plot").focus();
  });
  section.hidden = !problems.length;
  const lines = problems.map((text) => element("p", {}, `In the address: ${text}`));
  section.replaceChildren(...(problems.length ? [element("div", { role: "alert" }, ...lines), close] : []));
}

/**
 * Says why a table or the flame graph is empty.
 * @param {View} view
 */
export function noFunctions({ recording, kept, state, found, choices }) {
  if (found && kept.weights.some(Boolean))
    return message(`No function that was sampled here matches “${choices.search}”.`);
  const limits = [
    choices.range && "in this range",
    choices.task.length && "of the chosen task",
    choices.focus && "in the focus",
  ];
  const what = recording.data.measure ? `any ${recording.data.measure.unit}` : `${state} samples`;
  return message(`${["No function has", what, ...limits.filter(Boolean)].join(" ")}.`);
}

/** @param {View} view */
export function drawFilters({ recording, kept, state, choices, change }) {
  const states = recording.states.map((one) => {
    const text = `${recording.data.measure?.title ?? capitalised(one)} ${recording.describe(kept.byState[one], one)}`;
    return button(`state ${one}`, text, () => change({ state: one }), one === state);
  });
  find("#states").replaceChildren(...states);

  /** @type {(text: string, undo: Partial<Choices>) => HTMLElement} */
  const chip = (text, undo) => {
    const made = button(`chip ${text}`, text, () => change(undo));
    made.title = "Undo this";
    return made;
  };
  const chips = choices.hide.map((name) =>
    chip(`Hidden: ${name}`, { hide: choices.hide.filter((other) => other !== name) }),
  );
  if (choices.focus) chips.unshift(chip(`Focus: ${choices.focus}`, { focus: "" }));
  if (choices.task.length)
    chips.unshift(
      chip(choices.task.length > 1 ? `${choices.task.length} tasks` : `Task: ${choices.task[0]}`, { task: [] }),
    );
  find("#chips").replaceChildren(...chips);

  const search = /** @type {HTMLInputElement} */ (find("#search"));
  if (search.value !== choices.search) search.value = choices.search;
  find("#reset").toggleAttribute("disabled", addressOf(choices) === addressOf({ ...choices, ...EVERYTHING }));
}
