// The lists of slow frames. A click selects one, so that the other views show its stacks.

/** @import { GridColumn } from "#ui/grid.js" */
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
export function slowFrames(view) {
  const { recording, choices, change } = view;
  /** @type {GridColumn[]} */
  const columns = [
    { title: "At", kind: "amount" },
    { title: "Length", kind: "amount" },
    { title: "Slow frame: what ran most", kind: "name" },
  ];
  return recording.frames
    .filter(({ slow }) => slow.length)
    .flatMap((frames) => {
      const { task, lengths, limit, slow } = frames;
      const name = `Slow frames of ${task}`;
      const { shown, more } = firstRows(
        name,
        slow.toSorted((a, b) => lengths[b] - lengths[a]),
        change,
      );
      const rows = shown.map((index) => ({
        key: index,
        cells: [
          instant(frames.span(index)[0]),
          duration(lengths[index]),
          `Frame ${index + 1}: ${recording.hottest(frames.span(index))}`,
        ],
        isChosen: String(frames.span(index)) === String(choices.range),
        activate: () => visit(view, frames.hitch(index)),
      }));
      const count = message(`${slow.length} of the ${lengths.length} frames of ${task} took over ${duration(limit)}.`);
      return [count, grid(name, columns, rows), ...more];
    });
}
