/* The view is kept in the URL's fragment, as in #flame?Search=solve, so a link or Back gives it. */

const PAUSE_MS = 100; // Browsers refuse more than a few changes of the URL in a second.
/** These hold for every view. */
const SHARED_KEYS = ["from", "to"];

class Address {
  view = "";
  settings = new URLSearchParams();
  /** @type {Map<string, URLSearchParams>} Those of the views that have been left. */
  earlier = new Map();
  /** Further changes of this key, as by typing, are the same step of the history. */
  latestKey = "";
  timer = 0;

  read() {
    const [view, ...rest] = location.hash.slice(1).split("?");
    clearTimeout(this.timer);
    Object.assign(this,
      { view, settings: new URLSearchParams(rest.join("?")), latestKey: "", timer: 0 });
  }

  url() {
    const query = this.settings.toString();
    return `${location.href.split("#")[0]}#${this.view}${query && `?${query}`}`;
  }

  flush() {
    if (this.timer) history.replaceState(null, "", this.url());
    clearTimeout(this.timer);
    this.timer = 0;
  }

  /** @param {string} key */
  get(key) {
    return this.settings.get(key) ?? "";
  }

  /** @param {Record<string, string>} changes An empty value removes its key. */
  apply(changes) {
    for (const [key, value] of Object.entries(changes)) {
      if (value) this.settings.set(key, value);
      else this.settings.delete(key);
    }
  }

  /** Makes a step of the history. @param {Record<string, string>} changes */
  step(changes, view = this.view) {
    this.flush();
    if (view !== this.view) {
      const shared = Object.fromEntries(SHARED_KEYS.map((key) => [key, this.get(key)]));
      this.earlier.set(this.view, this.settings);
      const resumes = !Object.keys(changes).length;
      this.settings = new URLSearchParams(resumes ? this.earlier.get(view) : "");
      this.view = view;
      this.apply(shared);
    }
    this.apply(changes);
    this.latestKey = "";
    if (this.url() !== location.href) history.pushState(null, "", this.url());
  }

  /** Changes one setting, as part of the latest step if that changed it too.
   * @param {string} key @param {string} value */
  adjust(key, value) {
    if (key !== this.latestKey) this.step({ [key]: value });
    else this.amend({ [key]: value });
    this.latestKey = key;
  }

  /** Adds to the latest step. @param {Record<string, string>} changes */
  amend(changes) {
    this.apply(changes);
    this.timer ||= setTimeout(() => this.flush(), PAUSE_MS);
  }
}

export const address = new Address();
