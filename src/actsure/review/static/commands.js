// Every command, with its keys. Plain letters other than A, N, S, U, L and G are left to the behaviours.

import { isProposal, keyOf, overlapSeconds } from "./decision.js";
import { byId } from "./dom.js";
import { undecided } from "./proposals.js";
import { SPEEDS } from "./transport.js";

/**
 * @typedef {import("./decision.js").Decision} Decision
 * @typedef {import("./keys.js").Command} Command
 * @typedef {object} Parts
 * @property {import("./editor.js").App} app
 * @property {import("./editing.js").Editing} editing
 * @property {import("./marking.js").Marking} marking
 * @property {import("./proposals.js").Proposals} proposals
 * @property {import("./rows.js").Rows} rows
 */

/** @param {Parts} parts @returns {Record<string, Command>} */
export function moving({ app, rows }) {
  const { store, player } = app;
  function play() {
    if (player.playing) return player.pause();
    if (!player.loop) store.update({ chosen: null }); // so that a behaviour's key marks, and relabels nothing
    player.play();
  }
  const speed = (/** @type {number} */ by) =>
    player.setSpeed(SPEEDS[SPEEDS.indexOf(player.speed) + by] ?? player.speed);
  // Counted from the last that was asked for, so that one which cannot be opened does not bar the way.
  let last = { from: -1, to: -1 };
  async function recording(/** @type {number} */ by) {
    const from = store.recording?.id ?? -1;
    const to = (last.from === from ? last.to : from) + by;
    if (!store.project.recordings[to]) return;
    last = { from, to };
    if (await app.open(to)) last = { from: to, to };
  }
  function band(/** @type {number} */ by) {
    const all = [...store.shown, ...undecided(store)].sort((first, second) => first.start - second.start);
    const key = store.chosen && keyOf(store.chosen);
    const at = all.findIndex((each) => keyOf(each) === key);
    const nearest =
      by > 0 ? all.find(({ end }) => end > player.time) : all.findLast(({ start }) => start <= player.time);
    const next = at < 0 ? nearest : all[at + by];
    if (next) rows.choose(next);
  }
  const repeats = true;
  return {
    play: { keys: ["Space"], does: "Play or pause", run: play },
    frameBack: { keys: ["←", ","], does: "A frame back", repeats, run: () => player.step(-1) },
    frameOn: { keys: ["→", "."], does: "A frame on", repeats, run: () => player.step(1) },
    secondBack: { keys: ["Shift+←"], does: "A second back", repeats, run: () => player.seek(player.time - 1) },
    secondOn: { keys: ["Shift+→"], does: "A second on", repeats, run: () => player.seek(player.time + 1) },
    first: { keys: ["Home"], does: "To the start", run: () => player.seek(0) },
    last: { keys: ["End"], does: "To the end", run: () => player.seek(player.seconds) },
    time: { keys: ["Shift+T"], does: "Go to a time", run: () => byId("time").focus() },
    slower: { keys: ["<"], does: "Slower", run: () => speed(-1) },
    faster: { keys: [">"], does: "Faster", run: () => speed(1) },
    zoomIn: { keys: ["+", "="], does: "Zoom in", repeats, run: () => rows.timeline.zoom(2, player.time) },
    zoomOut: { keys: ["-"], does: "Zoom out", repeats, run: () => rows.timeline.zoom(0.5, player.time) },
    previousRecording: { keys: ["PageUp"], does: "The recording before", run: () => recording(-1) },
    nextRecording: { keys: ["PageDown"], does: "The next recording", run: () => recording(1) },
    previousBand: { keys: ["↑"], does: "Choose the band before", repeats, edits: true, run: () => band(-1) },
    nextBand: { keys: ["↓"], does: "Choose the next band", repeats, edits: true, run: () => band(1) },
    showHelp: { keys: ["?"], does: "This list", run: () => byId("help").showModal() },
  };
}

