// Keeps all views in step with the address.

/** @import { Choices } from "#model/address.js" */
/** @import { View } from "#ui/widgets.js" */
import { EVERYTHING, NO_PANEL, addressOf, readAddress } from "#model/address.js";
import { duration } from "#model/format.js";
import { Lists } from "#model/lists.js";
import { Recording } from "#model/recording.js";
import { Selector } from "#model/selection.js";
import { ComparisonView } from "#ui/comparison.js";
import { drawFilters, drawFindings, drawProblems } from "#ui/filters.js";
import { Panel } from "#ui/panel.js";
import { Stacks } from "#ui/stacks.js";
import { Tabs } from "#ui/tabs.js";
import { Timeline } from "#ui/timeline.js";
import { FocusKeeper, element, find } from "#ui/widgets.js";

/** Passing changes this many milliseconds apart are steps of their own for Back. */
const PAUSE = 1000;

/** @param {Data} data */
function drawHeader(data) {
  document.title = `${data.title} – Hieronymus`;
  find("#title").textContent = data.title;
  find("#header").append(
    ...data.header.flatMap(([title, text]) => [element("dt", {}, title), element("dd", {}, text)]),
  );
  const facts = [data.machine, duration(data.elapsed), `${data.samples.toLocaleString("en")} samples`];
  if (data.event !== null) facts.push(`shares are of ${data.event}`);
  if (data.isIncomplete) facts.unshift("the recording is cut off or damaged");
  find("#summary").textContent = facts.filter(Boolean).join(" · ");
}

class Page {
  focus = new FocusKeeper();
  tabs = new Tabs();
  lastPassingChange = -Infinity;
  request = 0;

  /** @param {Recording} recording */
  constructor(recording) {
    const { data } = recording;
    this.recording = recording;
    this.selector = new Selector(recording);
    this.choices = readAddress(recording.range, location.hash).choices;
    drawHeader(data);
    find("main").hidden = false;

    const view = this.view();
    this.parts = [new Timeline(view), new Stacks(), this.tabs, new Panel()];
    this.comparison = data.comparison && new ComparisonView(data.comparison, view);
    const search = /** @type {HTMLInputElement} */ (find("#search"));
    search.oninput = () => this.change({ search: search.value }, true);
    find("#reset").onclick = () => this.change(EVERYTHING);
    addEventListener("keydown", (event) => this.key(event));
    addEventListener("resize", () => this.drawSoon());
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.drawSoon();
    addEventListener("popstate", () => this.followAddress());
    this.followAddress();
  }

  followAddress() {
    const { choices, problems } = readAddress(this.recording.range, location.hash);
    this.choices = choices;
    drawProblems([...problems, ...this.selector.problems(choices), ...this.tabs.problems(this.view())]);
    this.draw();
  }

  /**
   * @param {Partial<Choices>} changes
   * @param {boolean} isPassing
   */
  change(changes, isPassing = false) {
    const [address, now] = [addressOf({ ...this.choices, ...changes }), performance.now()];
    if (address !== addressOf(this.choices)) {
      history[isPassing && now - this.lastPassingChange < PAUSE ? "replaceState" : "pushState"](null, "", address);
      this.lastPassingChange = isPassing ? now : -Infinity;
      this.choices = readAddress(this.recording.range, address).choices;
    }
    if (isPassing) this.drawSoon();
    else this.draw();
  }

  /** @returns {View} */
  view() {
    const { selector, choices } = this;
    const selection = selector.select(choices);
    return {
      ...selection,
      change: (changes, isPassing) => this.change(changes, isPassing),
      choose: (index, state = selection.state) => {
        const changes = { ...NO_PANEL, function: selector.names.key(index), zoom: "" };
        this.change(state === selection.state ? changes : { ...changes, state });
      },
      toHitch: (hitch) => selector.toHitch(choices, hitch),
    };
  }

  draw() {
    const [view, panel] = [this.view(), find("#panel")];
    const wasClosed = panel.hidden;
    // A page that got shorter would scroll, and move what is under the pointer.
    document.body.style.minHeight = `${scrollY + innerHeight}px`;
    this.focus.around(() => {
      // The panel sets the width that the other parts draw to.
      panel.hidden = !view.choices.function && !view.choices.module;
      drawFindings(view);
      drawFilters(view);
      this.comparison?.draw(view);
      for (const part of this.parts) part.draw(view);
    });
    // In a narrow window the panel would cover the row that opened it.
    if (wasClosed && !panel.hidden && document.activeElement?.matches("tr, [role=button]")) {
      document.activeElement.scrollIntoView({ block: "nearest" });
    }
  }

  /** A wheel or a key sends several events for each picture that can be painted. */
  drawSoon() {
    cancelAnimationFrame(this.request);
    this.request = requestAnimationFrame(() => this.draw());
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const [search, open] = [find("#search"), document.querySelector("details[open]")];
    const isSearching = event.target instanceof HTMLInputElement;
    if (event.key === "Escape") {
      open?.removeAttribute("open");
      if (isSearching) this.change({ search: "" });
      else if (!open) this.change(find("#panel").hidden ? EVERYTHING : NO_PANEL);
    } else if (isSearching || event.ctrlKey || event.metaKey) {
      return;
    } else if (event.key === "?") {
      find("#keys").toggleAttribute("open");
    } else if (event.key === "/") {
      (document.activeElement?.closest("#comparison") ? find("#search-changes") : search).focus();
    } else {
      return;
    }
    event.preventDefault();
  }
}

Lists.unpack(find("#lists").textContent ?? "")
  .then((lists) => new Page(new Recording(JSON.parse(find("#data").textContent ?? ""), lists)))
  .catch((error) => {
    find("#summary").textContent = `This browser could not show the recording: ${error}`;
    throw error;
  });
