// The entry point. report.lua joins this file and all that it imports into one module, so a name at the top
// level must be unique among them all.
import { darkScheme } from "./canvas.js";
import { faint, hideTip, setChildren } from "./dom.js";
import { layoutPage } from "./layout_page.js";
import { navigation, sortForList } from "./navigation.js";
import { runPage } from "./run_page.js";
import { sweepEntries, sweepPage } from "./sweep_page.js";
import { view } from "./view.js";

const report = JSON.parse(document.getElementById("index").textContent);
const results = report.entries.map((entry, i) => ({ ...entry, number: i + 1 }));
const pages = sortForList([...sweepEntries(results), ...results]);
const pageList = navigation(report, pages);
const main = document.querySelector("main");
let shownPage = null;

function makePage(entry) {
  if (!entry) return { title: "Nothing ran", element: faint("Nothing ran."), draw() {} };
  if (entry.status === "sweep") return sweepPage(entry);
  return entry.status === "layout" ? layoutPage(entry, results) : runPage(entry);
}

function drawView() {
  const entry = pages.find(({ number }) => `${number}` === view.page) ?? pages[0];
  view.page = `${entry?.number ?? ""}`;
  if (shownPage && shownPage.entry === entry) return shownPage.draw();

  shownPage = { ...makePage(entry), entry };
  document.title = `${shownPage.title} · ${report.title} · vkchurn`;
  hideTip();
  setChildren(main, shownPage.element);
  pageList.showCurrent(entry);
  shownPage.draw();
}

// Draws the view of a new URL, and scrolls to what the reader has come for.
function arrive() {
  const isFirst = !shownPage;
  const followed = main.querySelector("a:focus");
  const followedTop = followed?.getBoundingClientRect().top;
  pageList.showFilter();
  drawView();
  // A link that the new page has too, as a strategy's is, keeps the focus and its place in the window.
  const kept = followed?.id && document.getElementById(followed.id);
  if (kept) kept.focus({ preventScroll: true });

  if (view.leftAt !== undefined) scrollTo(0, view.leftAt);
  else if (kept) scrollBy(0, kept.getBoundingClientRect().top - followedTop);
  // On a phone the list stands above the page, which would change out of sight.
  else if (!shownPage.reveal?.() && !isFirst) main.scrollIntoView();
}

setChildren(document.querySelector("nav"), pageList.element);
view.start({ arrive, draw: drawView });
darkScheme.addEventListener("change", drawView);

// A phone's address bar changes the height as the page scrolls, which needs no drawing.
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (drawnWidth !== innerWidth) drawView();
  drawnWidth = innerWidth;
});
