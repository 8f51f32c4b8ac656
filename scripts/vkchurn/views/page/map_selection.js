// The byte of the heap map that the reader has selected, and what there is to say about a byte.

import { HEAP } from "./chronicle.js";
import { bytes, counted, exactBytes, fileAndLine, integer } from "./format.js";
import { kindAndState } from "./range_style.js";
import { view } from "./view.js";

const ALIASES_NAMED = 5;

// A selection is a place and not an allocation, so as the slider moves it shows whatever is there.
export const selecting = (block, offset) => ({ block, offset, move: null });

// { block, offset }, or undefined if nothing on this map is selected.
export function selectedByte(layout) {
  const block = layout.places.get(view.number("block"))?.block;
  const offset = view.number("offset");
  return block && offset >= 0 && offset < block.size ? { block, offset } : undefined;
}

// The ranges at a byte, with the one that is drawn on top first. For a free byte, its hole.
export function contentsAt(run, { block, offset }) {
  const ranges = run.rangesIn(block, offset, offset + 1).reverse();
  if (ranges.length) return ranges.map((range) => run.range(range));
  return [{ ...block.holes.find((hole) => hole.offset + hole.size > offset), free: true }];
}

// The byte that a point of the canvas stands for, and how many other ranges are within `reach` pixels of it.
// Returns { row } alone over a refused request, and undefined where there is no bar.
export function byteUnder(run, layout, canvasX, y, reach) {
  const x = canvasX - layout.left;
  const row = layout.rows.findLast((each) => each.y <= y);
  if (!row || y > row.y + row.height + 2 || x < 0 || x >= layout.width) return undefined;
  const along = Math.floor(layout.offsetAt(row, x));
  if (row.requested) return along < row.requested ? { row } : undefined;
  const block = row.blocks.find((each) => along < layout.places.get(each.id).base + each.size);
  if (!block) return undefined;

  const offset = along - layout.places.get(block.id).base;
  const margin = layout.offsetAt(row, x + reach) - layout.offsetAt(row, x);
  const near = run.rangesIn(block, offset - margin, offset + 1 + margin);
  const here = run.rangesIn(block, offset, offset + 1);
  if (here.length || !near.length) return { block, offset, others: near.length - here.length };
  // A range that is narrower than the pointer would be impossible to hit.
  const widest = near.reduce((a, b) => (run.ranges.size[b] > run.ranges.size[a] ? b : a));
  return { block, offset: run.ranges.offset[widest], others: near.length - 1 };
}

// Lines of text, the first of which is a title.
export function describeByte(run, byte) {
  const { block } = byte;
  const [top, ...beneath] = contentsAt(run, byte);
  const where = `block ${block.id} (${block.pool_name}, ${bytes(block.size)}), offset ${integer(top.offset)}`;
  if (top.free) return ["Free", exactBytes(top.size), where];
  const describeOther = (other) =>
    `${other.flags & HEAP ? "in the heap" : "aliased with"} ${other.name ?? (fileAndLine(other) || "an unnamed range")}: ` +
    `${bytes(other.size)} at offset ${integer(other.offset)}`;
  return [
    top.name ?? "Unnamed",
    `${kindAndState(top.flags)}, ${exactBytes(top.size)}`,
    where,
    fileAndLine(top),
    ...beneath.slice(0, ALIASES_NAMED).map(describeOther),
    beneath.length > ALIASES_NAMED && `and ${counted(beneath.length - ALIASES_NAMED, "other range")}`,
  ];
}
