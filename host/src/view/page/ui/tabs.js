// The tabs below the flame graph. A run has only those for which it has data.

/** @import { GridColumn } from "#ui/grid.js" */
/** @import { View } from "#ui/widgets.js" */
import { firstAbove } from "#model/lists.js";
import { Memo } from "#model/memo.js";
import { CallTree } from "#ui/calltree.js";
import { ORDERS, functionTable, moduleTable } from "#ui/functions.js";
import { firstRows, grid } from "#ui/grid.js";
import { hitchTables } from "#ui/hitches.js";
import { button, find, message } from "#ui/widgets.js";

/**
 * A table that `view` has filled in. A row that names a sampled function opens its panel.
 * @param {TextTable} table
 * @param {View} view
 * @param {number} [first] How many rows it has at first.
 */
export function textGrid({ titles, rows }, view, first) {
  const name = titles[titles.length - 1];
  const { shown, more } = firstRows(name, rows, view.change, first);
  const lines = shown.map((row, key) => {
    const index =
      row.function ?? (row.name.includes("`") ? view.names.likeliest(row.name, view.sums.functionTotal) : undefined);
    const cells = [...row.figures, row.name + (row.remark ? `, ${row.remark}` : "")];
    const look = ["SLOWER", "faster"].includes(row.figures[0]) ? row.figures[0].toLowerCase() : "";
    return { key, cells, look, depth: row.depth, activate: index === undefined ? undefined : () => view.choose(index) };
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
 * For the time in which the tasks were ready: who ran instead.
 * @param {View} view
 */
function rivalTable({ recording, kept, choices, change }) {
  const { times, ready, rivals } = recording.rivalries;
  const [from, until] = choices.range ?? [-1, Infinity];
  /** By ready task: its slots by rival. @type {Map<number, number>[]} */
  const slots = recording.data.tasks.map(() => new Map());
  for (let at = firstAbove(times, from); times[at] <= until; at++) {
    slots[ready[at]].set(rivals[at], (slots[ready[at]].get(rivals[at]) ?? 0) + 1);
  }
  const shares = slots.flatMap((byRival, task) => {
    const all = [...byRival.values()].reduce((a, b) => a + b, 0);
    return [...byRival].map(([rival, count]) => ({ task, rival, weight: (kept.byTask[task] * count) / all }));
  });
  const { shown, more } = firstRows(
    "Rivals",
    shares.filter(({ weight }) => weight > 0).sort((a, b) => b.weight - a.weight),
    change,
  );
  const rows = shown.map(({ task, rival, weight }) => ({
    key: `${task} ${rival}`,
    cells: [recording.amount(weight, "ready"), recording.data.tasks[task].name, recording.data.rivals[rival]],
  }));
  /** @type {GridColumn[]} */
  const columns = [
    { title: "Ready", kind: "amount" },
    { title: "Task", kind: "label" },
    { title: "Who had the CPU", kind: "name" },
  ];
  return rows.length ? [grid("Rivals", columns, rows), ...more] : [message("No task was kept from the CPU here.")];
}

export class Tabs {
  callTree = new CallTree();
  scrolled = new Memo();

  /** @param {View} view */
  all(view) {
    const { recording, state } = view;
    const { data } = recording;
    /** @param {TextTable[]} tables */
    const counted = (tables) => () => [
      message(
        "These are measured, not sampled, and are of the whole page whatever is selected. To narrow them, give view --from and --until.",
      ),
      ...tables.flatMap((table) => textGrid(table, view)),
    ];
    /** @type {[key: string, title: string, has: boolean | number, fill: () => HTMLElement[]][]} */
    const all = [
      ["functions", "Functions", true, () => functionTable(view)],
      ["modules", "Modules", true, () => moduleTable(view)],
      ["tree", "Call tree", true, () => this.callTree.draw(view)],
      ["rivals", "Who had the CPU", state === "ready", () => rivalTable(view)],
      ["hitches", "Hitches", data.spikes.length + recording.frames.length, () => hitchTables(view)],
      ["zones", "Zones", data.zones.length, counted(data.zones)],
      ["calls", "Counted calls", data.calls.length, counted(data.calls)],
      ["files", "Files", data.files.length, counted(data.files)],
    ];
    return all.filter((tab) => tab[2]);
  }

  /**
   * A sentence for each choice of the address that names no table or column.
   * @param {View} view
   */
  problems(view) {
    const [{ tab, sort }, keys] = [view.choices, this.all(view).map(([key]) => key)];
    return [
      ...(tab && !keys.includes(tab) ? [`This page has no table “${tab}”. It has ${keys.join(", ")}.`] : []),
      ...(sort && !ORDERS.includes(sort.replace(/^-/, ""))
        ? [`Nothing sorts by “${sort}”. Give ${ORDERS.join(", ")}.`]
        : []),
    ];
  }

  /** @param {View} view */
  draw(view) {
    const [{ choices, change }, tabs] = [view, this.all(view)];
    const [open, , , fill] = tabs.find(([key]) => key === choices.tab) ?? tabs[0];
    find("#tabs").replaceChildren(
      ...tabs.map(([key, title]) => button(`tab ${key}`, title, () => change({ tab: key }), key === open)),
    );
    find("#tab").replaceChildren(...fill());
    this.scrolled.get([open, choices.search, choices.sort, choices.tree], () => find("#tab").scrollTo(0, 0));
  }
}
