/* A table that sorts, and has elements only for the rows that are in sight. */
import { address } from "./address.js";
import { button, clamp, fill, make, onKeys, span, styled } from "./dom.js";
import { count, isKnown, marked, share } from "./numbers.js";

const ROW_HEIGHT = 30;
let tablesMade = 0;

/**
 * A column of percentages, with bars.
 * @template T
 * @param {string} title @param {(row: T) => number} part @param {number} whole
 * @returns {Column<T>}
 */
export function shareColumn(title, part, whole) {
  const bar = (/** @type {T} */ row) => part(row) / whole;
  return { title, value: part, format: (value) => share(value, whole), bar, width: 7 };
}

/** @template T @param {Column<T>} column @param {T} row */
function tableCell(column, row) {
  const value = column.value(row);
  const cell = make("div", { role: "gridcell" });
  if (typeof value === "string") {
    cell.className = "text";
    cell.title = value;
    return fill(cell, column.draw?.(row) ?? value);
  }
  if (column.draw) return fill(cell, column.draw(row));
  if (!isKnown(value)) return fill(cell, make("span", "faint", "–"));
  cell.title = `${value}`;
  cell.classList.toggle("faint", !value && column.format !== String);
  cell.classList.toggle("barred", Boolean(column.bar));
  if (column.bar) styled(cell, { "--bar": span(column.bar(row)) });
  return fill(cell, marked((column.format ?? count)(value), column.estimated?.(row)));
}

/** @template T */
export class Table {
  /** @type {T[]} */
  rows = [];
  /** @type {T[]} In the order shown. */
  shown = [];
  /** @type {T | undefined} */
  current;
  id = `table${tablesMade++}`;
  head = make("div", { class: "head", role: "row", "aria-rowindex": 1 });
  body = make("div", { class: "body", role: "rowgroup" });

  /**
   * @param {string} label The URL has the current row under it, and the order.
   * @param {Column<T>[]} columns
   * @param {object} options
   * @param {number} [options.most] How many rows are in sight at once.
   * @param {(row: T | undefined) => void} [options.select] Hears which row is the current one.
   * @param {(row: T) => void} [options.open] Hears of Enter, and of a double click.
   * @param {(row: T) => string} [options.key] Names a row in the URL, in place of its number.
   * @param {(compare?: (a: T, b: T) => number) => T[]} [options.arrange] Gives a tree's rows.
   * @param {(row: T) => Record<string, string | number>} [options.attributes]
   */
  constructor(label, columns, options = {}) {
    this.label = label;
    this.columns = columns;
    const [, sign, title] = /^([<>])(.*)$/s.exec(address.get(`${label}.sort`)) ?? [];
    const column = columns.find((each) => each.title === title);
    this.order = column && { column, sign: sign === "<" ? 1 : -1 };
    this.options = options;
    const role = options.arrange ? "treegrid" : "grid";
    this.element = make("div",
      { class: "table", role, tabindex: 0, "aria-label": label, "data-setting": label },
      this.head, this.body);
    this.most = options.most ?? 12;
    styled(this.element, { "--row": `${ROW_HEIGHT}px`, "--most": this.most });
    this.element.addEventListener("scroll", () => this.draw());
    /** @param {number} rows */
    const move = (rows) => () => this.select(
      this.shown[clamp(this.place() + rows, 0, this.shown.length - 1)]);
    onKeys(this.element, {
      ArrowDown: move(1), ArrowUp: move(-1), PageDown: move(this.most), PageUp: move(-this.most),
      End: move(Infinity), Home: move(-Infinity),
      Enter: () => this.current && options.open?.(this.current),
    });
  }

  place() {
    return this.current === undefined ? -1 : this.shown.indexOf(this.current);
  }

  /** @param {T} row */
  keyOf(row) {
    return this.options.key?.(row) ?? `${this.rows.indexOf(row)}`;
  }

