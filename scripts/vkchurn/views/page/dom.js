// Elements, numbers as words, canvases and the tooltip. Text from a run only ever becomes text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const faint = (...children) => html("p", { class: "faint" }, children);

const integer = new Intl.NumberFormat("en-US").format;
const counted = (count, noun) => `${integer(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(share * 100)}%`;
const milliseconds = (ms) => (ms && ms < 0.1 ? `${Number((ms * 1000).toPrecision(3))} µs` : `${Number(ms.toPrecision(3))} ms`);
const place = ({ file, line }) => (file ? `${file}${line ? `:${line}` : ""}` : "");
const shortPlace = (site) => place(site).replace(/^.*\//, "");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const largest = (values) => values.reduce((a, b) => (b > a ? b : a), 0);

function bytes(count) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; count >= 1024 && unit < units.length - 1; unit++) count /= 1024;
  return `${Number(count.toPrecision(4))} ${units[unit]}`;
}

// The first index in [0, count) for which `test` holds, or `count`. It must hold from there on.
function firstWhere(count, test) {
  let low = 0;
  while (low < count) {
    const middle = (low + count) >>> 1;
    if (test(middle)) count = middle;
    else low = middle + 1;
  }
  return low;
}

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const colours = new Map();
darkScheme.addEventListener("change", () => colours.clear());

function colour(name) {
  if (!colours.has(name)) colours.set(name, getComputedStyle(document.body).getPropertyValue(`--${name}`));
  return colours.get(name);
}

// Clears a canvas, gives it a height, and returns a context that counts in CSS pixels.
function clearCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

function drawText(context, text, x, y, align = "left", ink = "faint") {
  context.fillStyle = colour(ink);
  context.textAlign = align;
  context.fillText(text, x, y);
}

function drawRect(context, ink, x, y, width, height) {
  context.fillStyle = colour(ink);
  context.fillRect(x, y, width, height);
}

// `describe(event)` returns the tooltip's lines, or nothing.
function showTips(element, describe) {
  const tip = document.getElementById("tip");
  element.addEventListener("pointerleave", () => (tip.hidden = true));
  element.addEventListener("pointermove", (event) => {
    const lines = describe(event);
    tip.hidden = !lines;
    if (!lines) return;
    tip.replaceChildren(...lines.filter(Boolean).map((line) => html("div", {}, line)));
    tip.style.left = "0";
    const below = event.clientY + 18;
    tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${below + tip.offsetHeight < innerHeight ? below : below - tip.offsetHeight - 28}px`;
  });
}
