/** What the mouse, a finger and the wheel do on a timeline. */

import { bandIn, endNear, thinBandNear } from "./timeline-bands.js";
import { extentOf } from "./timeline-frame.js";
import { clamp } from "./timeline-view.js";
import { during, rounded } from "./times.js";

/** @import { Timeline } from "./timeline.js" */
/** @typedef {{move: (event: PointerEvent) => void, drop?: (event: PointerEvent) => void}} Drag */

const DRAG_PIXELS = 4;
const REACH_PIXELS = 6;

/** @param {Timeline} timeline */
export function followPointer(timeline) {
  const { root, axis, body, whole, draft } = timeline.frame;
  /** @type {{x: number, moved: boolean, drag: Drag, click: () => void} | undefined} */
  let press;

  const shareAt = (/** @type {number} */ x) => (x - extentOf(axis).left) / extentOf(axis).width;
  const timeAt = (/** @type {number} */ x) => clamp(timeline.view.timeAt(shareAt(x)), 0, timeline.view.seconds);

  /** @param {PointerEvent} event */
  function under({ target, clientX, clientY }) {
    const track = timeline.tracks.find(({ canvas }) => canvas === target);
    if (!track) return {};
    const { view, chosen, callbacks } = timeline;
    const box = track.canvas.getBoundingClientRect();
    const lane = track.lanes[Math.floor(clamp((clientY - box.top) / box.height, 0, 0.99) * track.lanes.length)];
    if (!lane) return { track };
    const pixel = view.span / extentOf(axis).width;
    const left = view.timeAt(shareAt(Math.floor(clientX)));
    const canMove = callbacks.onMove && lane.kind !== "truth" && lane.kind !== "unknown";
    const end = canMove ? endNear(lane.bands, timeAt(clientX), REACH_PIXELS * pixel, chosen?.band) : undefined;
    const band = bandIn(lane.bands, left, left + pixel) ?? thinBandNear(lane.bands, left, REACH_PIXELS * pixel);
    return { track, band, end };
  }

  /** Shows the span from `fixed` to the pointer, and hands it over when it is let go.
   * @param {HTMLCanvasElement} canvas @param {number} fixed @param {(event: PointerEvent) => number} moved
   * @param {(start: number, end: number) => void} done @returns {Drag} */
  function spanning(canvas, fixed, moved, done) {
    const span = (/** @type {PointerEvent} */ event) => [fixed, moved(event)].map(rounded).sort((a, b) => a - b);
    return {
      move(event) {
        const [start, end] = span(event);
        draft.hidden = false;
        Object.assign(draft.style, {
          left: `${100 * timeline.view.shareOf(start)}%`,
          width: `${(100 * (end - start)) / timeline.view.span}%`,
          top: `${canvas.offsetTop}px`,
          height: `${canvas.offsetHeight}px`,
        });
        timeline.say(`${during({ start, end })}. Escape cancels.`);
      },
      drop(event) {
        const [start, end] = span(event);
        if (start < end) done(start, end);
      },
    };
  }

  /** @param {PointerEvent} event @returns {Drag} */
  function dragFrom(event) {
    const { track, end } = under(event);
    const { onCreate, onMove } = timeline.callbacks;
    const time = timeAt(event.clientX);
    if (event.target === whole) {
      return { move: ({ clientX }) => timeline.place(shareAt(clientX) * timeline.view.seconds, 0.5) };
    }
    if (track && end && onMove) {
      const moved = (/** @type {PointerEvent} */ { clientX }) => timeAt(clientX);
      return spanning(track.canvas, end.fixed, moved, (from, to) => onMove(end.band, from, to, track.row));
    }
    if (track && onCreate && !track.row.locked && !event.shiftKey) {
      return spanning(
        track.canvas,
        time,
        ({ clientX }) => timeAt(clientX),
        (from, to) => onCreate(track.row, from, to),
      );
    }
    return { move: ({ clientX }) => timeline.place(time, shareAt(clientX)) };
  }

  function release() {
    press = undefined;
    draft.hidden = true;
    timeline.isHeld = false;
    timeline.say();
  }

  // A click leaves the keys with the page: the arrows step its video, and Space presses no button.
  root.addEventListener("mousedown", (event) => event.target === timeline.frame.chosen || event.preventDefault());
  root.addEventListener("pointerdown", (event) => {
    const { track, band } = under(event);
    if (event.button || !(track || event.target === axis || event.target === whole)) return;
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    const [drag, time, isWhole] = [dragFrom(event), timeAt(event.clientX), event.target === whole];
    const click = () => {
      if (isWhole) drag.move(event);
      else if (track && band) timeline.pick(band, time);
      else timeline.callbacks.onSeek?.(time);
    };
    press = { x: event.clientX, moved: false, drag, click };
    timeline.isHeld = true;
    root.setPointerCapture(event.pointerId);
  });
  root.addEventListener("pointermove", (event) => {
    if (press) {
      press.moved ||= Math.abs(event.clientX - press.x) >= DRAG_PIXELS;
      if (press.moved) press.drag.move(event);
      return;
    }
    const { track, band, end } = under(event);
    const canCreate = track && timeline.callbacks.onCreate && !track.row.locked;
    body.style.cursor = end ? "ew-resize" : band ? "pointer" : canCreate ? "crosshair" : "";
    if (track) track.canvas.title = band ? timeline.describe(band, track.row) : "";
  });
  root.addEventListener("pointerup", (event) => {
    const ended = press;
    release();
    if (ended?.moved) ended.drag.drop?.(event);
    else ended?.click();
  });
  root.addEventListener("pointercancel", release);
  addEventListener("keydown", (event) => press && event.key === "Escape" && release());

  // Over the rows the plain wheel scrolls the page, as there may be many of them.
  root.addEventListener(
    "wheel",
    (event) => {
      const { view } = timeline;
      const unit = event.deltaMode ? 30 : 1;
      if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        timeline.place(view.timeAt((unit * (event.deltaX || event.deltaY)) / axis.clientWidth), 0);
      } else if (event.ctrlKey || event.metaKey || event.target === axis) {
        timeline.zoom(2 ** clamp((-unit * event.deltaY) / 150, -1, 1), timeAt(event.clientX));
      } else return;
      event.preventDefault();
    },
    { passive: false },
  );
}
