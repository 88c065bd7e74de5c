// Labels and predictions as vectors. A shape is [role, name, points, score, matched, error]; a region is
// [x, y, width, height].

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
  if (!confident || (matched && !detailed)) return "";
  if (isWrongArea(shape)) return "area";
  return matched === false ? "false" : "prediction";
}

/** Wrongly predicted pixels, as opposed to a detection, which has a score. */
const isWrongArea = ([kind, , points, score, matched]) =>
  kind === "prediction" && points.length > 4 && !present(score) && matched === false;

function shapeName([kind, name, , score, , error]) {
  return `${name}${kind === "prediction" && present(score) ? ` ${score.toFixed(2)}` : ""}${error ? ` (${error})` : ""}`;
}

function shapeElement(shape, view, unit, named) {
  const [kind, , points] = shape;
  const outline = points.length === 4 ? svg("rect", rectangle(points)) : svg("polygon", { points: points.join(" ") });
  const halo = furnish(outline.cloneNode(), { class: "halo" }, []);
  const group = svg("g", {}, halo, outline);
  if (!named) return group;
  const [left, top, width, height] = boundsOf(points);
  const leftwards = left > view[0] + view[2] * 0.7;
  const x = clamp(leftwards ? left + width : left, view[0] + 4 * unit, view[0] + view[2] - 4 * unit);
  const y = clamp(
    kind === "label" ? top - 5 * unit : top + height + 14 * unit,
    view[1] + 14 * unit,
    view[1] + view[3] - 5 * unit,
  );
  group.append(svg("text", { x, y, "text-anchor": leftwards && "end" }, shapeName(shape)));
  return group;
}

/** The shapes that a panel is about: those on its focus, or of the classes in its `subjects`, or else all. */
function subjectsOf({ focus, subjects = [] }, shapes) {
  const fit = ([, , points]) => {
    const shared = overlap(boundsOf(points), focus);
    return shared / (area(boundsOf(points)) + area(focus) - shared);
  };
  const exact = focus ? shapes.filter((shape) => fit(shape) > 0.9) : [];
  const names = focus ? exact.map(([, name]) => name) : subjects;
  // A neighbouring label's outcome would be taken for that of the label in focus.
  const [label] = exact.filter(([kind]) => kind === "label").sort((a, b) => fit(b) - fit(a));
  const isNeighbour = (shape) => label && shape[0] === "label" && shape !== label;
  const isOnFocus = (shape) => !isNeighbour(shape) && fit(shape) > (names.includes(shape[1]) ? 0.1 : 0.5);
  const matters = focus ? isOnFocus : ([, name]) => names.includes(name);
  return shapes.some(matters) ? shapes.filter(matters) : shapes;
}

/** A key to the kinds of shape that the panels can show at any threshold. */
function outcomeLegend(panels, detailed = false) {
  const seen = new Set();
  for (const shape of panels.flatMap((panel) => drawingOf(panel)?.shapes ?? [])) {
    const [kind, , points, , matched] = shape;
    if (!points.length) continue;
    if (isWrongArea(shape)) seen.add("area");
    else if ((matched ?? null) === null) seen.add(kind);
    else if (kind === "label") seen.add("found").add("missed");
    else if (!matched || detailed) seen.add(matched ? "prediction" : "false");
  }
  const key = (outcome) =>
    svg(
      "svg",
      { class: "key", width: 24, height: 16, "aria-hidden": "true" },
      svg("rect", { ...rectangle([4, 4, 16, 8]), class: `shape ${outcome}` }),
    );
  const entries = Object.entries(OUTCOMES).filter(([outcome]) => seen.has(outcome));
  return entries.length
    ? html(
        "ul",
        { class: "legend" },
        entries.map(([outcome, name]) => html("li", {}, key(outcome), name)),
      )
    : null;
}
