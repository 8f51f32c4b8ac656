// The blocks at one moment, as bars grouped by heap. Zooming widens every bar alike.

const MAP = { label: 76, note: 120, heading: 30, maxPitch: 28, minPitch: 4, comfortable: 640, maxZoom: 2 ** 24 };

const colourOf = (flags) =>
  flags & (LEAVING | RETIRED) ? "leaving" : flags & HEAP ? "heap" : flags & IMAGE ? "texture" : "buffer";

// Draws a range, or with `share` below 1, a column of pixels that small ranges fill in part.
function drawRange(context, flags, x, y, width, height, share = 1) {
  const filled = Math.max(1, Math.round(height * share));
  const band = Math.max(1, Math.floor(height / 5));
  drawRect(context, colourOf(flags), x, y + height - filled, width, filled);
  if (flags & LEAVING) {
    for (let stripe = band; stripe <= height - band; stripe += 2 * band) {
      drawRect(context, "free", x, y + stripe, width, band);
    }
  }
  if (flags & PINNED) drawRect(context, "ink", x, y, width, band);
  if (flags & ARRIVING) drawRect(context, "ink", x, y + Math.floor((height - band) / 2), width, band);
}

class MapLegend {
  constructor() {
    const looks = { buffer: 0, texture: IMAGE, heap: HEAP, free: null, pinned: PINNED };
    Object.assign(looks, { "moving in": ARRIVING, "moving out": LEAVING, retired: RETIRED });
    this.keys = Object.entries(looks).map(([name, flags]) => ({ name, flags, canvas: html("canvas") }));
    this.element = html("div", { class: "legend" }, this.keys.map(({ name, canvas }) => html("span", {}, canvas, name)));
  }

  draw() {
    for (const { flags, canvas } of this.keys) {
      const context = clearCanvas(canvas, 15);
      if (flags === null) drawRect(context, "free", 0, 0, 14, 15);
      else drawRange(context, flags, 0, 0, 14, 15);
    }
  }
}

// What part of the bars is in sight. Maps that share one move together.
class Zoom {
  constructor(changed) {
    Object.assign(this, { changed, factor: 1, start: 0 });
    this.output = html("output", { class: "faint" });
    const button = (text, title, factor) =>
      html("button", { title, "aria-label": title, onclick: () => this.scale(factor, 0.5) }, text);
    this.element = html("div", { class: "row" },
      this.output, button("−", "Zoom out", 1 / 2), button("+", "Zoom in", 2), button("Fit", "Fit", 0));
    this.describe();
  }

  describe() {
    const factor = integer(Math.round(this.factor * 10) / 10);
    this.output.textContent = this.factor > 1 ? `${factor}×, drag to pan` : "Double-click or Ctrl+scroll to zoom";
  }

  // `anchor`, from 0 to 1 across the bars, stays where it is.
  scale(by, anchor) {
    const fixed = this.start + anchor / this.factor;
    this.factor = clamp(this.factor * by, 1, MAP.maxZoom);
    this.start = fixed - anchor / this.factor;
    this.describe();
    this.pan(0);
  }

  pan(widths) {
    this.start = clamp(this.start - widths / this.factor, 0, 1 - 1 / this.factor);
    this.changed();
  }
}

class HeapMap {
  // `refused` is an out_of_memory fault, to be drawn at the last moment.
  constructor(run, zoom, refused) {
    Object.assign(this, { run, zoom, refused, sample: run.last, rows: [] });
    this.canvas = html("canvas", { class: "map", role: "img", "aria-label": "The blocks and what is in them" });
    // One scale for a heap throughout, so that bars do not jump as the slider moves.
    this.widest = run.samples.heaps.map((heap, index) => {
      const blocks = run.blocks.filter((block) => block.memory_heap === index && !block.dedicated);
      return largest(blocks.map((block) => block.size));
    });
    this.listen();
  }

