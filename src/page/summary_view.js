/* The first view: what to look at, and the run in a few figures. */
import { statesCard } from "./account_view.js";
import { button, card, figures, make, note } from "./dom.js";
import { flameCard, flameSources } from "./flame_view.js";
import { wholeRun } from "./functions.js";
import { historyCard } from "./history.js";
import { bytes, count, counted, isKnown, marked, percent, share, sum, time } from "./numbers.js";
import { functionRanking, ranking } from "./ranking.js";
import { causesCard } from "./ranks_view.js";
import { counterFormat } from "./region_columns.js";
import { tablesView } from "./tables_view.js";
import { follow, pathText } from "./tree.js";

const MOST_RANKED = 6;

/** @param {Page} page @param {Finding[]} findings */
function findingsCard(page, findings) {
  return card("Findings", [], make("ol", "findings", ...findings.map((finding) => {
    const path = finding.path ?? [];
    const region = follow(page.regions.root, path);
    const branch = !region && !page.extras.stacks && follow(page.stacks.root, path);
    const isFunction = !region && !branch &&
      page.profile.functions.some(({ name }) => name === path[0]);
    const rank = page.profile.by_rank?.findIndex((each) => each.rank === finding.ranks?.[0]) ?? -1;
    /** @param {string} text @param {string} view @param {Record<string, string>} settings */
    const link = (text, view, settings) => button(text, () => page.go(view, settings), "link");
    return make("li", {},
      make("span", "stake", isKnown(finding.at_stake_ns) &&
        make("span", {}, make("strong", {}, marked(time(finding.at_stake_ns), finding.estimated)),
          " at stake")),
      make("p", {}, finding.text.replace(/ \([^()]* at stake\)\.$/, ".")),
      region && link("Show the region", "regions", { Regions: region.key }),
      branch && link("Show the path", "account", { Paths: branch.key }),
      isFunction && link("Show the function", "functions", { Functions: path[0] }),
      rank >= 0 && link(`Show rank ${finding.ranks?.[0]}`, "ranks", { ranks: `${rank}` }));
  })));
}

/** @param {Page} page */
function runTiles({ profile, extras }) {
  const { balance, budget, heap, tasks, sampling, gpu, ranks, processes, regions } = profile;
  const cpu = sampling.user_ns + sampling.system_ns;
  const busy = sum(gpu?.devices ?? [], (device) => device.busy_ns);
  const idle = sum(gpu?.devices ?? [], (device) => device.idle_ns);
  return figures("tiles", [
    ["Wall time", time(profile.wall_ns),
      ranks > 1 ? counted(ranks, "rank") : processes > 1 && `${count(processes)} processes`],
    regions.length > 0 && !extras.of_samples && ["Time in regions",
      marked(time(profile.time_in_regions_ns), profile.time_in_regions_estimated),
      counted(sum(regions, (row) => row.calls), "call")],
    cpu > 0 && ["CPU time", time(cpu), counted(sampling.samples, "sample")],
    balance && ["Parallel efficiency",
      marked(percent(balance.parallel_efficiency), balance.estimated),
      `${marked(percent(balance.mpi_share), balance.estimated)} in MPI`],
    tasks.executed > 0 && ["Critical path", time(tasks.critical_path_ns),
      `${count(tasks.critical_path_tasks)} of ${counted(tasks.executed, "task")}`],
    busy > 0 && ["GPU time", time(busy), `${share(idle, busy + idle)} idle`],
    heap && ["Heap at its peak", bytes(heap.peak_bytes), [ranks > 1 && `on rank ${heap.rank}`,
      heap.path.length > 0 && `in ${pathText(heap.path, 3)}`].filter(Boolean).join(", ")],
    profile.overhead_ns > 0 && ["Cost of timing", time(profile.overhead_ns), "takt's estimate"],
    budget !== null && ["Calls timed", count(budget.timed_calls),
      `under a budget of ${budget.share}%; ~ marks an estimate`],
  ]);
}

/** @param {Page} page */
function regionsCard(page) {
  const top = [...page.regions.nodes].sort((a, b) => b.self - a.self).slice(0, MOST_RANKED);
  return card("Regions by self time", [], ranking(top.map((node) => ({
    name: node.name, part: node.self, figure: marked(time(node.self), node.row.self_estimated),
    estimated: node.row.self_estimated || page.profile.time_in_regions_estimated,
    remark: node.depth > 1 ? `in ${pathText(node.row.path.slice(0, -1), 2)}` : "",
    open: () => page.go("regions", { Regions: node.key }),
  })), Math.max(page.profile.time_in_regions_ns, page.extras.thread_time_ns)));
}

/** @param {Profile} profile */
function warningsOf({ warnings, budget }) {
  if (!budget?.exceeded) return warnings;
  return [...warnings, `over budget: counting alone cost about ${time(budget.counting_ns)}, ` +
    `${percent(budget.counting_share)} of its threads' time; mark fewer regions, or leave the ` +
    "most called instrumented functions out with --exclude"];
}

/** @param {boolean} complete @param {string[]} warnings */
function warningsBox(complete, warnings) {
  return make("section", { class: "warnings", "aria-label": "Warnings" },
    make("h2", {}, complete ? "Warnings" : "These figures are partial"),
    make("ul", {}, ...warnings.map((text) => make("li", {}, text))));
}

/** @param {Page} page */
export function summaryView(page) {
  const { profile, extras, stacks } = page;
  const { findings = [], regions } = profile;
  const counters = Object.entries(profile.counters);
  const warnings = warningsOf(profile);
  const scope = wholeRun(page);
  return make("div", "sections summary",
    findings.length > 0 && findingsCard(page, findings),
    (!profile.complete || warnings.length > 0) && warningsBox(profile.complete, warnings),
    make("div", "halves",
      extras.thread_time_ns > 0 && profile.account && statesCard(page, profile.account),
      historyCard(page)),
    runTiles(page),
    !regions.length && !stacks.nodes.length && note("This run has no regions and no samples."),
    flameSources(page).length > 0 && flameCard(page, true),
    make("div", "halves",
      regions.length > 0 && !extras.of_samples && (extras.has_own_regions || !scope.whole) &&
        regionsCard(page),
      scope.functions.length > 0 &&
        card("Hot functions", [], functionRanking(page, scope, MOST_RANKED)),
      !profile.by_rank && causesCard(page)),
    counters.length > 0 && card("Counters", [], figures("facts",
      counters.map(([name, value]) => [name, counterFormat(name)(value)]))),
    tablesView(page, "Summary"));
}
