// What a map's points stand for, and the picks that choose among them:
//   area:MAP:LAYOUT:X0:Y0:X1:Y1    near:MAP:LAYOUT:POINT    similar:MAP:POINT    region:MAP:AREA

/**
 * Mirrors `Layout` and `Map` in reportgen/core/sections.py.
 * @typedef {object} MapLayout
 * @property {number[]} x
 * @property {number[]} y
 * @property {number[]} [density]
 * @property {number[]} [anchors]
 *
 * @typedef {{name: string, size: string, score?: string, weak?: boolean}} MapArea
 *
 * @typedef {object} MapBlock
 * @property {number[]} samples
 * @property {MapLayout[]} layouts
 * @property {Region[]} [regions]
 * @property {number[]} [objects]
 * @property {MapArea[]} [areas]
 * @property {number[]} [area_codes]
 * @property {string} [likeness]
 * @property {Int8Array} [vectors] `likeness`, once it is decoded
 */

const NEAR_ON_MAP = 20;
const SIMILAR_IN_ONE_SPLIT = 12;
const SIMILAR_IN_EACH_SPLIT = 6;

/** @param {MapBlock} map */
const pointsOf = (map) => range(map.samples.length);

/**
 * @param {MapBlock} map
 * @param {number} point
 * @returns {Item}
 */
function pointItem(map, point) {
  if (map.objects) return objectItem(map.objects[point]);
  const sample = map.samples[point];
  const panel = { sample, focus: map.regions?.[point], layer: layersOf(sample).at(-1) };
  return { panels: [panel], caption: record.keys[sample] };
}

/**
 * @param {MapBlock} map
 * @param {number} point
 */
function pointName(map, point) {
  const key = record.keys[map.samples[point]];
  return map.objects ? `${classOf(map.objects[point])} in ${key}` : key;
}

/**
 * @param {MapBlock} map
 * @param {string} label
 * @param {number[]} points
 * @returns {Picked}
 */
function pickedPoints(map, label, points, unranked = false) {
  const { objects, samples } = map;
  if (objects) return { label, objects: points.map((point) => objects[point]), unranked };
  return { label, samples: points.map((point) => samples[point]), unranked };
}

/**
 * Those of the points with the smallest distances, nearest first.
 * @param {number[]} points
 * @param {Float32Array} distances
 * @param {number} count
 */
function nearestOf(points, distances, count) {
  /** @type {number[]} */
  const nearest = [];
  for (const point of points) {
    if (nearest.length === count && distances[point] >= distances[nearest[count - 1]]) continue;
    const farther = nearest.findIndex((other) => distances[other] > distances[point]);
    nearest.splice(farther < 0 ? nearest.length : farther, 0, point);
    nearest.length = Math.min(nearest.length, count);
  }
  return nearest;
}

/**
 * Squared distances from one point to every other, in the embedding and not on the picture.
 * @param {MapBlock} map
 * @param {number} point
 */
function distancesFrom(map, point) {
  if (!map.vectors) {
    const text = atob(map.likeness ?? "");
    map.vectors = new Int8Array(text.length);
    for (let at = 0; at < text.length; at++) map.vectors[at] = text.charCodeAt(at);
  }
  const { vectors } = map;
  const width = vectors.length / map.samples.length;
  const own = vectors.subarray(point * width, (point + 1) * width);
  const distances = new Float32Array(map.samples.length);
  for (let other = 0; other < distances.length; other++) {
    for (let at = 0; at < width; at++) distances[other] += (vectors[other * width + at] - own[at]) ** 2;
  }
  return distances;
}

/**
 * The most similar points in each split, so that a failure can be held against what train has.
 * They come from other images, where there are enough of those.
 * @param {MapBlock} map
 * @param {number} point
 */
function similarBySplit(map, point) {
  const distances = distancesFrom(map, point);
  const elsewhere = pointsOf(map).filter((other) => map.samples[other] !== map.samples[point]);
  const others = elsewhere.length < NEAR_ON_MAP ? pointsOf(map).filter((other) => other !== point) : elsewhere;
  const splits = columnWithId("split");
  const groups = Map.groupBy(others, (other) => splits?.codes[map.samples[other]] ?? 0);
  const count = groups.size > 1 ? SIMILAR_IN_EACH_SPLIT : SIMILAR_IN_ONE_SPLIT;
  return [...groups]
    .sort(([first], [second]) => first - second)
    .map(([code, points]) => ({
      split: groups.size > 1 ? splits?.levels[code] : "",
      points: nearestOf(points, distances, count),
    }));
}

