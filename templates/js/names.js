// Places the names of shapes so that none overprints another.

const NAME_HEIGHT_PX = 15;
const LETTER_WIDTH_PX = 6.8;
const HIDDEN_BY_A_NAME_PX = 70;

/**
 * Greedy label placement: each name takes the first free spot around its box, off other small objects if it can, or none.
 * @param {{ box: Region, text: string, prefersBelow: boolean }[]} wanted In screen pixels, the most important first.
 * @param {number[]} room The width and height of the view.
 * @returns {(Region | undefined)[]}
 */
function placeNames(wanted, [roomWidth, roomHeight]) {
  /** @type {Region[]} */
  const taken = [];
  const small = wanted.map(({ box }) => box).filter((box) => area(box) < HIDDEN_BY_A_NAME_PX ** 2);
  return wanted.map(({ box: [x, y, width, height], text, prefersBelow }) => {
    const size = [text.length * LETTER_WIDTH_PX + 4, NAME_HEIGHT_PX];
    const [above, below] = [y - size[1] - 2, y + height + 2];
    const [first, second] = prefersBelow ? [below, above] : [above, below];
    const middle = y + (height - size[1]) / 2;
    const corners = [
      [x, first],
      [x + width - size[0], first],
      [x, second],
      [x + width - size[0], second],
      [x + width + 3, middle],
      [x - size[0] - 3, middle],
    ];
    const free = corners
      .map(([left, top]) => [clamp(left, 2, roomWidth - size[0] - 2), clamp(top, 2, roomHeight - size[1] - 2), ...size])
      .filter((candidate) => taken.every((other) => !overlap(candidate, other)));
    const spot = free.find((candidate) => small.every((box) => !overlap(candidate, box))) ?? free[0];
    if (spot) taken.push(spot);
    return spot;
  });
}
