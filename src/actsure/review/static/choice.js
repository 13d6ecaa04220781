// The bar above the rows: what is chosen and what can be done to it, or else what to do next.

import { clock, during } from "../../report/static/times.js";
import { describe, isProposal } from "./decision.js";
import { byId, onChange, setText } from "./dom.js";

/** @param {import("./store.js").Store} store @param {import("./decision.js").Span | null} loop */
function hint(store, loop) {
  const { behaviours } = store.project;
  const keyOf = (/** @type {string | null} */ label) =>
    label === null ? "Shift+F" : (behaviours.find(({ name }) => name === label)?.key?.toUpperCase() ?? "its button");
  if (store.blind) return "Decisions and proposals are hidden, so that they do not sway a spot check.";
  if (store.marks.size) {
    const marks = [...store.marks].map(
      ([label, start]) => `${label ?? "a fully labelled stretch"} from ${clock(start)} (${keyOf(label)} ends it)`,
    );
    return `Marking ${marks.join(" and ")}. Esc cancels.`;
  }
  if (!behaviours.length)
    return "Start by naming a behaviour that you want to label: type it at the top left, and press Enter.";
  if (document.activeElement === byId("behaviour-name"))
    return "Type a behaviour's name, and press Enter. Esc goes back.";
  if (loop) {
    return `The outlined stretch, ${during(loop)}, repeats. Mark each bout in it: press a behaviour's key where it starts and ends, or drag along its row.`;
  }
  if (store.proposals.length) {
    return "Striped bands are the model's proposals, and solid ones your decisions. Click one, or press S for the next proposal.";
  }
  const { shown } = store;
  const span = store.recording?.spans.find(({ subject }) => subject === store.subject);
  if (span) {
    return `Only ${during(span)} was scored, so summaries leave out any bout outside it. To widen it, change start_seconds and end_seconds in the table about.`;
  }
  const { name } = behaviours[0];
  if (!shown.length) {
    return `Press Space to play. Press ${keyOf(name)} where ${name} starts, and again where it ends; or drag along its row below.`;
  }
  if (store.project.recordings[store.recording?.id ?? -1]?.annotated) {
    return "These are the study's annotations: scored time with no bout is background. Click a bout to change it.";
  }
  if (shown.every(({ label }) => label !== null)) {
    return "Where you have marked every bout, drag along the row “Fully labelled”: only there does the rest count as background. Click a bout to change it.";
  }
  return "Click a bout to change it. Once each behaviour has a few bouts, open Train, on the right.";
}

/** @param {import("./decision.js").Decision} chosen */
function what(chosen) {
  if (!isProposal(chosen)) return `Chosen: ${describe(chosen)}`;
  const { label, confidence } = chosen;
  if (confidence === null) return `${label === null ? "This moment" : `Like the proposed ${label}`}, ${during(chosen)}`;
  const sure = label === null ? "" : ` (${Math.round(100 * confidence)}% sure)`;
  return `Proposed: ${label ?? "an unknown action"}${sure}, ${during(chosen)}`;
}

/**
 * What a behaviour's key would do now.
 * @param {import("./decision.js").Decision} chosen @param {boolean} shown @param {import("./alike.js").Alike} alike
 */
function effect(chosen, shown, alike) {
  if (!shown) return "The playhead is outside it, so a behaviour's key starts a new bout. Esc deselects.";
  if (!isProposal(chosen)) return `${chosen.label === null ? "" : "A behaviour's key relabels it; "}Esc deselects.`;
  const means = document.activeElement === byId("behaviour-name") ? "The name that you type" : "A behaviour's key";
  if (!alike.origin) return `${means} labels it; Esc deselects.`;
  return `${means} labels the ${alike.ticked().length + 1} ticked. G plays the next; Shift+G unticks.`;
}

/** @param {import("./editor.js").App} app @param {import("./alike.js").Alike} alike */
export function mountChoice({ store, player }, alike) {
  function draw() {
    const chosen = store.blind ? null : store.chosen;
    setText(byId("hint"), hint(store, player.loop));
    byId("hint").hidden = Boolean(chosen);
    byId("chosen").hidden = !chosen;
    byId("proposal-commands").hidden = !chosen || !isProposal(chosen);
    byId("decision-commands").hidden = !chosen || isProposal(chosen);
    byId("stretch").ariaPressed = store.marks.has(null);
    setText(byId("stretch").lastChild, `${store.marks.has(null) ? "End the" : "Start a"} fully labelled stretch`);
    if (!chosen) return;
    setText(byId("chosen"), `${what(chosen)}. ${effect(chosen, player.shows(chosen), alike)}`);
    byId("accept").hidden = byId("relabel").hidden = chosen.label === null;
    if (document.activeElement !== byId("relabel")) byId("relabel").value = chosen.label;
  }
  store.subscribe(draw);
  const follow = onChange(draw);
  player.subscribe(() => follow([player.loop, store.chosen && player.shows(store.chosen)]));
  byId("behaviour-name").onfocus = byId("behaviour-name").onblur = draw;
}
