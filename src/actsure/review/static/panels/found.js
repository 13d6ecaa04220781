// Moments that were found: ticked, and then named at once.

import { reason } from "../api.js";
import { overlapSeconds } from "../decision.js";
import { element, onChange, setText } from "../dom.js";
import { button, card, counted, setOptions, toolbar } from "./parts.js";

/**
 * @typedef {import("../decision.js").Moment} Moment
 * @typedef {import("../decision.js").Decision} Decision
 */

const SLIVER_SECONDS = 0.05;

/** @param {Moment} moment @param {Decision[]} decisions */
const touching = (moment, decisions) =>
  decisions.filter(
    (each) =>
      each.recording === moment.recording &&
      each.subject === (moment.subject ?? null) &&
      overlapSeconds(each, moment) > SLIVER_SECONDS,
  );

/** What is left of a moment outside the given decisions. @param {Moment} moment @param {Decision[]} decisions */
function outside(moment, decisions) {
  const parts = [];
  let start = moment.start;
  for (const each of touching(moment, decisions).sort((first, second) => first.start - second.start)) {
    parts.push({ ...moment, start, end: each.start });
    start = Math.max(start, each.end);
  }
  return [...parts, { ...moment, start }].filter((part) => part.end - part.start > SLIVER_SECONDS);
}

export class Found {
  /** @type {{moment: Moment, tick: HTMLInputElement, note: HTMLElement}[]} */
  #items = [];
  #cards = element("div", { className: "cards" });
  #names = element("div", { className: "toolbar" });
  #label = element("select", { ariaLabel: "Name them as" });
  #count = element("span");
  #revision = -1;

  /** @param {import("../editor.js").App} app */
  constructor(app) {
    this.app = app;
    const all = button("Tick all", () => this.#tickAll(), "G");
    const name = button("Name them", () => this.use(this.#label.value) || app.say("Choose a behaviour first."));
    this.#names.append(
      this.#label,
      name,
      button("Nothing", () => this.#name(null), "N"),
    );
    const naming = element("div", { className: "naming" }, toolbar(all, this.#count), this.#names);
    this.element = element("div", { hidden: true }, naming, this.#cards);
    const drawNames = onChange((/** @type {import("../store.js").Behaviour[]} */ behaviours) => {
      const first = behaviours.length ? "Choose a behaviour" : "Add a behaviour first (L)";
      setOptions(this.#label, [["", first], ...behaviours.map(({ name }) => [name, name])]);
    });
    drawNames(app.store.project.behaviours);
    app.store.onRenamed.add((respell) => {
      const moments = this.#items.map(({ moment }) => moment);
      if (moments.some((each) => respell(each) !== each)) this.show(moments.flatMap((each) => respell(each) ?? []));
    });
    app.store.subscribe(({ project }) => {
      drawNames(project.behaviours);
      if (project.revision !== this.#revision && this.element.checkVisibility()) this.#annotate();
    });
  }

  /** @param {Moment[]} moments */
  show(moments) {
    this.#items = moments.map((moment) => ({
      moment,
      tick: element("input", { type: "checkbox", onchange: () => this.#recount() }),
      note: element("strong"),
    }));
    /** @type {import("../editor.js").App} Each was found as one thing, so a key may label the one that plays. */
    const app = { ...this.app, goTo: (place) => this.app.goTo(place, true) };
    this.#cards.replaceChildren(...this.#items.map(({ moment, note, tick }) => card(app, moment, note, tick)));
    this.element.hidden = !moments.length;
    this.#recount();
    if (moments.length) this.#annotate();
  }

  /** @param {string} key */
  key(key) {
    if (key === "g" && this.#items.length) this.#tickAll();
    else if (key === "Esc" && this.#ticked.length) this.#setTicks(false);
    else if (key === "n" && this.#ticked.length) this.#name(null);
    else return false;
    return true;
  }

  /** A behaviour's key or button is taken only while something is ticked. @param {string} label */
  use(label) {
    if (!label || !this.#ticked.length) return false;
    this.#name(label);
    return true;
  }

  get #ticked() {
    return this.#items.filter(({ tick }) => tick.checked).map(({ moment }) => moment);
  }

  #tickAll() {
    this.#setTicks(this.#ticked.length < this.#items.length);
  }

  /** @param {boolean} checked */
  #setTicks(checked) {
    for (const { tick } of this.#items) tick.checked = checked;
    this.#recount();
  }

  #recount() {
    const count = this.#ticked.length;
    setText(
      this.#count,
      count ? `${count} ticked: press a behaviour's key, or` : "Tick those that show one behaviour.",
    );
    this.#names.inert = !count;
  }

  async #annotate() {
    this.#revision = this.app.store.project.revision;
    const decisions = await this.app.store.everyDecision().catch(() => null); // the page says so itself if the server is gone
    if (!decisions) return;
    for (const { moment, note } of this.#items) {
      const there = touching(moment, decisions);
      const names = [...new Set(there.flatMap(({ label }) => label ?? []))].join(", ");
      setText(note, there.length ? `✓ ${names || "nothing"}` : "");
    }
  }

  /** Bouts that are already marked stay as they are: only the time outside them is named. @param {string | null} label */
  async #name(label) {
    const [{ store, say }, moments] = [this.app, this.#ticked];
    if (!moments.length) return;
    let decisions;
    try {
      decisions = await store.everyDecision();
    } catch (error) {
      return say(`Nothing was named. ${reason(error)}`);
    }
    const taken = decisions.filter((each) => each.label !== null || label === null);
    /** @type {Decision[]} */
    const add = [];
    let count = 0;
    for (const moment of moments) {
      const parts = outside(moment, [...taken, ...add]);
      add.push(...parts.map((part) => ({ ...part, subject: part.subject ?? null, label })));
      count += Number(parts.length > 0);
    }
    this.#setTicks(false);
    if (!count) return say("Those are labelled already. Change them in the timeline, or under Decisions.");
    const kept = count < moments.length ? ` (${moments.length - count} labelled already)` : "";
    store.update({ chosen: null });
    await store.edit(
      { add, elsewhere: decisions },
      `named ${counted(count, "moment")} as ${label ?? "nothing"}${kept}`,
    );
    this.#annotate();
  }
}
