/* The heat map: where each rank spent its time. */
import { chosen, switcher } from "./controls.js";
import { card, fill, make, note } from "./dom.js";
import { matrix, rankText } from "./matrix.js";
import { largest, marked, time } from "./numbers.js";
import { follow, pathText } from "./tree.js";

/** @param {Page} page @param {Heat} heat @param {HeatRow[]} rows @param {boolean} relative */
function heatMatrix(page, heat, rows, relative) {
  const step = heat.ranks_per_column;
  const firstOf = (/** @type {number} */ column) => heat.first_rank + column * step;
  const amount = (/** @type {HeatRow} */ row, /** @type {number} */ ns) =>
    relative ? ns - row.avg_ns : ns;
  const most = largest(rows, (row) => largest(row.ns, (ns) => Math.abs(amount(row, ns))));
  return matrix({
    label: "Time by rank",
    rows: rows.map((row) => pathText(row.path, 2)),
    columns: rows[0].ns.map((_, column) => `${firstOf(column)}`),
    level: (y, x) => amount(rows[y], rows[y].ns[x]) / most,
    text(y, x) {
      const ns = amount(rows[y], rows[y].ns[x]);
      return marked((relative && ns > 0 ? "+" : "") + time(ns), rows[y].estimated);
    },
    describe: (y, x) => [
      pathText(rows[y].path),
      `${rankText(firstOf(x), Math.min(firstOf(x + 1) - 1, heat.last_rank))}: ` +
      `${step > 1 ? "at most " : ""}${marked(time(rows[y].ns[x]), rows[y].estimated)}; ` +
      `the average rank: ${marked(time(rows[y].avg_ns), rows[y].estimated)}`,
    ],
    open(y) {
      const region = follow(page.regions.root, rows[y].path);
      if (rows === heat.functions) page.go("functions", { Functions: rows[y].path[0] });
      else if (region) page.go("regions", { Regions: region.key });
    },
  });
}

/** @param {Page} page @param {Heat} heat */
export function heatCard(page, heat) {
  /** @type {[string, HeatRow[]][]} */
  const all = [["Self", heat.self], ["Total", heat.total], ["Functions", heat.functions]];
  const sources = all.filter(([, each]) => each.length);
  if (!sources.length) return null;
  const holder = make("div");
  /** @type {[string, boolean][]} */
  const colours = [["Time", false], ["Less the average", true]];
  const draw = () =>
    fill(holder, heatMatrix(page, heat, chosen("Rows", sources), chosen("Colour", colours)));
  draw();
  return card("Heat map", [switcher("Rows", sources, draw), switcher("Colour", colours, draw)],
    holder, note("The rows in which any rank spent longest. ", heat.ranks_per_column > 1 ?
    `A column is the longest time of ${heat.ranks_per_column} ranks.` : "A column is a rank."));
}
