/* The tree of regions, and the details of the current one. */
import { button, card, chooser, fill, make, note, searchBox } from "./dom.js";
import { Outline } from "./outline.js";
import { regionColumns } from "./region_columns.js";
import { regionDetails } from "./region_details.js";
import { regionTree } from "./tree.js";

/** @param {Page} page @returns {View} */
export function regionsView(page) {
  const { profile, extras } = page;
  const holder = make("div");
  const details = make("div");
  /** @type {Outline<RegionBranch>} */
  let outline;
  const box = searchBox("Filter", (matches) => outline.search(matches));
  /** @type {[string, () => [Tree<RegionBranch>, Regions]][]} */
  const trees = [["All threads", () => [page.regions, profile]]];
  profile.threads?.forEach((thread, i) => trees.push([
    `${profile.ranks > 1 ? `Rank ${thread.rank}: ` : ""}${thread.name} (${thread.tid})`,
    () => [regionTree(thread.regions, extras.distributions[i + 1]), thread],
  ]));
  const threads = chooser("Thread", trees, (grow) => {
    box.value = "";
    const [tree, whole] = grow();
    fill(details);
    outline = new Outline("Region", tree, regionColumns(page, tree.nodes, whole),
      (node) => fill(details, regionDetails(page, node, tree)));
    fill(holder, outline.table.element);
  });
  const tools = [threads, box, button("Expand all", () => outline.foldAll(false)),
    button("Collapse all", () => outline.foldAll(true))];
  return {
    element: make("div", "sections",
      card(extras.of_samples ? "Sampled code" : "Regions", tools, holder,
        profile.regions.some((row) => row.self_estimated || row.total_estimated) &&
          note("~ marks an estimate. Percentiles and distributions are of the timed calls.")),
      details),
    reveal(node) {
      threads.selectedIndex = 0;
      threads.dispatchEvent(new Event("change"));
      if (typeof node !== "string") outline.reveal(node);
    },
  };
}
