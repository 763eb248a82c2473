// Reads the lists of numbers that `lists.rs` packs.

/**
 * The index of the first entry of a rising list that is above `value`.
 * @param {ArrayLike<number>} list
 * @param {number} value
 */
export function firstAbove(list, value) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (list[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

export class Lists {
  /** @param {string} text */
  static async unpack(text) {
    const binary = atob(text);
    const packed = new Uint8Array(binary.length);
    for (let at = 0; at < binary.length; at++) packed[at] = binary.charCodeAt(at);
    const inflated = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new Lists(new Uint8Array(await new Response(inflated).arrayBuffer()));
  }

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /**
   * Times and weights pass 31 bits, so this multiplies where it might shift.
   * @param {number} count
   */
  numbers(count) {
    const { bytes } = this;
    const list = new Float64Array(count);
    let { at } = this;
    for (let index = 0; index < count; index++) {
      let byte = bytes[at++];
      let value = byte & 127;
      for (let worth = 128; byte & 128; worth *= 128) {
        byte = bytes[at++];
        value += (byte & 127) * worth;
      }
      list[index] = value;
    }
    this.at = at;
    return list;
  }

  amounts() {
    return this.numbers(this.numbers(1)[0]);
  }

  indices() {
    return new Int32Array(this.amounts());
  }

  /** Indices that were counted from 1, so that none is -1. */
  optionalIndices() {
    return this.indices().map((index) => index - 1);
  }

  times() {
    const times = this.amounts();
    for (let index = 1; index < times.length; index++) times[index] += times[index - 1];
    return times;
  }
}
