// Which part of the heap map's bars is in sight. Zooming widens every bar alike.
import { button, html } from "./dom.js";
import { integer } from "./format.js";
import { clamp } from "./numbers.js";
import { view } from "./view.js";

const MAX_ZOOM = 2 ** 24;

// Places along a bar are shares of its length, from 0 to 1.
export const zoom = {
  get factor() {
    return clamp(view.number("zoom") ?? 1, 1, MAX_ZOOM);
  },

  // The place at the left edge.
  get start() {
    return clamp(view.number("pan") ?? 0, 0, 1 - 1 / this.factor);
  },

  set(factor, start) {
    view.adjust({ zoom: factor > 1 ? factor : null, pan: clamp(start, 0, 1 - 1 / factor) || null });
  },

  // `anchor`, from 0 to 1 across what is in sight, stays where it is.
  scale(by, anchor = 0.5) {
    const factor = clamp(this.factor * by, 1, MAX_ZOOM);
    this.set(factor, this.start + anchor / this.factor - anchor / factor);
  },

  // Moves right by a share of what is in sight.
  pan(by) {
    this.set(this.factor, this.start + by / this.factor);
  },

  // Where a place is across what is in sight. Below 0 and from 1 on, it is out of sight.
  across(place) {
    return (place - this.start) * this.factor;
  },

  reveal(place) {
    const across = this.across(place);
    if (across < 0 || across >= 1) this.pan(across - 0.5);
  },
};

export function zoomControls() {
  const output = html("output", { id: "zoom", class: "faint" });
  return {
    element: html(
      "div",
      { class: "row" },
      output,
      button("−", "Zoom out", () => zoom.scale(1 / 2)),
      button("+", "Zoom in", () => zoom.scale(2)),
      button("Fit", "Fit", () => zoom.set(1, 0)),
    ),
    draw() {
      output.textContent =
        zoom.factor > 1 ? `${integer(Math.round(zoom.factor * 10) / 10)}×, drag to pan` : "";
    },
  };
}
