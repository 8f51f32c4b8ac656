// Where the heap map puts things: a heading for each heap, a row for each block, and one for its dedicated blocks.
import { FONT } from "./canvas.js";
import { bytes, integer, percent } from "./format.js";
import { clamp, groupBy, largest, sum } from "./numbers.js";
import { reclaimable, waste } from "./usage.js";
import { zoom } from "./zoom.js";

// In pixels. The pitch is the distance from one row to the next.
const HEADING = { firstLine: 30, nextLine: 16, gap: 12 };
const PITCH = { most: 28, labelled: 13 };
const HEIGHT = { preferred: 640, most: 12000 };
const WIDE = { label: 76, note: 120 };
const NARROW = { label: 64, note: 40, below: 520 };

const textMeasure = document.createElement("canvas").getContext("2d");

// The most that `blocks` weigh together at any moment.
function mostAtOnce(blocks, weight) {
  const changes = blocks.flatMap((block) => [
    [block.born, weight(block)],
    [block.died ?? Infinity, -weight(block)],
  ]);
  changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  let [now, most] = [0, 0];
  for (const [, change] of changes) {
    now += change;
    most = Math.max(most, now);
  }
  return most;
}

// One scale for every sample of all these runs, so that bars can be compared, and do not jump as the slider moves.
export function mapScale(runs) {
  const heaps = runs[0].samples.heaps.map((_, index) => {
    const blocksOf = (run, dedicated) =>
      run.blocks.filter((block) => block.memory_heap === index && block.dedicated === dedicated);
    const most = (measure) => largest(runs.map(measure));
    const dedicatedBytes = most((run) => mostAtOnce(blocksOf(run, true), (block) => block.size));
    return {
      blockBytes: most((run) => largest(blocksOf(run, false).map((block) => block.size))),
      dedicatedBytes,
      rows: most((run) => mostAtOnce(blocksOf(run, false), () => 1)) + (dedicatedBytes ? 1 : 0),
    };
  });
  const rows = Math.max(1, sum(heaps.map((heap) => heap.rows)));
  const pitch = Math.min(
    HEIGHT.most / rows,
    clamp(Math.floor(HEIGHT.preferred / rows), PITCH.labelled, PITCH.most),
  );
  // Maps that stand side by side keep room for each other's rows, so that their heaps line up.
  return { heaps, pitch, sideBySide: runs.length > 1 };
}

export class MapLayout {
  // `refused` is a refusal to draw above its heap's blocks, if any.
  constructor(run, sample, scale, canvasWidth, refused) {
    this.narrow = canvasWidth < NARROW.below;
    const { label, note } = this.narrow ? NARROW : WIDE;
    Object.assign(this, { canvasWidth, left: label, width: Math.max(1, canvasWidth - label - note) });
    // A row has `blocks`, side by side, and the `bytes` that its whole length stands for.
    this.rows = [];
    this.headings = [];

    const blocksByHeap = groupBy(run.blocksAt(sample), (block) => block.memory_heap);
    const height = Math.max(1, scale.pitch - Math.ceil(scale.pitch / 7));
    const labelEvery = Math.ceil(PITCH.labelled / scale.pitch);
    let y = 0;
    for (const [index, heapScale] of scale.heaps.entries()) {
      const requested = refused?.memory_heap === index && refused.requested;
      const rows = this.rowsOf(blocksByHeap.get(index) ?? [], heapScale, requested);
      const room = Math.max(rows.length, scale.sideBySide ? heapScale.rows : 0);
      if (!room) continue;
      y = this.addHeading(y, run.heapName(index), this.summaryOf(run.samples.heaps[index], sample, rows[0]));
      for (const [i, row] of rows.entries()) {
        this.rows.push({ ...row, y: y + i * scale.pitch, height, labelled: i % labelEvery === 0 });
      }
      y += room * scale.pitch;
    }
    this.height = Math.ceil(Math.max(y, HEADING.firstLine)) + 2;

    // For each block's id: the block, its row, and the bytes of the blocks before it in that row.
    this.places = new Map();
    for (const row of this.rows) {
      let base = 0;
      for (const block of row.blocks) {
        this.places.set(block.id, { block, row, base });
        base += block.size;
      }
    }
  }

