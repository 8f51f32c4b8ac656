// What went wrong: the message, and a picture of a refused request or of two accesses that race.

const HOLES_SHOWN = 6;

function requestBesideHoles(run, fault) {
  const blocks = run.blocksAt(run.last).filter((block) => block.pool === fault.pool);
  const holes = blocks.flatMap((block) => run.holesOf(block)).sort((a, b) => b.size - a.size);
  const free = holes.reduce((sum, hole) => sum + hole.size, 0);
  const heap = run.samples.heaps[fault.memory_heap];
  const unreserved = Math.max(0, heap.budget[run.last] - (heap.reserved?.[run.last] ?? 0));
  const scale = Math.max(fault.requested, holes[0]?.size ?? 0) * 1.25;
  const bar = (label, size, kind = "") => [
    html("span", { class: kind ? "bad" : "faint" }, label),
    html("div", { class: "track" }, html("div", { class: kind, style: `width: ${(100 * size) / scale}%` })),
    html("span", {}, bytes(size)),
  ];
  const hole = ({ block, offset, size }) => bar(`Hole in block ${block} at ${bytes(offset)}`, size);
  return html("figure", {},
    html("div", { class: "holes", style: `--needed: ${(100 * fault.requested) / scale}%` },
      bar("Refused request", fault.requested, "request"),
      holes.slice(0, HOLES_SHOWN).map(hole)),
    faint(`The pool has ${bytes(free)} free in ${counted(holes.length, "hole")}. `,
      `${run.heapName(fault.memory_heap)} has ${bytes(unreserved)} of its budget left for new blocks.`));
}

const LANES = { label: 76, height: 62, list: 46, access: 190, gap: 16, context: 7 };

// The last lists and the two accesses, in the order in which the script made them.
function eventsAround(run, { earlier, later }) {
  const isList = (work, side) => work.queue === side.queue && work.value === side.value;
  const events = run.work.filter((work, i) => i >= run.work.length - LANES.context || isList(work, earlier))
    .map((work) => ({ ...work }));
  const first = events.find((work) => isList(work, earlier)) ?? { ...earlier };
  if (!events.includes(first)) {
    // Either it is too old to have been kept, or it belongs to the list that was refused.
    const newer = events.findIndex((work) => work.frame > earlier.frame);
    events.splice(newer < 0 ? events.length : newer, 0, first);
  }
  Object.assign(first, { side: earlier, title: "Earlier" });
  events.push({ ...later, side: later, title: "Refused" });
  return events;
}

function drawEvent({ x, y, width, side, title, value, ...work }) {
  const height = side ? 52 : 26;
  const text = (line, content, attributes) =>
    svg("text", { x: x + width / 2, y: y + 4 + line * 15, "text-anchor": "middle", ...attributes }, content);
  const list = side?.value && title !== "Refused" ? `, list ${side.value}` : "";
  return svg("g", { class: side ? "racing" : "" },
    svg("title", {}, place(side ?? work)),
    svg("rect", { x, y: y - height / 2, width, height, rx: 5 }),
    side
      ? [
          text(-1, `${title}: ${side.access}`, { "font-weight": 600 }),
          text(0, shortPlace(side).slice(-26)),
          text(1, `frame ${side.frame}${list}`, { class: "faint" }),
        ]
      : text(0, value, { class: "faint" }));
}

function drawArrow(from, to, attributes = {}) {
  const [start, end] = [from.x + from.width, to.x - 1];
  if (from.y === to.y) {
    const y = from.y - 26;
    return svg("path", { d: `M${start - 30} ${y}C${start} ${y - 16} ${end} ${y - 16} ${end + 30} ${y}`, ...attributes });
  }
  const x = to.x + to.width / 2;
  const y = to.y + Math.sign(from.y - to.y) * (to.side ? 28 : 14);
  const shifted = from.y + Math.sign(to.y - from.y) * (from.side ? 19 : 8);
  return svg("path", { d: `M${start} ${shifted}Q${x} ${shifted} ${x} ${y}`, ...attributes });
}

// An arrow for each wait that a list has and the one before it on its queue had not.
function waitsAmong(events) {
  return events.flatMap((event, i) => {
    const before = events.slice(0, i).findLast((other) => other.queue === event.queue);
    return events
      .filter((other) => other.value && event.after?.[other.queue] === other.value)
      .filter((other) => before?.after?.[other.queue] !== other.value)
      .map((other) => drawArrow(other, event));
  });
}

function racingAccesses(run, fault) {
  const events = eventsAround(run, fault);
  const queues = [...new Set(events.map((event) => event.queue))].sort();
  const laneY = (queue) => 12 + (queues.indexOf(queue) + 0.5) * LANES.height;
  let x = LANES.label;
  for (const event of events) {
    Object.assign(event, { x, y: laneY(event.queue), width: event.side ? LANES.access : LANES.list });
    x += event.width + LANES.gap;
  }
  const marker = { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 5, markerHeight: 5, orient: "auto" };
  return html("figure", { class: "lanes" },
    svg("svg", { width: x, height: 12 + queues.length * LANES.height, role: "img" },
      svg("marker", marker, svg("path", { d: "M0 0L8 4L0 8z" })),
      queues.map((queue) => [
        svg("text", { x: 0, y: laneY(queue) + 4 }, queue),
        svg("line", { x1: LANES.label - 8, x2: x, y1: laneY(queue), y2: laneY(queue) }),
      ]),
      waitsAmong(events),
      drawArrow(...events.filter((event) => event.side), { class: "missing" }),
      events.map(drawEvent)),
    faint("The dashed arrow joins the accesses in conflict.",
      events.length > 2 && " Small boxes are the latest lists, by fence value, and solid arrows are waits."));
}

// `failure` is the runner's, or for a fault that the scenario expected, the same fields.
// `run` is null if there is no history that the failure is known to belong to.
function faultSection(run, failure, expected) {
  const fault = failure.fault ?? {};
  const frame = run?.totals.frames ? ` in frame ${integer(run.totals.frames)}` : "";
  return html("section", { class: "fault" },
    html("h2", {}, html("code", { class: "bad" }, failure.code), frame, expected && ", as the scenario expects"),
    html("pre", {}, failure.message),
    failure.file && html("pre", { class: "faint" }, [place(failure), failure.source].filter(Boolean).join(":  "),
      failure.traceback?.map((caller) => `\ncalled from ${caller}`)),
    run && refusedRequest(run, failure) && requestBesideHoles(run, fault),
    run && fault.earlier?.queue && fault.later?.queue && racingAccesses(run, fault));
}

// The fault, if it is a refused request that can be drawn on this history.
function refusedRequest(run, failure) {
  const fault = failure?.fault;
  return fault?.requested > 0 && run.samples.heaps[fault.memory_heap] ? fault : undefined;
}
