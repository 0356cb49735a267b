/* A grid of coloured cells, which the pointer or the arrow keys can read one at a time. */
import { clamp, fill, make, onKeys, span, styled } from "./dom.js";
import { largest } from "./numbers.js";

/**
 * @typedef {object} MatrixPlan
 * @property {string} label
 * @property {string[]} rows Their titles.
 * @property {string[]} columns
 * @property {(row: number, column: number) => number} level From -1 (blue) to 1 (red).
 * @property {(row: number, column: number) => string} text Shown in the cell if there is room.
 * @property {(row: number, column: number) => [string, string]} describe
 * @property {(row: number, column: number) => void} [open]
 * @property {boolean} [square]
 */

const MOST_COLUMNS_WITH_TEXT = 8;
const MOST_SEPARATE_COLUMNS = 32;

/** @param {number} level */
function shade(level) {
  const opacity = (0.1 + 0.8 * Math.sqrt(Math.abs(level))).toFixed(2);
  return level ? `rgb(var(${level < 0 ? "--cold" : "--hot"}) / ${opacity})` : "transparent";
}

/** One element for some cells, since thousands are slow. @param {number[]} levels */
function strip(levels, text = "") {
  const stops = levels.map((level, i) => `${shade(level)} 0 ${span((i + 1) / levels.length)}`);
  return styled(make("i", {}, text),
    { "background-image": `linear-gradient(to right, ${stops.join()})` });
}

/** Every title if they fit, or else evenly spaced ones. @param {string[]} titles */
function axisTitles(titles, most = 16) {
  const step = 2 ** Math.ceil(Math.log2(Math.max(titles.length / most, 1)));
  return titles.flatMap((title, i) => i % step ? [] : styled(
    make("span", { title, class: step > 1 ? "sparse" : "" }, make("bdi", {}, title)),
    { flex: Math.min(step, titles.length - i) }));
}

/** @param {MatrixPlan} plan */
export function matrix(plan) {
  const [height, width] = [plan.rows.length, plan.columns.length];
  const cursor = make("b");
  const readout = make("p", { class: "readout", role: "status" });
  const levels = plan.rows.map((_, row) => plan.columns.map((__, at) => plan.level(row, at) || 0));
  const dense = width > MOST_SEPARATE_COLUMNS;
  const cells = make("div", {
    class: dense ? "cells dense" : "cells", tabindex: 0, role: "application",
    "aria-label": `${plan.label}. Arrows move.`,
  }, cursor, ...levels.flatMap((line, row) => dense ? strip(line) : line.map((level, at) =>
    strip([level], width <= MOST_COLUMNS_WITH_TEXT ? plan.text(row, at) : ""))));
  let [y, x] = [0, 0];
  /** @param {number} row @param {number} column */
  function point(row, column) {
    [y, x] = [clamp(Math.floor(row), 0, height - 1), clamp(Math.floor(column), 0, width - 1)];
    styled(cursor, {
      top: span(y / height), left: span(x / width),
      height: span(1 / height), width: span(1 / width),
    });
    const [subject, figures] = plan.describe(y, x);
    fill(readout, make("strong", {}, subject), make("span", {}, figures));
  }
  /** @param {MouseEvent} event */
  function track(event) {
    const box = cells.getBoundingClientRect();
    point((event.clientY - box.top) / box.height * height,
      (event.clientX - box.left) / box.width * width);
  }
  cells.addEventListener("mousemove", track);
  cells.addEventListener("click", (event) => {
    track(event);
    plan.open?.(y, x);
  });
  onKeys(cells, {
    ArrowUp: () => point(y - 1, x), ArrowDown: () => point(y + 1, x),
    ArrowLeft: () => point(y, x - 1), ArrowRight: () => point(y, x + 1),
    Home: () => point(y, 0), End: () => point(y, width), Enter: () => plan.open?.(y, x),
  });
  const hottest = levels.flat().indexOf(largest(levels.flat(), (level) => level));
  point(hottest / width, hottest % width);
  const grid = make("div", plan.square ? "matrix square" : "matrix",
    make("div", "columns", ...axisTitles(plan.columns, plan.square ? 8 : 16)),
    make("div", "rows", ...axisTitles(plan.rows, plan.square ? 16 : height)), cells);
  return make("div", {}, styled(grid, {
    "--width": width, "--height": height,
    "--least": width <= MOST_COLUMNS_WITH_TEXT ? `${4.2 * width}rem` : "0px",
  }), readout);
}

/** @param {number} first @param {number} last */
export function rankText(first, last) {
  return first === last ? `rank ${first}` : `ranks ${first}–${last}`;
}
