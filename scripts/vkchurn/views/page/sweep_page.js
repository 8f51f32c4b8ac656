// The pages of sweeps: one for each scenario and profile that ran with several settings or allocators.
import { faint, html, setChildren, svg } from "./dom.js";
import { bytes, counted, integer } from "./format.js";
import { groupBy } from "./numbers.js";
import { lineStyle, sweepChart } from "./sweep_chart.js";
import { sweepTable } from "./sweep_table.js";
import { view } from "./view.js";

const ROLE_PEAKS = ["vram.peak_reserved", "bar.peak_reserved", "host.peak_reserved"];

const distinct = (values) => [...new Set(values)];
const shortNumber = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 }).format;

const valueOfSetting = (run, name) => run.settings?.[name]?.value;

// A setting is shown as it was typed, which alone tells a size from a count.
const textOfSetting = (run, name) => run.settings?.[name]?.text ?? "default";

// The names of the settings that differ among the runs.
function sweptSettings(runs) {
  const names = distinct(runs.flatMap((run) => Object.keys(run.settings ?? {}))).sort();
  return names.filter((name) => distinct(runs.map((run) => valueOfSetting(run, name))).length > 1);
}

// The scenario's own metrics, and then the figures that every run has.
function figuresOf(runs) {
  const standard = new Map([
    ["peak_reserved", bytes],
    ["peak_blocks", integer],
    ["bytes_moved", bytes],
  ]);
  const names = distinct(runs.flatMap((run) => Object.keys(run.figures ?? {})));
  const metrics = names.filter((name) => !standard.has(name) && !ROLE_PEAKS.includes(name)).sort();
  // A heap that is unused, or the only one in use, would only add a chart that says nothing new.
  const saysMore = (name) =>
    runs.some(({ figures }) => figures?.[name] && figures[name] < figures.peak_reserved);
  for (const name of ROLE_PEAKS.filter(saysMore)) standard.set(name, bytes);
  return [...metrics, ...standard.keys()].map((name) => {
    const format = standard.get(name) ?? shortNumber;
    return { name, format, base: format === bytes ? 2 : 10, of: (run) => run.figures?.[name] };
  });
}

// The `setting` goes along the axis, or with none the allocators do. Whatever else differs gets a line of its own.
function axisAndLines(runs, setting, settings) {
  const settingOf = (run) => (setting ? valueOfSetting(run, setting) : run.allocator);
  const values = distinct(runs.map(settingOf));
  if (values.every((value) => typeof value === "number")) values.sort((a, b) => a - b);
  const others = settings.filter((name) => name !== setting);
  const lineName = (run) =>
    setting ? [run.allocator, ...others.map((name) => `${name} ${textOfSetting(run, name)}`)].join(", ") : "";
  const lines = [...groupBy(runs, lineName)].map(([name, ofLine]) => {
    const bySetting = groupBy(ofLine, settingOf);
    return { name, runsBySetting: values.map((value) => bySetting.get(value) ?? []) };
  });
  const labels = new Map(
    runs.map((run) => [settingOf(run), setting ? textOfSetting(run, setting) : run.allocator]),
  );
  return { axis: { name: setting ?? "allocator", labels: values.map((value) => labels.get(value)) }, lines };
}

function lineKey({ name }, index) {
  const sample = svg("polyline", { points: "0,7 28,7" });
  return html(
    "span",
    {},
    svg("svg", { class: "line", width: 28, height: 14, ...lineStyle(index) }, sample),
    name,
  );
}

// Entries for the list of pages, made from those of the runs, which are in the order in which they ran.
export function sweepEntries(entries) {
  const ran = entries.filter((entry) => ["passed", "failed"].includes(entry.status));
  return [
    ...groupBy(ran, ({ file, line, name, profile }) => JSON.stringify([file, line, name, profile])).values(),
  ]
    .map((runs) => ({ runs, settings: sweptSettings(runs) }))
    .filter(
      ({ runs, settings }) => settings.length > 0 || distinct(runs.map((run) => run.allocator)).length > 1,
    )
    .map((sweep, i) => {
      const [{ name, file, profile }] = sweep.runs;
      return { ...sweep, number: `sweep-${i + 1}`, status: "sweep", label: name, file, profile };
    });
}

export function sweepPage({ label, profile, runs, settings }) {
  const choice = html(
    "select",
    { "aria-label": "Setting along the axis", onchange: () => view.jump({ by: choice.value }) },
    settings.map((name) => html("option", { value: name }, `by ${name}`)),
  );
  const legend = html("div", { class: "legend" });
  const grid = html("div", { class: "pair charts" });
  const table = html("div");
  const failed = runs.filter((run) => run.status === "failed").length;
  const seeds = distinct(runs.map((run) => run.seed)).length;
  return {
    title: `${label}: sweep`,
    element: [
      html(
        "header",
        {},
        html("h1", {}, label),
        faint(
          `sweep · profile ${profile} · ${counted(runs.length, "run")} · ${counted(seeds, "seed")}`,
          failed > 0 && html("span", { class: "bad" }, ` · ${integer(failed)} failed`),
        ),
      ),
      html(
        "section",
        {},
        html("div", { class: "row" }, legend, settings.length > 1 && choice),
        faint(
          "A point is the median over the seeds, and its bar runs from the least to the most. Click one for its worst run.",
          failed > 0 && " ✗ marks runs that failed. One that stopped early has no figures.",
        ),
      ),
      grid,
      table,
    ],
    draw() {
      const setting = settings.find((name) => name === view.text("by")) ?? settings[0];
      const { axis, lines } = axisAndLines(runs, setting, settings);
      const figures = figuresOf(runs);
      const charts = figures.map((figure) => sweepChart({ figure, axis, lines }));
      choice.value = setting;
      setChildren(legend, setting && lines.map(lineKey));
      setChildren(
        grid,
        charts.map((chart) => chart.element),
      );
      setChildren(table, sweepTable(figures, axis, lines));
      for (const chart of charts) chart.draw();
    },
  };
}
