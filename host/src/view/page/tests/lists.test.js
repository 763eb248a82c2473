import assert from "node:assert/strict";
import { test } from "node:test";
import { deflateSync } from "node:zlib";
import { Lists, firstAbove } from "#model/lists.js";
import { pack } from "./kit.js";

test("lists are unpacked, with numbers beyond 32 bits", async () => {
  const { bytes } = pack([
    [0, 127, 128, 2 ** 45 + 1],
    [5, 2 ** 32, 1],
    [0, 3],
  ]);
  const lists = await Lists.unpack(deflateSync(bytes).toString("base64"));
  assert.deepEqual([...lists.amounts()], [0, 127, 128, 2 ** 45 + 1]);
  assert.deepEqual([...lists.times()], [5, 2 ** 32 + 5, 2 ** 32 + 6]);
  assert.deepEqual([...lists.optionalIndices()], [-1, 2]);
});

test("the first entry above a value comes after all that equal it", () => {
  assert.deepEqual(
    [0, 1, 2, 5].map((value) => firstAbove([1, 2, 2, 5], value)),
    [0, 1, 3, 4],
  );
});
