// Forms act through the API, so that a page and a program meet the same checks.
//   data-api     the route            data-method  POST unless given
//   data-then    the page to open next, with {id} from the answer; without it the page reloads
//   data-done    what the next page says, with {name} for a field's value; a PATCH or PUT says "Saved."
//   data-listed  on inputs: all of that name make a list
//   data-also    on a button: a route to POST to once the form is saved
import { filesOf } from "./dropzone.js";
import { make } from "./helpers.js";
import { send, sendOnce } from "./requests.js";
import { isLarge, sendResumably } from "./resumable.js";

const DONE = "radweb-done";
const DONE_SHOWN_MS = 6000;

function valuesOf(form, clearing) {
  const values = {};
  for (const input of form.elements) {
    if (!input.name || input.type === "file" || input.disabled || input.tagName === "BUTTON") continue;
    const listed = "listed" in input.dataset || (input.type === "checkbox" && input.hasAttribute("value"));
    if (listed) values[input.name] = new FormData(form).getAll(input.name).filter(Boolean);
    else if (input.type === "checkbox") values[input.name] = input.checked;
    else if (input.multiple) values[input.name] = [...input.selectedOptions].map((option) => option.value);
    else if (input.value !== "") values[input.name] = input.value;
    else if (clearing) values[input.name] = ["text", "textarea"].includes(input.type) ? "" : null;
  }
  return values;
}

export function multipart(values, files) {
  const body = new FormData();
  for (const [name, value] of Object.entries(values)) [value].flat().forEach((item) => body.append(name, item));
  for (const { file, path } of files) {
    body.append("files", file);
    body.append("paths", path);
  }
  return body;
}

const element = (tag, className, properties) => make(tag, { className: `${className} feedback`, ...properties });

function showRefusal(form, { detail, fields = {} }) {
  const inputs = Object.keys(fields).map((name) => form.querySelector(`.field [name="${CSS.escape(name)}"]`));
  if (!inputs.length || inputs.includes(null)) {
    form.prepend(element("p", "note error", { textContent: detail, role: "alert" }));
  }
  for (const input of inputs.filter(Boolean)) {
    input.ariaInvalid = "true";
    input.closest("details")?.setAttribute("open", "");
    input.after(element("p", "field-error", { textContent: fields[input.name].join?.(" ") ?? detail, role: "alert" }));
  }
  inputs.find(Boolean)?.focus();
}

/** Confirms the form that led to this page. */
export function showDone() {
  const toast = document.getElementById("done");
  toast.textContent = sessionStorage.getItem(DONE);
  sessionStorage.removeItem(DONE);
  setTimeout(() => toast.replaceChildren(), DONE_SHOWN_MS);
}

export async function submitToApi(form, button) {
  const { api, method = "POST", then, done = ["PATCH", "PUT"].includes(method) ? "Saved." : "" } = form.dataset;
  form.querySelectorAll(".feedback").forEach((old) => old.remove());
  form.querySelectorAll("[aria-invalid]").forEach((input) => input.removeAttribute("aria-invalid"));
  const values = valuesOf(form, method === "PATCH");
  const files = filesOf(form);
  if (!files.length && form.querySelector(".dropzone:not([data-optional])")) return showRefusal(form, { detail: "Choose the files first." });
  const progress = element("progress", "", { ariaLabel: "Sending" });
  const status = element("p", "helptext", { role: "status" });
  if (files.length) form.append(progress, status);
  const show = (share, text = "") => {
    if (share < 1) progress.value = share;
    else progress.removeAttribute("value");
    status.textContent = text;
  };
  if (button) button.disabled = true;
  try {
    const answer = isLarge(files)
      ? await sendResumably(files, (parts) => sendOnce(form, method, api, multipart({ ...values, parts }, [])), show)
      : await sendOnce(form, method, api, files.length ? multipart(values, files) : values, show);
    if (button?.dataset.also) await send("POST", button.dataset.also, {});
    sessionStorage.setItem(DONE, done.replace(/\{(\w+)\}/g, (_, name) => values[name]));
    if (then) location.assign(then.replace("{id}", answer?.id));
    else {
      // Firefox would refill the form after the reload, and the next scans would go under the last tag.
      form.reset();
      location.reload();
    }
  } catch (refusal) {
    showRefusal(form, refusal);
    progress.remove();
    status.remove();
    if (button) button.disabled = false;
  }
}
