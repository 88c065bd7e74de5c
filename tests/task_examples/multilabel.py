import numpy as np
from scipy.special import expit

from tests.task_examples import NAMES, SAMPLES, Example, write_images, write_table

CLASSES = ("road", "river", "forest", "field")


def write(folder):
    random = np.random.default_rng(0)
    metadata, truth = write_images(folder), (random.random((len(CLASSES), SAMPLES)) < 0.35).astype(int)

    def table(name, values):
        return write_table(folder / f"{name}.csv", {"file_name": NAMES, **dict(zip(CLASSES, values, strict=True))})

    weak, strong = (
        table(name, expit(random.normal(skill * (truth - 0.5)))) for name, skill in (("weak", 1), ("strong", 3))
    )
    return Example({"data": table("labels", truth), "metadata": metadata}, weak, strong)
