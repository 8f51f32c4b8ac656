// The page of one scenario's run. Like every page, it is { title, element, draw() }. A page may also have
// reveal(), which scrolls to what a link asks for, and is false if that is nothing.

import { checksSection } from "./checks.js";
import { RunChronicle } from "./chronicle.js";
import { faint, html, note, section, tiles } from "./dom.js";
import { faultSection } from "./fault.js";
import { keptGoingSection, strayWritesSection } from "./findings.js";
import { bytes, counted, fileAndLine, integer } from "./format.js";
import { atSample } from "./plot.js";
import { refusalOf, refusalSection } from "./refusal.js";
import { siteCell, Table } from "./table.js";
import { timeline } from "./timeline.js";
import { reclaimable, waste } from "./usage.js";
import { view } from "./view.js";

// The sample that the page opens at. The end says nothing of a run that has freed everything.
function openingOf(run, refusal) {
  if (refusal?.sample !== undefined) return { sample: refusal.sample, name: "the refusal" };
  const { value } = run.peakOf(run.samples, "used");
  const peak = run.onMap.findLast((sample) => run.samples.used[sample] === value);
  if (run.samples.reserved[run.last] || !value || peak === undefined)
    return { sample: run.last, name: "the end" };
  return { sample: peak, name: "the peak" };
}

function runTiles(run, opening, isProgram) {
  const { totals, samples } = run;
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
    ...(samples.reclaimable[opening.sample] >= 0 && {
      [`Reclaimable at ${opening.name}`]: reclaimable(samples, opening.sample),
    }),
    [`Waste at ${opening.name}`]: waste(samples, opening.sample),
    "Peak reserved": peak("reserved"),
    "Peak used": peak("used"),
    [`Blocks at ${opening.name}`]: integer(samples.blocks[opening.sample]),
    Frames: integer(totals.frames),
    // A program's own moves are not seen as such.
    ...((!isProgram || totals.moves > 0) && {
      Moves: integer(totals.moves),
      Moved: bytes(totals.bytes_moved),
    }),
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
    `and the heap map ${every(mapStride)}. The last step, the peaks, and the latest passes and refusals are kept too. All that is shown is exact.`,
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
    "Largest allocations by line",
    new Table(lines, columns, { text: ["Line"] }).element,
  );
}

function runHeader(entry) {
  // A scenario may do its work on a device that it opens itself, with another allocator.
  const allocator = !entry.is_program && (entry.device_allocator ?? entry.allocator);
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
  const { programs = [], failure = entry.expected } = entry;
  const refusal = refusalOf(entry, run);
  // The message of a run that kept going is the same list as its program's section.
  const isListed = failure?.fault?.kept_going && programs.some(({ faults }) => faults.length);
  const fault = failure && !isListed ? faultSection(entry, run, refusal) : null;
  const opening = run && openingOf(run, refusal);
  const frames = run && timeline(run, refusal, opening.sample);
  return {
    title: `${entry.label}: ${entry.status}`,
    element: [
      runHeader(entry),
      fault?.element,
      programs.map(keptGoingSection),
      refusal && !refusal.is_failure && refusalSection(run, refusal, entry.status === "failed"),
      runNotes(entry, run),
      programs.map(strayWritesSection),
      checksSection(entry),
      run && [
        runTiles(run, opening, programs.length > 0),
        samplingNote(run),
        frames.element,
        linesSection(run),
      ],
      entry.output && section(null, "Output", html("pre", { class: "scroll" }, entry.output)),
    ],
    reveal: () => frames?.reveal(),
    draw() {
      fault?.draw();
      frames?.draw();
    },
  };
}
