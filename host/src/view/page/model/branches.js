// The lines of the call tree: from the tasks down, or inverted, from the running functions up to their callers.

/** @import { Sums } from "#model/shares.js" */
import { ALL } from "#model/tree.js";

/**
 * @typedef {object} Branch
 * @property {number} node A node of the function tree that the branch stands for.
 * @property {number} total
 * @property {number} own
 * @property {boolean} isLeaf
 * @property {boolean} leadsToMatch The search finds a function in the branches below.
 * @property {() => Branch[]} below
 *
 * @typedef {Branch & {path: string, depth: number, isOpen: boolean, isMatch: boolean}} Line
 */

/** From the top down, a branch is open at first if it has this part of the time. */
const OPEN_FROM = 0.1;

/**
 * @param {Sums} sums
 * @param {boolean[] | null} found
 */
function topDown(sums, found) {
  const { tree, total, own } = sums;
  const matched = found && sums.matched((index) => found[index]);
  /** @type {(parent: number) => Branch[]} */
  const below = (parent) =>
    tree
      .children(parent)
      .filter((node) => total[node] > 0)
      .map((node) => ({
        node,
        total: total[node],
        own: own[node],
        isLeaf: total[node] === own[node],
        leadsToMatch: !!matched && tree.children(node).some((child) => matched[child] > 0),
        below: () => below(node),
      }));
  return below(ALL);
}

/**
 * @param {Sums} sums
 * @param {boolean[] | null} found
 */
function inverted({ tree, own }, found) {
  const hasMatchAbove = new Uint8Array(tree.count);
  for (let node = ALL + 1; found && node < tree.count; node++) {
    const parent = tree.parent[node];
    hasMatchAbove[node] = hasMatchAbove[parent] || Number(!!found[tree.function[parent]]);
  }
  /**
   * Groups nodes by their function or task. Below each group are the groups of its nodes' parents.
   * @type {(weights: [node: number, weight: number][], areRunning: boolean) => Branch[]}
   */
  const group = (weights, areRunning) => {
    /** @type {Map<number, typeof weights>} */
    const groups = new Map();
    for (const entry of weights.filter(([node]) => node !== ALL)) {
      const key = tree.function[entry[0]] < 0 ? -entry[0] : tree.function[entry[0]];
      if (!groups.get(key)?.push(entry)) groups.set(key, [entry]);
    }
    return [...groups.values()].map((members) => {
      const [[node], total] = [members[0], members.reduce((sum, [, weight]) => sum + weight, 0)];
      return {
        node,
        total,
        own: areRunning ? total : 0,
        isLeaf: tree.function[node] < 0,
        leadsToMatch: members.some(([member]) => hasMatchAbove[member]),
        below: () =>
          group(
            members.map(([member, weight]) => [tree.parent[member], weight]),
            false,
          ),
      };
    });
  };
  return group(
    [...own.entries()].filter(([, weight]) => weight > 0),
    true,
  );
}

/**
 * The first lines, the heaviest branch first. A search opens the way to its matches, and leaves out
 * the branches that neither lead to one nor stand below one.
 * @param {Sums} sums
 * @param {object} options
 * @param {boolean} options.isInverted
 * @param {boolean[] | null} options.found By function: whether the search finds it.
 * @param {Map<string, boolean>} options.opened By path: what the user has opened or closed.
 * @param {number} options.most
 */
export function treeLines(sums, { isInverted, found, opened, most }) {
  /** @type {Line[]} */
  const lines = [];
  /** @type {(branches: Branch[], above: string, depth: number, isBelowMatch: boolean) => void} */
  const list = (branches, above, depth, isBelowMatch) => {
    for (const branch of branches.sort((a, b) => b.total - a.total)) {
      const index = sums.tree.function[branch.node];
      const isMatch = !!found?.[index];
      if (lines.length >= most) return;
      if (found && !isMatch && !branch.leadsToMatch && !isBelowMatch) continue;
      const path = `${above}.${index < 0 ? `t${branch.node}` : index}`;
      const isOpenAtFirst = found ? branch.leadsToMatch : !isInverted && branch.total >= OPEN_FROM * sums.total[ALL];
      const isOpen = !branch.isLeaf && (opened.get(path) ?? isOpenAtFirst);
      lines.push({ ...branch, path, depth, isOpen, isMatch });
      if (isOpen) list(branch.below(), path, depth + 1, isBelowMatch || isMatch);
    }
  };
  list((isInverted ? inverted : topDown)(sums, found), "", 0, false);
  return lines;
}
