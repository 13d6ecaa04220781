// Says truthfully what is saved, and keeps what is not through a reload or a restart of the server.

import { byId, element, onChange, setText } from "./dom.js";
import { speltChange } from "./names.js";

/**
 * @typedef {import("./store.js").Store} Store
 * @typedef {{table: string, names: string[], edits: import("./outbox.js").Edit[]}} Unsaved
 */

const KEY = "unsaved";

/** With the recordings' names, since another run may number them otherwise. @param {Store} store */
function unsaved({ project, outbox }) {
  return JSON.stringify({
    table: project.table,
    names: project.recordings.map(({ name }) => name),
    edits: outbox.edits,
  });
}

// A browser may bar its storage. The edits are then in memory only, and the warning before leaving still guards them.

/** @returns {Unsaved | null} */
function leftOver() {
  try {
    return JSON.parse(new URLSearchParams(location.hash.slice(1)).get(KEY) ?? sessionStorage.getItem(KEY) ?? "null");
  } catch {
    return null;
  }
}

/** @param {Store} store */
function keep(store) {
  try {
    if (store.outbox.edits.length) sessionStorage.setItem(KEY, unsaved(store));
    else sessionStorage.removeItem(KEY);
  } catch {}
}

/** Sends what an earlier page left unsaved: this tab's before a reload, or the one that led here. @param {Store} store */
export function resume(store) {
  const left = leftOver();
  history.replaceState(null, "", location.pathname);
  if (!left) return;
  const ids = new Map(store.project.recordings.map(({ name, id }) => [name, id]));
  for (const { change, description } of left.edits) {
    const [remove, add] = [change.remove, change.add].map((list) =>
      list.map((each) => ({ ...each, recording: ids.get(left.names[each.recording]) ?? -1 })),
    );
    if (left.table === store.project.table && [...remove, ...add].every(({ recording }) => recording >= 0)) {
      const edit = { change: speltChange(store.project, { ...change, remove, add, again: true }), description };
      store.history.record(edit);
      store.outbox.push(edit);
    } else {
      const why = `It belongs to ${left.table} and its recordings, which this review does not hold.`;
      store.update({ refusals: [...store.refusals, `NOT saved: ${description}. ${why}`] });
    }
  }
}

/** @param {Store} store @returns {[text: string, alarming: boolean]} */
function status({ outbox, refusals, marks, naming, typedRows, connected, project }) {
  const count = outbox.edits.length;
  if (count && (outbox.fault || !connected)) return [`${count} edit${count > 1 ? "s" : ""} NOT saved`, true];
  if (refusals.length) return [`${refusals.length} edit${refusals.length > 1 ? "s" : ""} NOT saved`, true];
  if (count || naming) return ["Saving…", false];
  if (typedRows) return [`${typedRows} row${typedRows > 1 ? "s" : ""} under Decisions not saved`, true];
  if (marks.size) return ["Marking; saved when it ends", false];
  if (!project.recordings.some(({ decisions }) => decisions) && !outbox.sent) return ["Nothing to save yet", false];
  return [`Saved to ${project.table.split(/[\\/]/).at(-1)}`, false];
}

/** @param {Store} store @param {() => void} endMarks */
export function mountSaving(store, endMarks) {
  let handingOver = false;
  const showRefusals = onChange((/** @type {string[]} */ refusals) => {
    byId("refusals").firstElementChild.replaceChildren(...refusals.map((text) => element("p", {}, text)));
    byId("refusals").hidden = !refusals.length;
  });
  store.subscribe(({ outbox, connected, refusals, history }) => {
    const [text, alarming] = status(store);
    setText(byId("saving"), text);
    Object.assign(byId("saving"), { className: alarming ? "unsaved" : "", title: store.project.table });
    const fault = connected ? outbox.fault || store.fault : "The server does not answer.";
    const kept = outbox.edits.length ? "Keep this tab open: it holds what is not saved, and keeps trying." : "";
    setText(byId("fault"), fault && `${fault} ${kept}`);
    byId("restart").hidden = connected;
    byId("give-up").hidden = !connected || !outbox.fault;
    setText(byId("give-up"), `Give up: ${outbox.edits[0]?.description}`);
    showRefusals(refusals);
    byId("trouble").hidden = !fault && !refusals.length;
    keep(store);
    for (const [name, edits] of Object.entries({ undo: history.done, redo: history.undone })) {
      const last = edits.at(-1);
      Object.assign(byId(name), {
        disabled: !last,
        title: last ? `${byId(name).textContent}: ${last.description}` : "",
      });
    }
  });
  byId("give-up").onclick = () => store.outbox.giveUp();
  byId("refusals").lastElementChild.onclick = () => store.update({ refusals: [] });

  // A run on other recordings, or on another port, has another address, whose page shares no storage with this one.
  // The address's fragment, which the browser sends nowhere, carries the edits there.
  byId("restart").onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const address = byId("address").value.match(/http:\/\/(127\.0\.0\.1|localhost):\d+\/[\w-]+\//)?.[0];
    if (!address) return store.say("Paste the whole address that actsure review printed, from http to its last /.");
    if (address === location.href) return store.say("That is this page's address. It goes on by itself.");
    endMarks();
    handingOver = true;
    location.assign(`${address}#${new URLSearchParams({ [KEY]: unsaved(store) })}`);
  };
  addEventListener("beforeunload", (event) => {
    if (!handingOver && (store.outbox.edits.length || store.marks.size || store.typedRows)) event.preventDefault();
    handingOver = false;
  });
}
