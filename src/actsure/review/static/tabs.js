// The panels beside the video, one at a time.

import { byId, element } from "./dom.js";
// All are loaded with the page: a script fetched later could come from whoever has the port by then.
import { mount as checks } from "./panels/checks.js";
import { mount as decisions } from "./panels/decisions.js";
import { mount as find } from "./panels/find.js";
import { mount as recordings } from "./panels/recordings.js";
import { mount as subjects } from "./panels/subjects.js";
import { mount as train } from "./panels/train.js";

/**
 * What a panel's `mount(element, app)` may give back. `key` is offered each key that is pressed outside a field while
 * the panel is shown, and gives true if it used it. So is `use` each behaviour that is pressed.
 * @typedef {{show?(): void, hide?(): void, use?(label: string): boolean, key?(key: string, event: KeyboardEvent): boolean}} Panel
 */

/** @type {Record<string, (section: HTMLElement, app: import("./editor.js").App) => Panel | void>} */
const PANELS = { recordings, find, train, checks, subjects, decisions };

/** A panel is mounted when it is first shown. */
export class Tabs {
  shown = "";
  /** @type {Map<string, Panel>} */
  #panels = new Map();

  /** @param {import("./editor.js").App} app */
  constructor(app) {
    this.app = app;
    for (const name of Object.keys(PANELS)) {
      const title = name[0].toUpperCase() + name.slice(1);
      byId("tabs").append(element("button", { id: `tab-${name}`, role: "tab", onclick: () => this.show(name) }, title));
      byId("panels").append(element("section", { id: `panel-${name}`, role: "tabpanel", ariaLabel: title }));
    }
  }

  get panel() {
    return this.#panels.get(this.shown);
  }

  /** @param {string} name */
  show(name) {
    if (name === this.shown) return;
    this.panel?.hide?.();
    this.shown = name;
    for (const each of Object.keys(PANELS)) {
      byId(`tab-${each}`).ariaSelected = String(each === name);
      byId(`panel-${each}`).hidden = each !== name;
    }
    if (!this.panel) this.#panels.set(name, PANELS[name](byId(`panel-${name}`), this.app) || {});
    this.panel?.show?.();
  }
}
