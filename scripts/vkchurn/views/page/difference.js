// What grew and what shrank between two frames, by name or by line. This is how a leak shows.

import { LEAVING } from "./chronicle.js";
import { faint, heading, html, setChildren } from "./dom.js";
import { bytes, counted, fileAndLine, integer, signed } from "./format.js";
import { groupFinder, groupsByLine, marking } from "./groups.js";
import { groupBy, sum } from "./numbers.js";
import { sampleSlider } from "./slider.js";
import { siteCell, Table } from "./table.js";
import { view } from "./view.js";

const GROUPS_LISTED = 50;

// The groups that changed, with the largest change first.
function changesBetween(run, from, to) {
  const { size, flags } = run.ranges;
  const groupOf = groupFinder(run);
  const counts = (range) => !(flags[range] & LEAVING);
  const [earlier, later] = [from, to].map((sample) => groupBy(run.rangesAt(sample).filter(counts), groupOf));
  const total = (ranges) => ({ count: ranges.length, size: sum(ranges.map((range) => size[range])) });
  return [...new Set([...earlier.keys(), ...later.keys()])]
    .map((group) => {
      const sides = [earlier, later].map((groups) => groups.get(group) ?? []);
      const [before, after] = sides.map(total);
      return {
        group,
        sides,
        before,
        after,
        growth: after.size - before.size,
        added: after.count - before.count,
      };
    })
    .filter(({ growth, added }) => growth || added)
    .sort((a, b) => Math.abs(b.growth) - Math.abs(a.growth));
}

// A group whose allocations all have one name goes by that name.
function groupCell(run, { group, sides }) {
  const ranges = sides.flat();
  const first = run.range(ranges[0]);
  if (group === fileAndLine(first)) return siteCell(first);
  return ranges.every((range) => run.nameOf(range) === first.name) ? first.name : group;
}

// Compares a frame of the reader's choice with the one on `map`. At first that is the first frame, when
// setting up is over.
export function differenceSection(run, map) {
  const first = run.onMap.find((sample) => sample < run.last && run.endsFrame(sample)) ?? run.onMap[0];
  const slider = sampleSlider(run, {
    id: "since",
    name: "Frame to compare with",
    change: (since) => ({ since }),
  });
  const choice = html(
    "select",
    { id: "by", "aria-label": "Grouping", onchange: () => view.jump({ by: choice.value, group: null }) },
    html("option", { value: "" }, "by name"),
    html("option", { value: "line" }, "by line"),
  );
  const result = html("section");
  const columns = {
    Group: (row) => groupCell(run, row),
    Change: (row) => signed(row.growth, bytes),
    Allocations: (row) => `${integer(row.before.count)} → ${integer(row.after.count)}`,
    Held: (row) => `${bytes(row.before.size)} → ${bytes(row.after.size)}`,
  };
  const pick = (row) => {
    view.jump(marking(row.group));
    map.revealView();
  };
  const title = heading("Difference between two frames", choice);
  const element = html("section", { id: "difference" }, title, slider.element, result);
  let shown = "";

  return {
    element,
    reveal() {
      if (view.hasAny("since", "by")) element.scrollIntoView();
      return view.hasAny("since", "by");
    },
    draw(sample) {
      const since = run.onMap.find((each) => each === view.number("since")) ?? first;
      slider.draw(since);
      choice.value = groupsByLine() ? "line" : "";
      const wanted = `${since} ${sample} ${choice.value}`;
      if (shown === wanted) return;
      shown = wanted;
      const rows = changesBetween(run, since, sample);
      const total = (key) => sum(rows.map((row) => row[key]));
      setChildren(
        result,
        faint(
          `${run.label(since)} → ${run.label(sample)}, the one on the map: `,
          rows.length
            ? `${signed(total("growth"), bytes)}, ${signed(total("added"), integer)} in number.`
            : "no change in any group.",
          rows.length > GROUPS_LISTED &&
            ` The ${GROUPS_LISTED} largest of ${counted(rows.length, "change")}.`,
          rows.length > 0 && " Click a group to mark it on the map.",
        ),
        rows.length > 0 &&
          new Table(rows.slice(0, GROUPS_LISTED), columns, { text: ["Group"], pick }).element,
      );
    },
  };
}
