/* A grid of coloured cells, which the pointer or the arrow keys can read one at a time. */
import { clamp, fill, make, onKeys, span, styled } from "./dom.js";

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

/** Every title if they fit, or else evenly spaced ones. @param {string[]} titles */
function axisTitles(titles, most = 16) {
  const step = 2 ** Math.ceil(Math.log2(Math.max(titles.length / most, 1)));
  return titles.flatMap((title, i) => i % step ? [] : styled(
    make("span", { title, class: step > 1 ? "sparse" : "" }, title),
    { flex: Math.min(step, titles.length - i) }));
}

/** @param {MatrixPlan} plan */
export function matrix(plan) {
  const [height, width] = [plan.rows.length, plan.columns.length];
  const cursor = make("b");
  const readout = make("p", { class: "readout", role: "status" });
  const cells = make("div", {
    class: width > 32 ? "cells dense" : "cells", tabindex: 0, role: "application",
    "aria-label": `${plan.label}. Arrows move.`,
  }, cursor);
  for (let row = 0; row < height; row++) {
    for (let column = 0; column < width; column++) {
      const level = plan.level(row, column) || 0;
      const cell = make("i", {}, width <= MOST_COLUMNS_WITH_TEXT && plan.text(row, column));
      const ink = level < 0 ? "--cold" : "--hot";
      if (level) cell.style.background = `rgb(var(${ink}) / ${0.04 + 0.82 * Math.abs(level)})`;
      cells.append(cell);
    }
  }
  let [y, x] = [0, 0];
  /** @param {number} row @param {number} column */
  function point(row, column) {
    [y, x] = [clamp(Math.floor(row), 0, height - 1), clamp(Math.floor(column), 0, width - 1)];
    styled(cursor, {
      top: span(y / height), left: span(x / width), height: span(1 / height), width: span(1 / width),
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
  point(0, 0);
  const grid = make("div", plan.square ? "matrix square" : "matrix",
    make("div", "columns", ...axisTitles(plan.columns, plan.square ? 8 : 16)),
    make("div", "rows", ...axisTitles(plan.rows, plan.square ? 16 : height)), cells);
  return make("div", {}, styled(grid, { "--width": width, "--height": height }), readout);
}

/** @param {number} first @param {number} last */
export function rankText(first, last) {
  return first === last ? `rank ${first}` : `ranks ${first}–${last}`;
}
