// A segmenter's masks, as labelled and as predicted, painted from their run lengths (`ClassMask` in core/page.py).

/**
 * @typedef {{ role: string, size: number[], classes: string[], values: number[], lengths: number[] }} ClassMask
 */

/**
 * Hues a golden angle apart, so that a class keeps its colour in every picture and neighbours in the list differ.
 * @param {string} name
 */
function maskColour(name) {
  const position = (record.page.classes ?? []).indexOf(name) + 1;
  return `hsl(${(position * 137.5) % 360} 80% ${[55, 38, 70][position % 3]}%)`;
}

/**
 * @param {Panel} panel
 * @param {string} role
 * @returns {ClassMask | undefined}
 */
const maskFor = (panel, role) => drawingOf(panel)?.masks?.find((/** @type {ClassMask} */ mask) => mask.role === role);

/**
 * @param {ClassMask} mask
 * @param {Region} whole
 */
function maskImage({ size: [width, height], classes, values, lengths }, whole) {
  const canvas = html("canvas", { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const colours = classes.map(maskColour);
  let start = 0;
  lengths.forEach((length, run) => {
    const end = start + length;
    pen.fillStyle = colours[values[run]] ?? "transparent";
    while (start < end) {
      const inRow = Math.min(end - start, width - (start % width));
      pen.fillRect(start % width, Math.floor(start / width), inRow, 1);
      start += inRow;
    }
  });
  return svg("image", { ...rectangle(whole), class: "mask", href: canvas.toDataURL(), preserveAspectRatio: "none" });
}

/** @param {ClassMask[]} masks */
function maskLegend(masks) {
  const names = [...new Set(masks.flatMap((mask) => mask.classes))];
  const entries = names.map((name) => html("li", {}, swatch(maskColour(name)), name));
  return html("ul", { class: "legend" }, entries);
}
