// The editor's routes, which lie below `editor/`.

const PATIENCE_MS = 60_000;
// Never sent, nor stored: after a reload, a stranger's page on this port could read the browser's storage.
const KEY = document.querySelector("[data-key-of-review]")?.getAttribute("data-key-of-review") ?? "";

/** A failed request. Its message is a sentence for the user; its `status` is 0 where no answer came. */
export class ApiError extends Error {
  /** @param {number} status @param {{detail?: string, similar?: string, confirmable?: boolean, heirs?: string[]}} body */
  constructor(status, body) {
    super(body.detail ?? `The server failed (status ${status}). Its terminal may say why.`);
    this.status = status;
    this.body = body;
  }
}

/** As review/address.py does. @param {string} text */
async function sign(text) {
  const utf8 = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", utf8.encode(KEY), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  const bytes = new Uint8Array(await crypto.subtle.sign("HMAC", key, utf8.encode(text)), 0, 16);
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * Throws unless this review is what answers on the port. If it was started again, the page takes its new address,
 * and every relative one follows.
 * @param {AbortSignal} signal
 */
async function greet(signal) {
  const challenge = crypto.randomUUID();
  const response = await fetch(`/hello?challenge=${challenge}`, { signal, credentials: "omit", redirect: "error" });
  const { run, proof } = await response.json();
  // A run that held a space could pass off another challenge's proof.
  if (!/^\w+$/.test(run) || proof !== (await sign(`proof ${run} ${challenge}`))) throw new Error("A stranger answers.");
  const path = `/${await sign(`token ${run}`)}/`;
  if (path !== location.pathname) history.replaceState(null, "", path + location.hash);
}

/** @param {string} route @param {RequestInit} options */
async function request(route, options) {
  let response, text;
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    await greet(signal);
    response = await fetch(`editor/${route}`, { ...options, signal });
    text = await response.text();
  } catch {
    throw new ApiError(0, { detail: "The server does not answer." });
  }
  const body = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : null;
  if (!response.ok || !body) throw new ApiError(response.status, body ?? {});
  return body;
}

/** @param {string} route @param {HeadersInit} [headers] @returns {Promise<any>} */
export const get = (route, headers) => request(route, { headers });

/** @param {string} route @param {object} body @returns {Promise<any>} */
export const post = (route, body = {}) =>
  request(route, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** The sentence to show for whatever was thrown. @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));
