// Labels and predictions as vectors. A shape is [role, name, points, score, matched, error, truth, joints,
// bones]; a region is [x, y, width, height].

const OUTCOMES = {
  found: "found",
  missed: "missed",
  false: "false detection",
  area: "wrong pixels",
  label: "label",
  prediction: "prediction",
};

const area = (region) => region[2] * region[3];
const rectangle = ([x, y, width, height]) => ({ x, y, width, height });

function boundsOf(points) {
  if (points.length === 4) return points;
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => extent(points.filter((_, at) => at % 2 === axis)));
  return [left, top, right - left, bottom - top];
}

function overlap(a, b) {
  const shared = (at) => Math.max(0, Math.min(a[at] + a[at + 2], b[at] + b[at + 2]) - Math.max(a[at], b[at]));
  return shared(0) * shared(1);
}

/** What a shape is at the current threshold, or "" when it does not show. */
function outcomeOf(shape, detailed) {
  const [kind, , , score, matched] = shape;
  const confident = !present(score) || score >= threshold() - 1e-9;
  if (kind === "label") return (matched ?? null) === null ? "label" : matched && confident ? "found" : "missed";
  if (!confident || (matched && !detailed && !hasSkeleton(shape))) return "";
  if (isWrongArea(shape)) return "area";
  return matched === false ? "false" : "prediction";
}

/** Wrongly predicted pixels, as opposed to a detection, which has a score. */
const isWrongArea = ([kind, , points, score, matched]) =>
  kind === "prediction" && points.length > 4 && !present(score) && matched === false;

/** A label's score is that of its match. */
const shortName = ([, name, , score]) => (present(score) ? `${name} ${scoreText(score)}` : name);

function shapeName(shape) {
  const [, , points, , , error] = shape;
  return error && points.length ? `${shortName(shape)} (${error})` : shortName(shape);
}

/** A box is drawn `margin` wider all round, so that its line does not cover a small object. */
function shapeElement(shape, margin, outcome) {
  const [, , points] = shape;
  const plain = () =>
    points.length === 4 ? svg("rect", rectangle(widened(points, margin))) : svg("polygon", { points: points.join(" ") });
  const outline = hasSkeleton(shape) ? skeletonElement(shape) : plain();
  const halo = outline.cloneNode(true);
  halo.setAttribute("class", "halo");
  outline.setAttribute("class", `shape ${outcome}`);
  return svg("g", {}, halo, outline);
}

const widened = (region, by) => region.map((value, at) => value + (at < 2 ? -by : 2 * by));

/** Intersection over union, with a pixel's slack since stored boxes are rounded. */
function fit([, , points], region) {
  const [own, other] = [widened(boundsOf(points), 1), widened(region, 1)];
  const shared = overlap(own, other);
  return shared / (area(own) + area(other) - shared);
}

const EXACT_FIT = 0.85;

/** What is drawn over a panel's picture. An object that a crowded drawing has left out is put back. */
function shapesOf(panel) {
  const shapes = (drawingOf(panel)?.shapes ?? []).filter(([, , points]) => points.length);
  if (!present(panel.object)) return shapes;
  const own = objectShape(panel.object);
  const isOwn = (shape) => shape[0] === own[0] && shape[1] === own[1] && fit(shape, own[2]) > 0.5;
  return shapes.some((shape) => isOwn(shape) && shape[3] === own[3]) || (own[0] === "label" && shapes.some(isOwn))
    ? shapes
    : [...shapes, own];
}

/** Whether a panel has labels to draw, predictions, or both. */
const rolesIn = (panel) => [
  ...shapesOf(panel).map(([kind]) => kind),
  ...(drawingOf(panel)?.masks ?? []).map((mask) => mask.role),
];

/** The shapes at a region. The classes that count are read from every version, so that each shows the same labels. */
function shapesAt(panel, region, shapes) {
  const everyVersion = (record.drawings.get(panel.sample) ?? []).flatMap((drawing) => drawing.shapes);
  const exact = [...everyVersion, ...shapes].filter((shape) => shape[2].length && fit(shape, region) > EXACT_FIT);
  const names = exact.map(([, name]) => name);
  // A neighbouring label's outcome would be taken for that of the label in focus.
  const labels = shapes.filter((shape) => shape[0] === "label" && fit(shape, region) > EXACT_FIT);
  const [label] = labels.sort((a, b) => fit(b, region) - fit(a, region));
  const isNeighbour = (shape) => label && shape[0] === "label" && shape !== label;
  // A correct skeleton shows in a close-up too, and a neighbour's would hide the one in focus.
  const least = (shape) => (!names.includes(shape[1]) ? 0.5 : hasSkeleton(shape) && shape[4] ? 0.3 : 0.1);
  return shapes.filter((shape) => !isNeighbour(shape) && fit(shape, region) > least(shape));
}

/** The shapes that a panel is about: those on its focus or its `marked` regions, or of its classes, or else all. */
function subjectsOf(panel, shapes) {
  const { focus, marked = [], subjects = [], pair } = panel;
  const areas = shapes.filter(isWrongArea);
  if (pair && areas.length) return areas.filter(([, name, , , , , truth]) => name === pair[1] && (truth ?? pair[0]) === pair[0]);
  if (focus) return shapesAt(panel, focus, shapes);
  if (marked.length) return [...new Set(marked.flatMap((region) => shapesAt(panel, region, shapes)))];
  // Wrong pixels belong to the class that they are labelled, which is the one that was missed.
  return subjects.length ? shapes.filter(([, name, , , , , truth]) => subjects.includes(truth || name)) : shapes;
}

const outcomeKey = (outcome) =>
  svg(
    "svg",
    { class: "key", width: 24, height: 16, "aria-hidden": "true" },
    svg("rect", { ...rectangle([4, 4, 16, 8]), class: `shape ${outcome}` }),
  );

/** A key to the kinds of shape that the panels can show at any threshold. */
function outcomeLegend(panels, detailed = false) {
  const seen = new Set();
  const shapes = panels.flatMap((panel) => drawingOf(panel)?.shapes ?? []);
  for (const shape of shapes) {
    const [kind, , points, , matched] = shape;
    if (!points.length) continue;
    if (isWrongArea(shape)) seen.add("area");
    else if ((matched ?? null) === null) seen.add(kind);
    else if (kind === "label") seen.add("found").add("missed");
    else if (!matched || detailed || hasSkeleton(shape)) seen.add(matched ? "prediction" : "false");
  }
  const entries = Object.entries(OUTCOMES).filter(([outcome]) => seen.has(outcome));
  return entries.length
    ? html(
        "ul",
        { class: "legend" },
        entries.map(([outcome, name]) => html("li", {}, outcomeKey(outcome), name)),
        sideKeys(shapes),
      )
    : null;
}
