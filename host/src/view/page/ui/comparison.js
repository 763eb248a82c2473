// `--against`: the tables of `diff`, and a flame graph of the later run in their colours.

/** @import { Boxes } from "#ui/flame.js" */
/** @import { View } from "#ui/widgets.js" */
import { Flame } from "#ui/flame.js";
import { firstRows, grid } from "#ui/grid.js";
import { element, find, message } from "#ui/widgets.js";

/** Noise beyond so many rows of a table is shown on request. */
const FIRST_CHANGES = 8;

/**
 * A row that names a sampled function opens its panel.
 * @param {TextTable} table
 * @param {View} view
 */
function verdictGrid({ titles, rows }, view) {
  const name = titles[titles.length - 1];
  const changed = rows.filter(({ figures }) => ["SLOWER", "faster", "moved"].includes(figures[0]));
  const { shown, more } = firstRows(name, rows, view.change, changed.length + FIRST_CHANGES);
  const lines = shown.map((row, key) => {
    const index = row.name.includes("`") ? view.names.likeliest(row.name, view.sums.functionTotal) : undefined;
    const cells = [...row.figures, row.name + (row.remark ? `, ${row.remark}` : "")];
    const look = ["SLOWER", "faster"].includes(row.figures[0]) ? row.figures[0].toLowerCase() : "";
    return { key, cells, look, activate: index === undefined ? undefined : () => view.choose(index) };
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

export class ComparisonView {
  /** @param {Comparison} comparison */
  constructor(comparison) {
    this.comparison = comparison;
    this.flame = new Flame(find("#changes"));
    this.zoomed = 0;
    /** @type {number[][]} */
    this.children = comparison.boxes.map(() => []);
    comparison.boxes.forEach(({ parent }, node) => this.children[parent ?? -1]?.push(node));
    find("#comparison").hidden = false;
    find("#verdict").textContent = comparison.summary;
    find("#compared").append(
      element("pre", {}, comparison.header),
      ...comparison.warnings.map((text) => message(`Warning: ${text}`)),
    );
  }

  /** @param {View} view */
  draw(view) {
    const { tables, boxes, unit } = this.comparison;
    find("#verdicts").replaceChildren(...tables.flatMap((table) => verdictGrid(table, view)));
    /** @type {Record<string, string | undefined>} */
    const colours = { slower: "hsl(2 90% 76%)", faster: "hsl(214 90% 78%)" };
    /** @type {Boxes} */
    const graph = {
      parent: (node) => boxes[node]?.parent ?? -1,
      children: (node) => this.children[node],
      weight: (node) => boxes[node]?.totals[1] ?? 0,
      name: (node) => boxes[node].name,
      colour: (node) => colours[boxes[node].verdict] ?? "hsl(222 14% 86%)",
      explain(node) {
        const { name, totals, verdict } = boxes[node];
        const [before, after] = totals.map((total) => total.toLocaleString("en", { maximumSignificantDigits: 4 }));
        return [
          name,
          `Total here: ${before} before, ${after} after, in ${unit}`,
          ...(verdict ? [`The function's self: ${verdict}`] : []),
        ];
      },
      activate: (node) => {
        this.zoomed = node;
        view.change({});
      },
    };
    this.flame.draw(graph, this.zoomed, () => message("The later run has no samples."));
  }
}
