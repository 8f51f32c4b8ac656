// A sweep's figures as text, with a row for each point of its charts.
import { html, section } from "./dom.js";
import { integer } from "./format.js";
import { spreadOf } from "./sweep_chart.js";
import { Table } from "./table.js";

function spreadCell(runs, figure) {
  const { count, least, median, most } = spreadOf(runs, figure);
  if (!count) return "none";
  const { format } = figure;
  return [format(median), least < most && html("small", {}, `${format(least)} to ${format(most)}`)];
}

// `figures`, `axis` and `lines` are as sweepChart() takes them.
export function sweepTable(figures, axis, lines) {
  const rows = lines.flatMap(({ name, runsBySetting }) => [
    ...(lines.length > 1 ? [name] : []),
    ...runsBySetting.map((runs, i) => ({ label: axis.labels[i], runs })).filter(({ runs }) => runs.length),
  ]);
  const failedOf = (runs) => runs.filter(({ status }) => status === "failed");
  const countCell = ({ runs }) => [
    integer(runs.length),
    failedOf(runs).length > 0 && html("small", { class: "bad" }, `${integer(failedOf(runs).length)} failed`),
  ];
  // Users name the setting and the metrics, so the columns are a list, in which two may have one heading.
  const columns = [
    [axis.name, ({ label }) => label],
    ["Runs", countCell],
    ...figures.map((figure) => [figure.name, ({ runs }) => spreadCell(runs, figure)]),
  ];
  const pick = ({ runs }) => {
    location.hash = (failedOf(runs)[0] ?? runs[0]).number;
  };
  return section(
    "values",
    "Medians and ranges",
    new Table(rows, columns, { text: [axis.name], pick }).element,
  );
}
