/* A tree as a table, whose rows fold and can be searched. */
import { address } from "./address.js";
import { matcher, searchBox } from "./controls.js";
import { button, make, onKeys, styled } from "./dom.js";
import { Table } from "./table.js";
import { lineage, searchTree } from "./tree.js";

const MOST_ROWS_UNFOLDED = 200;
const DEEPEST_INDENT = 16;

/** The filter and the buttons for whichever outline is shown. @param {() => Outline<any>} shown */
export function outlineTools(shown) {
  return [searchBox("Filter", () => shown().search()),
    button("Expand all", () => shown().foldAll("none")),
    button("Collapse all", () => shown().foldAll("all"))];
}

/** @template {Branch} T */
export class Outline {
  /** The keys of the rows that are not as `usual` has them. */
  turned = new Set(address.get("turned").split(".").filter(Boolean));
  usual = address.get("folded");
  /** @type {Set<Branch>} Those that are open to show a match or the current row. */
  opened = new Set();
  /** @type {ReturnType<typeof searchTree> | undefined} */
  found;

  /**
   * @param {string} noun @param {Tree<T>} tree @param {Column<T>[]} columns Those after the names.
   * @param {(node: T | undefined) => void} [select]
   */
  constructor(noun, tree, columns, select) {
    this.tree = tree;
    const wanted = address.get(`${noun}s`);
    const current = tree.nodes.find((node) => node.key === wanted);
    this.find(current);
    /** @type {Table<T>} */
    this.table = new Table(`${noun}s`, [
      { title: noun, value: (node) => node.name, draw: (node) => this.label(node), width: 22 },
      ...columns,
    ], {
      most: 15,
      arrange: (compare) => this.arrange(compare),
      select,
      key: (node) => node.key,
      open: (node) => this.fold(node, !this.isFolded(node)),
      attributes: (node) => ({
        "aria-level": node.depth,
        ...node.children.length ? { "aria-expanded": `${!this.isFolded(node)}` } : {},
      }),
    });
    onKeys(this.table.element, { ArrowLeft: () => this.leave(), ArrowRight: () => this.enter() });
    this.table.show(tree.nodes);
  }

  /** @param {T} node */
  label(node) {
    const twisty = make("span", "twisty");
    twisty.addEventListener("click", (event) => {
      event.stopPropagation();
      this.fold(node, !this.isFolded(node));
    });
    return styled(
      make("span", "label", twisty,
        make(this.found?.hits.has(node) ? "mark" : "span", {}, node.name),
        node.row?.open && make("span", "badge", "open")),
      { "padding-left": `${Math.min(node.depth - 1, DEEPEST_INDENT)}em` });
  }

  /** @param {(a: T, b: T) => number} [compare] */
  arrange(compare) {
    const { found } = this;
    const rows = [];
    const pending = [this.tree.root];
    for (let node; (node = pending.pop());) {
      if (node.parent) rows.push(/** @type {T} */ (node));
      if (this.isFolded(node)) continue;
      const children = /** @type {T[]} */ (node.children.filter((child) =>
        !found || found.hits.has(child) || found.above.has(child) || found.below.has(child)));
      if (compare) children.sort(compare);
      for (const child of children.reverse()) pending.push(child);
    }
    return rows;
  }

  /** @param {Branch} node */
  isFolded(node) {
    const usually = this.usual ? this.usual === "all" :
      this.tree.nodes.length > MOST_ROWS_UNFOLDED && node.weight < this.tree.root.weight / 10;
    return node.parent !== null && !this.opened.has(node) && usually !== this.turned.has(node.key);
  }

  /** @param {Branch} node @param {boolean} shut */
  fold(node, shut) {
    this.opened.delete(node);
    if (this.isFolded(node) !== shut && !this.turned.delete(node.key)) this.turned.add(node.key);
    address.adjust("turned", [...this.turned].join("."));
    this.table.refresh();
  }

  /** @param {"all" | "none"} which */
  foldAll(which) {
    this.usual = which;
    this.turned.clear();
    this.opened.clear();
    address.step({ folded: which, turned: "" });
    this.table.refresh();
  }

  leave() {
    const node = this.table.current;
    if (node?.children.length && !this.isFolded(node)) this.fold(node, true);
    else if (node?.parent?.parent) this.table.select(/** @type {T} */ (node.parent));
  }

  enter() {
    const node = this.table.current;
    if (!node?.children.length) return;
    if (this.isFolded(node)) this.fold(node, false);
    else this.table.select(this.table.shown[this.table.place() + 1]);
  }

  /** @param {Branch} [current] */
  find(current) {
    const matches = matcher("Filter");
    this.found = matches ? searchTree(this.tree, matches) : undefined;
    this.opened = new Set([...this.found?.above ?? [],
      ...current?.parent ? lineage(current.parent) : []]);
  }

  search() {
    this.find();
    this.table.element.scrollTop = 0;
    this.table.refresh();
    this.table.select(this.table.shown.find((node) => this.found?.hits.has(node)), "amend");
  }
}
