// `--against`: the tables of `diff`, and a flame graph of how each box's total has changed.

/** @import { Boxes } from "#ui/flame.js" */
/** @import { View } from "#ui/widgets.js" */
import { NO_PANEL } from "#model/address.js";
import { Memo } from "#model/memo.js";
import { Flame } from "#ui/flame.js";
import { firstRows, grid } from "#ui/grid.js";
import { element, find, message } from "#ui/widgets.js";

/** Noise beyond so many rows of a table is shown on request. */
const FIRST_CHANGES = 8;

/**
 * The name by which a function's panel is opened. One that has gone keeps its label.
 * @param {View} view
 * @param {string} label
 */
function panelKey({ names, sums }, label) {
  const index = names.likeliest(label, sums.functionTotal);
  return index === undefined ? label : names.key(index);
}

/**
 * A function's row opens its panel.
 * @param {TextTable} table
 * @param {View} view
 */
function verdictGrid({ titles, rows }, view) {
  const name = titles[titles.length - 1];
  const changed = rows.filter(({ figures }) => ["SLOWER", "faster", "moved"].includes(figures[0]));
  const { shown, more } = firstRows(name, rows, view.change, changed.length + FIRST_CHANGES);
  const lines = shown.map((row, key) => {
    const open = () => view.change({ ...NO_PANEL, function: panelKey(view, row.name), zoom: "", box: "" });
    const cells = [...row.figures, row.name + (row.remark ? `, ${row.remark}` : "")];
    const look = ["SLOWER", "faster"].includes(row.figures[0]) ? row.figures[0].toLowerCase() : "";
    return { key, cells, look, activate: row.isFunction ? open : undefined };
  });
  return [
    grid(
      name,
      titles.map((title) => ({ title, kind: title === name ? "name" : "amount" })),
      lines,
    ),
    ...more,
  ];
}

/**
 * Whether a row or a box is of the function whose panel is open.
 * @param {View} view
 * @returns {(label: string) => boolean}
 */
function chosenLabel({ names, chosen, choices }) {
  const info = chosen === undefined ? undefined : names.functions[chosen];
  const labels = info ? [info.name, info.short].map((name) => `${names.modules[info.module].name}\`${name}`) : [];
  return (label) => label === choices.function || labels.includes(label);
}

/**
 * For a function's panel: a line for each of its rows in the comparison, if there is one.
 * @param {View} view
 */
export function changesOf(view) {
  const isChosen = chosenLabel(view);
  return (view.recording.data.comparison?.tables ?? []).flatMap(({ titles, rows }) =>
    rows
      .filter(({ name, isFunction }) => isFunction && isChosen(name))
      .map(({ figures: [verdict, before, after, change], remark }) => {
        const judged = [verdict.toLowerCase(), remark].filter(Boolean).join(", ");
        return message(`${titles[titles.length - 1]}: ${before} before, ${after} after (${change}, ${judged}).`);
      }),
  );
}

/** @param {ComparedBox} box */
function boxColour({ shade }) {
  return shade === 0 ? "hsl(222 14% 86%)" : `hsl(${shade > 0 ? 2 : 214} 90% ${Math.round(92 - 20 * Math.abs(shade))}%)`;
}

export class ComparisonView {
  revealed = new Memo();

  /**
   * @param {Comparison} comparison
   * @param {View} view
   */
  constructor(comparison, view) {
    this.comparison = comparison;
    this.flame = new Flame(find("#changes"));
    /** @type {number[][]} */
    this.children = comparison.boxes.map(() => []);
    comparison.boxes.forEach(({ parent }, node) => this.children[parent ?? -1]?.push(node));
    this.search = /** @type {HTMLInputElement} */ (find("#search-changes"));
    this.search.oninput = () => view.change({ search: this.search.value }, true);
    find("#comparison").hidden = false;
    find("#graph").hidden = comparison.boxes.length === 0;
    find("#scaled").hidden = !comparison.scalesFrames;
    find("#verdict").textContent = comparison.summary;
    find("#compared").append(
      element("pre", {}, comparison.header),
      ...comparison.warnings.map((text) => message(`Warning: ${text}`)),
    );
  }

  /**
   * By box: whether it or one below it has a property.
   * @param {boolean[]} has
   */
  leadingTo(has) {
    const leads = [...has];
    for (let node = leads.length - 1; node > 0; node--) {
      if (leads[node]) leads[this.comparison.boxes[node].parent ?? 0] = true;
    }
    return leads;
  }

  /** @param {View} view */
  draw(view) {
    const { tables, boxes, unit } = this.comparison;
    if (boxes.length === 0) return;
    const { choices } = view;
    find("#verdicts").replaceChildren(...tables.flatMap((table) => verdictGrid(table, view)));
    if (this.search.value !== choices.search) this.search.value = choices.search;

    // The page's own search knows only the later run's functions.
    const text = choices.search.trim().toLowerCase().replace("/", "`");
    const isFunction = (/** @type {number} */ node) => (boxes[node].parent ?? 0) !== 0;
    const isChosen = chosenLabel(view);
    const found = boxes.map(({ name }, node) => !!text && isFunction(node) && name.toLowerCase().includes(text));
    const wanted = this.leadingTo(boxes.map(({ name }, node) => found[node] || isChosen(name)));
    const count = found.filter(Boolean).length;
    find("#matched-changes").textContent = !text ? "" : count ? `${count} matched` : "Nothing matches";

    /** @type {Boxes} */
    const graph = {
      parent: (node) => boxes[node].parent ?? -1,
      children: (node) => this.children[node],
      weight: (node) => boxes[node].width,
      name: (node) => boxes[node].name,
      remark: (node) => (boxes[node].shade === 0 ? (boxes[node].isMoved ? "moved" : "") : boxes[node].change),
      colour: (node) => boxColour(boxes[node]),
      isWanted: (node) => wanted[node],
      look(node) {
        if (isFunction(node) && isChosen(boxes[node].name)) return "chosen";
        return found[node] ? "match" : count ? "faded" : boxes[node].totals[1] === 0 ? "gone" : "";
      },
      explain(node) {
        const { name, totals, change, shade, isMoved } = boxes[node];
        const [before, after] = totals.map((total) => total.toLocaleString("en", { maximumSignificantDigits: 4 }));
        const verdict = isMoved ? ", which has only moved" : shade === 0 ? ", which is noise" : "";
        return [name, `Total here: ${before} before, ${after} after, in ${unit}`, `Change: ${change}${verdict}`];
      },
      activate: (node) =>
        view.change({
          ...NO_PANEL,
          box: node ? String(node) : "",
          function: isFunction(node) ? panelKey(view, boxes[node].name) : "",
        }),
    };
    const zoomed = Number(choices.box);
    this.flame.draw(graph, zoomed in boxes ? zoomed : 0, () => message("The job has no samples."));
    this.revealed.get([choices.function, choices.search], () =>
      this.flame.reveal(choices.function ? ".chosen" : ".match"),
    );
  }
}
