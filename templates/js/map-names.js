// The names of a map's regions: buttons that lie over the canvas, and a list of them beside it.

const MOST_NAMES_WITH_FACTS = 12; // with more, sizes and scores are left to the list
const NAME_CELL_PX = 18;
const FARTHEST_NAME_PX = 100;
// Where a name may go, from its point: rings of twelve directions, wider than they are tall.
const NAME_OFFSETS = [0, 22, 44, 66, 88, 110].flatMap((reach) =>
  range(reach ? 12 : 1).map((turn) =>
    [1.4 * Math.cos((turn * Math.PI) / 6), Math.sin((turn * Math.PI) / 6)].map((by) => by * reach),
  ),
);

/**
 * @param {string} path
 * @param {MapArea} area
 * @param {number} code
 */
function areaButton(path, { name, size, score, weak }, code) {
  const pick = `region:${path}:${code}`;
  const onclick = () => choose({ ...NO_SELECTION, pick: state.pick === pick ? "" : pick });
  const facts = html("small", {}, size, score ? " · " : "", html("span", {}, score));
  return html("button", { class: `area ${weak ? "weak" : ""}`, title: name, onclick }, html("b", {}, name), facts);
}

/**
 * Weak regions first, then by size.
 * @param {MapBlock} map
 */
const areasInOrder = ({ areas = [] }) =>
  areas.map((area, code) => ({ area, code })).sort((a, b) => Number(b.area.weak ?? 0) - Number(a.area.weak ?? 0));

/**
 * The share of a box that lies over dots.
 * @param {Set<number>} dotted cells of the canvas, as from `cellAt`
 * @param {Region} box
 */
function dottedShare(dotted, [left, top, width, height]) {
  let [covered, cells] = [0, 0];
  for (let x = left; x <= left + width; x += NAME_CELL_PX) {
    for (let y = top; y <= top + height; y += NAME_CELL_PX, cells++) covered += Number(dotted.has(cellAt(x, y)));
  }
  return covered / cells;
}

/**
 * @param {number} x
 * @param {number} y
 */
const cellAt = (x, y) => Math.round(x / NAME_CELL_PX) * 1000 + Math.round(y / NAME_CELL_PX);

class MapNames {
  /**
   * @param {string} path
   * @param {MapBlock} map
   * @param {MapLayout} layout
   * @param {HTMLElement} layer
   */
  constructor(path, map, { anchors }, layer) {
    layer.classList.toggle("brief", (map.areas?.length ?? 0) > MOST_NAMES_WITH_FACTS);
    const stride = Math.ceil(map.samples.length / 5000);
    this.points = pointsOf(map).filter((point) => point % stride === 0);
    this.names = (anchors ? areasInOrder(map) : []).map(({ area, code }) => ({
      button: layer.appendChild(areaButton(path, area, code)),
      anchor: anchors?.[code] ?? 0,
      offset: NAME_OFFSETS[0],
    }));
  }

  /**
   * Greedy label placement: each name goes near its point, where it hides the fewest dots and no earlier name.
   * Returns the box of each that found room, and its point's place.
   * @param {(point: number) => number[]} placeOf
   * @param {number[]} room width and height
   * @param {boolean} isMoving whether names should rather stay where they were, so as not to jitter
   */
  place(placeOf, [width, height], isMoving) {
    if (!this.names.length) return [];
    const sizes = this.names.map(({ button }) => [button.offsetWidth, button.offsetHeight]);
    /** @param {number[]} place */
    const isInView = ([x, y]) => x > 0 && x < width && y > 0 && y < height;
    const dotted = new Set(
      this.points
        .map(placeOf)
        .filter(isInView)
        .map(([x, y]) => cellAt(x, y)),
    );
    const anchors = this.names.map(({ anchor }) => placeOf(anchor));
    /** @type {{box: Region, anchor: number[]}[]} */
    const placed = [];
    this.names.forEach((name, at) => {
      const [[x, y], [across, down]] = [anchors[at], sizes[at]];
      const choices = (isInView([x, y]) ? NAME_OFFSETS : []).flatMap((offset) => {
        const left = clamp(x + offset[0] - across / 2, 3, width - across - 3);
        const top = clamp(y + offset[1] - down / 2, 3, height - down - 3);
        const box = [Math.round(left), Math.round(top), across, down];
        if (placed.some((other) => overlap(other.box, [left - 3, top - 3, across + 6, down + 6]))) return [];
        const hidden = anchors.filter((other, n) => n !== at && overlap(box, [...other, 1, 1])).length;
        const distance = Math.hypot(offset[0] / 1.4, offset[1]) / FARTHEST_NAME_PX;
        const stays = offset === name.offset && isMoving ? 0.3 : 0;
        return [{ box, offset, cost: 3 * dottedShare(dotted, box) + 0.55 * distance + hidden - stays }];
      });
      const best = choices.sort((a, b) => a.cost - b.cost).at(0);
      name.button.style.visibility = best ? "" : "hidden";
      if (!best) return;
      name.offset = best.offset;
      name.button.style.translate = `${best.box[0]}px ${best.box[1]}px`;
      placed.push({ box: best.box, anchor: [x, y] });
    });
    return placed;
  }
}
