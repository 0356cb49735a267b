/* All that is known of one region. */
import { distributionChart } from "./distribution.js";
import { button, card, figures, make, note } from "./dom.js";
import { flameSources } from "./flame_view.js";
import { count, percent, time } from "./numbers.js";
import { functionRanking } from "./ranking.js";
import { counterFormat, meanOf } from "./region_columns.js";
import { pathText } from "./tree.js";

/** @param {Record<string, Maybe>} across */
function acrossRanks(across) {
  const seconds = (/** @type {Maybe} */ value) => time(value && value * 1e9);
  return make("div", {}, make("h3", {}, "Across ranks"), figures("facts", [
    ["Fastest", seconds(across.t_min)], ["Average", seconds(across.t_avg)],
    ["Slowest", seconds(across.t_max), across.slowest !== null && `rank ${across.slowest}`],
    ["Imbalance", percent(across.imbalance)], ["Ranks", count(across.ranks)],
  ]));
}

/** @param {Page} page @param {RegionBranch} node @param {Tree} tree The one that it is in. */
export function regionDetails(page, node, tree) {
  const { row } = node;
  const counters = Object.entries(row.counters);
  const sampled = page.profile.sampled_regions.find((group) => group.name === node.name);
  const hasFrame = flameSources(page).some(([, source]) => source.tree === tree);
  const times = figures("facts", [
    ["Total", time(row.total_ns)], ["Self", time(row.self_ns)], ["Calls", count(row.calls)],
    ["Threads", count(row.threads)], ["Samples", count(row.samples)], ["Mean", time(meanOf(node))],
    ["Shortest", time(row.min_ns)], ["p50", time(row.p50_ns)], ["p90", time(row.p90_ns)],
    ["p99", time(row.p99_ns)], ["Longest", time(row.max_ns)],
  ]);
  return card(pathText(row.path),
    [hasFrame && button("Show in the flame graph", () => page.go("flame", node))],
    row.open && note("A call had not ended. Its time so far is in the total."),
    make("div", "halves",
      make("div", {}, times, row.calls > 1 && distributionChart(node)),
      make("div", "sections",
        row.across_ranks && acrossRanks(row.across_ranks),
        counters.length > 0 && make("div", {}, make("h3", {}, "Counters"), figures("facts",
          counters.map(([name, value]) => [name, counterFormat(name)(value)]))),
        sampled && make("div", {}, make("h3", {}, "Sampled in regions of this name"),
          functionRanking(page, sampled, 5)))));
}
