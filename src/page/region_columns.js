/* The columns of the tree of regions, after the names. */
import { binRange, histogram } from "./distribution.js";
import { bytes, count, percent, plain, time } from "./numbers.js";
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

/**
 * A time, and its error bar if any row has one.
 * @param {RegionBranch[]} nodes @param {"total" | "self"} key
 * @param {string} title @param {string} hint
 * @returns {Column<RegionBranch>[]}
 */
function timeColumns(nodes, key, title, hint) {
  const estimated = (/** @type {RegionBranch} */ { row }) => row[`${key}_estimated`];
  /** @type {Column<RegionBranch>[]} */
  const columns = [
    { title, value: (node) => node[key], format: time, estimated, hint },
    {
      title: `${title} ±`, value: ({ row }) => row[`${key}_error_ns`] || null, format: time,
      hint: "The 95% error bar of an estimate",
    },
  ];
  return columns.slice(0, nodes.some(estimated) ? 2 : 1);
}

/** @param {Page} page @param {RegionBranch[]} nodes @param {Regions} whole That they are from. */
export function regionColumns({ profile, extras }, nodes, whole) {
  const estimated = (/** @type {RegionBranch} */ { row }) => row.total_estimated;
  const first = nodes[0]?.row;
  const range = binRange(nodes);
  const all = Math.max(whole.time_in_regions_ns, whole === profile ? extras.thread_time_ns : 0);
  /** @type {Column<RegionBranch>[]} */
  const columns = [
    ...timeColumns(nodes, "total", "Total", "Children included"),
    {
      ...shareColumn("Share", (node) => node.total, all),
      estimated: (node) => estimated(node) || whole.time_in_regions_estimated,
    },
    ...timeColumns(nodes, "self", "Self", "Less the children"),
  ];
  if (first?.start_ns !== undefined) {
    columns.push({ title: "Start", value: (node) => node.row.start_ns, format: time });
  } else if (extras.of_samples) {
    columns.push({ title: "Samples", value: (node) => node.row.samples });
  } else {
    columns.push(
      { title: "Calls", value: (node) => node.row.calls },
      { title: "Mean", value: meanOf, format: time, estimated },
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
        estimated, hint: "How far the longest time is above the average",
      },
      {
        title: "Max rank", value: (node) => node.row.across_ranks?.slowest, format: String,
        estimated,
      });
  }
  for (const title of Object.keys(first?.metrics ?? {})) {
    columns.push({
      title, value: (node) => node.row.metrics?.[title], format: plain,
      estimated: ({ row }) => row.estimated_metrics?.includes(title),
    });
  }
  for (const title of Object.keys(profile.counters).slice(0, MOST_COUNTER_COLUMNS)) {
    const value = (/** @type {RegionBranch} */ { row }) =>
      Object.hasOwn(row.counters, title) ? row.counters[title] : null;
    if (nodes.some(value)) columns.push({ title, value, format: counterFormat(title) });
  }
  return columns;
}
