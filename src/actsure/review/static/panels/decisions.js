// Every decision, to find and change alone. Only a page of rows is drawn, so thousands stay quick.

import { clock, parseClock } from "../../../report/static/times.js";
import { get, reason } from "../api.js";
import { describe, keyOf } from "../decision.js";
import { element, onChange, setText } from "../dom.js";
import { overlap } from "../overlaps.js";
import { button, counted, pageButton, placeName, setOptions, statusLine, toolbar } from "./parts.js";

/**
 * @typedef {import("../decision.js").Decision} Decision
 * @typedef {{decision: Decision, label: string | null, start: string, end: string}} Draft Typed in a row, and not saved.
 * @typedef {Map<string, Draft>} Drafts By the decision's key.
 */

const PAGE_ROWS = 25;
const SHOWN_SECONDS = 0.01; // how finely a time is shown
const ANY = "";

/** As an option's value, in which null differs from every name. @param {string | null} name */
const coded = (name) => JSON.stringify(name);

/** @param {(string | null)[]} labels */
const labelOptions = (labels) => labels.map((label) => [coded(label), label ?? "(fully labelled)"]);

/**
 * @param {import("../editor.js").App} app @param {Decision} decision @param {string[]} names @param {Drafts} drafts
 * @param {() => unknown} reload
 */
function row({ store, goTo, say }, decision, names, drafts, reload) {
  const place = placeName(store, decision);
  const label = element("select", { ariaLabel: "Behaviour", disabled: decision.label === null });
  setOptions(label, labelOptions(decision.label === null ? [null] : [...new Set([...names, decision.label])]));
  const start = element("input", { defaultValue: clock(decision.start), ariaLabel: "Start" });
  const end = element("input", { defaultValue: clock(decision.end), ariaLabel: "End" });
  const untouched = { decision, label: decision.label, start: start.value, end: end.value };
  const draft = drafts.get(keyOf(decision)) ?? untouched;
  [label.value, start.value, end.value] = [coded(draft.label), draft.start, draft.end];
  const save = element("button", { className: "save", hidden: draft === untouched }, "Save");
  const fault = element("p", { className: "alarm", role: "alert", hidden: true });
  /** @param {Draft | null} typed */
  function keep(typed) {
    if (typed) drafts.set(keyOf(decision), typed);
    else drafts.delete(keyOf(decision));
    save.hidden = !typed;
    store.update({ typedRows: drafts.size });
  }
  function oninput() {
    const typed = { decision, label: JSON.parse(label.value), start: start.value, end: end.value };
    keep(JSON.stringify(typed) === JSON.stringify(untouched) ? null : typed);
  }
  const go = Object.assign(
    button(`▶ ${place}`, () => goTo(decision)),
    { className: "go", title: `Play it in ${place}` },
  );
  const remove = button("✕", () =>
    store.edit({ remove: [decision] }, `deleted ${describe(decision)}, in ${place}`).then(reload),
  );
  Object.assign(remove, { ariaLabel: "Delete", title: "Delete" });
  const form = element("form", { oninput }, go, save, label, start, end, remove, fault);

  // A time that was not touched keeps the milliseconds that the field does not show.
  const typed = (/** @type {HTMLInputElement} */ field, /** @type {number} */ old) =>
    field.value === field.defaultValue ? old : parseClock(field.value);
  const refuse = (/** @type {string} */ why) =>
    Object.assign(fault, { hidden: false, textContent: `Not saved. ${why}` });
  form.onsubmit = async (event) => {
    event.preventDefault();
    const [from, to] = [typed(start, decision.start), typed(end, decision.end)];
    if (from === null || to === null) return refuse("Type a time as 1:05.5, or in seconds.");
    if (from >= to) return refuse("It must end after it starts.");
    if (to > decision.end) {
      const { seconds = Infinity } = await get(`recordings/${decision.recording}`).catch(() => ({})); // it may have moved
      if (to > seconds + SHOWN_SECONDS) return refuse(`The recording ends at ${clock(seconds)}.`);
    }
    fault.hidden = true;
    const changed = { ...decision, label: JSON.parse(label.value), start: from, end: to };
    if (keyOf(changed) === keyOf(decision)) {
      keep(null);
      return say("Nothing was changed.");
    }
    const overlapped = (await store.everyDecision().catch(() => [])).filter((each) => overlap(each, changed));
    if (overlapped.map(keyOf).includes(keyOf(changed))) return refuse("That decision exists. Delete this one instead.");
    const other = overlapped.find(
      (each) =>
        keyOf(each) !== keyOf(decision) &&
        (each.label === changed.label || (store.exclusive && each.label !== null && changed.label !== null)),
    );
    if (other) return refuse(`It would overlap ${describe(other)}. Change that one first.`);
    if (save.hidden) return; // it is on its way already
    save.hidden = true;
    const saved = await store.edit(
      { remove: [decision], add: [changed] },
      `changed ${describe(decision)}, to ${describe(changed)}, in ${place}`,
    );
    if (saved) keep(null);
    else save.hidden = false;
    reload();
  };
  return form;
}

