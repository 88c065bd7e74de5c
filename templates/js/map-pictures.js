// Thumbnails that stand in for a map's dots where there is room. Zooming makes room for more.

/** @typedef {{point: number, picture: any, source: Region, sharpPx: number}} Thumbnail */

const FEWEST_CROP_PX = 10; // an object that is smaller than this in the stored picture would show as a blur
const SHARP_ENOUGH_PX = 28;

/**
 * A square of a stored picture that shows a point, in that picture's own pixels.
 * @param {MapBlock} map
 * @param {number} point
 * @returns {Thumbnail | null}
 */
function thumbnailOf(map, point) {
  const focus = map.objects ? boxOf(map.objects[point]) : map.regions?.[point];
  const picture = bestPicture(map.samples[point], focus);
  if (!picture) return null;
  const { region } = picture;
  const scale = picture.width_px / region[2];
  const [x, y, width, height] = focus ?? region;
  const wanted = map.objects ? Math.max(width, height) * 1.2 + 4 / scale : Math.min(width, height);
  const side = Math.min(wanted, region[2], region[3]);
  const left = clamp(x + (width - side) / 2 - region[0], 0, region[2] - side);
  const top = clamp(y + (height - side) / 2 - region[1], 0, region[3] - side);
  const sharpPx = Math.max(width, height) * scale;
  if (sharpPx < FEWEST_CROP_PX && scale < 1) return null;
  return { point, picture, source: [left, top, side, side].map((px) => px * scale), sharpPx };
}

class MapPictures {
  /**
   * @param {MapBlock} map
   * @param {MapLayout} layout
   * @param {() => void} onLoad called when a picture that was asked for has been decoded
   */
  constructor(map, layout, onLoad) {
    this.layout = layout;
    this.onLoad = onLoad;
    /** @type {Map<object, HTMLImageElement>} */
    this.images = new Map();
    /** Sharp ones in crowded places come first, as they are the most typical. @param {Thumbnail} one */
    const merit = (one) => Math.min(one.sharpPx / SHARP_ENOUGH_PX, 1) + (layout.density?.[one.point] ?? 0) / 2;
    this.candidates = pointsOf(map)
      .filter((point) => hasPixels(map.samples[point]))
      .flatMap((point) => thumbnailOf(map, point) ?? [])
      .sort((a, b) => merit(b) - merit(a));
    /** @type {{spacing?: number, chosen?: Uint8Array | null, shown: Thumbnail[]}} */
    this.last = { shown: [] };
  }

  /**
   * Greedy Poisson-disc sampling over the whole map, so that the choice holds still while the map is moved.
   * @param {number} spacing in the layout's units
   * @param {Uint8Array | null} chosen per point
   */
  spaced(spacing, chosen) {
    if (this.last.spacing === spacing && this.last.chosen === chosen) return this.last.shown;
    const { x, y } = this.layout;
    /** @type {Map<string, number>} */
    const taken = new Map();
    const shown = this.candidates.filter(({ point }) => {
      if (chosen && !chosen[point]) return false;
      const [column, row] = [Math.floor(x[point] / spacing), Math.floor(y[point] / spacing)];
      if (taken.has(`${column} ${row}`)) return false;
      for (let step = 0; step < 9; step++) {
        const other = taken.get(`${column - 1 + (step % 3)} ${row - 1 + Math.floor(step / 3)}`);
        if (other === undefined) continue;
        if (Math.max(Math.abs(x[other] - x[point]), Math.abs(y[other] - y[point])) < spacing) return false;
      }
      taken.set(`${column} ${row}`, point);
      return true;
    });
    this.last = { spacing, chosen, shown };
    return shown;
  }

  /**
   * Draws one inside a frame of the pen's fill colour. Returns whether its picture was ready.
   * @param {CanvasRenderingContext2D} pen
   * @param {Thumbnail} thumbnail
   * @param {Region} place
   */
  draw(pen, { picture, source }, [left, top, side]) {
    let image = this.images.get(picture);
    if (!image) {
      image = html("img", { src: pictureAddress(picture), onload: this.onLoad });
      this.images.set(picture, image);
    }
    if (!image.naturalWidth) return false;
    pen.beginPath();
    pen.roundRect(left, top, side, side, 5);
    pen.stroke();
    pen.fill();
    pen.save();
    pen.beginPath();
    pen.roundRect(left + 2, top + 2, side - 4, side - 4, 3);
    pen.clip();
    pen.drawImage(image, source[0], source[1], source[2], source[3], left + 2, top + 2, side - 4, side - 4);
    pen.restore();
    return true;
  }
}
