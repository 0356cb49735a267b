/* Regions and call paths as trees. They can be thousands of levels deep, so nothing recurs. */

/** @param {string} name @param {number} hash That of the path above it. */
function hashOf(name, hash) {
  for (let i = 0; i <= name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 16777619);
  return hash >>> 0;
}

/**
 * @param {string} name @param {Branch | null} parent @param {number} total @param {number} self
 * @returns {Branch}
 */
export function sprout(name, parent, total, self) {
  const depth = parent ? parent.depth + 1 : 0;
  const key = hashOf(name, parent ? parseInt(parent.key, 36) : 1).toString(36);
  const node = { name, key, parent, children: [], depth, total, self, weight: 0, kind: "region" };
  parent?.children.push(node);
  return node;
}

/**
 * Children that ran on other threads can outlast their parent, which is then widened to hold them.
 * Those that outlast it only by the error of their estimates are narrowed instead.
 * @template {Branch} T
 * @param {Tree<T>} tree
 */
function weighed(tree) {
  /** @type {Map<Branch | null, number>} What the widths of a node's children are multiplied by. */
  const scales = new Map();
  for (const node of [tree.root, ...tree.nodes].reverse()) {
    const inside = node.weight + node.self;
    node.weight = Math.max(inside - (node.row?.self_error_ns ?? 0), node.total);
    if (node.weight < inside) scales.set(node, node.weight / inside);
    if (node.parent) node.parent.weight += node.weight;
  }
  for (const node of tree.nodes) {
    const scale = scales.get(node.parent);
    if (scale === undefined) continue;
    node.weight *= scale;
    scales.set(node, scale * (scales.get(node) ?? 1));
  }
  tree.root.total = tree.root.weight;
  return tree;
}

/** @param {Region[]} rows Each before its children. @param {number[][]} distributions */
export function regionTree(rows, distributions) {
  const latest = [sprout("all", null, 0, 0)];
  const nodes = rows.map((row, index) => {
    const depth = row.path.length;
    latest[depth] = sprout(row.path[depth - 1], latest[depth - 1], row.total_ns, row.self_ns);
    if (row.start_ns !== undefined) latest[depth].key += `-${index}`; // Calls share their paths.
    return Object.assign(latest[depth], { row, bins: distributions[index] });
  });
  return weighed({ root: latest[0], nodes });
}

/** Its nodes' states are those of their own time.
 * @param {PathRow[]} rows Each before its children. */
export function pathTree(rows) {
  const latest = [sprout("all", null, 0, 0)];
  const nodes = rows.map((path) => {
    const depth = path.path.length;
    latest[depth] = sprout(path.path[depth - 1], latest[depth - 1], path.total_ns, path.self_ns);
    const own = { ...path.states };
    const above = latest[depth - 1].states ?? {};
    for (const state of Object.keys(above)) above[state] -= own[state];
    return Object.assign(latest[depth], { path, kind: path.kind, states: own });
  });
  return weighed({ root: latest[0], nodes });
}

/** Whether a node's total is an estimate. The root's is the sum of its children's.
 * @param {Branch} node */
export function isEstimate(node) {
  return (node.parent ? [node] : node.children).some(({ row }) => row?.total_estimated);
}

/** @param {NonNullable<Extras["stacks"]>} stacks
 * @param {Branch | null} regions Their root, if known. @param {number} period Of the samples. */
export function stackTree({ frames, names }, regions, period) {
  const all = [sprout("all", null, 0, 0)];
  const twins = new Map([[all[0], regions]]);
  for (const [parent, name, samples, self] of frames) {
    const node = sprout(names[name], all[parent], samples * period, self * period);
    const above = twins.get(all[parent]);
    const twin = above && childNamed(above, node.name);
    if (twin) twins.set(node, twin);
    node.kind = twin ? "region" : "function";
    all.push(node);
  }
  return weighed({ root: all[0], nodes: all.slice(1) });
}

/** @type {Map<Branch, Map<string, Branch>>} */
const childrenByName = new Map();

/** @param {Branch} node @param {string} name */
function childNamed(node, name) {
  if (!childrenByName.has(node)) {
    childrenByName.set(node, new Map(node.children.map((child) => [child.name, child])));
  }
  return childrenByName.get(node)?.get(name);
}

/** @param {Branch} root @param {string[]} path */
export function follow(root, path) {
  /** @type {Branch | undefined} */
  let node = root;
  for (const name of path) node = node && childNamed(node, name);
  return node === root ? undefined : node;
}

/** The nodes from the root down to this one. @param {Branch} node */
export function lineage(node) {
  const nodes = [node];
  for (let above = node.parent; above; above = above.parent) nodes.push(above);
  return nodes.reverse();
}

/** A path on one line, less its beginning if it is long. @param {string[]} path */
export function pathText(path, most = 6) {
  return (path.length > most ? ["…", ...path.slice(-most)] : path).join(" › ");
}

/**
 * The nodes that match, those that also have one above them, and those that lead to one.
 * @param {Tree} tree
 * @param {Matcher} matches
 */
export function searchTree(tree, matches) {
  const hits = new Set(tree.nodes.filter((node) => matches(node.name, node.kind)));
  /** @type {Set<Branch | null>} */
  const below = new Set();
  /** @type {Set<Branch>} */
  const above = new Set();
  for (const node of tree.nodes) {
    if (node.parent && (hits.has(node.parent) || below.has(node.parent))) below.add(node);
  }
  for (const hit of hits) {
    for (let node = hit.parent; node && !above.has(node); node = node.parent) above.add(node);
  }
  return { hits, below, above };
}
