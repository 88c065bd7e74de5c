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

/** A square around an object, moved and cut to lie within the bounds. */
function surroundings(focus, bounds = [-1e9, -1e9, 2e9, 2e9]) {
  const side = Math.max(focus[2], focus[3]) * 1.4 + 48;
  const size = [Math.min(side, bounds[2]), Math.min(side, bounds[3])];
  const start = (at) =>
    clamp(focus[at] + (focus[at + 2] - size[at]) / 2, bounds[at], bounds[at] + bounds[at + 2] - size[at]);
  return [start(0), start(1), ...size];
}

/** Dims everything but the focus. */
function spotlight(focus, view, unit) {
  const path = ([x, y, width, height]) => `M${x} ${y}h${width}v${height}h${-width}z`;
  const widened = (region, by) => region.map((value, at) => value + (at < 2 ? -by : 2 * by));
  return svg("path", { class: "spotlight", d: path(widened(view, area(view))) + path(widened(focus, 7 * unit)) });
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

/** `heightPx` asks for a detailed picture of about that height, with names and with matched predictions. */
function pictureOf(panel, { heightPx = 0, zoomed = true } = {}) {
  const drawing = drawingOf(panel);
  const picture = bestPicture(panel.sample, zoomed && panel.focus);
  const whole = wholeOf(panel.sample);
  const bounds = picture?.region ?? whole;
  const view = zoomed && panel.focus ? surroundings(panel.focus, bounds) : bounds;
  const unit = Math.max(view[3], view[2] * 0.7) / (heightPx || 160);
  const inView = (drawing?.shapes ?? []).filter(([, , points]) => points.length && overlap(boundsOf(points), view));
  const subjects = subjectsOf(panel, inView);
  // A close-up in a gallery leaves out the shapes that it is not about; elsewhere they fade.
  const shapes = panel.focus && !heightPx ? subjects : inView;
  const named = (shape) =>
    heightPx && subjects.includes(shape) && (subjects.length <= 16 || (subjects.length <= 60 && shape[4] === false));
  const layer = svg(
    "g",
    { class: `shapes ${heightPx || panel.focus ? "" : "fine"}`, "font-size": 12 * unit, "stroke-width": 3 * unit },
    panel.focus && spotlight(panel.focus, view, unit),
  );
  const added = (shape) => {
    const element = layer.appendChild(shapeElement(shape, view, unit, named(shape)));
    element.classList.toggle("aside", subjects !== shapes && !subjects.includes(shape));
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
      const outcome = outcomeOf(shape, heightPx);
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
    const names = shapes.filter((shape) => shape[0] === kind).map(shapeName);
    return names.length ? html("div", {}, `${verb} `, html("b", {}, names.join(", "))) : null;
  };
  return [line("label", "Labelled"), line("prediction", "Predicted")];
}

/** With `outcomeStated`, a caption nearby already gives the label and the prediction. */
function panelElement(panel, { outcomeStated = false, ...options } = {}) {
  const caption = panel.caption || panel.layer;
  const words = [caption ? html("div", {}, caption) : null, ...(outcomeStated ? [] : captionsOf(panel))];
  return html("div", { class: "panel" }, pictureOf(panel, options), words);
}
