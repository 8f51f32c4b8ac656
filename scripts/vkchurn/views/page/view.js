// What the reader is looking at. It lives in the URL, as in "#3?sample=20&zoom=4", so that a reload, the Back
// button and a shared link all show the same. Controls only change the view, and the page is drawn from it.

// Browsers limit how often a page may rewrite its URL, so that waits for a pause in dragging, typing or scrolling.
const URL_DELAY_MS = 150;

class View {
  // `arrive()` is called now, and whenever a link or the Back button changes the URL. `draw()` is called after
  // each change by a control.
  start({ arrive, draw }) {
    Object.assign(this, { arrive, draw, values: new URLSearchParams() });
    // The browser would restore the position before the page that it belongs to was drawn.
    history.scrollRestoration = "manual";
    addEventListener("hashchange", () => this.read());
    addEventListener("scroll", () => this.writeSoon());
    for (const leaving of ["click", "beforeunload"])
      addEventListener(leaving, () => this.write(), { capture: true });
    this.read();
  }

  read() {
    clearTimeout(this.timer);
    const [page, query] = location.hash.slice(1).split("?");
    const filter = this.text("filter");
    this.page = page;
    this.values = new URLSearchParams(query);
    // The filter belongs to the list, and so goes along from page to page.
    if (filter && !this.values.has("filter")) this.values.set("filter", filter);
    this.arrive();
    this.write();
  }

  // How far the page was scrolled when the reader left this URL, or undefined if it is new.
  get leftAt() {
    return history.state?.scrollY;
  }

  hasAny(...names) {
    return names.some((name) => this.values.has(name));
  }

  text(name) {
    return this.values.get(name) ?? "";
  }

  // Undefined unless the value is a number, since anyone can edit a URL.
  number(name) {
    const value = Number.parseFloat(this.text(name));
    return Number.isFinite(value) ? value : undefined;
  }

  // A jump, which the Back button undoes. A value of null or "" removes its name.
  jump(changes) {
    this.write();
    const before = this.hash();
    this.change(changes);
    this.draw();
    if (this.hash() !== before) history.pushState({ scrollY }, "", this.hash());
  }

  // One of many small changes, which add nothing to the browser's history.
  adjust(changes) {
    this.remember(changes);
    this.draw();
  }

  // A change that the page does not show.
  remember(changes) {
    this.change(changes);
    this.writeSoon();
  }

  change(changes) {
    for (const [name, value] of Object.entries(changes)) {
      if (value === null || value === "") this.values.delete(name);
      else this.values.set(name, value);
    }
  }

  hash() {
    return `#${this.page}?${this.values}`.replace(/\?$/, "");
  }

  writeSoon() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.write(), URL_DELAY_MS);
  }

  write() {
    clearTimeout(this.timer);
    history.replaceState({ scrollY }, "", this.hash());
  }
}

export const view = new View();
