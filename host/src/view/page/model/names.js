// Finds the functions, modules and tasks that a user means by a name. The names that each answers to are data.

/** How well a name fits a function, the best first. */
const [WHOLE, SHORT, UNQUALIFIED, ANY_CASE, NOT_AT_ALL] = [0, 1, 2, 3, 4];

/**
 * @param {FunctionInfo} info
 * @param {string} text
 */
function closeness({ wholeNames, shortNames }, text) {
  if (wholeNames.includes(text)) return WHOLE;
  if (shortNames.includes(text)) return SHORT;
  const all = [...wholeNames, ...shortNames];
  if (all.some((name) => name.endsWith(`::${text}`))) return UNQUALIFIED;
  return isAmong(all, text) ? ANY_CASE : NOT_AT_ALL;
}

/**
 * @param {string[]} names
 * @param {string} text In any case.
 */
function isAmong(names, text) {
  return names.some((name) => name.length === text.length && name.toLowerCase() === text.toLowerCase());
}

export class Names {
  /** @param {Pick<Data, "functions" | "modules" | "tasks">} data */
  constructor({ functions, modules, tasks }) {
    this.functions = functions;
    this.modules = modules;
    this.tasks = tasks;
  }

  /** @param {string} text */
  modulesNamed(text) {
    return [...this.modules.keys()].filter((index) => isAmong(this.modules[index].names, text));
  }

  /**
   * The functions that a name fits best, or else those of the module of that name.
   * @param {string} typed Such as `draw`, `game/draw`, `game` or `game/`.
   */
  lookUp(typed) {
    // A name of any part of a function is a name of the whole.
    const text = typed.trim().replace(/ \((inside|inlined)\)$/, "");
    // Paths and operators have slashes too, so every way to split the text is tried.
    const splits = [...text.matchAll(/[/`]/g)].map(({ index }) => ({
      modules: this.modulesNamed(text.slice(0, index)),
      name: text.slice(index + 1),
    }));
    const fits = this.functions.map((info) =>
      splits.reduce(
        (best, { modules, name }) => (modules.includes(info.module) ? Math.min(best, closeness(info, name)) : best),
        closeness(info, text),
      ),
    );
    const best = fits.reduce((a, b) => Math.min(a, b), ANY_CASE);
    const modules = best <= SHORT ? [] : this.modulesNamed(text.replace(/[/`]+$/, ""));
    // An inlined call may have only the short name of a function, and is still that function.
    const worst = Math.max(best, SHORT);
    return [...fits.keys()].filter((index) => fits[index] <= worst || modules.includes(this.functions[index].module));
  }

  /**
   * By function: whether focusing on or hiding these names takes it.
   * @param {string[]} texts
   */
  matching(texts) {
    const found = new Set(texts.flatMap((text) => this.lookUp(text)));
    return this.functions.map((_, index) => found.has(index));
  }

  /**
   * By task: whether one of these names means it. With no name, every task is meant.
   * @param {string[]} texts
   */
  tasksMatching(texts) {
    return this.tasks.map((_, task) => !texts.length || this.isTask(task, texts));
  }

  /**
   * @param {number} task
   * @param {string[]} texts
   */
  isTask(task, texts) {
    return texts.some((text) => isAmong(this.tasks[task].names, text));
  }

  /**
   * By function: whether one of its names, or its module's, holds the text in any case.
   * @param {string} typed
   */
  search(typed) {
    const text = typed.trim().toLowerCase().replace("`", "/");
    return this.functions.map(({ module, name, short, shortNames }) =>
      [name, short, ...shortNames].some((form) => `${this.modules[module].name}/${form}`.toLowerCase().includes(text)),
    );
  }

  /**
   * A function, its inside and its inlined copies.
   * @param {number} index
   */
  partsOf(index) {
    const { module, wholeNames } = this.functions[index];
    return [...this.functions.keys()].filter(
      (other) =>
        this.functions[other].module === module && String(this.functions[other].wholeNames) === String(wholeNames),
    );
  }

  /**
   * A text that means this function, with its module if another module has one of that name.
   * @param {number} index
   */
  key(index) {
    const { module, name } = this.functions[index];
    const isAlone = this.lookUp(name).every((other) => this.functions[other].module === module);
    return isAlone ? name : `${this.modules[module].name}/${name}`;
  }

  /**
   * A text that means this module, with a slash if a function has the same name.
   * @param {number} module
   */
  moduleKey(module) {
    const { name } = this.modules[module];
    return String(this.lookUp(name)) === String(this.lookUp(`${name}/`)) ? name : `${name}/`;
  }

  /**
   * The function whose panel a name opens: the sampled one that has just that name, or else the heaviest.
   * @param {string} text
   * @param {ArrayLike<number>} weights By function.
   */
  likeliest(text, weights) {
    const isExact = (/** @type {number} */ index) =>
      Number(weights[index] > 0 && `/${text.replace("`", "/")}`.endsWith(`/${this.functions[index].name}`));
    return this.lookUp(text)
      .sort((a, b) => isExact(b) - isExact(a) || weights[b] - weights[a])
      .at(0);
  }
}
