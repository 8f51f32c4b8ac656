// The list of entries, failures first, and the way from one to another.

// More would make the list slow; the filter finds the rest.
const ENTRIES_LISTED = 1000;
const VERDICTS = { failed: "✗", passed: "✓", skipped: "–", layout: "▤" };

const report = JSON.parse(document.getElementById("index").textContent);
const rank = (entry) => Object.keys(VERDICTS).indexOf(entry.status);
const entries = report.entries.map((entry, i) => ({ ...entry, number: i + 1 })).sort((a, b) => rank(a) - rank(b));

const list = html("div");
const filter = html("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", oninput: listEntries });
let page;

const chosen = () => entries.find(({ number }) => `#${number}` === location.hash) ?? entries[0];

function listEntries() {
  const current = chosen();
  const detail = ({ failure, job, file }) =>
    failure?.code ?? (job ? `${counted(job.blocks_freed, "block")} freed, ${bytes(job.bytes_moved)} moved` : shortPlace({ file }));
  const wanted = filter.value.toLowerCase();
  const matches = entries.filter((entry) => `${entry.label} ${detail(entry)}`.toLowerCase().includes(wanted));
  const link = (entry) =>
    html("a", { href: `#${entry.number}`, class: entry.status, ...(entry === current && { "aria-current": "page" }) },
      html("span", { class: "verdict", role: "img", "aria-label": entry.status }, VERDICTS[entry.status]),
      html("span", {}, entry.label),
      html("small", {}, detail(entry)));
  list.replaceChildren(...matches.slice(0, ENTRIES_LISTED).map(link));
  if (matches.length > ENTRIES_LISTED) list.append(faint(`and ${integer(matches.length - ENTRIES_LISTED)} more`));
}

function showEntry() {
  const entry = chosen();
  const main = document.querySelector("main");
  const make = entry?.status === "layout" ? layoutPage : runPage;
  page = entry ? make(entry, entry.number) : { elements: [faint("Nothing ran.")], draw() {} };
  main.replaceChildren();
  fill(main, {}, page.elements);
  listEntries();
  page.draw();
  scrollTo(0, 0);
}

function summaryLine({ passed, failed, skipped, interrupted }) {
  return `${integer(passed)} passed, ${integer(failed)} failed` +
    (skipped ? `, ${integer(skipped)} skipped` : "") + (interrupted ? "; interrupted" : "");
}

document.title = `vkchurn: ${report.title}`;
fill(document.querySelector("nav"), {}, [
  html("header", {}, html("h2", {}, report.title), report.summary && faint(summaryLine(report.summary))),
  entries.length > 12 && filter,
  list,
]);
showEntry();
addEventListener("hashchange", showEntry);
darkScheme.addEventListener("change", () => page.draw());

// Watching the width also catches a scroll bar that comes or goes.
let drawnWidth = document.body.clientWidth;
new ResizeObserver(() => {
  if (drawnWidth !== (drawnWidth = document.body.clientWidth)) requestAnimationFrame(() => page.draw());
}).observe(document.body);
