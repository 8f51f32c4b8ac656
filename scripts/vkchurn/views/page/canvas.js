// Drawing on canvases, in the colours of palette.lua, which the page has as CSS variables.

export const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const colours = new Map();

export function colour(name) {
  const key = `${name} ${darkScheme.matches}`;
  if (!colours.has(key)) colours.set(key, getComputedStyle(document.body).getPropertyValue(`--${name}`));
  return colours.get(key);
}

export const FONT = "12px system-ui, sans-serif";

// Clears a canvas, gives it a height, and returns a context that counts in CSS pixels.
export function clearCanvas(canvas, height) {
  // Browsers draw nothing on a canvas with a longer side, so a tall one gets a lower resolution.
  const resolution = Math.min(devicePixelRatio, 16000 / height);
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * resolution;
  canvas.height = height * resolution;
  const context = canvas.getContext("2d");
  context.scale(resolution, resolution);
  context.font = FONT;
  context.textBaseline = "middle";
  return context;
}

export function drawText(context, text, x, y, align = "left", colourName = "faint") {
  context.fillStyle = colour(colourName);
  context.textAlign = align;
  context.fillText(text, x, y);
}

export function drawRect(context, colourName, x, y, width, height) {
  context.fillStyle = colour(colourName);
  context.fillRect(x, y, width, height);
}
