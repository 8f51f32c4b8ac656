// What went wrong: the message, and a picture of a refused request or of two accesses that race.
import { faint, html } from "./dom.js";
import { bytes, counted, fileAndLine, integer } from "./format.js";
import { imagePair } from "./images.js";
import { sum } from "./numbers.js";
import { racePicture } from "./race.js";

const HOLES_SHOWN = 6;

function requestBesideHoles(run, fault) {
  const blocks = run.blocksAt(run.last).filter((block) => block.pool === fault.pool);
  const holes = blocks.flatMap((block) => block.holes).sort((a, b) => b.size - a.size);
  const heap = run.samples.heaps[fault.memory_heap];
  const capacity = Math.min(heap.budget[run.last], heap.size);
  const unreserved = Math.max(0, capacity - (heap.reserved?.[run.last] ?? 0));
  const scale = Math.max(fault.requested, holes[0]?.size ?? 0) * 1.25;
  const bar = (label, size, kind = "") => [
    html("span", { class: kind ? "bad" : "faint" }, label),
    html("div", { class: "track" }, html("div", { class: kind, style: `width: ${(100 * size) / scale}%` })),
    html("span", {}, bytes(size)),
  ];
  const holeBar = ({ block, offset, size }) => bar(`Hole in block ${block} at ${bytes(offset)}`, size);
  return html(
    "figure",
    {},
    html(
      "div",
      { class: "holes", style: `--needed: ${(100 * fault.requested) / scale}%` },
      bar("Refused request", fault.requested, "request"),
      holes.slice(0, HOLES_SHOWN).map(holeBar),
    ),
    faint(
      `The pool has ${bytes(sum(holes.map((hole) => hole.size)))} free in ${counted(holes.length, "hole")}. `,
      `${run.heapName(fault.memory_heap)} has ${bytes(unreserved)} of its budget left for new blocks.`,
    ),
  );
}

// The failure's fault, if it is a refused request that can be drawn on this chronicle.
export function refusedRequest(run, failure) {
  const fault = failure?.fault;
  return fault?.requested > 0 && run?.samples.heaps[fault.memory_heap] ? fault : undefined;
}

// `failure` is the runner's, or for a fault that the scenario expected, has the same fields.
// `run` is null if there is no chronicle that the failure is known to belong to.
// `images` are those of a frame that differed under --stress, whose chronicle goes on past that frame.
export function faultSection(run, failure, expected, images) {
  const fault = failure.fault ?? {};
  const number = images?.frame ?? run?.totals.frames;
  const frame = number ? ` in frame ${integer(number)}` : "";
  const race = run && fault.earlier?.queue && fault.later?.queue ? racePicture(run, fault) : null;
  const source = [fileAndLine(failure), failure.source].filter(Boolean).join(":  ");
  return {
    element: html(
      "section",
      { class: "fault" },
      html(
        "h2",
        {},
        html("code", { class: "bad" }, failure.code),
        frame,
        expected && ", as the scenario expects",
      ),
      html("pre", {}, failure.message),
      refusedRequest(run, failure) && requestBesideHoles(run, fault),
      race?.element,
      images && imagePair(images),
      failure.file &&
        html(
          "pre",
          { class: "faint" },
          source,
          failure.traceback?.map((caller) => `\ncalled from ${caller}`),
        ),
    ),
    draw: () => race?.draw(),
  };
}
