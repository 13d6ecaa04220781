/** The queue: one clip at a time, doubtful ones first. */

import { reason } from "./api.js";
import { element } from "./dom.js";
import { EditHistory, routeOf } from "./history.js";
import { togglePlaying } from "./queue/clip.js";
import { mountDecisions } from "./queue/decisions.js";
import { listen } from "./queue/input.js";
import { showItem, tickAllOrNone, ticked } from "./queue/item.js";
import { get, part, post, say } from "./queue/page.js";

/** @typedef {import("./queue/page.js").State} State */

const NO_ANSWER =
  "Not saved, as far as this page knows: the server does not answer. If it has stopped, run the same command again, and decide once more.";

const typed = part("form input", HTMLInputElement);
const find = part("#find", HTMLInputElement);
const question = part("#question");
/** @type {import("./queue/page.js").Item | null} */
let item = null;
let busy = false;

// It outlives a reload, and a duplicated tab does not inherit it.
/** @type {EditHistory} */
const edits = Object.assign(new EditHistory(), JSON.parse(sessionStorage.getItem("edits") ?? "{}"));
sessionStorage.removeItem("edits");
window.addEventListener("pagehide", () => sessionStorage.setItem("edits", JSON.stringify(edits)));

const refreshList = mountDecisions({
  change: (key) => load(`state?decision=${key}`).then(() => window.scrollTo(0, 0)),
  remove: (decision) => save("change", { decision, labels: null }),
});

/** @param {State} state */
function show(state) {
  const same = state.item && JSON.stringify(state.item) === JSON.stringify(item);
  if (!same) item = state.item;
  part("#progress").textContent = `${state.decided} of ${state.total} decided`;
  question.hidden = true;
  if (!same) showItem(state, decide); // else its ticks and its place in the video are kept
  refreshList();
}

async function load(route = "state") {
  if (busy) return;
  busy = true;
  try {
    show(await get(route));
    setTyped("");
    say("");
  } catch (error) {
    say(reason(error));
  } finally {
    busy = false;
  }
}

/**
 * @param {string} route
 * @param {object} body
 * @param {string} [told] what to say of an undo or a redo
 * @returns {Promise<import("./api.js").ApiError | undefined>} the refusal, which has been told
 */
async function save(route, body, told) {
  if (busy) return;
  busy = true;
  say("Saving…");
  try {
    /** @type {State & {edit: string | null, done: string}} */
    const state = await post(route, body);
    if (!told) edits.recordSaved(state.edit, state.done);
    show(state);
    say(told ?? (route === "skip" ? "Skipped; it comes again last." : `Saved ${state.done}.`));
  } catch (error) {
    const refusal = /** @type {import("./api.js").ApiError} */ (error);
    if (refusal.status === 409) await get("state").then(show, () => {}); // another tab may have decided it
    say(refusal.status ? `Not saved: ${refusal.message}` : NO_ANSWER);
    return refusal;
  } finally {
    busy = false;
  }
}

/** @param {"undo" | "redo"} way @param {string} verb */
async function replay(way, verb) {
  if (busy) return;
  const edit = edits[way]();
  if (!edit) {
    await load();
    return say(`There is nothing to ${way} in this tab.`);
  }
  const refusal = await save(routeOf(edit.change), edit.change, `${verb}: ${edit.description}.`);
  // One that was overtaken must not bar those before it. Any other can be tried again.
  if (refusal?.status === 409) edits.forget(edit);
  else if (refusal) edits[way === "undo" ? "redo" : "undo"]();
}

/**
 * @param {string[]} labels
 * @param {boolean} confirmed whether a doubtful name is meant as it stands
 */
async function decide(labels, confirmed = false) {
  if (busy || !item) return;
  // The field is emptied now, not by the reply, which would take away what is typed meanwhile.
  const [draft, about] = [typed.value, item];
  setTyped("");
  typed.blur();
  const refusal = await (item.decision
    ? save("change", { decision: item.decision.key, labels, confirmed })
    : save("decide", { items: [item.id, ...ticked()], labels, confirmed }));
  if (!refusal || item !== about) return;
  if (!typed.value) setTyped(draft);
  if (refusal.status === 409) ask(labels, refusal);
}

/**
 * @param {string[]} labels
 * @param {import("./api.js").ApiError} refusal
 */
function ask(labels, { message, body: { similar } }) {
  const noClass = `“${labels[0]}” would be learnt as a class like any other. For a clip of no class, there is “None of these”.`;
  const choices = [element("button", { onclick: () => decide(labels, true) }, `Add “${labels[0]}” as a class`)];
  if (similar) choices.unshift(element("button", { onclick: () => decide([similar]) }, `Use “${similar}”`));
  else choices.unshift(element("button", { onclick: () => decide([]) }, "Save as none of these"));
  question.replaceChildren(element("p", {}, similar ? message : noClass), choices[0], " ", choices[1]);
  question.hidden = false;
  say("Not saved yet.");
  typed.focus();
}

/** @param {string} text */
function setTyped(text) {
  typed.value = text;
  part("#accept span").textContent = text.trim() ? `Accept “${text.trim()}”` : "Accept";
}

function acceptTyped() {
  if (typed.value.trim()) decide([typed.value.trim()]);
}

/** @type {Record<string, () => void>} */
const keys = {
  a() {
    if (typed.value.trim()) acceptTyped();
    else if (item && item.id !== null) decide(item.labels);
  },
  n: () => decide([]),
  s() {
    if (busy || !item || item.decision) return;
    setTyped("");
    save("skip", { item: item.id });
  },
  u: () => replay("undo", "Undone"),
  r: () => replay("redo", "Redone"),
  l: () => typed.focus(),
  f: () => find.focus(),
  g: tickAllOrNone,
  " ": togglePlaying,
  escape: () => item?.decision && load(),
};
for (let digit = 1; digit <= 9; digit++) {
  keys[digit] = () => {
    const label = item?.top.find(([key]) => key === digit)?.[1];
    if (label) decide([label]);
  };
}
listen(keys, () => busy);

typed.oninput = () => {
  setTyped(typed.value);
  question.hidden = true;
};
typed.onkeydown = find.onkeydown = (event) => {
  if (event.key !== "Escape") return;
  event.stopPropagation();
  /** @type {HTMLElement} */ (event.target).blur();
  setTyped("");
  question.hidden = true;
};
part("form").onsubmit = (event) => {
  event.preventDefault();
  acceptTyped();
};
load();
