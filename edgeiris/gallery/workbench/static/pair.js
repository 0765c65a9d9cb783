import { viewer } from "./viewer.js";

const form = document.querySelector("#controls"), controls = form.elements;
const viewers = await Promise.all([...document.querySelectorAll("canvas")].map(viewer));
let pan = { x: 0, y: 0 };

function draw() {
  const filter = `brightness(${controls.brightness.value}) contrast(${controls.contrast.value})`;
  for (const view of viewers) {
    const second = view.canvas.closest("article").previousElementSibling;
    const alignment = second && controls.aligned.checked && { turn: Number(form.dataset.turn), mirrored: "mirrored" in form.dataset };
    view.draw({ zoom: controls.zoom.valueAsNumber, pan, filter, ...alignment });
    if (controls.outlines.checked && view.geometry.found) [view.geometry.pupil, view.geometry.iris].forEach(view.outline);
  }
}

for (const view of viewers) {
  view.canvas.onpointermove = (event) => {
    if (!event.buttons) return;
    pan.x += view.inRadii(event.movementX, controls.zoom.valueAsNumber);
    pan.y += view.inRadii(event.movementY, controls.zoom.valueAsNumber);
    draw();
  };
  view.canvas.onwheel = (event) => {
    event.preventDefault();
    controls.zoom.value = controls.zoom.valueAsNumber * (event.deltaY < 0 ? 1.15 : 0.87);
    draw();
  };
}
form.oninput = draw;
form.onreset = () => {
  pan = { x: 0, y: 0 };
  setTimeout(draw);
};
draw();
