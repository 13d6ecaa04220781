// The moments that look like the chosen proposal. Each is played as it is ticked, and gets the same decision.

import { clock, during } from "../../report/static/times.js";
import { post, reason } from "./api.js";
import { tidy } from "./decision.js";
import { byId, element } from "./dom.js";
import { placeName, stillOf } from "./panels/parts.js";

/**
 * @typedef {import("./store.js").Proposal} Proposal
 * @typedef {{moment: Proposal, tick: HTMLInputElement, card: HTMLElement}} Member
 */

const SHOWN = 5;

export class Alike {
  /** While another recording is being opened, in which time nothing is chosen. */
  #opening = 0;
  /** @type {Member[]} The proposal, and then those like it. They stay for as long as one of them is the chosen one. */
  #members = [];
  /** @type {Map<number, import("./decision.js").Decision[]>} By recording, as they were when it was last shown. */
  #seen = new Map();

  /** @param {import("./editor.js").App} app */
  constructor(app) {
    this.app = app;
    app.store.subscribe(() => this.#follow());
    app.store.onRenamed.add(
      (respell) => this.#members.some(({ moment }) => respell(moment) !== moment) && this.#show([]),
    );
  }

  /** The proposal that they are like. @returns {Proposal | undefined} */
  get origin() {
    return this.#members[0]?.moment;
  }

  /** Those of the recordings in which the moments were played. */
  get decisions() {
    return [...this.#seen.values()].flat();
  }

  get #at() {
    return this.#members.findIndex(({ moment }) => moment === this.app.store.chosen);
  }

  /** Whether a key must wait, since the one just ticked has no picture yet. Says so. */
  holdsBack() {
    const unseen = this.#at > 0 && this.#members[this.#at].tick.checked && this.app.player.notice;
    if (!this.#opening && !unseen) return false;
    this.app.say("Wait for the picture, then press it again. If none comes, untick this moment with Shift+G.");
    return true;
  }

  /** Without the proposal itself. */
  ticked() {
    return this.#members.slice(1).flatMap(({ moment, tick }) => (tick.checked ? [moment] : []));
  }

  /** Plays the next, and ticks it unless it was unticked. The first call finds them. @param {Proposal} chosen */
  async next(chosen) {
    if (!this.origin) await this.#find(chosen);
    if (!this.origin || this.app.store.chosen !== chosen) return;
    const member = this.#members[(this.#at + 1) % this.#members.length];
    if (!member.card.dataset.played) member.tick.checked = true;
    await this.#play(member);
  }

  /** Ticks or unticks the one that is playing. */
  toggle() {
    if (this.#at < 1) return this.app.say("First press G, to play a moment that looks alike.");
    const { tick } = this.#members[this.#at];
    tick.checked = !tick.checked;
    this.app.store.update({});
  }

  /** @param {Proposal} chosen */
  async #find(chosen) {
    const { store, say } = this.app;
    const { recording, subject, start, end, label } = chosen;
    try {
      /** @type {{moments?: import("./decision.js").Moment[], pending?: string}} */
      const { moments = [], pending } = await post("similar", { recording, subject, start, end });
      if (chosen !== store.chosen || this.origin) return;
      if (pending) return say(`Not yet (${pending}). Press G again in a moment.`);
      if (!moments.length) return say("Nothing looks like it.");
      const others = moments.slice(0, SHOWN).map((each) => ({ ...tidy({ ...each, label }), confidence: null }));
      this.#show([chosen, ...others]);
    } catch (error) {
      say(reason(error));
    }
  }

  /** @param {Member} member */
  async #play(member) {
    const { store, player, open } = this.app;
    const { moment, tick, card } = member;
    if (store.recording) this.#seen.set(store.recording.id, store.decisions);
    this.#opening += 1;
    const opened = await open(moment.recording, moment.subject);
    this.#opening -= 1;
    if (!opened && !card.dataset.played && !tick.disabled) tick.checked = false;
    if (!opened || !this.#members.includes(member)) return store.update({});
    card.dataset.played = "true";
    store.update({ chosen: moment });
    player.playSpan(moment);
  }

  #follow() {
    if (this.#opening || !this.origin) return;
    if (this.#at < 0) return this.#show([]);
    for (const [index, { card }] of this.#members.entries()) card.ariaCurrent = String(index === this.#at);
  }

  /** @param {Proposal[]} moments */
  #show(moments) {
    this.#seen.clear();
    this.#members = moments.map((moment, index) => {
      const place = placeName(this.app.store, moment);
      const still = stillOf(this.app.store, moment);
      const play = element("button", { type: "button", title: `Play ${place}, ${during(moment)}` }, still);
      const tick = element("input", { type: "checkbox", checked: !index, disabled: !index });
      const text = `${(moment.end - moment.start).toFixed(1)} s at ${clock(moment.start, 0)}, ${place}`;
      const card = element("figure", { className: "card" }, play, element("label", { title: text }, tick, text));
      const member = { moment, tick, card };
      play.onclick = () => this.#play(member);
      tick.onchange = () => (tick.checked ? this.#play(member) : this.app.store.update({}));
      return member;
    });
    byId("alike").replaceChildren(...this.#members.map(({ card }) => card));
    byId("alike").hidden = !moments.length;
  }
}
