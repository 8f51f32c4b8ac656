// How a range looks on the heap map, and what that look is called.
import { clearCanvas, colour, drawRect } from "./canvas.js";
import { ARRIVING, HEAP, IMAGE, LEAVING, PINNED, RETIRED } from "./chronicle.js";
import { html } from "./dom.js";

const STATES = { pinned: PINNED, "moving in": ARRIVING, "moving out": LEAVING, retired: RETIRED };

// Each kind is also the name of its colour.
function kindOf(flags) {
  if (flags & HEAP) return "heap";
  return flags & IMAGE ? "texture" : "buffer";
}

export function kindAndState(flags) {
  return [kindOf(flags), ...Object.keys(STATES).filter((state) => flags & STATES[state])].join(", ");
}

// Draws a range, or with `share` below 1, a column of pixels that small ranges fill in part.
export function drawRange(context, flags, x, y, width, height, share = 1) {
  const filled = Math.max(1, Math.round(height * share));
  const band = Math.max(1, Math.floor(height / 5));
  drawRect(
    context,
    flags & (LEAVING | RETIRED) ? "leaving" : kindOf(flags),
    x,
    y + height - filled,
    width,
    filled,
  );
  if (flags & LEAVING) {
    for (let stripe = band; stripe <= height - band; stripe += 2 * band) {
      drawRect(context, "free", x, y + stripe, width, band);
    }
  }
  if (flags & PINNED) drawRect(context, "ink", x, y, width, band);
  if (flags & ARRIVING) drawRect(context, "ink", x, y + Math.floor((height - band) / 2), width, band);
}

// Slanted stripes over bytes that several resources share.
export function drawAliased(context, x, y, width, height) {
  if (width < 4) return drawRect(context, "ink", x, y, 1, height);
  context.save();
  context.beginPath();
  context.rect(x, y, width, height);
  context.clip();
  context.beginPath();
  for (let stripe = Math.floor((x - height) / 7) * 7; stripe < x + width; stripe += 7) {
    context.moveTo(stripe, y + height);
    context.lineTo(stripe + height, y);
  }
  context.strokeStyle = colour("ink");
  context.lineWidth = 2;
  context.stroke();
  context.restore();
}

// Ranges too narrow to see add up in their columns of pixels, which then show how full they are.
export class NarrowRanges {
  constructor(width) {
    this.filled = new Float32Array(width);
    this.largestPart = new Float32Array(width);
    this.flags = new Uint8Array(width);
  }

  // A column looks like its largest part, with the bands of all its ranges.
  add(from, to, rangeFlags) {
    const { filled, largestPart, flags } = this;
    for (let column = Math.max(0, Math.floor(from)); column < Math.min(to, filled.length); column++) {
      const part = Math.min(to, column + 1) - Math.max(from, column);
      const bands = (flags[column] | rangeFlags) & (PINNED | ARRIVING);
      filled[column] += part;
      flags[column] = (part >= largestPart[column] ? rangeFlags : flags[column]) | bands;
      largestPart[column] = Math.max(largestPart[column], part);
    }
  }

  draw(context, y, height) {
    for (const [column, share] of this.filled.entries()) {
      if (share)
        drawRange(context, this.flags[column], column, y, 1, height, Math.min(Math.max(share, 0.3), 1));
    }
  }
}

export function mapLegend() {
  const looks = { buffer: 0, texture: IMAGE, heap: HEAP, free: 0, ...STATES, aliased: 0 };
  const keys = Object.keys(looks).map((name) => ({ name, canvas: html("canvas") }));
  return {
    element: html(
      "div",
      { class: "legend" },
      keys.map(({ name, canvas }) => html("span", {}, canvas, name)),
    ),
    draw() {
      for (const { name, canvas } of keys) {
        const context = clearCanvas(canvas, 15);
        drawRange(context, looks[name], 0, 0, 14, 15);
        if (name === "free") drawRect(context, "free", 0, 0, 14, 15);
        if (name === "aliased") drawAliased(context, 0, 0, 14, 15);
      }
    },
  };
}
