// Figures of memory use at one sample. `source` is a history's `samples`, or one of its heaps.
import { percent } from "./format.js";

export function waste({ used, reserved }, sample) {
  return percent(reserved[sample] ? 1 - used[sample] / reserved[sample] : 0);
}

export function fragmentation({ used, reserved, largest_free }, sample) {
  const free = reserved[sample] - used[sample];
  return percent(free ? 1 - largest_free[sample] / free : 0);
}
