// The editor's page: puts its parts together, and keeps them in step with the server.

import { Alike } from "./alike.js";
import { reason } from "./api.js";
import { mountBehaviours } from "./behaviours.js";
import { mountChoice } from "./choice.js";
import { deciding, moving } from "./commands.js";
import { isProposal, tidy } from "./decision.js";
import { byId, messageLine, setText, untilTouched } from "./dom.js";
import { Editing } from "./editing.js";
import { mountKeys } from "./keys.js";
import { Marking } from "./marking.js";
import { keepPlace } from "./place.js";
import { Player } from "./player.js";
import { Proposals } from "./proposals.js";
import { Rows } from "./rows.js";
import { mountSaving, resume } from "./saving.js";
import { Store } from "./store.js";
import { Tabs } from "./tabs.js";
import { mountTransport } from "./transport.js";

/**
 * @typedef {{recording: number, subject: string | null, start: number, end?: number, label?: string | null}} Place
 * @typedef {{store: Store, player: Player, open: typeof open, goTo: typeof goTo, say: typeof say}} App
 */

const POLL_MS = 1000;

const say = messageLine(byId("message"));
const store = new Store(say);
const player = new Player(byId("picture"));
/** @type {App} */
const app = { store, player, open, goTo, say };
mountTransport(app);
const editing = new Editing(store, player);
const marking = new Marking(editing);
const proposals = new Proposals(app, new Alike(app));
const rows = new Rows(editing);
const tabs = new Tabs(app);

/** Gives whether it is open. @param {number} id @param {string | null} subject @returns {Promise<boolean>} */
async function open(id, subject = store.subject) {
  try {
    return await store.open(id, subject);
  } catch (error) {
    say(`${store.project.recordings[id]?.name} cannot be opened. ${reason(error)}`);
    return false;
  }
}

/**
 * Opens a moment's recording and subject, and plays it over and over. One with no end is shown still. A bout or a
 * proposal is also chosen. Any other stretch may hold several behaviours, so it is chosen only if it is `oneThing`.
 * @param {Place} place @returns {Promise<boolean>}
 */
async function goTo({ recording, subject, start, end = start, label }, oneThing = false) {
  marking.endAll();
  store.update({ chosen: null });
  if (!(await open(recording, subject))) return false;
  const moment = { recording, subject: store.subject, start, end, label };
  const decision = store.shown.find((each) => each.start === start && each.end === end && each.label === label);
  const unnamed = oneThing ? { ...tidy({ ...moment, label: null }), confidence: null } : null;
  if (end > start && !store.blind) store.update({ chosen: decision ?? proposals.at(moment) ?? unnamed });
  if (end > start) player.playSpan(store.chosen ?? moment);
  else {
    player.pause();
    player.seek(start);
  }
  return true;
}

/** What a behaviour's key or button does: labels what is chosen if the picture shows it, or else starts or ends a bout. @param {string} label */
function use(label) {
  if (tabs.panel?.use?.(label) || store.blind || !store.recording) return;
  if (proposals.alike.holdsBack()) return;
  const chosen = store.chosen && player.shows(store.chosen) ? store.chosen : null;
  if (chosen && isProposal(chosen)) proposals.decide(label);
  else if (chosen?.label) editing.relabel(chosen, label);
  else marking.toggle(label);
}

/** A typed name labels a proposal that the picture shows. Anything else is let go of, so that adding a behaviour changes no bout. */
function beforeNaming() {
  const { chosen } = store;
  if (chosen && !(isProposal(chosen) && player.shows(chosen))) store.update({ chosen: null });
}

/** With a model, goes to the first proposal worth checking once there is one. @param {() => boolean} wanted */
async function startOnProposal(wanted) {
  while (wanted()) {
    if (store.model?.version && (await proposals.toWorthChecking(wanted))) return;
    if (wanted() && store.proposals.length) return proposals.skip(); // nothing is ranked before it has been read
    await pause();
  }
}

const parts = { app, editing, marking, proposals, rows };
mountBehaviours(store, use);
for (const type of ["focusin", "submit"]) byId("new-behaviour").addEventListener(type, beforeNaming, { capture: true });
mountChoice(app, proposals.alike);
mountKeys(
  { ...deciding(parts), ...moving(parts) },
  {
    panel: (key, event) => tabs.panel?.key?.(key, event),
    other(key) {
      const behaviour = store.project.behaviours.find((each) => each.key === key);
      if (behaviour) use(behaviour.name);
      return behaviour;
    },
    barred: () => store.blind || !store.recording,
  },
);
byId("relabel").onchange = () => store.chosen && editing.relabel(store.chosen, byId("relabel").value);

const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));
while (!(await store.refreshProject())) await pause();
resume(store);
mountSaving(store, () => marking.endAll());
const untouched = untilTouched();
tabs.show("recordings");
if (!store.project.behaviours.length) byId("behaviour-name").focus();
if (!(await keepPlace({ app, rows, tabs }))) startOnProposal(untouched);
for (const { id } of store.project.recordings) {
  await store.opening; // the user may have clicked one already
  if (store.recording || (await open(id))) break;
}
await store.opening;
if (!store.recording) setText(byId("name"), "No recording can be opened");
for (;;) {
  await store.refresh();
  await pause();
}
