// Finding allocations by name. The heap map marks what is found.

import { LEAVING } from "./chronicle.js";
import { button, html } from "./dom.js";
import { bytes, counted, withoutFolder } from "./format.js";
import { groupFinder, marking } from "./groups.js";
import { sum } from "./numbers.js";
import { view } from "./view.js";

// A function that says whether a range is in the marked group, or else whether its name contains the search
// text, in which # stands for any number. Null if there is neither.
export function searchMatcher(run) {
  const group = view.text("group");
  if (group) {
    const groupOf = groupFinder(run);
    return (range) => groupOf(range) === group;
  }
  const text = view.text("find").slice(0, 200);
  if (!text) return null;
  // A number is taken whole, or a text of many #s would try every way to split a long one.
  const pattern = new RegExp(
    text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replaceAll("#", "(?:#|\\d+(?!\\d))"),
    "i",
  );
  return (range) => pattern.test(run.nameOf(range));
}

// Counts what is found on `map`. Enter selects each of them in turn.
export function searchBox(map) {
  const { run } = map;
  let found = [];
  const selectNext = () => {
    const { block, offset } = run.ranges;
    const current = found.findLastIndex(
      (range) => block[range] === view.number("block") && offset[range] === view.number("offset"),
    );
    const next = found[(current + 1) % found.length];
    if (next !== undefined) map.select(block[next], offset[next]);
  };
  const input = html("input", {
    type: "search",
    id: "find",
    placeholder: "Find by name",
    "aria-label": "Find by name",
    oninput: () => view.adjust({ find: input.value, group: null }),
    onkeydown: (event) => event.key === "Enter" && selectNext(),
  });
  const output = html("output", { id: "found", for: "find", class: "faint" });
  const unmark = button("", "Unmark the group", () => view.jump(marking(null)));
  return {
    element: html("div", { class: "row" }, unmark, output, input),
    draw(sample) {
      unmark.hidden = !view.text("group");
      unmark.textContent = `${withoutFolder(view.text("group"))} ✕`;
      if (input.value !== view.text("find")) input.value = view.text("find");
      const matches = searchMatcher(run);
      const { size, flags, block } = run.ranges;
      // An allocation that is moving has two places, and counts once.
      const counts = (range) => !(flags[range] & LEAVING) && matches(range);
      found = matches ? run.blocksAt(sample).flatMap(({ ranges }) => ranges.filter(counts)) : [];
      const blocks = new Set(found.map((range) => block[range])).size;
      const total = bytes(sum(found.map((range) => size[range])));
      output.textContent = matches
        ? `${counted(found.length, "allocation")}, ${total}, in ${counted(blocks, "block")}`
        : "";
    },
  };
}
