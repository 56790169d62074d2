// Holds back a form that is sent before the page's modules have run, or the browser would send it without them.
{
  const hold = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
    held = event;
  };
  let held;
  window.addEventListener("submit", hold, true);
  window.addEventListener("DOMContentLoaded", () => {
    window.removeEventListener("submit", hold, true);
    held?.target.requestSubmit(held.submitter);
  });
}
