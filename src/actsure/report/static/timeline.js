/** Rows of bands along a recording's time, which can be zoomed, chosen from and, with the callbacks for it, edited. */

import { lanesOf, nearestBand } from "./timeline-bands.js";
import { append, buildFrame, buildRows, extentOf } from "./timeline-frame.js";
import { paintRow } from "./timeline-paint.js";
import { followPointer } from "./timeline-pointer.js";
import { View } from "./timeline-view.js";
import { during } from "./times.js";

/**
 * @typedef {import("./timeline-bands.js").Band} Band
 * @typedef {import("./timeline-bands.js").Row} Row
 * @typedef {{row: Row, lanes: import("./timeline-bands.js").Lane[], canvas: HTMLCanvasElement}} Track
 * @typedef {object} Callbacks
 * @property {(seconds: number) => void} [onSeek] a click on the time labels, or beside the bands
 * @property {(band: Band, row: Row, seconds: number) => void} [onPick] a band was chosen, at that time in it
 * @property {(row: Row, start: number, end: number) => void} [onCreate]
 * @property {(band: Band, start: number, end: number, row: Row) => void} [onMove] an end was dragged
 */

const KIND_WORDS = { decision: "decided", proposal: "proposed", truth: "annotated", stretch: "", unknown: "proposed" };
const LABEL_PIXELS = 90;
const heightOf = (/** @type {Row} */ row) => row.height ?? (row.curve ? 90 : 34);

export class Timeline {
  view = new View(1);
  /** @type {Track[]} */
  tracks = [];
  /** @type {{band: Band, row: Row} | undefined} */
  chosen;
  /** @type {{start: number, end: number} | null} */
  outlined = null;
  time = 0;
  /** While the pointer is down, the view does not follow the video. */
  isHeld = false;
  #isDue = false;

  /** @param {HTMLElement} element @param {Callbacks} callbacks */
  constructor(element, callbacks) {
    this.callbacks = callbacks;
    this.frame = buildFrame(element, (factor) => this.zoom(factor));
    followPointer(this);
    this.frame.body.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => this.#redraw()).observe(this.frame.axis);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#redraw());
  }

  /** With the same length as before, the view and the chosen band stay. @param {number} seconds @param {Row[]} rows */
  setRows(seconds, rows) {
    if ((seconds || 1) !== this.view.seconds) this.view = new View(seconds || 1);
    const sizes = rows.map((row) => ({ name: row.name, height: heightOf(row) }));
    const canvases = buildRows(this.frame.rows, sizes);
    this.tracks = rows.map((row, index) => ({ row, lanes: lanesOf(row), canvas: canvases[index] }));
    const old = this.chosen;
    const row = old && rows.find(({ key }) => key === old.row.key);
    const band = row?.bands.find(
      (b) => b.kind === old?.band.kind && b.start === old.band.start && b.end === old.band.end,
    );
    this.chosen = row && band && { band, row };
    this.say();
    this.#redraw();
  }

  /** Moves the playhead. The view follows it, unless the user has moved the view away while it plays.
   * @param {number} seconds */
  setTime(seconds) {
    const follows = this.view.holds(this.time) || Math.abs(seconds - this.time) > 2;
    const hasLeft = seconds !== this.time && !this.view.holds(seconds);
    this.time = seconds;
    if (follows && hasLeft && !this.isHeld) this.place(seconds, 0.1);
    this.frame.now.style.left = `${100 * this.view.shareOf(seconds)}%`;
  }

  /** Marks one of the rows' bands, or none, and brings it into view. @param {Band | null} [band] */
  select(band) {
    if (band === this.chosen?.band) return;
    const row = band && this.tracks.find((track) => track.row.bands.includes(band))?.row;
    this.chosen = band && row ? { band, row } : undefined;
    if (band && row && (band.end <= this.view.start || band.start >= this.view.end)) this.place(band.start, 0.3);
    this.say();
    this.#redraw();
  }

  /** Frames a span of time across all the rows, or none. @param {{start: number, end: number} | null} span */
  outline(span) {
    this.outlined = span;
    this.#redraw();
  }

