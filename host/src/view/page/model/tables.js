// Works out any table of the report for a selection.
//
// A table comes with its figures for the whole page. If it has a recipe, it also comes with the terms that
// those were summed from, and each figure with a formula over such sums. `view/recipes` writes these.

/** @import { Lists } from "#model/lists.js" */
/** @import { Selection } from "#model/selection.js" */
import { firstAbove } from "#model/lists.js";

/**
 * @typedef {object} Line
 * @property {Row} row
 * @property {number} index The row's place in its table.
 * @property {(number | null)[]} values By column: null where it does not apply, and NaN where it is unknown.
 *
 * @typedef {{sums: Float64Array, elapsed: number, state: StateName}} Summed
 */

/**
 * The first and the last interval that a range takes: those whose middles lie in it, or else the one that
 * covers most of it. The first is after the last if there is none.
 * @param {ArrayLike<number>} starts
 * @param {ArrayLike<number>} ends
 * @param {Span} range
 */
export function intervalsOf(starts, ends, [from, until]) {
  const middles = Array.from(starts, (start, at) => (start + ends[at]) / 2);
  const [first, last] = [from === 0 ? 0 : firstAbove(middles, from), firstAbove(middles, until) - 1];
  if (first <= last) return [first, last];
  /** @param {number} at */
  const overlap = (at) => Math.min(ends[at], until) - Math.max(starts[at], from) || 0;
  const best = overlap(first) > overlap(last) ? first : last;
  return overlap(best) > 0 ? [best, best] : [first, last];
}

/** What a table's sums are made of. */
export class Terms {
  /**
   * @param {Recipe} recipe
   * @param {Lists} lists
   */
  constructor(recipe, lists) {
    this.recipe = recipe;
    /** The intervals in which the table's figures were recorded, each with its time that was not paused. */
    this.intervals = { starts: lists.amounts(), ends: lists.amounts(), lengths: lists.amounts() };
    /** Each of these adds the kept weight of a run of nodes to a sum. */
    this.sampled = { firstNodes: lists.indices(), counts: lists.indices(), sums: lists.indices() };
    /** Each of these adds an amount to a sum. Its place is the index of its interval or, without intervals, its end. */
    this.recorded = {
      places: lists.times(),
      tasks: lists.optionalIndices(),
      sums: lists.indices(),
      amounts: lists.amounts(),
      /** One more than the time at which it began, or 0 if that was in its own interval. */
      starts: lists.amounts(),
    };
  }

  /**
   * Gives `add` the terms of the intervals that stand for a range, and tells their span.
   * @param {Span} range
   * @param {(at: number, amount: number) => void} add
   * @returns {{span: Span, elapsed: number}}
   */
  ofIntervals(range, add) {
    const [{ starts, ends, lengths }, { recorded }] = [this.intervals, this];
    const [first, last] = intervalsOf(starts, ends, range);
    if (first > last) return { span: [range[0], range[0]], elapsed: 0 };
    for (let at = firstAbove(recorded.places, first - 1); recorded.places[at] <= last; at++) {
      if (recorded.starts[at] === 0 || recorded.starts[at] > starts[first]) add(at, recorded.amounts[at]);
    }
    return { span: [starts[first], ends[last]], elapsed: lengths.subarray(first, last + 1).reduce((a, b) => a + b, 0) };
  }

  /**
   * Without intervals each term is spread over its own stretch. Gives `add` the parts that lie in a range.
   * @param {Span} range
   * @param {(at: number, amount: number) => void} add
   */
  ofStretches(range, add) {
    const { places, starts, amounts } = this.recorded;
    for (let at = firstAbove(places, range[0]); at < places.length; at++) {
      const [start, end] = [starts[at] - 1, places[at]];
      const inside = Math.min(end, range[1]) - Math.max(start, range[0]);
      if (inside > 0) add(at, (amounts[at] * inside) / (end - start));
    }
    return { span: range, elapsed: range[1] - range[0] };
  }

