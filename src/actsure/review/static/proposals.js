// Going through the model's proposals, and deciding them.

import { during } from "../../report/static/times.js";
import { get } from "./api.js";
import { describe, isProposal, keyOf, overlapSeconds, tidy } from "./decision.js";
import { untilTouched } from "./dom.js";

/**
 * @typedef {import("./store.js").Store} Store
 * @typedef {import("./store.js").Proposal} Proposal
 * @typedef {import("./decision.js").Moment & {label?: string | null}} Moment
 */

/** The shown subject's proposals, in order of time, but for those of which half is decided. @param {Store} store */
export function undecided(store) {
  const proposals = store.proposals.filter(({ subject }) => subject === store.subject);
  const waiting = store.shown.sort((first, second) => second.start - first.start);
  /** @type {typeof waiting} */
  let open = [];
  return proposals
    .sort((first, second) => first.start - second.start)
    .filter((proposal) => {
      while ((waiting.at(-1)?.start ?? Infinity) < proposal.end) open.push(...waiting.splice(-1));
      open = open.filter(({ end }) => end > proposal.start);
      // Where behaviours may overlap, a bout of one says nothing of another, unless it was given as the answer.
      const answers = open.filter(
        ({ label, start }) => store.exclusive || label === null || label === proposal.label || start === proposal.start,
      );
      const seconds = answers.reduce((sum, each) => sum + Math.max(0, overlapSeconds(each, proposal)), 0);
      return seconds < (proposal.end - proposal.start) / 2;
    });
}

export class Proposals {
  /** @type {Set<string>} */
  #passed = new Set();

  /** @param {import("./editor.js").App} app @param {import("./alike.js").Alike} alike */
  constructor(app, alike) {
    this.app = app;
    this.alike = alike;
  }

  /** The open proposal that a moment mostly is, if any. @param {Moment} moment */
  at(moment) {
    const longest = (/** @type {Proposal} */ each) => Math.max(each.end - each.start, moment.end - moment.start);
    return undecided(this.app.store).find((each) => overlapSeconds(each, moment) > 0.8 * longest(each));
  }

  /** Decides the chosen proposal and the ticked moments, and goes on. @param {string | null} label Null: none of these. */
  decide(label) {
    const { store, player } = this.app;
    const chosen = this.alike.origin ?? store.chosen;
    if (!chosen || !isProposal(chosen)) return;
    const add = [chosen, ...this.alike.ticked()].map((moment) => tidy({ ...moment, label }));
    const what = label === null ? `marked ${during(chosen)} as none of these` : `marked ${describe(add[0])}`;
    store.edit(
      { add, elsewhere: this.alike.decisions },
      add.length > 1 ? `${what}, with ${add.length - 1} alike` : what,
      chosen,
    );
    if (chosen.confidence !== null) return this.#goOn(chosen);
    store.update({ chosen: null });
    player.pause();
  }

  skip() {
    const { store, say } = this.app;
    const chosen = this.alike.origin ?? store.chosen;
    say(chosen ? `Skipped ${during(chosen)}; it stays undecided.` : "");
    return this.#goOn(chosen);
  }

  /** Goes to the proposal nearest the moment most worth checking, if that is still `wanted`. Gives whether it did. */
  async toWorthChecking(wanted = () => true) {
    /** @type {{moments: Moment[]}} */
    const { moments } = await get("next").catch(() => ({ moments: [] }));
    const moment = moments.find((each) => !this.#passed.has(keyOf({ ...each, label: null })));
    if (!moment || !wanted()) return false;
    this.#passed.add(keyOf({ ...moment, label: null }));
    const { store, open, goTo } = this.app;
    if (!(await open(moment.recording, moment.subject))) return false;
    while (wanted() && !(await store.fetchProposals().catch(() => true)))
      await new Promise((go) => setTimeout(go, 500));
    const waiting = undecided(store).filter((each) => !this.#passed.has(keyOf(each)));
    const [nearest] = waiting.sort((first, second) => overlapSeconds(second, moment) - overlapSeconds(first, moment));
    return wanted() && goTo(nearest ?? moment);
  }

  /** To the next in this recording; after its last, to another worth checking. @param {Moment | null} from */
  async #goOn(from) {
    const { store, player, say } = this.app;
    if (from) this.#passed.add(keyOf({ label: null, ...from })).add(keyOf({ ...from, label: null }));
    if (from && (from.recording !== store.recording?.id || from.subject !== store.subject)) {
      store.update({ chosen: null }); // an alike moment was playing
      if (!(await this.app.open(from.recording, from.subject))) return;
    }
    const [open, now] = [undecided(store), from?.start ?? player.time];
    const isNew = (/** @type {Proposal} */ each) => !this.#passed.has(keyOf(each));
    const next = open.find((each) => each.start >= now && isNew(each)) ?? open.find(isNew);
    store.update({ chosen: next ?? null });
    if (next) return player.playSpan(next);
    player.pause();
    if ((await this.toWorthChecking(untilTouched())) || store.chosen) return;
    this.#passed.clear();
    if (!from) say("There is no proposal to check here.");
  }
}
