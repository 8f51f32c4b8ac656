// Elements, the tooltip and keyboard focus. Text from a run only ever becomes text nodes and attributes.
import { clamp } from "./numbers.js";

// Children may be nested in lists, and those that are false, null or undefined are left out.
export function setChildren(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  return setChildren(element, children);
}

export const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const faint = (...children) => html("p", { class: "faint" }, children);
export const note = (...children) => html("p", { class: "note" }, children);
export const divs = (lines) => lines.map((line) => line && html("div", {}, line));
export const section = (id, title, ...children) =>
  html("section", id ? { id } : {}, html("h2", {}, title), children);
export const heading = (title, ...controls) => html("div", { class: "row" }, html("h2", {}, title), controls);
export const button = (text, title, onclick) => html("button", { title, "aria-label": title, onclick }, text);

// Figures in large type, from an object that maps each name to its value.
export function tiles(figures) {
  const tile = ([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  return html("dl", { class: "tiles" }, Object.entries(figures).map(tile));
}

export const hideTip = () => document.getElementById("tip").toggleAttribute("hidden", true);

function showTip(lines, x, y) {
  const tip = document.getElementById("tip");
  tip.hidden = !lines;
  if (!lines) return;
  setChildren(tip, divs(lines));
  tip.style.left = "0"; // so that it is measured with the whole window to wrap in
  const below = y + 18;
  tip.style.left = `${clamp(x + 12, 0, Math.max(0, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${below + tip.offsetHeight < innerHeight ? below : below - tip.offsetHeight - 28}px`;
}

// `describe(event)` returns the tooltip's lines, or nothing.
export function showTips(element, describe) {
  element.addEventListener("pointerleave", hideTip);
  element.addEventListener("pointermove", (event) => showTip(describe(event), event.clientX, event.clientY));
}

// A tooltip that is the same all over an element, and so can also show while that has the focus.
export function showFixedTip(element, lines) {
  showTips(element, () => lines);
  element.onblur = hideTip;
  element.onfocus = () => {
    element.scrollIntoView({ block: "nearest" });
    const { right, bottom } = element.getBoundingClientRect();
    showTip(lines, right, bottom);
  };
}

// A press that moves sideways by more than this many pixels is a drag, and no click.
const CLICK_TOLERANCE = 4;

// Calls `click(event)`, or `drag(event, pixels)` for each move to the right or left. A finger that moves up or
// down is scrolling the page, and calls neither.
export function onClickOrDrag(element, { click, drag }) {
  let press = null;
  element.addEventListener("pointerdown", ({ clientX, clientY }) => {
    press = { x: clientX, y: clientY, isDrag: false };
  });
  element.addEventListener("pointermove", (event) => {
    if (!event.buttons || !press) return;
    const [across, down] = [event.clientX - press.x, event.clientY - press.y];
    if (!press.isDrag && Math.abs(across) <= Math.max(CLICK_TOLERANCE, Math.abs(down))) return;
    press = { x: event.clientX, isDrag: true };
    drag(event, across);
  });
  element.addEventListener("click", (event) => {
    if (!press?.isDrag) click(event);
    press = null;
  });
}

// Makes a list one tab stop, however long it is. The arrow keys, Home and End move among its items, which are
// the elements in it that have a tabindex.
export function moveFocusByArrows(list, back = "ArrowUp", on = "ArrowDown") {
  list.addEventListener("focusin", (event) => setTabStop(list, event.target));
  list.addEventListener("keydown", (event) => {
    const items = [...list.querySelectorAll("[tabindex]")];
    const at = items.indexOf(event.target);
    const next = { [back]: at - 1, [on]: at + 1, Home: 0, End: items.length - 1 }[event.key];
    if (next === undefined || event.altKey) return;
    event.preventDefault();
    items[next]?.focus();
  });
}

// By default the first item.
export function setTabStop(list, item = list.querySelector("[tabindex]")) {
  list.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  item?.setAttribute("tabindex", 0);
}

// Marks one child of such a list, or none, as the current one, and scrolls `scroller` alone to show it.
export function setCurrent(list, child, scroller) {
  const previous = list.querySelector(":scope > [aria-current]");
  if (previous === child) return;
  previous?.removeAttribute("aria-current");
  if (!child) return;
  child.setAttribute("aria-current", true);
  setTabStop(list, child);
  const [inner, outer] = [child.getBoundingClientRect(), scroller.getBoundingClientRect()];
  if (inner.top < outer.top + inner.height || inner.bottom > outer.bottom) {
    scroller.scrollTop += inner.top - outer.top - outer.height / 2;
  }
}
