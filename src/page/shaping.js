/* The one tree as the user has asked for it: over a stretch, by a weight, and from either end. */
import { address } from "./address.js";
import { chosen, switcher } from "./controls.js";
import { bytes, sum, time } from "./numbers.js";
import { sprout } from "./tree.js";

const DEEPEST_CALLER = 64;
/** @type {[string, boolean][]} */
const DIRECTIONS = [["Top-down", false], ["Bottom-up", true]];

/** The first bin and the one after the last, or null for the whole run. @param {Page} page */
export function stretchOf({ profile, extras }) {
  const count = extras.tree_bins ? profile.history?.bins.length ?? 0 : 0;
  const [from, to] = [Number(address.get("from")), Math.min(Number(address.get("to")), count)];
  return Number.isInteger(from) && from >= 0 && to > from ? { from, to } : null;
}

/** Each node's own time in each state. @param {Page} page @returns {(node: Branch) => Counters} */
function ownStates(page) {
  const [stretch, cells = []] = [stretchOf(page), page.extras.tree_bins];
  if (!stretch) return (node) => node.states ?? {};
  /** @type {Map<Branch, number>} */
  const inside = new Map();
  for (let i = 0; i < cells.length; i += 3) {
    const node = page.stacks.nodes[cells[i]];
    if (cells[i + 1] < stretch.from || cells[i + 1] >= stretch.to) continue;
    inside.set(node, (inside.get(node) ?? 0) + 1000 * cells[i + 2]);
  }
  return (node) => Object.fromEntries(Object.entries(node.states ?? {})
    .map(([state, ns]) => [state, ns * (inside.get(node) ?? 0) / node.self || 0]));
}

/** @param {(row: PathRow | undefined) => number} amount One that includes the children. */
function ownPart(amount) {
  return (/** @type {Branch} */ node) =>
    Math.max(amount(node.path) - sum(node.children, (child) => amount(child.path)), 0);
}

/** The weights that there is data for. @param {Page} page @returns {[string, Weight][]} */
function weightsOf(page) {
  const all = (/** @type {Counters} */ states) => sum(Object.values(states), (ns) => ns);
  const rows = page.stacks.nodes.flatMap((node) => node.path ?? []);
  /** @type {[string, Weight, boolean][]} */
  const weights = [
    ["Time", { format: time, own: (node, states) => node.states ? all(states) : node.self }, true],
    ["Waiting", { format: time, own: (_, states) => all(states), leaves: ["user", "kernel"] },
      rows.length > 0],
    ["Memory", { format: bytes, own: ownPart((row) => row?.heap?.peak_bytes ?? 0), isWhole: true },
      rows.some((row) => row.heap?.peak_bytes)],
    ["GPU time", { format: time, own: ownPart((row) => row?.gpu_ns ?? 0), isWhole: true },
      rows.some((row) => row.gpu_ns)],
  ];
  return weights.filter(([, , has]) => has).map(([title, weight]) => [title, weight]);
}

/** @param {Branch} node @param {number} amount @param {Counters} states */
function addTo(node, amount, states) {
  node.weight = node.total += amount;
  node.states ??= {};
  for (const state in states) node.states[state] = (node.states[state] ?? 0) + states[state];
}

/** @typedef {{ node: Branch, amount: number, states: Counters }} Own */

/** @param {Own[]} owns Each after its parent. @param {boolean} keepsEmpty */
function topDown(owns, keepsEmpty) {
  const root = sprout("all", null, 0, 0);
  /** @type {Map<Branch | null, Branch>} */
  const copies = new Map();
  const nodes = owns.map(({ node, amount, states }) => {
    const copy = sprout(node.name, copies.get(node.parent) ?? root, 0, amount);
    copies.set(node, Object.assign(copy, { kind: node.kind, path: node.path }));
    addTo(copy, amount, states);
    return copy;
  });
  for (const node of [...nodes].reverse()) {
    addTo(node.parent ?? root, node.total, node.states ?? {});
  }
  const isKept = (/** @type {Branch} */ node) => keepsEmpty || node.total > 0;
  for (const node of [root, ...nodes]) {
    node.children = node.children.filter(isKept).sort((a, b) => b.total - a.total);
  }
  return { root, nodes: nodes.filter(isKept) };
}

/** Each node's children are its callers. @param {Own[]} owns */
function bottomUp(owns) {
  const root = sprout("all", null, 0, 0);
  /** @type {Map<string, Branch>} */
  const known = new Map();
  for (const { node, amount, states } of owns.filter((own) => own.amount > 0)) {
    let at = root;
    addTo(root, amount, states);
    for (let from = node; from.parent && at.depth < DEEPEST_CALLER; from = from.parent) {
      const key = `${at.key} ${at.depth} ${from.name}`;
      at = known.get(key) ?? Object.assign(sprout(from.name, at, 0, 0), { kind: from.kind });
      known.set(key, at);
      addTo(at, amount, states);
    }
    at.self += amount;
  }
  const nodes = [...known.values()];
  for (const node of [root, ...nodes]) node.children.sort((a, b) => b.total - a.total);
  return { root, nodes };
}

/** Its nodes' states include their children's. @param {Page} page */
export function shapedTree(page, byTimeAlone = false) {
  const weight = chosen("Weight", weightsOf(page).slice(0, byTimeAlone ? 1 : undefined));
  const isUpward = !byTimeAlone && chosen("Direction", DIRECTIONS);
  const statesOf = weight.isWhole ? (/** @type {Branch} */ node) => node.states ?? {} :
    ownStates(page);
  const owns = page.stacks.nodes.map((node) => {
    const states = { ...statesOf(node) };
    for (const state of weight.leaves ?? []) delete states[state];
    return { node, amount: weight.own(node, states), states };
  });
  const isPlain = !stretchOf(page) && !weight.isWhole && !weight.leaves;
  return { tree: isUpward ? bottomUp(owns) : topDown(owns, isPlain), weight, isUpward, isPlain };
}

/** @param {Page} page @param {() => void} changed */
export function shapingTools(page, changed) {
  return [switcher("Weight", weightsOf(page), changed), switcher("Direction", DIRECTIONS, changed)];
}

/** The state that has most of a node's time, if it has any. @param {Branch} node */
export function mainState({ states = {} }) {
  const [state, ns] = Object.entries(states).reduce((a, b) => b[1] > a[1] ? b : a, ["", 0]);
  return { state, part: ns / sum(Object.values(states), (each) => each) };
}
