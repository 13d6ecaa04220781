// Regions on the video's frame: drawn, moved and resized by dragging.

import { element } from "../dom.js";

/** @typedef {import("../store.js").Subject} Subject */

const SMALLEST_SHARE = 0.02;

/** @param {number} value @param {number} most */
const within = (value, most = 1) => Math.max(0, Math.min(value, most));

/** @param {number[]} first @param {number[]} second @returns {number[]} The region between two corners. */
const between = ([x0, y0], [x1, y1]) => [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];

/** @param {HTMLElement} box @param {number[]} region */
function place(box, region) {
  const [left, top, width, height] = region.map((share) => `${100 * share}%`);
  Object.assign(box.style, { left, top, width, height });
}

export class Regions {
  element = element("div", { className: "regions" });
  /** @type {Subject[]} */
  #subjects = [];

  /** @param {(index: number, region: number[]) => void} onDrawn An index past the last one is a new region. */
  constructor(onDrawn) {
    this.onDrawn = onDrawn;
    this.element.onpointerdown = (event) => void (event.button === 0 && this.#drag(event));
    this.element.onclick = (event) => event.stopPropagation(); // a click on the picture otherwise plays it
  }

  /** @param {Subject[]} subjects */
  show(subjects) {
    this.#subjects = subjects;
    this.element.replaceChildren();
    for (const { name, region } of subjects) place(this.#box(name), region);
  }

  /** @param {string} name */
  #box(name) {
    const parts = [element("span", { title: "Drag to move" }, name), element("i", { title: "Drag to resize" })];
    return this.element.appendChild(element("div", {}, ...parts));
  }

  /** A name moves its region and a corner resizes it; anywhere else draws, since regions may overlap. @param {PointerEvent} down */
  #drag(down) {
    down.preventDefault();
    const frame = this.element.getBoundingClientRect();
    const at = (/** @type {PointerEvent} */ event) => [
      within((event.clientX - frame.left) / frame.width),
      within((event.clientY - frame.top) / frame.height),
    ];
    const [target, from] = [/** @type {HTMLElement} */ (down.target), at(down)];
    const box = target === this.element ? this.#box("") : /** @type {HTMLElement} */ (target.parentElement);
    const index = [...this.element.children].indexOf(box);
    const [left, top, width, height] = this.#subjects[index]?.region ?? [...from, 0, 0];
    const regionAt = (/** @type {number[]} */ [x, y]) =>
      target.tagName === "SPAN"
        ? [within(left + x - from[0], 1 - width), within(top + y - from[1], 1 - height), width, height]
        : between(
            [left, top],
            [left + width + x - from[0], top + height + y - from[1]].map((share) => within(share)),
          );
    place(box, [left, top, width, height]);
    this.element.setPointerCapture(down.pointerId);
    this.element.onpointermove = (event) => place(box, regionAt(at(event)));
    this.element.onpointerup = this.element.onpointercancel = (event) => {
      this.element.onpointermove = this.element.onpointerup = this.element.onpointercancel = null;
      const region = regionAt(at(event));
      if (event.type === "pointercancel" || Math.min(region[2], region[3]) < SMALLEST_SHARE)
        return this.show(this.#subjects);
      this.onDrawn(
        index,
        region.map((share) => Math.floor(share * 1000 + 1e-6) / 1000),
      );
    };
  }
}
