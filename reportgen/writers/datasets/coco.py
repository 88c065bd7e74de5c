"""COCO JSON, with each image and annotation copied from the original files, whatever fields it has."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import msgspec

from reportgen.readers.datasets.layouts.coco import plain_id
from reportgen.system.documents import read_json
from reportgen.writers.datasets.folder import Folder
from reportgen.writers.datasets.plan import Placed, Plan

Entry = dict[str, Any]
_ROBOFLOW = "_annotations.coco.json"


@dataclass(eq=False)
class _File:
    content: Entry
    category_ids: dict[object, object] = field(default_factory=dict)  # what each of its own becomes

    @cached_property
    def annotations(self) -> dict[int | str, list[Entry]]:
        by_image = defaultdict(list)
        for annotation in self.content.get("annotations") or ():
            by_image[plain_id(annotation["image_id"])].append(annotation)
        return by_image


class _Ids:
    """Ids for one new file. Each original counts its own, so an id is kept unless another's has taken it."""

    def __init__(self, used: Iterator[Any]) -> None:
        self._spare = count(max((number for number in map(plain_id, used) if isinstance(number, int)), default=0) + 1)
        self._owners: dict[object, _File] = {}
        self._replaced: dict[tuple[_File, object], int] = {}

    def of(self, file: _File, written: Any) -> Any:
        own = plain_id(written)
        if self._owners.setdefault(own, file) is file:
            return written
        if (file, own) not in self._replaced:
            self._replaced[file, own] = next(self._spare)
        return self._replaced[file, own]

    @property
    def any_replaced(self) -> bool:
        return bool(self._replaced)


def write(plan: Plan, folder: Folder) -> None:
    paths = [path for path in plan.dataset.files if path.suffix.lower() == ".json"]
    files = [_File(read_json(path)) for path in paths]
    categories = _shared_categories(files)
    entries = [(file, image) for file in files for image in file.content["images"]]
    positions, old_splits = (plan.dataset.samples[name].to_list() for name in ("position", "split"))
    for split in plan.present:
        # Those that stay come first, and so keep their ids.
        placed = sorted(plan.placed(split), key=lambda one: old_splits[one.sample] != split)
        originals = (entries[positions[one.sample]] for one in placed)
        members = [(one, file, image) for one, (file, image) in zip(placed, originals, strict=True)]
        content = _content(members, files, folder)
        images, labels = split, f"annotations/instances_{split}.json"
        if paths[0].name == _ROBOFLOW:
            images = "valid" if split == "val" else split
            labels = f"{images}/{_ROBOFLOW}"
        folder.write(labels, msgspec.json.encode(content | categories))
        for one in placed:
            folder.image(f"{images}/{one.name}", one.image)


def _content(members: list[tuple[Placed, _File, Entry]], files: list[_File], folder: Folder) -> Entry:
    def ids(part: str, name: str) -> _Ids:
        return _Ids(entry.get(name) for file in files for entry in file.content.get(part) or ())

    image_ids, annotation_ids, video_ids = ids("images", "id"), ids("annotations", "id"), ids("images", "video_id")
    images, annotations, videos = [], [], {}
    for one, file, original in members:
        image = original | {"id": image_ids.of(file, original["id"]), "file_name": one.name}
        if original.get("video_id") is not None:
            image["video_id"] = videos[file, plain_id(original["video_id"])] = video_ids.of(file, original["video_id"])
        images.append(image)
        for written in file.annotations.get(plain_id(original["id"]), ()):
            annotation = written | {"image_id": image["id"]}
            if "id" in written:
                annotation["id"] = annotation_ids.of(file, written["id"])
            if "category_id" in written:
                annotation["category_id"] = file.category_ids.get(
                    plain_id(written["category_id"]), written["category_id"]
                )
            if "video_id" in written and "video_id" in image:
                annotation["video_id"] = image["video_id"]
            annotations.append(annotation)
    if image_ids.any_replaced:
        folder.note("Images that moved to a file in which their id was taken have a new id.")
    content = members[0][1].content | {"images": images, "annotations": annotations}
    if "videos" in content:
        listed = ((file, video) for file in files for video in file.content.get("videos") or ())
        found = ((video, videos.get((file, plain_id(video.get("id"))))) for file, video in listed)
        content["videos"] = [video | {"id": number} for video, number in found if number is not None]
    return content


def _shared_categories(files: list[_File]) -> Entry:
    """Every file gets the same list. Where the originals number their categories differently, names decide."""
    shared: list[Entry] = []
    for file in files:
        by_name = {str(category.get("name")).strip(): category["id"] for category in shared}
        by_id = {plain_id(category["id"]): str(category.get("name")).strip() for category in shared}
        own = file.content.get("categories") or ()
        spare = count(
            max((n for n in (*by_id, *(plain_id(c["id"]) for c in own)) if isinstance(n, int)), default=0) + 1
        )
        for category in own:
            number, name = plain_id(category["id"]), str(category.get("name")).strip()
            if by_id.get(number) == name:
                continue
            if name in by_name:
                file.category_ids[number] = by_name[name]
            else:
                file.category_ids[number] = next(spare) if number in by_id else category["id"]
                shared.append(category | {"id": file.category_ids[number]})
    return {"categories": shared}
