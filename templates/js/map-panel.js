// Beside a map: what is selected, by name and in pictures; or, while nothing is, its regions.

const PANEL_PICTURES = 12;

/** @param {Item} item */
const hasPicture = ({ panels: [{ sample, focus }] }) => {
  const picture = bestPicture(sample, focus);
  if (!picture || !focus) return Boolean(picture);
  const scale = picture.width_px / picture.region[2];
  return scale > 0.25 || Math.max(focus[2], focus[3]) * scale >= FEWEST_CROP_PX;
};

/**
 * @param {string} path
 * @param {MapBlock} map
 */
function regionList(path, map) {
  const entries = areasInOrder(map).map(({ area, code }) => html("li", {}, areaButton(path, area, code)));
  return entries.length ? [html("h4", {}, "Regions"), html("ul", { class: "regions" }, entries)] : [];
}

/**
 * A row of pictures for each split. Those that the file has no picture of are named, since they are no less similar.
 * @param {MapBlock} map
 * @param {number} point
 */
function similarPictures(map, point) {
  const own = { heading: "This one", points: [point] };
  const groups = similarBySplit(map, point).map(({ split, points }) => ({
    heading: split ? `Most similar in ${split}` : "Most similar",
    points,
  }));
  return [own, ...groups].flatMap(({ heading, points }) => {
    const items = points.map((one) => pointItem(map, one));
    const unpictured = points.filter((_, at) => !hasPicture(items[at])).map((one) => pointName(map, one));
    return [
      html("h4", {}, heading),
      itemGrid(items.filter(hasPicture), 0, PANEL_PICTURES),
      unpictured.length > 0 && html("p", { class: "small" }, `No picture in this file: ${unpictured.join(", ")}`),
    ];
  });
}

/**
 * @param {{samples: number[], objects?: number[] | null}} chosen
 * @returns {Item[]}
 */
function firstPictures({ samples, objects }) {
  /** @type {Item[]} */
  const items = [];
  for (const one of objects ?? samples) {
    if (!hasPixels(objects ? record.objects.sample[one] : one)) continue;
    const item = objects ? objectItem(one) : { panels: [{ sample: one, layer: layersOf(one).at(-1) }] };
    if (hasPicture(item) && items.push(item) === PANEL_PICTURES) break;
  }
  return items;
}

/**
 * @param {string} path
 * @param {MapBlock} map
 * @param {{label?: string, samples: number[], objects?: number[] | null} | null} chosen
 */
function mapPanel(path, map, chosen) {
  if (!chosen) return regionList(path, map);
  const filters = state.columns.map((id, at) => `${columnWithId(id)?.name ?? id}: ${state.levels[at]}`);
  const name = [chosen.label, ...filters, state.search && `“${state.search}”`].filter(Boolean).join(", ");
  const count = chosen.objects ? counted(chosen.objects.length, "object") : counted(chosen.samples.length, record.noun);
  const [kind, pickedPath, number] = state.pick.split(":");
  const isOwnPick = pickedPath === path && !filters.length && !state.search;
  const score = isOwnPick && kind === "region" ? map.areas?.[+number]?.score : "";
  const heading = [
    html("h4", { class: "name" }, name),
    html("p", { class: "small" }, html("b", {}, `${count} selected`), score ? ` · ${score}` : ""),
    html(
      "div",
      { class: "toolbar" },
      html("button", { onclick: () => showSamples() }, "Open in the explorer"),
      html("button", { onclick: () => choose(NO_SELECTION) }, "Clear"),
    ),
  ];
  if (isOwnPick && kind === "similar" && chosen.label) return [...heading, ...similarPictures(map, +number)];
  const items = firstPictures(chosen);
  if (!items.length) return [...heading, ...regionList(path, map)];
  const isPart = items.length < (chosen.objects ?? chosen.samples).length;
  const order =
    isPart && html("p", { class: "small" }, `The first ${items.length} with a picture, as in the explorer.`);
  return [...heading, itemGrid(items, 0, items.length), order];
}
