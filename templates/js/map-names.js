// The names of a map's regions: buttons that lie over the canvas, and a list of them beside it.

const NAME_SHIFTS = [0, -0.6, 0.6, -1.15, 1.15]; // tried in turn, in heights of the name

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

class MapNames {
  /**
   * @param {string} path
   * @param {MapBlock} map
   * @param {MapLayout} layout
   * @param {HTMLElement} layer
   */
  constructor(path, map, { anchors }, layer) {
    this.names = (anchors ? areasInOrder(map) : []).map(({ area, code }) => ({
      button: layer.appendChild(areaButton(path, area, code)),
      anchor: anchors?.[code] ?? 0,
    }));
  }

  /**
   * Puts each name at its point, moved aside or hidden where an earlier one is in the way. Returns where they lie.
   * @param {(point: number) => number[]} placeOf
   * @param {number[]} room width and height
   */
  place(placeOf, [width, height]) {
    const sizes = this.names.map(({ button }) => [button.offsetWidth, button.offsetHeight]);
    /** @type {Region[]} */
    const taken = [];
    this.names.forEach(({ button, anchor }, at) => {
      const [[x, y], [across, down]] = [placeOf(anchor), sizes[at]];
      const left = clamp(x - across / 2, 3, width - across - 3);
      const tops = NAME_SHIFTS.map((shift) => clamp(y + (shift - 0.5) * down, 3, height - down - 3));
      const top = tops.find((one) => !taken.some((box) => overlap(box, [left - 2, one - 2, across + 4, down + 4])));
      const isShown = top !== undefined && x > 0 && x < width && y > 0 && y < height;
      button.style.visibility = isShown ? "" : "hidden";
      button.style.translate = isShown ? `${Math.round(left)}px ${Math.round(top)}px` : "";
      if (isShown) taken.push([left, top, across, down]);
    });
    return taken;
  }
}