  rowsOf(blocks, { blockBytes, dedicatedBytes }, requested) {
    const { narrow } = this;
    const blockRow = (block) => {
      const fullness = percent(block.used / block.size);
      const sizeOrPool =
        block.pool_name === "gpu" ? bytes(block.size) : [...block.pool_name].slice(0, 10).join("");
      const note = narrow ? fullness : `${sizeOrPool} · ${fullness}`;
      return { label: `block ${block.id}`, note, blocks: [block], bytes: blockBytes };
    };
    const rows = blocks.filter((block) => !block.dedicated).map(blockRow);
    const dedicated = blocks.filter((block) => block.dedicated);
    if (dedicated.length) {
      const count = integer(dedicated.length);
      const total = bytes(sum(dedicated.map((block) => block.size)));
      const note = narrow ? `×${count}` : `${count} · ${total}`;
      rows.push({ label: "dedicated", note, blocks: dedicated, bytes: Math.max(blockBytes, dedicatedBytes) });
    }
    if (requested) {
      const note = narrow ? "" : bytes(requested);
      rows.unshift({
        label: "refused",
        note,
        blocks: [],
        bytes: blockBytes || dedicatedBytes || requested,
        requested,
      });
    }
    return rows;
  }

  summaryOf(heap, sample, firstRow) {
    const at = (quantity) => bytes(heap[quantity]?.[sample] ?? 0);
    const parts = [
      `reclaimable ${reclaimable(heap, sample)}`,
      `waste ${waste(heap, sample)}`,
      `${at("used")} used of ${at("reserved")}`,
      `largest hole ${at("largest_free")}`,
    ];
    if (zoom.factor > 1 && firstRow) {
      const [from, to] = [0, this.width].map((x) => integer(Math.round(this.offsetAt(firstRow, x))));
      parts.push(`showing bytes ${from} to ${to}`);
    }
    return parts;
  }

  // Sets the parts of a heading one after another, in as many lines as they need. Returns its bottom.
  // Lines break as if every figure were at its widest, so that the rows below stay where they are.
  addHeading(top, name, summary) {
    let [x, widestX, y] = [0, 0, top + HEADING.firstLine];
    for (const text of [name, ...summary]) {
      const bold = text === name;
      textMeasure.font = bold ? `600 ${FONT}` : FONT;
      const widestText = text.replace(/[\d.]+ \w*B|unknown/g, "000.0 MiB").replace(/[<>]?\d+%/, ">99%");
      const [width, widest] = [text, widestText].map((each) => textMeasure.measureText(each).width);
      if (x && widestX + widest > this.canvasWidth) [x, widestX, y] = [0, 0, y + HEADING.nextLine];
      this.headings.push({ text, bold, x, y: y - 13 });
      x += width + HEADING.gap;
      widestX += widest + HEADING.gap;
    }
    return y;
  }

  // These two count x from the left end of the bars, and offsets from the start of the row.
  xOf(row, offset) {
    return zoom.across(offset / row.bytes) * this.width;
  }

  offsetAt(row, x) {
    return (x / this.width / zoom.factor + zoom.start) * row.bytes;
  }

  // The rectangle of some bytes of a block, or undefined if the block is not on the map.
  boxOf({ block, offset, size }) {
    if (!this.places.has(block)) return undefined;
    const { row, base } = this.places.get(block);
    const [from, to] = [offset, offset + size].map((at) => clamp(this.xOf(row, base + at), -1e5, 1e5));
    return { x: from, y: row.y, width: Math.max(2, to - from), height: row.height };
  }
}
