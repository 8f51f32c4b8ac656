// The list of a report's pages, and its filter.
import { faint, html, moveFocusByArrows, setChildren, setCurrent, setTabStop } from "./dom.js";
import { bytes, counted, fileAndLine, fileNameAndLine, integer } from "./format.js";
import { view } from "./view.js";

// More would make the list slow. The filter finds the rest.
const ENTRIES_LISTED = 1000;

// The list is sorted in this order.
const SYMBOLS = { sweep: "∿", failed: "✗", passed: "✓", skipped: "–", layout: "▤" };

export function sortForList(entries) {
  const rank = (entry) => Object.keys(SYMBOLS).indexOf(entry.status);
  return [...entries].sort((a, b) => rank(a) - rank(b));
}

function subtitle({ failure, job, runs, profile, file }) {
  // A program's fault has no line of a script.
  const where = failure && (fileNameAndLine(failure) || failure.fault?.resource || failure.refused_in);
  if (failure) return where ? `${failure.code} · ${where}` : failure.code;
  if (job) return `${counted(job.blocks_freed, "block")} freed, ${bytes(job.bytes_moved)} moved`;
  return runs ? `sweep of ${counted(runs.length, "run")} · ${profile}` : fileNameAndLine({ file }) || profile;
}

// An entry passes the filter if it has each of the words somewhere.
function passesFilter(entry, words) {
  const { label, status, file, profile, allocator, failure = {} } = entry;
  const fields = [
    label,
    status,
    file,
    profile,
    allocator,
    subtitle(entry),
    fileAndLine(failure),
    failure.message,
    failure.refused_in,
  ];
  const text = fields.join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

function entryLink(entry) {
  return html(
    "a",
    { href: `#${entry.number}`, class: entry.status, tabindex: -1 },
    html("span", { class: "verdict", role: "img", "aria-label": entry.status }, SYMBOLS[entry.status]),
    html("span", {}, entry.label),
    html("small", {}, subtitle(entry)),
  );
}

function summaryLine({ passed, failed, skipped, interrupted }) {
  const counts = `${integer(passed)} passed, ${integer(failed)} failed`;
  return `${counts}${skipped ? `, ${integer(skipped)} skipped` : ""}${interrupted ? "; interrupted" : ""}`;
}

export function navigation({ title, summary }, entries) {
  const list = html("div");
  const count = html("p", { class: "faint", role: "status" });
  const filter = html("input", {
    type: "search",
    id: "filter",
    placeholder: "Filter",
    "aria-label": "Filter",
    oninput() {
      view.remember({ filter: filter.value });
      fillList();
    },
  });
  let [listed, current] = [[], null];

  // The links are made anew only for the filter, so the one that was followed keeps the focus.
  function showCurrent(entry) {
    current = entry;
    setCurrent(list, list.children[listed.indexOf(entry)], list);
  }

  function fillList() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const matches = entries.filter((entry) => passesFilter(entry, words));
    listed = matches.slice(0, ENTRIES_LISTED);
    setChildren(list, listed.map(entryLink));
    count.textContent =
      listed.length < entries.length ? `${integer(listed.length)} of ${integer(entries.length)} listed` : "";
    setTabStop(list);
    showCurrent(current);
  }

  function showFilter() {
    if (filter.value === view.text("filter")) return;
    filter.value = view.text("filter");
    fillList();
  }

  moveFocusByArrows(list);
  fillList();
  const header = html("header", {}, html("h2", {}, title), summary && faint(summaryLine(summary)));
  return { element: [header, entries.length > 1 && filter, count, list], showCurrent, showFilter };
}
