// The editor's state: what the server holds, with this tab's unsaved edits laid over it.

import { ApiError, get, post, reason } from "./api.js";
import { apply, isProposal, keyOf, net, tidy } from "./decision.js";
import { EditHistory } from "./history.js";
import { namesIn, respelling, speltChange, withIds } from "./names.js";
import { Outbox } from "./outbox.js";
import { settled } from "./overlaps.js";

/**
 * @typedef {import("./decision.js").Decision} Decision
 * @typedef {import("./decision.js").Change} Change
 * @typedef {import("./outbox.js").Edit} Edit
 * @typedef {{id: string, name: string, key: string | null, colour: string}} Behaviour
 * @typedef {{id: number, name: string, missing: boolean, decisions: number, labelled_seconds: number,
 *   subjects: Subject[], annotated: boolean, pictured: boolean}} Listing
 * @typedef {{table: string, revision: number, behaviours: Behaviour[], recordings: Listing[], exclusive: boolean,
 *   whole_picture: string}} Project `exclusive`: no bouts of two behaviours overlap. `whole_picture`: its id.
 * @typedef {{id: string, name: string, region: number[]}} Subject A new one's id is empty.
 * @typedef {{id: number, name: string, seconds: number, frame_rate: number, width: number, height: number,
 *   subjects: Subject[], decisions: Decision[], revision: number, part_seconds: number,
 *   spans: {subject: string | null, start: number, end: number}[], is_faithful: boolean,
 *   project: Project}} Recording Its `project` is the one whose names its decisions bear.
 * @typedef {Decision & {confidence: number | null}} Proposal Without a label, an unknown action.
 */

export class Store {
  /** @type {Project} */
  project = { table: "", revision: -1, behaviours: [], recordings: [], exclusive: true, whole_picture: "" };
  /** @type {any} The answer of the route `model`, once there is one. */
  model = null;
  /** @type {Recording | null} The open one. */
  recording = null;
  /** @type {string | null} */
  subject = null;
  /** @type {Decision[]} Of the open recording's subjects, unsaved ones too. Replaced whenever it changes. */
  decisions = [];
  /** @type {Proposal[]} Of the open recording's subjects. */
  proposals = [];
  /** Whether proposals and decisions are hidden, as for a spot check. Set it with `update`. */
  blind = false;
  /** @type {Decision | Proposal | null} What the editing keys act on. */
  chosen = null;
  /** @type {Map<string | null, number>} The start of each bout, or stretch, that is being marked by key. */
  marks = new Map();
  /** How many rows under Decisions hold changes that were typed and not saved. */
  typedRows = 0;
  /** How many names of behaviours are on their way to the server. */
  naming = 0;
  /** Whether behaviours exclude one another. Bouts that overlap in the table turn it off. */
  exclusive = true;
  /** False while the server does not answer. */
  connected = true;
  /** Why the project cannot be read, as when its table was spoilt by hand. */
  fault = "";
  /** @type {string[]} A sentence for each edit that the server would not take. */
  refusals = [];
  history = new EditHistory();
  outbox = new Outbox({
    saved: (edit) => this.#saved(edit),
    refused: (edit, why) => this.#refused(edit, why),
    changed: () => this.#merge(),
  });
  /** Called while the recording and subject that are about to be left are still open. */
  beforeSwitch = () => {};
  /** @type {Set<(respell: import("./names.js").Respell) => void>} For those that hold moments through a rename. */
  onRenamed = new Set();
  /** @type {Set<(store: Store) => void>} */
  #listeners = new Set();
  /** @type {Map<string, Decision>} */
  #onDisk = new Map();
  #opened = 0;
  /** @type {unknown} */
  #proposedBy;

  /** @param {(text: string) => void} say */
  constructor(say) {
    this.say = say;
  }

