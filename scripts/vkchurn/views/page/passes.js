// The passes of a run, and the moves of the one at hand, to stand beside the heap map.

import { existsAt } from "./chronicle.js";
import { faint, html, section, setChildren } from "./dom.js";
import { bytes, counted, fileNameAndLine, integer } from "./format.js";
import { Table } from "./table.js";
import { view } from "./view.js";

const STAGES = { before: "Before", inFlight: "In flight", after: "After" };

// `picked` is the pass that the reader clicked, if any. `pass` is the one whose moves are in the list: the
// picked one, or else the latest to have begun. `stage` is the key of STAGES that the sample is for it, if any.
export function passesAt(run, sample) {
  const moment = run.samples.moment[sample];
  const picked = run.passes.find((each) => each.number === view.number("pass"));
  const pass = picked ?? run.passes.findLast((each) => each.before <= moment);
  const edges = pass && { [pass.before]: "before", [pass.died]: "after" };
  return {
    picked,
    pass,
    stage: pass && (existsAt(pass, moment) ? "inFlight" : edges[moment]),
    move: picked?.listed[view.number("move")],
  };
}

// Buttons that show a pass's layout before, during and after it.
function stageButtons(run, pass) {
  const samples = run.samplesOfPass(pass);
  const buttons = Object.entries(STAGES).map(([stage, text]) => {
    const onclick = () => view.jump({ sample: samples[stage], pass: pass.number });
    return Object.assign(html("button", { name: stage, onclick }, text), {
      disabled: samples[stage] === undefined,
    });
  });
  return html("div", { class: "stages", role: "group", "aria-label": "The layout on the map" }, buttons);
}

export function framesOf(pass) {
  if (!pass.died) return `${integer(pass.frame)} on`;
  return pass.end_frame > pass.frame
    ? `${integer(pass.frame)}–${integer(pass.end_frame)}`
    : integer(pass.frame);
}

export function passPanel(run, map) {
  const { passes, totals } = run;
  const pickPass = (pass, move = null) => {
    const { moment } = run.samples;
    const shown = view.number("sample");
    const staysOnSample = run.samples.on_map[shown] && existsAt(pass, moment[shown]);
    const sample = staysOnSample ? shown : (run.samplesOfPass(pass).inFlight ?? run.nearestOnMap(pass.frame));
    view.jump({ sample, pass: pass.number, move, block: null, offset: null });
  };
  const passColumns = {
    Pass: (pass) => integer(pass.number),
    Frames: framesOf,
    Moves: (pass) => integer(pass.moves),
    Moved: (pass) => bytes(pass.bytes),
  };
  const passTable = new Table(passes, passColumns, { pick: (pass) => pickPass(pass) });

  const moveSection = html("section", { id: "moves" });
  let [moveTable, shownPass] = [null, null];

  function listMoves(pass) {
    shownPass = pass;
    moveTable = null;
    if (!pass) return setChildren(moveSection, faint("No pass in this list has begun yet."));
    const columns = {
      What: (move) => move.name ?? fileNameAndLine(move),
      Size: (move) => bytes(move.size),
      Block: (move) =>
        html(
          "span",
          { title: `From offset ${integer(move.from_offset)} to ${integer(move.to_offset)}` },
          `${move.from_block} → ${move.to_block}`,
        ),
    };
    const pick = (move) => {
      pickPass(pass, pass.listed.indexOf(move));
      if (run.samplesOfPass(pass).inFlight === undefined) return;
      view.adjust({ block: move.to_block, offset: move.to_offset });
      map.reveal(move.to_block, move.to_offset);
    };
    moveTable = new Table(pass.listed, columns, { text: ["What"], pick });
    const missing = pass.moves - pass.listed.length;
    const blocks = pass.died
      ? `, ${integer(pass.blocks_before)} → ${counted(pass.blocks_after, "block")}`
      : "";
    return setChildren(
      moveSection,
      html("h2", {}, `Moves of pass ${integer(pass.number)}`),
      faint(`On ${pass.queue}${blocks}.`, missing > 0 && ` Not kept: ${counted(missing, "move")}.`),
      stageButtons(run, pass),
      pass.listed.length > 0 && moveTable.element,
    );
  }

  return {
    element: html(
      "aside",
      {},
      section(
        "passes",
        "Passes",
        passTable.element,
        passes.length < totals.passes &&
          faint(`The last ${integer(passes.length)} of ${integer(totals.passes)}.`),
      ),
      moveSection,
    ),
    // Takes what passesAt() returns.
    draw({ pass, stage, move }) {
      if (pass !== shownPass) listMoves(pass);
      for (const each of moveSection.querySelectorAll("button")) each.ariaPressed = each.name === stage;
      passTable.setCurrent(pass);
      moveTable?.setCurrent(move);
    },
  };
}