  /** @param {Selection} selection */
  sum({ recording, names, choices, state, weightsIn }) {
    const { recipe, sampled, recorded } = this;
    const sums = Float64Array.from(recipe.sums, (kind) => (kind === "least" ? Infinity : 0));
    const tasks = names.tasksMatching(choices.task);
    /** @type {(at: number, amount: number) => void} */
    const add = (at, amount) => {
      const [index, kind] = [recorded.sums[at], recipe.sums[recorded.sums[at]]];
      if (choices.task.length && !tasks[recorded.tasks[at]]) return;
      sums[index] =
        kind === "plain" ? sums[index] + amount : Math[kind === "least" ? "min" : "max"](sums[index], amount);
    };
    // The last interval may end after the last sample, and a selection up to there still takes it.
    const [from, until] = choices.range ?? recording.range;
    const { span, elapsed } = this.intervals.starts.length
      ? this.ofIntervals([from, until < recording.range[1] ? until : Infinity], add)
      : this.ofStretches([from, until], add);

    if (sampled.sums.length) {
      const weights = weightsIn(span, recipe.followsFocus);
      const lacksSamples = span[0] < recording.data.sampled[0] || span[1] > recording.data.sampled[1];
      sampled.sums.forEach((index, at) => {
        const first = sampled.firstNodes[at];
        for (let node = first; node < first + sampled.counts[at]; node++)
          sums[index] += lacksSamples ? NaN : weights[node];
      });
    }
    return { span, sums, elapsed, state };
  }
}

/**
 * A formula's value; NaN if it is unknown.
 * @param {Formula} formula
 * @param {Summed} summed
 * @returns {number}
 */
export function evaluate(formula, summed) {
  /** @param {Formula} part */
  const value = (part) => evaluate(part, summed);
  switch (formula.kind) {
    case "sum":
      return summed.sums[formula.of];
    case "constant":
      return formula.of;
    case "elapsed":
      return summed.elapsed;
    case "add":
      return formula.of.reduce((sum, part) => sum + value(part), 0);
    case "scale": {
      const [amount, times, over] = formula.of.map(value);
      return amount * times === 0 ? 0 : over > 0 ? (amount * times) / over : NaN;
    }
    case "provided":
      return value(formula.of[1]) >= formula.of[2] ? value(formula.of[0]) : NaN;
    case "byState":
      return value(formula.of[summed.state] ?? { kind: "constant", of: 0 });
    case "heaviest": {
      const heaviest = formula.of
        .filter(([weight]) => value(weight) > 0)
        .sort((a, b) => value(a[0]) - value(b[0]))
        .at(-1);
      return heaviest ? value(heaviest[1]) : NaN;
    }
    case "median": {
      const groups = formula.of.map((pair) => pair.map(value));
      let left = Math.floor(groups.reduce((sum, [count]) => sum + count, 0) / 2);
      const middle = groups.find(([count]) => (left -= count) < 0);
      return middle ? Math.floor(middle[1] / middle[0]) : NaN;
    }
  }
}

/**
 * The greatest value in a column first. Details stay under their rows.
 * @param {Line[]} lines
 * @param {number} column
 */
function ranked(lines, column) {
  /** @type {Line[][]} */
  const groups = [];
  for (const line of lines) {
    if (!line.row.isDetail || !groups.at(-1)?.push(line)) groups.push([line]);
  }
  /** @type {(a: Line, b: Line) => number} */
  const order = (a, b) => (b.values[column] || 0) - (a.values[column] || 0);
  return groups.sort((a, b) => order(a[0], b[0])).flatMap(([line, ...details]) => [line, ...details.sort(order)]);
}

/**
 * A table's rows and figures for a selection, and the time that they cover.
 * @param {Table} table
 * @param {Selection} selection
 * @returns {{isSelected: boolean, span: Span, wholes: number[], lines: Line[]}} `isSelected` is false if
 * they are those of the whole page. `wholes` are what each column's shares are of.
 */
export function figuresOf(table, selection) {
  const { recording, choices, state, kept } = selection;
  const terms = recording.terms.get(table);
  const hasShares = table.columns.some(({ whole }) => whole !== null);
  const isNarrowed =
    choices.range ||
    choices.task.length ||
    (choices.focus && terms?.recipe.followsFocus) ||
    (hasShares && state !== recording.data.state);
  if (!terms || !isNarrowed) {
    const lines = table.rows.map((row, index) => ({
      row,
      index,
      values: row.figures.map((figure) => figure && (figure.value ?? NaN)),
    }));
    return { isSelected: false, span: table.span, wholes: table.columns.map(({ whole }) => whole ?? 0), lines };
  }
  const summed = terms.sum(selection);
  const lines = table.rows.flatMap((row, index) => {
    if (!row.presence || !(evaluate(row.presence, summed) > 0)) return [];
    return [
      {
        row,
        index,
        values: row.figures.map((figure) => figure && (figure.formula ? evaluate(figure.formula, summed) : NaN)),
      },
    ];
  });
  const { rankedBy } = terms.recipe;
  return {
    isSelected: true,
    span: summed.span,
    wholes: table.columns.map(() => kept.whole),
    lines: rankedBy === null ? lines : ranked(lines, rankedBy),
  };
}
