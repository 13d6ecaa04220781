// What can be done to bouts and stretches. Each is one edit, so one undo takes it back.

import { clock, during, rounded } from "../../report/static/times.js";
import { describe, hull, keyOf, tidy } from "./decision.js";

/** @typedef {import("./decision.js").Decision} Decision @typedef {import("./decision.js").Span} Span */

export class Editing {
  /** @param {import("./store.js").Store} store @param {import("./player.js").Player} player */
  constructor(store, player) {
    this.store = store;
    this.player = player;
  }

  /** A decision on the subject being labelled. @param {string | null} label @param {Span} span */
  decision(label, { start, end }) {
    const { recording, subject } = this.store;
    [start, end] = [Math.max(0, start), Math.min(end, recording?.seconds ?? 0)];
    return tidy({ recording: recording?.id ?? 0, subject, label, start, end });
  }

  /** @param {string | null} label @param {Span} span */
  mark(label, span) {
    return this.#put(this.decision(label, span), null, (made) => `marked ${describe(made)}`);
  }

  /** @param {Decision} old @param {Span} span */
  move(old, span) {
    const made = this.#put(this.decision(old.label, span), old, (each) => `moved ${describe(old)}, to ${during(each)}`);
    if (made) this.store.update({ chosen: made });
  }

  /** @param {Decision} old @param {string} label */
  relabel(old, label) {
    if (label === old.label) return this.store.say(`It is ${label} already.`);
    const made = this.#put({ ...old, label }, old, () => `relabelled ${describe(old)}, as ${label}`);
    this.store.update({ chosen: made });
  }

  /** @param {Decision} old */
  remove(old) {
    this.store.edit({ remove: [old] }, `deleted ${describe(old)}`);
  }

  /** At the playhead; the later half is then the chosen one. @param {Decision} old */
  split(old) {
    const time = rounded(this.player.time);
    if (time <= old.start || time >= old.end) return this.store.say("To split it, put the playhead inside it.");
    const add = [
      { ...old, end: time },
      { ...old, start: time },
    ];
    this.store.edit({ remove: [old], add }, `split ${describe(old)}, at ${clock(time)}`);
    this.store.update({ chosen: add[1] });
  }

  /** With the next in its row, or else the one before. @param {Decision} old */
  join(old) {
    const row = this.#row(old.label, old).sort((first, second) => first.start - second.start);
    const other = row.find(({ start }) => start >= old.start) ?? row.at(-1);
    if (!other) return this.store.say("There is nothing in its row to join it to.");
    const joined = { ...old, ...hull([old, other]) };
    this.store.edit({ remove: [old, other], add: [joined] }, `joined two into ${describe(joined)}`);
    this.store.update({ chosen: joined });
  }

  /** @param {string | null} label @param {Decision | null} except */
  #row(label, except) {
    const key = except && keyOf(except);
    return this.store.shown.filter(
      (each) => each.label === label && (each.start !== except?.start || keyOf(each) !== key),
    );
  }

  /**
   * Gives the bout that it became, with whatever it took in.
   * @param {Decision} wanted @param {Decision | null} old @param {(made: Decision) => string} description
   */
  #put(wanted, old, description) {
    if (wanted.end <= wanted.start) {
      this.store.say("Nothing was changed: it has to end after it starts.");
      return null;
    }
    this.store.say("That is marked already."); // unless the edit has something to say
    this.store.edit({ remove: old ? [old] : [], add: [wanted] }, description(wanted));
    const holds = (/** @type {Decision} */ each) => each.start <= wanted.start && wanted.end <= each.end;
    return this.#row(wanted.label, null).find(holds) ?? null;
  }
}
