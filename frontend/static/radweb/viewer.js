import { make } from "./helpers.js";

const { url, layers: served, grid, mrTop, curve } = JSON.parse(document.getElementById("viewer-data").textContent);
const viewer = document.getElementById("viewer");
const controls = viewer.querySelector("form");
const readout = viewer.querySelector(".readout");

// The patient axis that each plane cuts, those across and down its picture, and what lies left and up.
const PLANES = {
  axial: { cut: 2, across: 0, down: 1, left: "R", up: "A" },
  coronal: { cut: 1, across: 0, down: 2, left: "R", up: "S" },
  sagittal: { cut: 0, across: 1, down: 2, left: "A", up: "S" },
};
const grey = (share) => [255 * share, 255 * share, 255 * share];
const windowed = (hu, [level, width]) => grey((hu - level) / width + 0.5);
const diverging = (share) => (share > 0 ? [255 * share, 140 * share, 0] : [-60 * share, -150 * share, -255 * share]);

function density(hu) {
  const above = curve.findIndex(([known]) => known >= hu);
  if (above <= 0) return curve.at(above)[1];
  const [[x0, y0], [x1, y1]] = [curve[above - 1], curve[above]];
  return y0 + ((y1 - y0) * (hu - x0)) / (x1 - x0);
}

const LAYERS = [
  { name: "MR", needs: ["mr"], value: (mr) => mr, colour: (value) => grey(value / mrTop), unit: "" },
  { name: "Pseudo-CT", needs: ["pseudo"], value: (hu) => hu, colour: windowed, unit: " HU" },
  { name: "CT", needs: ["ct"], value: (hu) => hu, colour: windowed, unit: " HU" },
  { name: "Difference", scale: "blue −500, orange +500", needs: ["pseudo", "ct"], value: (made, real) => made - real, colour: (value) => diverging(value / 500), unit: " HU" },
  { name: "Uncertainty", scale: "0 to 400 HU", needs: ["uncertainty"], value: (hu) => hu, colour: (value) => [value * 1.2, value * 0.6, value * 0.15], unit: " HU" },
  { name: "Electron density", scale: "0 to 2", needs: ["pseudo"], value: density, colour: (value) => grey(value / 2), unit: "", digits: 2, hidden: true },
].filter(({ needs }) => needs.every((name) => served.includes(name)));

const point = grid.shape.map((size) => size >> 1);
const millimetres = (steps) => steps.map((step, axis) => grid.origin_mm[axis] + step * grid.step_mm);

class Plane {
  constructor(name) {
    Object.assign(this, PLANES[name], { name });
    [this.width, this.height] = [grid.shape[this.across], grid.shape[this.down]];
    this.element = make("div", { className: "plane" });
    this.slider = make("input", { type: "range", min: 0, max: grid.shape[this.cut] - 1, ariaLabel: `${name} slice` });
    this.slider.addEventListener("input", () => move({ [this.cut]: this.slider.valueAsNumber }));
    this.pictures = LAYERS.map((layer) => this.picture(layer));
    const row = make("div", { className: "pictures" });
    row.append(...this.pictures.map(({ figure }) => figure));
    this.element.append(row, this.slider);
  }

