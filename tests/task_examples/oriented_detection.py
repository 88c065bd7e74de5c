import json

from tests.task_examples import NAMES, Example, instance_segmentation


def write(folder):
    """The instance segmentation example's diamonds, as DOTA labels and rotated predictions."""
    example = instance_segmentation.write(folder)
    truth = json.loads(example.options["data"].read_text())
    example.options["data"].unlink()
    names = {category["id"]: category["name"] for category in truth["categories"]}
    (folder / "labelTxt").mkdir()
    for row in truth["annotations"]:
        with (folder / "labelTxt" / NAMES[row["image_id"] - 1]).with_suffix(".txt").open("a") as file:
            print(*row["segmentation"][0], names[row["category_id"]], 0, file=file)
    for path in (example.weak, example.strong):
        rows = [
            {
                "image_id": NAMES[row["image_id"] - 1],
                "category_id": names[row["category_id"]],
                "score": row["score"],
                "poly": row["segmentation"][0],
            }
            for row in json.loads(path.read_text())
        ]
        path.write_text(json.dumps(rows))
    return Example(example.options | {"data": folder}, example.weak, example.strong)
