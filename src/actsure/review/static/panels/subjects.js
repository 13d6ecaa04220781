// Subjects: named regions of the frame, each labelled as if it had been filmed alone.

import { ApiError, reason } from "../api.js";
import { element, setText } from "../dom.js";
import { button, counted, hint, statusLine, toolbar } from "./parts.js";
import { Regions } from "./regions.js";

/**
 * @typedef {import("../store.js").Subject} Subject
 * @typedef {"regions" | "names" | null} Elsewhere What the other recordings take over.
 */

const SIDES = ["Left", "Top", "Width", "Height"];

/** The share of "12,5" or "12.5 %"; NaN for anything else. @param {string} text */
const shareOf = (text) =>
  /^\s*(\d+[.,]?\d*|[.,]\d+)\s*%?\s*$/.test(text) ? parseFloat(text.replace(",", ".")) / 100 : NaN;

/** Why it cannot be saved, if it cannot. @param {Subject} subject */
function faultOf({ name, region: [left, top, width, height] }) {
  if (!name.trim()) return "Give every subject a name.";
  if (!(width > 0 && height > 0 && left >= 0 && top >= 0))
    return `${name} needs four numbers, in percent of the frame, and some area.`;
  return Math.max(left + width, top + height) > 1.0001
    ? `${name} reaches outside the frame: left + width and top + height can be 100 at most.`
    : "";
}

/** @param {HTMLElement} section @param {import("../editor.js").App} app @returns {import("../tabs.js").Panel} */
export function mount(section, { store, player, say }) {
  const [status, rows] = [statusLine(), element("div", { className: "subjects" })];
  const regions = new Regions(drawn);
  /** @type {Map<number, {subjects: Subject[], seen: Subject[]}>} Unsaved changes by recording, and what they began from. */
  const drafts = new Map();
  /** @type {Subject[]} */
  let subjects = [];
  /** @type {Subject[]} */
  let seen = [];
  let source = "";
  const question = toolbar();
  const saving = toolbar(
    button("Save for all recordings", () => save("regions")),
    button("Save for this one", () => save(null)),
    button("Save here, and rename everywhere", () => save("names")),
    button("Discard", discard),
  );

  /** @param {string} text @param {boolean} alarm */
  function tell(text, alarm) {
    setText(status, text);
    question.replaceChildren();
    status.classList.toggle("alarm", alarm);
  }

  function changed() {
    if (store.recording) drafts.set(store.recording.id, { subjects, seen });
    regions.show(subjects);
    tell("Not saved yet.", true);
  }

  /** @param {number} index @param {number[]} region */
  function drawn(index, region) {
    const fresh = index >= subjects.length;
    let number = index + 1;
    while ([...subjects, ...seen].some(({ name }) => name === `subject ${number}`)) number += 1;
    subjects[index] = { ...(subjects[index] ?? { id: "", name: `subject ${number}` }), region };
    changed();
    drawRows();
    const name = rows.querySelectorAll("input")[index * (SIDES.length + 1)];
    if (fresh) name.focus();
    if (fresh) name.select();
  }

  /** @param {Subject} subject @param {number} index */
  function row(subject, index) {
    const name = element("input", { value: subject.name, maxLength: 200, ariaLabel: "Name" });
    const sides = SIDES.map((ariaLabel, side) => {
      const value = Number.isNaN(subject.region[side]) ? "" : String(Number((100 * subject.region[side]).toFixed(2)));
      return element("input", { defaultValue: value, inputMode: "decimal", ariaLabel });
    });
    const remove = button("✕", () => {
      subjects.splice(index, 1);
      changed();
      drawRows();
    });
    const first = subject.region; // a side that is not touched keeps the digits that its field does not show
    const oninput = () => {
      const typed = sides.map(({ value }) => Number(shareOf(value).toFixed(4)));
      const region = typed.map((share, side) => (sides[side].value === sides[side].defaultValue ? first[side] : share));
      Object.assign(subject, { name: name.value, region });
      changed();
    };
    return element("div", { oninput }, name, ...sides, Object.assign(remove, { ariaLabel: "Delete", title: "Delete" }));
  }

  function drawRows() {
    const head = element(
      "div",
      { className: "faint" },
      ...["Name", ...SIDES.map((side) => `${side} %`)].map((text) => element("span", {}, text)),
    );
    rows.replaceChildren(
      ...(subjects.length ? [head, ...subjects.map(row)] : [hint("There are none: the whole frame is labelled.")]),
    );
  }

  /**
   * @param {Elsewhere} elsewhere @param {string} [heir] Who gets the decisions of those that go; "" deletes them.
   * @returns {Promise<void>}
   */
  async function save(elsewhere, heir) {
    const [fault, { id, name } = {}] = [subjects.map(faultOf).find(Boolean), store.recording ?? undefined];
    if (fault || id === undefined) return tell(`Not saved. ${fault ?? "Open a recording first."}`, true);
    const where = { regions: "all recordings", names: `${name}, and their names for all`, here: name };
    const told = `Saved ${counted(subjects.length, "subject")} for ${where[elsewhere ?? "here"]}.`;
    try {
      await store.change("subjects", { recording: id, subjects, elsewhere, seen, heir }, "changed the subjects");
    } catch (error) {
      const { status, body } = error instanceof ApiError ? error : { status: 0, body: {} };
      tell(
        `Not saved. ${reason(error)}${status === 409 && !body.heirs ? " Discard shows the present ones." : ""}`,
        true,
      );
      if (!body.heirs) return;
      const choices = body.heirs.map((each) => button(`Give the decisions to ${each}`, () => save(elsewhere, each)));
      return void question.append(
        ...choices,
        button("Delete them, and save", () => save(elsewhere, "")),
      );
    }
    drafts.delete(id);
    source = "";
    update();
    tell(told, false);
    say(subjects.length > 1 ? `${told} You are labelling ${store.subject}; choose another at the top.` : told);
  }

  function discard() {
    drafts.delete(store.recording?.id ?? -1);
    source = "";
    update();
  }

  function update() {
    const { id = -1, subjects: saved = [] } = store.recording ?? {};
    const latest = JSON.stringify([id, saved]);
    if (source === latest) return;
    source = latest;
    ({ subjects, seen } = drafts.get(id) ?? { subjects: structuredClone(saved), seen: saved });
    tell(drafts.has(id) ? "Not saved yet." : "", true);
    regions.show(subjects);
    drawRows();
  }

  const how = hint(
    "For several animals or arenas in one picture: drag on the video around each. Drag a name to move its region, or the corner to resize it. A subject keeps its bouts when it is renamed or moved. Saving for all replaces each recording's own regions; renaming everywhere leaves them.",
  );
  section.append(
    how,
    rows,
    toolbar(button("Add by numbers", () => drawn(subjects.length, [0, 0, 0.5, 1]))),
    status,
    question,
    saving,
  );
  store.subscribe(update);
  update();
  addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());
  return {
    show: () => player.picture.append(regions.element),
    hide() {
      regions.element.remove();
      if (drafts.size) say("The regions that you changed are not saved yet: see Subjects.");
    },
  };
}
