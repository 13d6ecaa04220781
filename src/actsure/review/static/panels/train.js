// Retraining, how good the model is, and what to label next.

import { clock } from "../../../report/static/times.js";
import { get, post, reason } from "../api.js";
import { element, onChange, setText } from "../dom.js";
import { button, card, command, counted, hint, percent, statusLine, toolbar } from "./parts.js";

const SAVING_MS = 100;

/** @typedef {{precision: number | null, recall: number | null, true_seconds: number, predicted_seconds: number}} Figures */

/** @typedef {{accuracy: number, seconds: number, per_class: Record<string, Figures>}} HeldOut */
/** @typedef {{yours: boolean, folder: string, in_use: boolean, held_out: HeldOut | null}} Trained */

/** @param {HeldOut} heldOut */
function figures({ accuracy, seconds, per_class }) {
  const cells = (/** @type {"th" | "td"} */ tag, /** @type {string[]} */ ...texts) =>
    texts.map((text) => element(tag, {}, text));
  const share = (/** @type {number | null} */ value, /** @type {number} */ seconds) =>
    seconds && value !== null ? percent(value) : "–";
  const classes = Object.entries(per_class).sort(([, first], [, second]) => (first.recall ?? 0) - (second.recall ?? 0));
  const rows = classes.map(([name, { precision, recall, true_seconds, predicted_seconds }]) => {
    const values = [clock(true_seconds, 0), share(recall, true_seconds), share(precision, predicted_seconds)];
    return element("tr", {}, ...cells("th", name), ...cells("td", ...values));
  });
  const head = element("thead", {}, element("tr", {}, ...cells("th", "Behaviour", "Tested", "Found", "Right")));
  return [
    element(
      "p",
      { className: "verdict" },
      `It is right ${percent(accuracy)} of the time, on ${clock(seconds, 0)} of labelled video held out from training.`,
    ),
    element("table", {}, head, element("tbody", {}, ...rows)),
  ];
}

const LEGEND =
  "Tested: the minutes of it that were held out. Found (recall): how much of that it finds. Right (precision): how often it is right when it says so. For a low figure or a dash, label that behaviour in more places.";

/** @param {HTMLElement} section @param {import("../editor.js").App} app @returns {import("../tabs.js").Panel} */
export function mount(section, app) {
  const { store } = app;
  const [status, nextStatus, results] = [statusLine(), hint(), element("div")];
  const [start, progress] = [button("Train", train), element("progress", { ariaLabel: "Progress" })];
  const cards = element("div", { className: "cards" });
  let [starting, refusal, turn] = [false, "", 0];
  let failure = { text: /** @type {string | null} */ (null), revision: 0 };

  async function train() {
    [starting, refusal] = [true, ""];
    update();
    try {
      while (store.outbox.edits.length) {
        if (store.outbox.fault) throw new Error("Your latest decisions are not saved yet. Train once they are.");
        await new Promise((resolve) => setTimeout(resolve, SAVING_MS));
      }
      store.update({ model: await post("train") });
    } catch (error) {
      refusal = reason(error);
    }
    starting = false;
    update();
  }

  async function suggest() {
    const mine = ++turn;
    const { moments = [], failure } = await get("next").catch((error) => ({ failure: reason(error) }));
    if (mine !== turn) return;
    const none = read() ? "There is nothing left to suggest." : "They appear once the recordings have been read.";
    setText(nextStatus, failure ?? (moments.length ? "Click one, label around it, and train again." : none));
    cards.replaceChildren(...moments.map((/** @type {any} */ each) => card(app, each, each.reason ?? "")));
  }

  /** @param {boolean} yours */
  async function use(yours) {
    refusal = "";
    try {
      store.update({ model: await post("model", { yours }) });
    } catch (error) {
      refusal = reason(error);
    }
    update();
  }

  /** With two models, each has a heading, and the other one a button. @param {Trained} model @param {boolean} isAlone */
  function described({ yours, folder, in_use, held_out }, isAlone) {
    const title = element("h3", {}, `${yours ? "Your model" : "The page's model"}${in_use ? " (in use)" : ""}`);
    const choose = in_use ? "" : button(yours ? "Go back to your model" : "Use the page's model", () => use(yours));
    return [...(isAlone ? [] : [toolbar(title, choose), hint(folder)]), ...(held_out ? figures(held_out) : [])];
  }

  const read = () => !!store.model && store.model.reading.done >= store.model.reading.total;
  const drawResults = onChange(
    (/** @type {any} */ { models, note, folder, failed, timeline_command, train_command }) => {
      const saved = [
        element("h3", {}, "Use it"),
        hint(`The model in use is in ${folder}. For the timelines of these recordings:`),
        command(timeline_command ?? ""),
        ...(train_command ? [hint("For the full model, which also tries the networks:"), command(train_command)] : []),
      ];
      results.replaceChildren(
        ...models.flatMap((/** @type {Trained} */ each) => described(each, models.length === 1)),
        models.some((/** @type {Trained} */ each) => each.held_out) ? hint(LEGEND) : "",
        note ? hint(note) : "",
        ...failed.map((/** @type {any} */ { name, detail }) =>
          element("p", { className: "alarm" }, `${name} is left out: ${detail}`),
        ),
        ...(folder ? saved : []),
      );
    },
  );
  const suggestFor = onChange(suggest);

  function update() {
    const { model, project } = store;
    if (section.hidden || !model) return;
    const busy = starting || model.training;
    const decisions = project.recordings.reduce((sum, each) => sum + each.decisions, 0);
    const seconds = project.recordings.reduce((sum, each) => sum + each.labelled_seconds, 0);
    const reading = `Reading the recordings: ${model.reading.done} of ${model.reading.total}.`;
    if (model.error !== failure.text || busy) failure = { text: busy ? null : model.error, revision: project.revision };
    const error = busy ? "" : refusal || (failure.revision === project.revision && failure.text); // till a change
    const data = decisions
      ? `You have ${counted(decisions, "decision")}, which cover ${clock(seconds, 0)}.`
      : "Mark some bouts first.";
    setText(
      status,
      error || [busy ? "Training… You can go on labelling." : data, read() ? "" : reading].join(" ").trim(),
    );
    status.classList.toggle("alarm", !!error);
    setText(start, model.folder ? "Retrain" : "Train");
    [start.disabled, progress.hidden] = [busy, !busy && read()];
    if (busy) progress.removeAttribute("value");
    else progress.value = model.reading.share;
    const { models, note, folder, timeline_command, train_command } = model;
    drawResults({ models, note, folder, timeline_command, train_command, failed: model.reading.failed });
    suggestFor([model.version, read(), model.reading.done > 0]);
  }

  const next = toolbar(element("h3", {}, "Worth labelling next"), button("Refresh", suggest));
  section.append(toolbar(start, progress), status, results, next, nextStatus, cards);
  store.subscribe(update);
  return { show: update };
}
