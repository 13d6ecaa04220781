// Making and finding elements. Strings become text nodes, so no name is ever read as HTML.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/** An element that the page's template is known to hold. @param {string} id @returns {any} */
export const byId = (id) => document.getElementById(id);

/** Leaves equal text alone, so that a screen reader does not repeat it. @param {Node} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Gives a function that calls `draw` only when its argument has changed, so that no button is replaced mid-click.
 * @template T @param {(value: T) => void} draw @returns {(value: T) => void}
 */
export function onChange(draw) {
  /** @type {string | null} */
  let drawn = null;
  return (value) => {
    const text = JSON.stringify(value);
    if (text === drawn) return;
    drawn = text;
    draw(value);
  };
}

/** Gives the function that says something there. It answers what the user just did, so their next step clears it. @param {Node} node */
export function messageLine(node) {
  const say = (/** @type {string} */ text) => setText(node, text);
  const held = ["Shift", "Control", "Alt", "Meta"];
  addEventListener("keydown", ({ key, repeat }) => repeat || held.includes(key) || say(""), { capture: true });
  addEventListener("mousedown", ({ detail }) => detail > 1 || say(""), { capture: true });
  return say;
}

/** Gives a function that is true until the user's next key or press of the pointer. */
export function untilTouched() {
  const touched = new AbortController();
  for (const type of ["keydown", "pointerdown"]) {
    addEventListener(type, () => touched.abort(), { capture: true, signal: touched.signal });
  }
  return () => !touched.signal.aborted;
}
