import assert from "node:assert/strict";
import { test } from "node:test";
import { Names } from "#model/names.js";
import { record } from "./kit.js";

const all = [
  "Mob<3>::think(int)",
  "Mob<9>::think(int)",
  "think",
  "ai::plan",
  "game",
  "plot (inlined)",
  "plot",
  "kernel/Wait",
  "libc/printf",
  "libc/printf (inside)",
  "libc/think",
];
const names = new Names(record([[all.join(";"), 1]]).data);
/** @param {string} text */
const found = (text) => names.lookUp(text).map((index) => all[index]);

test("the best fit wins", () => {
  assert.deepEqual(found("Mob<9>::think(int)"), ["Mob<9>::think(int)"]);
  assert.deepEqual(found("Mob::think"), all.slice(0, 2));
  assert.deepEqual(found("think"), ["think", "libc/think"]);
  assert.deepEqual(found("plan"), ["ai::plan"]);
  assert.deepEqual(found("WAIT"), ["kernel/Wait"]);
  assert.deepEqual(found("lan"), []);
});

test("a module goes by any of its names in any case, alone or before a function", () => {
  for (const text of ["Kernel", "exec.library", "exec.library/Wait", "kernel`Wait"])
    assert.deepEqual(found(text), ["kernel/Wait"], text);
  assert.deepEqual(found("libc/think"), ["libc/think"]);
});

test("a name of a part means the whole function", () => {
  for (const text of ["printf", "printf (inside)"])
    assert.deepEqual(found(text), ["libc/printf", "libc/printf (inside)"]);
  assert.deepEqual(names.partsOf(all.indexOf("libc/printf")), names.lookUp("printf"));
  assert.deepEqual(found("plot"), ["plot (inlined)", "plot"]);
});

test("a key finds its function or module again", () => {
  const weights = all.map(() => 1);
  all.forEach((_, index) => assert.equal(names.likeliest(names.key(index), weights), index));
  assert.deepEqual(
    [...names.modules.keys()].map((module) => names.moduleKey(module)),
    ["game/", "kernel", "libc"],
  );
  assert.equal(found("game/").length, 7);
});

test("a search takes any part of a name or module", () => {
  assert.deepEqual(
    all.filter((_, index) => names.search("C`PRI")[index]),
    ["libc/printf", "libc/printf (inside)"],
  );
});
