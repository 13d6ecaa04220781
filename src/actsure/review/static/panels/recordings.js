// The list of recordings, with how much of each is labelled, and their groups.

import { clock } from "../../../report/static/times.js";
import { get, post, reason } from "../api.js";
import { element, onChange, setText } from "../dom.js";
import { button, counted, hint, statusLine, toolbar } from "./parts.js";

/** @param {import("../store.js").Listing} listing */
function progress({ missing, decisions, labelled_seconds }) {
  if (missing) return "moved or deleted";
  const count = decisions ? `${decisions} decision${decisions > 1 ? "s" : ""}` : "";
  return labelled_seconds ? `${count} · ${clock(labelled_seconds, 0)} labelled` : count;
}

/** @param {HTMLElement} section @param {import("../editor.js").App} app */
export function mount(section, { store, open }) {
  const filter = element("input", { type: "search", placeholder: "Filter by name", ariaLabel: "Filter recordings" });
  const list = element("div", { id: "recordings" });
  const draw = onChange((/** @type {[number, string][]} */ names) => {
    const buttons = names.map(([id, name]) =>
      element(
        "button",
        { onclick: () => open(id) },
        element("span", {}, name),
        element("span", { className: "faint" }),
      ),
    );
    list.replaceChildren(...(buttons.length ? buttons : ["No recording has that in its name."]));
  });
  /** @type {(string | null)[]} By recording. */
  let groups = [];
  let fetched = -1; // the revision of `groups`
  const listed = () => {
    const wanted = filter.value.trim().toLowerCase();
    return store.project.recordings.filter(({ name }) => name.toLowerCase().includes(wanted));
  };

  const status = statusLine();
  const field = element("input", { id: "group", placeholder: "an animal, a day…" });
  // Only another recording, or another group of it, replaces what is being typed.
  const fill = onChange((/** @type {[number | undefined, string]} */ [, group]) => {
    field.value = group;
  });
  const setOne = () => store.recording && regroup([store.recording.id]);
  const setListed = button("", () => regroup(listed().map(({ id }) => id)));
  field.onkeydown = ({ key }) => key === "Enter" && void setOne();

  /** @param {number[]} recordings */
  async function regroup(recordings) {
    const whose =
      recordings.length === 1 ? store.project.recordings[recordings[0]].name : counted(recordings.length, "recording");
    try {
      const answer = await post("groups", { recordings, group: field.value });
      store.history.recordSaved(answer.edit, `changed the group of ${whose}`);
      groups = answer.groups;
      const kept = !field.value.trim() && recordings.some((id) => groups[id]);
      const told = kept ? "The table's own column gives the group. Type another." : `Saved the group of ${whose}.`;
      setText(status, told);
      status.classList.remove("alarm");
      field.blur();
    } catch (error) {
      setText(status, `Not saved. ${reason(error)}`);
      status.classList.add("alarm");
    }
    await store.refresh();
  }

  async function fetchGroups() {
    const { revision } = store.project;
    if (revision === fetched) return;
    fetched = revision;
    const answer = await get("groups").catch(() => null);
    if (revision !== fetched) return;
    if (!answer) {
      fetched = -1; // the next poll asks again
      return;
    }
    if (String(answer.groups) !== String(groups)) setText(status, "");
    groups = answer.groups;
    update();
  }

  // The counts change a moment after each edit, which is just when the next recording is clicked: the buttons stay.
  const update = () => {
    const listings = listed();
    draw(listings.map(({ id, name }) => [id, name]));
    for (const [at, each] of listings.entries()) {
      list.children[at].ariaCurrent = String(each.id === store.recording?.id);
      const group = groups[each.id] && `group ${groups[each.id]}`;
      setText(list.children[at].children[1], [group, progress(each)].filter(Boolean).join(" · "));
    }
    fill([store.recording?.id, groups[store.recording?.id ?? -1] ?? ""]);
    setText(setListed, `Set for the ${listings.length} listed`);
    setListed.hidden = !filter.value.trim() || !listings.length;
    void fetchGroups();
  };
  filter.oninput = update;
  store.subscribe(update);
  update();
  section.append(
    filter,
    toolbar(element("label", { htmlFor: "group" }, "Group"), field, button("Set for this one", setOne), setListed),
    hint("Training holds out the recordings of a group together. Filter the list to set several at once."),
    status,
    list,
  );
}