  picture(layer) {
    const canvas = make("canvas", { width: this.width, height: this.height, role: "img", ariaLabel: `${layer.name}, ${this.name}` });
    const figure = make("figure");
    Object.assign(figure.dataset, { left: this.left, up: this.up });
    figure.append(canvas, make("figcaption", { textContent: layer.scale ? `${layer.name} (${layer.scale})` : layer.name }));
    canvas.addEventListener("pointermove", (event) => this.read(this.pixelAt(event)));
    canvas.addEventListener("click", (event) => move(this.stepsAt(this.pixelAt(event))));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      move({ [this.cut]: point[this.cut] - Math.sign(event.deltaY) });
    }, { passive: false });
    return { layer, canvas, figure };
  }

  pixelAt({ target, offsetX, offsetY }) {
    const scale = Math.min(target.clientWidth / this.width, target.clientHeight / this.height);
    const within = (offset, box, size) => Math.max(0, Math.min(size - 1, Math.floor((offset - box / 2) / scale + size / 2)));
    return [within(offsetX, target.clientWidth, this.width), within(offsetY, target.clientHeight, this.height)];
  }

  flipped(row) {
    return this.down === 2 ? this.height - 1 - row : row;
  }

  stepsAt([column, row]) {
    return { [this.across]: column, [this.down]: this.flipped(row) };
  }

  valueOf({ needs, value }, pixel) {
    return value(this.values[needs[0]][pixel], this.values[needs[1]]?.[pixel]);
  }

  read([column, row]) {
    if (!this.values) return;
    const place = millimetres(Object.assign([...point], this.stepsAt([column, row]))).map((mm) => mm.toFixed(0));
    const values = LAYERS.map((layer) => {
      const value = this.valueOf(layer, row * this.width + column);
      return `${layer.name} ${Number.isNaN(value) ? "–" : value.toFixed(layer.digits ?? 0) + layer.unit}`;
    });
    readout.value = `${values.join(" · ")} at (${place.join(", ")}) mm`;
  }

  // One request at a time, always for the latest slice, so that fast scrolling builds no queue.
  async refresh() {
    this.slider.value = point[this.cut];
    if (this.loading) return;
    this.loading = true;
    try {
      while (this.index !== point[this.cut]) {
        const index = point[this.cut];
        const response = await fetch(`${url}?plane=${this.name}&index=${index}`);
        if (!response.ok) throw new Error(response.statusText);
        const all = new Float32Array(await response.arrayBuffer());
        const size = this.width * this.height;
        this.values = Object.fromEntries(served.map((name, layer) => [name, all.subarray(layer * size, (layer + 1) * size)]));
        this.index = index;
        this.draw();
      }
      this.draw();
      // A keyboard cannot point, so it reads the chosen point.
      if (this.slider === document.activeElement) this.read([point[this.across], this.flipped(point[this.down])]);
    } catch {
      readout.value = "The slice could not be fetched, so these pictures may be out of date. Reload the page.";
    }
    this.loading = false;
  }

  draw() {
    this.element.hidden = !["all", this.name].includes(controls.elements.plane.value);
    const window = controls.elements.window.value.split(",").map(Number);
    const blend = controls.elements.blend.valueAsNumber;
    for (const { layer, canvas, figure } of this.pictures) {
      figure.hidden = !layer.checkbox.checked;
      if (figure.hidden || this.element.hidden || !this.values) continue;
      const image = new ImageData(this.width, this.height);
      for (let pixel = 0; pixel < this.width * this.height; pixel++) {
        const colour = layer.colour(this.valueOf(layer, pixel), window);
        const under = blend ? Math.min((255 * this.values.mr[pixel]) / mrTop, 255) : 0;
        for (let channel = 0; channel < 3; channel++) {
          image.data[4 * pixel + channel] = Math.max(0, Math.min(colour[channel], 255)) * (1 - blend) + under * blend;
        }
        image.data[4 * pixel + 3] = 255;
      }
      const context = canvas.getContext("2d");
      context.putImageData(image, 0, 0);
      const [x, y] = [point[this.across], this.flipped(point[this.down])];
      context.fillStyle = "#39e08b";
      const arm = Math.ceil(this.width / 40);
      for (const side of [-2 * arm, arm + 1]) {
        context.fillRect(x + side, y, arm, 1);
        context.fillRect(x, y + side, 1, arm);
      }
    }
    this.element.dataset.slice = this.index ?? "";
  }
}

function move(steps) {
  for (const [axis, step] of Object.entries(steps)) point[axis] = Math.max(0, Math.min(grid.shape[axis] - 1, step));
  planes.forEach((plane) => plane.refresh());
  viewer.dataset.target = JSON.stringify(millimetres(point));
  viewer.dispatchEvent(new Event("target"));
}

for (const layer of LAYERS) {
  layer.checkbox = make("input", { type: "checkbox", checked: !layer.hidden });
  const label = make("label");
  label.append(layer.checkbox, layer.name);
  controls.querySelector(".layers").append(label);
}
const alone = LAYERS.length === 1;
viewer.classList.toggle("alone", alone);
controls.querySelector(".layers").hidden = controls.elements.blend.parentElement.hidden = alone;
controls.elements.window.parentElement.hidden = alone && served[0] === "mr";

const planes = Object.keys(PLANES).map((name) => new Plane(name));
viewer.querySelector(".planes").append(...planes.map(({ element }) => element));
controls.addEventListener("input", () => planes.forEach((plane) => plane.draw()));
move({});
