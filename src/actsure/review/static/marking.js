// Marking by key: one press starts a bout at the playhead, and the next ends it.

import { clock } from "../../report/static/times.js";

export class Marking {
  /** @param {import("./editing.js").Editing} editing */
  constructor(editing) {
    this.editing = editing;
    const { store, player } = editing;
    store.beforeSwitch = () => this.endAll();
    store.subscribe(({ blind }) => blind && this.endAll());
    player.video.addEventListener("ended", () => player.time >= player.seconds && this.endAll());
  }

  /** @param {string | null} label Null for a fully labelled stretch. */
  toggle(label) {
    const { store, player } = this.editing;
    if (store.marks.has(label)) return this.#end(label);
    if (player.loop) player.seek(player.time);
    store.say(`${label ?? "A fully labelled stretch"} starts at ${clock(player.time)}.`);
    if (label !== null && store.exclusive) {
      for (const other of store.marks.keys()) if (other !== null) this.#end(other);
    }
    store.update({ marks: new Map(store.marks).set(label, player.time), chosen: null });
  }

  endAll() {
    const { store } = this.editing;
    while (store.marks.size) this.#end([...store.marks.keys()][0]);
  }

  /** Drops the one that was started last. Gives whether there was one. */
  cancel() {
    const { store } = this.editing;
    const marks = [...store.marks];
    const last = marks.pop();
    if (!last) return false;
    store.say(`Stopped marking ${last[0] ?? "a fully labelled stretch"}, and kept nothing of it.`);
    store.update({ marks: new Map(marks) });
    return true;
  }

  /** @param {string | null} label */
  #end(label) {
    const { store, player } = this.editing;
    const times = [store.marks.get(label) ?? player.time, player.time];
    store.update({ marks: new Map([...store.marks].filter(([each]) => each !== label)) });
    this.editing.mark(label, { start: Math.min(...times), end: Math.max(...times) });
  }
}
