// One frame as it should be, as a hostile driver made it, and the pixels in which the two differ.
import { faint, html } from "./dom.js";
import { counted, integer } from "./format.js";

const DIFFERING = [255, 0, 200];

function pixelsOf({ width, height, pixels }) {
  const bytes = atob(pixels);
  const at = (x, y) => [0, 1, 2].map((channel) => bytes.charCodeAt(3 * (y * width + x) + channel));
  return { width, height, at };
}

function picture(caption, { width, height, at }) {
  const canvas = html("canvas", { width, height, role: "img", "aria-label": caption });
  const data = new ImageData(width, height);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) data.data.set([...at(x, y), 255], 4 * (y * width + x));
  }
  canvas.getContext("2d").putImageData(data, 0, 0);
  return html("figure", {}, canvas, faint(caption));
}

export function imagePair(images) {
  const [reference, hostile] = [images.reference, images.hostile].map(pixelsOf);
  let differing = 0;
  // The pixels that are equal stay as a dim grey picture, which shows where the others lie.
  const at = (x, y) => {
    const [expected, got] = [reference.at(x, y), hostile.at(x, y)];
    if (expected.every((value, channel) => value === got[channel])) return Array(3).fill(expected[1] / 3);
    differing++;
    return DIFFERING;
  };
  const difference = picture("The difference", { ...reference, at });
  difference.lastChild.append(`: ${counted(differing, "pixel")}`);
  return html(
    "div",
    { class: "images" },
    picture(`Frame ${integer(images.frame)} as it should be`, reference),
    picture("On the hostile driver", hostile),
    difference,
  );
}
