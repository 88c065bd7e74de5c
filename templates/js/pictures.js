// A sample's pixels with its shapes drawn over them, and galleries of those. Regions are [x, y, width, height].

const OUTCOMES = { found: "found", missed: "missed", false: "false detection", label: "label", prediction: "prediction" };
const MORE_PICTURES = 24;

const hasPixels = (sample) => record.pictures.has(sample);
const canPicture = (sample) => hasPixels(sample) || record.drawings.has(sample);
const layersOf = (sample) => record.drawings.get(sample)?.map((drawing) => drawing.layer ?? "") ?? [""];
const areZoomed = (exhibits) => exhibits.some(({ shots }) => shots[0].focus);
const area = (region) => region[2] * region[3];
const rectangle = ([x, y, width, height]) => ({ x, y, width, height });

function drawingOf({ sample, layer }) {
  const drawings = record.drawings.get(sample) ?? [];
  return drawings.find((drawing) => (drawing.layer ?? "") === (layer ?? "")) ?? (layer ? null : drawings.at(-1));
}

function overlap(a, b) {
  const shared = (at) => Math.max(0, Math.min(a[at] + a[at + 2], b[at] + b[at + 2]) - Math.max(a[at], b[at]));
  return shared(0) * shared(1);
}

/** The sharpest picture that covers the focus; with no focus, the sharpest of those that show the most. */
function bestPicture(sample, focus) {
  const covers = ({ region }) => (focus ? Math.round((10 * overlap(region, focus)) / (area(focus) || 1)) : area(region));
  const sharpness = (picture) => picture.width_px / picture.region[2];
  const room = ({ region }) => overlap(region, focus ? surroundings(focus) : region);
  const pictures = (record.pictures.get(sample) ?? []).filter((picture) => !focus || !area(focus) || covers(picture));
  const better = (a, b) => covers(b) - covers(a) || Math.round(4 * Math.log(sharpness(b) / sharpness(a))) || room(b) - room(a);
  return pictures.sort(better)[0];
}

function wholeOf(sample) {
  const size = drawingOf({ sample })?.size;
  return size ? [0, 0, ...size] : (bestPicture(sample)?.region ?? [0, 0, 1, 1]);
}

/** A square around an object, moved and cut to lie within the bounds. */
function surroundings(focus, bounds = [-1e9, -1e9, 2e9, 2e9]) {
  const side = Math.max(focus[2], focus[3]) * 1.4 + 48;
  const size = [Math.min(side, bounds[2]), Math.min(side, bounds[3])];
  const start = (at) => clamp(focus[at] + (focus[at + 2] - size[at]) / 2, bounds[at], bounds[at] + bounds[at + 2] - size[at]);
  return [start(0), start(1), ...size];
}

/** What a shape is at the current threshold, or "" when it does not show. */
function outcomeOf([kind, , , score, matched], detailed) {
  const confident = !present(score) || score >= threshold() - 1e-9;
  if (kind === "label") return (matched ?? null) === null ? "label" : matched && confident ? "found" : "missed";
  if (!confident || (matched && !detailed)) return "";
  return matched === false ? "false" : "prediction";
}

function shapeName([kind, name, , score, , error]) {
  return `${name}${kind === "prediction" && present(score) ? ` ${score.toFixed(2)}` : ""}${error ? ` (${error})` : ""}`;
}

