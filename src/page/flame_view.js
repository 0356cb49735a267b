/* The flame graphs of the regions and of the call paths, with their controls. */
import { card, fill, make, note, onKeys, searchBox, switcher } from "./dom.js";
import { Flame } from "./flame.js";
import { counted, time } from "./numbers.js";

/** The trees that are worth a graph, the more telling one first. @param {Page} page */
export function flameSources({ regions, stacks, extras }) {
  /** @type {[string, { tree: Tree, format: (amount: number) => string }][]} */
  const sources = [];
  const telling = extras.stacks || extras.has_own_regions;
  if (regions.root.weight > 0 && telling && !extras.flat && !extras.of_samples) {
    sources.push(["Regions", { tree: regions, format: time }]);
  }
  if (stacks.root.weight > 0) {
    sources.push(extras.stacks
      ? ["Sampled stacks", { tree: stacks, format: (n) => counted(n, "sample") }]
      : ["Call paths", { tree: stacks, format: time }]);
  }
  return regions.nodes.some((node) => node.depth > 1) ? sources : sources.reverse();
}

/** @param {Page} page @returns {View} */
export function flameView(page) {
  const holder = make("div");
  const tally = make("span", { class: "note", role: "status" });
  const sources = flameSources(page);
  const least = page.extras.stacks?.least_samples ?? 1;
  /** @type {Flame} */
  let flame;
  /** @type {((name: string) => boolean) | null} */
  let wanted = null;
  const box = searchBox("Search", (matches) => fill(tally, flame.search(wanted = matches)));
  onKeys(box, { Enter: () => flame.nextMatch() });
  const source = switcher("Source", sources, ({ tree, format }) => {
    flame = new Flame(tree, format);
    fill(tally, wanted && flame.search(wanted));
    fill(holder, flame.element, tree === page.stacks && least > 1 &&
      note(`Frames with fewer than ${least} samples are left out.`));
  });
  /** @param {Branch | string} subject */
  function reveal(subject) {
    const tree = typeof subject === "string" ? page.stacks : page.regions;
    source.querySelectorAll("button")[sources.findIndex(([, each]) => each.tree === tree)]?.click();
    box.value = typeof subject === "string" ? subject : "";
    box.dispatchEvent(new Event("input"));
    if (typeof subject !== "string") flame.zoom(subject);
    flame.graph.focus();
  }
  return { element: card("Flame graph", [tally, box, source], holder), reveal };
}
