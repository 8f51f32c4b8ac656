// One figure against one setting: a line through the medians over the seeds, in a band from least to most.
import { html, moveFocusByArrows, setChildren, setTabStop, showFixedTip, svg } from "./dom.js";
import { counted } from "./format.js";
import { largest, tickStep } from "./numbers.js";

const CHART = { height: 210, left: 68, right: 10, top: 22, bottom: 40 };

// Lines differ in their dashes as well as in colour, for readers who cannot tell colours apart.
const LINE_COLOURS = ["buffer", "texture", "mark", "heap", "ink", "leaving"];
const LINE_DASHES = ["", "7 3", "2 3", "9 3 2 3", "4 4"];

export const lineStyle = (index) => ({
  style: `color: var(--${LINE_COLOURS[index % LINE_COLOURS.length]})`,
  "stroke-dasharray": LINE_DASHES[index % LINE_DASHES.length],
});

// A run that stopped early has no figures, since they would look too good.
export function spreadOf(runs, figure) {
  const measured = runs.filter((run) => Number.isFinite(figure.of(run)));
  measured.sort((a, b) => figure.of(a) - figure.of(b));
  const values = measured.map(figure.of);
  const middle = (values.length - 1) / 2;
  return {
    count: values.length,
    least: values[0],
    median: (values[Math.floor(middle)] + values[Math.ceil(middle)]) / 2,
    most: values.at(-1),
    worst: measured.at(-1),
    failed: runs.filter((run) => run.status === "failed"),
  };
}

function linkTo(entry, lines, ...shapes) {
  const link = svg(
    "a",
    { href: `#${entry.number}`, tabindex: -1, "aria-label": lines.filter(Boolean).join(". ") },
    shapes,
  );
  showFixedTip(link, lines);
  return link;
}

function drawPoint({ x, title, count, least, median, most, worst, failed }, y, format) {
  const spread =
    count > 1
      ? `median ${format(median)}, from ${format(least)} to ${format(most)}`
      : count && format(median);
  return [
    count > 0 &&
      linkTo(
        worst,
        [title, spread, counted(count, "run")],
        svg("line", { x1: x, x2: x, y1: y(least), y2: y(most) }),
        svg("circle", { cx: x, cy: y(median), r: 4 }),
      ),
    failed.length > 0 &&
      linkTo(
        failed[0],
        [title, `${counted(failed.length, "run")} failed`],
        svg("text", { class: "failures", x, y: 12 }, "✗"),
      ),
  ];
}

// The line and its band break off at a setting where no run has the figure.
function drawLine(points, index, y, format) {
  const stretches = [[]];
  for (const point of points) {
    if (point.count) stretches.at(-1).push(point);
    else stretches.push([]);
  }
  const outline = (stretch, key) => stretch.map((point) => `${point.x},${y(point[key])}`);
  return svg(
    "g",
    { class: "line", ...lineStyle(index) },
    stretches
      .filter((stretch) => stretch.length > 1)
      .map((stretch) => [
        svg("polygon", {
          points: [...outline(stretch, "least"), ...outline(stretch, "most").reverse()].join(" "),
        }),
        svg("polyline", { points: outline(stretch, "median").join(" ") }),
      ]),
    points.map((point) => drawPoint(point, y, format)),
  );
}

function drawChart({ figure, axis, lines }, width) {
  const slot = (width - CHART.left - CHART.right) / axis.labels.length;
  const xOf = (setting) => CHART.left + (setting + 0.5) * slot;
  // Each line is shifted a little, so that equal points do not hide each other.
  const shift = (line) => (line - (lines.length - 1) / 2) * Math.min(9, slot / 2 / lines.length);
  const points = lines.map(({ name, runsBySetting }, line) =>
    runsBySetting.map((runs, setting) => ({
      ...spreadOf(runs, figure),
      x: xOf(setting) + shift(line),
      title: `${name && `${name}, `}${axis.name} ${axis.labels[setting]}`,
    })),
  );

  const measured = points.flat().filter((point) => point.count);
  const low = -largest(measured.map((point) => -point.least));
  const high = largest(measured.map((point) => point.most)) || (low ? 0 : 1);
  const whole = measured.every((point) => Number.isInteger(point.most));
  const step = Math.max(tickStep(high - low, 5, figure.base), whole ? 1 : 0);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  const bottom = CHART.height - CHART.bottom;
  const y = (value) => bottom - ((value / step - first) / (last - first)) * (bottom - CHART.top);
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
  const labelEvery = Math.ceil((7 * largest(axis.labels.map((label) => label.length)) + 6) / slot);

  return svg(
    "svg",
    { width, height: CHART.height, role: "group", "aria-label": `${figure.name} by ${axis.name}` },
    ticks.map((value) => [
      svg("line", { class: "grid", x1: CHART.left, x2: width - CHART.right, y1: y(value), y2: y(value) }),
      svg("text", { x: CHART.left - 8, y: y(value) + 4, "text-anchor": "end" }, figure.format(value)),
    ]),
    axis.labels.map((label, i) => i % labelEvery === 0 && svg("text", { x: xOf(i), y: bottom + 17 }, label)),
    svg("text", { x: (CHART.left + width - CHART.right) / 2, y: bottom + 35 }, axis.name),
    points.map((line, index) => drawLine(line, index, y, figure.format)),
  );
}

// `figure` is { name, of(entry), format, base }, and `axis` { name, labels }. Each of the `lines` has a `name`, and
// in `runsBySetting` a list of entries for each label.
export function sweepChart(chart) {
  const picture = html("div");
  moveFocusByArrows(picture, "ArrowLeft", "ArrowRight");
  return {
    element: html("figure", { class: "chart" }, html("h3", {}, chart.figure.name), picture),
    draw() {
      setChildren(picture, drawChart(chart, picture.clientWidth));
      setTabStop(picture);
    },
  };
}
