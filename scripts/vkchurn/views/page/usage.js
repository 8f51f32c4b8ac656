// Figures of memory use at one sample. `source` is a chronicle's `samples`, or one of its heaps.
import { bytes, percent } from "./format.js";

// It is not measured at a peak that falls between the sampled steps, nor at every pass of a very long run.
export function reclaimable(source, sample) {
  const value = source.reclaimable?.[sample] ?? 0;
  return value < 0 ? "unknown" : bytes(value);
}

export function waste({ used, reserved }, sample) {
  return percent(reserved?.[sample] ? 1 - used[sample] / reserved[sample] : 0);
}

export function fragmentation({ used, reserved, largest_free }, sample) {
  const free = reserved[sample] - used[sample];
  return percent(free ? 1 - largest_free[sample] / free : 0);
}
