import numpy as np
from PIL import Image

from tests.task_examples import NAMES, SITES, SIZE, Example, write_images, write_table

KINDS = ("good", "good", "good", "crack", "dent")


def write(folder):
    random = np.random.default_rng(0)
    write_images(folder)
    data, keys, masks = folder / "data", [], []
    for index, name in enumerate(NAMES):
        kind, mask = KINDS[index % len(KINDS)], np.zeros(SIZE[::-1], np.uint8)
        keys.append(f"{kind}/{name}")
        (data / "test" / kind).mkdir(parents=True, exist_ok=True)
        (folder / "images" / name).rename(data / "test" / kind / name)
        if kind != "good":
            x, y = random.integers(8, 40, size=2)
            mask[y : y + 12, x : x + 20] = 255
            (data / "ground_truth" / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(mask).save(data / "ground_truth" / kind / name.replace(".png", "_mask.png"))
        masks.append(mask)

    def maps(name, contrast):
        for key, mask in zip(keys, masks, strict=True):
            values = random.normal(90, 12) + random.normal(0, 3, mask.shape) + contrast * (mask > 0)
            (folder / name / key).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(values.clip(0, 255).astype(np.uint8)).save(folder / name / key)
        return folder / name

    metadata = write_table(folder / "metadata.csv", {"file_name": sorted(keys), "site": SITES})
    return Example({"data": data, "metadata": metadata, "task": "anomaly"}, maps("weak", 16), maps("strong", 42))
