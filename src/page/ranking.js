/* Short lists that show how a whole divides. */
import { button, make, span, styled } from "./dom.js";
import { counted, marked, share } from "./numbers.js";

/**
 * Each item's name, figure and share, over a bar.
 * @param {{ name: string, part: number, figure: string, remark?: string,
 *   estimated?: boolean, open?: () => void }[]} items
 * @param {number} whole
 */
export function ranking(items, whole) {
  return make("ol", "ranking", ...items.map(({ name, part, figure, remark, estimated, open }) =>
    styled(make("li", { title: name },
      make("span", "name", open ? button(name, open, "link") : name,
        remark && make("span", "faint", remark)),
      make("span", "faint", figure), make("strong", {}, marked(share(part, whole), estimated))),
    { "--bar": span(part / whole) })));
}

/** @param {Page} page @param {SampleGroup} group @param {number} most */
export function functionRanking(page, group, most) {
  return ranking(group.functions.slice(0, most).filter((each) => each.self_samples)
    .map(({ name, self_samples }) => ({
      name, part: self_samples, figure: counted(self_samples, "sample"),
      open: () => page.go("functions", name),
    })), group.samples);
}
