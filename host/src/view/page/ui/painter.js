// A canvas that shows a range of time, and how much of each of its columns the tasks fill.

/** @import { Recording } from "#model/recording.js" */
import { RUNNING, WAITING } from "#model/recording.js";

/** A task's lane stacks these from the bottom up. Each is also a colour of the style sheet. */
export const LAYERS = ["program", "system", "idle", "ready", "waiting"];

export class Painter {
  /**
   * A column is one pixel of the screen.
   * @param {HTMLCanvasElement} canvas
   * @param {Span} range
   * @param {number} height
   */
  constructor(canvas, range, height) {
    canvas.style.height = `${height}px`;
    this.range = range;
    this.height = height;
    this.width = Math.max(1, canvas.clientWidth);
    this.columns = canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    this.pixel = this.width / this.columns;
    this.style = getComputedStyle(canvas);
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.context.scale(1 / this.pixel, devicePixelRatio);
    this.context.font = `11px ${this.style.fontFamily}`;
    this.context.textBaseline = "middle";
  }

  /** @param {number} time */
  x(time) {
    return ((time - this.range[0]) / (this.range[1] - this.range[0])) * this.width;
  }

  /** @param {string} colour */
  use(colour) {
    this.context.fillStyle = this.style.getPropertyValue(`--${colour}`);
    return this.context;
  }

  /**
   * @param {number} time
   * @param {number} top
   * @param {number} height
   */
  line(time, top, height) {
    this.context.fillRect(Math.min(Math.round(this.x(time) / this.pixel) * this.pixel, this.width - 1), top, 1, height);
  }
}

export class Levels {
  /**
   * @param {Recording} recording
   * @param {Painter} painter
   * @param {number[]} laneOf By task.
   */
  constructor(recording, { columns, range }, laneOf) {
    const { times, nodes, weights, state, slot, data } = recording;
    const [program, system, idle, ready, waiting] = LAYERS.keys();
    // One byte for each node, so that it stays in the CPU's cache.
    const rowOf = state.map((its, node) => {
      const index = recording.function[node];
      const running = index < 0 ? idle : data.functions[index].isOwn ? program : system;
      return (
        laneOf[recording.task[node]] * LAYERS.length + (its === RUNNING ? running : its === WAITING ? waiting : ready)
      );
    });
    const cells = new Float32Array((laneOf.reduce((a, b) => Math.max(a, b), 0) + 1) * LAYERS.length * columns);
    const events = new Float64Array(columns);
    const [from, perMicro] = [range[0], columns / (range[1] - range[0])];
    const [first, end] = data.measure ? [0, times.length] : recording.reaching(range);
    let previous = -Infinity;
    for (let index = Math.max(0, first - 1); index < end; index++) {
      let time = times[index];
      let weight = weights[index];
      const row = rowOf[nodes[index]];
      const isRunning = row % LAYERS.length <= idle;
      const isCounted = isRunning && data.event !== null;
      let start = time - (isCounted ? 1 : weight) * slot;
      if (data.measure) {
        const interval = Math.max(1, recording.heldAt(time));
        [start, time] = [recording.heldTimes[interval - 1], recording.heldTimes[interval]];
        weight *= slot / Math.max(1, time - start);
      } else if (isRunning && !isCounted) {
        // A tick falls anywhere in its slot, so it covers the time since the one before.
        if (previous >= start - slot) start = previous;
        previous = time;
      }
      const left = Math.max(0, (start - from) * perMicro);
      const right = Math.min(columns, (time - from) * perMicro);
      for (let column = Math.floor(left); column < right; column++) {
        let part = Math.min(right, column + 1) - Math.max(left, column);
        if (isCounted) events[column] += part *= weight;
        cells[row * columns + column] += part;
      }
    }
    this.cells = cells;
    this.columns = columns;
    /** Events have no natural ceiling, so those of a slot in the busiest column set it. */
    this.ceiling = events.reduce((a, b) => Math.max(a, b), 0) || 1;
  }

  /**
   * From 0 to 1.
   * @param {number} lane
   * @param {number} layer
   * @param {number} column
   */
  at(lane, layer, column) {
    const cell = this.cells[(lane * LAYERS.length + layer) * this.columns + column];
    return layer <= LAYERS.indexOf("idle") ? cell / this.ceiling : cell;
  }
}
