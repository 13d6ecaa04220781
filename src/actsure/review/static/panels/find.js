// Finding moments to name: by words, by likeness to one, or in groups of alike ones.

import { during } from "../../../report/static/times.js";
import { get, post, reason } from "../api.js";
import { element, setText } from "../dom.js";
import { Found } from "./found.js";
import { button, counted, hint, pageButton, percent, placeName, statusLine, toolbar } from "./parts.js";

const ASK_AGAIN_MS = 700;
const AROUND_SECONDS = 1;

/** @param {{share?: number, failed?: {name: string, detail: string}[]}} answer */
function leftOut({ share = 1, failed = [] }) {
  const unread =
    share < 1 ? [`This is from the first ${percent(share)} of the recordings that was read. Ask again for more.`] : [];
  return [...unread, ...failed.map(({ name, detail }) => `${name} is left out: ${detail}`)].join(" ");
}

/** @param {HTMLElement} section @param {import("../editor.js").App} app @returns {import("../tabs.js").Panel} */
export function mount(section, app) {
  const { store, player } = app;
  const found = new Found(app);
  const [status, caveats] = [statusLine(), hint()];
  const words = element("input", {
    type: "search",
    placeholder: "Describe it in English",
    ariaLabel: "Words to search for",
  });
  const form = element("form", { className: "toolbar" }, words, element("button", {}, "Search"));
  const [earlier, later] = [
    pageButton("‹ Previous group", () => showGroup(at - 1)),
    pageButton("Next group ›", () => showGroup(at + 1)),
  ];
  const paging = Object.assign(toolbar(earlier, later), { hidden: true });
  /** @type {{size: number, moments: import("../decision.js").Moment[]}[]} */
  let groups = [];
  let [at, turn, asking, order] = [0, 0, false, ""];

  /** Asks until the features are read. Null if it failed, or another question has been asked. @param {() => Promise<any>} request */
  async function ask(request) {
    const mine = ++turn;
    asking = true;
    found.show([]);
    paging.hidden = true;
    setText(status, "Looking…");
    setText(caveats, "");
    while (mine === turn) {
      const answer = await request().catch((error) => ({ failure: reason(error) }));
      if (mine !== turn) break;
      asking = !!answer.pending;
      if (!answer.pending && !answer.failure) {
        setText(caveats, leftOut(answer));
        return answer;
      }
      setText(status, answer.failure ?? `${answer.pending.replace(/\.$/, "")}… ${percent(answer.share ?? 0)}`);
      if (answer.failure) break;
      await new Promise((resolve) => setTimeout(resolve, ASK_AGAIN_MS));
    }
    return null;
  }

  /** @param {string} route @param {object} body @param {string} title */
  async function list(route, body, title) {
    const answer = await ask(() => post(route, body));
    if (!answer) return;
    setText(status, answer.moments.length ? `${title}, best first. Click one to play it.` : "Nothing was found.");
    found.show(answer.moments);
  }

  function similar() {
    if (!store.recording) return setText(status, "Open a recording first.");
    const [start, end] = [
      Math.max(0, player.time - AROUND_SECONDS),
      Math.min(player.seconds, player.time + AROUND_SECONDS),
    ];
    const span = store.chosen ?? player.loop ?? { start, end };
    const moment = { recording: store.recording.id, subject: store.subject, start: span.start, end: span.end };
    return list("similar", moment, `Like ${placeName(store, moment)}, ${during(moment)}`);
  }

  async function group() {
    const answer = await ask(() => get("alike"));
    if (!answer) return;
    groups = answer.groups;
    order = answer.by_novelty ? " Groups that the model knows least come first." : "";
    if (groups.length) showGroup(0);
    else setText(status, "There are no undecided moments to group.");
  }

  /** @param {number} index */
  function showGroup(index) {
    at = index;
    const { size, moments } = groups[at];
    setText(
      status,
      `Group ${at + 1} of ${groups.length}: the most typical of ${counted(size, "alike moment")}. Click one to play it.${order}`,
    );
    [paging.hidden, earlier.disabled, later.disabled] = [false, at === 0, at === groups.length - 1];
    found.show(moments);
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    const text = words.value.trim();
    if (!text) return setText(status, "Type what to look for, such as “a person sitting down”.");
    words.blur(); // so that G and the behaviours' keys act on what is found
    list("search", { text }, `“${text}”`);
  };
  const like = button("More like this", similar);
  like.title = "Moments like the chosen bout, or like the present moment";
  section.append(form, toolbar(like, button("Groups of alike moments", group)), status, caveats, paging, found.element);
  // What it said of an empty list may no longer hold.
  const show = () => void (found.element.hidden && !asking && group());
  return { show, key: (key) => found.key(key), use: (label) => found.use(label) };
}
