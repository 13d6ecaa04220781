// Decisions and edits as plain values. A decision has no id: it is its values.

import { during, rounded } from "../../report/static/times.js";

/**
 * @typedef {{start: number, end: number}} Span
 * @typedef {Span & {recording: number, subject: string | null}} Moment
 * @typedef {Moment & {label: string | null}} Decision Without a label, a stretch that is fully labelled.
 * @typedef {{remove: Decision[], add: Decision[], edit?: string, backwards?: boolean, again?: boolean, exclusive?: boolean}} Change
 * One that the server worked out, such as a rename, lists nothing and has its `edit`. `again`: it may have arrived.
 */

/** @param {Decision} decision @returns {Decision} */
export function tidy({ recording, subject, label, start, end }) {
  return { recording, subject: subject ?? null, label: label ?? null, start: rounded(start), end: rounded(end) };
}

/** @param {Decision} each */
export const keyOf = (each) => JSON.stringify(Object.values(tidy(each)));

/** @param {Decision} decision */
export const describe = (decision) => `${decision.label ?? "fully labelled"}, ${during(decision)}`;

/** Negative where they lie apart. @param {Span} first @param {Span} second */
export const overlapSeconds = (first, second) => Math.min(first.end, second.end) - Math.max(first.start, second.start);

/** @param {Span[]} spans @returns {Span} */
export const hull = (spans) => ({
  start: Math.min(...spans.map((span) => span.start)),
  end: Math.max(...spans.map((span) => span.end)),
});

/** @param {Change} change @returns {Change} */
export const inverse = ({ remove, add, edit, backwards }) => ({
  remove: add,
  add: remove,
  edit,
  backwards: !backwards,
});

/** @param {Map<string, Decision>} decisions Of one recording, by key. @param {number} recording @param {Change} change */
export function apply(decisions, recording, { remove, add }) {
  for (const each of remove) decisions.delete(keyOf(each));
  for (const each of add) if (each.recording === recording) decisions.set(keyOf(each), each);
}

/**
 * What a change truly changes, so that undoing it takes back no more than was done.
 * @param {Change} change @param {Decision[]} present @returns {Change}
 */
export function net({ remove, add }, present) {
  const [removed, added] = [remove, add].map((list) => new Map(list.map((each) => [keyOf(each), tidy(each)])));
  const nearby = present.filter((each) => add.some(({ start }) => rounded(start) === each.start));
  const there = new Set(nearby.map(keyOf));
  for (const key of added.keys()) if (removed.delete(key) || there.has(key)) added.delete(key);
  return { remove: [...removed.values()], add: [...added.values()] };
}

/** @param {Decision} band @returns {band is Decision & {confidence: number | null}} */
export const isProposal = (band) => "confidence" in band;
