// A function's source lines and instructions, with their samples.

/** @import { Selection } from "#model/selection.js" */

/**
 * @typedef {{own: number, total: number}} Weights
 *
 * @typedef {object} Entry
 * @property {string} key
 * @property {number} own
 * @property {number} total
 * @property {string} place A line's number or an address. A heading has none.
 * @property {string} fullPlace The place as it reads out of context.
 * @property {string} text
 * @property {string[]} inlined
 * @property {boolean} [followsGap]
 */

/** Of a longer function, only so many instructions on each side of a sampled one are listed. */
const [MOST_INSTRUCTIONS, AROUND] = [2000, 4];
/** So many lines stand on each side of a sampled one that is outside the function's own text. */
const CONTEXT = 2;

/**
 * By instruction. A stack counts once, where it is innermost in the function.
 * @param {Selection} selection
 * @param {number} index
 */
function weighInstructions({ recording, kept, sums: { tree } }, index) {
  /** @type {Map<number, Weights>} */
  const weights = new Map();
  const innermost = new Int32Array(recording.parent.length).fill(-1);
  recording.parent.forEach((parent, node) => {
    if (parent < 0) return;
    const at = (innermost[node] = recording.function[node] === index ? node : innermost[parent]);
    if (at < 0 || kept.weights[node] === 0) return;
    const sum = weights.get(recording.instruction[at]) ?? { own: 0, total: 0 };
    sum.total += kept.weights[node];
    if (tree.nodeOf[node] === tree.nodeOf[at]) sum.own += kept.weights[node];
    weights.set(recording.instruction[at], sum);
  });
  return weights;
}

/**
 * @param {string} key
 * @param {string} text
 * @param {string[]} inlined
 * @returns {Entry}
 */
function heading(key, text, inlined = []) {
  return { key, own: 0, total: 0, place: "", fullPlace: "", text, inlined };
}

/** @type {(first: number, last: number) => number[]} */
const numbers = (first, last) => Array.from({ length: last - first + 1 }, (_, step) => first + step);

export class Listing {
  /**
   * @param {Selection} selection
   * @param {number} index
   */
  constructor(selection, index) {
    this.code = selection.recording.data.code;
    this.listing = this.code.listings[index];
    this.weights = weighInstructions(selection, index);
    const instructions = this.listing.instructions.map((at) => this.code.instructions[at]);
    this.hasLines = instructions.some(([, , line]) => line);
    this.hasCode = instructions.some(([, text]) => text);
  }

  /** Why the text of the function's own file, or of a file with samples here, may be wrong. */
  doubts() {
    const sampled = [...this.weights.keys()].map((at) => this.code.instructions[at]?.[2]?.[0]);
    return [...new Set([this.listing.passage?.file, ...sampled])].flatMap(
      (file) => this.code.files[file ?? -1]?.doubts ?? [],
    );
  }

  /**
   * Every line of the function's own text, and the sampled lines of what was inlined into it.
   * @returns {Entry[]}
   */
  sourceLines() {
    const {
      code,
      listing: { instructions, passage },
    } = this;
    /** By file and line. @type {Map<number, Map<number, Weights & {inlined: Set<string>}>>} */
    const files = new Map(passage ? [[passage.file, new Map()]] : []);
    for (const at of instructions) {
      const [[, , line, inlined], here] = [code.instructions[at], this.weights.get(at)];
      if (!line || !here) continue;
      const lines = files.get(line[0]) ?? new Map();
      const sum = lines.get(line[1]) ?? { own: 0, total: 0, inlined: new Set() };
      [sum.own, sum.total] = [sum.own + here.own, sum.total + here.total];
      if (inlined.length) sum.inlined.add(inlined[inlined.length - 1]);
      files.set(line[0], lines.set(line[1], sum));
    }
    return [...files].flatMap(([file, sums]) => {
      const { name, lines } = code.files[file];
      const own = file === passage?.file ? numbers(passage.first, passage.last) : [];
      const around = [...sums.keys()].flatMap((number) => numbers(number - CONTEXT, number + CONTEXT));
      const shown = [...new Set([...own, ...around])]
        .filter((number) => number in lines || sums.has(number))
        .sort((a, b) => a - b);
      const entries = shown.map((number, at) => {
        const { own = 0, total = 0, inlined = [] } = sums.get(number) ?? {};
        const followsGap = at > 0 && shown[at - 1] !== number - 1;
        const [place, fullPlace] = [String(number), `${name}:${number}`];
        return {
          key: `${file}:${number}`,
          own,
          total,
          place,
          fullPlace,
          text: lines[number] ?? "",
          inlined: [...inlined],
          followsGap,
        };
      });
      return entries.length ? [heading(`${file}`, name), ...entries] : [];
    });
  }

  /**
   * The instructions, each under its source line.
   * @returns {Entry[]}
   */
  instructionLines() {
    const {
      code,
      weights,
      listing: { instructions },
    } = this;
    /** @type {(at: number, position: number) => boolean} */
    const isShown = (at, position) => {
      if (code.instructions[at][1] === null) return weights.has(at);
      const near = instructions.slice(Math.max(0, position - AROUND), position + AROUND + 1);
      return instructions.length <= MOST_INSTRUCTIONS || near.some((other) => weights.has(other));
    };
    let lastLine = "";
    return instructions.filter(isShown).flatMap((at) => {
      const [address, text, line, inlined] = code.instructions[at];
      const { own = 0, total = 0 } = weights.get(at) ?? {};
      const place = address.toString(16).padStart(8, "0");
      const entry = { key: `at ${at}`, own, total, place, fullPlace: place, text: text ?? "", inlined: [] };
      if (!line || String([line, inlined]) === lastLine) return [entry];
      lastLine = String([line, inlined]);
      const { name, lines } = code.files[line[0]];
      const quote = `${name}:${line[1]}  ${lines[line[1]]?.trim() ?? ""}`;
      return [heading(`above ${at}`, quote, inlined.length ? [inlined.join(" > ")] : []), entry];
    });
  }
}
