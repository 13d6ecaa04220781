// The list of behaviours, each with its key; the form that adds one, and the one that changes or deletes one.

import { ApiError, reason } from "./api.js";
import { isProposal } from "./decision.js";
import { byId, element, onChange } from "./dom.js";

/**
 * @typedef {import("./store.js").Behaviour} Behaviour
 * @typedef {{name: string | null, key?: string, id?: string, confirmed?: boolean}} Wanted With no name, it is deleted.
 */

const giveKeysBack = () => /** @type {HTMLElement} */ (document.activeElement).blur();

/** Pressing a behaviour's button calls `use`. @param {import("./store.js").Store} store @param {(label: string) => void} use */
export function mountBehaviours(store, use) {
  const [form, name, key, question] = ["new-behaviour", "behaviour-name", "behaviour-key", "question"].map(byId);
  /** @type {{id: string, form: HTMLFormElement} | null} The one that is being changed. */
  let changing = null;
  let saving = Promise.resolve(); // one at a time, so that the keys follow the order of typing

  /** A name that is typed while a proposal is chosen is also its answer. @param {string} label @param {unknown} chosen */
  function finish(label, chosen) {
    if (store.chosen && chosen === store.chosen && isProposal(store.chosen)) use(label);
  }

  /** @param {string} text @param {[string, () => void][]} answers */
  function ask(text, answers) {
    const buttons = answers.map(([title, onclick]) => element("button", { onclick }, title));
    for (const button of buttons) button.addEventListener("click", () => (question.hidden = true));
    question.replaceChildren(element("p", {}, text), ...buttons);
    question.hidden = false;
    question.scrollIntoView({ block: "nearest" });
  }

  /** @param {Wanted} wanted @param {string} description @param {unknown} [chosen] */
  function save(wanted, description, chosen) {
    question.hidden = true;
    store.update({ naming: store.naming + 1 });
    saving = saving
      .then(() => send(wanted, description, chosen))
      .then(() => store.update({ naming: store.naming - 1 }));
  }

  /** @param {Wanted} wanted @param {string} description @param {unknown} chosen */
  async function send(wanted, description, chosen) {
    const before = new Set(store.project.behaviours.map((each) => each.name));
    try {
      const { behaviours } = await store.change("behaviours", wanted, description);
      if (wanted.id && wanted.id === changing?.id) change(null);
      if (wanted.name === null) return store.say(`Saved: ${description}. U undoes it.`);
      const made =
        behaviours.find((each) => each.name === wanted.name) ??
        behaviours.find((each) => !before.has(each.name)) ??
        behaviours.find((each) => each.name.toLowerCase() === wanted.name?.toLowerCase());
      if (!made) return;
      const next = wanted.id ? "" : " L names another.";
      const key = made.key
        ? `The key of ${made.name} is ${made.key.toUpperCase()}.${next}`
        : `${made.name} has no key.`;
      store.say(wanted.id ? `Saved: ${description}. ${key}` : key);
      finish(made.name, chosen);
    } catch (error) {
      const { similar, confirmable } = error instanceof ApiError ? error.body : {};
      /** @type {[string, () => void][]} */
      const answers = [["Cancel", () => {}]];
      const title = wanted.name === null ? "Delete them all" : `Confirm “${wanted.name}”`;
      if (confirmable) answers.unshift([title, () => save({ ...wanted, confirmed: true }, description, chosen)]);
      if (similar && !wanted.id) answers.unshift([`Use “${similar}”`, () => finish(similar, chosen)]);
      ask(`${wanted.name === null ? "Not deleted" : `“${wanted.name}” is not saved`}. ${reason(error)}`, answers);
    }
  }

  form.onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const wanted = { name: name.value.trim(), key: key.value.trim().toLowerCase() || undefined };
    giveKeysBack();
    form.reset();
    if (!wanted.name) return;
    const known = !wanted.key && store.project.behaviours.some((each) => each.name === wanted.name);
    if (known && store.chosen) return use(wanted.name);
    save(wanted, `added the behaviour ${wanted.name}`, store.chosen);
  };
  form.onkeydown = (/** @type {KeyboardEvent} */ event) => void (event.key === "Escape" && form.reset());

  /** Opens a form in that behaviour's place, or with null closes it. @param {Behaviour | null} behaviour */
  function change(behaviour) {
    changing = behaviour && { id: behaviour.id, form: changeForm(behaviour) };
    question.hidden = true;
    drawList();
    changing?.form.querySelector("input")?.select();
    changing?.form.querySelector("input")?.focus();
  }

  /** @param {Behaviour} old */
  function changeForm({ id, ...old }) {
    const name = element("input", { value: old.name, maxLength: 200, required: true, ariaLabel: "Its name" });
    const key = element("input", { value: old.key ?? "", maxLength: 1, placeholder: "key", ariaLabel: "Its key" });
    const remove = () => save({ id, name: null }, `deleted the behaviour ${old.name}`);
    const buttons = element(
      "div",
      {},
      element("button", {}, "Save"),
      element("button", { type: "button", onclick: () => change(null) }, "Cancel"),
      element("button", { type: "button", onclick: remove }, "Delete behaviour"),
    );
    const form = element("form", { className: "change" }, name, key, buttons);
    form.onkeydown = (event) => void (event.key === "Escape" && change(null));
    form.onsubmit = (event) => {
      event.preventDefault();
      giveKeysBack();
      save({ id, name: name.value.trim(), key: key.value.trim() }, `changed the name or key of ${old.name}`);
    };
    return form;
  }

  /** @param {Behaviour} behaviour */
  function row(behaviour) {
    const button = element(
      "button",
      { className: "behaviour", title: behaviour.name, value: behaviour.name, onclick: () => use(behaviour.name) },
      behaviour.key ? element("kbd", {}, behaviour.key.toUpperCase()) : "",
      behaviour.name,
    );
    button.style.setProperty("--colour", behaviour.colour);
    const rename = element(
      "button",
      { className: "rename", title: "Change its name or its key, or delete it" },
      "edit",
    );
    rename.ariaLabel = `Change the name or key of ${behaviour.name}`;
    rename.onclick = () => change(behaviour);
    return element("div", {}, button, rename);
  }

  function drawList() {
    const rows = store.project.behaviours.map((each) => (each.id === changing?.id ? changing.form : row(each)));
    byId("behaviours").replaceChildren(...rows);
  }

  const draw = onChange((/** @type {Behaviour[]} */ behaviours) => {
    if (!behaviours.some(({ id }) => id === changing?.id)) changing = null;
    drawList();
    byId("behaviour-names").replaceChildren(...behaviours.map((each) => element("option", { value: each.name })));
    byId("relabel").replaceChildren(...behaviours.map((each) => element("option", { value: each.name }, each.name)));
  });
  store.subscribe(({ project, marks, exclusive }) => {
    draw(project.behaviours);
    byId("exclusive").checked = exclusive;
    for (const button of byId("behaviours").querySelectorAll(".behaviour"))
      button.ariaPressed = marks.has(button.value);
  });
  byId("exclusive").onchange = () => store.update({ exclusive: byId("exclusive").checked });
}
