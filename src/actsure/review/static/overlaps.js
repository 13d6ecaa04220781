// What a new bout does to those that it overlaps.

import { hull, keyOf, overlapSeconds } from "./decision.js";

/** @typedef {import("./decision.js").Decision} Decision @typedef {import("./decision.js").Change} Change */

/** Whether they are of one subject, and share some time. @param {Decision} one @param {Decision} other */
export const overlap = (one, other) =>
  overlapSeconds(one, other) > 0 && one.recording === other.recording && one.subject === other.subject;

/**
 * It takes in those of its own row, since one behaviour cannot happen twice at once. Where behaviours are `exclusive`,
 * other bouts give way to it. Gives the whole change, and a phrase for what was not asked for.
 * @param {Change} change @param {Decision[]} present @param {boolean} exclusive @returns {[Change, string]}
 */
export function settled({ remove, add }, present, exclusive) {
  const gone = new Set(remove.map(keyOf));
  const near = present.filter((each) => add.some((made) => overlap(each, made)) && !gone.has(keyOf(each)));
  let [after, taken, cut] = [near, 0, 0];
  for (const wanted of add) {
    const own = after.filter((each) => each.label === wanted.label && overlap(each, wanted));
    taken += own.length;
    after = after.flatMap((each) => {
      if (own.includes(each)) return [];
      if (!exclusive || each.label === null || wanted.label === null || !overlap(each, wanted)) return [each];
      cut += 1;
      const ends = [
        { ...each, end: wanted.start },
        { ...each, start: wanted.end },
      ];
      return ends.filter(({ start, end }) => start < end);
    });
    after.push({ ...wanted, ...hull([wanted, ...own]) });
  }
  const phrases = [
    taken ? `, taking in ${taken} that it overlapped` : "",
    cut ? `, in place of ${cut} other bout${cut > 1 ? "s" : ""} there` : "",
  ];
  return [{ remove: [...remove, ...near], add: after.reverse() }, phrases.join("")];
}
