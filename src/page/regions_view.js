/* The tree of regions, and the details of the current one. */
import { chooser, chosen } from "./controls.js";
import { card, fill, make, note } from "./dom.js";
import { Outline, outlineTools } from "./outline.js";
import { regionColumns } from "./region_columns.js";
import { regionDetails } from "./region_details.js";
import { regionTree } from "./tree.js";

/** @param {Page} page */
export function regionsView(page) {
  const { profile, extras } = page;
  const holder = make("div");
  const details = make("div");
  /** @type {Outline<RegionBranch>} */
  let outline;
  /** @type {[string, () => [Tree<RegionBranch>, Regions]][]} */
  const trees = [["All threads", () => [page.regions, profile]]];
  profile.threads?.forEach((thread, i) => trees.push([
    `${profile.ranks > 1 ? `Rank ${thread.rank}: ` : ""}${thread.name} (${thread.tid})`,
    () => [regionTree(thread.regions, extras.distributions[i + 1]), thread],
  ]));
  function draw() {
    const [tree, whole] = chosen("Thread", trees)();
    outline = new Outline("Region", tree, regionColumns(page, tree.nodes, whole),
      (node) => fill(details, node && regionDetails(page, node, tree)));
    fill(holder, outline.table.element);
  }
  draw();
  return make("div", "sections",
    card(extras.of_samples ? "Sampled code" : "Regions",
      [chooser("Thread", trees, draw), ...outlineTools(() => outline)], holder,
      profile.regions.some((row) => row.self_estimated || row.total_estimated) &&
        note("~ marks an estimate. Percentiles and distributions are of the timed calls.")),
    details);
}
