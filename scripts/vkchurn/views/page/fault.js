// What went wrong: the message, and a picture of a refused request or of a race.
import { faint, html } from "./dom.js";
import { fileAndLine, integer } from "./format.js";
import { imagePair } from "./images.js";
import { programPictures } from "./program_race.js";
import { racePicture } from "./race.js";
import { requestBesideHoles } from "./refusal.js";

// The frame that a fault's heading names, if any.
function frameOfFault({ images, programs }, run, refusal) {
  // The chronicle of --stress goes on past the frame that differed.
  if (images) return images.frame;
  if (refusal?.is_failure) return run.samples.frame[refusal.sample];
  // A program's fault names its own frames, and is often found after them.
  return !programs?.length && run?.totals.frames;
}

// The entry has a `failure`, or else the same fields of a fault that its scenario `expected`. `refusal` is from
// refusalOf().
export function faultSection(entry, run, refusal) {
  const failure = entry.failure ?? entry.expected;
  const fault = failure.fault ?? {};
  // With several devices, the fault may be of one whose chronicle this is not.
  const faultyRun = entry.other_devices && !refusal?.is_failure ? null : run;
  const number = frameOfFault(entry, faultyRun, refusal);
  const frame = number ? ` in frame ${integer(number)}` : "";
  const race = faultyRun && fault.earlier?.queue && fault.later?.queue ? racePicture(run, fault) : null;
  const source = [fileAndLine(failure), failure.source].filter(Boolean).join(":  ");
  return {
    element: html(
      "section",
      { class: "fault" },
      html(
        "h2",
        {},
        html("code", { class: "bad" }, failure.code),
        frame,
        !entry.failure && ", as the scenario expects",
      ),
      html("pre", {}, failure.message),
      failure.refused_in && faint(`The refused block was asked for in ${failure.refused_in}.`),
      failure.same_as && faint(`It failed in the same way with ${failure.same_as}.`),
      refusal?.is_failure && requestBesideHoles(run, refusal),
      race?.element,
      programPictures(fault),
      entry.images && imagePair(entry.images),
      failure.file &&
        html(
          "pre",
          { class: "faint" },
          source,
          failure.traceback?.map((caller) => `\ncalled from ${caller}`),
        ),
    ),
    draw: () => race?.draw(),
  };
}
