/* The flame graph of the one tree, or without that of the regions, with its controls. */
import { address } from "./address.js";
import { chosen, matcher, searchBox, switcher } from "./controls.js";
import { card, fill, make, note, onKeys } from "./dom.js";
import { Flame } from "./flame.js";
import { historyCard, stateLegend } from "./history.js";
import { time } from "./numbers.js";
import { mainState, shapedTree, shapingTools } from "./shaping.js";

const MOST_START_UP_FRAMES = 4;

/** The trees that are worth a graph, the more telling one first. @param {Page} page */
export function flameSources({ regions, stacks, extras }) {
  /** @type {[string, Tree][]} */
  const sources = [];
  if (regions.root.weight > 0 && extras.stacks && !extras.flat && !extras.of_samples) {
    sources.push(["Regions", regions]);
  }
  if (stacks.root.weight > 0) sources.push(["Sampled stacks", stacks]);
  return regions.nodes.some((node) => node.depth > 1) ? sources : sources.reverse();
}

/** A small graph skips a long chain of callers that nearly all the time has. @param {Tree} tree */
function firstFork({ root }) {
  let top = root;
  for (let next; (next = top.children.find((child) => child.weight > 0.9 * root.weight));) {
    if (!next.children.length) break;
    top = next;
  }
  return top.depth > MOST_START_UP_FRAMES ? top : root;
}

/** A search for a function leaves out the regions of its name.
 * @param {Tree} tree @returns {Matcher?} */
function wantedIn(tree) {
  const [matches, name] = [matcher("Search"), address.get("function")];
  const isFunction = (/** @type {string} */ each, /** @type {string} */ kind = "") =>
    each === name && kind !== "region";
  return address.get("Search") === `"${name}"` &&
    tree.nodes.some((node) => isFunction(node.name, node.kind)) ? isFunction : matches;
}

/** @param {Page} page */
export function flameCard(page, isSmall = false) {
  const holder = make("div");
  const tally = make("span", { class: "note", role: "status" });
  const sources = flameSources(page);
  const least = page.extras.stacks?.least_samples ?? 1;
  /** @type {Flame} */
  let flame;
  const search = () => fill(tally, flame.search(wantedIn(flame.tree)));
  const box = searchBox("Search", search);
  const shaping = shapingTools(page, draw);
  function draw() {
    const isOfStacks = chosen("Source", sources) === page.stacks;
    const { tree, weight } = isOfStacks ? shapedTree(page) :
      { tree: page.regions, weight: { format: time } };
    shaping[1].hidden = !isOfStacks;
    flame = new Flame(tree, weight.format, search, isSmall ? firstFork(tree) : tree.root);
    search();
    fill(holder, flame.element,
      stateLegend(page, tree.nodes.filter((node) => node.weight > tree.root.weight / 400)
        .map((node) => node.kind === "gpu" ? "" : mainState(node).state)),
      isOfStacks && least > 1 && note(`Frames with fewer than ${least} samples are left out.`));
  }
  onKeys(box, { Enter: () => flame.nextMatch() });
  draw();
  return card("Flame graph", [tally, box, switcher("Source", sources, draw), ...shaping], holder);
}

/** @param {Page} page */
export function flameView(page) {
  return make("div", "sections", historyCard(page), flameCard(page));
}
