/** Playing the item under review, or saying in the player's place why it cannot be played. */

import { get, part } from "./page.js";

const video = part("video", HTMLVideoElement);
const notice = part("#unplayable");
let turn = 0; // a slow failure of an earlier video must not cover this one

/** @param {import("./page.js").Item | null} item */
export function showClip(item) {
  turn += 1;
  if (item?.still) play(`video/${item.id}`);
  else if (item?.missing)
    explain(`${item.missing} was moved or deleted. To see it, put it back and load this page again.`);
  else if (item?.id === null) explain("This video is not among those under review, so it is not shown.");
  else explain("This file holds features, and no picture.");
}

export function togglePlaying() {
  if (video.paused && !video.hidden)
    video.play().catch(() => {}); // `onerror` reports it
  else video.pause();
}

/** @param {string} reason */
function explain(reason) {
  video.pause();
  video.onerror = video.onloadedmetadata = null;
  notice.textContent = reason;
  [video.hidden, notice.hidden] = [true, false];
}

/** Whether the player is within the window, and not scrolled away. */
export function isInView() {
  const { top, bottom } = (video.hidden ? notice : video).getBoundingClientRect();
  return top < innerHeight && bottom > part("#bar").getBoundingClientRect().bottom;
}

/**
 * The browser knows best what it can play, so a copy is asked for only once the file itself has failed.
 * @param {HTMLVideoElement} player @param {string} address @param {(address: string) => unknown} giveUp
 */
export function playIn(player, address, giveUp) {
  const failed = () =>
    address.endsWith("/converted") ? giveUp(address) : playIn(player, `${address}/converted`, giveUp);
  player.onerror = failed;
  player.onloadedmetadata = () => player.videoWidth || failed();
  player.src = address;
}

/** @param {string} address */
function play(address) {
  const started = turn;
  [video.hidden, notice.hidden] = [false, true];
  playIn(video, address, async (copy) => {
    const detail = await get(copy).catch((error) => (error.status === 200 ? "" : error.message));
    if (turn === started) explain(`This video cannot be played. ${detail}`);
  });
}
