// A plot over a run's frames, with a cursor at the moment that the page shows.

const AXIS = { left: 68, right: 8, top: 8, bottom: 22 };

// A round distance between ticks that gives at most `ticks` of them.
function tickStep(span, ticks, base) {
  const least = span / ticks;
  const power = base ** Math.floor(Math.log(least) / Math.log(base));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

class Plot {
  // A series is { name, values, colour, style }, with a style of "area", "line" or "dashes". A negative value
  // is none. `options` has `height`, `format`, `base` (2 or 10, for the ticks) and `seek(position)`.
  constructor(run, series, options) {
    Object.assign(this, { run, sample: run.last }, options);
    this.canvas = html("canvas", { class: "plot", role: "img", "aria-label": series.map((s) => s.name).join(", ") });
    this.legend = html("div", { class: "legend" });
    this.setSeries(series);

    const seek = (event) => event.buttons && this.seek(this.positionAt(event.offsetX));
    this.canvas.addEventListener("pointerdown", seek);
    this.canvas.addEventListener("pointermove", seek);
    showTips(this.canvas, (event) => this.describe(this.positionAt(event.offsetX)));
  }

  setSeries(series) {
    this.series = series;
    const key = ({ name, colour, style }) =>
      html("span", {}, html("i", { class: style, style: `background: var(--${colour}); color: var(--${colour})` }), name);
    this.legend.replaceChildren(...series.map(key));
  }

  get span() {
    const { positions, last } = this.run;
    return { from: Math.min(positions[0], positions[last] - 1), to: positions[last] };
  }

  get width() {
    return this.canvas.clientWidth - AXIS.left - AXIS.right;
  }

  positionAt(x) {
    const { from, to } = this.span;
    return from + ((x - AXIS.left) / this.width) * (to - from);
  }

  describe(position) {
    const sample = firstWhere(this.run.last, (i) => this.run.positions[i] >= position);
    const known = this.series.filter(({ values }) => values[sample] >= 0);
    return [this.run.label(sample), ...known.map(({ name, values }) => `${name}: ${this.format(values[sample])}`)];
  }

  draw() {
    const context = clearCanvas(this.canvas, this.height);
    const { from, to } = this.span;
    const { width } = this;
    const bottom = this.height - AXIS.bottom;
    const top = largest(this.series.map(({ values }) => largest(values))) || 1;
    const x = (position) => AXIS.left + ((position - from) / (to - from)) * width;
    const y = (value) => bottom - (value / top) * (bottom - AXIS.top);

    const step = Math.max(tickStep(top, this.height / 36, this.base), this.base === 2 ? 1 : 0);
    for (let tick = 0; tick * step <= top; tick++) {
      drawRect(context, "free", AXIS.left, Math.round(y(tick * step)), width, 1);
      drawText(context, this.format(tick * step), AXIS.left - 8, y(tick * step), "right");
    }
    const frameStep = Math.max(1, tickStep(to - from, width / 90, 10));
    for (let frame = frameStep; frame <= to; frame += frameStep) {
      drawRect(context, "rule", Math.round(x(frame)), bottom, 1, 4);
      drawText(context, integer(frame), x(frame), bottom + 14, x(frame) > width + 40 ? "right" : "center");
    }
    if (from < 0) drawText(context, to ? "set-up" : "set-up (the scenario has no frames)", AXIS.left, bottom + 14);

    for (const series of this.series) this.drawSeries(context, series, x, y);
    const cursor = Math.round(x(this.run.positions[this.sample]));
    drawRect(context, "ink", cursor, 0, 1, bottom + 4);
    drawRect(context, "ink", cursor - 2, 0, 5, 5);
  }

  drawSeries(context, { values, colour: ink, style }, x, y) {
    const points = [...values.keys()].filter((i) => values[i] >= 0).map((i) => [x(this.run.positions[i]), y(values[i])]);
    if (!points.length) return;
    if (points.length === 1) points.unshift([AXIS.left, points[0][1]]);
    context.beginPath();
    for (const point of points) context.lineTo(...point);
    context.fillStyle = context.strokeStyle = colour(ink);
    if (style === "area") {
      context.lineTo(points.at(-1)[0], y(0));
      context.lineTo(points[0][0], y(0));
      context.fill();
    } else {
      context.lineWidth = 1.25;
      context.lineJoin = "round";
      context.setLineDash(style === "dashes" ? [6, 4] : []);
      context.stroke();
    }
  }
}
