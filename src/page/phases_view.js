/* The phases, and the functions of two of them side by side. */
import { chooser, chosen } from "./controls.js";
import { card, fill, make } from "./dom.js";
import { count, time } from "./numbers.js";
import { Table, shareColumn } from "./table.js";

/** @typedef {{ title: string, name: string, whole: number, amounts: Map<string, number> }} Side */

/** @param {string} noun @param {Side[]} sides @param {(amount: number) => string} format
 * @param {(name: string) => void} open */
function sideBySide(noun, sides, format, open) {
  const names = [...new Set(sides.flatMap((side) => [...side.amounts.keys()]))];
  /** @type {Column<string>[]} */
  const columns = sides.flatMap(({ title, name, whole, amounts }) => {
    const value = (/** @type {string} */ each) => amounts.get(each) ?? 0;
    return [{ title: `${title}: ${name}`, value, format, width: 9 },
      shareColumn(`Share of ${title}`, value, whole)];
  });
  return names.length > 0 && new Table(`${noun}s`, [{ title: noun, value: String }, ...columns],
    { open }).show(names).element;
}

/** @param {Page} page */
export function phasesView(page) {
  const { phases, gpu, sampling: { period_ns: period } } = page.profile;
  const onGpu = (/** @type {Phase} */ { name }) => gpu?.phases.find((each) => each.name === name);
  /** @type {[string, Phase][]} */
  const options = phases.map((phase) => [phase.name, phase]);
  const second = Math.min(phases.length - 1, 1);
  const holder = make("div", "sections");
  function draw() {
    const pair = [...new Set([chosen("A", options), chosen("B", options, second)])];
    /** @param {(phase: Phase) => [number, [string, number][]]} read */
    const sides = (read) => pair.map((phase, i) => ({
      title: "AB"[i], name: phase.name, whole: read(phase)[0], amounts: new Map(read(phase)[1]),
    }));
    /** @param {string} name */
    function open(name) {
      const phase = pair.find((each) => each.functions.some((own) => own.name === name));
      page.go("functions", { Scope: `In phase ${phase?.name}`, Functions: name });
    }
    fill(holder,
      sideBySide("Function", sides(({ samples, functions }) => [samples * period,
        functions.map((each) => [each.name, each.self_samples * period])]), time, open),
      sideBySide("GPU function", sides((phase) => [onGpu(phase)?.samples ?? 0,
        onGpu(phase)?.functions.map((each) => [each.name, each.samples]) ?? []]), count,
      () => page.go("gpu")));
  }
  draw();
  /** @type {Column<Phase>[]} */
  const columns = [
    { title: "Phase", value: (phase) => phase.name },
    { title: "Times", value: (phase) => phase.count },
    { title: "Open for", value: (phase) => phase.duration_ns, format: time },
    { title: "CPU time", value: (phase) => phase.samples * period, format: time },
    { title: "GPU samples", value: (phase) => onGpu(phase)?.samples },
  ];
  return make("div", "sections",
    card("Phases", [], new Table("Phases", columns.slice(0, gpu ? 5 : 4)).show(phases).element),
    card("Each function's own time",
      [chooser("A", options, draw), chooser("B", options, draw, second)], holder));
}
