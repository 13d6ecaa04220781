/** Draws one row of a timeline. Kinds differ by pattern and by lane, so that none is told by colour alone. */

import { coverage } from "./timeline-bands.js";
import { clamp } from "./timeline-view.js";

/** @import { Band, Curve, Kind, Lane, Row } from "./timeline-bands.js" */
/** @import { View } from "./timeline-view.js" */

/** A narrower band gets no outline, which would make it look longer than it is. */
const OUTLINED_PIXELS = 6;
/** A narrower band gets a solid mark of this width, so that it can be seen. */
const MARK_PIXELS = 3;
/** Marks nearer than the first are a crowd, if it reaches further than the second. */
const [CROWD_GAP_PIXELS, CROWD_PIXELS] = [8, 32];

/** @param {HTMLCanvasElement} canvas @param {Row} row @param {Lane[]} lanes @param {View} view
 * @param {{width: number, height: number, ink: string, chosen?: Band}} look sizes in CSS pixels */
export function paintRow(canvas, row, lanes, view, { width, height, ink, chosen }) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const { colour } = row;
  const laneHeight = Math.floor(canvas.height / lanes.length);
  lanes.forEach((lane, index) => {
    const top = index * laneHeight;
    const isColoured = lane.kind === "decision" || lane.kind === "proposal";
    paintLane(pen, lane, view, top + 1, laneHeight - 2, isColoured ? colour : ink);
    if (chosen && lane.bands.includes(chosen)) paintChoice(pen, chosen, view, top, laneHeight, ink);
  });
  if (row.curve) paintCurve(pen, row.curve, view, colour, ink);
}

/** @param {CanvasRenderingContext2D} pen @param {Lane} lane @param {View} view
 * @param {number} top @param {number} height @param {string} colour */
function paintLane(pen, { kind, bands }, view, top, height, colour) {
  const { width } = pen.canvas;
  const line = Math.round(devicePixelRatio);
  const spans = bands
    .filter((band) => band.end > view.start && band.start < view.end)
    .map((band) => [view.shareOf(band.start) * width, view.shareOf(band.end) * width]);
  const isWide = (/** @type {number[]} */ [left, right]) => right - left >= OUTLINED_PIXELS * line;
  const shares = coverage(kind === "truth" ? spans.filter((span) => !isWide(span)) : spans, width);
  const strength = kind === "stretch" || kind === "truth" ? 0.55 : 1;
  pen.fillStyle = kind === "proposal" || kind === "unknown" ? stripes(pen, colour, kind) : colour;
  for (let left = 0, right = 1; left < width; left = right++) {
    while (right < width && shares[right] === shares[left]) right++;
    pen.globalAlpha = strength * Math.min(1, shares[left]);
    if (shares[left]) pen.fillRect(left, top, right - left, height);
  }
  pen.globalAlpha = 1;
  pen.strokeStyle = pen.fillStyle = colour;
  paintMarks(pen, spans, top, height);
  pen.lineWidth = kind === "truth" ? 2 * line : line;
  const inset = pen.lineWidth / 2;
  spans.forEach((span, index) => {
    if (!isWide(span)) return;
    const [left, right] = [Math.round(Math.max(span[0], -9)), Math.round(Math.min(span[1], width + 9))];
    if (kind !== "decision" && kind !== "stretch") {
      pen.strokeRect(left + inset, top + inset, right - left - 2 * inset, height - 2 * inset);
    } else if (index && spans[index - 1][1] > span[0] - line) {
      pen.clearRect(left, top, line, height); // parts two that touch
    }
  });
}

/** Full marks would make a crowd look like one long band. So its marks are short, above its shading by share.
 * @param {CanvasRenderingContext2D} pen @param {number[][]} spans @param {number} top @param {number} height */
function paintMarks(pen, spans, top, height) {
  const line = Math.round(devicePixelRatio);
  const [width, short] = [MARK_PIXELS * line, Math.ceil(height / 5)];
  const lefts = spans
    .filter(([left, right]) => right - left < width)
    .map(([left, right]) => clamp(Math.round((left + right - width) / 2), 0, pen.canvas.width - width));
  for (let first = 0, stop = 1; first < lefts.length; first = stop++) {
    while (stop < lefts.length && lefts[stop] - lefts[stop - 1] < CROWD_GAP_PIXELS * line) stop++;
    const isCrowd = lefts[stop - 1] - lefts[first] > CROWD_PIXELS * line;
    for (const left of new Set(lefts.slice(first, stop))) pen.fillRect(left, top, width, isCrowd ? short : height);
  }
}

/** Slanted for a proposal, crossed for unknown.
 * @param {CanvasRenderingContext2D} pen @param {string} colour @param {Kind} kind */
function stripes(pen, colour, kind) {
  const line = Math.round(devicePixelRatio);
  const tile = new OffscreenCanvas(6 * line, 6 * line);
  const tilePen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
  tilePen.scale(line, line);
  tilePen.fillStyle = colour;
  for (let y = 0; y < 6; y++) {
    const columns = kind === "unknown" ? [y, 6 - y] : [6 - y, 7 - y, 8 - y];
    for (const x of columns) tilePen.fillRect(x % 6, y, 1, 1);
  }
  return /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
}

/** @param {CanvasRenderingContext2D} pen @param {Band} band @param {View} view
 * @param {number} top @param {number} height @param {string} ink */
function paintChoice(pen, band, view, top, height, ink) {
  const { width } = pen.canvas;
  const left = Math.max(view.shareOf(band.start) * width, -9);
  const right = Math.min(view.shareOf(band.end) * width, width + 9);
  if (right < left) return;
  pen.fillStyle = pen.strokeStyle = ink;
  pen.globalAlpha = 0.3;
  pen.fillRect(left, top, right - left, height);
  pen.globalAlpha = 1;
  pen.lineWidth = 2 * devicePixelRatio;
  const half = pen.lineWidth / 2;
  pen.strokeRect(left - half, top + half, right - left + 2 * half, height - 2 * half);
}

/** @param {CanvasRenderingContext2D} pen @param {Curve} curve @param {View} view
 * @param {string} colour @param {string} ink */
function paintCurve(pen, { points, threshold }, view, colour, ink) {
  const { width, height } = pen.canvas;
  const y = (/** @type {number} */ share) => height * (0.95 - 0.9 * share);
  pen.lineWidth = devicePixelRatio;
  pen.strokeStyle = colour;
  pen.beginPath();
  points.forEach(([time, share], index) => {
    const [before, after] = [points[index - 1]?.[0] ?? time, points[index + 1]?.[0] ?? time];
    if (after >= view.start && before <= view.end) pen.lineTo(view.shareOf(time) * width, y(share));
  });
  pen.stroke();
  if (threshold === null) return;
  pen.fillStyle = ink;
  const dash = 5 * devicePixelRatio;
  for (let x = 0; x < width; x += 2 * dash) pen.fillRect(x, Math.round(y(threshold)), dash, devicePixelRatio);
}
