// Tables, whose rows may be picked by mouse or keyboard.
import { html, moveFocusByArrows, setCurrent, setTabStop } from "./dom.js";
import { fileAndLine, withoutFolder } from "./format.js";

export class Table {
  // `columns` maps each heading to a function of a row, as an object or as a list of pairs. The headings in
  // `text` are of columns that hold words and not figures. With `pick`, a click or Enter on a row calls
  // pick(row). A row that is a string is a heading for the rows below it.
  constructor(rows, columns, { text = [], pick } = {}) {
    const pairs = Array.isArray(columns) ? columns : Object.entries(columns);
    const titles = pairs.map(([title]) => title);
    const cell = (tag, title, content) => html(tag, text.includes(title) ? { class: "words" } : {}, content);
    const line = (row) => {
      if (typeof row === "string")
        return html("tr", {}, html("th", { class: "words", colspan: titles.length }, row));
      const onkeydown = (event) => event.key === "Enter" && pick(row);
      const attributes = pick ? { tabindex: -1, onclick: () => pick(row), onkeydown } : {};
      const cells = pairs.map(([title, describe]) => cell("td", title, describe(row)));
      return html("tr", attributes, cells);
    };
    this.rows = rows;
    this.body = html("tbody", {}, rows.map(line));
    const headings = titles.map((title) => cell("th", title, title));
    const head = html("thead", {}, html("tr", {}, headings));
    this.element = html("div", { class: "scroll" }, html("table", {}, head, this.body));
    if (!pick) return;
    moveFocusByArrows(this.body);
    setTabStop(this.body);
  }

  // Highlights a row, or none.
  setCurrent(row) {
    setCurrent(this.body, this.body.children[this.rows.indexOf(row)], this.element);
  }
}

// A file and line. Where there is too little room, the folder is what gets cut.
export function siteCell(site) {
  const path = fileAndLine(site) || "unknown";
  const name = withoutFolder(path);
  const folder = html("span", { class: "faint" }, html("bdi", {}, path.slice(0, -name.length)));
  return html("span", { class: "site", title: path }, folder, html("span", {}, name));
}
