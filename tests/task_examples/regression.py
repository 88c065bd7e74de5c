import numpy as np

from tests.task_examples import SAMPLES, SITES, Example, write_table


def write(folder):
    random = np.random.default_rng(0)
    area, age = random.uniform(30, 120, SAMPLES).round(1), random.uniform(0, 80, SAMPLES).round(1)
    price = 3 * area - age
    data = write_table(folder / "homes.csv", {"area": area, "age": age, "site": SITES, "price": price})
    weak, strong = (
        write_table(folder / f"{name}.csv", {"row": range(SAMPLES), "prediction": random.normal(price, noise)})
        for name, noise in (("weak", 40), ("strong", 8))
    )
    return Example({"data": data, "target": "price"}, weak, strong, has_images=False)
