"""Real pages of every kind, from the tasks' small examples. Each is made once, when it is first asked for."""

import json
from functools import cache
from importlib import import_module

import pytest

import reportgen
from tests.task_examples import NAMES


class Pages:
    def __init__(self, folder):
        self._folder = folder
        self.example, self.report = cache(self._example), cache(self._report)

    def _example(self, task):
        (folder := self._folder / task).mkdir()
        example = import_module(f"tests.task_examples.{task}").write(folder)
        if task in ("detection", "instance_segmentation"):
            _add_background_detections(example.weak)
        return example

    def _report(self, task, version="weak"):
        example = self.example(task)
        options = {"task": task.replace("_", "-"), "resamples": 100, "no_map": True} | example.options
        return reportgen.evaluate(**options, predictions=getattr(example, version), name=version)

    def diff(self, task, old="strong", new="weak", **options):
        return reportgen.diff(self.report(task, old), self.report(task, new), **options)

    def saved(self, output):
        path = self._folder / f"page-{len(list(self._folder.glob('*.html')))}.html"
        output.save(path)
        return path


def _add_background_detections(path):
    detections = json.loads(path.read_text())
    corner = {"bbox": [38, 50, 12, 12], "segmentation": [[38, 50, 50, 50, 50, 62]]}
    fields = {name: value for name, value in corner.items() if name in detections[0]}
    detections += [
        {"image_id": at + 1, "category_id": 1, "score": 0.2 + at / 30, **fields} for at in range(len(NAMES) // 3)
    ]
    path.write_text(json.dumps(detections))


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    return Pages(tmp_path_factory.mktemp("pages"))
