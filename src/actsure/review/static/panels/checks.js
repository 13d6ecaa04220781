// Spot checks: random moments, answered without sight of the model's answer or of earlier decisions.

import { clock } from "../../../report/static/times.js";
import { get, post, reason } from "../api.js";
import { element, onChange, setText } from "../dom.js";
import { button, command, hint, placeName, statusLine, toolbar } from "./parts.js";

/** @typedef {{recording: number, subject: string | null, time: number, labels: string[] | null}} Check */

const BATCH = 50;
const AROUND_SECONDS = 1.5;
const LISTED = 100;

/** @param {string[]} labels */
const worded = (labels) => labels.join(", ") || "nothing";

/** @param {HTMLElement} section @param {import("../editor.js").App} app @returns {import("../tabs.js").Panel} */
export function mount(section, { store, player, open, say }) {
  const [status, heading, answers] = [statusLine(), element("h3"), toolbar()];
  const [usage, history] = [element("div"), element("div", { className: "answered" })];
  const several = element("input", { type: "checkbox" });
  const more = button(`Draw ${BATCH} moments`, () => send({ more: BATCH }));
  const onward = button("Next", () => go(at + 1), "Enter");
  const moves = toolbar(button("Play around it", replay, "Space"), button("Back", back, "U"), onward);
  const question = element(
    "div",
    {},
    heading,
    answers,
    moves,
    element("label", { className: "faint" }, several, " Several behaviours at once; Enter goes on"),
  );
  /** @type {Check[]} */
  let checks = [];
  let [at, busy, shown, replaying] = [0, false, false, false];

  const unanswered = () => [...checks, { labels: null }].findIndex(({ labels }) => labels === null);
  const inView = (/** @type {Check} */ check) =>
    check.recording === store.recording?.id && (!check.subject || check.subject === store.subject);

  /** Answers wait for the next picture, so that none is given unseen. @param {object | null} body @param {boolean} advance */
  async function send(body, advance = true) {
    if (busy) return false;
    busy = true;
    try {
      const answer = await (body ? post("checks", body) : get("checks"));
      checks = answer.checks;
      setText(status, "");
      showUsage(answer);
      await go(advance ? unanswered() : at);
      return true;
    } catch (error) {
      setText(status, `${body ? "NOT saved. " : ""}${reason(error)}`);
      return false;
    } finally {
      busy = false;
    }
  }

  /** Never past the first unanswered one: a sample with gaps is no longer random. @param {number} index */
  async function go(index) {
    at = Math.max(0, Math.min(index, unanswered()));
    const check = checks[at];
    replaying = false;
    if (check && shown && (await open(check.recording, check.subject))) rest(check);
    draw();
  }

  /** @param {Check} check */
  function rest(check) {
    replaying = false;
    player.pause();
    player.seek(check.time);
  }

  function back() {
    return go(at - 1);
  }

  async function replay() {
    const check = checks[at];
    if (replaying) return rest(check);
    if (!check || !(await open(check.recording, check.subject))) return;
    player.seek(Math.max(0, check.time - AROUND_SECONDS));
    player.play();
    replaying = true;
  }

  /** @param {string | null} name */
  async function answer(name) {
    const check = checks[at];
    if (!check || busy) return;
    if (!inView(check)) return go(at).then(() => inView(check) && say("This is the moment to check. Answer again."));
    if ((player.notice || player.video.readyState < 2) && !replaying) return say("Wait for the picture, then answer.");
    const kept = several.checked ? (check.labels ?? []) : [];
    const labels = name === null ? [] : kept.includes(name) ? kept.filter((each) => each !== name) : [...kept, name];
    const number = at + 1;
    if (await send({ ...check, labels }, !several.checked || name === null))
      say(`Saved check ${number} as ${worded(labels)}.`);
  }

  /** @param {{checks: Check[], file: string, command: string, trained: boolean}} answer */
  function showUsage({ checks, file, command, trained }) {
    drawUsage(
      checks.some(({ labels }) => labels) ? [file, command, trained ? "This" : "Once you have trained one, this"] : [],
    );
  }
  const followModel = onChange(() => shown && get("checks").then(showUsage, () => {})); // the page says if the server is gone
  const drawUsage = onChange((/** @type {string[]} */ [file, line, when]) => {
    const told = hint(
      `Your answers are in ${file}. They teach the model nothing. ${when} gives shares with error bars:`,
    );
    usage.replaceChildren(...(file ? [element("h3", {}, "Use them"), told, command(line)] : []));
  });
  const drawAnswers = onChange(
    (/** @type {[import("../store.js").Behaviour[], string[] | null]} */ [behaviours, labels]) => {
      const choices = [...behaviours, { name: null, key: "N" }].map(({ name, key }) => {
        const ariaPressed = String(name === null ? labels?.length === 0 : !!labels?.includes(name));
        return Object.assign(
          button(name ?? "Nothing", () => answer(name), key),
          { ariaPressed },
        );
      });
      answers.replaceChildren(...choices);
    },
  );

  function draw() {
    const [check, done] = [checks[at], unanswered()];
    onward.disabled = !check?.labels;
    [question.hidden, more.hidden] = [!check, done < checks.length];
    setText(more, checks.length ? `All ${checks.length} are answered. Draw ${BATCH} more` : `Draw ${BATCH} moments`);
    if (check)
      setText(
        heading,
        `Check ${at + 1} of ${checks.length}: what happens at ${clock(check.time)} in ${placeName(store, check)}?`,
      );
    drawAnswers([store.project.behaviours, check?.labels ?? null]);
    const first = Math.max(0, Math.min(done, at + LISTED / 2) - LISTED);
    const rows = checks.slice(first, Math.min(done, first + LISTED)).map((each, index) => {
      const text = `${first + index + 1}. ${placeName(store, each)}, ${clock(each.time, 0)}: ${worded(each.labels ?? [])}`;
      return Object.assign(
        button(text, () => go(first + index)),
        { ariaCurrent: String(first + index === at) },
      );
    });
    history.replaceChildren(
      ...(done ? [element("h3", {}, "Answered: click one to change it"), ...rows.reverse()] : []),
    );
  }

  player.subscribe(() => {
    if (replaying && (!player.playing || player.time >= checks[at].time + AROUND_SECONDS)) rest(checks[at]);
  });
  store.subscribe(({ project, model }) => {
    drawAnswers([project.behaviours, checks[at]?.labels ?? null]);
    followModel(model?.folder ?? null);
  });
  status.classList.add("alarm");
  question.hidden = more.hidden = true;
  const why = hint(
    "Random moments, with the model's answers and your labels hidden. Your answers put error bars on time budgets.",
  );
  section.append(why, status, question, more, usage, history);

  /** @type {Record<string, () => unknown>} */
  const keys = { n: () => answer(null), Space: replay, u: back, Enter: () => go(at + 1) };
  return {
    show() {
      shown = true;
      store.update({ blind: true });
      send(null);
    },
    hide() {
      shown = replaying = false;
      store.update({ blind: false });
    },
    use(label) {
      answer(label);
      return true;
    },
    key(key) {
      keys[key]?.();
      return key in keys;
    },
  };
}
