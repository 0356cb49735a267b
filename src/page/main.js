/* The page's frame: it reads the data, and builds each view when it is first opened. */
import { accountView } from "./account_view.js";
import { button, fill, make, note, onKeys } from "./dom.js";
import { flameSources, flameView } from "./flame_view.js";
import { functionsView } from "./functions_view.js";
import { ranksView } from "./ranks_view.js";
import { regionsView } from "./regions_view.js";
import { studyView } from "./study_view.js";
import { summaryView } from "./summary_view.js";
import { tableCard, tablesView } from "./tables_view.js";
import { pathTree, regionTree, stackTree } from "./tree.js";

/** @param {string} id */
function blockText(id) {
  return document.getElementById(id)?.textContent ?? "";
}

/** The views that there is data for. @param {Page} page */
function viewsOf(page) {
  const { regions, functions, by_rank } = page.profile;
  const drawn = [
    { id: "summary", title: "Summary", build: summaryView, has: true },
    { id: "flame", title: "Flame graph", build: flameView, has: flameSources(page).length },
    { id: "account", title: "Account", build: accountView, has: !page.extras.stacks },
    { id: "regions", title: "Regions", build: regionsView, has: regions.length },
    { id: "functions", title: "Functions", build: functionsView, has: functions.length },
    { id: "ranks", title: "Ranks", build: ranksView, has: by_rank },
  ].filter((view) => view.has);
  const tabs = new Set(page.extras.tables.map((table) => table.tab));
  for (const { title } of drawn) tabs.delete(title);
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
  const stacks = extras.stacks ? stackTree(extras.stacks, extras.of_samples ? null : regions.root)
    : pathTree(profile.tree ?? []);
  /** @type {Page} */
  const page = { profile, extras, regions, stacks, go };
  const panel = make("main");
  const views = viewsOf(page).map((view, index) => {
    const tab = button(view.title, () => go(view.id));
    tab.setAttribute("role", "tab");
    onKeys(tab, { ArrowLeft: () => turnTo(index - 1), ArrowRight: () => turnTo(index + 1) });
    const holder = make("div", { role: "tabpanel", "aria-label": view.title });
    return { ...view, tab, holder, built: /** @type {View | undefined} */ (undefined) };
  });

  /** @param {string} id @param {Branch | string} [subject] */
  function show(id, subject) {
    const chosen = views.find((view) => view.id === id) ?? views[0];
    for (const view of views) {
      view.tab.setAttribute("aria-selected", `${view === chosen}`);
      view.tab.tabIndex = view === chosen ? 0 : -1;
      view.holder.hidden = view !== chosen;
    }
    if (!chosen.built) fill(chosen.holder, (chosen.built = chosen.build(page)).element);
    if (subject !== undefined) chosen.built.reveal?.(subject);
  }

  /** @type {Page["go"]} */
  function go(id, subject) {
    location.hash = id;
    scrollTo(0, 0);
    show(id, subject);
  }

  /** @param {number} index */
  function turnTo(index) {
    const view = views[(index + views.length) % views.length];
    view.tab.focus();
    go(view.id);
  }

  addEventListener("hashchange", () => show(location.hash.slice(1)));
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    const typing = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    if (typing || event.ctrlKey || event.altKey || event.metaKey) return;
    const box = /** @type {HTMLElement?} */ (panel.querySelector(":scope > :not([hidden]) input"));
    if (key === "/" && box) box.focus();
    else if (views[Number(key) - 1]) turnTo(Number(key) - 1);
    else return;
    event.preventDefault();
  });
  document.title = `${profile.command} · takt`;
  document.body.prepend(masthead(page, views.map((view) => view.tab)),
    fill(panel, ...views.map((view) => view.holder)),
    make("footer", {}, note(`Keys: 1 to ${views.length} choose a view, / searches, arrows move, `,
      "Enter opens or zooms, and Escape zooms out.")));
  show(location.hash.slice(1));
}

/** A page with no tabs. @param {string} title @param {HTMLElement} body */
function startWith(title, body) {
  document.title = `${title} · takt`;
  document.body.prepend(
    make("header", "masthead", make("div", "title", make("span", "logo", "takt"),
      make("h1", { title }, title), button("Save JSON", saveJson), themeButton())),
    make("main", {}, body));
}

/** @param {DeclaredTable & { command: string, warnings: string[], rows: AnyRow[] }} table */
function startWithTable(table) {
  startWith(table.command, make("div", "sections", tableCard(table, table.rows),
    ...table.warnings.map((warning) => note(`Warning: ${warning}`))));
  document.title = `${table.table} · ${document.title}`;
}

const waiting = /** @type {HTMLElement} */ (document.getElementById("waiting"));
try {
  const report = JSON.parse(blockText("report"));
  const extras = () => JSON.parse(blockText("extras"));
  if ("table" in report) startWithTable(report);
  else if ("losses" in report) startWith(report.title, studyView(report, extras().tables));
  else start(report, extras());
  waiting.remove();
} catch (error) {
  fill(waiting, `This report cannot be shown. Was the file cut short? ${error}`);
  throw error;
}
