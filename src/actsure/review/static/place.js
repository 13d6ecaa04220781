// Where this tab was before a reload: its recording, subject, time, zoom and panel.

const KEY = "place";

/**
 * @typedef {object} Parts
 * @property {import("./editor.js").App} app
 * @property {import("./rows.js").Rows} rows
 * @property {import("./tabs.js").Tabs} tabs
 */

// A browser may bar its storage. The page then opens at the start.

/** Goes back there, and keeps the place for the next reload. Gives whether it went. @param {Parts} parts */
export async function keepPlace({ app: { store, player, goTo }, rows: { timeline }, tabs }) {
  addEventListener("pagehide", () => {
    const { project, recording, subject } = store;
    if (!recording) return;
    const view = [timeline.view.start, timeline.view.end];
    // By name, since another run may number the recordings otherwise.
    const place = { table: project.table, name: recording.name, subject, time: player.time, view, panel: tabs.shown };
    try {
      sessionStorage.setItem(KEY, JSON.stringify(place));
    } catch {}
  });
  let place;
  try {
    place = JSON.parse(sessionStorage.getItem(KEY) ?? "null");
  } catch {}
  const listed =
    place?.table === store.project.table && store.project.recordings.find(({ name }) => name === place.name);
  if (!listed || !(await goTo({ recording: listed.id, subject: place.subject, start: place.time }))) return false;
  timeline.show(place.view[0], place.view[1]);
  tabs.show(place.panel);
  return true;
}
