/** The elements of a timeline, and their style. They travel with the code, since two pages use it. */

const sheet = new CSSStyleSheet();
sheet.replaceSync(`
.timeline { --names: min(11rem, 30%); user-select: none; }
.timeline-line { display: grid; grid-template-columns: var(--names) minmax(0, 1fr); align-items: center; }
.timeline-head { position: sticky; top: 0; z-index: 1; background: var(--paper); }
.timeline-head button { font: inherit; font-size: 0.85rem; min-width: 1.7rem; margin: 0 2px 0 0; padding: 0.1rem 0.4rem; }
.timeline-axis { position: relative; height: 1.7rem; overflow: hidden; cursor: grab; touch-action: pan-y; }
.timeline-axis span { position: absolute; bottom: 0; padding-left: 3px; border-left: 1px solid var(--faint);
  color: var(--faint); font-size: 0.8rem; font-variant-numeric: tabular-nums; pointer-events: none; }
.timeline-rows { position: relative; }
.timeline-name { padding-right: 0.5rem; overflow: hidden; font-size: 0.9rem; line-height: 17px; overflow-wrap: anywhere; }
.timeline-rows canvas { display: block; width: 100%; margin-bottom: 3px; background: var(--wash); touch-action: pan-y; }
.timeline-marks { position: absolute; inset: 0 0 0 var(--names); overflow: hidden; pointer-events: none; }
.timeline-marks div { position: absolute; }
.timeline-now { top: 0; bottom: 0; border-left: 1px solid var(--ink); }
.timeline-outline { top: 0; bottom: 0; min-width: 4px; border: 2px solid var(--ink); background: color-mix(in srgb, var(--ink) 12%, transparent); }
.timeline-draft { border: 2px dashed var(--ink); }
.timeline-whole { grid-column: 2; position: relative; height: 12px; background: var(--wash); cursor: pointer; touch-action: none; }
.timeline-whole div { position: absolute; height: 100%; min-width: 4px; border-radius: 6px; background: var(--faint); opacity: 0.6; pointer-events: none; }
.timeline-chosen { max-width: none; min-height: 1.45em; margin: 0.2rem 0 0; font-size: 0.9rem; user-select: text; }
`);
document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];

const KEYS_HELP =
  "Timeline. Left and right choose a band, up and down a row, Enter goes to it. Plus and minus zoom, 0 shows all, " +
  "and Page Up and Page Down move the view.";

/** @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} [properties] */
export function append(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

/** In whole pixels, as the browser draws it, so that a click falls on the pixel that was painted. @param {Element} element */
export function extentOf(element) {
  const { left, right } = element.getBoundingClientRect();
  return { left: Math.round(left), width: Math.round(right) - Math.round(left) };
}

/** @param {HTMLElement} root @param {(factor: number) => void} zoom */
export function buildFrame(root, zoom) {
  root.classList.add("timeline");
  const head = append(root, "div", { className: "timeline-line timeline-head" });
  const buttons = append(head, "div");
  for (const [textContent, title, factor] of /** @type {const} */ ([
    ["−", "Zoom out", 0.5],
    ["+", "Zoom in", 2],
    ["All", "Show all", 0],
  ])) {
    append(buttons, "button", { type: "button", textContent, title, ariaLabel: title, onclick: () => zoom(factor) });
  }
  const axis = append(head, "div", { className: "timeline-axis", title: "Drag to move, turn the wheel to zoom" });
  const body = append(root, "div", {
    className: "timeline-rows",
    tabIndex: 0,
    role: "application",
    ariaLabel: KEYS_HELP,
  });
  const rows = append(body, "div");
  const marks = append(body, "div", { className: "timeline-marks" });
  const whole = append(append(root, "div", { className: "timeline-line" }), "div", { className: "timeline-whole" });
  return {
    root,
    axis,
    body,
    rows,
    whole,
    thumb: append(whole, "div"),
    now: append(marks, "div", { className: "timeline-now" }),
    outline: append(marks, "div", { className: "timeline-outline", hidden: true }),
    draft: append(marks, "div", { className: "timeline-draft", hidden: true }),
    chosen: append(root, "p", { className: "timeline-chosen", ariaLive: "polite" }),
  };
}

/** A named canvas for each row. Those that are there are used again.
 * @param {HTMLElement} parent @param {{name: string, height: number}[]} rows */
export function buildRows(parent, rows) {
  while (parent.children.length > rows.length) parent.lastElementChild?.remove();
  while (parent.children.length < rows.length) {
    const line = append(parent, "div", { className: "timeline-line" });
    append(line, "span", { className: "timeline-name" });
    append(line, "canvas");
  }
  const names = parent.querySelectorAll("span");
  return [...parent.querySelectorAll("canvas")].map((canvas, index) => {
    names[index].textContent = names[index].title = rows[index].name;
    canvas.style.height = names[index].style.maxHeight = `${rows[index].height}px`;
    return canvas;
  });
}
