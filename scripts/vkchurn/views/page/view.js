// What the reader is looking at. It lives in the URL, as in "#3?sample=20&zoom=4", so that a reload, the Back
// button and a shared link all show the same. Controls only change the view, and the page is drawn from it.

// Browsers limit how often a page may rewrite its URL, so that waits for a pause in dragging or typing.
const URL_DELAY_MS = 150;

class View {
  // `draw()` is called now, and after each change.
  start(draw) {
    this.draw = draw;
    addEventListener("hashchange", () => this.read());
    addEventListener("click", () => this.writePending(), { capture: true });
    this.read();
  }

  read() {
    clearTimeout(this.timer);
    this.timer = null;
    const [page, query] = location.hash.slice(1).split("?");
    this.page = page;
    this.values = new URLSearchParams(query);
    this.draw();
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
    this.writePending();
    const before = this.hash();
    this.change(changes);
    if (this.hash() !== before) history.pushState(null, "", this.hash());
  }

  // One of many small changes, which add nothing to the browser's history.
  adjust(changes) {
    this.change(changes);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.writePending(), URL_DELAY_MS);
  }

  change(changes) {
    for (const [name, value] of Object.entries(changes)) {
      if (value === null || value === "") this.values.delete(name);
      else this.values.set(name, value);
    }
    this.draw();
  }

  hash() {
    return `#${this.page}?${this.values}`.replace(/\?$/, "");
  }

  writePending() {
    if (!this.timer) return;
    clearTimeout(this.timer);
    this.timer = null;
    history.replaceState(null, "", this.hash());
  }
}

export const view = new View();