/** @param {HTMLElement} section @param {import("../editor.js").App} app @returns {import("../tabs.js").Panel} */
export function mount(section, app) {
  const { store } = app;
  const [recording, subject, behaviour, order] = ["recording", "subject", "behaviour", "order"].map((name) =>
    element("select", { ariaLabel: name === "order" ? "Order" : `Filter by ${name}`, onchange: () => draw(0) }),
  );
  const [status, rows] = [statusLine(), element("div", { className: "decisions" })];
  const earlier = pageButton("‹ Previous", () => draw(first - PAGE_ROWS));
  const later = pageButton("Next ›", () => draw(first + PAGE_ROWS));
  /** @type {Decision[]} */
  let decisions = [];
  /** @type {Drafts} */
  const drafts = new Map();
  const unsaved = element("input", { type: "checkbox", onchange: () => draw(0) });
  const discard = button("Discard them", () => {
    redraft([]);
    draw(first);
  });
  const typed = toolbar(element("label", {}, unsaved, " Only the rows that are not saved"), discard);
  let redrafted = 0;
  let [first, turn, revision] = [0, 0, -1];

  const drawFilters = onChange(
    (/** @type {[string[][], string[], (string | null)[]]} */ [recordings, subjects, labels]) => {
      setOptions(recording, [[ANY, "All recordings"], ...recordings]);
      setOptions(subject, [[ANY, "All subjects"], ...subjects.map((name) => [name, name])]);
      setOptions(behaviour, [[ANY, "All behaviours"], ...labelOptions(labels)]);
      subject.hidden = !subjects.length;
    },
  );
  /** @type {Map<string, HTMLFormElement>} */
  let drawn = new Map();

  /** A row that stays is left as it is, with the keyboard if it has it. @param {Decision[]} page @param {string[]} names */
  function drawRows(page, names) {
    const keys = page.map((each) => JSON.stringify([each, names, redrafted]));
    const forms = page.map((each, at) => drawn.get(keys[at]) ?? row(app, each, names, drafts, reload));
    for (const form of drawn.values()) if (!forms.includes(form)) form.remove();
    for (const [at, form] of forms.entries())
      if (rows.children[at] !== form) rows.insertBefore(form, rows.children[at]);
    drawn = new Map(keys.map((key, at) => [key, forms[at]]));
  }

  /** @param {Draft[]} kept */
  function redraft(kept) {
    drafts.clear();
    for (const each of kept) drafts.set(keyOf(each.decision), each);
    redrafted += 1;
    store.update({ typedRows: drafts.size });
  }

  /** @param {number} from */
  function draw(from) {
    const names = store.project.behaviours.map(({ name }) => name);
    drawFilters([
      store.project.recordings.map(({ id, name }) => [String(id), name]),
      [...new Set(decisions.flatMap((each) => each.subject ?? []))].sort(),
      [...new Set([...names, ...decisions.flatMap((each) => each.label ?? [])]), null],
    ]);
    const [id, who, what] = [recording.value, subject.value, behaviour.value];
    const kept = decisions.filter(
      (each) =>
        [ANY, String(each.recording)].includes(id) &&
        (!unsaved.checked || drafts.has(keyOf(each))) &&
        [ANY, each.subject].includes(who) &&
        [ANY, coded(each.label)].includes(what),
    );
    if (order.value === "time") kept.sort((one, other) => one.recording - other.recording || one.start - other.start);
    first = Math.max(0, Math.min(from, PAGE_ROWS * Math.floor((kept.length - 1) / PAGE_ROWS)));
    const page = kept.slice(first, first + PAGE_ROWS);
    const range = kept.length > PAGE_ROWS ? `${first + 1} to ${first + page.length} of ` : "";
    const none = decisions.length
      ? "No decision fits these filters."
      : "No decisions yet. Each bout that you mark is listed here.";
    setText(status, kept.length ? range + counted(kept.length, "decision") : none);
    [earlier.disabled, later.disabled] = [first === 0, first + PAGE_ROWS >= kept.length];
    earlier.hidden = later.hidden = !range;
    drawRows(page, names);
  }

  async function reload() {
    const mine = ++turn;
    revision = store.project.revision;
    try {
      const answer = await get("decisions");
      if (mine !== turn) return;
      decisions = answer.decisions;
      const keys = new Set(drafts.size ? decisions.map(keyOf) : []);
      const kept = [...drafts.values()].filter(({ decision }) => keys.has(keyOf(decision)));
      if (kept.length < drafts.size) redraft(kept);
      draw(first);
    } catch (error) {
      revision = -1;
      setText(status, reason(error));
    }
  }

  setOptions(order, [
    ["newest", "Newest first"],
    ["time", "By recording and time"],
  ]);
  section.append(
    element("div", { className: "filters" }, recording, behaviour, subject, order),
    toolbar(status, earlier, later),
    typed,
    rows,
  );
  store.onRenamed.add((respell) => {
    decisions = decisions.flatMap((each) => respell(each) ?? []);
    redraft(
      [...drafts.values()].flatMap((draft) => {
        const decision = respell(draft.decision);
        const { label } = respell({ ...draft.decision, label: draft.label }) ?? decision ?? draft;
        return decision ? { ...draft, decision, label } : [];
      }),
    );
    draw(first);
  });
  store.subscribe(({ typedRows }) => {
    typed.hidden = !typedRows;
    if (typedRows || !unsaved.checked) return;
    unsaved.checked = false;
    draw(0);
  });
  store.subscribe(
    ({ project, connected }) => !section.hidden && connected && project.revision !== revision && reload(),
  );
  return { show: reload };
}
