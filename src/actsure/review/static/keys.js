// From keys and buttons to commands. Letters that are typed in a field are never commands.

import { byId, element } from "./dom.js";

/**
 * @typedef {object} Command
 * @property {() => unknown} run
 * @property {string[]} keys As `nameOf` gives them.
 * @property {string} [does] For the list of keys.
 * @property {boolean} [repeats] Whether a key that is held down runs it again and again.
 * @property {boolean} [edits] Whether it is barred while decisions are hidden.
 */

/** @type {Record<string, string>} */
const SHOWN = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };

/** Such as "a", "?", "Shift+X" or "Ctrl+Z". Caps Lock changes nothing. @param {KeyboardEvent} event */
function nameOf(event) {
  const { key } = event;
  const letter = key.length === 1 && key.toLowerCase() !== key.toUpperCase();
  const typedWithAlt = event.altKey && key.length === 1 && !letter && !/\d/.test(key); // [ and ] on many keyboards
  const held = [
    (event.ctrlKey || event.metaKey) && !typedWithAlt && "Ctrl",
    event.altKey && !typedWithAlt && "Alt",
    event.shiftKey && (letter || key.length > 1) && "Shift",
  ].filter(Boolean);
  const cased = held.length ? key.toUpperCase() : key.toLowerCase();
  return [...held, SHOWN[key] ?? (letter ? cased : key)].join("+");
}

/** Whether the element that has the keyboard needs this key for itself. @param {Element} target @param {string} key */
function needs(target, key) {
  if (target.matches("button, summary, a, [type=checkbox], [type=radio]")) return ["Space", "Enter"].includes(key);
  return target.matches("input, textarea, select");
}

/**
 * @param {Record<string, Command>} commands
 * @param {{panel(key: string, event: KeyboardEvent): unknown, other(key: string): unknown, barred(): boolean}} handlers
 *   The panel is asked before the commands, and `other` after them. Each gives whether it used the key.
 */
export function mountKeys(commands, { panel, other, barred }) {
  const byKey = new Map(Object.values(commands).flatMap((command) => command.keys.map((key) => [key, command])));
  const run = (/** @type {Command} */ command) => (command.edits && barred() ? undefined : command.run());

  document.addEventListener("keydown", (event) => {
    const [key, target] = [nameOf(event), /** @type {HTMLElement} */ (event.target)];
    if (event.defaultPrevented || event.isComposing || byId("help").open) return;
    if (key === "Esc" && needs(target, key)) return target.blur();
    if (needs(target, key)) return void (event.repeat && target.matches("button") && event.preventDefault());
    const command = byKey.get(key);
    if (!event.repeat && panel(key, event)) return event.preventDefault();
    if (command || (!event.repeat && other(key))) event.preventDefault();
    if (command && (command.repeats || !event.repeat)) run(command);
  });

  // The second click of a double click would fall on the next thing, unseen. So would Space, on a button that a
  // click had left with the keyboard.
  const onClick = (/** @type {MouseEvent} */ event) => {
    const control = /** @type {Element} */ (event.target).closest("button, summary, [type=checkbox]");
    if (!(control instanceof HTMLElement)) return;
    if (event.detail) control.blur();
    if (event.detail > 1 && control.matches("button:not([data-repeats], .timeline button)")) {
      event.preventDefault();
      return event.stopPropagation();
    }
    if (control.dataset.command) run(commands[control.dataset.command]);
  };
  document.addEventListener("click", onClick, { capture: true });
  for (const select of document.querySelectorAll("select")) select.addEventListener("change", () => select.blur());

  const line = (/** @type {string[]} */ keys, /** @type {string} */ does) =>
    element("div", {}, element("dt", {}, ...keys.map((key) => element("kbd", {}, key))), element("dd", {}, does));
  byId("keys").append(
    line(["1", "2", "…"], "Start or end a bout of that behaviour; or label what is chosen, if the playhead is in it"),
  );
  for (const { keys, does } of Object.values(commands)) {
    const shown = keys.slice(0, 2).map((key) => (key.length === 1 ? key.toUpperCase() : key));
    if (does) byId("keys").append(line(shown, does));
  }
}
