// A race between an application's CPU and its GPU: the bytes in their resource, and what the program had submitted
// and waited for. Time runs downwards, and a bar beside the rows shows for how long each submission was pending.
import { faint, html } from "./dom.js";
import { exactBytes, integer } from "./format.js";

// How many events are shown before the racing submission, just after it, and at the end.
const EVENTS_SHOWN = { before: 4, after: 4, last: 6 };

const byteRange = ({ offset, size }) =>
  size > 1 ? `bytes ${integer(offset)} to ${integer(offset + size - 1)}` : `byte ${integer(offset)}`;

function bytesInResource(fault) {
  const { offset, size, resource_size: whole } = fault;
  // A stray write may lie past the resource's end.
  const share = (count) => `${(100 * count) / Math.max(whole, offset + size)}%`;
  return html(
    "figure",
    { class: "bytes" },
    faint(html("span", { class: "bad" }, byteRange(fault)), ` of ${fault.resource ?? "the resource"}`),
    html(
      "div",
      { class: "track" },
      html("div", { style: `width: ${share(whole)}` }),
      html("div", { class: "marked", style: `left: ${share(offset)}; width: ${share(size)}` }),
    ),
    html(
      "div",
      { class: "ends faint", style: `width: ${share(whole)}` },
      html("span", {}, 0),
      html("span", {}, exactBytes(whole)),
    ),
  );
}

// What the CPU did, for each cause in core/mirror/race_report.h that has a submission.
function describeCpu(fault) {
  const part = fault.size && byteRange(fault);
  // A write without a stack was found later, by a comparison.
  const write = fault.stack.length ? `The CPU writes ${part}` : `By now, the CPU has written ${part}`;
  return {
    cpu_wrote: write,
    cpu_read: `The CPU reads ${part}`,
    destroyed: "The CPU destroys the resource",
    freed: "The CPU frees the resource's memory",
    unflushed: `The work begins, and the CPU has not flushed its write of ${part}`,
    never_flushed: `The CPU has never flushed its write of ${part}`,
    not_invalidated: `The CPU reads ${part}, with no invalidate`,
  }[fault.cause];
}

// The fault's events with the CPU's access among them. Each submission gets the index at which it `ends`.
function eventsOf(fault) {
  const { command, timeline } = fault;
  const indexOf = (submission) =>
    timeline.findIndex((event) => !event.wait && event.submission === submission);
  const events = timeline.map((event, i) => ({ ...event, isRacing: i === indexOf(command.submission) }));

  // A write was made for the submission that reads the new bytes. What follows that one explains nothing.
  const reader = indexOf(fault.written_for);
  const cpu = { text: describeCpu(fault), site: fault.accessed_at, isRacing: true };
  if (reader < 0) events.push({ ...cpu, frame: fault.frame });
  else events.splice(reader, Infinity, { ...cpu, frame: events[reader].frame }, events[reader]);

  if (indexOf(command.submission) < 0) {
    const isPending = ["host_hazard", "in_use"].includes(fault.code);
    const racing = { submission: command.submission, frame: command.frame, isRacing: true, isPending };
    events.unshift(racing, { text: "More submissions and waits", isGap: true });
  }
  return events.map((event, index) => {
    if (!event.submission || event.wait || event.isPending === false) return { ...event, index };
    const covers = ({ wait, queue, submission }) =>
      wait && queue === event.queue && submission >= event.submission;
    const wait = events.findIndex(covers);
    return { ...event, index, ends: wait < 0 ? Infinity : wait };
  });
}

function withoutMiddle(events) {
  const racing = events.findIndex((event) => event.isRacing);
  const rows = events.slice(Math.max(0, racing - EVENTS_SHOWN.before));
  const from = rows.indexOf(events[racing]) + 1 + EVENTS_SHOWN.after;
  const count = rows.length - EVENTS_SHOWN.last - from;
  if (count < 2) return rows;
  const { index } = rows[from + count - 1];
  return rows.toSpliced(from, count, {
    text: `${integer(count)} more submissions and waits`,
    isGap: true,
    index,
  });
}

// Shares the submissions out among as few columns as hold their bars.
function columnsOf(rows) {
  const columns = [];
  for (const row of rows.filter(({ ends }) => ends)) {
    const free = columns.find((column) => column.at(-1).ends < row.index);
    if (free) free.push(row);
    else columns.push([row]);
  }
  return columns;
}

// The piece of a column's bars that lies beside a row.
function barPiece(column, row, previous) {
  const bar = column.findLast(({ index }) => index <= row.index);
  if (!bar || (bar !== row && bar.ends <= previous.index)) return html("i");
  const piece = bar === row ? "starts" : bar.ends <= row.index ? "ends" : "runs";
  return html("i", { class: `${piece}${bar.isRacing ? " marked" : ""}` });
}

function describeEvent(row, fault, hasQueues) {
  const { text, wait, submission, queue, site, isRacing } = row;
  const number = `${integer(submission)}${hasQueues && queue ? ` on queue ${queue}` : ""}`;
  if (text) return [text, site];
  if (wait) return [`${wait}: submission ${number} is finished`, site];
  if (isRacing)
    return [`Submission ${number}, with ${fault.command.name ?? "the command"}`, fault.command.site];
  return [`Submission ${number}${submission === fault.written_for ? ", which reads the new bytes" : ""}`];
}

function raceTimeline(fault) {
  const rows = withoutMiddle(eventsOf(fault));
  const columns = columnsOf(rows);
  const hasFrames = rows.some(({ frame }) => frame > 1);
  const hasQueues = new Set(fault.timeline.map(({ queue }) => queue)).size > 1;
  const drawRow = (row, i) => {
    const startsFrame = hasFrames && row.frame && row.frame !== rows[i - 1]?.frame;
    const [text, site] = describeEvent(row, fault, hasQueues);
    return html(
      "li",
      { class: startsFrame ? "frame" : "" },
      hasFrames && html("span", { class: "faint" }, startsFrame && `Frame ${integer(row.frame)}`),
      columns.map((column) => barPiece(column, row, rows[i - 1])),
      html(
        "div",
        { class: row.isRacing ? "bad" : row.isGap ? "faint" : "" },
        text,
        site && html("small", {}, site),
      ),
    );
  };
  return html(
    "figure",
    {},
    html("ol", { class: "events" }, rows.map(drawRow)),
    faint("A bar runs from a submission until the program has learned that it is finished."),
  );
}

// The pictures of any fault of a program. One that is no race has none.
export const programPictures = (fault) => [
  fault.resource_size > 0 && bytesInResource(fault),
  fault.timeline && raceTimeline(fault),
];
