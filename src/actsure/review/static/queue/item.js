/** The item under review: the model's answer, a button for each class, and the clips that it resembles. */

import { element } from "../dom.js";
import { playIn, showClip } from "./clip.js";
import { decided, part, title } from "./page.js";

const MOST_BUTTONS = 60; // beyond that, typing is quicker than looking

const ticks = () => [...part("#similar").querySelectorAll("input")];

/** The alike items that get the same decision. */
export const ticked = () => ticks().flatMap((tick) => (tick.checked ? [Number(tick.value)] : []));

export function tickAllOrNone() {
  const all = ticks().every((tick) => tick.checked);
  for (const tick of ticks()) tick.checked = !all;
}

/**
 * @param {import("./page.js").State} state
 * @param {(labels: string[]) => void} decide
 */
export function showItem({ item, classes }, decide) {
  part("#item").hidden = !item;
  part("#finished").hidden = !!item;
  showClip(item);
  if (!item) return;
  part("#name").textContent = title(item);
  part("#answer").hidden = part("#accept").hidden = item.id === null;
  part("#answer").replaceChildren("The model says ", element("strong", {}, item.labels.join(", ") || "unknown"));
  part("#changing").hidden = !item.decision;
  part("#changing span").textContent =
    `You decided: ${decided(item.decision?.labels ?? [])}. Choose again to change it.`;
  part("[data-key=s]").hidden = !!item.decision;
  showClasses(item, classes, decide);
  part("#nearest-title").hidden = !item.nearest.length;
  part("#nearest").replaceChildren(
    ...item.nearest.map((each) => element("figure", {}, still(each), each.label, element("figcaption", {}, each.name))),
  );
  part("#group").hidden = !item.similar.length;
  part("#similar").replaceChildren(
    ...item.similar.map((each) => {
      const tick = element("input", { type: "checkbox", value: String(each.id) });
      return element("label", {}, playable(each), tick, element("span", {}, each.name));
    }),
  );
}

/**
 * @param {import("./page.js").Item} item
 * @param {string[]} classes
 * @param {(labels: string[]) => void} decide
 */
function showClasses(item, classes, decide) {
  part("#classes").replaceChildren(...classes.map((name) => element("option", { value: name })));
  part("#top").replaceChildren(
    ...item.top.map(([key, label, probability]) => {
      const share = element("span", {}, probability === null ? "new" : `${Math.round(100 * probability)}%`);
      return element("button", { onclick: () => decide([label]) }, element("kbd", {}, String(key)), label, share);
    }),
  );
  const others = classes.filter((name) => !item.top.some(([, label]) => label === name)).slice(-MOST_BUTTONS);
  part("#others").replaceChildren(...others.map((name) => element("button", { onclick: () => decide([name]) }, name)));
}

/** Its still, which a click turns into the clip. @param {import("./page.js").Brief} clip */
function playable(clip) {
  if (!clip.still) return "";
  const button = element("button", { type: "button", title: `Play ${clip.name}` }, still(clip));
  button.onclick = () => {
    const video = element("video", { muted: true, loop: true, autoplay: true, controls: true });
    playIn(video, `video/${clip.id}`, () => video.replaceWith(element("p", {}, "It cannot be played.")));
    button.replaceWith(video);
  };
  return button;
}

/** @param {{still: string | null}} clip */
function still(clip) {
  if (!clip.still) return "";
  const image = element("img", { src: clip.still, alt: "" });
  image.onerror = () => image.remove();
  return image;
}
