// The timeline: drag to select a range, click a frame to select it, click a name to keep one task.

/** @import { Choices } from "#model/address.js" */
/** @import { Recording } from "#model/recording.js" */
/** @import { Lane } from "#ui/lanes.js" */
/** @import { View } from "#ui/widgets.js" */
import { duration, instant, percent } from "#model/format.js";
import { Labels } from "#model/labels.js";
import { Memo } from "#model/memo.js";
import { makeLanes } from "#ui/lanes.js";
import { Levels, Painter } from "#ui/painter.js";
import { button, element, find, fitted, hideTip, showTip } from "#ui/widgets.js";

/** The least that the timeline shows, in microseconds. */
const NARROWEST = 1000;
/** A press that moves fewer pixels than this is a click. */
const LEAST_DRAG = 3;
/** The pixels of a label that are not for its name: of a task's, which has a share, and of any other. */
const [BESIDE_SHARE, BESIDE_NAME] = [60, 16];

/**
 * The choice that makes the timeline show a range, as far as the run has it.
 * @param {Recording} recording
 * @param {Span} wanted
 * @returns {Span | null}
 */
export function showing({ range: [first, last] }, [from, until]) {
  const length = Math.max(until - from, NARROWEST);
  const start = Math.max(first, Math.min(from, last - length));
  return length >= last - first ? null : [start, start + length];
}

export class Timeline {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.lanes = makeLanes(view.recording);
    this.labels = new Labels(this.lanes.map((lane) => lane.name));
    this.plot = find("#plot");
    this.painted = new Memo();
    /** @type {PointerEvent | null} */
    this.pressed = null;
    this.laneOf = view.recording.data.tasks.map(() => 0);
    this.lanes
      .filter((lane) => lane.tasks)
      .forEach((lane, index) => lane.tasks?.forEach((task) => (this.laneOf[task] = index)));
    this.makeLegend();

