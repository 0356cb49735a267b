/* The traffic matrix: who sent how much to whom. Many ranks go in blocks, which zoom. */
import { address } from "./address.js";
import { chosen, switcher } from "./controls.js";
import { button, card, fill, make, note, onKeys } from "./dom.js";
import { matrix, rankText } from "./matrix.js";
import { bytes, count, counted, largest } from "./numbers.js";

const MOST_BLOCKS = 64;
const FAINTEST = 0.02;

/** @typedef {{ from: number, to: number, size: number }} Square Of senders and of receivers. */

/**
 * @param {Pair[]} pairs @param {Square} square @param {number} ranks @param {"bytes" | "count"} key
 * @param {(square: Square) => void} zoom
 */
function trafficMatrix(pairs, { from, to, size }, ranks, key, zoom) {
  const step = Math.ceil(size / MOST_BLOCKS);
  const starts = (/** @type {number} */ first) => Array.from(
    { length: Math.ceil(Math.min(size, ranks - first) / step) }, (_, i) => first + i * step);
  const [senders, receivers] = [starts(from), starts(to)];
  const sums = senders.map(() => receivers.map(() => ({ bytes: 0, count: 0 })));
  for (const pair of pairs) {
    const block = sums[Math.floor((pair.from - from) / step)]?.[Math.floor((pair.to - to) / step)];
    if (!block) continue;
    block.bytes += pair.bytes;
    block.count += pair.count;
  }
  const most = largest(sums.flat(), (block) => block[key]);
  const name = (/** @type {number} */ first) => rankText(first, Math.min(first + step, ranks) - 1);
  return matrix({
    label: "Messages between ranks",
    square: true,
    rows: senders.map(String),
    columns: receivers.map(String),
    level: (y, x) => sums[y][x].count && Math.max(sums[y][x][key] / most, FAINTEST),
    text: (y, x) => sums[y][x].count ? { bytes, count }[key](sums[y][x][key]) : "",
    describe: (y, x) => [`${name(senders[y])} to ${name(receivers[x])}`,
      `${bytes(sums[y][x].bytes)} in ${counted(sums[y][x].count, "message")}`],
    open: (y, x) => step > 1 && zoom({ from: senders[y], to: receivers[x], size: step }),
  });
}

/** @param {Traffic} traffic @param {Rank[]} list */
export function trafficCard({ pairs, pairs_left_out, ...all }, list) {
  const ranks = 1 + Math.max(largest(list, (each) => each.rank),
    largest(pairs, (pair) => Math.max(pair.from, pair.to)));
  const whole = { from: 0, to: 0, size: ranks };
  const holder = make("div");
  const back = button("Zoom out", () => zoom(whole));
  /** @type {[string, "bytes" | "count"][]} */
  const keys = [["Bytes", "bytes"], ["Messages", "count"]];
  function draw() {
    const [from, to, size] = /^\d+\.\d+\.[1-9]\d*$/.exec(address.get("block"))?.[0].split(".")
      .map(Number) ?? [];
    const isZoomed = from < ranks && to < ranks;
    back.hidden = !isZoomed;
    fill(holder, trafficMatrix(pairs, isZoomed ? { from, to, size } : whole, ranks,
      chosen("Traffic in", keys), zoom));
    const cells = /** @type {HTMLElement} */ (holder.querySelector(".cells"));
    onKeys(cells, { Escape: () => zoom(whole) });
    return cells;
  }
  /** @param {Square} square */
  function zoom(square) {
    address.step({ block: square === whole ? "" : `${square.from}.${square.to}.${square.size}` });
    draw().focus();
  }
  draw();
  return card("Traffic", [back, switcher("Traffic in", keys, draw)], holder,
  note(`${bytes(all.bytes)} in ${counted(all.count, "point-to-point message")}. Rows send, and `,
    "columns receive.", ranks > MOST_BLOCKS && " Click a block to zoom.",
    pairs_left_out > 0 && ` The lightest ${counted(pairs_left_out, "pair")} are left out.`));
}
