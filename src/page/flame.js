/* A flame graph, with callers on top. It has elements only for the frames wide enough to see. */
import { address } from "./address.js";
import { button, fill, make, onKeys, span, styled } from "./dom.js";
import { counted, errorBar, marked, share, sum } from "./numbers.js";
import { mainState } from "./shaping.js";
import { isEstimate, lineage, searchTree } from "./tree.js";

const FRAME_HEIGHT = 23;
const NARROWEST_FRAME = 1 / 400;
const MOST_FRAMES = 3000;
const MOST_CRUMBS = 6;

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
    class: "flame", tabindex: 0, role: "application", "data-setting": "zoom",
    "aria-label": "Flame graph. Arrows move, Enter zooms in and Escape zooms out.",
  });
  readout = make("p", { class: "readout", role: "status" });
  element = make("div", {}, this.crumbs, this.graph, this.readout);

  /** @param {Tree} tree @param {(amount: number) => string} format @param {() => void} zoomed */
  constructor(tree, format, zoomed, usualTop = tree.root) {
    this.zoomed = zoomed;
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
    const withKey = (/** @type {string} */ key) =>
      key ? [tree.root, ...tree.nodes].find((node) => node.key === key) : undefined;
    this.show(withKey(address.get("zoom")) ?? usualTop);
    const current = withKey(address.get("frame"));
    if (current && this.drawn.has(current)) this.point(current);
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
      figure(node.weight, isEstimate(node), row?.total_error_ns),
      node.weight > 1.001 * node.total &&
        ` with its children on other threads, of which ${this.format(node.total)} is its own span`,
      node.parent && `, self ${figure(node.self, row?.self_estimated, row?.self_error_ns)}`));
  }

  /** @param {Branch | null | undefined} node */
  select(node) {
    if (!node) return;
    if (!this.drawn.has(node)) this.zoom(node);
    address.adjust("frame", node.key);
    this.point(node);
    this.drawn.get(node)?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Branch} node */
  point(node) {
    this.drawn.get(this.current)?.classList.remove("current");
    this.current = node;
    this.drawn.get(node)?.classList.add("current");
    this.describe(node);
  }

  /** @param {Branch} node */
  zoom(node) {
    address.step({ zoom: node.key, frame: "" });
    this.show(node);
    this.zoomed();
  }

  /** @param {Branch} node */
  show(node) {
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

  /** Marks the matches, and says how many are under the top frame. @param {Matcher?} matches */
  search(matches) {
    const inside = new Set([this.top]);
    const nodes = this.tree.nodes
      .filter((node) => node.parent && inside.has(node.parent) && inside.add(node));
    if (this.top.parent) nodes.unshift(this.top);
    const found = this.found = matches ? searchTree({ root: this.top, nodes }, matches) : undefined;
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
    const state = node.kind === "gpu" ? "gpu" : mainState(node).state || node.kind;
    const element = styled(make("div", `frame state-${state}`), {
      left: span(left), width: span(node === this.top ? 1 : width),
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
        make("small", {}, marked(this.format(node.weight), isEstimate(node))));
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
