// The page of one entry: a scenario's run, or a dump's layout. Each returns its elements and a way to draw.

function tiles(facts) {
  return html("dl", { class: "tiles" },
    Object.entries(facts).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
}

function fragmentation({ used, reserved, largest_free }, sample) {
  const free = reserved[sample] - used[sample];
  return percent(free ? 1 - largest_free[sample] / free : 0);
}

function samplingNote(run) {
  const { sample_stride: plots, map_stride: map } = run.totals;
  const every = (stride) => (stride > 1 ? `one step in ${integer(stride)}` : "every step");
  const timed = run.frame_times?.first > 1 ? ` Frame times start at frame ${integer(run.frame_times.first)}.` : "";
  return map > 1 && html("p", { class: "note", id: "sampling" },
    html("strong", {}, "Sampled. "),
    `Of ${counted(run.samples.moment[run.last], "step")} (frames, and some in set-up and passes), the plots show `,
    `${every(plots)} and the heap map ${every(map)}. Each step shown is exact, and so are the last one, `,
    `the peaks and the totals.${timed}`);
}

function memorySeries(run, heap) {
  const source = heap ?? run.samples;
  const nearBudget = heap && heap.budget.some((budget) => budget <= 2 * largest(heap.reserved));
  return [
    { name: "reserved", values: source.reserved, colour: "rule", style: "area" },
    { name: "used", values: source.used, colour: "used", style: "area" },
    { name: "largest hole", values: source.largest_free, colour: "ink", style: "line" },
    nearBudget && {
      name: "budget",
      values: heap.budget.map((budget) => (budget <= 2 * run.totals.peak_reserved ? budget : -1)),
      colour: "fault",
      style: "dashes",
    },
  ].filter(Boolean);
}

// Starts on the heap that refused a request, or on the only one in use.
function memoryPlot(run, refused, options) {
  const { heaps } = run.samples;
  const used = [...heaps.keys()].filter((index) => heaps[index].used);
  const first = used.length === 1 ? used[0] : used.find((index) => index === refused?.memory_heap);
  const plot = new Plot(run, memorySeries(run, heaps[first]), { ...options, height: 170 });
  const onchange = (event) => {
    plot.setSeries(memorySeries(run, heaps[event.target.value]));
    plot.draw();
  };
  const choice = html("select", { "aria-label": "Heap", onchange },
    html("option", { value: "all" }, "All heaps"),
    used.map((index) => html("option", { value: index }, run.heapName(index))));
  choice.value = first ?? "all";
  return { plot, title: "Memory", extra: used.length > 1 && choice };
}

function frameTimePlot(run, options) {
  if (!run.frame_times) return null;
  const { cpu, gpu } = run.frame_times;
  const series = [
    { name: "CPU", values: cpu.slowest, colour: "buffer", style: "line" },
    { name: "GPU", values: gpu.slowest, colour: "texture", style: "line" },
  ];
  const spread = (name, { median, p99, max }) =>
    `${name}: median ${milliseconds(median)}, p99 ${milliseconds(p99)}, max ${milliseconds(max)}`;
  return {
    plot: new Plot(run, series, { ...options, format: milliseconds, base: 10 }),
    title: run.totals.sample_stride > 1 ? "Slowest frame times" : "Frame times",
    notes: [spread("CPU", cpu), spread("GPU", gpu)],
  };
}

function uploadPlot(run, options) {
  const { uploaded, frame } = run.samples;
  const since = (values, i) => values[i] - (values[i - 1] ?? 0);
  const values = uploaded.map((_, i) => since(uploaded, i) / Math.max(1, since(frame, i)));
  return uploaded[run.last] > 0 && {
    plot: new Plot(run, [{ name: "a frame", values, colour: "buffer", style: "line" }], options),
    title: "Uploads",
    notes: [`${bytes(uploaded[run.last])} in all`],
  };
}

function stagingPlot(run, options) {
  const values = run.samples.staging;
  return largest(values) > 0 && {
    plot: new Plot(run, [{ name: "held", values, colour: "rule", style: "area" }], options),
    title: "Staging",
    notes: [`${bytes(largest(values))} at most`],
  };
}

function plotSection({ plot, title, extra, notes = [] }) {
  return html("section", {},
    html("div", { class: "row" }, html("h2", {}, title), plot.legend, extra),
    plot.canvas,
    html("div", {}, notes.map((note) => faint(note))));
}

// The slider, and everything that follows it.
function timeline(run, refused) {
  const last = run.steps.length - 1;
  const oninput = () => show(slider.valueAsNumber);
  const slider = html("input", { type: "range", id: "frame", max: last, value: last, "aria-label": "Frame", oninput });
  const label = html("output", { id: "moment", for: "frame" });
  const state = html("p", { id: "state", class: "faint" });
  const zoom = new Zoom(() => map.draw());
  const map = new HeapMap(run, zoom, refused);
  const legend = new MapLegend();
  const options = { height: 130, format: bytes, base: 2, seek: (position) => show(run.stepNear(position)) };
  const small = [frameTimePlot, uploadPlot, stagingPlot].map((make) => make(run, options)).filter(Boolean);
  const plots = [memoryPlot(run, refused, options), ...small];

  function show(step) {
    slider.value = step;
    const sample = run.steps[slider.valueAsNumber];
    const { samples } = run;
    const pass = run.passAt(sample);
    label.textContent = slider.ariaValueText = run.label(sample);
    state.textContent =
      `${counted(samples.allocations[sample], "allocation")} in ${counted(samples.blocks[sample], "block")}, ` +
      `fragmentation ${fragmentation(samples, sample)}` +
      (pass ? `. Pass ${pass.number} has ${counted(pass.moves, "move")} in flight.` : ".");
    for (const view of [map, ...plots.map(({ plot }) => plot)]) {
      view.sample = sample;
      view.draw();
    }
  }

  const nudge = (text, title, by) =>
    html("button", { title, "aria-label": title, onclick: () => show(slider.valueAsNumber + by) }, text);
  const mapSection = html("section", { id: "map" },
    html("div", { class: "row" }, html("h2", {}, "Heap map"), zoom.element),
    html("div", { class: "row slider" }, nudge("‹", "Step back", -1), nudge("›", "Step on", 1), slider, label),
    state, legend.element, map.canvas);
  const seek = (moment) => {
    show(run.stepFrom(moment));
    mapSection.scrollIntoView({ block: "nearest" });
  };
  return {
    elements: [
      plotSection(plots[0]),
      mapSection,
      passesSection(run, seek),
      html("div", { class: "pair small" }, small.map(plotSection)),
    ],
    draw() {
      legend.draw();
      show(slider.valueAsNumber);
    },
  };
}

function runTiles({ totals, samples, last }) {
  return tiles({
    Frames: integer(totals.frames),
    "Peak used": bytes(totals.peak_used),
    "Peak reserved": bytes(totals.peak_reserved),
    "Blocks at the end": integer(samples.blocks[last]),
    "Fragmentation at the end": fragmentation(samples, last),
    Moves: integer(totals.moves),
    Moved: bytes(totals.bytes_moved),
  });
}

function runPage(entry, number) {
  const run = RunHistory.load(number);
  const failure = entry.failure ?? entry.expected;
  const blamed = entry.other_devices ? null : run;
  const views = run && timeline(run, blamed && refusedRequest(run, failure));
  const facts = [place(entry), entry.profile && `profile ${entry.profile}`, entry.seed && `seed ${entry.seed}`];
  const note = (text) => html("p", { class: "note" }, text);
  const elements = [
    html("header", { class: entry.status },
      html("h1", {}, entry.label),
      faint(html("span", { class: "verdict" }, entry.status), facts.filter(Boolean).map((fact) => ` · ${fact}`)),
      entry.command && html("code", { class: "faint" }, entry.command)),
    failure && faultSection(blamed, failure, !entry.failure),
    entry.other_devices && note("The scenario opened more than one device. This page shows the first that it used."),
    entry.defragmented && note("D was pressed in the window, so results may differ from a run without it."),
    entry.reason && note(entry.reason),
    entry.left_out && note("This run's history was left out to keep the report small. Run it alone to see it."),
    !run && !entry.left_out && !entry.reason && note("This run left no history."),
    run && [runTiles(run), samplingNote(run), views.elements, linesSection(run)],
    entry.output && html("section", {}, html("h2", {}, "Output"), html("pre", { class: "scroll" }, entry.output)),
  ];
  return { elements, draw: () => views?.draw() };
}

// The first entry is the dump as it was, and every other is shown beside it.
function layoutPage(entry, number) {
  const runs = (number > 1 ? [1, number] : [1]).map(RunHistory.load);
  const draw = () => [legend, ...maps].forEach((view) => view.draw());
  const zoom = new Zoom(draw);
  const maps = runs.map((run) => new HeapMap(run, zoom));
  const legend = new MapLegend();
  for (const map of maps) map.widest = map.widest.map((size, heap) => Math.max(size, maps[0].widest[heap]));

  const change = (describe) => runs.map(({ samples, last }) => describe(samples, last)).join(" → ");
  const facts = {
    Blocks: change(({ blocks }, at) => integer(blocks[at])),
    Reserved: change(({ reserved }, at) => bytes(reserved[at])),
    "Largest hole": change(({ largest_free }, at) => bytes(largest_free[at])),
    Fragmentation: change(fragmentation),
    Used: bytes(runs[0].samples.used.at(-1)),
    ...(entry.job && { Moves: integer(entry.job.moves), Moved: bytes(entry.job.bytes_moved) }),
  };
  const titles = number > 1 ? ["Before", "After"] : ["Heap map"];
  const elements = [
    html("header", {}, html("h1", {}, entry.label)),
    entry.job?.reached === false && html("p", { class: "note" }, "The job could not reach its goal."),
    tiles(facts),
    html("div", { class: "row" }, fill(legend.element, { style: "margin-right: auto" }, []), zoom.element),
    html("div", { class: "pair" }, maps.map((map, i) => html("section", {}, html("h2", {}, titles[i]), map.canvas))),
    number === 1 && largestSection(runs[0]),
  ];
  return { elements, draw };
}