/** @param {Parts} parts @returns {Record<string, Command>} */
export function deciding({ app, editing, marking, proposals, rows }) {
  const { store, player, say } = app;
  const onDecision = (/** @type {(chosen: Decision) => void} */ act) => () =>
    store.chosen && !isProposal(store.chosen)
      ? act(store.chosen)
      : say("First choose one of your bouts: click it, or press ↓.");
  /** In place of acting on what the user cannot see. @param {Decision} chosen */
  function showFirst(chosen) {
    rows.choose(chosen);
    say("Nothing was changed yet. This is what is chosen: press again if you mean it.");
  }
  const onVisible = (/** @type {(chosen: Decision) => void} */ act) =>
    onDecision((chosen) => (rows.inView(chosen) || player.shows(chosen) ? act(chosen) : showFirst(chosen)));
  const onProposal = (/** @type {(chosen: import("./store.js").Proposal) => unknown} */ act) => () => {
    const { chosen } = store;
    if (proposals.alike.holdsBack()) return;
    if (!chosen || !isProposal(chosen)) return say("First choose a proposal: click it, or press S.");
    return player.shows(chosen) ? act(chosen) : showFirst(chosen);
  };
  const accept = onProposal(({ label }) =>
    label === null
      ? say("There is no name to accept. Press a behaviour's key, L to type a new one, or N if nothing happens here.")
      : proposals.decide(label),
  );
  const startHere = onDecision((old) => editing.move(old, { start: player.time, end: old.end }));
  const endHere = onDecision((old) => editing.move(old, { start: old.start, end: player.time }));

  function split() {
    const now = { start: player.time, end: player.time };
    const under = store.shown.filter((each) => each.label !== null && overlapSeconds(each, now) === 0);
    if (!store.chosen && under.length === 1) store.update({ chosen: under[0] });
    onDecision((old) => editing.split(old))();
  }
  function deselect() {
    if (!store.chosen) return marking.cancel();
    store.update({ chosen: null });
    if (player.loop) player.seek(player.time);
  }
  /** Shows what an undo or a redo changed. @param {import("./outbox.js").Edit | null} edit */
  async function reveal(edit) {
    const [first] = edit ? [...edit.change.add, ...edit.change.remove] : [];
    if (!first || !(await app.open(first.recording, first.subject))) return;
    if (edit?.proposal && !edit.change.add.length) return rows.choose(edit.proposal);
    if (store.chosen && isProposal(store.chosen)) deselect();
    if (!player.playing && !store.marks.size && overlapSeconds(first, { start: player.time, end: player.time }) < 0)
      player.seek(first.start);
  }

  /** @type {Record<string, Command>} */
  const commands = {
    stretch: { keys: ["Shift+F"], does: "Start or end a fully labelled stretch", run: () => marking.toggle(null) },
    deselect: { keys: ["Esc"], does: "Deselect; or cancel a bout being marked", run: deselect },
    startHere: { keys: ["["], does: "Start the chosen bout at the playhead", run: startHere },
    endHere: { keys: ["]"], does: "End it at the playhead", run: endHere },
    split: { keys: ["Shift+X"], does: "Split it at the playhead", run: split },
    join: { keys: ["Shift+J"], does: "Join it to the next in its row", run: onVisible((old) => editing.join(old)) },
    remove: { keys: ["Delete", "Backspace"], does: "Delete it", run: onVisible((old) => editing.remove(old)) },
    accept: { keys: ["a"], does: "Accept the chosen proposal", run: accept },
    none: { keys: ["n"], does: "None of these: it is background", run: onProposal(() => proposals.decide(null)) },
    skip: { keys: ["s"], does: "Skip to the next proposal", run: () => proposals.skip() },
    tickAlike: {
      keys: ["g"],
      does: "Play and tick the next moment like it",
      run: onProposal((chosen) => proposals.alike.next(chosen)),
    },
    untickAlike: { keys: ["Shift+G"], does: "Untick that moment, or tick it", run: () => proposals.alike.toggle() },
    name: { keys: ["l"], does: "Type a behaviour's name", run: () => byId("behaviour-name").focus() },
    undo: { keys: ["u", "Ctrl+Z"], does: "Undo", run: () => reveal(store.undo()) },
    redo: { keys: ["Shift+U", "Ctrl+Y", "Ctrl+Shift+Z"], does: "Redo", run: () => reveal(store.redo()) },
  };
  for (const command of Object.values(commands)) command.edits = true;
  return commands;
}
