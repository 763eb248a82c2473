// Shows any table of the report, with the time that it covers and its notes.

/** @import { Line } from "#model/tables.js" */
/** @import { GridColumn, GridRow } from "#ui/grid.js" */
/** @import { View } from "#ui/widgets.js" */
import { capitalised, figure, instant, percent } from "#model/format.js";
import { figuresOf } from "#model/tables.js";
import { FIRST_ROWS, firstRows, grid } from "#ui/grid.js";
import { visit } from "#ui/hitches.js";
import { element, message } from "#ui/widgets.js";

/** A chain of callers that is longer than this, in letters, loses its outer end. The panel has the rest. */
const LONGEST_CHAIN = 240;

/** @param {string} label */
function withFewerCallers(label) {
  const end = label.indexOf(" < ", LONGEST_CHAIN);
  return end < 0 ? label : `${label.slice(0, end)} < …`;
}

/**
 * Says what a table's figures are of, and which choices it does not follow.
 * @param {Table} table
 * @param {Span} span
 * @param {View} view
 */
function scope({ recipe }, span, { choices: { range, task, focus, hide } }) {
  const covered = `From ${instant(span[0])} to ${instant(span[1])}`;
  if (!recipe) return `${covered}${range || task.length || focus || hide.length ? ", whatever is selected" : ""}.`;
  const sentences = [
    `${covered}${range && String(range) !== String(span) ? ", the recorded intervals nearest to the selection" : ""}.`,
  ];
  if (focus && !recipe.followsFocus) sentences.push("The focus does not apply here.");
  if (hide.length && recipe.namesCallers) sentences.push("Hidden functions keep their rows here.");
  return sentences.join(" ");
}

/**
 * Leaves out each only detail that would repeat its row.
 * @param {Line[]} lines
 * @param {number | undefined} marked The index of a row that stays as it is.
 * @returns {Line[]}
 */
function withoutRepeats(lines, marked) {
  return lines.filter(({ row, index }, at) => {
    const above = lines[at - 1]?.row;
    const isOnly = row.isDetail && above && !above.isDetail && !lines[at + 1]?.row.isDetail;
    return !isOnly || index === marked || row.labels.at(-1) !== above.labels.at(-1);
  });
}

/**
 * A column's cells: its share, its amount or both.
 * @param {Column} column
 * @param {View} view
 * @param {boolean} isSelected
 * @returns {(GridColumn & {text: (value: number, whole: number) => string})[]}
 */
function cellsOf({ title, per, whole, form }, { recording, state }, isSelected) {
  if (whole === null) return [{ title, kind: "amount", text: (value) => figure(value / per, form) }];
  // A column with shares holds the weights of the state that is shown.
  const counted = isSelected ? state : recording.data.state;
  return [
    { title, kind: "share", text: percent },
    {
      title: capitalised(recording.unit(counted)),
      kind: "amount",
      text: (value) => recording.amount(value, counted),
    },
  ];
}

/**
 * @param {Table} table
 * @param {string} name Tells it from the page's other tables.
 * @param {View} view
 * @param {Evidence | undefined} evidence The figure to mark.
 */
export function drawTable(table, name, view, evidence) {
  const { isSelected, span, wholes, lines } = figuresOf(table, view);
  const parts = table.columns.map((column) => cellsOf(column, view, isSelected));
  /** @type {(values: Line["values"], isMarked: boolean, figures?: Row["figures"]) => (string | Node)[]} */
  const cells = (values, isMarked, figures) =>
    values.flatMap((value, column) =>
      parts[column].map(({ text }) => {
        if (value === null) return "";
        if (Number.isNaN(value)) return table.columns[column].unknown;
        const made = element(
          isMarked && column === evidence?.column ? "mark" : "span",
          {},
          text(value, wholes[column]),
        );
        const error = figures?.[column]?.error;
        if (error) made.title = `Sampled: right to within ${text(error, wholes[column])}, 19 times in 20`;
        return made;
      }),
    );

  const all = withoutRepeats(lines, evidence?.row);
  const { shown, more } = firstRows(
    name,
    all,
    view.change,
    Math.max(FIRST_ROWS, 1 + all.findIndex(({ index }) => index === evidence?.row)),
  );
  /** @type {GridRow[]} */
  const rows = shown.map(({ row: { labels, figures, depth, hitch, function: index }, index: key, values }) => ({
    key,
    cells: [
      ...cells(values, key === evidence?.row && !evidence.isTotal, isSelected ? undefined : figures),
      ...labels.map(withFewerCallers),
    ],
    depth,
    isChosen: key === evidence?.row || (hitch !== null && String(hitch.range) === String(view.choices.range)),
    activate: hitch
      ? () => visit(view, hitch)
      : index === null
        ? undefined
        : () => view.choose(index, table.state ?? view.state),
  }));
  if (evidence?.isTotal) {
    const total = lines.reduce((sum, { row, values }) => sum + (row.isDetail ? 0 : (values[evidence.column] ?? 0)), 0);
    const values = table.columns.map((_, column) => (column === evidence.column ? total : null));
    rows.unshift({
      key: "total",
      cells: [
        ...cells(values, true),
        ...table.labels.map((_, at) => (at === table.labels.length - 1 ? "(all rows)" : "")),
      ],
    });
  }
  /** @type {GridColumn[]} */
  const labels = table.labels.map((title, at) => ({ title, kind: at === table.labels.length - 1 ? "name" : "label" }));
  const body = rows.length
    ? [grid(name, [...parts.flat(), ...labels], rows), ...more]
    : table.rows.length
      ? [message("It has no rows in this selection.")]
      : [];
  const heading = isSelected ? [table.recipe?.subject ?? []].flat() : table.heading;
  return element(
    "div",
    { class: "table", "data-table": table.id },
    ...heading.map((text) => element("p", {}, text)),
    message(scope(table, span, view)),
    ...(labels.length ? body : []),
    ...table.notes.map((text) => message(isSelected ? `Of the whole page: ${text}` : text)),
  );
}
