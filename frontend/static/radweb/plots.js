import { make } from "./helpers.js";

export const [BLUE, ORANGE, GREEN] = ["#0b5cad", "#c96a00", "#1a7f52"];
const FONT = { family: "system-ui, sans-serif", size: 13, color: "#1c2530" };
let loading;

// Plotly is several megabytes, so only pages with a plot fetch it.
function plotly() {
  loading ??= new Promise((resolve) => {
    const script = make("script", { src: document.body.dataset.plotly });
    script.onload = () => resolve(window.Plotly);
    document.head.append(script);
  });
  return loading;
}

export async function draw(element, { data, layout }) {
  (await plotly()).react(element, data, { font: FONT, ...layout }, { responsive: true, displayModeBar: false });
}

export function drawPlots() {
  for (const source of document.querySelectorAll(".plot > script")) {
    draw(source.parentElement, JSON.parse(source.textContent));
    source.remove();
  }
}

document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
  if (target.classList?.contains("plot")) window.Plotly?.purge(target);
});
