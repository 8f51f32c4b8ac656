// The blocks at one sample, as bars grouped by heap, with the details of what is selected.
import { clearCanvas, colour, drawRect, drawText, FONT } from "./canvas.js";
import { divs, html, setChildren } from "./dom.js";
import { handleMapInput, MAP_HELP } from "./map_input.js";
import { MapLayout } from "./map_layout.js";
import { contentsAt, describeByte, selectedByte, selecting } from "./map_selection.js";
import { clamp, sum } from "./numbers.js";
import { drawAliased, drawRange, NarrowRanges } from "./range_style.js";
import { searchMatcher } from "./search.js";
import { view } from "./view.js";
import { zoom } from "./zoom.js";

// More curves than this would hide the map.
const MAX_CURVES = 40;

const sourceOf = (move) => ({ block: move.from_block, offset: move.from_offset, size: move.size });
const destinationOf = (move) => ({ block: move.to_block, offset: move.to_offset, size: move.size });

export class HeapMap {
  // `scale` is from mapScale(). `refused` is from refusalOf(), and is drawn at its sample.
  constructor(run, scale, refused) {
    Object.assign(this, { run, scale, refused });
    const label = `The blocks and what is in them. ${MAP_HELP}`;
    this.canvas = html("canvas", { class: "map", role: "application", tabindex: 0, "aria-label": label });
    // A canvas has no parts that the browser could scroll to, so this stands in for a row.
    this.scrollTarget = html("div", { class: "scroll-target" });
    this.details = html("div", { class: "details", "aria-live": "polite" });
    this.element = html("div", { class: "map-area" }, this.canvas, this.scrollTarget, this.details);
    handleMapInput(this);
  }

  select(block, offset) {
    view.adjust(selecting(block, offset));
    this.reveal(block, offset);
  }

  // Pans and scrolls, if need be, until a byte is in sight.
  reveal(block, offset) {
    if (!this.layout.places.has(block)) return;
    const { row, base } = this.layout.places.get(block);
    zoom.reveal((base + offset) / row.bytes);
    this.scrollToRow(row);
  }

  scrollToRow(row) {
    this.scrollTarget.style.top = `${row.y}px`;
    this.scrollTarget.style.setProperty("--details", `${this.details.offsetHeight}px`);
    this.scrollTarget.scrollIntoView({ block: "nearest" });
  }

  // Scrolls to the map and to what is selected on it. False if the view asks for nothing there.
  revealView() {
    if (!view.hasAny("sample", "pass", "block", "zoom", "find", "group")) return false;
    this.element.closest("#map").scrollIntoView();
    const row = this.layout.places.get(view.number("block"))?.row ?? this.layout.rows[0];
    if (row) this.scrollToRow(row);
    return true;
  }

  // `moves` are those that get a curve, and `marked` is the one among them that the reader picked.
  draw(sample, moves = [], marked = undefined) {
    const { run, canvas } = this;
    const refused = sample === this.refused?.sample ? this.refused : undefined;
    this.layout = new MapLayout(run, sample, this.scale, canvas.clientWidth, refused);
    const { layout } = this;
    const context = clearCanvas(canvas, layout.height);
    canvas.classList.toggle("zoomed", zoom.factor > 1);
    this.drawLabels(context);

    context.translate(layout.left, 0);
    context.beginPath();
    context.rect(-2, 0, layout.width + 4, layout.height);
    context.clip();
    const matches = searchMatcher(run);
    for (const row of layout.rows) this.drawRow(context, row, matches);
    if (moves.length <= MAX_CURVES) for (const move of moves) this.drawCurve(context, move, "ink", 0.6);
    if (marked) {
      for (const place of [sourceOf(marked), destinationOf(marked)]) this.drawOutline(context, place, "mark");
      this.drawCurve(context, marked, "mark", 2.5);
    }

    const byte = selectedByte(layout);
    for (const place of byte ? contentsAt(run, byte) : []) this.drawOutline(context, place, "ink");
    this.showDetails(byte ? describeByte(run, byte).filter(Boolean) : []);
  }

