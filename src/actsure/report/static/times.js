// Times as the user reads and types them.

/** Times are rounded to 1 ms, so a frame that starts this much later counts as shown. As in video/reader.py. */
export const ROUNDING_SECONDS = 0.00051;

/** To the millisecond, as decisions are stored. @param {number} seconds */
export const rounded = (seconds) => Math.round(seconds * 1000) / 1000;

/** Such as 1:05.25, or 1:00:05.25. @param {number} seconds @param {number} decimals */
export function clock(seconds, decimals = 2) {
  const total = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(total / 3600), Math.floor(total / 60) % 60];
  const rest = (total % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

/** @param {{start: number, end: number}} span */
export const during = (span) => `${clock(span.start)} to ${clock(span.end)}`;

/** The seconds of "65.5", "1:05,5" or "0:01:05.5"; null for anything else. @param {string} text */
export function parseClock(text) {
  const tidy = text.trim().replace(",", ".").replace(/\s*s$/, "");
  if (!/^(\d+:){0,2}(\d+\.?\d*|\.\d+)$/.test(tidy)) return null;
  return tidy.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0);
}
