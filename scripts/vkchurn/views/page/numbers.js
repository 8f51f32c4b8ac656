export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
export const sum = (values) => values.reduce((a, b) => a + b, 0);

// A round distance between the ticks of an axis that gives at most `ticks` of them. `base` is 2 or 10.
export function tickStep(span, ticks, base) {
  const least = span / ticks;
  const power = base ** Math.floor(Math.log(least) / Math.log(base));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

// A Map from each key to the items that have it, in their order.
export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
