import assert from "node:assert/strict";
import { test } from "node:test";
import { readAddress } from "#model/address.js";
import { Selector } from "#model/selection.js";
import { record } from "./kit.js";

const recording = record([
  ["main;draw", 10],
  ["main;Wait", 10, "waiting"],
  ["mix", 10, "running", "audio"],
]);
const selector = new Selector(recording);
/** @param {string} address */
const choices = (address) => readAddress(recording.range, address).choices;

test("a spike takes its own state, and undoes the filters that would hide it", () => {
  /** @type {Hitch} */
  const spike = { range: [10000, 20000], state: "waiting", task: 0 };
  const { state, task, focus } = selector.toHitch(choices("#task=audio&focus=mix"), spike);
  assert.deepEqual([state, task, focus], ["waiting", [], ""]);
  assert.deepEqual(selector.toHitch(choices("#task=game"), spike).task, ["game"]);
});

test("a frame changes no more than it must to show samples", () => {
  /** @type {Span} */
  const range = [0, 10000];
  /** @param {string} address */
  const changes = (address) => selector.toHitch(choices(address), { range, state: null, task: null });
  assert.deepEqual(changes("#task=game"), { range });
  assert.deepEqual(changes("#task=game&state=waiting"), { range, state: "running" });
  assert.deepEqual(changes("#task=audio"), { range, task: [], focus: "" });
});

test("each choice that names nothing is a problem", () => {
  assert.deepEqual(
    selector.problems(choices("#task=audio&focus=mix&hide=game&function=draw&module=game&state=ready")),
    [],
  );
  for (const key of ["task", "focus", "hide", "function", "module", "state"]) {
    assert.match(selector.problems(choices(`#${key}=nobody`)).join("\n"), /^.*“nobody”.*$/);
  }
});
