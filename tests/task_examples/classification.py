import numpy as np
from scipy.special import softmax

from tests.task_examples import NAMES, SAMPLES, Example, write_images, write_table

CLASSES = np.array(["cat", "dog", "fox"])


def write(folder):
    random = np.random.default_rng(0)
    metadata, truth = write_images(folder), np.arange(SAMPLES) % len(CLASSES)
    data = write_table(folder / "labels.csv", {"file_name": NAMES, "label": CLASSES[truth]})

    def predictions(name, skill):
        scores = softmax(random.normal(skill * np.eye(len(CLASSES))[truth]), axis=1)
        return write_table(folder / f"{name}.csv", {"file_name": NAMES, **dict(zip(CLASSES, scores.T, strict=True))})

    return Example({"data": data, "metadata": metadata}, predictions("weak", 0.8), predictions("strong", 2.6))
