// The faults that a program went on after, grouped by their code. Each opens to its message and its pictures.
import { faint, html, section } from "./dom.js";
import { counted, integer, withoutFolder } from "./format.js";
import { groupBy, sum } from "./numbers.js";
import { programPictures } from "./program_race.js";

// There may be a thousand, so each is drawn only once it is opened.
function findingDetails(fault, isOpen) {
  const { count, resource, cause, command } = fault;
  const by = [command?.name, command?.site].filter(Boolean).join(" in ");
  const summary = html(
    "summary",
    {},
    html("strong", {}, resource ?? cause ?? fault.code),
    html("span", { class: "faint" }, ` · ${counted(count, "time")}`, by && ` · ${by}`),
  );
  const fill = () => {
    if (details.children.length > 1) return;
    details.append(html("section", {}, html("pre", {}, fault.message), programPictures(fault)));
  };
  const details = html("details", { ontoggle: fill }, summary);
  details.open = isOpen;
  if (isOpen) fill();
  return details;
}

// `opened` is the fault that starts open, if any.
function findingGroups(faults, opened) {
  return [...groupBy(faults, ({ code }) => code)].map(([code, group]) => {
    const times = sum(group.map(({ count }) => count));
    const figures = [
      ` · ${counted(group.length, "fault")}`,
      times > group.length && `, ${integer(times)} times in all`,
    ];
    return html(
      "section",
      {},
      html("h3", {}, html("code", { class: "bad" }, code), html("span", { class: "faint" }, figures)),
      group.map((fault) => findingDetails(fault, fault === opened)),
    );
  });
}

export function keptGoingSection({ name, faults, unlisted, ending }) {
  if (!faults.length) return null;
  return html(
    "section",
    { class: "fault findings" },
    html("h2", {}, `${withoutFolder(name)} was kept going past ${counted(faults.length, "distinct fault")}`),
    findingGroups(faults, faults[0]),
    unlisted > 0 && faint(`The list was full, and ${counted(unlisted, "more fault")} came after that.`),
    ending && html("pre", { class: "bad" }, `Then ${ending}`),
  );
}

export function strayWritesSection({ checked: { stray_writes: faults } }) {
  if (!faults.length) return null;
  return section("strays", "Stray writes, which are legal and do not fail the run", findingGroups(faults));
}
