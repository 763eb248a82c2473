import assert from "node:assert/strict";
import { test } from "node:test";
import { treeLines } from "#model/branches.js";
import { Listing } from "#model/listing.js";
import { record, select } from "./kit.js";

/** @import { Selection } from "#model/selection.js" */

const recording = record([
  ["main;walk;walk;libc/qsort;compare", 40],
  ["main;walk;think;walk", 20],
  ["main;libc/qsort;libc/swap (inlined)", 10],
  ["", 30, "running", "idle"],
  ["main;think;kernel/Wait", 50, "waiting"],
  ["libc/mix", 5, "running", "audio"],
]);

/**
 * Each sampled function's self and total.
 * @param {Selection} selection
 */
function shares({ names, sums }) {
  const rows = names.functions.map(({ name }, index) => [
    name,
    `${sums.functionOwn[index]}/${sums.functionTotal[index]}`,
  ]);
  return Object.fromEntries(rows.filter(([, figures]) => figures !== "0/0"));
}

test("recursion counts once, and idle time is in the whole but in no function", () => {
  const selection = select(recording);
  const expected = {
    main: "0/70",
    walk: "20/60",
    qsort: "0/50",
    compare: "40/40",
    think: "0/20",
    "swap (inlined)": "10/10",
    mix: "5/5",
  };
  assert.deepEqual(shares(selection), expected);
  assert.equal(selection.kept.whole, 105);
  assert.deepEqual(selection.kept.byState, { running: 75, waiting: 50, ready: 0, elapsed: 125 });
});

test("a module counts once on a stack that enters it twice", () => {
  const { sums, names } = select(recording);
  const { own, total } = sums.byGroup((index) => names.functions[index].module, names.modules.length);
  assert.deepEqual(
    [[...own], [...total]],
    [
      [60, 15, 0],
      [70, 55, 0],
    ],
  );
});

test("a long sample counts with the part of it that is in the range", () => {
  assert.deepEqual(shares(select(recording, "#state=waiting&range=0.11-0.125")), {
    main: "0/15",
    think: "0/15",
    Wait: "15/15",
  });
});

test("hidden time goes to the callers, and stays where there is none", () => {
  const expected = { main: "10/70", walk: "20/60", compare: "40/40", think: "0/20", mix: "5/5" };
  assert.deepEqual(shares(select(recording, "#hide=libc")), expected);
  assert.equal(shares(select(recording, "#hide=qsort")).main, "10/70");
});

test("a focus and a task keep their stacks alone", () => {
  assert.equal(select(recording, "#focus=think&state=elapsed").kept.whole, 70);
  assert.deepEqual(shares(select(recording, "#task=AUDIO")), { mix: "5/5" });
});

test("callers and callees each add up to the total", () => {
  const { sums, names } = select(recording);
  const { callers, callees } = sums.neighbours(names.lookUp("walk")[0]);
  const named = [callers, callees].map((weights) =>
    [...weights].map(([index, weight]) => `${names.functions[index].name} ${weight}`).sort(),
  );
  assert.deepEqual(named, [["main 60"], ["qsort 40", "walk 20"]]);
});

test("a search opens the call tree as far as its matches, either way up", () => {
  /** @type {(address: string, isInverted: boolean) => string} */
  const lines = (address, isInverted) => {
    const { sums, found, names } = select(recording, address);
    const all = treeLines(sums, { isInverted, found, opened: new Map(), most: 99 });
    return all
      .map(({ node, isMatch }) => `${names.functions[sums.tree.function[node]]?.name ?? "task"}${isMatch ? "!" : ""}`)
      .join(" ");
  };
  assert.equal(lines("#search=swap", false), "task main qsort swap (inlined)!");
  assert.equal(lines("#search=think", true), "walk think!");
});

test("folding recursion leaves one node for a function on a path", () => {
  const { tree, total } = select(recording).folded();
  assert.deepEqual(
    [...tree.recursive].map((node) => total[node]),
    [60],
  );
});

test("a listing has every line of the function's own text", () => {
  const lines = Object.fromEntries(Array.from({ length: 40 }, (_, at) => [at + 1, `line ${at + 1}`]));
  /** @type {Code} */
  const code = {
    instructions: [[0, "blr", [0, 20], []]],
    listings: [{ instructions: [0], passage: { file: 0, first: 10, last: 30 } }],
    files: [{ name: "game.c", lines, doubts: [] }],
  };
  const entries = new Listing(select(record([["main", 7]], { code })), 0).sourceLines();
  assert.deepEqual(
    entries.map(({ text }) => text),
    ["game.c", ...Object.values(lines).slice(9, 30)],
  );
  assert.deepEqual(
    entries.filter(({ own }) => own === 7).map(({ fullPlace }) => fullPlace),
    ["game.c:20"],
  );
});
