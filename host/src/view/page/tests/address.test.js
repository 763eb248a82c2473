import assert from "node:assert/strict";
import { test } from "node:test";
import { addressOf, readAddress } from "#model/address.js";

/** @type {Span} */
const RUN = [0, 10e6];

test("choices survive the address, whatever their names hold", () => {
  const hide = ["operator+", "a&b=c#d", "100% größer"];
  const choices = { ...readAddress(RUN, "#range=1.000001-2.5&tree=inverted").choices, hide, task: ["a b", "c"] };
  assert.deepEqual(readAddress(RUN, addressOf(choices)), { choices, problems: [] });
  assert.deepEqual(choices.range, [1000001, 2500000]);
});

test("a typed plus sign is not a space", () => {
  assert.equal(readAddress(RUN, "#function=operator+").choices.function, "operator+");
});

test("a range is cut to the run", () => {
  assert.deepEqual(readAddress(RUN, "#range=9-99").choices.range, [9e6, 10e6]);
});

test("each part that is not understood is named, and counts as not chosen", () => {
  for (const part of [
    "range=soon",
    "range=3-2",
    "range=11-12",
    "range=1",
    "shown=1-2-3",
    "tree=up",
    "fuction",
    "constructor",
  ]) {
    const { choices, problems } = readAddress(RUN, `#${part}`);
    assert.equal(addressOf(choices), "#", part);
    assert.equal(problems.length, 1, part);
    assert.ok(problems[0].includes(part), problems[0]);
  }
});
