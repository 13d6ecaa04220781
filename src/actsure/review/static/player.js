// The video, in the recording's own seconds, whether the browser plays the file itself or its converted parts.

import { ROUNDING_SECONDS, rounded } from "../../report/static/times.js";
import { get, reason } from "./api.js";
import { element } from "./dom.js";

export class Player {
  video = element("video", { muted: true, playsInline: true, preload: "auto" });
  /** Covers the picture exactly, so that its children can be placed in shares of the frame. */
  overlay = element("div", { className: "overlay" });
  /** @type {import("./store.js").Recording | null} */
  recording = null;
  playing = false;
  speed = 1;
  /** What the user should know instead of a picture: that it is being converted, or cannot be played. */
  notice = "";
  /** @type {import("./decision.js").Span | null} What is being played over and over. */
  loop = null;
  /** @type {number | null} The converted part that is loaded; null for the file itself. */
  #part = null;
  /** @type {number | null} The time that was asked for, until playing moves on from it. */
  #held = 0;
  /** @type {Promise<number[]> | null} When each frame appears. */
  #frames = null;
  #animation = 0;
  /** @type {Set<() => void>} */
  #listeners = new Set();

  /** @param {HTMLElement} picture */
  constructor(picture) {
    this.picture = picture;
    picture.append(this.video, this.overlay);
    this.video.onerror = () => this.#failed();
    this.video.onloadedmetadata = () => (this.video.videoWidth ? this.#loaded() : this.#failed());
    this.video.onended = () => this.#ended();
    this.video.onseeked = this.video.ontimeupdate = () => this.#tick();
  }

  get time() {
    return this.#held ?? Math.max(0, Math.min(this.#offset + this.video.currentTime - ROUNDING_SECONDS, this.seconds));
  }

  get seconds() {
    return this.recording?.seconds ?? 0;
  }

  get #offset() {
    return (this.#part ?? 0) * (this.recording?.part_seconds ?? 0);
  }

  /** Whether the picture is of this span, and stays so: it stands still in it, or loops. @param {import("./decision.js").Span} span */
  shows({ start, end }) {
    if (this.loop?.start === start && this.loop.end === end) return true;
    return (!this.playing || !!this.loop) && start <= rounded(this.time) && rounded(this.time) < end;
  }

  /** Calls `listener` whenever the time or the state changes. Gives the function that stops it. @param {() => void} listener */
  subscribe(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** @param {import("./store.js").Recording} recording */
  load(recording) {
    [this.recording, this.playing, this.loop, this.#held] = [recording, false, null, 0];
    this.picture.style.setProperty("--aspect", String(recording.width / recording.height || 4 / 3));
    this.picture.hidden = !recording.width;
    this.#frames = null;
    this.#frameSeconds();
    if (recording.width) return this.#open();
    [this.#part, this.notice] = [null, "This file holds features. Put its video beside it to see it here."];
    this.video.removeAttribute("src");
    this.video.load();
    this.#tick();
  }

  /** @param {number} seconds */
  seek(seconds) {
    this.loop = null;
    this.#move(seconds);
  }

  /** @param {number} frames */
  async step(frames) {
    if (!this.recording) return;
    const { id } = this.recording;
    this.pause();
    const starts = await this.#frameSeconds();
    if (id !== this.recording.id || !starts.length) return;
    const now = this.time + ROUNDING_SECONDS;
    // The end is a step of its own, so that a bout can take in the last frame.
    const at = now >= this.seconds ? starts.length : starts.findLastIndex((start) => start <= now);
    this.seek(starts[Math.max(0, at + frames)] ?? this.seconds);
  }

  /** Empty if the server does not answer; it is then asked again the next time. */
  #frameSeconds() {
    this.#frames ??= get(`recordings/${this.recording?.id}/frames`).then(
      ({ seconds }) => seconds,
      () => {
        this.#frames = null;
        return [];
      },
    );
    return this.#frames;
  }

  /** Plays it over and over, until the next seek. @param {import("./decision.js").Span} span */
  playSpan(span) {
    this.#move(span.start);
    this.loop = span;
    this.play();
  }

  play() {
    if (!this.recording?.width) return;
    this.retry();
    if (this.time >= this.seconds) this.#move(0);
    this.playing = true;
    this.video.play().catch(() => {}); // a seek or a pause may interrupt it; true failures reach onerror
    this.#tick();
  }

  /** Loads it again if it failed, since the file or the server may be back, or if the server has a new address. */
  retry() {
    if (!this.recording?.width || (!this.video.error && this.video.src.includes(location.pathname))) return;
    this.#held = this.time;
    this.#open();
  }

  pause() {
    this.playing = false;
    this.video.pause();
    // The picture may have led the clock. A browser skips a seek to the very time that it paused at.
    if (this.#held === null) this.#move(this.time + ROUNDING_SECONDS / 10);
    this.#tick();
  }

  /** @param {number} speed */
  setSpeed(speed) {
    this.speed = this.video.playbackRate = this.video.defaultPlaybackRate = speed;
    this.#tick();
  }

  /** @param {number} seconds */
  #move(seconds) {
    if (!this.recording) return;
    this.#held = Math.max(0, Math.min(seconds, this.seconds));
    if (this.#part !== null && this.#part !== this.#partAt(this.#held)) this.#source(this.#partAt(this.#held));
    else if (this.video.readyState) this.video.currentTime = this.#held - this.#offset + ROUNDING_SECONDS;
    this.#tick();
  }

  /** @param {number} seconds */
  #partAt(seconds) {
    const inside = Math.max(0, Math.min(seconds + ROUNDING_SECONDS, this.seconds - ROUNDING_SECONDS));
    return Math.floor(inside / (this.recording?.part_seconds ?? Infinity));
  }

  /** @param {number | null} part */
  #route(part) {
    return `recordings/${this.recording?.id}/${part === null ? "video" : `parts/${part}`}`;
  }

  #open() {
    this.#source(this.recording?.is_faithful ? null : this.#partAt(this.time));
  }

