/* The functions and lines of the run, of a region or of a phase. */
import { chooser, chosen, matcher, searchBox } from "./controls.js";
import { button, card, fill, make, note } from "./dom.js";
import { sampledScope, wholeRun } from "./functions.js";
import { historyCard } from "./history.js";
import { count, time } from "./numbers.js";
import { ranking } from "./ranking.js";
import { Table, shareColumn } from "./table.js";

/** @param {HotLine} line */
function placeText({ file, line }) {
  return `${file.slice(file.lastIndexOf("/") + 1)}:${line}`;
}

/** @param {Page} page @param {string} name */
function findInFlame(page, name) {
  page.go("flame", { Search: `"${name}"`, function: name, Source: "Sampled stacks" });
}

/** @param {Page} page @param {Scope} scope */
function lineCard(page, { lines, whole }) {
  const period = page.profile.sampling.period_ns;
  /** @type {Column<HotLine>[]} */
  const columns = [
    { title: "Line", value: (each) => `${each.file}:${each.line}`, draw: placeText },
    { title: "CPU time", value: (each) => each.samples * period, format: time },
    shareColumn("Share", (each) => each.samples * period, whole),
    { title: "Function", value: (each) => each.function, width: 20 },
  ];
  const table = new Table("Lines", columns,
    { open: (line) => page.go("functions", { Functions: line.function, Filter: "" }) });
  return card("Hot lines", [], lines.length ? table.show(lines).element :
    note("No sample has a source line. For those, build with -g or install debug symbols."));
}

/** A function's lines in their order, among their neighbours.
 * @param {Page} page @param {HotLine[]} lines */
function listing({ profile, extras }, lines) {
  const period = profile.sampling.period_ns;
  const whole = lines.reduce((ns, line) => ns + line.samples * period, 0);
  return [...new Set(lines.map((line) => line.file))].map((file) => {
    const own = new Map(lines.filter((line) => line.file === file)
      .map((each) => [each.line, each]));
    const text = new Map(extras.sources?.find((source) => source.file === file)?.lines);
    const numbers = [...new Set([...own.keys()].flatMap((at) =>
      [-2, -1, 0, 1, 2].map((step) => at + step).filter((each) => each === at || text.has(each))))];
    return make("div", "listing", make("h3", {}, file), ranking(numbers.sort((a, b) => a - b)
      .map((number) => {
        const ns = (own.get(number)?.samples ?? 0) * period;
        const name = `${`${number}`.padStart(5)}  ${text.get(number) ?? ""}`;
        return { name, part: ns, figure: ns ? time(ns) : "" };
      }), whole));
  });
}

/** @param {Page} page @param {Scope} scope @param {TimedFunction} own */
function functionDetails(page, scope, own) {
  const lines = scope.lines.filter((line) => line.function === own.name);
  /** @param {string} title @param {Map<string, number>} sums */
  const list = (title, sums) => sums.size > 0 && make("div", { "aria-label": title },
    make("h3", {}, title), ranking([...sums].sort((a, b) => b[1] - a[1]).map(([name, ns]) => ({
      name, part: ns, figure: time(ns),
      open: () => page.go("functions", { Functions: name, Filter: "" }),
    })), own.total));
  return card(own.name, [button("Find in the flame graph", () => findInFlame(page, own.name))],
    note(`It has ${time(own.total)}, of which ${time(own.self)} is its own.`),
    make("div", "halves", list("Called by", own.callers), list("Calls", own.callees)),
    ...listing(page, lines),
    lines.length > 0 && !page.extras.sources &&
      note("For the text of these lines, write the page with takt report --source."));
}

/** @param {Page} page @returns {[string, () => Scope][]} */
function scopesOf(page) {
  /** @param {string} kind @param {SampleGroup[]} groups @returns {[string, () => Scope][]} */
  const scopes = (kind, groups) => groups.filter((group) => group.samples)
    .map((group) => [`In ${kind} ${group.name}`, () => sampledScope(page, group)]);
  return [["The whole run", () => wholeRun(page)], ...scopes("phase", page.profile.phases),
    ...scopes("region", page.profile.sampled_regions)];
}

/** @param {Page} page */
export function functionsView(page) {
  const [holder, details, lines] = [make("div"), make("div"), make("div")];
  const scopes = scopesOf(page);
  /** @type {() => void} */
  let filter;
  function draw() {
    const scope = chosen("Scope", scopes)();
    /** @type {Table<TimedFunction>} */
    const table = new Table("Functions", [
      { title: "Function", value: (each) => each.name },
      { title: "Self", value: (each) => each.self, format: time },
      shareColumn("Self share", (each) => each.self, scope.whole),
      { title: "Total", value: (each) => each.total, format: time, hint: "With all that it calls" },
      shareColumn("Total share", (each) => each.total, scope.whole),
    ], {
      key: (each) => each.name,
      select: (each) => fill(details, each && functionDetails(page, scope, each)),
      open: (each) => findInFlame(page, each.name),
    });
    filter = () => {
      const matches = matcher("Filter");
      table.show(scope.functions.filter((each) => matches?.(each.name) ?? true));
    };
    filter();
    fill(holder, table.element);
    fill(lines, lineCard(page, scope));
  }
  draw();
  const { samples, period_ns: period } = page.profile.sampling;
  return make("div", "sections", historyCard(page),
    card("Hot functions", [chooser("Scope", scopes, draw), searchBox("Filter", () => filter())],
      holder, note(`CPU times are from ${count(samples)} samples, one for each ${time(period)}.`)),
    details, lines);
}
