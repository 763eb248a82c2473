/** Keeps one result for as long as its key stays the same. @template T */
export class Memo {
  /** @type {{key: string, value: T} | undefined} */
  last;

  /**
   * @param {unknown} key Compared as JSON.
   * @param {() => T} compute
   */
  get(key, compute) {
    const text = JSON.stringify(key);
    if (this.last?.key !== text) this.last = { key: text, value: compute() };
    return this.last.value;
  }
}
