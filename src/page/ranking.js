/* Short lists that show how a whole divides. */
import { button, make, span, styled } from "./dom.js";
import { marked, share, time } from "./numbers.js";

/**
 * Each item's name, figure and share, over a bar.
 * @param {{ name: string, part: number, figure: string, remark?: string, state?: string,
 *   estimated?: boolean, open?: () => void }[]} items
 * @param {number} whole
 */
export function ranking(items, whole) {
  const rows = items.map(({ name, part, figure, remark, state, estimated, open }) =>
    styled(make("li", { title: name, class: state ? `legend state-${state}` : "" },
      make("span", "name", open ? button(name, open, "link") : name,
        remark && make("span", "faint", remark)),
      make("span", "faint", figure),
      make("strong", {}, figure && marked(share(part, whole), estimated))),
    { "--bar": span(part / whole) }));
  return make("ol", "ranking", ...rows);
}

/** @param {Page} page @param {Scope} scope @param {number} most
 * @param {string} title The scope's. */
export function functionRanking(page, scope, most, title = "") {
  const hottest = scope.functions.slice(0, most).filter((each) => each.self);
  return ranking(hottest.map(({ name, self }) => ({
    name, part: self, figure: time(self),
    open: () => page.go("functions", { Scope: title, Functions: name }),
  })), scope.whole);
}
