// What several panels are made of.

import { clock, during } from "../../../report/static/times.js";
import { element } from "../dom.js";

/** @typedef {import("../store.js").Store} Store */

/** A panel's own status line. */
export const statusLine = () => element("p", { className: "status", role: "status" });

/** @param {(Node | string)[]} children */
export const hint = (...children) => element("p", { className: "faint" }, ...children);

/** @param {(Node | string)[]} children */
export const toolbar = (...children) => element("div", { className: "toolbar" }, ...children);

/** @param {string} text @param {() => unknown} act @param {string | null} key */
export function button(text, act, key = null) {
  const shown = key ? element("kbd", {}, key.length === 1 ? key.toUpperCase() : key) : "";
  return element("button", { type: "button", onclick: () => void act() }, shown, text);
}

/** A button that decides nothing, so that every click of a quick series counts. @param {string} text @param {() => unknown} act */
export function pageButton(text, act) {
  const made = button(text, act);
  made.dataset.repeats = "";
  return made;
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/** @param {Store} store @param {{recording: number, subject: string | null}} place */
export function placeName(store, { recording, subject }) {
  const name = store.project.recordings[recording]?.name ?? "";
  return subject ? `${name} · ${subject}` : name;
}

/** Keeps the choice if it is still offered. @param {HTMLSelectElement} select @param {string[][]} options Value and text. */
export function setOptions(select, options) {
  const chosen = select.value;
  select.replaceChildren(...options.map(([value, text]) => element("option", { value }, text)));
  if (options.some(([value]) => value === chosen)) select.value = chosen;
}

/** A command to paste into a terminal; one click selects it. @param {string} text */
export function command(text) {
  const words = text.split(" ").flatMap((word) => [" ", element("span", {}, word)]); // so that no flag is broken
  return element("p", { className: "command", tabIndex: 0 }, ...words.slice(1));
}

/** A moment's middle frame, or its time where the recording has no picture.
 * @param {Store} store @param {import("../decision.js").Moment} moment */
export function stillOf(store, { recording, subject, start, end }) {
  if (!store.project.recordings[recording]?.pictured) return element("span", {}, clock(start, 0));
  const query = new URLSearchParams({ time: ((start + end) / 2).toFixed(3), ...(subject && { subject }) });
  return element("img", { loading: "lazy", alt: "", src: `editor/recordings/${recording}/still?${query}` });
}

/**
 * A moment as a still that plays it, above a caption.
 * @param {import("../editor.js").App} app
 * @param {import("../decision.js").Moment} moment
 * @param {Node | string} note The caption's second line.
 * @param {HTMLInputElement | null} tick Stands before the name, never on it.
 */
export function card({ store, goTo }, moment, note, tick = null) {
  const still = stillOf(store, moment);
  const place = placeName(store, moment);
  const play = element("button", { type: "button", title: `Play ${place}, ${during(moment)}` }, still);
  const name = element("span", {}, `${place}, ${clock(moment.start, 0)}`);
  const figure = element("figure", { className: "card" }, play, element(tick ? "label" : "div", {}, tick ?? "", name));
  figure.append(element("figcaption", {}, note));
  play.onclick = () => {
    for (const other of document.querySelectorAll(".card")) other.ariaCurrent = String(other === figure);
    goTo(moment);
  };
  return figure;
}
