import assert from "node:assert/strict";
import { test } from "node:test";
import { figure } from "#model/format.js";
import { evaluate, figuresOf, intervalsOf } from "#model/tables.js";
import { record, select } from "./kit.js";

/** @type {(of: number) => Formula} */
const sum = (of) => ({ kind: "sum", of });
/** @type {(of: number) => Formula} */
const constant = (of) => ({ kind: "constant", of });

test("a range takes the intervals whose middles are in it, or else the one that covers most of it", () => {
  /** @param {Span} range */
  const taken = (range) => intervalsOf([0, 100, 200], [100, 200, 300], range);
  assert.deepEqual(taken([0, 150]), [0, 1]);
  assert.deepEqual(taken([150, 300]), [2, 2]);
  assert.deepEqual(taken([90, 120]), [1, 1]);
  assert.deepEqual(taken([80, 120]), [0, 0]);
  assert.deepEqual(taken([290, 400]), [2, 2]);
  assert.deepEqual(taken([300, 400]), [3, 2]);
});

test("what cannot be known is not a number", () => {
  /** @param {Formula} formula */
  const value = (formula) => evaluate(formula, { sums: new Float64Array([0, 6]), elapsed: 4, state: "running" });
  assert.equal(value({ kind: "scale", of: [sum(1), constant(2), { kind: "elapsed" }] }), 3);
  assert.equal(value({ kind: "scale", of: [sum(1), constant(2), sum(0)] }), NaN);
  assert.equal(value({ kind: "provided", of: [constant(9), sum(1), 7] }), NaN);
  assert.equal(value({ kind: "heaviest", of: [[sum(0), constant(9)]] }), NaN);
  assert.equal(value({ kind: "median", of: [[sum(0), sum(0)]] }), NaN);
  assert.equal(
    value({
      kind: "median",
      of: [
        [constant(6), constant(0)],
        [sum(1), constant(600)],
      ],
    }),
    100,
  );
});

test("a duration has three digits and the unit that suits it", () => {
  const texts = [0, 225e-9, 1.35e-6, 0.016, 0.72, 3.84, 1234].map((seconds) => figure(seconds, "duration"));
  assert.deepEqual(texts, ["0.00 s", "225 ns", "1.35 µs", "16.0 ms", "720 ms", "3.84 s", "1234 s"]);
});

/**
 * @param {string} label
 * @param {number[]} sums
 * @returns {Row}
 */
function row(label, sums) {
  const figures = sums.map((index) => ({ value: 99, error: 0, formula: sum(index) }));
  return { labels: [label], figures, depth: 0, isDetail: false, function: null, hitch: null, presence: sum(sums[0]) };
}

/** @type {Table} */
const table = {
  id: "made_up",
  span: [0, 30000],
  heading: [],
  notes: [],
  state: null,
  labels: ["Name"],
  columns: ["Calls", "Longest", "Weight"].map((title) => ({ title, per: 1, whole: null, form: "whole", unknown: "?" })),
  rows: [row("a", [0, 1, 2]), row("b", [3, 4, 5])],
  recipe: {
    subject: null,
    sums: ["plain", "most", "plain", "plain", "most", "plain"],
    rankedBy: 0,
    followsFocus: false,
    namesCallers: false,
  },
};
const intervals = [
  [0, 10000, 20000],
  [10000, 20000, 30000],
  [10000, 10000, 10000],
];
const sampled = [
  [0, 3],
  [3, 2],
  [2, 5],
];
// Row a has 5 calls in the first interval and 1 in the second, which began in the first. Row b is the other task's.
const recorded = [
  [0, 0, 1, 0, 0, 1],
  [1, 1, 1, 1, 2, 2],
  [0, 1, 0, 1, 3, 3],
  [5, 7, 1, 8, 2, 4],
  [0, 0, 0, 9001, 0, 0],
];
const recording = record(
  [
    ["main;draw", 20],
    ["mix", 10, "running", "audio"],
  ],
  { tabs: [{ title: "", names: [], isListed: true, tables: [table], ownView: null, notes: [] }] },
  [...intervals, ...sampled, ...recorded],
);
/** @param {string} address */
function lines(address) {
  const { span, lines: all } = figuresOf(table, select(recording, address));
  return [span.join("-"), ...all.map((line) => `${line.row.labels} ${line.values.join(" ")}`)];
}

test("with nothing selected a table has the report's own figures", () => {
  assert.deepEqual(lines("#"), ["0-30000", "a 99 99 99", "b 99 99 99"]);
});

test("counts and samples are taken from one span, and rows are ranked anew", () => {
  assert.deepEqual(lines("#range=0.002-0.019"), ["0-20000", "a 6 8 20", "b 2 0 0"]);
  assert.deepEqual(lines("#range=0.012-0.03"), ["10000-30000", "b 6 0 10", "a 1 0 10"]);
});

test("a task keeps its own terms, and a focus that does not apply changes nothing", () => {
  assert.deepEqual(lines("#task=audio"), ["0-30000", "b 6 0 10"]);
  assert.deepEqual(lines("#task=game&focus=mix"), ["0-30000", "a 6 8 20"]);
});
