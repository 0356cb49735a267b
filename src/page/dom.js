/* Building blocks. Every string becomes a text node, so no name is ever read as markup. */

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string | Record<string, string | number>} attributes A string is the class.
 * @param {...Content} children
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const all = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(all)) element.setAttribute(name, String(value));
  return fill(element, ...children);
}

/** An element of SVG.
 * @param {string} tag @param {Record<string, string | number>} attributes @param {string} text */
export function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.textContent = text;
  return element;
}

/**
 * Replaces an element's children.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {...Content} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
  return element;
}

/**
 * @template {HTMLElement} T
 * @param {T} element
 * @param {Record<string, string | number>} styles
 */
export function styled(element, styles) {
  for (const [name, value] of Object.entries(styles)) element.style.setProperty(name, `${value}`);
  return element;
}

/** A length from a fraction of the whole. @param {number} fraction */
export function span(fraction) {
  return `${100 * Math.min(Math.max(fraction || 0, 0), 1)}%`;
}

/** @param {string} text @param {() => void} act */
export function button(text, act, className = "") {
  const element = make("button", { type: "button", class: className }, text);
  element.addEventListener("click", act);
  return element;
}

/** @param {string} title @param {Content[]} tools @param {...Content} body */
export function card(title, tools, ...body) {
  return make("section", { class: "card", "aria-label": title },
    make("header", {}, make("h2", {}, title), make("div", "tools", ...tools)), ...body);
}

/** @param {...Content} text */
export function note(...text) {
  return make("p", "note", ...text);
}

/**
 * Figures with their titles, and remarks.
 * @param {"tiles" | "facts"} look Large or small.
 * @param {([string, string, Content?] | false | undefined)[]} items
 */
export function figures(look, items) {
  return make("dl", look, ...items.map((item) => item && make("div", {},
    make("dt", {}, item[0]), make("dd", {}, item[1]), item[2] && make("dd", "remark", item[2]))));
}

/**
 * Acts on the keys that have an entry, and leaves the rest to the browser.
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions
 */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    const modified = event.altKey || event.ctrlKey || event.metaKey;
    if (event.target !== element || modified || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
