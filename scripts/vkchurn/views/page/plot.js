// A plot over a run's frames, with a cursor at the sample that the page shows.
import { clearCanvas, colour, drawRect, drawText } from "./canvas.js";
import { button, html, onClickOrDrag, setChildren, showTips } from "./dom.js";
import { integer } from "./format.js";
import { largest, tickStep } from "./numbers.js";
import { view } from "./view.js";

const MARGIN = { left: 68, right: 8, top: 10, bottom: 22 };

// A pointer this many pixels from a peak means the peak, which may be narrower than a pixel.
const PEAK_REACH = 4;

// The changes to the view that show a sample.
export const atSample = (sample) => ({ sample, pass: null, move: null });

export function legendKey({ name, colour, style }) {
  return html("span", {}, html("i", { class: style, style: `color: var(--${colour})` }), name);
}

export class Plot {
  // `format` makes text of a value, and `base` is 2 or 10, for the ticks.
  constructor(run, { height, format, base }) {
    Object.assign(this, { run, height, format, base });
    this.canvas = html("canvas", { class: "plot", role: "img" });
    this.legend = html("div", { class: "legend" });
    this.markers = html("div");
    this.element = html("div", { class: "plot-area" }, this.canvas, this.markers);
    this.from = Math.min(run.positions[0], run.positions[run.last] - 1);
    this.to = run.positions[run.last];

    onClickOrDrag(this.canvas, {
      click: (event) => view.jump(atSample(this.sampleUnder(event))),
      drag: (event) => view.adjust(atSample(this.sampleUnder(event))),
    });
    showTips(this.canvas, (event) => this.describe(this.sampleUnder(event)));
  }

  // A series is { name, values, colour, style }, with a style of "area", "line" or "dashes". A negative value is
  // none. It may have `highest`: for each sample, the most since the one before. `peaks` are from run.peakOf().
  setSeries(series, peaks = []) {
    Object.assign(this, { series, peaks });
    this.top = largest(series.map(({ values, highest }) => largest(highest ?? values))) || 1;
    this.canvas.ariaLabel = series.map(({ name }) => name).join(", ");
    const peakKey = peaks.length > 0 && legendKey({ name: "peak", colour: "mark", style: "diamond" });
    setChildren(this.legend, series.map(legendKey), peakKey);
    setChildren(
      this.markers,
      peaks.map((peak) => this.marker(peak)),
    );
    return this;
  }

  marker({ quantity, value, sample }) {
    const title = `Peak ${quantity}: ${this.format(value)}. ${this.run.label(sample)}`;
    return button("", title, () => view.jump(atSample(sample)));
  }

  get width() {
    return this.canvas.clientWidth - MARGIN.left - MARGIN.right;
  }

  x(position) {
    return MARGIN.left + ((position - this.from) / (this.to - this.from)) * this.width;
  }

  y(value) {
    const bottom = this.height - MARGIN.bottom;
    return bottom - (value / this.top) * (bottom - MARGIN.top);
  }

  // The tooltip and the click both ask this, so that they agree.
  sampleUnder(event) {
    const x = Math.floor(event.clientX) - this.canvas.getBoundingClientRect().left;
    const distance = ({ sample }) => Math.abs(this.x(this.run.positions[sample]) - x);
    const peak = this.peaks.findLast((each) => distance(each) <= PEAK_REACH);
    return (
      peak?.sample ??
      this.run.nearestOnMap(this.from + ((x - MARGIN.left) / this.width) * (this.to - this.from))
    );
  }

  // The top of a spike that came and went since the step before a sample, or 0.
  spikeBefore({ values, highest }, sample) {
    if (!(highest?.[sample] > values[sample])) return 0;
    const seen = values.slice(this.run.stepBefore(sample), sample + 1);
    return highest[sample] > largest(seen) ? highest[sample] : 0;
  }

  describe(sample) {
    const line = (series) => {
      const spike = this.spikeBefore(series, sample);
      return `${series.name}: ${this.format(series.values[sample])}${spike ? `, after ${this.format(spike)}` : ""}`;
    };
    return [this.run.label(sample), ...this.series.filter(({ values }) => values[sample] >= 0).map(line)];
  }

  draw(sample) {
    const context = clearCanvas(this.canvas, this.height);
    this.drawAxes(context);
    for (const series of this.series) this.drawSeries(context, series);
    const cursor = Math.round(this.x(this.run.positions[sample]));
    drawRect(context, "ink", cursor, 0, 1, this.y(0) + 4);
    drawRect(context, "ink", cursor - 2, 0, 5, 3);
    for (const [i, peak] of this.peaks.entries()) {
      const { style } = this.markers.children[i];
      style.left = `${this.x(this.run.positions[peak.sample])}px`;
      style.top = `${this.y(peak.value)}px`;
    }
  }

  drawAxes(context) {
    const { from, to, top, width } = this;
    const bottom = this.y(0);
    // Bytes, which have base 2, are whole numbers.
    const step = Math.max(tickStep(top, this.height / 36, this.base), this.base === 2 ? 1 : 0);
    for (let tick = 0; tick * step <= top; tick++) {
      drawRect(context, "free", MARGIN.left, Math.round(this.y(tick * step)), width, 1);
      drawText(context, this.format(tick * step), MARGIN.left - 8, this.y(tick * step), "right");
    }
    const frameStep = Math.max(1, tickStep(to - from, width / 90, 10));
    for (let frame = frameStep; frame <= to; frame += frameStep) {
      const x = this.x(frame);
      drawRect(context, "rule", Math.round(x), bottom, 1, 4);
      drawText(context, integer(frame), x, bottom + 14, x > MARGIN.left + width - 28 ? "right" : "center");
    }
    if (from < 0)
      drawText(context, to ? "set-up" : "set-up (the run has no frames)", MARGIN.left, bottom + 14);
  }

  drawSeries(context, series) {
    const { values, style } = series;
    const xOf = (sample) => this.x(this.run.positions[sample]);
    const samples = [...values.keys()].filter((sample) => values[sample] >= 0);
    const points = samples.map((sample) => [xOf(sample), this.y(values[sample])]);
    if (!points.length) return;
    if (points.length === 1) points.unshift([MARGIN.left, points[0][1]]);
    context.beginPath();
    for (const point of points) context.lineTo(...point);
    context.fillStyle = context.strokeStyle = colour(series.colour);
    if (style !== "area") {
      context.lineWidth = 1.25;
      context.lineJoin = "round";
      context.setLineDash(style === "dashes" ? [6, 4] : []);
      context.stroke();
      return;
    }
    context.lineTo(points.at(-1)[0], this.y(0));
    context.lineTo(points[0][0], this.y(0));
    context.fill();
    // A column for each sample keeps a spike in sight however narrow it is.
    for (const sample of samples) {
      const y = this.y(Math.max(values[sample], this.spikeBefore(series, sample)));
      context.fillRect(Math.round(xOf(sample)) - 1, y, 2, this.y(0) - y);
    }
  }
}
