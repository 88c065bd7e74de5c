import json

from tests.task_examples import detection


def write(folder):
    """The detection example, with the diamond inside each box as its mask."""
    example = detection.write(folder)
    for path in (example.options["data"], example.weak, example.strong):
        content = json.loads(path.read_text())
        for row in content["annotations"] if isinstance(content, dict) else content:
            x, y, width, height = row["bbox"]
            across, down = x + width / 2, y + height / 2
            row["segmentation"] = [[across, y, x + width, down, across, y + height, x, down]]
        path.write_text(json.dumps(content))
    return example
