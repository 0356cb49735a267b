/* A scaling study: its plots, and its tables. */
import { card, make, note, shape } from "./dom.js";
import { plain } from "./numbers.js";
import { tableCard } from "./tables_view.js";

const PLOT = { width: 480, height: 260, left: 48, right: 20, top: 12, bottom: 40 };

/**
 * Sizes are on a logarithmic axis.
 * @param {string} title @param {Study} study
 * @param {[string, (run: AnyRow) => Maybe][]} series The first is the ideal.
 */
function plotCard(title, { runs, by }, series) {
  const { width, height, left, right, top, bottom } = PLOT;
  const drawn = series.filter(([, value]) => runs.some((run) => value(run) !== null));
  const most = Math.max(...drawn.flatMap(([, value]) => runs.map((run) => value(run) ?? 0)));
  const step = 2 ** Math.ceil(Math.log2(most / 4 / (most > 50 ? 25 : 1))) * (most > 50 ? 25 : 1);
  const ceiling = Math.ceil(most / step) * step;
  const octaves = Math.log2(runs[runs.length - 1].size / runs[0].size);
  const x = (/** @type {AnyRow} */ run) =>
    left + (width - left - right) * Math.log2(run.size / runs[0].size) / octaves;
  const y = (/** @type {number} */ value) => top + (height - top - bottom) * (1 - value / ceiling);
  const plot = shape("svg", { viewBox: `0 0 ${width} ${height}`, class: "plot", role: "img",
    "aria-label": title });
  for (let value = 0; value <= ceiling; value += step) {
    plot.append(shape("path", { class: "rule", d: `M${left} ${y(value)}H${width - right}` }),
      shape("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, plain(value)));
  }
  let labelled = -Infinity;
  for (const run of runs.filter((each) => x(each) - labelled > 40 && (labelled = x(each)))) {
    plot.append(shape("text", { x: x(run), y: height - bottom + 18 }, plain(run.size)));
  }
  plot.append(shape("text", { x: (left + width - right) / 2, y: height - 4 }, by));
  const legend = drawn.map(([name, value], index) => {
    const known = runs.filter((run) => value(run) !== null);
    const at = (/** @type {AnyRow} */ run) => ({ cx: x(run), cy: y(value(run) ?? 0) });
    const line = shape("g", { class: `series${index}` });
    const points = known.map((run) => Object.values(at(run))).join(" ");
    line.append(shape("polyline", { points }));
    for (const run of index ? known : []) {
      line.appendChild(shape("circle", { ...at(run), r: 4 })).append(
        shape("title", {}, `${name}: ${plain(value(run) ?? 0)} at ${by} = ${plain(run.size)}`));
    }
    plot.append(line);
    return make("span", `legend series${index}`, name);
  });
  return card(title, legend, plot);
}

/** @param {Study} study @param {Extras["tables"]} tables */
export function studyView(study, tables) {
  return make("div", "sections", card("Summary", [], make("p", {}, study.summary),
    ...study.warnings.map((warning) => note(`Warning: ${warning}`))),
  make("div", "halves",
    plotCard("Speed-up", study, [["ideal", (run) => run.size / study.runs[0].size],
      ["measured", (run) => run.speedup]]),
    plotCard("Efficiency, in percent", study, [["ideal", () => 100],
      ["overall", (run) => run.efficiency], ["balance", (run) => run.load_balance],
      ["communication", (run) => run.comm_efficiency], ["OpenMP", (run) => run.openmp_efficiency],
      ["computation", (run) => run.computation_scaling]])),
  ...tables.map((table) => tableCard(table, table.at === "runs" ? study.runs : study.losses)));
}
