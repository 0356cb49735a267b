/* Where the working threads' time went: by state, by call path, and in the account's tables. */
import { button, card, make, searchBox } from "./dom.js";
import { count, time } from "./numbers.js";
import { Outline } from "./outline.js";
import { ranking } from "./ranking.js";
import { shareColumn } from "./table.js";
import { tablesView } from "./tables_view.js";

const LEAST_STATE = 0.001;

/** @param {Page} page @param {Account} account */
export function statesCard({ extras }, { states, thread_time_ns: whole }) {
  return card("What the working threads did", [], ranking(Object.entries(states)
    .filter(([, ns]) => ns >= LEAST_STATE * whole).sort((a, b) => b[1] - a[1])
    .map(([key, ns]) => ({ name: extras.states[key], part: ns, figure: time(ns) })), whole));
}

/** @param {Page} page @returns {View} */
export function accountView(page) {
  const tree = page.stacks;
  /** @type {Column<Branch>[]} */
  const columns = [
    { title: "Time", value: (node) => node.total, format: time, hint: "With all that it calls" },
    shareColumn("Share", (node) => node.total, tree.root.total),
    { title: "Self", value: (node) => node.self, format: time },
    { title: "Calls", value: (node) => node.path?.calls, format: count, hint: "If it is timed" },
    { title: "Mostly", value: (node) => node.path?.mostly ?? "", width: 12 },
  ];
  const outline = new Outline("Path", tree, columns);
  const tools = [searchBox("Filter", (matches) => outline.search(matches)),
    button("Expand all", () => outline.foldAll(false)),
    button("Collapse all", () => outline.foldAll(true))];
  return {
    element: make("div", "sections", card("Call paths", tools, outline.table.element),
      tablesView(page, "Account").element),
    reveal(node) {
      if (typeof node !== "string") outline.reveal(node);
    },
  };
}
