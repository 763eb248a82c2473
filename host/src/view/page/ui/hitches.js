// The lists of spikes and slow frames. A click selects one, so that the other views show its stacks.

/** @import { Hitch } from "#model/selection.js" */
/** @import { GridColumn, GridRow } from "#ui/grid.js" */
/** @import { View } from "#ui/widgets.js" */
import { duration, instant } from "#model/format.js";
import { firstRows, grid } from "#ui/grid.js";
import { showing } from "#ui/timeline.js";
import { message } from "#ui/widgets.js";

/**
 * Selects a spike or a frame, and zooms the timeline to its surroundings.
 * @param {View} view
 * @param {Hitch} hitch
 */
export function visit({ recording, change, toHitch }, hitch) {
  const [from, until] = hitch.range;
  const margin = 10 * (until - from);
  change({ ...toHitch(hitch), shown: showing(recording, [from - margin, until + margin]) });
}

/** @param {View} view */
export function hitchTables(view) {
  const { recording, choices, change } = view;
  /** @type {(key: number, hitch: Hitch, what: string) => GridRow} */
  const row = (key, hitch, what) => ({
    key,
    cells: [instant(hitch.range[0]), duration(hitch.range[1] - hitch.range[0]), what],
    isChosen: String(hitch.range) === String(choices.range),
    activate: () => visit(view, hitch),
  });
  /** @type {(title: string) => GridColumn[]} */
  const columns = (title) => [
    { title: "At", kind: "amount" },
    { title: "Length", kind: "amount" },
    { title, kind: "name" },
  ];

  /** @type {HTMLElement[]} */
  const parts = [];
  if (recording.data.spikes.length) {
    const rows = recording.data.spikes.map((spike, key) => row(key, spike, spike.culprit));
    parts.push(grid("Spikes", columns("Spike: a stretch unlike the rest of the run"), rows));
  }
  for (const frames of recording.frames) {
    const { task, lengths, median, worst, limit, slow } = frames;
    const facts = `Median ${duration(median)}, worst ${duration(worst)}.`;
    parts.push(
      message(`${task} has ${lengths.length} frames, of which ${slow.length} took over ${duration(limit)}. ${facts}`),
    );
    const name = `Slow frames of ${task}`;
    const { shown, more } = firstRows(
      name,
      slow.toSorted((a, b) => lengths[b] - lengths[a]),
      change,
    );
    const rows = shown.map((index) =>
      row(index, frames.hitch(index), `Frame ${index + 1}: ${recording.hottest(frames.span(index))}`),
    );
    if (rows.length) parts.push(grid(name, columns("Slow frame: what ran most"), rows), ...more);
  }
  return parts;
}
