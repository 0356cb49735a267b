/* Controls whose values are in the URL, under their labels. */
import { address } from "./address.js";
import { button, make } from "./dom.js";

/**
 * The value of a switcher or a chooser.
 * @template T
 * @param {string} label @param {[string, T][]} options
 */
export function chosen(label, options, usual = 0) {
  return (options.find(([title]) => title === address.get(label)) ?? options[usual])[1];
}

/**
 * Buttons of which one is pressed. It is hidden if it offers no choice.
 * @param {string} label @param {[string, unknown][]} options @param {() => void} changed
 */
export function switcher(label, options, changed) {
  const buttons = options.map(([title], index) => button(title, () => {
    address.step({ [label]: index ? title : "" });
    press();
    changed();
  }));
  function press() {
    const pressed = Math.max(options.findIndex(([title]) => title === address.get(label)), 0);
    buttons.forEach((each, index) => each.setAttribute("aria-pressed", `${index === pressed}`));
  }
  press();
  const group = make("div", { class: "switcher", role: "group", "aria-label": label }, ...buttons);
  group.hidden = options.length < 2;
  return group;
}

/**
 * The same as a list that drops down.
 * @param {string} label @param {[string, unknown][]} options @param {() => void} changed
 */
export function chooser(label, options, changed, usual = 0) {
  const list = make("select", { "aria-label": label });
  for (const [title] of options) list.append(make("option", {}, title));
  const index = options.findIndex(([title]) => title === address.get(label));
  list.selectedIndex = index < 0 ? usual : index;
  list.hidden = options.length < 2;
  list.addEventListener("change", () => {
    address.step({ [label]: options[list.selectedIndex][0] });
    changed();
  });
  return list;
}

/** @param {string} label @param {() => void} changed */
export function searchBox(label, changed) {
  const box = make("input", {
    type: "search", placeholder: `${label}  /`, "aria-label": label,
    title: "Any part of a name, or a whole name in double quotes",
  });
  box.value = address.get(label);
  box.addEventListener("input", () => {
    address.adjust(label, box.value);
    changed();
  });
  return box;
}

/** What a search box asks for, or null. @param {string} label @returns {Matcher?} */
export function matcher(label) {
  const text = address.get(label);
  const [whole, part] = [/^"(.+)"$/s.exec(text)?.[1], text.toLowerCase()];
  return text ? (name) => whole ? name === whole : name.toLowerCase().includes(part) : null;
}
