/** Where a row's bands lie: their lanes, their share of each pixel, and which of them is under the pointer. */

/**
 * @typedef {"decision" | "proposal" | "truth" | "stretch" | "unknown"} Kind
 * @typedef {{start: number, end: number, kind: Kind, text?: string, data?: any}} Band
 *   `text` is said after its times, in place of the words for its kind.
 * @typedef {{points: number[][], threshold: number | null}} Curve [seconds, height], with heights from 0 to 1
 * @typedef {{key: any, name: string, colour: string, bands: Band[], locked?: boolean, height?: number, curve?: Curve}} Row
 *   No band can be created in a `locked` row.
 * @typedef {{kind: Kind, bands: Band[]}} Lane
 */

/** @type {Kind[]} */
const KINDS_FROM_TOP = ["stretch", "decision", "unknown", "proposal", "truth"];

/** A lane for each kind in the row, so that none hides another. Proposals always leave room for decisions above them.
 * @param {Row} row @returns {Lane[]} */
export function lanesOf(row) {
  const kinds = new Set(row.bands.map((band) => band.kind));
  if (kinds.has("proposal")) kinds.add("decision");
  if (kinds.has("truth") && !kinds.has("unknown")) kinds.add("decision");
  return KINDS_FROM_TOP.filter((kind) => kinds.has(kind)).map((kind) => ({
    kind,
    bands: row.bands.filter((band) => band.kind === kind).sort((a, b) => a.start - b.start),
  }));
}

/** The share of each pixel that the spans cover. Overlaps count once.
 * @param {number[][]} spans [left, right] in pixels, sorted by left @param {number} width */
export function coverage(spans, width) {
  const shares = new Float32Array(width);
  let covered = 0;
  for (const span of spans) {
    const [left, right] = [Math.max(covered, span[0]), Math.min(width, span[1])];
    if (right <= left) continue;
    for (let x = Math.floor(left); x < right; x++) shares[x] += Math.min(right, x + 1) - Math.max(left, x);
    covered = right;
  }
  return shares;
}

/** The band that fills most of the pixel from `start` to `end` seconds; of several that fill it, the shortest.
 * @param {Band[]} bands @param {number} start @param {number} end @returns {Band | undefined} */
export function bandIn(bands, start, end) {
  const overlap = (/** @type {Band} */ band) => Math.min(band.end, end) - Math.max(band.start, start);
  return bands
    .filter((band) => overlap(band) > 0)
    .sort((a, b) => overlap(b) - overlap(a) || a.end - a.start - (b.end - b.start))[0];
}

/** The nearest band that is too thin to aim at, if one is within reach. @param {Band[]} bands @param {number} time @param {number} reach in seconds */
export function thinBandNear(bands, time, reach) {
  const near = bands.filter(({ start, end }) => end - start < reach && start - reach <= time && time <= end + reach);
  return nearestBand(near, time);
}

/** The end that a drag from `time` takes hold of. A band's middle third, and one too narrow to aim at, give none.
 * @param {Band[]} bands @param {number} time @param {number} reach in seconds @param {Band} [chosen] wins a shared end */
export function endNear(bands, time, reach, chosen) {
  const ends = bands
    .filter((band) => band.start - reach <= time && time <= band.end + reach)
    .filter((band) => band === chosen || band.end - band.start >= reach)
    .flatMap((band) => [
      { band, moved: band.start, fixed: band.end },
      { band, moved: band.end, fixed: band.start },
    ])
    .filter(({ moved, fixed }) => Math.abs(moved - time) <= Math.min(reach, Math.abs(fixed - time) / 2));
  return (
    ends.find(({ band }) => band === chosen) ??
    ends.find(({ band }) => band.start <= time && time <= band.end) ??
    ends[0]
  );
}

/** @param {Band[]} bands @param {number} time @returns {Band | undefined} */
export function nearestBand(bands, time) {
  const distance = (/** @type {Band} */ band) => Math.max(band.start - time, time - band.end, 0);
  return bands.length ? bands.reduce((best, band) => (distance(band) < distance(best) ? band : best)) : undefined;
}
