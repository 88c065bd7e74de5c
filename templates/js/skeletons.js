// The keypoints of a shape. Its joints are x, y and a side, flat; its bones are pairs of joints, flat.

const SIDES = [
  { side: -1, name: "left" },
  { side: 0, name: "middle" },
  { side: 1, name: "right" },
];

const hasSkeleton = (/** @type {Shape} */ shape) => Boolean(shape[7]?.length);

/** A path of dots, which round line ends draw at one size however far the picture is zoomed. */
const dots = (/** @type {string[]} */ places, /** @type {string} */ kind) =>
  svg("path", { class: `joints ${kind}`, d: places.map((place) => `M${place}h.01`).join("") });

/**
 * The bones, and a dot on each joint that tells left from right.
 * @param {Shape} shape
 */
function skeletonElement(shape) {
  const [joints, bones] = [shape[7] ?? [], shape[8] ?? []];
  const places = Array.from({ length: joints.length / 3 }, (_, at) => `${joints[3 * at]} ${joints[3 * at + 1]}`);
  const lines = bones.map((joint, at) => `${at % 2 ? "L" : "M"}${places[joint]}`);
  const onSide = (/** @type {number} */ side) => places.filter((_, at) => joints[3 * at + 2] === side);
  const cores = SIDES.map(({ side, name }) => dots(onSide(side), `core ${name}`));
  return svg("g", {}, svg("path", { d: lines.join("") }), dots(places, ""), ...cores);
}

/**
 * Legend entries for the sides that those shapes have.
 * @param {Shape[]} shapes
 */
function sideKeys(shapes) {
  const has = (/** @type {number} */ side) =>
    shapes.some((shape) => shape[7]?.some((value, at) => at % 3 === 2 && value === side));
  return SIDES.filter(({ side }) => side && has(side)).map(({ name }) => {
    const joint = svg("g", { class: "shape label" }, dots(["12 8"], ""), dots(["12 8"], `core ${name}`));
    return html("li", {}, svg("svg", { class: "key", width: 24, height: 16, "aria-hidden": "true" }, joint), name);
  });
}
