// Tables whose rows are reached by the arrow keys, and taken by a click or Enter.
//
// A row is a line of cells of fixed widths, and its name has the rest. Where too little is left, the
// name goes on a line of its own, so no name is ever cut or out of sight.

/** @import { Change } from "#ui/widgets.js" */
import { button, element, textWidth } from "#ui/widgets.js";

/**
 * @typedef {object} GridColumn
 * @property {string | Node} title
 * @property {"share" | "amount" | "label" | "name"} kind A share's cell is also a bar.
 * @property {string} [sort] The value of `aria-sort`.
 *
 * @typedef {object} GridRow
 * @property {string | number} key The same after a redraw.
 * @property {(string | Node)[]} cells
 * @property {() => void} [activate]
 * @property {boolean} [isChosen]
 * @property {number} [depth]
 * @property {string} [look] A class of the style sheet.
 */

/** More rows than this are drawn only on request. */
export const FIRST_ROWS = 100;
/** In pixels: a cell's padding, the room for a heading's arrow, and the widest label that does not wrap. */
const [PADDING, ARROW, WIDEST_LABEL] = [14, 14, 200];

/** @param {string | Node} content */
const textOf = (content) => (typeof content === "string" ? content : (content.textContent ?? ""));

/**
 * @param {GridColumn} column
 * @param {string[]} texts
 */
function widthOf({ title, sort }, texts) {
  const longest = texts.sort((a, b) => b.length - a.length).slice(0, 5);
  const widest = Math.min(WIDEST_LABEL, Math.max(0, ...longest.map((text) => textWidth(text, "13px"))));
  return PADDING + 1 + Math.max(widest, textWidth(textOf(title), "bold 13px") + (sort ? ARROW : 0));
}

/**
 * @param {string} name Says what the table is, and tells it from the page's others.
 * @param {GridColumn[]} columns
 * @param {GridRow[]} rows
 */
export function grid(name, columns, rows) {
  const widths = columns.map((column, at) =>
    column.kind === "name"
      ? 0
      : widthOf(
          column,
          rows.map((row) => textOf(row.cells[at])),
        ),
  );
  /** @type {(tag: string, content: string | Node, at: number) => HTMLElement} */
  const cell = (tag, content, at) => {
    const made = element(tag, { class: columns[at].kind }, content);
    if (widths[at]) made.style.width = `${widths[at]}px`;
    if (tag === "th" && columns[at].sort) made.setAttribute("aria-sort", columns[at].sort);
    if (columns[at].kind === "share")
      made.style.setProperty("--share", parseFloat(textOf(content)) ? textOf(content) : "0%");
    return made;
  };
  const entry = rows.find((row) => row.isChosen) ?? rows[0];
  const body = element("tbody");
  for (const row of rows) {
    const cells = row.cells.map((content, at) => cell("td", content, at));
    const line = element("tr", { "data-key": `${name} ${row.key}`, tabindex: row === entry ? 0 : -1 }, ...cells);
    line.className = [row.look, row.isChosen && "chosen", row.activate && "active"].filter(Boolean).join(" ");
    if (row.depth) line.style.setProperty("--depth", String(row.depth));
    line.onclick = () => row.activate?.();
    body.append(line);
  }
  body.style.setProperty("--deepest", String(rows.reduce((deepest, row) => Math.max(deepest, row.depth ?? 0), 1)));
  body.onkeydown = (event) => {
    const line = /** @type {HTMLElement} */ (event.target);
    /** @type {Record<string, Element | null | undefined>} */
    const moves = {
      ArrowUp: line.previousElementSibling,
      ArrowDown: line.nextElementSibling,
      Home: body.firstElementChild,
      End: body.lastElementChild,
    };
    const next = moves[event.key];
    if (next !== undefined) event.preventDefault();
    if (next instanceof HTMLElement) next.focus();
    if (event.key === "Enter") line.click();
  };
  const headings = columns.map(({ title }, at) => cell("th", title, at));
  return element("table", { "aria-label": name }, element("thead", {}, element("tr", {}, ...headings)), body);
}

/** By the name of a long table: how many rows have been asked for. @type {Map<string, number>} */
const limits = new Map();

/**
 * @param {string} name
 * @param {number} first How many rows the table has until more are asked for.
 */
export function rowLimit(name, first = FIRST_ROWS) {
  return Math.max(limits.get(name) ?? 0, first);
}

/**
 * The first items, and a button for more if there are more.
 * @template T
 * @param {string} name
 * @param {T[]} items
 * @param {Change} change
 * @param {number} first
 */
export function firstRows(name, items, change, first = FIRST_ROWS) {
  const limit = rowLimit(name, first);
  const more = button(`more ${name}`, "Show more", () => {
    limits.set(name, 10 * limit);
    change({});
  });
  return { shown: items.slice(0, limit), more: items.length > limit ? [more] : [] };
}
