// The timeline's rows: the fully labelled stretches, then a row for each behaviour with its bouts and proposals.

import { Timeline } from "../../report/static/timeline.js";
import { rounded } from "../../report/static/times.js";
import { isProposal, keyOf, overlapSeconds } from "./decision.js";
import { byId } from "./dom.js";
import { undecided } from "./proposals.js";

/**
 * @typedef {import("./decision.js").Decision} Decision
 * @typedef {import("../../report/static/timeline-bands.js").Band} Band
 * @typedef {import("../../report/static/timeline-bands.js").Row} Row
 */

const FRAME_PIXELS = 46; // above and below the rows
const MARKS_DRAWN_EVERY_MS = 100;
/** Where a key or a panel chooses a band too thin to see, the view zooms in, to this much on either side of it. */
const [SMALLEST_CHOSEN_SHARE, CONTEXT_SECONDS] = [0.005, 30];
const UNKNOWN = Symbol("unknown");

/** @param {Decision} data @returns {Band} */
function bandOf(data) {
  const [named, unnamed] = /** @type {Band["kind"][]} */ (
    isProposal(data) ? ["proposal", "unknown"] : ["decision", "stretch"]
  );
  return { start: data.start, end: data.end, kind: data.label === null ? unnamed : named, data };
}

export class Rows {
  /** @type {Row[]} Without what is being marked. */
  #rows = [];
  /** @type {unknown[]} What they were made from. */
  #sources = [];
  #drawnAt = 0;

  /** @param {import("./editing.js").Editing} editing */
  constructor(editing) {
    const { store, player } = editing;
    this.store = store;
    this.player = player;
    this.timeline = new Timeline(byId("timeline"), {
      onSeek: (seconds) => {
        const { chosen } = store;
        const kept = chosen && !isProposal(chosen) && chosen.start <= seconds && seconds <= chosen.end;
        if (!kept) store.update({ chosen: null });
        player.seek(seconds);
      },
      onPick: ({ data }, _, seconds) => (data && !store.marks.size ? this.choose(data, seconds) : player.seek(seconds)),
      onCreate: (row, start, end) => {
        store.update({ chosen: null });
        editing.mark(row.key, { start, end });
      },
      onMove: ({ data }, start, end) => {
        if (data && !isProposal(data)) return editing.move(data, { start, end });
        if (data?.label) store.update({ chosen: editing.mark(data.label, { start, end }) });
      },
    });
    store.subscribe(() => this.#update());
    new ResizeObserver(() => this.#draw()).observe(byId("timeline"));
    player.subscribe(() => {
      this.timeline.setTime(player.time);
      this.#outline();
      if (store.marks.size && (!player.playing || performance.now() - this.#drawnAt > MARKS_DRAWN_EVERY_MS))
        this.#draw();
    });
  }

  /** A proposal plays over and over; a decision stands still, to be edited. @param {Decision} band */
  choose(band, seconds = band.start) {
    this.store.update({ chosen: band });
    if (isProposal(band)) return this.player.playSpan(band);
    this.player.pause();
    this.player.seek(band.start <= seconds && rounded(seconds) < band.end ? seconds : band.start);
  }

  /** @param {import("./decision.js").Span} span */
  inView(span) {
    return overlapSeconds(span, this.timeline.view) > 0;
  }

  /** What plays over and over is drawn, even if it is no band. */
  #outline() {
    const span = this.timeline.chosen ? null : this.player.loop;
    if (span === this.timeline.outlined) return;
    this.timeline.outline(span);
    if (span) this.#reveal(span);
  }

  /** Zooms in on a span that is too thin to see, and out if it does not fit. @param {import("./decision.js").Span} span */
  #reveal({ start, end }) {
    const { view } = this.timeline;
    if (end - start < view.span * SMALLEST_CHOSEN_SHARE && view.span > 4 * CONTEXT_SECONDS) {
      this.timeline.show(start - CONTEXT_SECONDS, end + CONTEXT_SECONDS);
    } else if (this.player.loop && !(view.holds(start) && view.holds(end))) {
      this.timeline.place((start + end) / 2, 0.5, Math.max(view.span, 1.2 * (end - start)));
    }
  }

  #update() {
    const { store } = this;
    const { decisions, proposals, subject, blind, exclusive, marks, chosen, project, recording } = store;
    const sources = [
      recording?.id,
      decisions,
      proposals,
      subject,
      blind,
      exclusive,
      marks,
      JSON.stringify(project.behaviours),
    ];
    if (sources.some((source, index) => source !== this.#sources[index])) {
      this.#rows = blind ? [] : this.#build();
      this.#draw();
      if (sources[0] !== this.#sources[0]) this.timeline.zoom(0);
      this.#sources = sources;
    }
    const bands = chosen ? this.#rows.flatMap((row) => row.bands).filter(({ start }) => start === chosen.start) : [];
    const band =
      chosen && bands.find(({ data }) => keyOf(data) === keyOf(chosen) && isProposal(data) === isProposal(chosen));
    if (band && band !== this.timeline.chosen?.band) {
      const track = this.timeline.tracks.find(({ row }) => row.bands.includes(band));
      track?.canvas.scrollIntoView({ block: "nearest" });
      this.#reveal(band);
    }
    this.timeline.select(band);
    this.#outline();
  }

  /** @returns {Row[]} */
  #build() {
    const { store } = this;
    const bands = Map.groupBy([...store.shown, ...undecided(store)].map(bandOf), ({ kind, data }) =>
      kind === "unknown" ? UNKNOWN : data.label,
    );
    const labels = new Set([null, ...store.project.behaviours.map(({ name }) => name), ...bands.keys()]);
    return [...labels].map((key) => ({
      key,
      name: key === UNKNOWN ? "Unknown to the model" : (key ?? "Fully labelled"),
      colour: store.colourOf(key),
      locked: key === UNKNOWN,
      bands: bands.get(key) ?? [],
    }));
  }

  #draw() {
    const { marks, recording } = this.store;
    const room = (byId("timeline").clientHeight - FRAME_PIXELS) / this.#rows.length - 3;
    const height = Math.floor(Math.max(18, Math.min(34, room)));
    const rows = this.#rows.map((row) => {
      const start = marks.get(row.key);
      if (start === undefined) return { ...row, height };
      const [from, to] = [start, this.player.time].sort((first, second) => first - second);
      /** @type {Band} */
      const growing = { start: from, end: to, kind: row.key === null ? "stretch" : "decision" };
      return { ...row, height, bands: [...row.bands, growing] };
    });
    this.timeline.setRows(recording?.seconds ?? 0, rows);
    this.#drawnAt = performance.now();
  }
}
