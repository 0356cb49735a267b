/* The tasks: those on the critical path, and the tables of kinds and workers. */
import { card, make, note } from "./dom.js";
import { counted, time } from "./numbers.js";
import { ranking } from "./ranking.js";
import { tablesView } from "./tables_view.js";

/** @param {Page} page */
export function tasksView(page) {
  const { kinds, critical_path_ns: whole, critical_path_tasks: tasks } = page.profile.tasks;
  return make("div", "sections", whole > 0 && card("On the critical path", [],
    ranking(kinds.filter((kind) => kind.critical_path_ns > 0)
      .sort((a, b) => b.critical_path_ns - a.critical_path_ns)
      .map(({ name, critical_path_ns: part }) => ({ name, part, figure: time(part) })), whole),
    note(`Its ${counted(tasks, "task")} take ${time(whole)}, and are summed here by kind.`)),
  tablesView(page, "Tasks"));
}
