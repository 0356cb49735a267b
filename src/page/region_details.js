/* All that is known of one region. */
import { distributionChart } from "./distribution.js";
import { button, card, figures, make, note } from "./dom.js";
import { flameSources } from "./flame_view.js";
import { sampledScope } from "./functions.js";
import { count, errorBar, marked, percent, time } from "./numbers.js";
import { functionRanking } from "./ranking.js";
import { counterFormat, meanOf } from "./region_columns.js";
import { pathText } from "./tree.js";

/** @param {Record<string, Maybe>} across @param {boolean} estimated */
function acrossRanks(across, estimated) {
  const seconds = (/** @type {Maybe} */ value) => marked(time(value && value * 1e9), estimated);
  return make("div", {}, make("h3", {}, "Across ranks"), figures("facts", [
    ["Shortest rank", seconds(across.t_min)], ["Average", seconds(across.t_avg)],
    ["Longest rank", seconds(across.t_max), across.slowest !== null && `rank ${across.slowest}`],
    ["Imbalance", marked(percent(across.imbalance), estimated)], ["Ranks", count(across.ranks)],
  ]));
}

/** @param {Page} page @param {RegionBranch} node @param {Tree} tree The one that it is in. */
export function regionDetails(page, node, tree) {
  const { row } = node;
  const counters = Object.entries(row.counters);
  const sampled = page.profile.sampled_regions.find((group) => group.name === node.name);
  const sources = flameSources(page);
  /** @type {Record<string, string> | false} */
  const settings = sources.some(([, each]) => each === tree) ?
    { Source: "Regions", zoom: node.key } :
    sources.length > 0 && !page.extras.stacks && { Search: `"${node.name}"` };
  const times = figures("facts", [
    ["Total", marked(time(row.total_ns), row.total_estimated), errorBar(row.total_error_ns)],
    ["Self", marked(time(row.self_ns), row.self_estimated), errorBar(row.self_error_ns)],
    ["Calls", count(row.calls), row.timed_calls < row.calls && `${count(row.timed_calls)} timed`],
    ["Threads", count(row.threads)], ["Samples", count(row.samples)],
    ["Mean", marked(time(meanOf(node)), row.total_estimated)],
    ["Shortest", time(row.min_ns)], ["p50", time(row.p50_ns)], ["p90", time(row.p90_ns)],
    ["p99", time(row.p99_ns)], ["Longest", time(row.max_ns)],
  ]);
  return card(pathText(row.path),
    [settings && button("Show in the flame graph", () => page.go("flame", settings))],
    row.open && note("A call had not ended. Its time so far is in the total."),
    make("div", "halves",
      make("div", {}, times, row.timed_calls > 1 && distributionChart(node)),
      make("div", "sections",
        row.across_ranks && acrossRanks(row.across_ranks, row.total_estimated),
        counters.length > 0 && make("div", {}, make("h3", {}, "Counters"), figures("facts",
          counters.map(([name, value]) => [name, counterFormat(name)(value)]))),
        sampled && make("div", {}, make("h3", {}, "Sampled in regions of this name"),
          functionRanking(page, sampledScope(page, sampled), 5, `In region ${node.name}`)))));
}
