// What surrounds the picture: the recording's name, the subject and its region, the time, the speed, and reading.

import { clock, parseClock } from "../../report/static/times.js";
import { byId, element, onChange, setText } from "./dom.js";

export const SPEEDS = [0.1, 0.25, 0.5, 1, 1.5, 2, 4, 8];

/** @param {import("./editor.js").App} app */
export function mountTransport(app) {
  const { store, player, say } = app;
  const [time, speed, subject] = ["time", "speed", "subject"].map(byId);
  const region = element("div", { id: "region", hidden: true });
  player.overlay.append(region);

  speed.append(...SPEEDS.map((value) => element("option", { value, selected: value === 1 }, `${value}×`)));
  speed.onchange = () => player.setSpeed(Number(speed.value));
  subject.onchange = () => store.recording && app.open(store.recording.id, subject.value);
  time.onfocus = () => time.select();
  time.onblur = showTime;
  byId("go").onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const seconds = parseClock(time.value);
    if (seconds === null) return say("Type a time in seconds, such as 75.5, or as 1:15.5.");
    if (seconds > player.seconds + 0.005) return say(`The recording ends at ${clock(player.seconds)}.`);
    player.seek(seconds);
    time.blur();
  };

  function showTime() {
    if (document.activeElement !== time) time.value = clock(player.time);
  }

  const showSpeed = onChange((/** @type {number} */ value) => (speed.value = value));
  player.subscribe(() => {
    showTime();
    showSpeed(player.speed);
    setText(byId("play"), player.playing ? "Pause" : "Play");
    byId("play").hidden = speed.hidden = player.picture.hidden;
    setText(byId("length"), `of ${clock(player.seconds)}`);
    setText(byId("notice"), player.notice);
    byId("notice").hidden = !player.notice;
  });

  const showSubjects = onChange(
    (/** @type {[import("./store.js").Subject[], string | null]} */ [subjects, current]) => {
      subject.replaceChildren(...subjects.map(({ name }) => element("option", { value: name }, name)));
      subject.value = current;
      const shares = subjects.find(({ name }) => name === current)?.region;
      byId("subject-choice").hidden = region.hidden = !shares;
      const [left, top, width, height] = (shares ?? []).map((share) => `${100 * share}%`);
      Object.assign(region.style, { left, top, width, height });
      region.replaceChildren(element("span", {}, current ?? ""));
    },
  );
  const followConnection = onChange((/** @type {[boolean, string]} */ [connected]) => connected && player.retry());
  store.subscribe(({ recording, model, connected }) => {
    followConnection([connected, location.pathname]);
    if (model) showReading(model.reading);
    if (!recording) return;
    setText(byId("name"), recording.name);
    showSubjects([recording.subjects, store.subject]);
    if (recording.id !== player.recording?.id) player.load(recording);
  });
}

/** @param {{done: number, total: number, share: number, failed: {name: string, detail: string}[]}} reading */
function showReading({ done, total, share, failed }) {
  const [bar, text] = byId("reading").children;
  const busy = share < 1 && done < total;
  Object.assign(bar, { hidden: !busy, value: share });
  const parts = [
    busy && `Reading for Find and Train: ${Math.floor(100 * share)}%. You can label meanwhile.`,
    failed.length && `${failed.length} could not be read: ${failed.map(({ name }) => name).join(", ")}`,
  ];
  setText(text, parts.filter(Boolean).join(" "));
  text.title = failed.map(({ name, detail }) => `${name}: ${detail}`).join("\n");
}
