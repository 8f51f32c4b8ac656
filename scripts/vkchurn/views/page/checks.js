// What a run checked and what it did not, so that a reader knows how much a pass is worth.
import { html, section } from "./dom.js";
import { bytes, counted, fileAndLine } from "./format.js";

// The checks of device/evidence.lua. One that is not here goes by its name.
const CHECK_NAMES = {
  application: "The program's blocks and binds",
  profile: "Each block against the profile's heaps and budgets",
  limits: "The limits on its memory",
  validation: "Barriers and valid usage, by the validation layer",
  stress: "What it shows on a late and on a dirty driver",
  fail_next: "What it does when dev:fail_next refuses a block",
  "--fail-at": "What it does when one block is refused",
  "--fail-from": "What it does when every block is refused, from one on",
};

// These two always run. A program says more about its races than their check does.
const UNLISTED_CHECKS = ["races", "ending"];

function describeCheck({ name, remark }) {
  return `${CHECK_NAMES[name] ?? name}${remark ? `: ${remark}` : ""}`;
}

function racesChecked({ checked }) {
  return (
    checked.submissions > 0 &&
    `Races between the CPU and the GPU, in ${counted(checked.submissions, "submission")} and ` +
      `${bytes(checked.certain_bytes)} of mapped memory that they were certain to touch`
  );
}

function programGaps({ checked, gaps, all_coherent: allCoherent }, { checks, failure }) {
  const wasAsked = (name) => checks.some((check) => check.name === name);
  const suspects = checked.suspects > 0 ? `, where it had ${counted(checked.suspects, "suspect")}` : "";
  const suppression = (line) =>
    `“${line.code} ${line.pattern}”, which is suppressed at ${fileAndLine(line)} and ` +
    (line.count ? `came ${counted(line.count, "time")}` : "never came");
  return [
    failure?.fault?.timeline && "All that comes after the fault. Add --keep-going",
    !checked.submissions && "Races, as the program submitted no work",
    ...gaps,
    ...checked.suppressions.map(suppression),
    allCoherent && "Flushes and invalidates, as this profile's memory is coherent. Use --profile mali,adreno",
    !wasAsked("validation") && "Barriers, and races between queues. Add --validate",
    !wasAsked("stress") &&
      `Undefined contents, and bytes that shaders only possibly use${suspects}. Add --stress`,
  ];
}

function checkList(title, lines) {
  const items = [...new Set(lines.filter(Boolean))].map((line) => html("li", {}, line));
  return items.length > 0 && html("section", {}, html("h3", {}, title), html("ul", {}, items));
}

export function checksSection(entry) {
  const { checks = [], programs = [] } = entry;
  if (!checks.length) return null;
  const named = (ran) =>
    checks.filter((check) => check.ran === ran && !UNLISTED_CHECKS.includes(check.name)).map(describeCheck);
  return section(
    "checks",
    "What was checked",
    html(
      "div",
      { class: "pair" },
      checkList("Checked", [...programs.map(racesChecked), ...named(true)]),
      checkList("Not checked", [...named(false), ...programs.flatMap((each) => programGaps(each, entry))]),
    ),
  );
}
