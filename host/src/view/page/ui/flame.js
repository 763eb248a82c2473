// Draws any tree as a flame graph, with callers above their callees.

import { Labels } from "#model/labels.js";
import { element, fitted, hideTip, showTip, textWidth } from "#ui/widgets.js";

/**
 * A tree whose root is node 0.
 * @typedef {object} Boxes
 * @property {(node: number) => number} parent -1 for the root.
 * @property {(node: number) => number[]} children
 * @property {(node: number) => number} weight
 * @property {(node: number) => string} name
 * @property {(node: number) => string} colour
 * @property {(node: number) => string[]} explain
 * @property {(node: number) => void} activate
 * @property {(node: number) => string} [remark] It follows the name, if that leaves room for enough of it.
 * @property {(node: number) => string} [look] A class of the style sheet.
 * @property {(node: number) => boolean} [isWanted] It is drawn however thin it is.
 */

/** In pixels: the height of a box, the room around its text, and the least room that gets a text. */
const [ROW, INDENT, LEAST_ROOM] = [20, 7, 24];
/** A box that is a smaller part of the width than this is left out. */
const THINNEST = 0.0025;
/** So many thinner ones are drawn because they are wanted. */
const MOST_THIN = 1500;
/** A box with this percentage of the width is a caller of nearly everything. */
const TRUNK = 90;

export class Flame {
  /** @param {HTMLElement} area */
  constructor(area) {
    this.area = area;
    /** What is drawn, in that order: depth first, from the left. @type {Map<EventTarget | null, {node: number, depth: number}>} */
    this.drawn = new Map();
  }

  /**
   * @param {Boxes} boxes
   * @param {number} zoomed The node that has the whole width.
   * @param {() => HTMLElement} whyEmpty
   */
  draw(boxes, zoomed, whyEmpty) {
    const [whole, pixels] = [boxes.weight(zoomed), this.area.clientWidth];
    /** The boxes that have room for a text. @type {{box: HTMLElement, name: string, remark?: string, room: number}[]} */
    const named = [];
    /** @type {number[]} */
    const above = [];
    for (let node = boxes.parent(zoomed); node >= 0; node = boxes.parent(node)) above.unshift(node);
    const canvas = element("div", { class: "boxes" });
    this.drawn.clear();
    /** @type {(node: number, depth: number, left: number, width: number) => void} */
    const add = (node, depth, left, width) => {
      const [name, room] = [boxes.name(node), width * pixels - INDENT];
      const box = element("div", { role: "button", "aria-label": name, "data-key": `${this.area.id} ${node}` });
      if (room >= LEAST_ROOM) named.push({ box, name, remark: boxes.remark?.(node), room });
      box.tabIndex = node === zoomed ? 0 : -1;
      box.className = `${boxes.look?.(node) ?? ""} ${depth < above.length ? "above" : ""}`.trim();
      const place = `top: ${depth * ROW}px; left: min(${100 * left}%, 100% - 4px); width: ${100 * width}%`;
      box.style.cssText = `${place}; --colour: ${boxes.colour(node)}`;
      this.drawn.set(canvas.appendChild(box), { node, depth });
    };
    above.forEach((node, depth) => add(node, depth, 0, 1));

    const pending = whole > 0 ? [{ node: zoomed, depth: above.length, left: 0 }] : [];
    let [rows, thin] = [0, 0];
    for (let next = pending.pop(); next; next = pending.pop()) {
      const width = boxes.weight(next.node) / whole;
      if (width < THINNEST && thin++ >= MOST_THIN) continue;
      add(next.node, next.depth, next.left, width);
      rows = Math.max(rows, next.depth + 1);
      const children = boxes
        .children(next.node)
        .filter((node) => boxes.weight(node) / whole >= THINNEST || boxes.isWanted?.(node));
      children.sort((a, b) => boxes.weight(a) - boxes.weight(b));
      let left = children.reduce((sum, node) => sum + boxes.weight(node) / whole, next.left);
      for (const node of children)
        pending.push({ node, depth: next.depth + 1, left: (left -= boxes.weight(node) / whole) });
    }
    const labels = new Labels(named.map(({ name }) => name));
    for (const { box, name, remark, room } of named) {
      const style = box.matches(".match, .chosen") ? "bold 12px" : "12px";
      const withRemark = remark && fitted(labels, name, room - textWidth(` ${remark}`, style), style);
      box.textContent = withRemark ? `${withRemark} ${remark}` : fitted(labels, name, room, style);
    }
    canvas.style.height = `${rows * ROW}px`;
    this.area.replaceChildren(rows ? canvas : whyEmpty());
    this.listen(boxes);
  }

  /** @param {Boxes} boxes */
  listen(boxes) {
    const { area, drawn } = this;
    area.onclick = ({ target }) => {
      const box = drawn.get(target);
      hideTip();
      if (box) boxes.activate(box.node);
    };
    area.onpointermove = (event) => {
      const box = drawn.get(event.target);
      return box ? showTip(event, boxes.explain(box.node)) : hideTip();
    };
    area.onpointerleave = hideTip;
    area.onkeydown = (event) => this.key(event, boxes);
  }

  /**
   * @param {KeyboardEvent} event
   * @param {Boxes} boxes
   */
  key(event, boxes) {
    const [all, here] = [[...this.drawn], this.drawn.get(event.target)];
    if (!here || event.altKey) return;
    const at = all.findIndex(([target]) => target === event.target);
    /** @type {Record<string, (() => (typeof all)[0] | undefined) | undefined>} */
    const moves = {
      ArrowUp: () => all.findLast(([, box], index) => index < at && box.depth < here.depth),
      ArrowDown: () => all.find(([, box], index) => index === at + 1 && box.depth > here.depth),
      ArrowLeft: () => all.findLast(([, box], index) => index < at && box.depth === here.depth),
      ArrowRight: () => all.find(([, box], index) => index > at && box.depth === here.depth),
    };
    const isActivation = event.key === "Enter" || event.key === " ";
    if (isActivation || moves[event.key]) event.preventDefault();
    if (isActivation) boxes.activate(here.node);
    const [target, box] = moves[event.key]?.() ?? [];
    if (!(target instanceof HTMLElement) || !box) return;
    target.focus();
    const { left, top } = target.getBoundingClientRect();
    showTip({ clientX: left, clientY: top + 6 }, boxes.explain(box.node));
    target.onblur = hideTip;
  }

  /**
   * Scrolls the graph, and not the page: to the widest box that a selector finds, or else past the
   * callers that nearly all stacks share.
   * @param {string} selector
   */
  reveal(selector) {
    const { area } = this;
    /** @param {string} which */
    const all = (which) => [.../** @type {NodeListOf<HTMLElement>} */ (area.querySelectorAll(which))];
    /** @param {HTMLElement} box */
    const width = (box) => parseFloat(box.style.width);
    const found = all(selector)
      .sort((a, b) => width(b) - width(a))
      .at(0);
    const box = found ?? all("[role=button]").findLast((one) => width(one) >= TRUNK);
    const isInView =
      box && box.offsetTop >= area.scrollTop && box.offsetTop < area.scrollTop + area.clientHeight - 3 * ROW;
    if (box && !isInView) area.scrollTop = box.offsetTop - 3 * ROW;
  }
}
