/** Keys and clicks, less those that would decide an item which nobody has seen. */

import { isInView } from "./clip.js";
import { part, say } from "./page.js";

const DECIDING = /^[an1-9]$/;
const PAUSE_MILLISECONDS = 1000; // keys closer together than this are one run of typing
const SETTLE_MILLISECONDS = 300; // a click this soon after the last was aimed at the earlier item

/**
 * @param {Record<string, () => void>} keys by `event.key` in lower case; a button names one in `data-key`
 * @param {() => boolean} saving
 */
export function listen(keys, saving) {
  let strayAt = -Infinity;
  document.onkeydown = (event) => {
    const key = event.key.toLowerCase();
    const { target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "enter" && event.repeat) return event.preventDefault();
    if (target instanceof HTMLInputElement && target.type !== "checkbox") return;
    if (key === " " && target !== document.body) return; // it works the control that has the focus
    // Typing that began during a save is still typing once the save is over.
    const stray = Date.now() - strayAt < PAUSE_MILLISECONDS || (saving() && key !== "l");
    if (stray && key.length === 1) {
      event.preventDefault();
      strayAt = Date.now();
      if (!saving()) say("Keys typed during a save are ignored. Pause, then go on.");
    } else if (Object.hasOwn(keys, key)) {
      event.preventDefault();
      if (event.repeat) return;
      if (!DECIDING.test(key) || part("#item").hidden || isInView()) return keys[key]();
      scrollTo(0, 0);
      say("Nothing was decided yet. This is the clip: press again if you mean it.");
    }
  };
  for (const button of document.querySelectorAll("button")) {
    if (button.dataset.key) button.onclick = keys[button.dataset.key];
  }
  guardClicks();
}

function guardClicks() {
  /** @param {Event} event */
  const onButton = (event) => event.target instanceof Element && !!event.target.closest("button");
  const item = part("#item");
  // A clicked button does not take the focus, so Space and Enter cannot press it again.
  document.addEventListener("mousedown", (event) => {
    if (!onButton(event)) return;
    event.preventDefault();
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  });
  document.addEventListener(
    "click",
    (event) => {
      if (!onButton(event) || !event.detail) return; // a detail of 0 is the keyboard's
      if (event.detail > 1) {
        event.preventDefault();
        event.stopPropagation();
      } else {
        item.style.pointerEvents = "none";
        setTimeout(() => (item.style.pointerEvents = ""), SETTLE_MILLISECONDS);
      }
    },
    true,
  );
}
