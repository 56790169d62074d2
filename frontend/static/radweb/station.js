// Each drop uses up its tag and its files, so that neither can pass to the next person.
import { multipart } from "./forms.js";
import { pause } from "./helpers.js";
import { sendOnce } from "./requests.js";

const POLL_MS = 250;
const RETRY_MS = 2000;
const OUTCOMES_KEPT = 4;
const REMEMBERED = "radweb-instrument";
const form = document.getElementById("station");
const outcomes = document.getElementById("outcomes");

/** Selected, so that the next tag scanned replaces this one instead of being added to it. */
function offerTag(tag) {
  form.casualty.value = tag;
  form.casualty.focus();
  form.casualty.select();
}

const askAbout = (uploadId) => fetch(`?upload=${uploadId}`).catch(() => null);
const cardIn = async (answer) => new DOMParser().parseFromString(await answer.text(), "text/html").body.children[0];

/** New scans can withdraw an earlier person's clearance, as when the same files come under two tags. */
async function renew(card) {
  const answer = await askAbout(card.dataset.answered);
  if (answer?.status === 200 && !answer.redirected) card.replaceWith(await cardIn(answer));
}

async function outcomeOf(uploadId, status) {
  for (;;) {
    const answer = await askAbout(uploadId);
    if (answer?.redirected) throw { detail: "The scans are stored, but you are signed out. Reload the page." };
    if (answer?.status === 200) return cardIn(answer);
    status.textContent = answer?.ok ? "The scans are stored." : "The scans are stored. The server does not answer.";
    await pause(answer?.ok ? POLL_MS : RETRY_MS);
  }
}

async function deliver(card, values, files) {
  const [title, status, again] = card.querySelectorAll("h2, [role=status], button");
  card.classList.remove("bad");
  again.hidden = true;
  title.textContent = "Sending…";
  try {
    const { id } = await sendOnce(card, "POST", form.dataset.uploads, multipart(values, files));
    title.textContent = "Reading…";
    const outcome = await outcomeOf(id, status);
    outcomes.querySelectorAll("[data-answered]").forEach(renew);
    card.replaceWith(outcome);
  } catch ({ detail }) {
    card.classList.add("bad");
    title.textContent = "No answer for these scans";
    status.textContent = detail;
    again.hidden = false;
    again.onclick = () => deliver(card, values, files);
  }
}

function take({ target: zone, detail: files }) {
  zone.querySelectorAll("input").forEach((input) => (input.value = ""));
  zone.querySelector("output").value = "";
  const given = [...new FormData(form)].filter(([, value]) => typeof value === "string" && value.trim());
  const values = Object.fromEntries(given);
  const lacking = ["instrument", "casualty"].find((name) => !values[name]);
  const missing = document.getElementById("missing");
  missing.hidden = !lacking;
  if (lacking) {
    missing.textContent = `Nothing was sent. Give the ${lacking === "casualty" ? "tag" : lacking}, then drop the scans again.`;
    return form[lacking].focus();
  }
  offerTag("");
  const card = document.getElementById("sending").content.firstElementChild.cloneNode(true);
  card.querySelector(".whose").textContent = values.casualty;
  outcomes.querySelector(".empty")?.remove();
  [...outcomes.querySelectorAll("[data-answered]")].slice(OUTCOMES_KEPT - 1).forEach((old) => old.remove());
  outcomes.prepend(card);
  deliver(card, values, files);
}

function showInstrument() {
  document.getElementById("instrument-id").textContent = form.instrument.value || "ID";
}

if (form) {
  const offered = [...form.instrument.options].map((option) => option.value).filter(Boolean);
  form.instrument.value = offered.length === 1 ? offered[0] : (offered.find((id) => id === localStorage[REMEMBERED]) ?? "");
  showInstrument();
  form.instrument.addEventListener("change", () => {
    localStorage[REMEMBERED] = form.instrument.value;
    showInstrument();
    form.casualty.focus();
  });
  form.addEventListener("files-chosen", take);
  form.addEventListener("submit", (event) => event.preventDefault());
  // A barcode reader ends with Enter.
  form.casualty.addEventListener("keydown", ({ key }) => key === "Enter" && form.casualty.select());
  outcomes.addEventListener("click", ({ target }) => target.dataset.tag && offerTag(target.dataset.tag));
  window.addEventListener("pageshow", ({ persisted }) => persisted && offerTag(""));
}
