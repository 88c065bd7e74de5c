// A sample's pixels with its shapes drawn over them.

const hasPixels = (sample) => record.pictures.has(sample);
const canPicture = (sample) => hasPixels(sample) || record.drawings.has(sample);
const layersOf = (sample) => record.drawings.get(sample)?.map((drawing) => drawing.layer ?? "") ?? [""];

function drawingOf({ sample, layer }) {
  const drawings = record.drawings.get(sample) ?? [];
  return drawings.find((drawing) => (drawing.layer ?? "") === (layer ?? "")) ?? (layer ? null : drawings.at(-1));
}

/** The sharpest picture that covers the focus; with no focus, the sharpest of those that show the most. */
function bestPicture(sample, focus) {
  const covers = ({ region }) =>
    focus ? Math.round((10 * overlap(region, focus)) / (area(focus) || 1)) : area(region);
  const sharpness = (picture) => picture.width_px / picture.region[2];
  const room = ({ region }) => overlap(region, focus ? surroundings(focus) : region);
  const pictures = (record.pictures.get(sample) ?? []).filter((picture) => !focus || !area(focus) || covers(picture));
  const better = (a, b) =>
    covers(b) - covers(a) || Math.round(4 * Math.log(sharpness(b) / sharpness(a))) || room(b) - room(a);
  return pictures.sort(better)[0];
}

function pictureAddress({ data }) {
  return `data:image/${atob(data.slice(0, 8)).startsWith("RIFF") ? "webp" : "jpeg"};base64,${data}`;
}

function wholeOf(sample) {
  const size = drawingOf({ sample })?.size;
  return size ? [0, 0, ...size] : (bestPicture(sample)?.region ?? [0, 0, 1, 1]);
}

/** A square some times as large as an object, moved and cut to lie within the bounds. */
function surroundings(focus, bounds = [-1e9, -1e9, 2e9, 2e9], times = 1.4) {
  const side = Math.max(focus[2], focus[3]) * times + 12 * times;
  const size = [Math.min(side, bounds[2]), Math.min(side, bounds[3])];
  const start = (at) =>
    clamp(focus[at] + (focus[at + 2] - size[at]) / 2, bounds[at], bounds[at] + bounds[at + 2] - size[at]);
  return [start(0), start(1), ...size];
}

/** Dims everything but the focus. */
function spotlight(focus, view, unit) {
  const path = ([x, y, width, height]) => `M${x} ${y}h${width}v${height}h${-width}z`;
  return svg("path", { class: "spotlight", d: path(view) + path(widened(focus, 9 * unit)) });
}

function heatImage(grid, region) {
  const canvas = html("canvas", { width: grid[0].length, height: grid.length });
  const pen = canvas.getContext("2d");
  grid.forEach((row, y) =>
    row.forEach((heat, x) => {
      pen.fillStyle = `rgb(255 ${200 - 170 * heat} 0 / ${0.7 * heat})`;
      pen.fillRect(x, y, 1, 1);
    }),
  );
  return svg("image", { ...rectangle(region), href: canvas.toDataURL(), preserveAspectRatio: "none" });
}

/** A small picture: a close-up where the panel has a focus. viewer.js draws the large one. */
function pictureOf(panel) {
  const picture = bestPicture(panel.sample, panel.focus);
  const whole = wholeOf(panel.sample);
  const bounds = picture?.region ?? whole;
  const view = panel.focus ? surroundings(panel.focus, bounds) : bounds;
  const unit = Math.max(view[3], view[2] * 0.7) / 160;
  const inView = shapesOf(panel).filter(([, , points]) => overlap(widened(boundsOf(points), 0.5), view));
  const subjects = new Set(subjectsOf(panel, inView));
  // A close-up leaves out the shapes that it is not about; elsewhere they fade.
  const shapes = panel.focus ? [...subjects] : inView;
  const layer = svg(
    "g",
    { class: `shapes ${panel.focus || subjects.size < shapes.length ? "" : "fine"}` },
    panel.focus && spotlight(panel.focus, widened(view, area(view)), unit),
  );
  const added = (shape) => {
    const element = layer.appendChild(shapeElement(shape, panel.focus ? 3 * unit : 0, ""));
    element.classList.toggle("aside", !subjects.has(shape));
    return element;
  };
  const elements = []; // made when they first show, as most predictions lie below the threshold
  const href = picture && pictureAddress(picture);
  const clipped = svg(
    "svg",
    { ...rectangle(view), viewBox: view.join(" ") },
    svg(href ? "image" : "rect", {
      ...rectangle(bounds),
      href,
      class: href ? null : "ground",
      preserveAspectRatio: "none",
    }),
    panel.heat && heatImage(panel.heat, whole),
    layer,
  );
  const element = svg("svg", { class: "picture", viewBox: view.join(" "), "aria-hidden": "true" }, clipped);
  element.followThreshold = () =>
    shapes.forEach((shape, at) => {
      const outcome = outcomeOf(shape, false);
      if ((elements[at]?.outcome ?? "") === outcome) return;
      elements[at] ??= added(shape);
      elements[at].outcome = outcome;
      elements[at].style.display = outcome ? "" : "none";
      elements[at].children[1].setAttribute("class", `shape ${outcome}`);
    });
  element.followThreshold();
  return element;
}

/** Labels and predictions that belong to a whole picture, in words. */
function captionsOf(panel) {
  const shapes = drawingOf(panel)?.shapes.filter(([, , points]) => !points.length) ?? [];
  const line = (kind, verb) => {
    const names = shapes
      .filter((shape) => shape[0] === kind)
      .map((shape) => (kind === "label" ? shape[1] : shapeName(shape)));
    return names.length ? html("div", {}, `${verb} `, html("b", {}, names.join(", "))) : null;
  };
  return [line("label", "Labelled"), line("prediction", "Predicted")];
}

/** With `outcomeStated`, a caption nearby already gives the label and the prediction. */
function panelElement(panel, { outcomeStated = false } = {}) {
  const caption = panel.caption || panel.layer;
  const words = [caption ? html("div", {}, caption) : null, ...(outcomeStated ? [] : captionsOf(panel))];
  return html("div", { class: "panel" }, pictureOf(panel), words);
}
