// What all views share. Names enter the page only as text nodes, never as markup.

/** @import { Choices } from "#model/address.js" */
/** @import { Labels } from "#model/labels.js" */
/** @import { Selection } from "#model/selection.js" */

/**
 * @typedef {(changes: Partial<Choices>, isPassing?: boolean) => void} Change
 * A passing change, such as a typed letter, shares a step of Back with the one before it.
 *
 * @typedef {object} Actions
 * @property {Change} change
 * @property {(index: number, state?: StateName) => void} choose Opens a function's panel.
 * @property {(hitch: Hitch) => Partial<Choices>} toHitch The changes that show a spike or a frame.
 *
 * @typedef {Selection & Actions} View All that a part of the page needs to draw itself.
 */

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * The button, row or box that has this key, if it is in the page.
 * @param {string | undefined} key
 */
export function withKey(key) {
  const found = key === undefined ? null : document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  return found instanceof HTMLElement ? found : undefined;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number | boolean>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * @param {string} key Tells the button from all other things that take the focus.
 * @param {string} text
 * @param {() => void} act
 * @param {boolean} [isPressed] For a button that stays down.
 */
export function button(key, text, act, isPressed) {
  const made = element("button", { "data-key": key }, text);
  if (isPressed !== undefined) made.setAttribute("aria-pressed", String(isPressed));
  made.onclick = act;
  return made;
}

/** @param {string} text */
export function message(text) {
  return element("p", { class: "message" }, text);
}

/** Puts the keyboard's focus back after the page has been drawn anew. */
export class FocusKeeper {
  /** The key of what last had the focus outside the panel. @type {string | undefined} */
  opener;

  /**
   * Afterwards the focus is on what has the same key. If the panel had it and has closed, it is on
   * what opened the panel. Otherwise it is in the same part of the page.
   * @param {() => void} redraw
   */
  around(redraw) {
    const before = document.activeElement;
    const [key, section] = [before?.getAttribute("data-key"), before?.closest("section")];
    if (key && section?.id !== "panel") this.opener = key;
    redraw();
    if (!key || document.activeElement === before) return;
    const isOpen = section?.checkVisibility();
    const near = section && isOpen ? section : find("#details");
    const next =
      withKey(isOpen ? key : this.opener) ??
      near.querySelector('[tabindex="0"]') ??
      near.querySelector("button:enabled");
    if (next instanceof HTMLElement) next.focus({ preventScroll: true });
  }
}

/**
 * Shows lines of text beside a point, inside the window.
 * @param {{clientX: number, clientY: number}} point
 * @param {string[]} lines
 */
export function showTip({ clientX, clientY }, lines) {
  const tip = find("#tip");
  tip.replaceChildren(...lines.map((line) => element("div", {}, line)));
  tip.hidden = false;
  tip.style.left = "0";
  const fits = clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${fits ? clientY + 18 : clientY - tip.offsetHeight - 8}px`;
}

export function hideTip() {
  find("#tip").hidden = true;
}

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/**
 * The width of a text in pixels, in the page's font.
 * @param {string} text
 * @param {string} style Such as `bold 13px`.
 */
export function textWidth(text, style) {
  ruler.font = `${style} system-ui, sans-serif`;
  return Math.ceil(ruler.measureText(text).width);
}

/**
 * As much of a name as fits into so many pixels, or nothing if too little would be left.
 * @param {Labels} labels
 * @param {string} name
 * @param {number} room
 * @param {string} style
 */
export function fitted(labels, name, room, style) {
  const fewest = 4;
  let text = name;
  // Letters differ in width, so one cut may not be enough.
  for (let width = textWidth(text, style); width > room; width = textWidth(text, style)) {
    if (text.length <= fewest) return "";
    text = labels.fit(name, Math.max(fewest, Math.floor((text.length * room) / width)));
  }
  return text;
}
