/* GPUs: their kernels and copies, and why sampled warps stalled. */
import { card, chooser, figures, fill, make, note } from "./dom.js";
import { placeText } from "./functions_view.js";
import { bytes, counted, share, sum, time } from "./numbers.js";
import { legend, ranking, stackedBar } from "./ranking.js";
import { Table, shareColumn } from "./table.js";
import { pathText } from "./tree.js";

/** @param {GpuWork[]} work */
function workCard(work) {
  /** @type {Column<GpuWork>[]} */
  const columns = [
    { title: "Name", value: (row) => row.name, width: 16 },
    { title: "Kind", value: (row) => row.kind, width: 5 },
    { title: "Launched in", value: (row) => pathText(row.path, 3) },
    { title: "GPU time", value: (row) => row.total_ns, format: time },
    shareColumn("Share", (row) => row.total_ns, sum(work, (row) => row.total_ns)),
    { title: "Calls", value: (row) => row.calls },
    { title: "Shortest", value: (row) => row.min_ns, format: time },
    { title: "Longest", value: (row) => row.max_ns, format: time },
    { title: "Bytes", value: (row) => row.bytes || null, format: bytes },
  ];
  const rows = [...work].sort((a, b) => b.total_ns - a.total_ns);
  return card("Kernels and copies", [], new Table("GPU work", columns).show(rows).element);
}

/** @param {Gpu} gpu @param {GpuPhase} phase */
function stallTables(gpu, phase) {
  const reasons = phase.stalls.map((stall) => stall.name);
  /** @type {Column<Stalled>[]} */
  const common = [
    { title: "Samples", value: (row) => row.samples },
    shareColumn("Share", (row) => row.samples, phase.samples),
    {
      title: "Stall reasons", value: (row) => row.stalls[0]?.name ?? "",
      draw: (row) => stackedBar(row.stalls.map(({ name, samples }) =>
        ({ name, part: samples, colour: reasons.indexOf(name) })), row.samples),
    },
  ];
  const details = make("div", "sections");
  /** @param {GpuFunction} kernel */
  function select(kernel) {
    /** @type {Column<GpuLine>} */
    const place = {
      title: "Line",
      value: ({ file, line, offset }) =>
        file ? placeText(file, line) : `+0x${offset?.toString(16)}`,
    };
    fill(details, make("div", {}, make("h3", {}, `Why ${kernel.name} stalled`),
      ranking(kernel.stalls.map(({ name, samples }) => ({
        name, part: samples, figure: counted(samples, "sample"), remark: gpu.stall_reasons[name],
      })), kernel.samples)),
    new Table("GPU lines", [place, ...common]).show(kernel.lines).element);
  }
  /** @type {Column<GpuFunction>[]} */
  const columns = [{ title: "Function", value: (row) => row.name }, ...common];
  return [legend(reasons),
    new Table("GPU functions", columns, { most: 8, select }).show(phase.functions).element, details,
    note(phase.name !== null && `${phase.name}: `,
      `${counted(phase.samples, "sample")}, each of one warp. `,
      `${share(phase.dropped_samples, phase.samples)} were dropped, and `,
      `${share(phase.non_user_samples, phase.samples)} fell in CUDA's own kernels.`)];
}

/** @param {Gpu} gpu */
function stallCard(gpu) {
  const holder = make("div", "sections");
  return card("Stalls", [chooser("Phase",
    gpu.phases.map((phase) => [phase.name ?? "Outside phases", phase]),
    (phase) => fill(holder, ...stallTables(gpu, phase)))], holder);
}

/** @param {Page} page @returns {View} */
export function gpuView({ profile }) {
  const gpu = /** @type {Gpu} */ (profile.gpu);
  return {
    element: make("div", "sections",
      figures("tiles", gpu.devices.map(({ id, busy_ns, idle_ns }) => [`GPU ${id}`,
        `${share(busy_ns, busy_ns + idle_ns)} busy`,
        `${time(busy_ns)}, idle for ${time(idle_ns)}`])),
      workCard(gpu.work), gpu.phases.length > 0 && stallCard(gpu)),
  };
}