/**
 * A pick's map and the numbers that follow its path. A link may name a map that this page lacks.
 * @param {string} pick
 * @returns {[MapBlock | undefined, number[]]}
 */
function mapPickParts(pick) {
  const [, path = "", ...numbers] = pick.split(":");
  const block = blockAt(path);
  return [block?.layouts ? block : undefined, numbers.map(Number)];
}

PICKS.area = (pick) => {
  const [map, [layout, x0, y0, x1, y1]] = mapPickParts(pick);
  if (!map?.layouts[layout]) return null;
  const { x, y } = map.layouts[layout];
  const inside = pointsOf(map).filter((at) => x[at] >= x0 && x[at] <= x1 && y[at] >= y0 && y[at] <= y1);
  const largest = [...Map.groupBy(inside, (point) => map.area_codes?.[point] ?? -1)]
    .sort(([, first], [, second]) => second.length - first.length)
    .at(0);
  const area = largest && largest[1].length > inside.length / 2 ? map.areas?.[largest[0]] : null;
  return pickedPoints(map, `Selected on the map${area ? `, mostly from “${area.name}”` : ""}`, inside, true);
};

PICKS.region = (pick) => {
  const [map, [code]] = mapPickParts(pick);
  if (!map?.areas?.[code]) return null;
  const members = pointsOf(map).filter((point) => map.area_codes?.[point] === code);
  return pickedPoints(map, `Map region: ${map.areas[code].name}`, members, true);
};

PICKS.near = (pick) => {
  const [map, [layout, point]] = mapPickParts(pick);
  if (!map?.layouts[layout] || !(point in map.samples)) return null;
  const { x, y } = map.layouts[layout];
  const distances = Float32Array.from(x, (_, at) => (x[at] - x[point]) ** 2 + (y[at] - y[point]) ** 2);
  distances[point] = -1;
  const label = `${pointName(map, point)} and its neighbours on the map`;
  return pickedPoints(map, label, nearestOf(pointsOf(map), distances, NEAR_ON_MAP + 1));
};

PICKS.similar = (pick) => {
  const [map, [point]] = mapPickParts(pick);
  if (!map?.likeness || !(point in map.samples)) return null;
  const similar = similarBySplit(map, point).flatMap(({ points }) => points);
  return pickedPoints(map, `Similar to ${pointName(map, point)}`, [point, ...similar]);
};

/**
 * The point of a map that a picture shows, or -1: its object, the tile around its focus, or its sample.
 * @param {MapBlock} map
 * @param {Panel} panel
 */
function pointOfPanel(map, { sample, object, focus }) {
  const { objects, regions } = map;
  if (objects && object !== undefined) return objects.indexOf(object);
  const own = pointsOf(map).filter((point) => map.samples[point] === sample);
  if (!focus || !(objects || regions)) return objects ? -1 : (own[0] ?? -1);
  /** @param {number} point */
  const fit = (point) => {
    const box = objects ? boxOf(objects[point]) : (regions?.[point] ?? focus);
    return overlap(box, focus) / (objects ? Math.max(area(box), area(focus)) : area(focus));
  };
  return own.filter((point) => fit(point) > (objects ? 0.8 : 0)).sort((a, b) => fit(b) - fit(a))[0] ?? -1;
}

LIGHTBOX_ACTIONS.push((panel) => {
  const matches = all("[data-map]")
    .map((root) => ({ root, map: blockAt(root.dataset.map) }))
    .filter(({ map }) => map?.likeness)
    .map(({ root, map }) => ({ root, isObject: Boolean(map.objects), point: pointOfPanel(map, panel) }))
    .filter(({ point }) => point >= 0);
  const match = matches.find(({ isObject }) => isObject) ?? matches[0];
  if (!match) return null;
  const onclick = () => {
    showSamples(`similar:${match.root.dataset.map}:${match.point}`);
    reveal(match.root);
  };
  return html("button", { onclick }, `Find similar ${match.isObject ? "object" : record.noun}s`);
});
