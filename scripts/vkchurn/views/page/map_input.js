// Using a heap map by mouse, touch and keyboard.
import { onClickOrDrag, showTips } from "./dom.js";
import { exactBytes, integer } from "./format.js";
import { byteUnder, describeByte, selectedByte, selecting } from "./map_selection.js";
import { clamp } from "./numbers.js";
import { view } from "./view.js";
import { zoom } from "./zoom.js";

export const MAP_HELP =
  "Click or tap for details. Double-click or Ctrl+scroll zooms. Keys: arrows select, + and − zoom, Shift+arrows pan.";

// How many pixels a pointer may miss a range by.
const REACH = { mouse: 1, touch: 6 };

function usePointer(map) {
  const { canvas, run } = map;
  const under = (event) =>
    byteUnder(run, map.layout, event.offsetX, event.offsetY, REACH[event.pointerType] ?? REACH.mouse);
  const anchor = (event) => clamp((event.offsetX - map.layout.left) / map.layout.width, 0, 1);

  onClickOrDrag(canvas, {
    click(event) {
      const byte = under(event);
      view.adjust(byte?.block ? selecting(byte.block.id, byte.offset) : selecting(null, null));
    },
    drag: (_, pixels) => zoom.pan(-pixels / map.layout.width),
  });
  canvas.addEventListener("dblclick", (event) => zoom.scale(event.shiftKey ? 1 / 4 : 4, anchor(event)));
  const onWheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom.scale(2 ** clamp(-event.deltaY / 100, -1, 1), anchor(event));
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });

  showTips(canvas, (event) => {
    const byte = under(event);
    if (!byte) return null;
    if (!byte.block) return ["The refused request", exactBytes(byte.row.requested)];
    return [...describeByte(run, byte), byte.others > 0 && `and ${integer(byte.others)} more here: zoom in`];
  });
}

// The offsets in a block at which a range or a hole starts, in order.
function startsIn(run, block) {
  const starts = [
    ...block.ranges.map((range) => run.ranges.offset[range]),
    ...block.holes.map((hole) => hole.offset),
  ];
  return [...new Set(starts)].sort((a, b) => a - b);
}

// The byte that an arrow key leads to: `across` ranges and holes along the bar, or `down` blocks.
function neighbour(map, across, down) {
  const blocks = [...map.layout.places.values()].map(({ block }) => block);
  const from = selectedByte(map.layout);
  if (!from) return blocks[0] && { block: blocks[0], offset: 0 };
  const next = blocks[blocks.indexOf(from.block) + (down || across)];
  if (down) return next && { block: next, offset: Math.min(from.offset, next.size - 1) };

  const starts = startsIn(map.run, from.block);
  const offset = starts[starts.findLastIndex((start) => start <= from.offset) + across];
  if (offset !== undefined) return { block: from.block, offset };
  return next && { block: next, offset: startsIn(map.run, next).at(across > 0 ? 0 : -1) };
}

function useKeyboard(map) {
  const step = (across, down) => {
    const byte = neighbour(map, across, down);
    if (byte) map.select(byte.block.id, byte.offset);
  };
  const scale = (by) => {
    const byte = selectedByte(map.layout);
    const x = byte && map.layout.boxOf({ block: byte.block.id, offset: byte.offset, size: 0 }).x;
    zoom.scale(by, byte ? clamp(x / map.layout.width, 0, 1) : 0.5);
  };
  const actions = {
    ArrowLeft: (event) => (event.shiftKey ? zoom.pan(-1 / 4) : step(-1, 0)),
    ArrowRight: (event) => (event.shiftKey ? zoom.pan(1 / 4) : step(1, 0)),
    ArrowUp: () => step(0, -1),
    ArrowDown: () => step(0, 1),
    "+": () => scale(2),
    "=": () => scale(2),
    "-": () => scale(1 / 2),
    0: () => zoom.set(1, 0),
    Escape: () => view.adjust(selecting(null, null)),
  };
  map.canvas.addEventListener("keydown", (event) => {
    // With these held, the same keys are the browser's: Back, and the zoom of the whole page.
    if (event.altKey || event.ctrlKey || event.metaKey || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

export function handleMapInput(map) {
  usePointer(map);
  useKeyboard(map);
}
