/* The page's frame: it reads the data, and builds the view that the URL asks for. */
import { accountView } from "./account_view.js";
import { address } from "./address.js";
import { button, fill, make, note, onKeys } from "./dom.js";
import { flameSources, flameView } from "./flame_view.js";
import { functionsView } from "./functions_view.js";
import { stretchBar } from "./history.js";
import { phasesView } from "./phases_view.js";
import { ranksView } from "./ranks_view.js";
import { regionsView } from "./regions_view.js";
import { studyView } from "./study_view.js";
import { summaryView } from "./summary_view.js";
import { tableCard, tablesView } from "./tables_view.js";
import { tasksView } from "./tasks_view.js";
import { pathTree, regionTree, stackTree } from "./tree.js";

const FOLLOW_STRETCHES = ["summary", "flame", "account", "functions"];

/** @param {string} id */
function blockText(id) {
  return document.getElementById(id)?.textContent ?? "";
}

/** The views that there is data for. @param {Page} page */
function viewsOf(page) {
  const { regions, phases, by_rank } = page.profile;
  const tabs = new Set(page.extras.tables.map((table) => table.tab));
  const drawn = [
    { id: "summary", title: "Summary", build: summaryView, has: true },
    { id: "flame", title: "Flame graph", build: flameView, has: flameSources(page).length },
    { id: "account", title: "Account", build: accountView, has: !page.extras.stacks },
    { id: "regions", title: "Regions", build: regionsView, has: regions.length },
    { id: "functions", title: "Functions", build: functionsView, has: page.stacks.root.total },
    { id: "phases", title: "Phases", build: phasesView, has: phases.length },
    { id: "ranks", title: "Ranks", build: ranksView, has: by_rank },
    { id: "tasks", title: "Tasks", build: tasksView, has: tabs.has("Tasks") },
  ].filter((view) => view.has);
  for (const { title } of [...drawn, { title: "Placement" }]) tabs.delete(title);
  return [...drawn, ...[...tabs].map((title) =>
    ({ id: title.toLowerCase(), title, build: () => tablesView(page, title) }))];
}

function themeButton() {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  const element = button("", () => paint(!document.documentElement.classList.contains("dark")));
  /** @param {boolean} dark */
  function paint(dark) {
    document.documentElement.classList.toggle("dark", dark);
    fill(element, dark ? "Light" : "Dark");
  }
  preference.addEventListener("change", () => paint(preference.matches));
  paint(preference.matches);
  return element;
}

function saveJson() {
  const file = new Blob([blockText("report")], { type: "application/json" });
  make("a", { href: URL.createObjectURL(file), download: "takt-report.json" }).click();
}

/** @param {Page} page @param {HTMLElement[]} tabs */
function masthead({ profile, extras }, tabs) {
  const began = new Date(extras.began_ns / 1e6).toISOString().slice(0, 16).replace("T", " ");
  return make("header", "masthead",
    make("div", "title", make("span", "logo", "takt"),
      make("h1", { title: profile.command }, profile.command),
      !profile.complete && make("span", "badge", "partial"),
      extras.began_ns > 0 && make("time", "faint", `${began} UTC`),
      button("Save JSON", saveJson), themeButton()),
    make("div", { class: "tabs", role: "tablist" }, ...tabs));
}

/** @param {Profile} profile @param {Extras} extras */
function start(profile, extras) {
  const regions = regionTree(profile.regions, extras.distributions[0]);
  const stacks = !extras.stacks ? pathTree(profile.tree ?? []) : stackTree(extras.stacks,
    extras.of_samples ? null : regions.root, profile.sampling.period_ns);
  /** @type {Page} */
  const page = { profile, extras, regions, stacks, go };
  const panel = make("main", { role: "tabpanel" });
  const views = viewsOf(page).map((view, index) => {
    const tab = button(view.title, () => go(view.id));
    tab.setAttribute("role", "tab");
    onKeys(tab, { ArrowLeft: () => turnTo(index - 1), ArrowRight: () => turnTo(index + 1) });
    return { ...view, tab };
  });

  function show() {
    const shown = views.find((view) => view.id === address.view) ?? views[0];
    address.view = shown.id;
    for (const { tab } of views) {
      tab.setAttribute("aria-selected", `${tab === shown.tab}`);
      tab.tabIndex = tab === shown.tab ? 0 : -1;
    }
    if (views.some(({ tab }) => tab === document.activeElement)) shown.tab.focus();
    panel.setAttribute("aria-label", shown.title);
    fill(panel, stretchBar(page, FOLLOW_STRETCHES.includes(shown.id)), shown.build(page));
  }

  /** @type {Page["go"]} */
  function go(id, settings = {}) {
    const [top, stays] = [scrollY, id === address.view];
    address.step(settings, id);
    show();
    scrollTo(0, stays ? top : 0);
    for (const subject of panel.querySelectorAll("[data-setting]")) {
      if (!(subject instanceof HTMLElement)) continue;
      if (settings[subject.dataset.setting ?? ""]) subject.focus();
    }
  }

  /** @param {number} index */
  function turnTo(index) {
    const view = views[(index + views.length) % views.length];
    view.tab.focus();
    go(view.id);
  }

  addEventListener("popstate", () => {
    address.read();
    show();
  });
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    const typing = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    if (typing || event.ctrlKey || event.altKey || event.metaKey) return;
    const box = panel.querySelector("input");
    if (key === "/" && box) box.focus();
    else if (views[Number(key) - 1]) turnTo(Number(key) - 1);
    else return;
    event.preventDefault();
  });
  document.title = `${profile.command} · takt`;
  document.body.prepend(masthead(page, views.map((view) => view.tab)), panel,
    make("footer", {}, note(`Keys: 1 to ${views.length} choose a view, / searches, arrows move, `,
      "Enter opens or zooms, and Escape zooms out.")));
  show();
}

/** A page with no tabs. @param {string} title @param {() => HTMLElement} build */
function startWith(title, build) {
  const panel = make("main", {}, build());
  addEventListener("popstate", () => {
    address.read();
    fill(panel, build());
  });
  document.title = `${title} · takt`;
  document.body.prepend(
    make("header", "masthead", make("div", "title", make("span", "logo", "takt"),
      make("h1", { title }, title), button("Save JSON", saveJson), themeButton())), panel);
}

/** @param {DeclaredTable & { command: string, warnings: string[], rows: AnyRow[] }} table */
function startWithTable(table) {
  startWith(table.command, () => make("div", "sections", tableCard(table, table.rows),
    ...table.warnings.map((warning) => note(`Warning: ${warning}`))));
  document.title = `${table.table} · ${document.title}`;
}

const waiting = /** @type {HTMLElement} */ (document.getElementById("waiting"));
addEventListener("pagehide", () => address.flush());
try {
  address.read();
  const report = JSON.parse(blockText("report"));
  const extras = () => JSON.parse(blockText("extras"));
  if ("table" in report) startWithTable(report);
  else if ("losses" in report) startWith(report.title, () => studyView(report, extras().tables));
  else start(report, extras());
  waiting.remove();
} catch (error) {
  fill(waiting, `This report cannot be shown. Was the file cut short? ${error}`);
  throw error;
}