  /** @param {number | null} part */
  #source(part) {
    this.#part = part;
    this.notice = part === null ? "Loading…" : "Converting this part for the browser…";
    this.video.src = `editor/${this.#route(part)}`;
    this.#tick();
  }

  #loaded() {
    this.notice = "";
    this.#move(this.time);
    if (this.playing) this.play();
    if (this.#part !== null && this.#part < this.#partAt(this.seconds)) {
      // Has the server convert the next part while this one plays.
      get(this.#route(this.#part + 1), { Range: "bytes=0-0" }).catch(() => {});
    }
  }

  // The browser knows best what it can play, so a faithful file is converted only once it has failed.
  async #failed() {
    this.#held = this.time;
    if (this.#part === null) return this.#source(this.#partAt(this.#held));
    const source = this.video.src;
    const why = await get(this.#route(this.#part)).catch((error) => (error.status === 200 ? "" : reason(error)));
    if (source !== this.video.src) return;
    this.notice = `This video cannot be played. ${why}`;
    this.pause();
  }

  #ended() {
    if (!this.playing) return;
    const next = this.#part !== null && this.#part < this.#partAt(this.seconds);
    if (next) return this.#move(this.#offset + (this.recording?.part_seconds ?? 0));
    if (this.loop) return this.playSpan(this.loop);
    this.#held = this.seconds;
    this.pause();
  }

  #tick() {
    // While there is a notice, a video that is just ready has not yet been sent to the time that is held.
    if (this.playing && !this.notice && this.video.readyState > 1 && !this.video.seeking) this.#held = null;
    if (this.playing && this.loop && this.#held === null && this.time > this.loop.end) this.#move(this.loop.start);
    cancelAnimationFrame(this.#animation);
    if (this.playing) this.#animation = requestAnimationFrame(() => this.#tick());
    for (const listener of this.#listeners) listener();
  }
}
