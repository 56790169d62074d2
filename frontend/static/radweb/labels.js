// Corrections are kept in the tab until they are saved, so that they outlast a turn of the page.
import { sendOnce } from "./requests.js";

const STEPS = { ArrowRight: 1, ArrowLeft: -1 };
const bar = document.getElementById("corrections");
const { route } = bar.dataset;
const save = bar.querySelector("button");
const status = bar.querySelector("output");
const sketches = [...document.querySelectorAll(".sketch")];
const corrections = new Map(JSON.parse(sessionStorage.getItem(route)));

function show() {
  for (const sketch of sketches) {
    const { key, label } = sketch.dataset;
    sketch.classList.toggle("corrected", corrections.has(key));
    for (const button of sketch.querySelectorAll("button")) {
      button.ariaPressed = button.value === (corrections.get(key) ?? label);
    }
  }
  const count = corrections.size;
  save.disabled = count === 0;
  status.value = count ? `${count} correction${count === 1 ? "" : "s"}, not saved yet.` : "No corrections yet.";
}

function choose(sketch, label) {
  if (label === sketch.dataset.label) corrections.delete(sketch.dataset.key);
  else corrections.set(sketch.dataset.key, label);
  sessionStorage.setItem(route, JSON.stringify([...corrections]));
  show();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest(".sketch button");
  if (button) choose(button.closest(".sketch"), button.value);
});

document.addEventListener("keydown", (event) => {
  const sketch = event.target.closest(".sketch");
  if (!sketch || event.ctrlKey || event.metaKey || event.altKey) return;
  const button = sketch.querySelectorAll("button")[Number(event.key) - 1];
  if (button) choose(sketch, button.value);
  const rows = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const perRow = sketches.filter((each) => each.offsetTop === sketches[0].offsetTop).length;
  const step = button ? 1 : (STEPS[event.key] ?? rows * perRow);
  if (!step) return;
  event.preventDefault();
  sketches[sketches.indexOf(sketch) + step]?.focus();
});

save.addEventListener("click", async () => {
  save.disabled = true;
  try {
    const { id } = await sendOnce(save, "POST", route, { corrections: Object.fromEntries(corrections) });
    sessionStorage.removeItem(route);
    location.assign(`/calibrations/${id}/`);
  } catch (refusal) {
    status.value = refusal.detail;
    save.disabled = false;
  }
});

show();
sketches[0].focus({ preventScroll: true });
