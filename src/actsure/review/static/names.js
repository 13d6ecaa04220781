// Behaviours and subjects are known by their ids. The page works with names, which are spelt anew after a rename.

/**
 * @typedef {import("./store.js").Project} Project
 * @typedef {import("./decision.js").Decision} Decision
 * @typedef {{recording: number, subject: string | null, label?: string | null}} Named
 * @typedef {{subject_id?: string, label_id?: string}} Ids
 * @typedef {<T extends Named>(each: T) => T | null} Respell Null if its subject or behaviour is gone.
 */

/** @param {Project} project @param {number} recording @returns {{id: string, name: string | null}[]} */
function subjectsOf(project, recording) {
  const own = project.recordings[recording]?.subjects;
  return own?.length ? own : [{ id: project.whole_picture, name: null }];
}

/** Changes only with a rename, or when one comes or goes. @param {Project} project */
export const namesIn = ({ behaviours, recordings }) =>
  JSON.stringify([behaviours, ...recordings.map(({ subjects }) => subjects)], ["id", "name"]);

/** @template {Named} T @param {Project} project @param {T} each @returns {T & Ids} */
export const withIds = (project, each) => ({
  ...each,
  subject_id: subjectsOf(project, each.recording).find(({ name }) => name === (each.subject ?? null))?.id,
  label_id: project.behaviours.find(({ name }) => name === each.label)?.id,
});

/** With the names that its ids now have. @template {Named & Ids} T @param {Project} project @param {T} each */
export function spelt(project, each) {
  const subject = subjectsOf(project, each.recording).find(({ id }) => id === each.subject_id);
  const behaviour = project.behaviours.find(({ id }) => id === each.label_id);
  if ((each.subject_id && !subject) || (each.label_id && !behaviour)) return null;
  return { ...each, ...(subject && { subject: subject.name }), ...(behaviour && { label: behaviour.name }) };
}

/** @param {Project} from @param {Project} to @returns {Respell} */
export const respelling = (from, to) => (each) => {
  const found = spelt(to, withIds(from, each));
  if (!found) return null;
  const { subject, label } = found;
  if (subject === each.subject && label === each.label) return each;
  return { ...each, subject, ...(label && { label }) };
};

/** What is gone keeps its name, and the server refuses it. @param {Project} project @param {import("./decision.js").Change} change */
export function speltChange(project, change) {
  const [remove, add] = [change.remove, change.add].map((list) => list.map((each) => spelt(project, each) ?? each));
  return { ...change, remove, add };
}
