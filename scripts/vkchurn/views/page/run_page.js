// The page of one scenario's run. Like every page, it is { title, element, draw() }.

import { RunChronicle } from "./chronicle.js";
import { faint, html, note, section, tiles } from "./dom.js";
import { faultSection, refusedRequest } from "./fault.js";
import { bytes, counted, fileAndLine, integer } from "./format.js";
import { atSample } from "./plot.js";
import { siteCell, Table } from "./table.js";
import { timeline } from "./timeline.js";
import { reclaimable, waste } from "./usage.js";
import { view } from "./view.js";

function runTiles(run) {
  const { totals, samples, last } = run;
  const peak = (quantity) => {
    const { value, sample } = run.peakOf(samples, quantity);
    const attributes = {
      class: "link",
      title: `Go to: ${run.label(sample)}`,
      onclick: () => view.jump(atSample(sample)),
    };
    return value ? html("button", attributes, bytes(value)) : bytes(0);
  };
  return tiles({
    "Reclaimable at the end": reclaimable(samples, last),
    "Waste at the end": waste(samples, last),
    "Peak reserved": peak("reserved"),
    "Peak used": peak("used"),
    "Blocks at the end": integer(samples.blocks[last]),
    Frames: integer(totals.frames),
    Moves: integer(totals.moves),
    Moved: bytes(totals.bytes_moved),
  });
}

function samplingNote(run) {
  const { steps, sample_stride: plotStride, map_stride: mapStride } = run.totals;
  if (mapStride === 1) return null;
  const every = (stride) => (stride > 1 ? `one step in ${integer(stride)}` : "every step");
  return html(
    "p",
    { class: "note", id: "sampling" },
    html("strong", {}, "Sampled. "),
    `Of ${counted(steps, "step")} (frames, and some in set-up and passes), the plots show ${every(plotStride)} `,
    `and the heap map ${every(mapStride)}. Each step shown is exact, and so are the last one, the peaks and the totals.`,
    run.frame_times?.first > 1 && ` Frame times start at frame ${integer(run.frame_times.first)}.`,
  );
}

function linesSection({ lines }) {
  if (!lines.length) return null;
  const columns = {
    Line: siteCell,
    "Most held at once": (line) => bytes(line.peak),
    "Held at the end": (line) => bytes(line.live),
    Largest: (line) => bytes(line.largest),
    Allocations: (line) => integer(line.count),
    "In all": (line) => bytes(line.bytes),
  };
  return section(
    "lines",
    "Largest allocations by script line",
    new Table(lines, columns, { text: ["Line"] }).element,
  );
}

function runHeader(entry) {
  // A scenario may do its work on a device that it opens itself, with another allocator.
  const allocator = entry.device_allocator ?? entry.allocator;
  const settings = Object.entries({ profile: entry.profile, allocator, seed: entry.seed }).map(
    ([name, value]) => value && `${name} ${value}`,
  );
  const facts = [fileAndLine(entry), ...settings].filter(Boolean);
  return html(
    "header",
    { class: entry.status },
    html("h1", {}, entry.label),
    faint(
      html("span", { class: "verdict" }, entry.status),
      facts.map((fact) => ` · ${fact}`),
    ),
    entry.command && html("code", { class: "faint" }, entry.command),
  );
}

function runNotes(entry, run) {
  return [
    entry.other_devices &&
      "The scenario opened more than one device. This page shows the first that it used.",
    entry.defragmented && "D was pressed in the window, so results may differ from a run without it.",
    entry.reason,
    entry.left_out &&
      "This run's maps and plots were left out to keep the report small. Run it alone to see them.",
    !run && !entry.left_out && !entry.reason && "This run left no maps or plots.",
  ].map((text) => text && note(text));
}

export function runPage(entry) {
  const run = RunChronicle.load(entry.number);
  const failure = entry.failure ?? entry.expected;
  // With several devices, the fault may be of one whose chronicle this is not.
  const faultyRun = entry.other_devices ? null : run;
  const fault = failure && faultSection(faultyRun, failure, !entry.failure, entry.images);
  const frames = run && timeline(run, refusedRequest(faultyRun, failure));
  return {
    title: `${entry.label}: ${entry.status}`,
    element: [
      runHeader(entry),
      fault?.element,
      runNotes(entry, run),
      run && [runTiles(run), samplingNote(run), frames.element, linesSection(run)],
      entry.output && section(null, "Output", html("pre", { class: "scroll" }, entry.output)),
    ],
    draw() {
      fault?.draw();
      frames?.draw();
    },
  };
}
