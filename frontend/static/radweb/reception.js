// A barcode reader ends with Enter, which would register the person before their details are typed.
document.querySelector("[name=casualty]")?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  event.target.form.elements.name.focus();
});