  /** Above 1 zooms in, and 0 shows all. `around` keeps its place: by default the playhead or the chosen band, if in view.
   * @param {number} factor @param {number} [around] */
  zoom(factor, around) {
    const { view } = this;
    const places = [this.time || undefined, this.chosen?.band.start];
    const time =
      around ?? places.find((place) => place !== undefined && view.holds(place)) ?? view.timeAt(view.start ? 0.5 : 0);
    this.place(time, view.holds(time) ? view.shareOf(time) : 0.5, view.span / factor);
  }

  /** @param {number} start @param {number} end */
  show(start, end) {
    this.place((start + end) / 2, 0.5, end - start);
  }

  /** Puts a time at a share of the width. @param {number} time @param {number} share @param {number} [span] */
  place(time, share, span) {
    this.view.place(time, share, span);
    this.#redraw();
  }

  /** Chooses a band as the user does. @param {Band} band */
  pick(band, seconds = band.start) {
    this.select(band);
    if (this.chosen) this.callbacks.onPick?.(band, this.chosen.row, seconds);
  }

  /** @param {Band} band @param {Row} row */
  describe(band, row) {
    return [row.name, during(band), band.text ?? KIND_WORDS[band.kind]].filter(Boolean).join(", ");
  }

  /** Sets the text that a screen reader follows; by default, to the chosen band. */
  say(text = this.chosen ? this.describe(this.chosen.band, this.chosen.row) : "") {
    if (this.frame.chosen.textContent !== text) this.frame.chosen.textContent = text;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => this.#step(-1, 0),
      ArrowRight: () => this.#step(1, 0),
      ArrowUp: () => this.#step(0, -1),
      ArrowDown: () => this.#step(0, 1),
      Home: () => this.#step(-Infinity, 0),
      End: () => this.#step(Infinity, 0),
      Enter: () => this.chosen && this.pick(this.chosen.band),
      PageUp: () => this.place(this.view.start, 0.8),
      PageDown: () => this.place(this.view.end, 0.2),
      "+": () => this.zoom(2),
      "=": () => this.zoom(2),
      "-": () => this.zoom(0.5),
      0: () => this.zoom(0),
    };
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key]();
  }

  /** Chooses a band further along the lane, or the nearest in another. @param {number} along @param {number} down */
  #step(along, down) {
    const lanes = this.tracks.flatMap((track) => track.lanes.map((lane) => lane.bands)).filter((bands) => bands.length);
    const from = this.chosen?.band;
    const index = from ? lanes.findIndex((bands) => bands.includes(from)) : -1;
    let band;
    if (!from) band = nearestBand(lanes[0] ?? [], this.time);
    else if (down) band = nearestBand(lanes[index + down] ?? [], (from.start + from.end) / 2);
    else band = lanes[index][Math.max(0, Math.min(lanes[index].length - 1, lanes[index].indexOf(from) + along))];
    if (!band || band === from) return;
    this.pick(band);
    this.tracks.find(({ row }) => row === this.chosen?.row)?.canvas.scrollIntoView({ block: "nearest" });
  }

  /** Once, however many changes one event makes. */
  #redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    queueMicrotask(() => {
      this.#isDue = false;
      this.#draw();
    });
  }

  #draw() {
    const { view, frame } = this;
    const { width } = extentOf(frame.axis);
    if (!width) return;
    const look = { width, ink: getComputedStyle(frame.root).color, chosen: this.chosen?.band };
    for (const { canvas, row, lanes } of this.tracks)
      paintRow(canvas, row, lanes, view, { ...look, height: heightOf(row) });
    frame.axis.replaceChildren();
    for (const { time, text } of view.ticks(width / LABEL_PIXELS)) {
      append(frame.axis, "span", { textContent: text }).style.left = `${100 * view.shareOf(time)}%`;
    }
    frame.now.style.left = `${100 * view.shareOf(this.time)}%`;
    const { start, end } = this.outlined ?? { start: 0, end: 0 };
    frame.outline.hidden = !this.outlined;
    frame.outline.style.left = `${100 * view.shareOf(start)}%`;
    frame.outline.style.width = `${(100 * (end - start)) / view.span}%`;
    frame.thumb.style.left = `${(100 * view.start) / view.seconds}%`;
    frame.thumb.style.width = `${(100 * view.span) / view.seconds}%`;
    frame.whole.style.visibility = view.span === view.seconds ? "hidden" : "";
  }
}
