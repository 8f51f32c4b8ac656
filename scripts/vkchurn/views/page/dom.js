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

// `describe(event)` returns the tooltip's lines, or nothing.
export function showTips(element, describe) {
  const tip = document.getElementById("tip");
  element.addEventListener("pointerleave", hideTip);
  element.addEventListener("pointermove", (event) => {
    const lines = describe(event);
    tip.hidden = !lines;
    if (!lines) return;
    setChildren(tip, divs(lines));
    tip.style.left = "0"; // so that it is measured with the whole window to wrap in
    const below = event.clientY + 18;
    tip.style.left = `${clamp(event.clientX + 12, 0, Math.max(0, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${below + tip.offsetHeight < innerHeight ? below : below - tip.offsetHeight - 28}px`;
  });
}

// Makes a list one tab stop, however long it is. The arrow keys, Home and End move among its children.
export function moveFocusByArrows(list) {
  list.addEventListener("focusin", (event) => setTabStop(list, event.target));
  list.addEventListener("keydown", (event) => {
    const next = {
      ArrowUp: event.target.previousElementSibling,
      ArrowDown: event.target.nextElementSibling,
      Home: list.firstElementChild,
      End: list.lastElementChild,
    }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    next?.focus();
  });
}

export function setTabStop(list, child) {
  list.querySelector(":scope > [tabindex='0']")?.setAttribute("tabindex", -1);
  child?.setAttribute("tabindex", 0);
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
