// The plots of a run. Each function returns { element, draw(sample) }, or false if there is nothing to plot.
import { faint, heading, html } from "./dom.js";
import { bytes, milliseconds } from "./format.js";
import { largest } from "./numbers.js";
import { Plot } from "./plot.js";
import { view } from "./view.js";

const SMALL_PLOT = { height: 130, format: bytes, base: 2 };

function plotSection(title, plot, notes) {
  const paragraphs = notes.map((text) => faint(text));
  const element = html("section", {}, heading(title, plot.legend), plot.element, html("div", {}, paragraphs));
  return { element, draw: (sample) => plot.draw(sample) };
}

// `heap` is undefined for all heaps together.
function memorySeries(run, heap) {
  const source = heap ?? run.samples;
  const area = (name, colour) => ({
    name,
    values: source[name],
    highest: source[`highest_${name}`],
    colour,
    style: "area",
  });
  const series = [
    area("reserved", "rule"),
    area("used", "used"),
    { name: "reclaimable", values: source.reclaimable, colour: "texture", style: "line" },
    { name: "largest hole", values: source.largest_free, colour: "ink", style: "line" },
  ];
  // A budget far above what was reserved would flatten the rest.
  const limit = 2 * largest(source.highest_reserved);
  const budget = heap?.budget.map((value) => (value <= limit ? value : -1));
  if (budget?.some((value) => value >= 0))
    series.push({ name: "budget", values: budget, colour: "fault", style: "dashes" });
  return series;
}

// Starts on the heap that refused a request, or on the only one in use.
export function memoryPlot(run, refused) {
  const { usedHeaps } = run;
  const first =
    usedHeaps.length === 1 ? usedHeaps[0] : usedHeaps.find((index) => index === refused?.memory_heap);
  const plot = new Plot(run, { ...SMALL_PLOT, height: 170 });
  const choice = html(
    "select",
    { "aria-label": "Heap", onchange: () => view.jump({ heap: choice.value }) },
    html("option", { value: "all" }, "All heaps"),
    usedHeaps.map((index) => html("option", { value: index }, run.heapName(index))),
  );
  let plotted = null;
  return {
    element: html(
      "section",
      { id: "memory" },
      heading("Memory", plot.legend, usedHeaps.length > 1 && choice),
      plot.element,
    ),
    draw(sample) {
      const index = view.text("heap") ? usedHeaps.find((each) => each === view.number("heap")) : first;
      if (index !== plotted) {
        plotted = index;
        choice.value = index ?? "all";
        const heap = run.samples.heaps[index];
        const peaks = ["reserved", "used"].map((quantity) => run.peakOf(heap ?? run.samples, quantity));
        plot.setSeries(
          memorySeries(run, heap),
          peaks.filter(({ value }) => value > 0),
        );
      }
      plot.draw(sample);
    },
  };
}

export function frameTimePlot(run) {
  if (!run.frame_times) return false;
  const { cpu, gpu } = run.frame_times;
  const plot = new Plot(run, { ...SMALL_PLOT, format: milliseconds, base: 10 }).setSeries([
    { name: "CPU", values: cpu.slowest, colour: "buffer", style: "line" },
    ...(gpu ? [{ name: "GPU", values: gpu.slowest, colour: "texture", style: "line" }] : []),
  ]);
  const spread = (name, { median, p99, max }) =>
    `${name}: median ${milliseconds(median)}, p99 ${milliseconds(p99)}, max ${milliseconds(max)}`;
  const title = run.totals.sample_stride > 1 ? "Slowest frame times" : "Frame times";
  return plotSection(title, plot, [spread("CPU", cpu), gpu ? spread("GPU", gpu) : "GPU: not measured"]);
}

export function uploadPlot(run) {
  const { uploaded, frame } = run.samples;
  if (!uploaded[run.last]) return false;
  let previous = { uploaded: 0, frame: 0 };
  const values = uploaded.map((total, sample) => {
    if (frame[sample] && !run.endsFrame(sample)) return -1;
    const perFrame = (total - previous.uploaded) / Math.max(1, frame[sample] - previous.frame);
    previous = { uploaded: total, frame: frame[sample] };
    return perFrame;
  });
  const plot = new Plot(run, SMALL_PLOT).setSeries([
    { name: "a frame", values, colour: "buffer", style: "line" },
  ]);
  return plotSection("Uploads", plot, [`${bytes(uploaded[run.last])} in all`]);
}

export function stagingPlot(run) {
  const values = run.samples.staging;
  if (!largest(values)) return false;
  const plot = new Plot(run, SMALL_PLOT).setSeries([{ name: "held", values, colour: "rule", style: "area" }]);
  return plotSection("Staging", plot, [`${bytes(largest(values))} at most`]);
}
