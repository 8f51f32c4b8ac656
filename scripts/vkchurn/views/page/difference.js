// What grew and what shrank between two frames, by name. This is how a leak shows.

import { LEAVING } from "./chronicle.js";
import { faint, html, section, setChildren } from "./dom.js";
import { bytes, counted, integer, signed } from "./format.js";
import { groupBy, sum } from "./numbers.js";
import { sampleSlider } from "./slider.js";
import { Table } from "./table.js";
import { view } from "./view.js";

const NAMES_LISTED = 50;

// Names that differ only in their numbers, such as "particle 7" and "particle 8", make one group, "particle #".
// Unnamed allocations are grouped by the line that made them.
function groupFinder(run) {
  const [byPattern, byName] = [new Map(), new Map()];
  return (range) => {
    const { name, file, line } = run.ranges;
    const key = name[range] || `${file[range]}:${line[range]}`;
    if (!byName.has(key)) {
      const text = run.nameOf(range);
      const pattern = name[range] ? text.replace(/\d+/g, "#") : text;
      const group = byPattern.get(pattern) ?? { name: text };
      if (group.name !== text) group.name = pattern;
      byPattern.set(pattern, group);
      byName.set(key, group);
    }
    return byName.get(key);
  };
}

// The groups that changed, with the largest change first.
function changesBetween(run, groupOf, from, to) {
  const { size, flags } = run.ranges;
  const counts = (range) => !(flags[range] & LEAVING);
  const [earlier, later] = [from, to].map((sample) => groupBy(run.rangesAt(sample).filter(counts), groupOf));
  const total = (ranges = []) => ({ count: ranges.length, size: sum(ranges.map((range) => size[range])) });
  return [...new Set([...earlier.keys(), ...later.keys()])]
    .map((group) => {
      const [before, after] = [total(earlier.get(group)), total(later.get(group))];
      return { ...group, before, after, growth: after.size - before.size, added: after.count - before.count };
    })
    .filter(({ growth, added }) => growth || added)
    .sort((a, b) => Math.abs(b.growth) - Math.abs(a.growth));
}

// Compares a frame of the reader's choice with the one on `map`. At first that is the first frame, when
// setting up is over.
export function differenceSection(run, map) {
  const groupOf = groupFinder(run);
  const first = run.onMap.find((sample) => sample < run.last && run.endsFrame(sample)) ?? run.onMap[0];
  const slider = sampleSlider(run, {
    id: "since",
    name: "Frame to compare with",
    change: (since) => ({ since }),
  });
  const result = html("section");
  const columns = {
    Name: (row) => row.name,
    Change: (row) => signed(row.growth, bytes),
    Allocations: (row) => `${integer(row.before.count)} → ${integer(row.after.count)}`,
    Held: (row) => `${bytes(row.before.size)} → ${bytes(row.after.size)}`,
  };
  const pick = (row) => {
    view.jump({ find: row.name });
    map.element.scrollIntoView({ block: "nearest" });
  };
  let shown = "";

  return {
    element: section("difference", "Difference between two frames", slider.element, result),
    draw(sample) {
      const since = run.onMap.find((each) => each === view.number("since")) ?? first;
      slider.draw(since);
      if (shown === `${since} ${sample}`) return;
      shown = `${since} ${sample}`;
      const rows = changesBetween(run, groupOf, since, sample);
      const total = (key) => sum(rows.map((row) => row[key]));
      setChildren(
        result,
        faint(
          `${run.label(since)} → ${run.label(sample)}, the one on the map: `,
          rows.length
            ? `${signed(total("growth"), bytes)}, ${signed(total("added"), integer)} in number.`
            : "no change by name.",
          rows.length > NAMES_LISTED && ` The ${NAMES_LISTED} largest of ${counted(rows.length, "change")}.`,
          rows.length > 0 && " Click a name to find it on the map.",
        ),
        rows.length > 0 && new Table(rows.slice(0, NAMES_LISTED), columns, { text: ["Name"], pick }).element,
      );
    },
  };
}
