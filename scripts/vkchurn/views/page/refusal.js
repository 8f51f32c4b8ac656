// A refused request beside the holes that were too small for it.
import { faint, html } from "./dom.js";
import { bytes, counted } from "./format.js";
import { sum } from "./numbers.js";
import { atSample } from "./plot.js";
import { view } from "./view.js";

const HOLES_SHOWN = 6;

// The entry's refusal with its `sample`, which is undefined if the layout at that moment was not kept.
export function refusalOf({ refusal }, run) {
  if (!refusal || !run) return undefined;
  return { ...refusal, sample: run.sampleOnMapAt(refusal.moment) };
}

export function requestBesideHoles(run, { sample, pool, memory_heap: heapIndex, requested }) {
  if (sample === undefined)
    return faint("The layout at this refusal was not kept, as many others followed it.");
  const blocks = run.blocksAt(sample).filter((block) => block.pool === pool);
  const holes = blocks.flatMap((block) => block.holes).sort((a, b) => b.size - a.size);
  const heap = run.samples.heaps[heapIndex];
  const capacity = Math.min(heap.budget[sample], heap.size);
  const unreserved = Math.max(0, capacity - (heap.reserved?.[sample] ?? 0));
  const scale = Math.max(requested, holes[0]?.size ?? 0) * 1.25;
  const bar = (label, size, kind = "") => [
    html("span", { class: kind ? "bad" : "faint" }, label),
    html("div", { class: "track" }, html("div", { class: kind, style: `width: ${(100 * size) / scale}%` })),
    html("span", {}, bytes(size)),
  ];
  const holeBar = ({ block, offset, size }) => bar(`Hole in block ${block} at ${bytes(offset)}`, size);
  const free = bytes(sum(holes.map((hole) => hole.size)));
  const showOnMap = () => {
    view.jump(atSample(sample));
    document.getElementById("map").scrollIntoView();
  };
  return html(
    "figure",
    {},
    html(
      "div",
      { class: "holes", style: `--needed: ${(100 * requested) / scale}%` },
      bar("Refused request", requested, "marked"),
      holes.slice(0, HOLES_SHOWN).map(holeBar),
    ),
    faint(
      holes.length
        ? `The pool had ${free} free in ${counted(holes.length, "hole")}. `
        : "The pool had no hole. ",
      `${run.heapName(heapIndex)} had ${bytes(unreserved)} of its budget left for new blocks. `,
      html("button", { class: "link", onclick: showOnMap }, "Show it on the map"),
    ),
  );
}

// For a program, whose refusal is an error code that it may survive, and not a fault.
export function refusalSection(run, refusal, hasFailed) {
  return html(
    "section",
    { id: "refusal", class: hasFailed ? "fault" : "fault survived" },
    html("h2", {}, "The last block that was refused"),
    html("pre", {}, refusal.message),
    requestBesideHoles(run, refusal),
  );
}
