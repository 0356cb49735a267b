/* Tasks: the critical path, the kinds and the workers. */
import { card, figures, make, note } from "./dom.js";
import { bytes, count, counted, percent, sum, time } from "./numbers.js";
import { SERIES_COLOURS, legend, stackedBar } from "./ranking.js";
import { Table, shareColumn } from "./table.js";

/** @param {TaskFigures} kind */
function workOf(kind) {
  return kind.running?.total_ns ?? 0;
}

/** @param {Tasks} tasks */
function taskTiles(tasks) {
  const { failed, cancelled, unfinished, speedup_limit, span_ns, copies, allocations } = tasks;
  const mishaps = Object.entries({ failed, cancelled, unfinished }).filter(([, n]) => n);
  return figures("tiles", [
    ["Tasks executed", count(tasks.executed), `of ${count(tasks.submitted)} submitted` +
      mishaps.map(([what, n]) => `, ${count(n)} ${what}`).join("")],
    ["Work", time(workOf(tasks)), `done in ${time(span_ns)}`],
    ["Critical path", time(tasks.critical_path_ns), counted(tasks.critical_path_tasks, "task")],
    speedup_limit !== null && span_ns > 0 && ["Speed-up",
      `${(workOf(tasks) / span_ns).toFixed(1)}×`, `the path allows ${speedup_limit.toFixed(1)}×`],
    copies.count > 0 && ["Copies", count(copies.count), bytes(copies.bytes)],
    allocations.count > 0 && ["Allocations", count(allocations.count), bytes(allocations.bytes)],
  ]);
}

/** The work, the run and the critical path on one scale. @param {Tasks} tasks */
function pathCard(tasks) {
  const kinds = [...tasks.kinds].sort((a, b) =>
    b.critical_path_ns - a.critical_path_ns || workOf(b) - workOf(a));
  const named = kinds.slice(0, SERIES_COLOURS);
  const scale = Math.max(workOf(tasks), tasks.span_ns, tasks.critical_path_ns);
  /** @param {string} title @param {number} ns @param {(kind: TaskKind) => number} part */
  const line = (title, ns, part) => [make("span", {}, title), stackedBar([
    ...named.map((kind, colour) => ({ name: kind.name, part: part(kind), colour })),
    { name: title, part: ns - sum(named, part), colour: SERIES_COLOURS },
  ], scale), make("strong", {}, time(ns))];
  return card("Critical path", [legend(kinds.map((kind) => kind.name))], make("div", "comparison",
    ...line("All the work", workOf(tasks), workOf),
    ...line("This run", tasks.span_ns, () => 0),
    ...line("Critical path", tasks.critical_path_ns, (kind) => kind.critical_path_ns)),
  note("The critical path is the longest chain of tasks that depend on each other. ",
    "No number of workers can finish sooner."));
}

/** @param {Tasks} tasks */
function kindCards(tasks) {
  /** @type {Column<TaskKind>} */
  const name = { title: "Kind", value: (kind) => kind.name, width: 9 };
  const mishaps = /** @type {const} */ ([
    ["Failed", "failed"], ["Cancelled", "cancelled"], ["Unfinished", "unfinished"]]);
  /** @type {Column<TaskKind>[]} */
  const counts = [
    name,
    { title: "Submitted", value: (kind) => kind.submitted },
    { title: "Executed", value: (kind) => kind.executed },
    ...mishaps.filter(([, key]) => tasks[key])
      .map(([title, key]) => ({ title, value: (/** @type {TaskKind} */ kind) => kind[key] })),
    { title: "Peak waiting", value: (kind) => kind.peak_submitted },
    { title: "Peak queued", value: (kind) => kind.peak_ready },
    { title: "Work", value: workOf, format: time },
    shareColumn("Share", workOf, workOf(tasks)),
    { title: "On the path", value: (kind) => kind.critical_path_ns, format: time },
    shareColumn("Path's share", (kind) => kind.critical_path_ns, tasks.critical_path_ns),
  ];
  const times = [name];
  for (const [title, key] of /** @type {const} */ ([
    ["Waiting", "waiting"], ["Queued", "queued"], ["Running", "running"]])) {
    times.push({ title: `${title} p50`, value: (kind) => kind[key]?.p50_ns, format: time },
      { title: `${title} p99`, value: (kind) => kind[key]?.p99_ns, format: time });
  }
  times.push({ title: "Longest", value: (kind) => kind.running?.max_ns, format: time });
  return [card("Kinds", [], new Table("Kinds", counts).show(tasks.kinds).element),
    card("A task's life", [], new Table("A task's life", times).show(tasks.kinds).element,
      note("A task waits until it is ready, and is then queued until a worker starts it."))];
}

/** @param {Profile} profile */
function workerCard({ tasks, ranks }) {
  /** @param {TaskWorker} worker */
  const busy = ({ busy_ns, idle_ns }) => busy_ns / (busy_ns + idle_ns) || 0;
  /** @type {Column<TaskWorker>[]} */
  const columns = [
    { title: "Worker", value: (worker) => worker.name, width: 6 },
    { title: "Id", value: (worker) => worker.id, format: String },
    { title: "Executed", value: (worker) => worker.executed },
    { title: "Busy", value: (worker) => worker.busy_ns, format: time },
    { title: "Idle", value: (worker) => worker.idle_ns, format: time },
    { title: "Busy share", value: (it) => 100 * busy(it), format: percent, bar: busy, width: 14 },
  ];
  const place = ranks > 1 ? "rank" : "pid";
  if (tasks.workers.some((worker) => worker[place] !== tasks.workers[0][place])) {
    columns.splice(1, 0, { title: place, value: (worker) => worker[place], format: String });
  }
  return card("Workers", [], new Table("Workers", columns).show(tasks.workers).element);
}

/** @param {Page} page @returns {View} */
export function tasksView({ profile }) {
  const { tasks } = profile;
  return {
    element: make("div", "sections", taskTiles(tasks), ...tasks.notes.map((text) => note(text)),
      tasks.critical_path_ns > 0 && pathCard(tasks), ...tasks.kinds.length ? kindCards(tasks) : [],
      tasks.workers.length > 0 && workerCard(profile)),
  };
}