  // A screen reader reads out whatever is put here, so the same text is not put twice.
  showDetails(lines) {
    if (this.details.textContent === lines.join("")) return;
    setChildren(this.details, divs(lines));
  }

  drawLabels(context) {
    const { headings, rows, canvasWidth } = this.layout;
    if (!headings.length) drawText(context, "No memory is reserved.", 0, 15);
    for (const { text, bold, x, y } of headings) {
      context.font = bold ? `600 ${FONT}` : FONT;
      drawText(context, text, x, y, "left", bold ? "ink" : "faint");
    }
    context.font = FONT;
    for (const { label, note, y, height, requested } of rows.filter((row) => row.labelled)) {
      drawText(context, label, 0, y + height / 2 + 1, "left", requested ? "fault" : "faint");
      drawText(context, note, canvasWidth, y + height / 2 + 1, "right", requested ? "fault" : "faint");
    }
  }

  // `matches(range)` says whether the search found a range. It is null while there is no search.
  drawRow(context, row, matches) {
    const { y, height } = row;
    const { width, places } = this.layout;
    const origin = this.layout.xOf(row, 0);
    const perByte = (zoom.factor * width) / row.bytes;
    const x = (offset) => clamp(origin + offset * perByte, -4, width + 4);
    const end = row.requested ?? sum(row.blocks.map((block) => block.size));
    drawRect(context, row.requested ? "fault" : "free", x(0), y, Math.max(1, x(end) - x(0)), height);
    if (row.requested && x(end) > width + 1)
      drawText(context, "goes on »", width - 6, y + height / 2, "right", "page");

    const { offset, size, flags } = this.run.ranges;
    const narrow = new NarrowRanges(width);
    const [aliased, found] = [[], []];
    context.globalAlpha = matches ? 0.3 : 1;
    for (const block of row.blocks) {
      const { base } = places.get(block.id);
      const pixels = (start, length) => [x(base + start), x(base + start + length)];
      for (const range of block.ranges) {
        const [from, to] = pixels(offset[range], size[range]);
        if (matches?.(range)) found.push([from, to]);
        if (to - from < 3) narrow.add(from, to, flags[range]);
        else
          drawRange(
            context,
            flags[range],
            Math.round(from),
            y,
            Math.round(to) - Math.round(from) - 1,
            height,
          );
      }
      for (const part of block.aliased) aliased.push(pixels(part.offset, part.size));
    }
    narrow.draw(context, y, height);
    for (const [from, to] of aliased) drawAliased(context, Math.round(from), y, to - from, height);
    context.globalAlpha = 1;
    for (const [from, to] of found)
      drawRect(context, "mark", Math.round(from), y, Math.max(2, Math.round(to - from) - 1), height);
  }

  drawOutline(context, place, colourName) {
    const box = this.layout.boxOf(place);
    if (!box) return;
    context.strokeStyle = colour(colourName);
    context.lineWidth = 2;
    context.strokeRect(Math.round(box.x) - 1, box.y - 1, Math.round(box.width) + 1, box.height + 2);
  }

  // A curve from the old place of a move, which ends in a dot at the new one.
  drawCurve(context, move, colourName, lineWidth) {
    const boxes = [sourceOf(move), destinationOf(move)].map((place) => this.layout.boxOf(place));
    if (!boxes.every(Boolean)) return;
    const [from, to] = boxes.map(({ x, y, width, height }) => [x + width / 2, y + height / 2]);
    context.strokeStyle = context.fillStyle = colour(colourName);
    context.lineWidth = lineWidth;
    context.beginPath();
    context.moveTo(...from);
    context.quadraticCurveTo((from[0] + to[0]) / 2, Math.min(from[1], to[1]) - 16, ...to);
    context.stroke();
    context.beginPath();
    context.arc(...to, 2.5 + lineWidth, 0, 2 * Math.PI);
    context.fill();
  }
}
