// Allocations that belong together: those that one line made, or whose names differ only in their ids.
import { fileAndLine } from "./format.js";
import { view } from "./view.js";

// An id is a number, or a word of hex digits. Such a word needs a digit or some length, or "face" would be one.
const ID = /0x[\da-f]+|(?<![a-z\d])(?:(?=[a-f]*\d)[\da-f]+|[a-f]{8,})(?![a-z\d])|\d+/gi;

export const groupsByLine = () => view.text("by") === "line";

// The changes to the view that mark a group on the map, or with null, none.
export const marking = (group) => ({ group, find: null });

function groupKey(range, byLine) {
  const { name, line } = range;
  if (!name || (byLine && line)) return fileAndLine(range) || "unnamed";
  // What an application leaves unnamed goes by its call site, whose number is no id.
  return name.endsWith(`:${line}`) ? name : name.replace(ID, "#");
}

// A function that gives a range's group, such as "particle #" or "src/level.lua:40", as the view groups them.
export function groupFinder(run) {
  const [known, byLine] = [new Map(), groupsByLine()];
  const { name, file, line } = run.ranges;
  return (range) => {
    const key = `${name[range]} ${file[range]} ${line[range]}`;
    if (!known.has(key)) known.set(key, groupKey(run.range(range), byLine));
    return known.get(key);
  };
}
