/* Any table of the report, drawn from what its columns say of themselves. */
import { chosen, switcher } from "./controls.js";
import { card, clamp, fill, make, note } from "./dom.js";
import { bytes, count, largest, percent, plain, sum, time } from "./numbers.js";
import { Table } from "./table.js";
import { pathText } from "./tree.js";

/** As in "0, 2-5". @param {number[]} numbers */
export const ranges = (numbers) => numbers.map((number, at) => numbers[at - 1] !== number - 1 ?
  `${at ? ", " : ""}${number}` : numbers[at + 1] === number + 1 ? "" : `-${number}`).join("");

/** @param {DeclaredColumn} declared @returns {Column<AnyRow>} */
function declaredColumn({ key, group, title, unit, help, estimated_if: flag }) {
  /** @type {Record<string, (value: number) => string>} */
  const formats = { count, ns: time, bytes, percent, id: String, flag: (on) => on ? "yes" : "no" };
  /** @param {AnyRow} row */
  function value(row) {
    const cell = (group ? row[group] : row)?.[key];
    if (unit === "path" || unit === "list") return cell?.join(unit === "path" ? " › " : ", ") ?? "";
    if (unit === "counters") return Object.entries(cell).map((pair) => pair.join(" ")).join(", ");
    if (unit === "labels") return Object.entries(cell).map((pair) => pair.join("=")).join(", ");
    if (Array.isArray(cell)) return ranges(cell);
    return unit === "text" ? cell ?? "" : typeof cell === "boolean" ? Number(cell) : cell;
  }
  const words = title || `${group ?? ""} ${key.replace(/_ns$/, "")}`.trim().replaceAll("_", " ");
  const estimated = (/** @type {AnyRow} */ row) => Boolean(flag && row[flag]);
  const draw = unit !== "path" ? undefined :
    (/** @type {AnyRow} */ row) => pathText(row[key] ?? [], 2);
  return { title: words, value, draw, format: formats[unit] ?? plain, hint: help, estimated };
}

/**
 * The tables in the cells of the current row follow it.
 * @param {DeclaredTable} declared @param {AnyRow[]} rows @returns {HTMLElement}
 */
export function tableCard(declared, rows) {
  const { table, help, columns, heading = [], notes = [] } = declared;
  const isTree = rows.some((row) => row.self_ns !== undefined && row.path);
  const [holder, inner] = [make("div"), make("div", "sections")];
  /** @type {[string, boolean][]} */
  const choices = [["Main columns", false], ["All columns", true]];
  /** @param {AnyRow | undefined} row */
  const select = (row) => fill(inner, ...columns.map((column) => row &&
    row[column.key]?.length > 0 && column.holds && tableCard(column.holds, row[column.key])));
  function show() {
    const all = chosen(`${table}.columns`, choices) || !columns.some((each) => each.title);
    const drawn = columns.filter((each) => !each.holds && (all || each.title !== undefined))
      .flatMap((each) => {
        const column = declaredColumn(each);
        const weight = (/** @type {AnyRow} */ row) => Number(column.value(row));
        const whole = each.weighs ? sum(rows, weight) : 0;
        const bar = (/** @type {AnyRow} */ row) => weight(row) / whole;
        const longest = largest(rows.slice(0, 100), (row) => `${column.value(row) ?? ""}`.length);
        if (!all && rows.length > 0 && !longest && rows.length <= 100) return [];
        if (rows.length > 0 && typeof column.value(rows[0]) === "string") {
          column.width = clamp(0.5 * Math.max(longest, column.title.length) + 1.5, 4, 20);
        }
        return whole && !isTree ? { ...column, bar } : column;
      });
    fill(holder, new Table(table, drawn, { select }).show(rows).element);
  }
  show();
  return make("div", "sections", card(help, [switcher(`${table}.columns`, choices, show)],
    ...heading.map((text) => note(text)), holder, ...notes.map((text) => note(text))), inner);
}

/** @param {Page} page @param {string} tab */
export function tablesView({ profile, extras }, tab) {
  /** @param {string} place */
  const rowsAt = (place) => [place.split(".")
    .reduce((object, key) => object[key], /** @type {AnyRow} */ (profile))].flat();
  return make("div", "sections", ...extras.tables.filter((table) => table.tab === tab)
    .map((table) => tableCard(table, rowsAt(table.at))));
}
