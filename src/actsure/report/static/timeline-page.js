/** The written timeline page: for each recording, its video and skeletons, its bands and a list of them. */

import { Clock, showSkeletons } from "./skeletons.js";
import { Timeline } from "./timeline.js";
import { append } from "./timeline-frame.js";
import { clock, ROUNDING_SECONDS } from "./times.js";

/** @import { Band, Curve, Kind, Row } from "./timeline-bands.js" */
/**
 * @typedef {[number, number, number | null][]} Spans start, end and confidence
 * @typedef {{label: string | null, untrained: boolean, colour: string, found: Spans, truth: Spans}} Action
 */

const LISTED_AT_ONCE = 25;

/** An element that the template is known to hold. @param {Element} parent @param {string} selector @returns {any} */
const part = (parent, selector) => parent.querySelector(selector);

/** @param {Action} action @returns {Row} */
function rowOf({ label, untrained, colour, found, truth }) {
  /** @type {(spans: Spans, kind: Kind, unrated: string) => Band[]} */
  const bands = (spans, kind, unrated) =>
    spans.map(([start, end, confidence]) => {
      return { start, end, kind, text: confidence === null ? unrated : `${(100 * confidence).toFixed(1)}% sure` };
    });
  return {
    key: label,
    name: `${label ?? "(unknown)"}${untrained ? " (untrained)" : ""}`,
    colour,
    bands: [
      ...bands(found, label === null ? "unknown" : "decision", "the second person's"),
      ...bands(truth, "truth", "annotated"),
    ],
  };
}

/** @param {HTMLVideoElement} video @param {HTMLElement} message */
function tellIfUnplayable(video, message) {
  const tell = () => {
    message.hidden = !video.error && !(video.readyState && !video.videoWidth);
    video.hidden = !message.hidden;
  };
  video.onerror = video.onloadedmetadata = tell;
  tell();
}

/** @param {HTMLDetailsElement} list @param {Row[]} rows @param {Timeline} timeline */
function listSegments(list, rows, timeline) {
  const [filter, earlier, later] = ["select", ".earlier", ".later"].map((selector) => part(list, selector));
  filter.append(...rows.map((row) => new Option(row.name)));
  let first = 0;
  function show(from = 0) {
    const segments = (filter.selectedIndex ? [rows[filter.selectedIndex - 1]] : rows)
      .flatMap((row) => row.bands.map((band) => ({ row, band })))
      .sort((a, b) => a.band.start - b.band.start);
    const shown = segments.slice(from, from + LISTED_AT_ONCE);
    first = from;
    part(list, "tbody").replaceChildren();
    for (const { row, band } of shown) {
      const line = append(part(list, "tbody"), "tr");
      append(line, "th", { scope: "row", textContent: row.name });
      append(append(line, "td"), "button", { textContent: clock(band.start), onclick: () => timeline.pick(band) });
      append(line, "td", { textContent: clock(band.end) });
      append(line, "td", { textContent: (band.end - band.start).toFixed(2) });
      append(line, "td", { textContent: band.text, className: "left" });
    }
    part(list, "output").textContent = `${from + 1} to ${from + shown.length} of ${segments.length}`;
    earlier.disabled = from === 0;
    later.disabled = from + shown.length === segments.length;
  }
  filter.onchange = () => show();
  earlier.onclick = () => show(first - LISTED_AT_ONCE);
  later.onclick = () => show(first + LISTED_AT_ONCE);
  show();
}

/** @param {number[][]} spans @returns {Row} */
function unseenRow(spans) {
  /** @type {Band[]} */
  const bands = spans.map(([start, end]) => ({ start, end, kind: "stretch", text: "no pose was tracked" }));
  return { key: spans, name: "(not seen)", colour: "grey", bands };
}

/** @type {import("./skeletons.js").Skeletons[]} */
const parsedSkeletons = [];

/** @param {Element} section */
function showRecording(section) {
  /** @type {{seconds: number, rows: Action[], curve: Curve | null, unseen: number[][], skeletons: number | null}} */
  const { seconds, rows: actions, curve, unseen, skeletons } = JSON.parse(part(section, "script").textContent);
  const video = section.querySelector("video");
  const controls = section.querySelector(".clock");
  const player = video ?? (controls && new Clock(seconds, part(controls, "button"), part(controls, "input")));
  const seek = (/** @type {number} */ time) => {
    timeline.setTime(time);
    if (player && !video?.error) player.currentTime = time + ROUNDING_SECONDS;
  };
  const timeline = new Timeline(part(section, ".bands"), {
    onSeek: seek,
    onPick(band, _row, time) {
      // A band that begins out of view plays from the click, so that the view stays.
      seek(timeline.view.holds(band.start) ? band.start : time);
      player?.play().catch(() => {}); // the page's message tells why
    },
  });
  const rows = [...actions.map(rowOf), ...(unseen.length ? [unseenRow(unseen)] : [])];
  const name = curve?.threshold === null ? "novelty" : "novelty (dashes: threshold)";
  timeline.setRows(seconds, curve ? [...rows, { key: curve, name, colour: "#c86a32", bands: [], curve }] : rows);
  // No other part of this page wants the keys.
  section.addEventListener("pointerup", ({ target }) => {
    if (target === timeline.frame.root) timeline.frame.body.focus({ preventScroll: true });
  });
  if (actions.length) listSegments(part(section, ".segments"), rows, timeline);
  if (video) tellIfUnplayable(video, part(section, ".unplayable"));
  player?.addEventListener("timeupdate", () => timeline.setTime(player.currentTime));
  if (!player || skeletons === null) return;
  parsedSkeletons[skeletons] ??= JSON.parse(part(document.body, `#skeletons-${skeletons}`).textContent);
  showSkeletons(part(section, ".picture canvas"), parsedSkeletons[skeletons], player);
}

// A page of hundreds of recordings draws only those that are near.
const nearness = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearness.unobserve(target);
      showRecording(target);
    }
  },
  { rootMargin: "100%" },
);
for (const section of document.querySelectorAll(".recording")) nearness.observe(section);
