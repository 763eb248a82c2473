// The tables of functions and of modules. A click on a heading sorts, and one on a row opens its panel.

/** @import { GridColumn, GridRow } from "#ui/grid.js" */
/** @import { View } from "#ui/widgets.js" */
import { NO_PANEL } from "#model/address.js";
import { percent } from "#model/format.js";
import { noFunctions } from "#ui/filters.js";
import { firstRows, grid } from "#ui/grid.js";
import { button } from "#ui/widgets.js";

/** A longer name loses its template and parameter lists, as far as other names allow. The panel has all of it. */
const LONGEST_NAME = 100;
/** What the address may sort these tables by. */
export const ORDERS = ["self", "total", "name", "module"];

/**
 * @param {View} view
 * @param {object} shares
 * @param {string} shares.title
 * @param {number[]} shares.indices The functions or modules to list.
 * @param {Float64Array} shares.own
 * @param {Float64Array} shares.total
 * @param {[by: string, title: string, textOf: (index: number) => string][]} shares.labels The last is the name.
 * @param {(index: number) => Partial<GridRow>} shares.behaviour
 */
function shareTable(view, { title, indices, own, total, labels, behaviour }) {
  const { recording, kept, state, choices, change } = view;
  if (!indices.length) return [noFunctions(view)];
  const { compare } = new Intl.Collator("en");
  /** @type {Map<string, (a: number, b: number) => number>} */
  const orders = new Map([
    ["self", (a, b) => own[b] - own[a]],
    ["total", (a, b) => total[b] - total[a]],
  ]);
  for (const [by, , textOf] of labels) orders.set(by, (a, b) => compare(textOf(a), textOf(b)));
  const [wanted, isReversed] = [choices.sort.replace(/^-/, ""), choices.sort.startsWith("-")];
  const sorted = orders.has(wanted) ? wanted : "self";
  const order = orders.get(sorted);
  indices.sort((a, b) => (isReversed ? -1 : 1) * (order?.(a, b) ?? 0) || total[b] - total[a]);

  /** @type {(text: string, kind: GridColumn["kind"], by: string) => GridColumn} */
  const column = (text, kind, by) => ({
    title: button(`sort ${text}`, text, () => change({ sort: by === sorted && !isReversed ? `-${by}` : by })),
    kind,
    sort:
      by !== sorted || kind === "amount" ? undefined : (kind === "share") === isReversed ? "ascending" : "descending",
  });
  const unit = recording.unit(state);
  const columns = [
    column("Self", "share", "self"),
    column(`Self ${unit}`, "amount", "self"),
    column("Total", "share", "total"),
    column(`Total ${unit}`, "amount", "total"),
    ...labels.map(([by, text]) => column(text, by === "name" ? "name" : "label", by)),
  ];
  const { shown, more } = firstRows(title, indices, change);
  const rows = shown.map((index) => {
    const figures = [own[index], total[index]].flatMap((weight) => [
      percent(weight, kept.whole),
      recording.amount(weight, state),
    ]);
    return { key: index, cells: [...figures, ...labels.map(([, , textOf]) => textOf(index))], ...behaviour(index) };
  });
  return [grid(title, columns, rows), ...more];
}

/** @param {View} view */
export function functionTable(view) {
  const {
    sums,
    found,
    names: { functions, modules },
  } = view;
  return shareTable(view, {
    title: "Functions",
    indices: [...functions.keys()].filter((index) => sums.functionTotal[index] > 0 && (found?.[index] ?? true)),
    own: sums.functionOwn,
    total: sums.functionTotal,
    labels: [
      ["module", "Module", (index) => modules[functions[index].module].name],
      ["name", "Function", (index) => functions[index][functions[index].name.length > LONGEST_NAME ? "short" : "name"]],
    ],
    behaviour: (index) => ({ isChosen: index === view.chosen, activate: () => view.choose(index) }),
  });
}

/** @param {View} view */
export function moduleTable(view) {
  const {
    sums,
    found,
    choices,
    change,
    names: { functions, modules },
  } = view;
  const { own, total } = sums.byGroup((index) => functions[index].module, modules.length);
  const withMatches = new Set(functions.filter((_, index) => found?.[index] ?? true).map(({ module }) => module));
  return shareTable(view, {
    title: "Modules",
    indices: [...modules.keys()].filter((index) => total[index] > 0 && withMatches.has(index)),
    own,
    total,
    labels: [["name", "Module", (index) => modules[index].name]],
    behaviour: (index) => ({
      isChosen: modules[index].name === choices.module,
      activate: () => change({ ...NO_PANEL, module: modules[index].name }),
    }),
  });
}
