// The call tree, as a table whose branches open and close.

/** @import { GridColumn } from "#ui/grid.js" */
/** @import { View } from "#ui/widgets.js" */
import { treeLines } from "#model/branches.js";
import { capitalised, percent } from "#model/format.js";
import { Memo } from "#model/memo.js";
import { FIRST_ROWS, firstRows, grid, rowLimit } from "#ui/grid.js";
import { noFunctions } from "#ui/filters.js";
import { button, element } from "#ui/widgets.js";

const [NAME, FIRST_LINES] = ["Call tree", 5 * FIRST_ROWS];

export class CallTree {
  /** By the path of a branch: whether the user has opened or closed it. @type {Memo<Map<string, boolean>>} */
  opened = new Memo();

  /** @param {View} view */
  draw(view) {
    const { recording, kept, state, found, choices, change } = view;
    const { functions, modules } = recording.data;
    const [isInverted, isFolded] = [choices.tree === "inverted", choices.recursion !== "unfolded"];
    const sums = isFolded ? view.folded() : view.sums;
    const opened = this.opened.get([isInverted, choices.search], () => new Map());
    const lines = treeLines(sums, { isInverted, found, opened, most: rowLimit(NAME, FIRST_LINES) + 1 });

    /** @type {(path: string, isOpen: boolean) => void} */
    const open = (path, isOpen) => {
      opened.set(path, isOpen);
      change({});
    };
    const { shown, more } = firstRows(NAME, lines, change, FIRST_LINES);
    const rows = shown.map(({ node, total, own, path, depth, isOpen, isLeaf, isMatch }) => {
      const index = sums.tree.function[node];
      /** @type {FunctionInfo | undefined} */
      const info = functions[index];
      const twisty = element("span", { class: `twisty ${isLeaf ? "" : isOpen ? "open" : "closed"}` });
      twisty.onclick = (event) => {
        event.stopPropagation();
        open(path, !isOpen);
      };
      const name = element("span", {}, element(isMatch ? "mark" : "span", {}, info?.short ?? view.taskName(node)));
      if (!isInverted && sums.tree.recursive.has(node)) name.append(element("small", {}, " recursive"));
      const figures = [percent(total, kept.whole), recording.amount(total, state), own ? percent(own, kept.whole) : ""];
      const cells = [
        ...figures,
        info ? modules[info.module].name : "",
        element("div", { class: "branch" }, twisty, name),
      ];
      const activate = info ? () => view.choose(index) : () => open(path, !isOpen);
      return { key: path, cells, depth, activate, isChosen: index === view.chosen };
    });
    /** @type {GridColumn[]} */
    const columns = [
      { title: "Total", kind: "share" },
      { title: capitalised(recording.unit(state)), kind: "amount" },
      { title: "Self", kind: "share" },
      { title: "Module", kind: "label" },
      { title: isInverted ? "Function, and who calls it" : "Task, and its calls", kind: "name" },
    ];
    const table = grid(NAME, columns, rows);
    table.setAttribute("role", "treegrid");
    const elements = [.../** @type {NodeListOf<HTMLElement>} */ (table.querySelectorAll("tbody tr"))];
    shown.forEach(({ path, depth, isOpen, isLeaf }, at) => {
      elements[at].setAttribute("aria-level", String(depth + 1));
      if (!isLeaf) elements[at].setAttribute("aria-expanded", String(isOpen));
      elements[at].onkeydown = ({ key, altKey }) => {
        if (altKey) return;
        if (key === "ArrowRight" && !isLeaf) open(path, true);
        if (key === "ArrowLeft" && isOpen) open(path, false);
        else if (key === "ArrowLeft")
          elements[shown.findLastIndex((line, before) => before < at && line.depth < depth)]?.focus();
      };
    });
    const switches = [
      button("inverted", "Inverted", () => change({ tree: isInverted ? "" : "inverted" }), isInverted),
      button("folded", "Fold recursion", () => change({ recursion: isFolded ? "unfolded" : "" }), isFolded),
    ];
    return [element("div", { class: "bar" }, ...switches), rows.length ? table : noFunctions(view), ...more];
  }
}
