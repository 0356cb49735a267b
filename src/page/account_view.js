/* Where the working threads' time went: by state, by call path, and in the account's tables. */
import { card, fill, make } from "./dom.js";
import { historyCard } from "./history.js";
import { count, percent, sum, time } from "./numbers.js";
import { Outline, outlineTools } from "./outline.js";
import { ranking } from "./ranking.js";
import { mainState, shapedTree, shapingTools, stretchOf } from "./shaping.js";
import { shareColumn } from "./table.js";
import { tablesView } from "./tables_view.js";

const LEAST_STATE = 0.001;

/** @param {Page} page @param {Account} account */
export function statesCard(page, account) {
  const stretch = stretchOf(page);
  /** @type {{ states: Counters }[]} */
  const parts = !stretch ? [account] :
    page.profile.history?.bins.slice(stretch.from, stretch.to) ?? [];
  const states = Object.keys(account.states).map((key) => {
    const ns = sum(parts, (part) => part.states[key]);
    return { name: page.extras.states[key], part: ns, figure: time(ns), state: key };
  });
  const whole = sum(states, (state) => state.part);
  return card("What the working threads did", [], ranking(states
    .filter(({ part }) => part >= LEAST_STATE * whole).sort((a, b) => b.part - a.part), whole));
}

/** @param {Page} page */
function pathOutline(page) {
  const { tree, weight: { format }, isUpward, isPlain } = shapedTree(page);
  /** @param {Branch} node */
  function mostly(node) {
    const { state, part } = mainState(node);
    const words = state && `${page.extras.states[state]} ${percent(100 * part)}`;
    return isPlain && node.path ? node.path.mostly ?? "" : words;
  }
  /** @type {(Column<Branch> | false)[]} */
  const columns = [
    { title: "Total", value: (node) => node.total, format,
      hint: isUpward ? "What the first function has of its own, on this path" : "With its calls" },
    shareColumn("Share", (node) => node.total, tree.root.total),
    !isUpward && { title: "Self", value: (node) => node.self, format },
    !isUpward && !stretchOf(page) &&
      { title: "Calls", value: (node) => node.path?.calls, format: count, hint: "If it is timed" },
    isPlain && tree.nodes.some((node) => node.path?.gpu_ns) &&
      { title: "GPU time", value: (node) => node.path?.gpu_ns, format: time },
    { title: "Mostly", value: mostly, width: 12,
      draw: (node) => make("span", `legend state-${mainState(node).state}`, mostly(node)) },
  ];
  return new Outline("Path", tree, columns.filter((column) => column !== false));
}

/** @param {Page} page */
export function accountView(page) {
  const holder = make("div");
  /** @type {Outline<Branch>} */
  let outline;
  const draw = () => fill(holder, (outline = pathOutline(page)).table.element);
  draw();
  return make("div", "sections", historyCard(page),
    card("Call paths", [...shapingTools(page, draw), ...outlineTools(() => outline)], holder),
    tablesView(page, "Account"), !page.profile.by_rank && tablesView(page, "Placement"));
}