function shapeElement(shape, view, unit, named) {
  const [kind, , points] = shape;
  const outline = points.length === 4 ? svg("rect", rectangle(points)) : svg("polygon", { points: points.join(" ") });
  const y = kind === "label" ? points[1] - 4 * unit : points[1] + (points.length === 4 ? points[3] : 0) + 13 * unit;
  const leftwards = points[0] > view[0] + view[2] * 0.8;
  const x = leftwards && points.length === 4 ? points[0] + points[2] : points[0];
  const place = { x: Math.max(x, view[0]), y: clamp(y, view[1] + 13 * unit, view[1] + view[3] - 4 * unit) };
  const visible = points.length > 4 || overlap(points, view);
  const name = named && visible && svg("text", { ...place, "text-anchor": leftwards && "end" }, shapeName(shape));
  const halo = furnish(outline.cloneNode(), { class: "halo" }, []);
  return svg("g", {}, halo, outline, name);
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
function pictureOf(shot, { heightPx = 0, zoomed = true } = {}) {
  const drawing = drawingOf(shot);
  const picture = bestPicture(shot.sample, zoomed && shot.focus);
  const whole = wholeOf(shot.sample);
  const bounds = picture?.region ?? whole;
  const view = zoomed && shot.focus ? surroundings(shot.focus, bounds) : bounds;
  const unit = Math.max(view[3], view[2] * 0.7) / (heightPx || 160);
  const shapes = (drawing?.shapes ?? []).filter(([, , points]) => points.length > 4 || (points.length && overlap(points, view)));
  const named = (shape) => heightPx && (shapes.length <= 16 || (shapes.length <= 80 && shape[4] === false));
  const elements = shapes.map((shape) => shapeElement(shape, view, unit, named(shape)));
  const href = picture && `data:image/${picture.data.startsWith("UklGR") ? "webp" : "jpeg"};base64,${picture.data}`;
  const clipped = svg(
    "svg",
    { ...rectangle(view), viewBox: view.join(" ") },
    svg(href ? "image" : "rect", { ...rectangle(bounds), href, class: href ? null : "ground", preserveAspectRatio: "none" }),
    shot.heat && heatImage(shot.heat, whole),
    svg("g", { class: "shapes", "font-size": 12 * unit, "stroke-width": 3 * unit }, shot.focus && spotlight(shot.focus, view, unit), elements),
  );
  const element = svg("svg", { class: "picture", viewBox: view.join(" "), "aria-hidden": "true" }, clipped);
  element.followThreshold = () =>
    shapes.forEach((shape, at) => {
      const outcome = outcomeOf(shape, heightPx);
      if (elements[at].outcome === outcome) return;
      elements[at].outcome = outcome;
      elements[at].style.display = outcome ? "" : "none";
      elements[at].children[1].setAttribute("class", `shape ${outcome}`);
    });
  element.followThreshold();
  return element;
}

/** Labels and predictions that belong to a whole picture, in words. */
function captionsOf(shot) {
  const shapes = drawingOf(shot)?.shapes.filter(([, , points]) => !points.length) ?? [];
  const line = (kind, verb) => {
    const names = shapes.filter((shape) => shape[0] === kind).map(shapeName);
    return names.length ? html("div", {}, `${verb} `, html("b", {}, names.join(", "))) : null;
  };
  return [line("label", "Labelled"), line("prediction", "Predicted")];
}

function shotElement(shot, options) {
  const caption = shot.caption || shot.layer;
  const words = [caption ? html("div", {}, caption) : null, ...(shot.caption ? [] : captionsOf(shot))];
  return html("div", { class: "shot" }, pictureOf(shot, options), words);
}

/** A key to the kinds of shape that the shots can show at any threshold. */
function outcomeLegend(shots, detailed = false) {
  const seen = new Set();
  for (const [kind, , points, , matched] of shots.flatMap((shot) => drawingOf(shot)?.shapes ?? [])) {
    if (!points.length) continue;
    if ((matched ?? null) === null) seen.add(kind);
    else if (kind === "label") seen.add("found").add("missed");
    else if (!matched || detailed) seen.add(matched ? "prediction" : "false");
  }
  const key = (outcome) =>
    svg("svg", { class: "key", width: 24, height: 16, "aria-hidden": "true" }, svg("rect", { ...rectangle([4, 4, 16, 8]), class: `shape ${outcome}` }));
  const entries = Object.entries(OUTCOMES).filter(([outcome]) => seen.has(outcome));
  return entries.length ? html("ul", { class: "legend" }, entries.map(([outcome, name]) => html("li", {}, key(outcome), name))) : null;
}

/** Exhibits `from` to `to` as a grid. Each opens the lightbox, which steps through them all. */
function exhibitGrid(exhibits, from, to) {
  const card = (exhibit, at) => {
    const label = `Enlarge ${record.keys[exhibit.shots[0].sample]}`;
    const button = { class: "shots", "aria-label": label, onclick: () => openLightbox(exhibits, from + at) };
    const caption = exhibit.caption ? html("figcaption", {}, exhibit.caption) : null;
    return html("figure", { class: "exhibit" }, html("button", button, exhibit.shots.map((shot) => shotElement(shot))), caption);
  };
  const shown = exhibits.slice(from, to);
  const widest = Math.max(1, ...shown.map((exhibit) => exhibit.shots.length));
  const aspects = shown.map(({ shots }) => wholeOf(shots[0].sample)).map(([, , width, height]) => width / height);
  const aspect = areZoomed(shown) ? 1 : clamp(aspects.sort((a, b) => a - b)[aspects.length >> 1] || 1, 0.8, 2);
  return html("div", { class: `exhibits ${areZoomed(shown) ? "zoomed" : ""}`, style: `--shots: ${widest}; --aspect: ${aspect}` }, shown.map(card));
}

function fillGallery(box, count) {
  const wanted = blockAt(box.dataset.gallery)?.exhibits ?? [];
  const pictured = wanted.filter(({ shots }) => shots.every((shot) => bestPicture(shot.sample, shot.focus)));
  const exhibits = pictured.length ? pictured : wanted.filter(({ shots }) => shots.every((shot) => record.drawings.has(shot.sample)));
  const inWholeRows = areZoomed(exhibits) ? 12 : exhibits[0]?.shots.length > 1 ? 6 : 8;
  count ??= innerWidth > 600 ? inWholeRows : inWholeRows / 2;
  const rest = exhibits.length - count;
  const showMore = () => {
    fillGallery(box, count + MORE_PICTURES);
    all(".shots", box)[count].focus({ preventScroll: true });
  };
  const unpictured = wanted.filter((exhibit) => !exhibits.includes(exhibit));
  const names = ({ shots }) => [...new Set(shots.map((shot) => record.keys[shot.sample]))].join(", ");
  const entry = (exhibit) => html("li", {}, [names(exhibit), exhibit.caption].filter(Boolean).join(": "));
  const summary = `${counted(unpictured.length, "example")} with no picture in this file`;
  fill(
    box,
    outcomeLegend(exhibits.slice(0, count).flatMap((exhibit) => exhibit.shots)),
    exhibitGrid(exhibits, 0, count),
    rest > 0 && html("button", { class: "link more", onclick: showMore }, `Show more (${rest.toLocaleString("en")} left)`),
    unpictured.length > 0 && html("details", { class: "numbers" }, html("summary", {}, summary), html("ul", { class: "small" }, unpictured.map(entry))),
  );
}

function connectPictures() {
  all("[data-gallery]").forEach((box) => fillGallery(box));
  watch(["step"], () => all(".picture").forEach((picture) => picture.followThreshold()));
}
