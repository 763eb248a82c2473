// The code in a function's panel: its busiest lines, and then all of its source or instructions.

/** @import { Entry } from "#model/listing.js" */
/** @import { GridColumn } from "#ui/grid.js" */
/** @import { View } from "#ui/widgets.js" */
import { percent } from "#model/format.js";
import { Listing } from "#model/listing.js";
import { grid } from "#ui/grid.js";
import { button, element, find, message, withKey } from "#ui/widgets.js";

const BUSIEST = 5;

/**
 * Scrolls the listing, so that a row of it is in its middle.
 * @param {Element | null | undefined} row
 */
export function revealLine(row) {
  if (row instanceof HTMLElement) find("#code").scrollTo(0, row.offsetTop - find("#code").clientHeight / 2);
}

/**
 * @param {Entry[]} entries
 * @param {number} whole The function's total.
 * @param {boolean} isSource
 */
function tables(entries, whole, isSource) {
  /** @type {(entry: Entry, place: string, text: Node) => (string | Node)[]} */
  const cells = ({ own, total }, place, text) => [
    ...[own, total].map((weight) => (weight ? percent(weight, whole) : "")),
    place,
    text,
  ];
  /** @type {(title: string) => GridColumn[]} */
  const columns = (title) => [
    { title: "Self", kind: "share" },
    { title: "Total", kind: "share" },
    { title: isSource ? "Line" : "Address", kind: "amount" },
    { title, kind: "name" },
  ];
  const busiest = entries
    .filter((entry) => entry.total > 0)
    .sort((a, b) => b.total - a.total)
    .slice(0, BUSIEST);
  const links = busiest.map((entry) => ({
    key: entry.key,
    cells: cells(entry, entry.fullPlace, element("code", {}, entry.text.trim())),
    activate() {
      const row = withKey(`Code ${entry.key}`);
      find("#code").scrollIntoView({ block: "nearest" });
      revealLine(row);
      row?.focus({ preventScroll: true });
    },
  }));
  const rows = entries.map((entry) => {
    const text = element(
      "code",
      {},
      entry.text,
      ...entry.inlined.map((chain) => element("small", {}, `  inlined ${chain}`)),
    );
    const look =
      `${entry.total ? "sampled" : entry.place ? "" : "heading"} ${entry.followsGap ? "after-gap" : ""}`.trim();
    return { key: entry.key, cells: cells(entry, entry.place, text), look, isChosen: entry === busiest[0] };
  });
  const title = isSource ? "Busiest lines" : "Busiest instructions";
  // Where every line has samples, the listing is no longer than a list of the busiest.
  const isWorthIt = busiest.length > 0 && entries.some((entry) => entry.place && !busiest.includes(entry));
  return [
    ...(isWorthIt ? [element("div", { id: "busiest" }, grid(title, columns(title), links))] : []),
    element("div", { id: "code" }, grid("Code", columns(isSource ? "Source" : "Instruction"), rows)),
  ];
}

/**
 * @param {View} view
 * @param {number} index
 */
export function codeOf(view, index) {
  const { recording, sums, choices, change } = view;
  const { functions, modules } = recording.data;
  const listing = new Listing(view, index);
  const isSource = listing.hasLines && choices.code !== "instructions";
  const source = button("source", "Source", () => change({ code: "" }), isSource);
  source.toggleAttribute("disabled", !listing.hasLines);
  const instructions = button("instructions", "Instructions", () => change({ code: "instructions" }), !isSource);
  const { buildNotes, sourceNotes } = modules[functions[index].module];
  const notes = [
    ...(listing.hasLines && listing.hasCode ? [] : buildNotes),
    ...(listing.hasLines ? [...sourceNotes, ...listing.doubts()] : []),
  ];
  const entries = isSource ? listing.sourceLines() : listing.instructionLines();
  return [
    element("div", { class: "bar" }, source, instructions, element("small", {}, "Shares are of the function's total.")),
    ...notes.map(message),
    ...(entries.length ? tables(entries, sums.functionTotal[index], isSource) : []),
  ];
}
