/* The states over time. A stretch of the chart can be chosen, to which the views narrow. */
import { address } from "./address.js";
import { button, card, clamp, fill, make, note, onKeys, shape, span, styled } from "./dom.js";
import { bytes, largest, share, time } from "./numbers.js";
import { stretchOf } from "./shaping.js";

const FEWEST_BINS = 2;

/** @param {Page} page @param {string[]} states */
export function stateLegend({ extras }, states) {
  return make("div", "legends", ...Object.keys(extras.states).filter((key) => states.includes(key))
    .map((key) => make("span", `legend state-${key}`, extras.states[key])));
}

/** @param {Page} page @param {number} from @param {number} to */
function narrow(page, from, to) {
  const hadFocus = document.activeElement?.matches(".history");
  page.go(address.view, to > from ? { from: `${from}`, to: `${to}` } : { from: "", to: "" });
  if (hadFocus) /** @type {HTMLElement?} */ (document.querySelector(".history"))?.focus();
}

/** Says which stretch is chosen, and if the view follows it.
 * @param {Page} page @param {boolean} follows */
export function stretchBar(page, follows) {
  const [stretch, step = 0] = [stretchOf(page), page.profile.history?.bin_ns];
  if (!stretch) return null;
  const [from, to] = [stretch.from * step, Math.min(stretch.to * step, page.profile.wall_ns)];
  return make("div", "stretch", make("p", {}, make("strong", {}, `${time(from)} to ${time(to)}. `),
    follows ?
      "States, call paths and functions are of this stretch. All else is of the whole run." :
      "This view is of the whole run, since its figures are only kept as totals."),
  button("The whole run", () => narrow(page, 0, 0)));
}

/** @param {Bin[]} bins */
function stackedBars(bins) {
  const most = largest(bins, (bin) => bin.total_ns);
  const plot = shape("svg", { viewBox: `0 0 ${bins.length} 1`, preserveAspectRatio: "none" });
  const tops = bins.map(() => 1);
  for (const state of Object.keys(bins[0].states)) {
    plot.append(shape("path", { class: `state-${state}`, d: bins.map((bin, x) => {
      const height = bin.states[state] / most || 0;
      return height ? `M${x} ${tops[x] -= height}h1v${height}h-1z` : "";
    }).join("") }));
  }
  return plot;
}

/** @param {Page} page */
export function historyCard(page) {
  const { bins = [], bin_ns: step = 0 } = page.profile.history ?? {};
  if (bins.length < FEWEST_BINS || !page.extras.tree_bins) return null;
  const { from, to } = stretchOf(page) ?? { from: 0, to: 0 };
  const [marker, readout] = [make("b"), make("p", { class: "readout", role: "status" })];
  const chart = make("div", {
    class: "history", tabindex: 0, role: "application",
    "aria-label": "States over time. Left and right move the stretch, and up and down size it.",
  }, stackedBars(bins), marker);
  /** @param {number} first @param {number} end */
  const mark = (first, end) => styled(marker, {
    left: span(first / bins.length), width: span((end - first) / bins.length),
    display: end > first ? "block" : "none",
  });
  /** @param {PointerEvent} event */
  function binAt(event) {
    const box = chart.getBoundingClientRect();
    const bin = Math.floor((event.clientX - box.left) / box.width * bins.length);
    return clamp(bin, 0, bins.length - 1);
  }
  /** @param {Bin} bin */
  const describe = (bin) => fill(readout, make("strong", {}, time(bin.start_ns)), make("span", {}, [
    ...Object.entries(bin.states).filter(([, ns]) => ns > bin.total_ns / 100)
      .map(([state, ns]) => `${page.extras.states[state]} ${share(ns, bin.total_ns)}`),
    ...bin.resident_bytes ? [`${bytes(bin.resident_bytes)} resident`] : []].join(", ")));
  let anchor = -1;
  const dragged = (/** @type {PointerEvent} */ event) => /** @type {[number, number]} */ (
    [Math.min(anchor, binAt(event)), Math.max(anchor, binAt(event)) + 1]);
  chart.addEventListener("pointerdown", (event) => {
    anchor = binAt(event);
    chart.setPointerCapture(event.pointerId);
  });
  chart.addEventListener("pointermove", (event) => {
    describe(bins[binAt(event)]);
    if (anchor >= 0) mark(...dragged(event));
  });
  chart.addEventListener("pointerup", (event) => anchor >= 0 && narrow(page, ...dragged(event)));
  /** @param {number} first @param {number} end */
  const move = (first, end) => () => first >= 0 && end <= bins.length && narrow(page, first, end);
  onKeys(chart, {
    ArrowLeft: move(from - 1, to - 1), ArrowRight: move(to ? from + 1 : 0, to + 1),
    ArrowUp: move(from, to + 1), ArrowDown: move(from, to - 1), Escape: move(0, 0),
  });
  mark(from, to);
  fill(readout, make("span", {}, "Drag over the chart to look at a stretch."));
  return card("Over time",
    [stateLegend(page, Object.keys(bins[0].states)
      .filter((state) => bins.some((bin) => bin.states[state] > bin.total_ns / 100)))],
    chart, make("div", "axis", note("0"), note(time(bins.length * step))), readout);
}