  /** Calls `listener` after every change and every poll. Gives the function that stops it. @param {(store: Store) => void} listener */
  subscribe(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** @param {Partial<Store>} values */
  update({ project, ...values }) {
    if (project) this.#adopt(project);
    Object.assign(this, values);
    for (const listener of this.#listeners) listener(this);
  }

  /** @param {string} label */
  colourOf(label) {
    return this.project.behaviours.find(({ name }) => name === label)?.colour ?? "grey";
  }

  /** The decisions on the subject that is being labelled. */
  get shown() {
    return this.decisions.filter(({ subject }) => subject === this.subject);
  }

  /** Gives whether the server answered with it. */
  async refreshProject() {
    try {
      const project = await get("project");
      this.update({ project, connected: true, fault: "" });
      return true;
    } catch (error) {
      this.#proposedBy = undefined; // a server that is started again counts its models afresh
      this.update({ connected: error instanceof ApiError && ![0, 403].includes(error.status), fault: reason(error) });
      return false;
    }
  }

  /** Asks the server for whatever has changed there. Never throws. */
  async refresh() {
    if (!(await this.refreshProject())) return;
    const [recording, saves] = [this.recording, this.outbox.sent];
    if (recording && recording.revision !== this.project.revision) {
      const fresh = await get(`recordings/${recording.id}`).catch(() => null); // the player tells of a moved video
      if (fresh && recording === this.recording && saves === this.outbox.sent) this.#take(fresh, this.subject);
    }
    this.update({ model: await get("model").catch(() => this.model) });
    await this.fetchProposals().catch(() => {}); // the next poll asks again
  }

  /** False if another was asked for meanwhile. Throws if it cannot be read. @param {number} id @param {string | null} subject */
  open(id, subject) {
    const opened = this.#open(id, subject);
    this.opening = Promise.allSettled([opened]);
    return opened;
  }

  /** Settles once the last recording that was asked for is open, or has failed. @type {Promise<unknown>} */
  opening = Promise.resolve();

  /** @param {number} id @param {string | null} subject */
  async #open(id, subject) {
    const turn = ++this.#opened;
    if (id === this.recording?.id) {
      this.#take({ ...this.recording, project: this.project, decisions: [...this.#onDisk.values()] }, subject);
      return true;
    }
    const asked = this.project;
    let recording, saves;
    do {
      saves = this.outbox.sent;
      recording = await get(`recordings/${id}`);
    } while (saves !== this.outbox.sent); // an answer that crossed a save may lack it
    if (turn !== this.#opened) return false;
    [this.proposals, this.#proposedBy] = [[], undefined];
    this.#take(recording, subject, asked);
    await this.fetchProposals().catch(() => {});
    return turn === this.#opened;
  }

  /**
   * Shows at once, and is saved in its turn. `description` is a phrase such as "marked walk, 0:01.00 to 0:02.00".
   * Bouts that it overlaps are taken in, or give way. In other recordings those are the ones given as `elsewhere`;
   * the server refuses any other overlap.
   * @param {Partial<Change> & {elsewhere?: Decision[]}} change
   * @param {string} description @param {Proposal} [proposal] The one that it decides.
   * @returns {Promise<boolean>} True once it is on disk; false if it was refused.
   */
  async edit({ remove = [], add = [], elsewhere = [] }, description, proposal) {
    const { project, exclusive } = this;
    const present = [...this.decisions, ...elsewhere.filter(({ recording }) => recording !== this.recording?.id)];
    const [whole, besides] = settled({ remove, add: add.map(tidy) }, present, exclusive);
    const made = net(whole, present);
    const [removed, added] = [made.remove, made.add].map((list) => list.map((each) => withIds(project, each)));
    if (!removed.length && !added.length) return true;
    const change = { remove: removed, add: added, exclusive };
    const edit = { change, description: description.replace(/\.$/, "") + besides, proposal };
    this.history.record(edit);
    this.say(`${edit.description[0].toUpperCase()}${edit.description.slice(1)}.`);
    return this.outbox.push(edit);
  }

  /**
   * An edit that the server works out, such as a rename. It follows those before it. Throws if it is refused.
   * @param {string} route @param {object} body @param {string} description @returns {Promise<Project>}
   */
  async change(route, body, description) {
    await this.outbox.emptied();
    const { edit, ...project } = await post(route, body);
    this.history.recordSaved(edit, description);
    this.update({ project });
    this.refresh();
    return project;
  }

  /** Of every recording, with this tab's unsaved edits. @returns {Promise<Decision[]>} */
  async everyDecision() {
    const unsaved = [...this.outbox.edits];
    const { decisions } = await get("decisions");
    const all = new Map(decisions.map((/** @type {Decision} */ each) => [keyOf(each), each]));
    for (const { change } of new Set([...unsaved, ...this.outbox.edits])) {
      for (const each of change.remove) all.delete(keyOf(each));
      for (const each of change.add) all.set(keyOf(each), each);
    }
    return [...all.values()];
  }

  /** Gives the edit that it made, if any. */
  undo() {
    return this.#replay(this.history.undo(), "Undid", "There is nothing to undo in this tab.");
  }

  redo() {
    return this.#replay(this.history.redo(), "Redid", "There is nothing to redo in this tab.");
  }

  /** @param {Edit | null} edit @param {string} verb @param {string} nothing */
  #replay(edit, verb, nothing) {
    this.say(edit ? `${verb}: ${edit.description}.` : nothing);
    if (edit) this.outbox.push(edit);
    return edit;
  }

  /** Gives whether the open recording's proposals are all there. */
  async fetchProposals() {
    const { recording, model } = this;
    const wanted = `${model?.version} ${this.project.revision}`; // the server leaves out what is decided
    if (!recording || !model?.version || this.#proposedBy === wanted) return true;
    const names = namesIn(this.project);
    const { ready, proposals } = await get(`recordings/${recording.id}/proposals`);
    if (recording.id !== this.recording?.id || names !== namesIn(this.project)) return false;
    if (ready) this.#proposedBy = wanted;
    else if (proposals.length === this.proposals.length) return false;
    this.update({ proposals: proposals.map((/** @type {Proposal} */ each) => ({ ...each, recording: recording.id })) });
    return ready;
  }

  /** All that the page holds takes the new names, before anything is drawn or a key is heard. @param {Project} project */
  #adopt(project) {
    const before = this.project;
    if (project.revision < before.revision) return;
    if (before.exclusive && !project.exclusive) this.exclusive = false;
    if (namesIn(project) === namesIn(before)) {
      this.project = project;
      return;
    }
    const respell = respelling(before, project);
    const here = this.recording && { recording: this.recording.id, subject: this.subject };
    const stays = here && respell(here);
    if (here && !stays) this.beforeSwitch();
    this.project = project;
    for (const edit of new Set([...this.outbox.edits, ...this.history.done, ...this.history.undone])) {
      edit.change = speltChange(project, edit.change);
      edit.proposal &&= respell(edit.proposal) ?? undefined;
    }
    if (here && this.recording) {
      const { subjects = [] } = project.recordings[here.recording] ?? {};
      this.recording = { ...this.recording, subjects };
      this.subject = stays ? stays.subject : (subjects[0]?.name ?? null);
      if (!stays) this.say(`You are now labelling ${this.subject ?? "the whole picture"}.`);
      const marks = [...this.marks].flatMap(([label, start]) => respell({ ...here, label, start }) ?? []);
      this.marks = new Map(marks.map(({ label, start }) => [label, start]));
    }
    this.chosen &&= respell(this.chosen);
    this.proposals = this.proposals.flatMap((each) => respell(each) ?? []);
    this.#hold([...this.#onDisk.values()], respell);
    for (const listener of this.onRenamed) listener(respell);
    this.#merge();
  }

  /** @param {Decision[]} decisions @param {import("./names.js").Respell} respell */
  #hold(decisions, respell) {
    this.#onDisk = new Map(decisions.flatMap((each) => respell(each) ?? []).map((each) => [keyOf(each), each]));
  }

  /** @param {Recording} recording @param {string | null} subject @param {Project} asked In which it has that name. */
  #take(recording, subject, asked = this.project) {
    this.#adopt(recording.project);
    const { subjects = [] } = this.project.recordings[recording.id] ?? {};
    const wanted = respelling(asked, this.project)({ recording: recording.id, subject })?.subject;
    const next = (subjects.find(({ name }) => name === wanted) ?? subjects[0])?.name ?? null;
    if (recording.id !== this.recording?.id || next !== this.subject) this.beforeSwitch();
    this.subject = next;
    this.recording = { ...recording, subjects };
    this.#hold(recording.decisions, respelling(recording.project, this.project));
    this.#merge();
  }

  #merge() {
    const all = new Map(this.#onDisk);
    for (const { change } of this.outbox.edits) apply(all, this.recording?.id ?? -1, change);
    const { chosen } = this;
    const here = chosen && chosen.recording === this.recording?.id && chosen.subject === this.subject;
    const stands = here && (isProposal(chosen) || all.has(keyOf(chosen)));
    const merged = [...all.values()];
    const same = merged.length === this.decisions.length && merged.every((each, at) => each === this.decisions[at]);
    this.update({ decisions: same ? this.decisions : merged, chosen: stands ? chosen : null });
  }

  /** @param {Edit} edit */
  #saved(edit) {
    apply(this.#onDisk, this.recording?.id ?? -1, edit.change);
    if (edit.change.edit) this.refresh();
  }

  /** @param {Edit} edit @param {string} why */
  #refused(edit, why) {
    const what = this.history.undone.includes(edit) ? `undoing “${edit.description}”` : edit.description;
    this.history.forget(edit);
    this.refusals = [...this.refusals, `NOT saved: ${what}. ${why}`];
    this.say("");
    this.refresh();
  }
}
