// The page of a dump's layout. The first entry is the dump as it was, and each other is what a strategy made of it.

import { RunChronicle } from "./chronicle.js";
import { faint, heading, html, note, section, tiles } from "./dom.js";
import { bytes, integer } from "./format.js";
import { HeapMap } from "./heap_map.js";
import { MAP_HELP } from "./map_input.js";
import { mapScale } from "./map_layout.js";
import { kindAndState, mapLegend } from "./range_style.js";
import { searchBox } from "./search.js";
import { Table } from "./table.js";
import { reclaimable, waste } from "./usage.js";
import { zoomControls } from "./zoom.js";

const LARGEST_LISTED = 50;

// The layout that an entry's job started from, as each allocator has its own. One with no job is its own start.
const startOf = (entry, entries) => entries.find((each) => !each.job && each.allocator === entry.allocator);

function conclusions(entries) {
  const concluded = entries.filter(({ conclusion }) => conclusion);
  return concluded.map(({ allocator, conclusion }) =>
    html("p", { class: "note conclusion" }, concluded.length > 1 && `With ${allocator}: `, conclusion),
  );
}

// One row for each heap and strategy. What decides between them comes first, so that a phone shows it.
function strategyTable(entries, runs, current) {
  const dumped = runs.get(entries[0]);
  const rowsOf = (heap) => entries.map((entry) => ({ heap, entry, run: runs.get(entry) }));
  const after = ({ run, heap }, quantity) => run.samples.heaps[heap][quantity]?.[run.last] ?? 0;
  const freed = (row, quantity) =>
    after({ ...row, run: runs.get(startOf(row.entry, entries)) }, quantity) - after(row, quantity);
  // A heap that no job changes would seem to have the moves of the others.
  const changed = dumped.usedHeaps.filter((heap) =>
    rowsOf(heap).some((row) => freed(row, "reserved") || freed(row, "largest_free")),
  );
  const heaps = changed.length ? changed : dumped.usedHeaps;
  const rows = heaps.flatMap((heap) => [dumped.heapName(heap), ...rowsOf(heap)]);
  const ofJob = (describe) => (row) => (row.entry.job ? describe(row) : "");
  const link = (row) => {
    const { entry, heap } = row;
    const attributes = { id: `heap-${heap}-${entry.number}`, href: `#${entry.number}` };
    return [
      html("a", { ...attributes, "aria-current": entry === current && "page" }, entry.label),
      entry.is_best && freed(row, "reserved") > 0 && html("strong", {}, " best"),
    ];
  };
  const columns = {
    Strategy: link,
    Freed: ofJob((row) => bytes(freed(row, "reserved"))),
    Moved: ofJob(({ entry }) => bytes(entry.job.bytes_moved)),
    "Blocks freed": ofJob((row) => integer(freed(row, "blocks"))),
    Moves: ofJob(({ entry }) => integer(entry.job.moves)),
    "Largest hole": (row) => bytes(after(row, "largest_free")),
    Reserved: (row) => bytes(after(row, "reserved")),
    Reclaimable: ({ run, heap }) => reclaimable(run.samples.heaps[heap], run.last),
    Waste: ({ run, heap }) => waste(run.samples.heaps[heap], run.last),
  };
  return section(
    "strategies",
    "What each strategy frees",
    new Table(rows, columns, { text: ["Strategy"] }).element,
    heaps.length > 1 && faint("Moves and bytes moved are those of the whole job, in all heaps."),
  );
}

function largestSection(map) {
  const { run } = map;
  const { size } = run.ranges;
  const top = run
    .rangesAt(run.last)
    .sort((a, b) => size[b] - size[a])
    .slice(0, LARGEST_LISTED);
  const columns = {
    Name: (range) => range.name ?? "unnamed",
    Kind: (range) => kindAndState(range.flags),
    Size: (range) => bytes(range.size),
    Block: (range) => range.block,
    Offset: (range) => integer(range.offset),
  };
  const pick = (range) => map.select(range.block, range.offset);
  return section(
    null,
    "Largest allocations",
    new Table(
      top.map((range) => run.range(range)),
      columns,
      { text: ["Name", "Kind"], pick },
    ).element,
  );
}

// `runs` is the layout, or the layouts before and after.
function layoutTiles(runs, job) {
  const change = (describe) => runs.map(({ samples, last }) => describe(samples, last)).join(" → ");
  const [before, after] = runs.map(({ samples }) => samples.reserved.at(-1));
  const left = reclaimable(runs.at(-1).samples, runs.at(-1).last);
  return tiles({
    // What is reclaimable may drop by more than was freed, as a job can fill the blocks that could have gone.
    ...(job ? { Freed: bytes(before - after), "Still reclaimable": left } : { Reclaimable: left }),
    Waste: change(waste),
    Blocks: change(({ blocks }, at) => integer(blocks[at])),
    Reserved: change(({ reserved }, at) => bytes(reserved[at])),
    "Largest hole": change(({ largest_free }, at) => bytes(largest_free[at])),
    Used: bytes(runs[0].samples.used.at(-1)),
    ...(job && { Moves: integer(job.moves), Moved: bytes(job.bytes_moved) }),
  });
}

export function layoutPage(entry, entries) {
  const allRuns = new Map(entries.map((each) => [each, RunChronicle.load(each.number)]));
  const runs = [...new Set([startOf(entry, entries), entry])].map((each) => allRuns.get(each));
  const scale = mapScale(runs);
  const maps = runs.map((run) => new HeapMap(run, scale));
  const [search, zoomButtons, legend] = [searchBox(maps[0]), zoomControls(), mapLegend()];
  const side = (map, i) =>
    html("section", {}, maps.length > 1 && html("h3", {}, ["Before", "After"][i]), map.element);
  return {
    title: entry.label,
    element: [
      html(
        "header",
        {},
        html("h1", {}, entry.label),
        entry.allocator && faint(`allocator ${entry.allocator}`),
      ),
      conclusions(entries),
      entry.job?.reached === false && note("The job could not reach its goal."),
      layoutTiles(runs, entry.job),
      entries.length > 1 && strategyTable(entries, allRuns, entry),
      html(
        "section",
        { id: "map" },
        heading("Heap map", search.element, zoomButtons.element),
        legend.element,
        html("div", { class: "pair" }, maps.map(side)),
        faint(MAP_HELP),
      ),
      maps.length === 1 && largestSection(maps[0]),
    ],
    reveal: () => maps[0].revealView(),
    draw() {
      for (const map of maps) map.draw(map.run.last);
      for (const part of [search, zoomButtons, legend]) part.draw(runs[0].last);
    },
  };
}