  listen() {
    const { canvas, zoom } = this;
    const anchor = (event) => clamp((event.offsetX - MAP.label) / this.width, 0, 1);
    canvas.addEventListener("dblclick", (event) => zoom.scale(event.shiftKey ? 1 / 4 : 4, anchor(event)));
    const wheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoom.scale(2 ** clamp(-event.deltaY / 100, -1, 1), anchor(event));
    };
    canvas.addEventListener("wheel", wheel, { passive: false });
    canvas.addEventListener("pointermove", (event) => event.buttons && zoom.pan(event.movementX / this.width));
    showTips(canvas, (event) => this.describe(event.offsetX, event.offsetY));
  }

  get width() {
    return Math.max(1, this.canvas.clientWidth - MAP.label - MAP.note);
  }

  // A row has `blocks`, side by side, and the `bytes` that its whole width stands for.
  rowsOf(index, blocks) {
    const dedicated = blocks.filter((block) => block.dedicated);
    const dedicatedBytes = dedicated.reduce((sum, block) => sum + block.size, 0);
    const scale = this.widest[index] || dedicatedBytes;
    const rows = blocks.filter((block) => !block.dedicated).map((block) => ({
      label: `block ${block.id}`,
      note: `${block.pool_name === "gpu" ? bytes(block.size) : block.pool_name.slice(0, 10)} · ${percent(block.used / block.size)}`,
      blocks: [block],
      bytes: scale,
    }));
    if (dedicated.length) {
      const note = `${integer(dedicated.length)} · ${bytes(dedicatedBytes)}`;
      rows.push({ label: "dedicated", note, blocks: dedicated, bytes: Math.max(scale, dedicatedBytes) });
    }
    if (this.refused?.memory_heap === index && this.sample === this.run.last) {
      const { requested } = this.refused;
      rows.unshift({ label: "refused", note: bytes(requested), blocks: [], bytes: scale || requested, requested });
    }
    return rows;
  }

  // Returns the headings, and fills this.rows.
  layOut() {
    const blocks = this.run.blocksAt(this.sample);
    const groups = this.run.samples.heaps
      .map((_, index) => ({ index, rows: this.rowsOf(index, blocks.filter((block) => block.memory_heap === index)) }))
      .filter(({ rows }) => rows.length);
    this.rows = groups.flatMap(({ rows }) => rows);
    // Browsers refuse a canvas that is much taller than this.
    const tallest = 12000 / this.rows.length;
    const pitch = Math.min(tallest, clamp(Math.floor(MAP.comfortable / this.rows.length), MAP.minPitch, MAP.maxPitch));
    let y = 0;
    for (const group of groups) {
      group.y = y;
      y += MAP.heading;
      for (const row of group.rows) {
        Object.assign(row, { y, height: Math.max(1, pitch - Math.ceil(pitch / 7)) });
        y += pitch;
      }
    }
    return { groups, height: Math.max(y, MAP.heading) };
  }

  xOf(row, offset) {
    return MAP.label + (offset / row.bytes - this.zoom.start) * this.zoom.factor * this.width;
  }

  offsetAt(row, x) {
    return ((x - MAP.label) / this.width / this.zoom.factor + this.zoom.start) * row.bytes;
  }

  draw() {
    const { groups, height } = this.layOut();
    const context = clearCanvas(this.canvas, height);
    this.canvas.classList.toggle("zoomed", this.zoom.factor > 1);
    if (!groups.length) drawText(context, "No memory is reserved.", 0, MAP.heading / 2);
    for (const group of groups) this.drawHeading(context, group);
    for (const row of this.rows.filter(({ height }) => height >= 10)) {
      const ink = row.requested ? "fault" : "faint";
      drawText(context, row.label, 0, row.y + row.height / 2, "left", ink);
      drawText(context, row.note, this.canvas.clientWidth, row.y + row.height / 2, "right", ink);
    }
    context.beginPath();
    context.rect(MAP.label, 0, this.width, height);
    context.clip();
    for (const row of this.rows) this.drawRow(context, row);
    this.drawMoves(context);
  }

  drawHeading(context, { index, y, rows }) {
    const heap = this.run.samples.heaps[index];
    const at = (key) => bytes(heap[key]?.[this.sample] ?? 0);
    const name = this.run.heapName(index);
    let text = `${at("used")} used of ${at("reserved")}, largest hole ${at("largest_free")}`;
    if (this.zoom.factor > 1) {
      const [from, to] = [0, this.width].map((x) => integer(Math.round(this.offsetAt(rows[0], MAP.label + x))));
      text += `; showing bytes ${from} to ${to}`;
    }
    context.save();
    context.font = `600 ${context.font}`;
    drawText(context, name, 0, y + 17, "left", "ink");
    const after = context.measureText(name).width + 12;
    context.restore();
    drawText(context, text, after, y + 17);
  }

  drawRow(context, row) {
    const { y, height } = row;
    const left = MAP.label;
    const { width } = this;
    const perByte = (this.zoom.factor * width) / row.bytes;
    const origin = this.xOf(row, 0) - left;
    const x = (offset) => clamp(origin + offset * perByte, -2, width + 2);
    const end = row.requested ?? row.blocks.reduce((sum, block) => sum + block.size, 0);
    drawRect(context, row.requested ? "fault" : "free", left + x(0), y, Math.max(1, x(end) - x(0)), height);
    if (row.requested && x(end) > width + 1) drawText(context, "goes on »", left + width - 6, y + height / 2, "right", "page");

    // Ranges too narrow to see add up in their columns of pixels, which then show how full they are.
    const columns = { share: new Float32Array(width), flags: new Uint8Array(width), most: new Float32Array(width) };
    const { offset, size, flags } = this.run.ranges;
    let base = 0;
    for (const block of row.blocks) {
      for (const range of block.ranges) {
        const from = x(base + offset[range]);
        const to = x(base + offset[range] + size[range]);
        if (to - from < 3) addToColumns(columns, from, to, flags[range]);
        else drawRange(context, flags[range], left + Math.round(from), y, Math.round(to) - Math.round(from) - 1, height);
      }
      base += block.size;
    }
    columns.share.forEach((share, column) => {
      if (share) drawRange(context, columns.flags[column], left + column, y, 1, height, clamp(share, 0.3, 1));
    });
  }

  drawMoves(context) {
    const moves = this.run.passAt(this.sample)?.listed ?? [];
    if (!moves.length || moves.length > 40) return;
    const rows = new Map(this.rows.filter((row) => row.blocks.length === 1).map((row) => [row.blocks[0].id, row]));
    const point = (row, offset) => [this.xOf(row, offset), row.y + row.height / 2];
    context.strokeStyle = context.fillStyle = colour("ink");
    for (const move of moves.filter((move) => rows.has(move.from_block) && rows.has(move.to_block))) {
      const from = point(rows.get(move.from_block), move.from_offset + move.size / 2);
      const to = point(rows.get(move.to_block), move.to_offset + move.size / 2);
      context.beginPath();
      context.moveTo(...from);
      context.quadraticCurveTo((from[0] + to[0]) / 2, Math.min(from[1], to[1]) - 16, ...to);
      context.globalAlpha = 0.55;
      context.stroke();
      context.globalAlpha = 1;
      context.beginPath();
      context.arc(...to, 3, 0, 2 * Math.PI);
      context.fill();
    }
  }

  describe(x, y) {
    const row = this.rows.find((row) => y >= row.y && y < row.y + row.height);
    if (!row || x < MAP.label || x >= MAP.label + this.width) return null;
    let from = this.offsetAt(row, x);
    const reach = this.offsetAt(row, x + 1) - from;
    if (row.requested) return from < row.requested && ["The refused request", exactly(row.requested)];
    const block = row.blocks.find((block) => from < block.size || ((from -= block.size), false));
    if (!block) return null;

    const where = (offset) => `block ${block.id} (${block.pool_name}, ${bytes(block.size)}), offset ${integer(offset)}`;
    const { offset, size } = this.run.ranges;
    const touched = block.ranges.filter((range) => offset[range] < from + reach && offset[range] + size[range] > from);
    if (!touched.length) {
      const hole = this.run.holesOf(block).find((hole) => hole.offset + hole.size > from);
      return ["Free", exactly(hole.size), where(hole.offset)];
    }
    const range = this.run.range(touched.reduce((a, b) => (size[b] > size[a] ? b : a)));
    return [
      range.name ?? "Unnamed",
      `${kindOf(range.flags)}, ${exactly(range.size)}`,
      where(range.offset),
      place(range),
      touched.length > 1 && `and ${integer(touched.length - 1)} more in this pixel: zoom in`,
    ];
  }
}

function addToColumns({ share, flags, most }, from, to, rangeFlags) {
  for (let column = Math.max(0, Math.floor(from)); column < Math.min(to, share.length); column++) {
    const part = Math.min(to, column + 1) - Math.max(from, column);
    const marks = (flags[column] | rangeFlags) & (PINNED | ARRIVING);
    share[column] += part;
    flags[column] = (part >= most[column] ? rangeFlags : flags[column]) | marks;
    most[column] = Math.max(most[column], part);
  }
}

function exactly(size) {
  return size < 1024 ? bytes(size) : `${bytes(size)} (${integer(size)} bytes)`;
}

function kindOf(flags) {
  const states = { pinned: PINNED, "moving in": ARRIVING, "moving out": LEAVING, retired: RETIRED };
  const kind = colourOf(flags & (HEAP | IMAGE));
  return [kind, ...Object.keys(states).filter((state) => flags & states[state])].join(", ");
}
