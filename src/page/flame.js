/* A flame graph, with callers on top. It has elements only for the frames wide enough to see. */
import { button, fill, make, onKeys, span, styled } from "./dom.js";
import { counted, errorBar, marked, share, sum } from "./numbers.js";
import { isEstimate, lineage, searchTree } from "./tree.js";

const FRAME_HEIGHT = 23;
const NARROWEST_FRAME = 1 / 400;
const MOST_FRAMES = 3000;
const MOST_CRUMBS = 6;

/** A name keeps its colour: cool for regions, warm for functions. @param {Branch} node */
function hueOf(node) {
  let hash = 7;
  for (const letter of node.name) hash = (hash * 31 + letter.charCodeAt(0)) % 1009;
  if (/^P?MPI_/.test(node.name)) return 262 + hash % 24;
  return node.isRegion ? 196 + hash % 30 : 12 + hash % 36;
}

/** @param {Branch | null} node */
function widestFirst(node) {
  return (node?.children ?? []).filter((child) => child.weight > 0)
    .sort((a, b) => b.weight - a.weight);
}

export class Flame {
  /** @type {Map<Branch, HTMLElement>} */
  drawn = new Map();
  /** @type {ReturnType<typeof searchTree> | undefined} */
  found;
  crumbs = make("nav", { class: "crumbs", "aria-label": "Zoom" });
  graph = make("div", {
    class: "flame", tabindex: 0, role: "application",
    "aria-label": "Flame graph. Arrows move, Enter zooms in and Escape zooms out.",
  });
  readout = make("p", { class: "readout", role: "status" });
  element = make("div", {}, this.crumbs, this.graph, this.readout);

  /** @param {Tree} tree @param {(amount: number) => string} format */
  constructor(tree, format) {
    this.tree = tree;
    this.format = format;
    this.top = this.current = tree.root;
    /** @param {number} step */
    const beside = (step) => () => {
      const siblings = widestFirst(this.current.parent);
      this.select(siblings[siblings.indexOf(this.current) + step]);
    };
    onKeys(this.graph, {
      ArrowUp: () => this.select(this.current.parent),
      ArrowDown: () => this.select(widestFirst(this.current)[0]),
      ArrowLeft: beside(-1),
      ArrowRight: beside(1),
      Enter: () => this.zoom(this.current),
      Escape: () => this.zoom(tree.root),
    });
    this.graph.addEventListener("mouseleave", () => this.describe(this.current));
    this.zoom(tree.root);
  }

  /** @param {Branch} node */
  describe(node) {
    const { root } = this.tree;
    /** @param {number} amount @param {unknown} estimated */
    const figure = (amount, estimated, error = 0) => [
      marked(this.format(amount), estimated), errorBar(error),
      `(${marked(share(amount, root.weight), node.parent && (estimated || isEstimate(root)))})`,
    ].filter(Boolean).join(" ");
    const { row } = node;
    fill(this.readout, make("strong", {}, node.name), make("span", {},
      figure(node.total, isEstimate(node), row?.total_error_ns),
      node.parent && `, self ${figure(node.self, row?.self_estimated, row?.self_error_ns)}`));
  }

  /** @param {Branch | null | undefined} node */
  select(node) {
    if (!node) return;
    if (!this.drawn.has(node)) this.zoom(node);
    this.drawn.get(this.current)?.classList.remove("current");
    this.current = node;
    this.drawn.get(node)?.classList.add("current");
    this.drawn.get(node)?.scrollIntoView({ block: "nearest" });
    this.describe(node);
  }

  /** @param {Branch} node */
  zoom(node) {
    this.top = this.current = node;
    const steps = lineage(node);
    const hadFocus = this.crumbs.contains(document.activeElement);
    fill(this.crumbs, ...steps.filter((_, i) => !i || i >= steps.length - MOST_CRUMBS)
      .map((step) => button(step.name, () => this.zoom(step))));
    if (hadFocus) this.graph.focus();
    this.draw();
    this.graph.scrollTop = 0;
    this.describe(node);
  }

  /** Marks the matches, and says how many. @param {((name: string) => boolean) | null} matches */
  search(matches) {
    const found = this.found = matches ? searchTree(this.tree, matches) : undefined;
    this.draw();
    if (!found) return "";
    const outermost = sum([...found.hits], (hit) => found.below.has(hit) ? 0 : hit.weight);
    const part = marked(share(outermost, this.tree.root.weight),
      [this.tree.root, ...found.hits].some(isEstimate));
    return `${counted(found.hits.size, "frame")}, ${part}`;
  }

  /** Moves to the next match, from the widest to the narrowest. */
  nextMatch() {
    const hits = [...this.found?.hits ?? []].sort((a, b) => b.weight - a.weight);
    this.select(hits[(hits.indexOf(this.current) + 1) % hits.length]);
  }

  /** @param {Branch[]} nodes One, or several that are too narrow. @param {number} left */
  frame(nodes, left) {
    const [node] = nodes;
    const width = sum(nodes, (each) => each.weight) / (this.top.weight || NaN);
    const element = styled(make("div", "frame"), {
      left: span(left), width: span(node === this.top ? 1 : width), "--hue": hueOf(node),
      top: `${(node.depth - this.top.depth) * FRAME_HEIGHT}px`,
    });
    element.addEventListener("click", () => this.zoom(node === this.top && node.parent || node));
    this.graph.append(element);
    return element;
  }

  /** @param {Branch} node @param {number} left */
  drawFrame(node, left) {
    const element = this.frame([node], left);
    if (!(node.weight < this.top.weight / 60)) {
      fill(element, make("span", {}, node.name),
        make("small", {}, marked(this.format(node.total), isEstimate(node))));
    }
    element.title = node.name;
    element.classList.toggle("plain", !node.parent);
    element.classList.toggle("current", node === this.current);
    element.classList.toggle("hit", this.found?.hits.has(node) ?? false);
    element.addEventListener("mouseenter", () => this.describe(node));
    this.drawn.set(node, element);
  }

  /** @param {Branch[]} nodes @param {number} left */
  drawRest(nodes, left) {
    const element = this.frame(nodes, left);
    element.title = `${counted(nodes.length, "more frame")}: click for the widest`;
    element.classList.add("rest");
    element.classList.toggle("hit",
      nodes.some((node) => this.found?.hits.has(node) || this.found?.above.has(node)));
  }

  draw() {
    fill(this.graph);
    this.drawn.clear();
    this.graph.classList.toggle("searched", Boolean(this.found));
    const queue = [{ node: this.top, left: 0 }];
    for (const { node, left } of queue) {
      this.drawFrame(node, left);
      const children = widestFirst(node);
      let at = left;
      for (const [index, child] of children.entries()) {
        const width = child.weight / this.top.weight;
        if (width < NARROWEST_FRAME || queue.length >= MOST_FRAMES) {
          this.drawRest(children.slice(index), at);
          break;
        }
        queue.push({ node: child, left: at });
        at += width;
      }
    }
    const deepest = queue[queue.length - 1].node;
    const levels = deepest.depth - this.top.depth + (deepest.children.length ? 2 : 1);
    styled(this.graph, { "--levels": levels });
  }
}
