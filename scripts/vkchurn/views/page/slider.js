import { button, html } from "./dom.js";
import { view } from "./view.js";

// A slider over the samples that are on the map. `change(sample)` gives the changes to the view that it makes.
export function sampleSlider(run, { id, name, change }) {
  const moveTo = (index) => index in run.onMap && view.adjust(change(run.onMap[index]));
  const oninput = () => moveTo(input.valueAsNumber);
  const input = html("input", { type: "range", id, max: run.onMap.length - 1, "aria-label": name, oninput });
  const label = html("output", { for: id });
  return {
    element: html(
      "div",
      { class: "row slider" },
      button("‹", "Step back", () => moveTo(input.valueAsNumber - 1)),
      button("›", "Step on", () => moveTo(input.valueAsNumber + 1)),
      input,
      label,
    ),
    label,
    draw(sample) {
      input.value = run.onMap.indexOf(sample);
      label.textContent = input.ariaValueText = run.label(sample);
    },
  };
}
