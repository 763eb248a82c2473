// The tabs below the flame graph. A run has only those for which it has data.

/** @import { View } from "#ui/widgets.js" */
import { Memo } from "#model/memo.js";
import { CallTree } from "#ui/calltree.js";
import { ORDERS, functionTable, moduleTable } from "#ui/functions.js";
import { slowFrames } from "#ui/hitches.js";
import { drawTable } from "#ui/table.js";
import { button, find, message } from "#ui/widgets.js";

export class Tabs {
  callTree = new CallTree();
  scrolled = new Memo();
  /** What the page sums from the samples itself, by the name of its tab. @type {Record<OwnView, (view: View) => HTMLElement[]>} */
  ownViews = { functions: functionTable, modules: moduleTable, tree: (view) => this.callTree.draw(view), slowFrames };

  /**
   * A sentence for each choice of the address that names no table or column.
   * @param {View} view
   */
  problems({ recording: { data }, choices: { tab, sort, finding } }) {
    const problems = [];
    if (tab && !data.tabs.some(({ names }) => names.includes(tab))) {
      const listed = data.tabs.filter(({ isListed }) => isListed).map(({ names }) => names[0]);
      problems.push(`This page has no table “${tab}”. It has ${listed.join(", ")}.`);
    }
    if (sort && !ORDERS.includes(sort.replace(/^-/, "")))
      problems.push(`Nothing sorts by “${sort}”. Give ${ORDERS.join(", ")}.`);
    if (finding && !data.findings[Number(finding) - 1]) problems.push(`This page has no finding “${finding}”.`);
    return problems;
  }

  /** @param {View} view */
  draw(view) {
    const { recording, choices, change } = view;
    const { tabs, findings } = recording.data;
    const open = tabs.find(({ names }) => names.includes(choices.tab)) ?? tabs[0];
    const listed = tabs.filter((tab) => tab.isListed || tab === open);
    find("#tabs").replaceChildren(
      ...listed.map((tab) =>
        button(`tab ${tab.names[0]}`, tab.title, () => change({ tab: tab.names[0], finding: "" }), tab === open),
      ),
    );
    const evidence = findings[Number(choices.finding) - 1]?.evidence;
    const tables = open.tables.map((table, at) => {
      const isEvidence = evidence && tabs[evidence.tab] === open && evidence.table === at;
      return drawTable(table, `${open.title} ${at + 1}`, view, isEvidence ? evidence : undefined);
    });
    const own = open.ownView === null ? [] : this.ownViews[open.ownView](view);
    const area = find("#tab");
    area.replaceChildren(...tables, ...own, ...open.notes.map(message));
    this.scrolled.get([open.title, choices.search, choices.sort, choices.tree, choices.finding], () => {
      const marked = area.querySelector(".table mark");
      area.scrollTo(0, marked instanceof HTMLElement ? marked.offsetTop - area.clientHeight / 3 : 0);
    });
  }
}
