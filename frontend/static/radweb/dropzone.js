import { sizeOf } from "./helpers.js";

const chosen = new WeakMap();

/** The files of a form's drop zone, each as {file, path}. */
export function filesOf(form) {
  return chosen.get(form.querySelector(".dropzone")) ?? [];
}

async function walk(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const reader = entry.createReader();
  const children = [];
  // A browser hands over a folder's entries a hundred at a time.
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    children.push(...batch);
  }
  return (await Promise.all(children.map(walk))).flat();
}

export function watchDropzone(zone) {
  const status = zone.querySelector("output");

  function choose(files) {
    chosen.set(zone, files);
    const bytes = sizeOf(files);
    const size = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
    status.value = `${files.length === 1 ? files[0].path : `${files.length} files`}, ${size}`;
    zone.dispatchEvent(new CustomEvent("files-chosen", { bubbles: true, detail: files }));
  }

  function takeFrom(input) {
    if (input.files.length) choose([...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name })));
  }

  zone.addEventListener("change", ({ target }) => takeFrom(target));
  // Over a slow link, files may have been chosen before this script arrived.
  zone.querySelectorAll("input").forEach(takeFrom);
  // The page's first zone takes a drop that misses them all, which would otherwise open the file and leave the page.
  const isMine = ({ target }) => (target.closest?.(".dropzone") ?? document.querySelector(".dropzone")) === zone;
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.toggle("over", isMine(event));
  });
  document.addEventListener("dragleave", () => zone.classList.remove("over"));
  document.addEventListener("drop", async (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    if (!isMine(event)) return;
    const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry ? walk(entry) : [{ file: item.getAsFile(), path: item.getAsFile().name }];
    });
    if (!dropped.length) return;
    status.value = "Reading…";
    try {
      choose((await Promise.all(dropped)).flat());
    } catch (error) {
      chosen.delete(zone);
      status.value = `The files could not be read: ${error.message}`;
    }
  });
}
