/* Functions with their times: from the tree, or from the samples of a region or a phase. */
import { shapedTree } from "./shaping.js";

/** @param {Map<string, number>} sums @param {string} name @param {number} ns */
function addUnder(sums, name, ns) {
  sums.set(name, (sums.get(name) ?? 0) + ns);
}

/** A line of Python stands between a function and those that it calls. @param {Branch} node */
function isLine(node) {
  return node.kind === "python" && /:\d+$/.test(node.name);
}

/** A call inside another of the same function counts once. @param {Page} page @returns {Scope} */
export function wholeRun(page) {
  const { root } = shapedTree(page, true).tree;
  /** @type {Map<string, TimedFunction>} */
  const byName = new Map();
  /** @type {Set<string>} */
  const open = new Set();
  /** @type {(string | [Branch, TimedFunction?])[]} A name is that of a call which ends. */
  const pending = root.children.map((node) => [node]);
  for (let next; (next = pending.pop()) !== undefined;) {
    if (typeof next === "string") {
      open.delete(next);
      continue;
    }
    const [node, caller] = next;
    let own = caller;
    if (!isLine(node) && node.kind !== "region" && node.kind !== "gpu") {
      const { name } = node;
      own = byName.get(name) ?? { name, self: 0, total: 0, callers: new Map(), callees: new Map() };
      byName.set(name, own);
      if (!open.has(name)) {
        own.total += node.total;
        if (caller) addUnder(own.callers, caller.name, node.total);
        if (caller) addUnder(caller.callees, name, node.total);
        open.add(name);
        pending.push(name);
      }
    }
    if (own) own.self += node.self;
    for (const child of node.children) pending.push([child, own]);
  }
  const functions = [...byName.values()].filter((each) => each.total > 0)
    .sort((a, b) => b.self - a.self || b.total - a.total);
  return { whole: root.total, functions, lines: page.profile.lines };
}

/** @param {Page} page @param {SampleGroup} group @returns {Scope} */
export function sampledScope({ profile: { sampling: { period_ns: period } } }, group) {
  return {
    whole: group.samples * period,
    lines: group.lines,
    functions: group.functions.map(({ name, self_samples: self, total_samples: total }) => ({
      name, self: self * period, total: total * period, callers: new Map(), callees: new Map(),
    })),
  };
}
