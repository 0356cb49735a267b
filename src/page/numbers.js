/* Numbers as the text report writes them: three digits and a unit. */

const grouping = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

/** @param {number} value */
function threeDigits(value) {
  const size = Math.abs(value);
  return value.toFixed(Number(size < 9.995) + Number(size < 99.95));
}

/** @param {number} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
  let unit = 0;
  for (; unit + 1 < units.length && Math.abs(value) >= 999.5; unit++) value /= step;
  return `${unit ? threeDigits(value) : value.toFixed(0)} ${units[unit]}`;
}

/** @param {Maybe | undefined} ns */
export function time(ns) {
  if (!isKnown(ns)) return "–";
  if (Math.abs(ns) >= 36000e9) return `${threeDigits(ns / 3600e9)} h`;
  return scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
}

/** @param {string} figure @param {unknown} isEstimate */
export function marked(figure, isEstimate) {
  return isEstimate && figure !== "–" ? `~${figure}` : figure;
}

/** A time with its error bar, which is 0 if it is exact. @param {number} ns */
export function errorBar(ns) {
  return ns > 0 && `± ${time(ns)}`;
}

/** @param {Maybe | undefined} value */
export function count(value) {
  if (!isKnown(value)) return "–";
  if (Math.abs(value) < 1e7) return grouping.format(value);
  return scaled(value, 1000, ["", "k", "M", "G", "T", "P", "E"]);
}

/** @param {Maybe | undefined} value */
export function bytes(value) {
  if (!isKnown(value)) return "–";
  return scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
}

/** @param {Maybe | undefined} value In percent already. */
export function percent(value) {
  return isKnown(value) ? `${value.toFixed(1)}%` : "–";
}

/** @param {number} part @param {number} whole */
export function share(part, whole) {
  return percent(100 * part / whole);
}

/** A metric of the user's, whose unit is not known. @param {number} value */
export function plain(value) {
  return `${Number.isInteger(value) ? value : Number(value.toPrecision(5))}`;
}

/** @param {number} value @param {string} noun */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {unknown} value @returns {value is number} */
export function isKnown(value) {
  return Number.isFinite(value);
}

/** @template T @param {T[]} items @param {(item: T) => number} value */
export function largest(items, value) {
  return items.reduce((most, item) => Math.max(most, value(item)), 0);
}

/** @template T @param {T[]} items @param {(item: T) => number} value */
export function sum(items, value) {
  return items.reduce((total, item) => total + value(item), 0);
}