    this.plot.onpointerdown = (event) => this.press(event);
    this.plot.onpointermove = (event) => this.move(event);
    this.plot.onpointerup = (event) => this.release(event);
    this.plot.onpointercancel = () => this.finishPress({});
    this.plot.onpointerleave = hideTip;
    this.plot.onkeydown = (event) => this.key(event);
    this.plot.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    find("#zoom").onclick = () => this.zoomToSelection();
  }

  get shown() {
    return this.view.choices.shown ?? this.view.recording.range;
  }

  makeLegend() {
    const { hasWaits, frames, data } = this.view.recording;
    const entries = [
      ["program", "program"],
      ["system", "libraries and system"],
    ];
    if (hasWaits) entries.push(["ready", "ready"], ["waiting", "waiting"]);
    if (frames.length || data.spikes.length) entries.push(["slow", "slow frame or spike"]);
    for (const [colour, text] of entries) {
      find("#legend").append(element("span", {}, element("i", { style: `background: var(--${colour})` }), text));
    }
  }

  /** @param {View} view */
  draw(view) {
    this.view = view;
    find("#names").replaceChildren(...this.lanes.map((lane, index) => this.label(lane, index)));
    const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
    this.painted.get([this.shown, this.plot.clientWidth, devicePixelRatio, isDark], () => this.paint());
    this.mark(view.choices.range);
  }

  /**
   * A lane's label. That of a task has its share of the running weight.
   * @param {Lane} lane
   * @param {number} index
   */
  label({ name, height, tasks }, index) {
    const { recording, kept, choices, change } = this.view;
    const text = element(
      "span",
      {},
      fitted(this.labels, name, find("#names").clientWidth - (tasks ? BESIDE_SHARE : BESIDE_NAME), "13px"),
    );
    let label = element("div", {}, text);
    if (tasks) {
      const names = tasks.map((task) => recording.data.tasks[task].name);
      const isKept = names.every((one) => choices.task.includes(one));
      const weigh = (/** @type {number[]} */ weights) => weights.reduce((a, b) => a + b, 0);
      const share = percent(weigh(tasks.map((task) => kept.runningByTask[task])), weigh(kept.runningByTask));
      label = button(`lane ${index}`, "", () => change({ task: isKept ? [] : names }), isKept);
      label.append(text, element("small", {}, share));
    }
    label.title = name;
    label.style.height = `${height}px`;
    return label;
  }

  /** @param {number} index */
  top(index) {
    return this.lanes.slice(0, index).reduce((sum, lane) => sum + lane.height, 0);
  }

  paint() {
    const [{ recording }, height] = [this.view, this.top(this.lanes.length)];
    const painter = new Painter(/** @type {HTMLCanvasElement} */ (find("#plot canvas")), this.shown, height);
    const levels = new Levels(recording, painter, this.laneOf);
    for (const isOverlay of [false, true]) {
      this.lanes.forEach(
        (lane, index) => !!lane.isOverlay === isOverlay && lane.paint(painter, this.top(index), levels),
      );
    }
    for (const [left, right] of recording.data.pauses.map((pause) => pause.map((time) => painter.x(time)))) {
      painter.use("page").fillRect(left, this.top(1), right - left, height);
      if (right - left > 50)
        painter.use("faint").fillText("paused", (left + right) / 2 - 18, (this.top(1) + height) / 2);
    }
    const most = (levels.ceiling * recording.data.rate).toLocaleString("en", { maximumSignificantDigits: 2 });
    const unit = recording.data.measure?.unit ?? recording.data.event;
    const hasScale = unit !== null && recording.times.length > 0;
    find("#scale").textContent = !hasScale ? "" : `A full lane is about ${most} ${unit} a second.`;
  }

  /**
   * Shows a range as selected, which it may not be yet.
   * @param {Span | null} range
   */
  mark(range) {
    const [box, [first, last]] = [find("#selection"), this.shown];
    const [from, until] = range ?? this.shown;
    const [left, right] = [from, until].map((time) => 100 * Math.max(0, Math.min(1, (time - first) / (last - first))));
    box.hidden = !range;
    Object.assign(box.style, { left: `${left}%`, width: `${right - left}%` });
    const text = `${instant(from)} to ${instant(until)} (${duration(until - from)})`;
    find("#range").textContent = range ? text : "Drag to select. Ctrl and the wheel zoom.";
    find("#zoom").toggleAttribute("disabled", !range);
  }

  /** @param {Partial<Choices>} changes */
  finishPress(changes) {
    this.pressed = null;
    this.view.change(changes);
  }

  zoomToSelection() {
    const { recording, choices, change } = this.view;
    if (choices.range) change({ shown: showing(recording, choices.range) });
  }

  /**
   * @param {number} time Stays where it is.
   * @param {number} factor
   */
  zoom(time, factor) {
    const [from, until] = this.shown;
    this.view.change(
      { shown: showing(this.view.recording, [time - (time - from) * factor, time + (until - time) * factor]) },
      true,
    );
  }

  /**
   * The time and the lane under the pointer, and the time that a pixel covers.
   * @param {MouseEvent} event
   */
  under({ clientX, clientY }) {
    const [{ left, top, width }, [from, until]] = [this.plot.getBoundingClientRect(), this.shown];
    const time = from + Math.max(0, Math.min(1, (clientX - left) / width)) * (until - from);
    return {
      time,
      lane: this.lanes.find((_, index) => clientY - top < this.top(index + 1)),
      pixel: (until - from) / width,
    };
  }

  /**
   * The range from the press to here, if the pointer has moved.
   * @param {PointerEvent} event
   * @returns {Span | null}
   */
  dragged(event) {
    if (!this.pressed || Math.abs(event.clientX - this.pressed.clientX) < LEAST_DRAG) return null;
    const [start, end] = [this.under(this.pressed).time, this.under(event).time];
    return [Math.min(start, end), Math.max(start, end)];
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button !== 0) return;
    this.pressed = event;
    this.plot.setPointerCapture(event.pointerId);
    hideTip();
  }

  /** @param {PointerEvent} event */
  move(event) {
    const { time, lane, pixel } = this.under(event);
    if (this.pressed) this.mark(this.dragged(event));
    else showTip(event, [...(lane?.describe?.(time, pixel) ?? []), instant(time)]);
  }

  /** @param {PointerEvent} event */
  release(event) {
    const { time, lane, pixel } = this.under(event);
    if (!this.pressed) return;
    const range = this.dragged(event);
    const hitch = range ? undefined : lane?.pick?.(time, pixel);
    this.finishPress(hitch ? this.view.toHitch(hitch) : { range });
  }

  /**
   * Zooms about the pointer with Ctrl, and moves sideways with Shift or a touch pad.
   * @param {WheelEvent} event
   */
  wheel(event) {
    const [{ time, pixel }, [from, until]] = [this.under(event), this.shown];
    const shift = pixel * (event.shiftKey ? event.deltaX + event.deltaY : event.deltaX);
    if (event.ctrlKey || event.metaKey) {
      this.zoom(time, Math.exp(event.deltaY / 300));
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.view.change({ shown: showing(this.view.recording, [from + shift, until + shift]) }, true);
    } else {
      return;
    }
    event.preventDefault();
  }

  /**
   * Selects a range, and moves the timeline there if need be.
   * @param {Span} range
   * @param {Partial<Choices>} changes Made in the same step.
   */
  goTo(range, changes = {}) {
    const [first, last] = this.shown;
    if (range[0] >= range[1]) return;
    const shift = Math.min(range[0] - first, 0) || Math.max(range[1] - last, 0);
    this.view.change({ ...changes, range, shown: showing(this.view.recording, [first + shift, last + shift]) }, true);
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const { recording, choices } = this.view;
    const [[first, last], step] = [recording.range, (this.shown[1] - this.shown[0]) / 20];
    const [from, until] = choices.range ?? [this.shown[0] - step, this.shown[0]];
    const middle = choices.range ? (from + until) / 2 : (this.shown[0] + this.shown[1]) / 2;
    /** @param {number} by */
    const move = (by) => {
      if (event.shiftKey) return this.goTo([Math.max(from, first), Math.min(until + by, last)]);
      const start = Math.max(first, Math.min(from + by, last - (until - from)));
      return this.goTo([start, start + until - from]);
    };
    /** @param {Hitch | undefined} hitch */
    const visit = (hitch) => hitch && this.goTo(hitch.range, this.view.toHitch(hitch));
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowLeft: () => move(-step),
      ArrowRight: () => move(step),
      "+": () => this.zoom(middle, 0.5),
      "-": () => this.zoom(middle, 2),
      Enter: () => this.zoomToSelection(),
      n: () => visit(recording.hitches().find(({ range }) => range[0] > from)),
      p: () => visit(recording.hitches().findLast(({ range }) => range[0] < from)),
    };
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
