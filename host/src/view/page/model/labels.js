// Shortens names for the boxes of a flame graph, and keeps the part that tells each from the others.

/** So many letters from the first one that differs stay in sight, if there is room. */
const TELLING = 4;

/**
 * `think(a::b)` for `game::Mob<a::b>::think(a::b)`.
 * @param {string} name
 */
function lastPart(name) {
  let [start, depth] = [0, 0];
  for (let at = 0; at < name.length; at++) {
    if ("<({".includes(name[at])) depth++;
    else if (">)}".includes(name[at])) depth = Math.max(0, depth - 1);
    else if (depth === 0 && name[at] === "`") start = at + 1;
    else if (depth === 0 && name.startsWith("::", at)) start = at + 2;
  }
  return name.slice(start);
}

/**
 * For each text, the length of the longest beginning that it shares with another.
 * @param {Iterable<string>} texts
 */
function sharedBeginnings(texts) {
  const sorted = [...new Set(texts)].sort();
  /** @type {(a: string, b: string | undefined) => number} */
  const shared = (a, b = "") => {
    let length = 0;
    while (length < a.length && a[length] === b[length]) length++;
    return length;
  };
  return new Map(
    sorted.map((text, at) => [text, Math.max(shared(text, sorted[at - 1]), shared(text, sorted[at + 1]))]),
  );
}

/**
 * At most `room` letters of a text, among them the one at `telling`.
 * @param {string} text
 * @param {number} telling
 * @param {number} room
 */
function around(text, telling, room) {
  if (text.length <= room) return text;
  const end = Math.max(room - 1, telling + Math.min(TELLING, room - 2));
  if (end >= text.length - 1) return `…${text.slice(1 - room)}`;
  return end === room - 1 ? `${text.slice(0, end)}…` : `…${text.slice(end - room + 2, end)}…`;
}

export class Labels {
  /** @param {string[]} names All that may be shown together. */
  constructor(names) {
    /** @type {Map<string, Set<string>>} */
    const byLastPart = new Map();
    for (const name of names) {
      const part = lastPart(name);
      byLastPart.set(part, (byLastPart.get(part) ?? new Set()).add(name));
    }
    const ofParts = sharedBeginnings(byLastPart.keys());
    /** By name: the text to cut, and where that first differs from those most like it. @type {Map<string, [string, number]>} */
    this.telling = new Map();
    for (const [part, namesakes] of byLastPart) {
      for (const [name, shared] of sharedBeginnings(namesakes)) {
        this.telling.set(name, namesakes.size > 1 ? [name, shared] : [part, ofParts.get(part) ?? 0]);
      }
    }
  }

  /**
   * @param {string} name
   * @param {number} room How many letters fit, at least 3.
   */
  fit(name, room) {
    return name.length <= room ? name : around(...(this.telling.get(name) ?? [name, 0]), room);
  }
}
