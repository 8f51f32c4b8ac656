// Numbers and places in a script, as people read them.

export const integer = new Intl.NumberFormat("en-US").format;
export const counted = (count, noun) => `${integer(count)} ${noun}${count === 1 ? "" : "s"}`;
export const signed = (value, format) => `${value > 0 ? "+" : ""}${format(value).replace("-", "−")}`;

// A block that one small allocation keeps alive must not read as empty.
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share >= 0.995 && share < 1 ? ">99%" : `${Math.round(share * 100)}%`;
}

export function milliseconds(ms) {
  return ms && ms < 0.1 ? `${Number((ms * 1000).toPrecision(3))} µs` : `${Number(ms.toPrecision(3))} ms`;
}

// A tie is rounded as printf does, so that a size reads the same here as in a fault's message.
const fourDigits = new Intl.NumberFormat("en-US", {
  maximumSignificantDigits: 4,
  roundingMode: "halfEven",
  useGrouping: false,
  signDisplay: "negative",
}).format;

export function bytes(count) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  while (Math.abs(count) >= 1024 ** (unit + 1) && unit < units.length - 1) unit++;
  return `${fourDigits(count / 1024 ** unit)} ${units[unit]}`;
}

export const exactBytes = (count) =>
  count < 1024 ? bytes(count) : `${bytes(count)} (${integer(count)} bytes)`;

export const fileAndLine = ({ file, line }) => (file ? `${file}${line ? `:${line}` : ""}` : "");
export const withoutFolder = (path) => path.slice(path.lastIndexOf("/") + 1);
export const fileNameAndLine = (site) => withoutFolder(fileAndLine(site));
