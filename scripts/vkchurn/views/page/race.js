// Two accesses in conflict, on a lane for each queue, among the command lists that led up to them.
import { faint, html, setChildren, svg } from "./dom.js";
import { fileAndLine, fileNameAndLine } from "./format.js";
import { sum } from "./numbers.js";

// In pixels, but for the number of lists.
const LANE = { height: 92, label: 76, gap: 16, lists: 7 };
const LIST_BOX = { width: 46, height: 26 };
const ACCESS_BOX = { width: 190, height: 66 };

// A box for each of the last lists and for the two accesses, in the order in which the script made them.
function boxesAround(run, { earlier, later }) {
  const isEarlier = (list) => list.queue === earlier.queue && list.value === earlier.value;
  const boxes = run.work
    .filter((list, i) => i >= run.work.length - LANE.lists || isEarlier(list))
    .map((list) => ({ ...list }));
  const first = boxes.find(isEarlier) ?? { ...earlier };
  if (!boxes.includes(first)) {
    // Either its list is too old to have been kept, or it is in the list that was refused.
    const newer = boxes.findIndex((list) => list.frame > earlier.frame);
    boxes.splice(newer < 0 ? boxes.length : newer, 0, first);
  }
  Object.assign(first, { racing: earlier, title: "Earlier" });
  boxes.push({ ...later, racing: later, title: "Refused" });
  return boxes;
}

// Gives each box its size. The oldest lists are dropped until the rest fit, so both accesses are always in view.
function fitBoxes(boxes, width) {
  const accessBox = { ...ACCESS_BOX, width: Math.min(ACCESS_BOX.width, width / 2 - LANE.gap) };
  const kept = boxes.map((box) => ({ ...box, ...(box.racing ? accessBox : LIST_BOX) }));
  while (kept.length > 2 && sum(kept.map((box) => box.width + LANE.gap)) > width) {
    kept.splice(
      kept.findIndex((box) => !box.racing),
      1,
    );
  }
  return kept;
}

function drawBox({ x, y, width, height, racing, title, value, ...list }) {
  const characters = Math.floor(width / 6.6);
  const shorten = (text) => (text.length > characters ? `…${text.slice(1 - characters)}` : text);
  const text = (line, content, attributes) =>
    svg("text", { x: x + width / 2, y: y + 4 + line * 15, "text-anchor": "middle", ...attributes }, content);
  const listNumber = racing?.value && title !== "Refused" ? `, list ${racing.value}` : "";
  return svg(
    "g",
    { class: racing ? "racing" : "" },
    svg("title", {}, fileAndLine(racing ?? list)),
    svg("rect", { x, y: y - height / 2, width, height, rx: 5 }),
    racing
      ? [
          text(-1.5, `${title}: `, { class: "faint" }),
          text(-0.5, shorten(racing.access), { "font-weight": 600 }),
          text(0.5, shorten(fileNameAndLine(racing))),
          text(1.5, `frame ${racing.frame}${listNumber}`, { class: "faint" }),
        ]
      : text(0, value, { class: "faint" }),
  );
}

function drawArrow(from, to, attributes = {}) {
  const [start, end] = [from.x + from.width, to.x - 1];
  if (from.y === to.y) {
    const y = from.y - from.height / 2;
    return svg("path", {
      d: `M${start - 30} ${y}C${start} ${y - 16} ${end} ${y - 16} ${end + 30} ${y}`,
      ...attributes,
    });
  }
  const down = Math.sign(to.y - from.y);
  const [x, y] = [to.x + to.width / 2, to.y - down * (to.height / 2 + 2)];
  const startY = from.y + down * (from.height / 2 - 6);
  return svg("path", { d: `M${start} ${startY}Q${x} ${startY} ${x} ${y}`, ...attributes });
}

// An arrow for each wait that a list has and the one before it on its queue had not.
function drawWaits(boxes) {
  return boxes.flatMap((box, i) => {
    const before = boxes.slice(0, i).findLast((other) => other.queue === box.queue);
    return boxes
      .filter((other) => other.value && box.after?.[other.queue] === other.value)
      .filter((other) => before?.after?.[other.queue] !== other.value)
      .map((other) => drawArrow(other, box));
  });
}

function drawLanes(allBoxes, width) {
  // On a narrow screen the lanes' names go above the boxes, and not beside them.
  const left = width < LANE.label + 2 * (ACCESS_BOX.width + LANE.gap) ? 1 : LANE.label;
  const boxes = fitBoxes(allBoxes, width - left + LANE.gap - 2);
  const queues = [...new Set(boxes.map((box) => box.queue))].sort();
  const laneY = (queue) => 8 + (queues.indexOf(queue) + 0.5) * LANE.height;
  let x = left;
  for (const box of boxes) {
    Object.assign(box, { x, y: laneY(box.queue) });
    x += box.width + LANE.gap;
  }
  const right = Math.min(x, width);
  const marker = {
    id: "arrow",
    viewBox: "0 0 8 8",
    refX: 7,
    refY: 4,
    markerWidth: 5,
    markerHeight: 5,
    orient: "auto",
  };
  const drawLane = (queue) => [
    svg("text", { x: 0, y: laneY(queue) + (left === LANE.label ? 4 : -39) }, queue),
    svg("line", { x1: Math.max(0, left - 8), x2: right, y1: laneY(queue), y2: laneY(queue) }),
  ];
  return [
    svg(
      "svg",
      { width: right, height: queues.length * LANE.height, role: "img" },
      svg("marker", marker, svg("path", { d: "M0 0L8 4L0 8z" })),
      queues.map(drawLane),
      drawWaits(boxes),
      drawArrow(...boxes.filter((box) => box.racing), { class: "missing" }),
      boxes.map(drawBox),
    ),
    faint(
      "The dashed arrow joins the accesses in conflict.",
      boxes.length > 2 && " Small boxes are the latest lists, by fence value, and solid arrows are waits.",
    ),
  ];
}

export function racePicture(run, fault) {
  const element = html("figure", { class: "lanes" });
  return {
    element,
    draw: () => setChildren(element, drawLanes(boxesAround(run, fault), element.clientWidth)),
  };
}
