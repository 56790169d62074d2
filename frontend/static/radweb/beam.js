import { BLUE, draw, GREEN, ORANGE } from "./plots.js";
import { send } from "./requests.js";

const viewer = document.getElementById("viewer");
const beam = document.getElementById("beam");
const status = beam.querySelector("[role=status]");
const [depthPlot, differencePlot] = beam.querySelectorAll(".plot");
const STYLES = { pseudo: { color: BLUE }, ct: { color: ORANGE, dash: "dash" }, water: { color: GREEN, dash: "dot" } };
let timer;

function polar(element, angles, curves, lowest) {
  const closed = (values) => [...values, values[0]];
  draw(element, {
    data: curves.map(([name, r, line]) => ({ type: "scatterpolar", mode: "lines", name, theta: closed(angles), r: closed(r), line })),
    layout: {
      showlegend: true,
      margin: { l: 40, r: 40, t: 24, b: 24 },
      legend: { orientation: "h" },
      polar: {
        angularaxis: { rotation: 90, direction: "clockwise" },
        radialaxis: { ticksuffix: " mm", nticks: 3, range: [lowest, Math.max(1, ...curves.flatMap(([, r]) => r)) * 1.1] },
      },
    },
  });
}

async function update() {
  const asked = viewer.dataset.target;
  const [x, y, z] = JSON.parse(asked).map((mm) => mm.toFixed(1));
  const depths = await send("GET", `${beam.dataset.url}?${new URLSearchParams({ x, y, z })}`).catch((refusal) => refusal);
  if (asked !== viewer.dataset.target) return;
  depthPlot.hidden = differencePlot.hidden = Boolean(depths.detail);
  if (depths.detail) {
    status.textContent = depths.detail;
    return;
  }
  const { angles_deg: angles, pseudo_ct_mm: pseudo, ct_mm: ct, water_mm: water } = depths;
  const minus = (other) => pseudo.map((depth, index) => depth - other[index]);
  const others = [ct && ["CT", ct, STYLES.ct], ["water", water, STYLES.water]].filter(Boolean);
  const differences = others.map(([name, depth, line]) => [`Pseudo-CT − ${name}`, minus(depth), line]);
  polar(depthPlot, angles, [["Pseudo-CT", pseudo, STYLES.pseudo], ...others], 0);
  polar(differencePlot, angles, differences, Math.min(0, ...differences.flatMap(([, r]) => r)) - 1);
  const summaries = differences.map(([name, r]) => {
    const sizes = r.map(Math.abs);
    return `${name}: ${(sizes.reduce((sum, size) => sum + size) / sizes.length).toFixed(1)} mm on average, at most ${Math.max(...sizes).toFixed(1)} mm.`;
  });
  status.textContent = `Target (${x}, ${y}, ${z}) mm, as chosen in the viewer. ${summaries.join(" ")}`;
}

viewer.addEventListener("target", () => {
  clearTimeout(timer);
  timer = setTimeout(update, 400);
});
update();
