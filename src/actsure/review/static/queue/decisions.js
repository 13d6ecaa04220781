/** The list of decisions, newest first, from which each is changed or removed alone. */

import { element } from "../dom.js";
import { decided, get, part, title } from "./page.js";

/** @typedef {{key: string, name: string, span: import("./page.js").Span, labels: string[], answer: string[] | null}} Row */

const PAGE = 20;

/**
 * @param {{change: (key: string) => void, remove: (key: string) => void}} actions
 * @returns {() => Promise<void>} reads the list again
 */
export function mountDecisions({ change, remove }) {
  const find = part("#find", HTMLInputElement);
  let count = PAGE;
  let latest = 0;

  /** @param {Row} row */
  function line(row) {
    const buttons = [
      element("button", { onclick: () => change(row.key) }, "Change"),
      " ",
      element("button", { onclick: () => remove(row.key) }, "Remove"),
    ];
    const answer = row.answer ? row.answer.join(", ") || "unknown" : "";
    const cells = [title(row), decided(row.labels), answer].map((text) => element("td", {}, text));
    return element("tr", {}, ...cells, element("td", {}, ...buttons));
  }

  async function refresh() {
    const asked = ++latest;
    try {
      /** @type {{found: number, decisions: Row[]}} */
      const { found, decisions } = await get(`decided?${new URLSearchParams({ find: find.value, count: `${count}` })}`);
      if (asked !== latest) return;
      part("#decisions tbody").replaceChildren(...decisions.map(line));
      part("#decisions").hidden = !found;
      part("#found").textContent = find.value ? `${found} found` : `${found} in all`;
      part("#more").hidden = found <= count;
    } catch {
      part("#found").textContent = "The list could not be read, and may be out of date.";
    }
  }

  find.oninput = () => {
    count = PAGE;
    refresh();
  };
  part("#more").onclick = () => {
    count *= 4;
    refresh();
  };
  window.addEventListener("focus", refresh); // another tab may have decided meanwhile
  return refresh;
}
