// The stacks merged by function, whatever their state and instructions.

/** @import { Recording } from "#model/recording.js" */

/** The node above the tasks. Task `n` is node `n + 1`, and the first task of a group stands for all of it. */
export const ALL = 0;

export class FunctionTree {
  /**
   * @param {Recording} recording
   * @param {boolean[]} hidden By function: its time counts for its callers.
   * @param {boolean} foldsRecursion A call of a function that is on the stack already goes on there.
   */
  constructor(recording, hidden, foldsRecursion) {
    const { tasks, functions } = recording.data;
    const most = 1 + tasks.length + recording.parent.length;
    this.count = 1;
    /** By node. Nodes come after their parents, and those that are no function have -1. */
    this.parent = new Int32Array(most).fill(-1);
    this.function = new Int32Array(most).fill(-1);
    /** By node: whether its function is not among its callers. */
    this.isOutermost = new Uint8Array(most);
    /** A node's first child and its next sibling, or `ALL` where there is none. */
    this.firstChild = new Int32Array(most);
    this.nextSibling = new Int32Array(most);
    /** A hash table of the nodes, by parent and function. A `Map` would take most of the time to open. */
    this.slots = new Int32Array(2 ** Math.ceil(Math.log2(2 * most)));
    tasks.forEach(() => this.add(ALL, -1));
    /** The nodes that recursive calls were folded into. @type {Set<number>} */
    this.recursive = new Set();
    this.foldsRecursion = foldsRecursion;

    /** By node of the recording: the node that its own weight counts for. */
    this.nodeOf = new Int32Array(recording.parent.length);
    /** By function: how often it is among the callers of the node at hand. */
    this.onPath = new Int32Array(functions.length);
    this.addStacks(recording, hidden);
  }

  /**
   * The recording's nodes come depth first, so one pass can follow the path to each.
   * @param {Recording} recording
   * @param {boolean[]} hidden
   */
  addStacks(recording, hidden) {
    const { functions } = recording.data;
    const callerOf = new Int32Array(recording.parent.length);
    // An inlined call goes with the function that holds it.
    const isFrameHidden = new Uint8Array(recording.parent.length);
    for (let at = 0; at < callerOf.length; at++) {
      const parent = recording.parent[at];
      for (let left = at - 1; left > parent; left = recording.parent[left]) {
        const caller = recording.parent[left];
        if (caller >= 0 && !isFrameHidden[left] && !hidden[recording.function[left]])
          this.onPath[recording.function[left]]--;
      }
      const task = recording.groups[recording.task[at]][0] + 1;
      if (parent < 0) {
        this.nodeOf[at] = callerOf[at] = task;
        continue;
      }
      const index = recording.function[at];
      isFrameHidden[at] = functions[index].isInlined ? isFrameHidden[parent] : Number(hidden[index]);
      if (isFrameHidden[at] || hidden[index]) {
        callerOf[at] = callerOf[parent];
      } else {
        callerOf[at] = this.child(callerOf[parent], index);
        this.onPath[index]++;
      }
      // With every frame hidden there is no caller to take the time, and the innermost stays.
      this.nodeOf[at] = callerOf[at] === task ? this.child(task, index) : callerOf[at];
    }
  }

  /**
   * @param {number} parent
   * @param {number} index The function that it calls.
   */
  child(parent, index) {
    const slot = this.slotOf(parent, index);
    if (this.slots[slot] !== ALL) return this.slots[slot];
    const isRecursive = this.onPath[index] > 0;
    if (isRecursive && this.foldsRecursion) {
      let earlier = parent;
      while (earlier !== ALL && this.function[earlier] !== index) earlier = this.parent[earlier];
      if (earlier !== ALL) {
        this.recursive.add(earlier);
        return earlier;
      }
    }
    this.isOutermost[this.count] = Number(!isRecursive || this.foldsRecursion);
    return (this.slots[slot] = this.add(parent, index));
  }

  /**
   * Where a node is in the hash table, or else is to go.
   * @param {number} parent
   * @param {number} index
   */
  slotOf(parent, index) {
    const { slots } = this;
    for (let slot = (Math.imul(parent, 0x9e3779b1) >>> 4) + index; ; slot++) {
      const node = slots[(slot &= slots.length - 1)];
      if (node === ALL || (this.parent[node] === parent && this.function[node] === index)) return slot;
    }
  }

  /**
   * @param {number} parent
   * @param {number} index
   */
  add(parent, index) {
    this.parent[this.count] = parent;
    this.function[this.count] = index;
    this.nextSibling[this.count] = this.firstChild[parent];
    return (this.firstChild[parent] = this.count++);
  }

  /** @param {number} node */
  children(node) {
    const children = [];
    for (let child = this.firstChild[node]; child !== ALL; child = this.nextSibling[child]) children.push(child);
    return children;
  }

  /**
   * A node as text for the address.
   * @param {number} node
   * @returns {string}
   */
  path(node) {
    if (node === ALL) return "";
    return this.parent[node] === ALL ? String(node - 1) : `${this.path(this.parent[node])}.${this.function[node]}`;
  }

  /**
   * The node of a path, or of as much of it as there is.
   * @param {string} path
   */
  find(path) {
    const [task, ...steps] = path ? path.split(".").map(Number) : [];
    let node = this.parent[task + 1] === ALL ? task + 1 : ALL;
    for (const index of steps) {
      const next = this.slots[this.slotOf(node, index)];
      if (next === ALL) break;
      node = next;
    }
    return node;
  }
}
