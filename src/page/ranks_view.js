/* The ranks: their balance, who waits for whom, their messages, and where each ran. */
import { card, figures, make, note } from "./dom.js";
import { heatCard } from "./heat.js";
import { marked, percent, time } from "./numbers.js";
import { ranking } from "./ranking.js";
import { ranges, tablesView } from "./tables_view.js";
import { trafficCard } from "./traffic.js";
import { follow, pathText } from "./tree.js";

/** @param {Balance} balance */
function balanceTiles(balance) {
  const mark = (/** @type {string} */ text) => marked(text, balance.estimated);
  const share = (/** @type {Maybe} */ value) => mark(percent(value));
  return figures("tiles", [
    ["Parallel efficiency", share(balance.parallel_efficiency), "the product of the next two"],
    ["Load balance", share(balance.load_balance), "average / largest useful time"],
    ["Communication efficiency", share(balance.comm_efficiency), "largest useful time / runtime"],
    ["Time in MPI", share(balance.mpi_share), "of all ranks' runtime"],
    ["Busiest", `rank ${balance.busiest_rank}`,
      `${mark(time(balance.useful_max_ns))}, average ${mark(time(balance.useful_avg_ns))}`],
  ]);
}

/** @param {string} kind @param {Excess | undefined} excess */
function excessNote(kind, excess) {
  return excess && note(
    `The ${kind} in which rank ${excess.rank} is furthest above the average is `,
    make("strong", {}, pathText(excess.path)),
    `: ${marked(time(excess.self_ns), excess.estimated)} against `,
    `${marked(time(excess.self_avg_ns), excess.estimated)}.`);
}

/** @param {Page} page */
export function causesCard(page) {
  const { wait_causes: causes = [] } = page.profile;
  return causes.length > 0 && card("Who is waited for", [], ranking(causes.map((cause) => {
    const branch = follow(page.stacks.root, cause.path);
    const who = cause.kind === "mpi" ? "rank" : "threads of rank";
    return {
      name: `${who}${cause.ranks.length > 1 ? "s" : ""} ${ranges(cause.ranks)}`,
      remark: `in ${pathText(cause.path, 2)}`,
      part: cause.caused_ns, figure: marked(time(cause.caused_ns), true), estimated: true,
      open: branch && (() => page.go("account", { Paths: branch.key })),
    };
  }), page.extras.thread_time_ns), note("The waiting that each causes, of all threads' time."));
}

/** @param {Page} page */
export function ranksView(page) {
  const { balance, by_rank: ranks = [], traffic } = page.profile;
  return make("div", "sections",
    balance && balanceTiles(balance),
    causesCard(page),
    excessNote("region", page.profile.largest_excess),
    excessNote("function", page.profile.largest_sampled_excess),
    tablesView(page, "Ranks"),
    page.extras.heat && heatCard(page, page.extras.heat),
    traffic && traffic.pairs.length > 0 && trafficCard(traffic, ranks),
    tablesView(page, "Placement"));
}
