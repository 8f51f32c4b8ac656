// What grew and what shrank between two frames, by name. This is how a leak shows.

import { LEAVING } from "./chronicle.js";
import { faint, html, setChildren } from "./dom.js";
import { bytes, counted, integer, signed } from "./format.js";
import { sum } from "./numbers.js";
import { sampleSlider } from "./slider.js";
import { Table } from "./table.js";
import { view } from "./view.js";

const NAMES_LISTED = 50;

// Names that differ only in their numbers, such as "particle 7" and "particle 8", make one group, "particle #".
// Unnamed allocations are grouped by the line that made them.
class NameGroups {
  constructor(run) {
    this.run = run;
    this.byPattern = new Map();
    this.byName = new Map();
  }

  of(range) {
    const { run } = this;
    const { name, file, line } = run.ranges;
    const key = name[range] || `${file[range]}:${line[range]}`;
    if (!this.byName.has(key)) {
      const text = run.nameOf(range);
      const pattern = name[range] ? text.replace(/\d+/g, "#") : text;
      const group = this.byPattern.get(pattern) ?? { name: text };
      if (group.name !== text) group.name = pattern;
      this.byPattern.set(pattern, group);
      this.byName.set(key, group);
    }
    return this.byName.get(key);
  }

  // A Map from each group to its { count, size } at a sample.
  totalsAt(sample) {
    const { size, flags } = this.run.ranges;
    const totals = new Map();
    for (const range of this.run.rangesAt(sample)) {
      if (flags[range] & LEAVING) continue;
      const group = this.of(range);
      const total = totals.get(group) ?? { count: 0, size: 0 };
      total.count++;
      total.size += size[range];
      totals.set(group, total);
    }
    return totals;
  }
}

// The groups that changed, with the largest change first.
function changesBetween(groups, from, to) {
  const [before, after] = [groups.totalsAt(from), groups.totalsAt(to)];
  const none = { count: 0, size: 0 };
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((group) => ({
      name: group.name,
      before: before.get(group) ?? none,
      after: after.get(group) ?? none,
    }))
    .map((row) => ({
      ...row,
      growth: row.after.size - row.before.size,
      added: row.after.count - row.before.count,
    }))
    .filter(({ growth, added }) => growth || added)
    .sort((a, b) => Math.abs(b.growth) - Math.abs(a.growth));
}

// Compares a frame of the reader's choice with the one on `map`. At first that is the first frame, when
// setting up is over.
export function differenceSection(run, map) {
  const groups = new NameGroups(run);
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
    element: html(
      "section",
      { id: "difference" },
      html("h2", {}, "Difference between two frames"),
      slider.element,
      result,
    ),
    draw(sample) {
      const since = run.onMap.find((each) => each === view.number("since")) ?? first;
      slider.draw(since);
      if (shown === `${since} ${sample}`) return;
      shown = `${since} ${sample}`;
      const rows = changesBetween(groups, since, sample);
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
