// A canvas that shows an eye about its iris, so that two eyes of any size and angle can share one view.
export async function load(url) {
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  return image;
}

export async function viewer(canvas) {
  const geometry = JSON.parse(canvas.dataset.geometry), image = await load(canvas.dataset.picture);
  const pen = canvas.getContext("2d");
  let placing = new DOMMatrix();
  const onCanvas = (event) => new DOMPoint(event.offsetX, event.offsetY).matrixTransform(new DOMMatrix().scale(canvas.width / canvas.clientWidth));
  return {
    canvas, geometry, pen,
    // `pan` is in iris radii, and `turn` in degrees.
    draw({ zoom, pan, turn = 0, mirrored = false, filter }) {
      const radius = 0.42 * canvas.height * zoom;
      placing = new DOMMatrix().translate(canvas.width / 2 + pan.x * radius, canvas.height / 2 + pan.y * radius)
        .scale(radius / geometry.radius).rotate(-turn).scale(mirrored ? -1 : 1, 1).translate(-geometry.x, -geometry.y);
      pen.reset();
      pen.setTransform(placing);
      pen.imageSmoothingQuality = "high";
      pen.filter = filter;
      pen.drawImage(image, -0.5, -0.5);
      pen.filter = "none";
      pen.lineWidth = (2 * geometry.radius) / radius;
    },
    outline(points) {
      pen.strokeStyle = "#ffc400";
      pen.stroke(curve(points));
    },
    inImage: (event) => onCanvas(event).matrixTransform(placing.inverse()),
    inRadii: (pixels, zoom) => pixels / (0.42 * canvas.clientHeight * zoom),
  };
}

// The smooth closed curve through points that are spread round a ring.
export function curve(points) {
  const path = new Path2D(), n = points.length;
  for (let t = 0; t < n; t += 0.1) {
    const weights = points.map((_, k) => {
      const angle = (Math.PI * (t - k)) / n;
      return Math.abs(Math.sin(angle)) < 1e-9 ? 1 : Math.sin(n * angle) / (n * Math.tan(angle));
    });
    path.lineTo(...[0, 1].map((axis) => points.reduce((sum, point, k) => sum + weights[k] * point[axis], 0)));
  }
  path.closePath();
  return path;
}
