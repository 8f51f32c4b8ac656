// The frame slider, and everything that follows it.
import { differenceSection } from "./difference.js";
import { faint, heading, html, setChildren } from "./dom.js";
import { counted, integer } from "./format.js";
import { HeapMap } from "./heap_map.js";
import { MAP_HELP } from "./map_input.js";
import { mapScale } from "./map_layout.js";
import { framesOf, passesAt, passPanel } from "./passes.js";
import { atSample } from "./plot.js";
import { mapLegend } from "./range_style.js";
import { frameTimePlot, memoryPlot, stagingPlot, uploadPlot } from "./run_plots.js";
import { searchBox } from "./search.js";
import { sampleSlider } from "./slider.js";
import { fragmentation, reclaimable, waste } from "./usage.js";
import { view } from "./view.js";
import { zoomControls } from "./zoom.js";

function describeSample({ samples }, sample, { pass, stage }) {
  return (
    `${counted(samples.allocations[sample], "allocation")} in ${counted(samples.blocks[sample], "block")}: ` +
    `reclaimable ${reclaimable(samples, sample)}, waste ${waste(samples, sample)}, ` +
    `fragmentation ${fragmentation(samples, sample)}.` +
    (stage === "inFlight"
      ? ` Pass ${integer(pass.number)} has ${counted(pass.moves, "move")} in flight.`
      : "")
  );
}

// A warning if the map cannot show what the reader asked for.
function describeNotKept(run, wanted, sample, { picked, stage }) {
  const instead = `was not kept, as the run is long. The map shows the nearest that was: ${run.label(sample)}.`;
  if (picked && !stage && run.samplesOfPass(picked).inFlight === undefined)
    return `The layout during pass ${integer(picked.number)} (frame ${framesOf(picked)}) ${instead}`;
  return wanted !== sample && `The layout at “${run.label(wanted)}” ${instead}`;
}

// `refused` is from refusalOf(), and `opening` is the sample to show until the reader picks another.
export function timeline(run, refused, opening) {
  const map = new HeapMap(run, mapScale([run]), refused);
  const slider = sampleSlider(run, { id: "frame", name: "Frame", change: atSample });
  slider.label.id = "moment";
  const memory = memoryPlot(run, refused);
  const smallPlots = [frameTimePlot(run), uploadPlot(run), stagingPlot(run)].filter(Boolean);
  const [search, zoomButtons, legend] = [searchBox(map), zoomControls(), mapLegend()];
  const passes = run.passes.length > 0 && passPanel(run, map);
  const difference = run.onMap.length > 1 ? differenceSection(run, map) : null;
  const state = html("p", { id: "state", class: "faint" });
  const notKept = html("p", { id: "not-kept", class: "note", role: "status" });

  return {
    element: [
      memory.element,
      html(
        "section",
        { id: "map" },
        heading("Heap map", search.element, zoomButtons.element),
        html("div", { class: "sticky" }, slider.element, notKept),
        state,
        legend.element,
        html(
          "div",
          { class: passes ? "with-passes" : "" },
          html("section", {}, map.element, faint(MAP_HELP)),
          passes?.element,
        ),
      ),
      difference?.element,
      smallPlots.length > 0 &&
        html(
          "div",
          { class: "pair small" },
          smallPlots.map((plot) => plot.element),
        ),
    ],
    reveal: () => map.revealView() || difference?.reveal(),
    draw() {
      const wanted = view.number("sample") in run.positions ? view.number("sample") : opening;
      const sample = run.nearestOnMap(run.positions[wanted]);
      const shown = passesAt(run, sample);
      state.textContent = describeSample(run, sample, shown);
      setChildren(notKept, describeNotKept(run, wanted, sample, shown));
      if (shown.stage) map.draw(sample, shown.pass.listed, shown.move);
      else map.draw(sample);
      if (passes) passes.draw(shown);
      for (const part of [slider, memory, ...smallPlots, search, zoomButtons, legend, difference]) {
        if (part) part.draw(sample);
      }
    },
  };
}
