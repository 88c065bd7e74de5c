"""Label Studio's brush masks: RGBA bytes in the bit-packed run lengths of the thi.ng/rle-pack library."""

import numpy as np

from reportgen.core.dataset import Mask
from reportgen.core.limits import MAX_IMAGE_PIXELS

_CHANNELS = 4
_HALF_OPAQUE = 128


def brush_pixels(packed: list[int], width: int, height: int) -> Mask:
    """Rows × columns, by the alpha channel. Raises ValueError where the runs do not fill that size.

    The header gives the number of values (32 bits), their width (5) and four widths of run length (4 each).
    Each run has a flag for "one value repeated", which of those widths it uses (2), its length, and its values.
    """
    bits = (np.unpackbits(np.frombuffer(bytes(packed), np.uint8)) + ord("0")).tobytes()
    position = 0

    def take(count: int) -> int:
        nonlocal position
        position += count
        return int(bits[position - count : position], 2)

    total, value_bits = take(32), take(5) + 1
    length_bits = [take(4) + 1 for _ in range(4)]
    if total != width * height * _CHANNELS or total > MAX_IMAGE_PIXELS * _CHANNELS:
        raise ValueError(total)
    painted = np.zeros(total, bool)
    filled = 0
    while filled < total:
        is_repeat = take(1)
        length = take(length_bits[take(2)]) + 1
        values = [take(value_bits) >= _HALF_OPAQUE for _ in range(1 if is_repeat else length)]
        painted[filled : filled + length] = values
        filled += length
    return painted[_CHANNELS - 1 :: _CHANNELS].reshape(height, width)
