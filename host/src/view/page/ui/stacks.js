// The flame graph of the samples that are kept. A click zooms to a box, and opens its function's panel.

/** @import { Boxes } from "#ui/flame.js" */
/** @import { View } from "#ui/widgets.js" */
import { NO_PANEL } from "#model/address.js";
import { percent } from "#model/format.js";
import { Memo } from "#model/memo.js";
import { ALL } from "#model/tree.js";
import { noFunctions } from "#ui/filters.js";
import { Flame } from "#ui/flame.js";
import { find } from "#ui/widgets.js";

export class Stacks {
  flame = new Flame(find("#flame"));
  revealed = new Memo();

  /** @param {View} view */
  draw(view) {
    const { recording, sums, kept, state, found, chosen, choices } = view;
    const { tree } = sums;
    /** @type {(node: number) => FunctionInfo | undefined} */
    const infoOf = (node) => recording.data.functions[tree.function[node]];
    const matched = found && sums.matched((index) => found[index]);
    const wanted = chosen === undefined ? matched : sums.matched((index) => index === chosen || !!found?.[index]);
    /** @param {number} weight */
    const share = (weight) => `${percent(weight, kept.whole)}, ${recording.describe(weight, state)}`;
    /** @param {number} node */
    const name = (node) => {
      if (node === ALL) return state === "running" && !recording.data.measure ? "all but idle time" : "all";
      return infoOf(node)?.short ?? view.taskName(node);
    };
    let zoomed = tree.find(choices.zoom);
    while (zoomed !== ALL && sums.total[zoomed] === 0) zoomed = tree.parent[zoomed];

    /** @type {Boxes} */
    const boxes = {
      parent: (node) => tree.parent[node],
      children: (node) => tree.children(node),
      weight: (node) => sums.total[node],
      name,
      colour: (node) => boxColour(infoOf(node), state),
      isWanted: (node) => !!wanted?.[node],
      look(node) {
        if (tree.function[node] === chosen) return "chosen";
        return found?.[tree.function[node]] ? "match" : matched?.[ALL] ? "faded" : "";
      },
      explain(node) {
        const [info, total] = [infoOf(node), `Total ${share(sums.total[node])}`];
        return info
          ? [info.name, view.names.modules[info.module].name, total, `Self ${share(sums.own[node])}`]
          : [name(node), total];
      },
      activate: (node) =>
        view.change({
          ...NO_PANEL,
          zoom: tree.path(node),
          function: infoOf(node) ? view.names.key(tree.function[node]) : "",
        }),
    };
    this.flame.draw(boxes, zoomed, () => noFunctions(view));
    this.revealed.get([chosen, choices.search], () => this.flame.reveal(chosen === undefined ? ".match" : ".chosen"));
    find("#matched").textContent = !matched
      ? ""
      : matched[ALL]
        ? `${percent(matched[ALL], kept.whole)} matched`
        : "Nothing matches";
  }
}

/**
 * Warm for the program, green for the system, cold for waits; the name sets the shade.
 * @param {FunctionInfo | undefined} info
 * @param {StateName} state
 */
function boxColour(info, state) {
  if (!info) return "hsl(222 18% 82%)";
  const shade = [...info.short].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 1009, 7) / 1009;
  if (!info.isOwn) return `hsl(${156 + 22 * shade} 48% ${66 + 8 * shade}%)`;
  const [hue, light] = { running: [16, 72], waiting: [198, 80], ready: [252, 84], elapsed: [34, 72] }[state];
  return `hsl(${hue + 26 * shade} 90% ${light}%)`;
}
