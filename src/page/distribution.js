/* How long a region's calls took, on a logarithmic scale with four bins to a doubling. */
import { make, span, styled } from "./dom.js";
import { counted, isKnown, largest, time } from "./numbers.js";

/** @param {number[]} bins As in Extras. */
function binsOf(bins) {
  return bins.flatMap((bin, i) => i % 2 ? [] : [{ bin, calls: bins[i + 1] }]);
}

/** @param {number} ns */
function binAt(ns) {
  return 4 * Math.log2(Math.max(ns, 1));
}

/** The first bin in use, and the one after the last. @param {RegionBranch[]} nodes */
export function binRange(nodes) {
  const timed = nodes.filter((node) => node.bins.length);
  return {
    low: timed.reduce((least, node) => Math.min(least, node.bins[0]), Infinity),
    high: largest(timed, (node) => node.bins[node.bins.length - 2] + 1),
  };
}

/**
 * Heights go by the square root, so that a rare slow call can be seen beside a million quick ones.
 * @param {RegionBranch} node @param {{ low: number, high: number }} range
 */
export function histogram(node, { low, high }) {
  const bins = binsOf(node.bins);
  const most = largest(bins, (each) => each.calls);
  return make("div", "histogram", ...bins.map(({ bin, calls }) => styled(make("i", {
    title: `${counted(calls, "call")} of ${time(2 ** (bin / 4))} to ${time(2 ** (bin / 4 + 0.25))}`,
  }), {
    left: span((bin - low) / (high - low)), width: span(1 / (high - low)),
    height: span(Math.sqrt(calls / most)),
  })));
}

/** A large histogram, with an axis and the percentiles. @param {RegionBranch} node */
export function distributionChart(node) {
  const own = binRange([node]);
  const margin = Math.max(2, Math.ceil((24 - own.high + own.low) / 2));
  const range = { low: Math.max(own.low - margin, 0), high: own.high + margin };
  const chart = histogram(node, range);
  /** @param {HTMLElement} element @param {number} ns */
  function put(element, ns) {
    const left = (binAt(ns) - range.low) / (range.high - range.low);
    if (left > 0.02 && left < 0.98) chart.append(styled(element, { left: span(left) }));
  }
  const steps = range.high - range.low > 40 ? [1] : [1, 2, 5];
  for (let power = 0; power < 19; power++) {
    for (const ns of steps.map((step) => step * 10 ** power)) {
      put(make("span", "tick", time(ns).replace(/\.0+ /, " ")), ns);
    }
  }
  const { p50_ns, p90_ns, p99_ns } = node.row;
  Object.entries({ p50: p50_ns, p90: p90_ns, p99: p99_ns }).forEach(([name, ns], level) => {
    if (isKnown(ns)) put(styled(make("span", "mark", name), { "--level": level }), ns);
  });
  return make("div", { class: "chart", role: "img", "aria-label": "Calls by their length" }, chart);
}
