/** What the queue's modules share: the server's replies, and the page's elements. */

import * as api from "../api.js";

/** @typedef {[number, number] | null} Span In seconds; null is the whole video. */
/** @typedef {{id: number | null, name: string, still: string | null}} Brief */
/**
 * @typedef {Brief & {
 *   span: Span,
 *   labels: string[],
 *   top: [key: number, label: string, probability: number | null][],
 *   similar: Brief[],
 *   nearest: {name: string, label: string, still: string | null}[],
 *   missing: string | null,
 *   decision?: {key: string, labels: string[]},
 * }} Item `decision` is there while one is being changed; `id` is null if its video is not under review.
 */
/** @typedef {{decided: number, total: number, classes: string[], item: Item | null}} State */

// The queue's routes lie beside `editor/`, not below it.
/** @param {string} route */
export const get = (route) => api.get(`../${route}`);
/** @param {string} route @param {object} body */
export const post = (route, body) => api.post(`../${route}`, body);

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} selector
 * @param {new () => T} [kind]
 * @returns {T}
 */
export function part(selector, kind) {
  const found = document.querySelector(selector);
  if (!(found instanceof (kind ?? HTMLElement))) throw new Error(`The page lacks ${selector}.`);
  return /** @type {T} */ (found);
}

/** @param {{name: string, span: Span}} shown */
export const title = ({ name, span }) => (span ? `${name}, ${span[0]} to ${span[1]} s` : name);

/** @param {string[]} labels */
export const decided = (labels) => labels.join(", ") || "none of these";

/** @param {string} text */
export function say(text) {
  part("#message").textContent = text;
}
