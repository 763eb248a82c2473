import assert from "node:assert/strict";
import { test } from "node:test";
import { Labels } from "#model/labels.js";

test("a name that is cut keeps what tells it from the others", () => {
  const groups = [
    ["game::render::draw_floor", "game::render::draw_walls", "game::render::draw_map"],
    ["engine::Mob<9>::think", "engine::Mob<3>::think", "engine::Mob<9>::draw"],
    ["R_RenderSegLoopMaskedColumnLow", "R_RenderSegLoopMaskedColumnHigh"],
    ["sort<std::vector<Sprite>, ByDepth>", "sort<std::vector<Sprite>, ByTexture>"],
    ["Background CLI (process 11)", "Background CLI (process 12)"],
  ];
  for (const names of groups) {
    const labels = new Labels(names);
    for (let room = 6; room < 40; room++) {
      const texts = names.map((name) => labels.fit(name, room));
      assert.equal(new Set(texts).size, names.length, String(texts));
      assert.ok(
        texts.every((text) => text.length <= room),
        String(texts),
      );
    }
  }
});

test("namespaces go first, and then the end", () => {
  const labels = new Labels(["game::audio::mix_voices", "game::main"]);
  const texts = [30, 12, 8].map((room) => labels.fit("game::audio::mix_voices", room));
  assert.deepEqual(texts, ["game::audio::mix_voices", "mix_voices", "mix_voi…"]);
});
