// Edits on their way to the disk: sent one at a time, in order, and kept until the server has answered for them.

import { ApiError, post, reason } from "./api.js";
import { routeOf } from "./history.js";

const RETRY_MS = 1500;

/** @typedef {{change: import("./decision.js").Change, description: string, proposal?: import("./store.js").Proposal}} Edit */

export class Outbox {
  /** @type {Edit[]} */
  edits = [];
  /** Why the first edit is not saved, while it is being tried again. */
  fault = "";
  /** How many edits it has got onto the disk. */
  sent = 0;
  /** @type {Map<Edit, (saved: boolean) => void>} */
  #waiting = new Map();
  #sending = false;
  /** @type {Edit | undefined} */
  #givenUp;

  /** @param {{saved(edit: Edit): void, refused(edit: Edit, why: string): void, changed(): void}} listener */
  constructor(listener) {
    this.listener = listener;
  }

  /** @param {Edit} edit @returns {Promise<boolean>} True once it is on disk; false if it never will be. */
  push(edit) {
    this.edits.push(edit);
    this.listener.changed();
    const outcome = new Promise((resolve) => this.#waiting.set(edit, resolve));
    this.#send();
    return outcome;
  }

  /** Waits until every edit is answered for. Throws if one cannot be saved. */
  async emptied() {
    while (this.edits.length) {
      if (this.fault) throw new Error("Your latest decisions are not saved yet. Try again once they are.");
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }

  /** Drops the first edit if the server turns it down once more, so that those behind it can go. */
  giveUp() {
    this.#givenUp = this.edits[0];
  }

  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    while (this.edits.length) {
      const edit = this.edits[0];
      try {
        await post(routeOf(edit.change), { again: !!this.fault, ...edit.change });
        this.sent += 1;
        this.#settle(edit, null);
      } catch (error) {
        if (error instanceof ApiError && (error.status === 409 || (error.status && edit === this.#givenUp))) {
          this.#settle(edit, error.message);
        } else {
          this.fault = reason(error);
          this.listener.changed();
          await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        }
      }
    }
    this.#sending = false;
  }

  /** @param {Edit} edit @param {string | null} refusal */
  #settle(edit, refusal) {
    this.edits.shift();
    this.fault = "";
    if (refusal === null) this.listener.saved(edit);
    else this.listener.refused(edit, refusal);
    this.listener.changed();
    this.#waiting.get(edit)?.(refusal === null);
    this.#waiting.delete(edit);
  }
}
