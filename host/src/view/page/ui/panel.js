// The panel of a function or a module, for the selected range. It is docked, so it is always in sight.

/** @import { GridColumn } from "#ui/grid.js" */
/** @import { View } from "#ui/widgets.js" */
import { NO_PANEL } from "#model/address.js";
import { capitalised, percent } from "#model/format.js";
import { Memo } from "#model/memo.js";
import { codeOf, revealLine } from "#ui/code.js";
import { changesOf } from "#ui/comparison.js";
import { firstRows, grid } from "#ui/grid.js";
import { button, element, find, message } from "#ui/widgets.js";

/** Further callers and callees are shown on request. */
const FIRST_NEIGHBOURS = 6;

export class Panel {
  revealed = new Memo();

  /** @param {View} view */
  draw(view) {
    const { choices } = view;
    const panel = find("#panel");
    const scrolled = panel.querySelector("#code")?.scrollTop ?? 0;
    panel.replaceChildren(...(choices.function ? functionPanel(view) : choices.module ? modulePanel(view) : []));
    panel.querySelector("#code")?.scrollTo(0, scrolled);
    this.revealed.get([choices.function, choices.module, choices.code], () => {
      panel.scrollTo(0, 0);
      revealLine(panel.querySelector("#code .chosen"));
    });
  }
}

/**
 * @param {View} view
 * @param {string} title
 * @param {HTMLElement[]} buttons
 */
function titleBar({ change }, title, buttons) {
  return element(
    "div",
    { class: "bar" },
    element("h2", {}, title),
    ...buttons,
    button("close panel", "Close", () => change(NO_PANEL)),
  );
}

/**
 * @param {View} view
 * @param {string} key The name that the filters take.
 * @param {string} suffix Follows each button's verb.
 */
function filterButtons({ choices, change }, key, suffix = "") {
  const [isInFocus, isHidden] = [choices.focus === key, choices.hide.includes(key)];
  const hide = isHidden
    ? { hide: choices.hide.filter((other) => other !== key) }
    : { hide: [...choices.hide, key], ...NO_PANEL };
  return [
    button(`focus${suffix}`, `Focus${suffix}`, () => change({ focus: isInFocus ? "" : key }), isInFocus),
    button(`hide${suffix}`, `Hide${suffix}`, () => change({ ...hide, zoom: "" }), isHidden),
  ];
}

/**
 * @param {View} view
 * @param {number} total
 * @param {number} own
 */
function facts({ recording, kept, state }, total, own) {
  /** @param {number} weight */
  const share = (weight) => `${percent(weight, kept.whole)} (${recording.describe(weight, state)})`;
  return message(
    total
      ? `${recording.data.measure?.title ?? capitalised(state)}: total ${share(total)}, self ${share(own)}.`
      : `It has no ${recording.data.measure?.unit ?? `${state} samples`} in this range and with these filters.`,
  );
}

/**
 * A function's inside and its inlined copies have rows and panels of their own.
 * @param {View} view
 * @param {number} chosen
 */
function otherParts({ names, sums, kept, choose }, chosen) {
  const others = names.partsOf(chosen).filter((index) => index !== chosen && sums.functionTotal[index] > 0);
  const links = others.map((index) =>
    button(`part ${index}`, `${names.functions[index].short} ${percent(sums.functionTotal[index], kept.whole)}`, () =>
      choose(index),
    ),
  );
  return links.length
    ? [element("div", { class: "bar" }, element("small", {}, "The function's other part:"), ...links)]
    : [];
}

/** @param {View} view */
function functionPanel(view) {
  const { names, sums, chosen, choices } = view;
  const changes = changesOf(view);
  if (chosen === undefined) {
    const text = changes.length ? "The later run has no samples of it." : "No function of this name was sampled.";
    return [titleBar(view, choices.function, []), message(text), ...changes];
  }
  const { name, module } = names.functions[chosen];
  const inModule = element("span", { class: "module" }, `In ${names.modules[module].name}`);
  const parts = [
    titleBar(view, name, filterButtons(view, names.key(chosen))),
    element("div", { class: "bar" }, inModule, ...filterButtons(view, names.moduleKey(module), " module")),
    facts(view, sums.functionTotal[chosen], sums.functionOwn[chosen]),
    ...changes,
    ...otherParts(view, chosen),
  ];
  if (sums.functionTotal[chosen] === 0) return parts;
  const { callers, callees } = sums.neighbours(chosen);
  const lists = [functionList(view, "Called by", callers), functionList(view, "Calls", callees)];
  return [...parts, element("div", { id: "neighbours" }, ...lists), ...codeOf(view, chosen)];
}

/** @param {View} view */
function modulePanel(view) {
  const { names, sums, choices } = view;
  const module = names.modulesNamed(choices.module).at(0);
  if (module === undefined) return [titleBar(view, choices.module, []), message("No module of this name was sampled.")];
  const { own, total } = sums.byGroup((index) => names.functions[index].module, names.modules.length);
  const running = [...sums.functionOwn.entries()].filter(
    ([index, weight]) => weight > 0 && names.functions[index].module === module,
  );
  return [
    titleBar(view, names.modules[module].name, filterButtons(view, names.moduleKey(module))),
    facts(view, total[module], own[module]),
    ...(running.length ? [functionList(view, "Function, by its self", new Map(running), 30)] : []),
  ];
}

/**
 * @param {View} view
 * @param {string} title
 * @param {Map<number, number>} weights By function. -1 is the start of a task.
 * @param {number} first
 */
function functionList({ recording, kept, state, chosen, choose, change }, title, weights, first = FIRST_NEIGHBOURS) {
  const { shown, more } = firstRows(
    title,
    [...weights].sort((a, b) => b[1] - a[1]),
    change,
    first,
  );
  const rows = shown.map(([index, weight]) => {
    const name =
      index === chosen ? "(self)" : index < 0 ? "(the start of a task)" : recording.data.functions[index].short;
    const activate = index === chosen || index < 0 ? undefined : () => choose(index);
    return { key: index, cells: [percent(weight, kept.whole), recording.amount(weight, state), name], activate };
  });
  /** @type {GridColumn[]} */
  const columns = [
    { title: "Share", kind: "share" },
    { title: capitalised(recording.unit(state)), kind: "amount" },
    { title, kind: "name" },
  ];
  return element("div", {}, grid(title, columns, rows), ...more);
}
