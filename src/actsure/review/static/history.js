// Undo, for the editor and the queue. A tab keeps its own edits, so that it never undoes another's.

import { inverse } from "./decision.js";

/** @typedef {import("./outbox.js").Edit} Edit */

/** The route that takes a change. @param {import("./decision.js").Change} change */
export const routeOf = ({ edit, backwards }) => (edit ? (backwards ? "undo" : "redo") : "edit");

/** @param {Edit[]} from @param {Edit[]} to */
function reverse(from, to) {
  const last = from.pop();
  if (!last) return null;
  const edit = { ...last, change: inverse(last.change) };
  to.push(edit);
  return edit;
}

export class EditHistory {
  /** @type {Edit[]} */
  done = [];
  /** @type {Edit[]} */
  undone = [];

  /** @param {Edit} edit */
  record(edit) {
    this.done.push(edit);
    this.undone = [];
  }

  /** For one that the server worked out and saved. @param {string | null} edit Null if nothing changed. @param {string} description */
  recordSaved(edit, description) {
    if (edit) this.record({ change: { remove: [], add: [], edit }, description });
  }

  /** Gives the edit that takes the last one back. */
  undo() {
    return reverse(this.done, this.undone);
  }

  redo() {
    return reverse(this.undone, this.done);
  }

  /** For an edit that the server refused. @param {Edit} edit */
  forget(edit) {
    this.done = this.done.filter((each) => each !== edit);
    this.undone = this.undone.filter((each) => each !== edit);
  }
}
