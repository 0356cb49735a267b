/* The columns of the tree of regions, after the names. */
import { binRange, histogram } from "./distribution.js";
import { bytes, count, percent, plain, sum, time } from "./numbers.js";
import { shareColumn } from "./table.js";

const MOST_COUNTER_COLUMNS = 8;

/** @param {string} name A counter's. */
export function counterFormat(name) {
  return name.endsWith("_bytes") ? bytes : count;
}

/** @param {RegionBranch} node */
export function meanOf({ row }) {
  return row.calls ? row.total_ns / row.calls : null;
}

/** @param {Page} page @param {RegionBranch[]} nodes @param {number} [whole] The time in regions. */
export function regionColumns({ profile, extras }, nodes, whole = sum(nodes, (node) => node.self)) {
  const first = nodes[0]?.row;
  const range = binRange(nodes);
  /** @type {Column<RegionBranch>[]} */
  const columns = [
    { title: "Total", value: (node) => node.total, format: time, hint: "Children included" },
    shareColumn("Share", (node) => node.total, whole),
    { title: "Self", value: (node) => node.self, format: time, hint: "Less the children" },
  ];
  if (first?.start_ns !== undefined) {
    columns.push({ title: "Start", value: (node) => node.row.start_ns, format: time });
  } else if (extras.of_samples) {
    columns.push({ title: "Samples", value: (node) => node.row.samples });
  } else {
    columns.push(
      { title: "Calls", value: (node) => node.row.calls },
      { title: "Mean", value: meanOf, format: time },
      { title: "p99", value: (node) => node.row.p99_ns, format: time },
      {
        title: "Distribution", value: (node) => node.row.max_ns, width: 8,
        draw: (node) => histogram(node, range),
        hint: "Calls by their length, on one logarithmic scale. Sorts by the longest.",
      });
  }
  if (first?.across_ranks) {
    columns.push(
      {
        title: "Imbalance", value: (node) => node.row.across_ranks?.imbalance, format: percent,
        hint: "How far the slowest rank is above the average",
      },
      { title: "Slowest", value: (node) => node.row.across_ranks?.slowest, format: String });
  }
  for (const title of Object.keys(first?.metrics ?? {})) {
    columns.push({ title, value: (node) => node.row.metrics?.[title], format: plain });
  }
  for (const title of Object.keys(profile.counters).slice(0, MOST_COUNTER_COLUMNS)) {
    const value = (/** @type {RegionBranch} */ { row }) =>
      Object.hasOwn(row.counters, title) ? row.counters[title] : null;
    if (nodes.some(value)) columns.push({ title, value, format: counterFormat(title) });
  }
  return columns;
}
