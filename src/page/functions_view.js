/* The sampled functions and lines: of the run, or of a region. */
import { button, card, chooser, fill, make, note, searchBox } from "./dom.js";
import { counted } from "./numbers.js";
import { ranking } from "./ranking.js";
import { Table, shareColumn } from "./table.js";

const MOST_NEIGHBOURS = 6;

/** Its shares are of the working threads' time. @param {Page} page @returns {SampleGroup} */
export function wholeRun({ profile: { sampling, functions, lines }, extras }) {
  const samples = Math.max(sampling.samples, extras.thread_time_ns / sampling.period_ns || 0);
  return { name: "", samples, functions, lines };
}

/** @param {string} file @param {Maybe} line */
function placeText(file, line) {
  return `${file.slice(file.lastIndexOf("/") + 1)}:${line}`;
}

/** @param {SampleGroup} group @param {Table<HotFunction>["options"]} options */
function functionTable(group, options) {
  /** @type {Column<HotFunction>[]} */
  const columns = [
    { title: "Function", value: (each) => each.name },
    { title: "Self samples", value: (each) => each.self_samples },
    shareColumn("Self", (each) => each.self_samples, group.samples),
    { title: "Samples", value: (each) => each.total_samples, hint: "With all that it calls" },
    shareColumn("Total", (each) => each.total_samples, group.samples),
  ];
  return new Table("Functions", columns, options).show(group.functions);
}

/** @param {Page} page @param {SampleGroup} group */
function lineCard(page, group) {
  /** @type {Column<HotLine>[]} */
  const columns = [
    {
      title: "Line", value: (each) => `${each.file}:${each.line}`,
      draw: (each) => placeText(each.file, each.line),
    },
    { title: "Function", value: (each) => each.function, width: 20 },
    { title: "Samples", value: (each) => each.samples },
    shareColumn("Share", (each) => each.samples, group.samples),
  ];
  const table = new Table("Lines", columns,
    { open: (line) => page.go("functions", line.function) });
  return card("Hot lines", [], group.lines.length ? table.show(group.lines).element :
    note("No sample has a source line. For those, build with -g or install debug symbols."));
}

/** Its callers, callees and lines, over the whole run. @param {Page} page @param {string} name */
function functionDetails(page, name) {
  const { functions, lines } = page.profile;
  const own = functions.find((each) => each.name === name);
  const callees = functions.flatMap((callee) => (callee.callers ?? [])
    .filter((caller) => caller.name === name)
    .map(({ samples }) => ({ name: callee.name, samples })));
  const places = lines.filter((line) => line.function === name)
    .map(({ file, line, samples }) => ({ name: placeText(file, line), samples }));
  /** @param {string} title @param {Sampled[]} items */
  const list = (title, items) => items.length > 0 && make("div", {}, make("h3", {}, title), ranking(
    [...items].sort((a, b) => b.samples - a.samples).slice(0, MOST_NEIGHBOURS).map((item) => ({
      name: item.name, part: item.samples, figure: counted(item.samples, "sample"),
      open: items === places ? undefined : () => page.go("functions", item.name),
    })), own?.total_samples ?? 0));
  return card(name, [button("Find in the flame graph", () => page.go("flame", name))],
    make("div", "halves", list("Called by", own?.callers ?? []), list("Calls", callees),
      list("Its own lines", places)),
    note(`Shares are of its ${counted(own?.total_samples ?? 0, "sample")} in the whole run.`));
}

/** @param {Page} page @returns {View} */
export function functionsView(page) {
  const [holder, details, lines] = [make("div"), make("div"), make("div")];
  /** @type {Table<HotFunction>} */
  let table;
  /** @type {HotFunction[]} */
  let all;
  const box = searchBox("Filter",
    (matches) => table.show(all.filter((each) => matches?.(each.name) ?? true)));
  /** @type {[string, SampleGroup][]} */
  const groups = [["The whole run", wholeRun(page)]];
  for (const group of page.profile.sampled_regions) groups.push([`In ${group.name}`, group]);
  const scope = chooser("Region", groups, (group) => {
    box.value = "";
    all = group.functions;
    table = functionTable(group,
      { select: ({ name }) => fill(details, functionDetails(page, name)) });
    fill(holder, table.element);
    fill(lines, lineCard(page, group));
  });
  return {
    element: make("div", "sections", card("Hot functions", [scope, box], holder), details, lines),
    reveal(name) {
      scope.selectedIndex = 0;
      scope.dispatchEvent(new Event("change"));
      table.select(all.find((each) => each.name === name));
      table.element.focus();
    },
  };
}
