import { BLUE, draw, ORANGE } from "./plots.js";

const SECONDS_SHOWN = 20;
const form = document.getElementById("replay");
const button = form.querySelector("button");
let socket;

function advise(tone, text, reason = "Advice, never a beam interlock") {
  const tile = document.getElementById("advice");
  tile.className = `tile tone ${tone}`;
  if (tile.firstElementChild.textContent !== text) tile.firstElementChild.textContent = text;
  tile.lastElementChild.textContent = reason;
}

function show(samples, answers) {
  const axis = Number(form.elements.axis.value);
  const now = answers.at(-1)?.target_s ?? 0;
  const curve = (name, points, time, line) => ({
    name, line, mode: "lines", x: points.map(time), y: points.map(({ position }) => position?.[axis] ?? null),
  });
  return draw(document.getElementById("live-plot"), {
    data: [
      curve("Measured", samples, (sample) => sample.time_s, { color: BLUE }),
      curve("Forecast", answers, (answer) => answer.target_s, { color: ORANGE, dash: "dot" }),
    ],
    layout: {
      margin: { l: 56, r: 12, t: 28, b: 44 },
      legend: { orientation: "h", y: 1.12 },
      xaxis: { title: { text: "Time (s)" }, range: [Math.max(now - SECONDS_SHOWN, 0), Math.max(now, SECONDS_SHOWN)] },
      yaxis: { title: { text: "mm" } },
    },
  });
}

async function start() {
  button.disabled = true;
  const table = await fetch(form.dataset.trace).then((answer) => answer.ok && answer.text()).catch(() => null);
  button.disabled = false;
  if (!table) return advise("bad", "No stream", "The trace could not be fetched. Reload the page.");
  const rows = table.trim().split("\n").slice(1).map((line) => line.split(",").map(Number));
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const samples = [], answers = [], sentAt = [];
  let next = 0, timers = [];

  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/v1/forecast/?${query}`);
  socket.onopen = () => {
    const began = performance.now();
    button.textContent = "Stop";
    timers = [setInterval(() => show(samples, answers), 150), setInterval(() => {
      if (socket.readyState !== WebSocket.OPEN) return;
      for (; next < rows.length && rows[next][0] * 1000 <= performance.now() - began; next++) {
        const [time_s, ...position] = rows[next];
        samples.push({ time_s, position });
        sentAt.push(performance.now());
        socket.send(JSON.stringify(samples.at(-1)));
      }
      if (next === rows.length && !sentAt.length) socket.close();
    }, 5)];
  };
  socket.onmessage = ({ data }) => {
    const answer = JSON.parse(data);
    document.getElementById("latency").textContent = (performance.now() - sentAt.shift()).toFixed(0);
    if (answer.detail) return advise("bad", "Refused", answer.detail);
    answers.push(answer);
    while (samples[0].time_s < samples.at(-1).time_s - SECONDS_SHOWN) samples.shift();
    while (answers[0].target_s < answer.target_s - SECONDS_SHOWN) answers.shift();
    document.getElementById("radius").textContent = answer.radius_mm?.toFixed(2) ?? "–";
    if (answer.reliable) advise("good", "Reliable");
    else advise("doubtful", "Unreliable", answer.reason);
  };
  socket.onclose = ({ wasClean }) => {
    timers.forEach(clearInterval);
    socket = null;
    button.textContent = "Start";
    if (wasClean) advise("", "Stopped");
    else advise("bad", "No stream", "Check the horizon (50 to 1,000 ms) and the connection.");
  };
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (socket) socket.close();
  else start();
});
show([], []);
