import { showDone, submitToApi } from "./forms.js";
import { watchDropzone } from "./dropzone.js";
import { drawPlots } from "./plots.js";

const offline = document.getElementById("offline");

document.querySelectorAll(".dropzone").forEach(watchDropzone);
drawPlots();
showDone();

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
  } else if (event.target.dataset.api) {
    event.preventDefault();
    submitToApi(event.target, event.submitter);
  }
});

document.addEventListener("htmx:afterSettle", drawPlots);
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  offline.hidden = detail.successful === true;
});
// A refresh that was redirected has met the sign-in page, which must not be drawn inside this one.
document.addEventListener("htmx:beforeSwap", (event) => {
  if (new URL(event.detail.xhr.responseURL).pathname !== location.pathname) {
    event.preventDefault();
    location.reload();
  }
});

if (document.querySelector("[data-reload-when-still]")) {
  document.addEventListener("htmx:afterRequest", () => {
    if (!document.querySelector("[data-reload-when-still]")) location.reload();
  });
}