  /** @param {T[]} rows */
  show(rows) {
    const wanted = address.get(this.label);
    this.rows = rows;
    this.current = !wanted ? undefined :
      this.options.key ? rows.find((row) => this.keyOf(row) === wanted) : rows[Number(wanted)];
    if (this.current) this.options.select?.(this.current);
    const isText = this.columns.map((each) => rows.length > 0 &&
      typeof each.value(rows[0]) === "string");
    const widths = this.columns.map((each, i) => each.width ??
      (isText[i] ? 12 : clamp(0.45 * each.title.length + 2, 5.25, 12)));
    const least = widths.map((rem, i) => isText[i] ? `min(${rem}rem, 44vw)` : `${rem}rem`);
    styled(this.element, {
      "--columns": widths.map((rem, i) => `minmax(${least[i]}, ${isText[i] ? 3 * rem : rem}fr)`)
        .join(" "),
      "--least": `calc(${least.join(" + ")})`,
    });
    fill(this.head, ...this.columns.map((column, i) => make("div",
      { role: "columnheader", class: isText[i] ? "text" : "", title: column.hint ?? column.title },
      button(column.title, () => this.sort(column, isText[i] ? 1 : -1)))));
    this.element.scrollTop = 0;
    this.refresh();
    if (wanted) requestAnimationFrame(() => this.bringIntoSight());
    return this;
  }

  /** @param {Column<T>} column @param {number} firstSign */
  sort(column, firstSign) {
    this.order = { column, sign: this.order?.column === column ? -this.order.sign : firstSign };
    address.step({ [`${this.label}.sort`]: `${this.order.sign > 0 ? "<" : ">"}${column.title}` });
    this.element.scrollTop = 0;
    this.refresh();
  }

  /** Missing values come last, whichever way it sorts. */
  comparison() {
    if (!this.order) return undefined;
    const { column, sign } = this.order;
    return (/** @type {T} */ a, /** @type {T} */ b) => {
      const x = column.value(a) ?? null;
      const y = column.value(b) ?? null;
      if (x === null || y === null) return Number(x === null) - Number(y === null);
      return sign * (Number(x > y) - Number(x < y));
    };
  }

  refresh() {
    const compare = this.comparison();
    this.shown = this.options.arrange?.(compare) ??
      (compare ? [...this.rows].sort(compare) : this.rows);
    [...this.head.children].forEach((cell, i) => {
      const sign = this.order?.column === this.columns[i] ? this.order.sign : 0;
      cell.setAttribute("aria-sort", ["descending", "none", "ascending"][sign + 1]);
    });
    this.element.setAttribute("aria-rowcount", `${this.shown.length + 1}`);
    this.body.style.height = `${Math.max(this.shown.length, 1) * ROW_HEIGHT}px`;
    if (this.options.select && this.place() < 0) {
      this.current = this.shown[0];
      this.options.select(this.current);
    }
    this.draw();
  }

  bringIntoSight() {
    const top = this.place() * ROW_HEIGHT;
    const room = this.element.clientHeight - this.head.offsetHeight - ROW_HEIGHT;
    this.element.scrollTop = clamp(this.element.scrollTop, top - room, top);
    this.draw();
  }

  /**
   * Makes a row the current one.
   * @param {T | undefined} row @param {"adjust" | "step" | "amend"} how For the history.
   */
  select(row, how = "adjust") {
    if (row === undefined) return;
    this.current = row;
    if (how === "adjust") address.adjust(this.label, this.keyOf(row));
    else address[how]({ [this.label]: this.keyOf(row) });
    this.bringIntoSight();
    this.options.select?.(row);
  }

  draw() {
    const top = Math.floor(this.element.scrollTop / ROW_HEIGHT);
    const first = clamp(top - 4, 0, this.shown.length - this.most);
    this.element.removeAttribute("aria-activedescendant");
    fill(this.body, ...this.shown.slice(first, first + this.most + 9).map((row, i) => {
      const id = `${this.id}-${first + i}`;
      const element = make("div", {
        role: "row", id, "aria-rowindex": first + i + 2, "aria-selected": `${row === this.current}`,
        ...this.options.attributes?.(row),
      }, ...this.columns.map((column) => tableCell(column, row)));
      if (row === this.current) this.element.setAttribute("aria-activedescendant", id);
      element.addEventListener("click", (event) => {
        // Drawing again would drop the text that a drag has just selected.
        if (event.detail === 1 && getSelection()?.isCollapsed === false) return;
        this.select(row, "step");
        if (event.detail === 2) this.options.open?.(row);
      });
      return styled(element, { top: `${(first + i) * ROW_HEIGHT}px` });
    }), !this.shown.length && make("p", "note", "Nothing to show."));
  }
}
