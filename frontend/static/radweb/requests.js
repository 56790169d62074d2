const STALL_MS = 60_000;
const KEEP_SIGNED_IN_MS = 60_000;

const unansweredKeys = new WeakMap();

// crypto.randomUUID is missing on a page that came without TLS.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Like `send`. A `sender` whose answer was lost keeps its key, so that trying again creates nothing twice. */
export async function sendOnce(sender, method, url, body, onProgress) {
  const key = unansweredKeys.get(sender) ?? newKey();
  unansweredKeys.delete(sender);
  try {
    return await send(method, url, body, onProgress, key);
  } catch (refusal) {
    if (refusal.passing) unansweredKeys.set(sender, key);
    if (refusal.code === "idempotency_key_reused") refusal.detail = "Your earlier try did arrive. Reload to see it, or send this as well.";
    throw refusal;
  }
}

/** Resolves to the API's answer. A refusal is its error, with `passing` set if trying again may help. */
export function send(method, url, body, onProgress, idempotencyKey) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", document.body.dataset.csrf);
    if (idempotencyKey) request.setRequestHeader("Idempotency-Key", idempotencyKey);
    // The server sees a request only once all of it has arrived, and would take a slow upload for idleness.
    const keepSignedIn = setInterval(() => fetch("/api/v1/me/").catch(() => null), KEEP_SIGNED_IN_MS);
    request.onloadend = () => clearInterval(keepSignedIn);
    request.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / total);
    request.onerror = request.ontimeout = () =>
      reject({ detail: "The server did not answer. Check the connection and try again.", passing: true });
    request.onload = () => {
      const { status, response } = request;
      if (status < 300) resolve(response);
      else reject({ detail: `The server answered ${status}. Try again.`, ...response, passing: status >= 500 || status === 429 });
    };
    if (body instanceof FormData) return request.send(body);
    const isPiece = body instanceof Blob;
    // A dead link often gives no error, only silence.
    if (isPiece) request.timeout = STALL_MS;
    request.setRequestHeader("Content-Type", isPiece ? "application/octet-stream" : "application/json");
    request.send(isPiece ? body : JSON.stringify(body));
  });
}
