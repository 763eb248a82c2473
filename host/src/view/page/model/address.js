// All that the user has chosen is in the address, so that reload and Back work and a link can be sent.

/**
 * @typedef {object} Choices
 * @property {Span | null} range The time whose samples are shown.
 * @property {Span | null} shown The part of the run that the timeline shows.
 * @property {string[]} task Keeps these tasks alone.
 * @property {string} state
 * @property {string} search
 * @property {string} function The function whose panel is open.
 * @property {string} module The module whose panel is open.
 * @property {string} focus
 * @property {string[]} hide
 * @property {string} zoom A task and functions of the flame graph, by their indices.
 * @property {string} box The box of the differential flame graph that is zoomed to, by its index.
 * @property {string} tab
 * @property {string} finding The finding whose figure is marked, from 1.
 * @property {string} sort A column of the functions or modules, after `-` for the other way round.
 * @property {string} tree `inverted`, or nothing.
 * @property {string} recursion `unfolded`, or nothing.
 * @property {string} code `instructions`, or nothing for source lines.
 */

/** The choices that close the panel. */
export const NO_PANEL = { function: "", module: "" };

/** What *Show all* goes back to. @type {Partial<Choices>} */
export const EVERYTHING = {
  ...NO_PANEL,
  range: null,
  shown: null,
  task: [],
  search: "",
  focus: "",
  hide: [],
  zoom: "",
  box: "",
  finding: "",
};

/** The only value of each of these choices. @type {Record<string, string | undefined>} */
const SWITCHES = { tree: "inverted", recursion: "unfolded", code: "instructions" };

/**
 * A part that is not understood counts as not chosen, and is named among the problems.
 * @param {Span} whole
 * @param {string} address With its `#`.
 */
export function readAddress(whole, address) {
  // Names have plus signs, which would be read as spaces.
  const parts = new URLSearchParams(address.slice(1).replaceAll("+", "%2B"));
  /** @type {string[]} */
  const problems = [];
  /** @param {string} name */
  const text = (name) => {
    const [value, only] = [parts.get(name) ?? "", SWITCHES[name]];
    if (!value || !only || value === only) return value;
    problems.push(`${name}=${value} is not known. Give ${name}=${only}, or leave it out.`);
    return "";
  };
  /** @type {(name: string) => Span | null} */
  const span = (name) => {
    const ends = text(name)
      .split("-")
      .map((second) => Math.round(1e6 * Number(second)));
    const [from, until] = [Math.max(ends[0], whole[0]), Math.min(ends[1], whole[1])];
    if (ends.length === 2 && from < until) return [from, until];
    if (text(name))
      problems.push(`${name}=${text(name)} is no part of the run. Give seconds within ${seconds(whole)}.`);
    return null;
  };
  /** @type {Choices} */
  const choices = {
    range: span("range"),
    shown: span("shown"),
    task: parts.getAll("task"),
    state: text("state"),
    search: text("search"),
    function: text("function"),
    module: text("module"),
    focus: text("focus"),
    hide: parts.getAll("hide"),
    zoom: text("zoom"),
    box: text("box"),
    tab: text("tab"),
    finding: text("finding"),
    sort: text("sort"),
    tree: text("tree"),
    recursion: text("recursion"),
    code: text("code"),
  };
  for (const name of new Set(parts.keys())) {
    if (!Object.hasOwn(choices, name))
      problems.push(`“${name}” is not known. Give function=, module=, range=, task=, state=, focus=, hide= or tab=.`);
  }
  return { choices, problems };
}

/** @param {Span | null} span */
function seconds(span) {
  return span?.map((time) => Math.round(time) / 1e6).join("-") ?? "";
}

/** @param {Choices} choices */
export function addressOf({ range, shown, ...texts }) {
  const all = Object.entries({ range: seconds(range), shown: seconds(shown), ...texts });
  const parts = all.flatMap(([name, values]) =>
    [values]
      .flat()
      .filter(Boolean)
      .map((value) => `${name}=${encodeURIComponent(value)}`),
  );
  return `#${parts.join("&")}`;
}
