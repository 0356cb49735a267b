/* A tree as a table, whose rows fold and can be searched. */
import { make, onKeys, styled } from "./dom.js";
import { Table } from "./table.js";
import { lineage, searchTree } from "./tree.js";

const MOST_ROWS_UNFOLDED = 200;
const DEEPEST_INDENT = 16;

/** @template {Branch} T */
export class Outline {
  /** @type {Set<Branch>} */
  folded = new Set();
  /** @type {ReturnType<typeof searchTree> | undefined} */
  found;

  /**
   * @param {string} noun @param {Tree<T>} tree @param {Column<T>[]} columns Those after the names.
   * @param {(node: T) => void} [select]
   */
  constructor(noun, tree, columns, select) {
    this.tree = tree;
    if (tree.nodes.length > MOST_ROWS_UNFOLDED) {
      this.folded = new Set(tree.nodes.filter((node) => node.weight < tree.root.weight / 10));
    }
    /** @type {Table<T>} */
    this.table = new Table(`${noun}s`, [
      { title: noun, value: (node) => node.name, draw: (node) => this.label(node), width: 15 },
      ...columns,
    ], {
      most: 15,
      arrange: (compare) => this.arrange(compare),
      select,
      open: (node) => this.fold(node, !this.folded.has(node)),
      attributes: (node) => ({
        "aria-level": node.depth,
        ...node.children.length ? { "aria-expanded": `${!this.folded.has(node)}` } : {},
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
      this.fold(node, !this.folded.has(node));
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
      if (this.folded.has(node)) continue;
      const children = /** @type {T[]} */ (node.children.filter((child) =>
        !found || found.hits.has(child) || found.above.has(child) || found.below.has(child)));
      if (compare) children.sort(compare);
      for (const child of children.reverse()) pending.push(child);
    }
    return rows;
  }

  /** @param {Branch} node @param {boolean} shut */
  fold(node, shut) {
    if (shut) this.folded.add(node);
    else this.folded.delete(node);
    this.table.refresh();
  }

  /** @param {boolean} shut */
  foldAll(shut) {
    this.folded = new Set(shut ? this.tree.nodes : []);
    this.table.refresh();
  }

  leave() {
    const node = this.table.current;
    if (node?.children.length && !this.folded.has(node)) this.fold(node, true);
    else if (node?.parent?.parent) this.reveal(node.parent);
  }

  enter() {
    const node = this.table.current;
    if (!node?.children.length) return;
    if (this.folded.has(node)) this.fold(node, false);
    else this.table.select(this.table.shown[this.table.place() + 1]);
  }

  /** @param {((name: string) => boolean) | null} matches */
  search(matches) {
    this.found = matches ? searchTree(this.tree, matches) : undefined;
    for (const node of this.found?.above ?? []) this.folded.delete(node);
    this.table.element.scrollTop = 0;
    this.table.refresh();
  }

  /** @param {Branch} node */
  reveal(node) {
    for (const above of lineage(node).slice(0, -1)) this.folded.delete(above);
    this.table.refresh();
    this.table.select(/** @type {T} */ (node));
    this.table.element.focus();
  }
}
