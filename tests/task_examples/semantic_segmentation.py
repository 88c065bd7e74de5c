import numpy as np
from PIL import Image

from tests.task_examples import NAMES, SIZE, Example, write_images


def write(folder):
    random = np.random.default_rng(0)
    metadata = write_images(folder / "data")
    (folder / "data/classes.txt").write_text("ground\ncar\nbus\nvan\n")
    objects = {name: [(random.integers(1, 4), left, random.integers(8, 24)) for left in (8, 56)] for name in NAMES}

    def masks(name, error_rate, shift_px):
        (folder / name).mkdir()
        for image, placed in objects.items():
            mask = np.zeros(SIZE[::-1], np.uint8)
            for label, *corner in placed:
                x, y = random.normal(corner, shift_px).round().clip(0).astype(int)
                mask[y : y + 24, x : x + 28] = label % 3 + 1 if random.random() < error_rate else label
            Image.fromarray(mask).save(folder / name / image)
        return folder / name

    masks("data/masks", 0, 0)
    return Example({"data": folder / "data", "metadata": metadata}, masks("weak", 0.3, 2), masks("strong", 0.05, 0.3))
