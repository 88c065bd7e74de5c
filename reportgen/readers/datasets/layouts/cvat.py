"""CVAT XML: images with their shapes, or video tracks with a shape for each frame."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_IMAGE_PIXELS, MAX_VIDEO_FRAMES
from reportgen.imaging.boxes import box_between
from reportgen.imaging.run_lengths import alternating
from reportgen.readers import names
from reportgen.readers.datasets import outlines
from reportgen.readers.datasets.absolute_paths import AbsolutePaths
from reportgen.readers.datasets.draft import Draft, Sample, Shape
from reportgen.readers.datasets.fields import is_true, number, size_in
from reportgen.readers.datasets.image_files import ImageFinder
from reportgen.readers.datasets.source import Source
from reportgen.readers.datasets.split_files import splits_of_files
from reportgen.system.documents import read_xml

_ROOT = re.compile(rb".{0,2000}?<annotations[\s>]", re.DOTALL)
_MOST_FILES = 50
_SKIPPED = {"points": "point set"}


class _Video(NamedTuple):
    name: str
    split: str
    task: Element
    frames: range
    tracks: list[Element]


def find(source: Source) -> list[str]:
    files = source.offered(".xml")
    # Past the first few, XML files are those of Pascal VOC.
    return [
        name
        for name in sorted(files, key=lambda name: name.count("/"))[:_MOST_FILES]
        if _ROOT.match(source.glimpse(name))
    ]


def read(source: Source, files: list[str]) -> Draft:
    draft = Draft(listed_in_order=True)
    for name, split in splits_of_files(draft, source, files).items():
        path = source.root / name
        root = read_xml(path)
        draft.files.append(path)
        for label in root.iterfind("meta/*/labels/label"):
            if (class_name := label.findtext("name")) and label.find("parent") is None:  # else a skeleton's point
                draft.label(class_name)
                draft.classes_declared = True
        _add_images(draft, source, root, path, split)
        if root.find("image") is None:
            _add_videos(draft, source, root, path, split)
    return draft


def _subset(written: str | None, default: str) -> str:
    return default if not written or written == "default" else names.split_named(written) or written


def _add_images(draft: Draft, source: Source, root: Element, path: Path, split: str) -> None:
    finders: dict[str, ImageFinder] = {}
    videos = {
        task.findtext("id"): task.findtext("name")
        for task in root.iterfind("meta//task")
        if task.findtext("mode") == "interpolation"
    }
    absolute = AbsolutePaths(image.get("name", "") for image in root.iterfind("image"))
    for image in root.iterfind("image"):
        name, subset = image.get("name") or f"frame_{image.get('id')}", image.get("subset")
        own_split = _subset(subset, split)
        finder = finders[own_split] = finders.get(own_split) or ImageFinder(source, path.parent, own_split)
        file, name = absolute.find(name, finder, below=subset), absolute.shortened(name)
        sample = Sample(names.key_with_suffix(name, file), own_split, file, id=image.get("id"))
        sample.width, sample.height = size_in(image.get("width")), size_in(image.get("height"))
        sample.group = videos.get(image.get("task_id") or next(iter(videos), None))
        index = draft.add(sample)
        for shape in image:
            _add_shape(draft, index, shape, shape, path)


def _add_videos(draft: Draft, source: Source, root: Element, path: Path, split: str) -> None:
    """In a project, the videos of one subset number their frames one after another."""
    tasks = root.findall("meta/project/tasks/task") or root.findall("meta/*")[:1] or [root]
    offsets: Counter[str | None] = Counter()
    ids = [task.findtext("id") for task in tasks]
    if len(tasks) > 1 and any(track.get("task_id", "") not in ids for track in root.iterfind("track")):
        cause = "It holds several videos, and tracks that belong to none of them."
        raise InputError(cause, 'Export the project as "CVAT for images", or each task on its own.', file=path)
    for task, task_id in zip(tasks, ids, strict=True):
        tracks = [track for track in root.iterfind("track") if len(tasks) == 1 or track.get("task_id") == task_id]
        subset = task.findtext("subset")
        frames = _declared_frames(task, offsets[subset], path)
        offsets[subset] = frames.start + frames.step * len(frames)
        if len(draft.samples) + len(frames) > MAX_VIDEO_FRAMES:
            raise InputError(f"It has over {MAX_VIDEO_FRAMES:,} frames.", "Export it in parts.", file=path)
        video = names.key_of(task.findtext("name") or root.findtext("meta/source") or path.stem)
        _add_video(draft, source, _Video(video, _subset(subset, split), task, frames, tracks), path)


def _add_video(draft: Draft, source: Source, video: _Video, path: Path) -> None:
    name, split, task, frames, tracks = video
    shapes = [(_frame(shape.get("frame"), path), shape, track) for track in tracks for shape in track]
    finder = ImageFinder(source, path.parent, split)
    drawn = {frame for frame, _, _ in shapes}
    stems = {frame: f"frame_{frame:06}" for frame in drawn.union(frames)}
    found = {frame: finder.find(stem, below=task.findtext("subset") or "default") for frame, stem in stems.items()}
    width, height = (size_in(task.findtext(f"original_size/{side}")) for side in ("width", "height"))
    exported = any(found.values())
    samples = {
        frame: draft.add(Sample(names.key_with_suffix(stems[frame], file), split, file, width, height, group=name))
        for frame, file in sorted(found.items())
        if file or frame in drawn or not exported
    }
    draft.left_out([stems[frame] for frame in sorted(found.keys() - samples)], "frame", "with no shapes and no file")
    for frame, shape, track in shapes:
        if shape.get("outside") != "1":
            _add_shape(draft, samples[frame], shape, track, path)


def _frame(text: str | None, path: Path) -> int:
    if not re.fullmatch("[0-9]{1,9}", text or ""):
        raise InputError(f'"{text}" is not a frame number.', "Correct it.", file=path)
    return int(text or 0)


def _declared_frames(task: Element, offset: int, path: Path) -> range:
    if not task.findtext("stop_frame"):
        return range(offset, offset)
    start, stop = (offset + _frame(task.findtext(tag) or "0", path) for tag in ("start_frame", "stop_frame"))
    step = re.search("step=([1-9][0-9]{0,8})", task.findtext("frame_filter") or "")
    return range(start, stop + 1, int(step[1]) if step else 1)


def _add_shape(draft: Draft, sample: int, element: Element, owner: Element, path: Path) -> None:
    """`owner` has the label and the group: the shape itself, or its track."""
    place = f"<{element.tag}> in {draft.samples[sample].key}"

    def values(*attributes: str) -> list[float]:
        return [number(element.get(attribute), attribute, path, place) for attribute in attributes]

    def series(attribute: str) -> list[float]:
        return [number(text, attribute, path, place) for text in re.findall(r"[^,;\s]+", element.get(attribute, ""))]

    if element.tag not in ("box", "polygon", "ellipse", "mask", "tag"):
        draft.skipped[_SKIPPED.get(element.tag, element.tag)] += 1
        return
    if not (name := owner.get("label")):
        draft.fault("shapes with no label (left out)", sample)
        return
    flags = {a.get("name") for a in element.iterfind("attribute") if is_true(a.text)}
    label, degrees = draft.label(name), values("rotation")[0] if element.get("rotation") else 0
    match element.tag:
        case "tag":
            draft.tags.append((sample, label))
            return
        case "box":
            shape = outlines.rotated_box(sample, label, box_between(*values("xtl", "ytl", "xbr", "ybr")), degrees)
        case "polygon":
            shape = outlines.polygon(sample, label, series("points"))
        case "ellipse":
            cx, cy, rx, ry = values("cx", "cy", "rx", "ry")
            shape = outlines.polygon(sample, label, outlines.ellipse(cx, cy, rx, ry, degrees))
        case _:
            shape = _mask(draft, sample, label, series("rle"), values("left", "top", "width", "height"))
    shape.crowd, shape.difficult = bool(flags & {"is_crowd", "iscrowd"}), "difficult" in flags
    shape.group = None if owner.get("group_id") in ("", "0") else owner.get("group_id")
    draft.shapes.append(shape)


def _mask(draft: Draft, sample: int, label: int, runs: list[float], box: list[float]) -> Shape:
    """CVAT's runs go along the rows of the mask's own box, starting with background."""
    whole = all(value >= 0 and value.is_integer() for value in (*runs, *box))
    if not whole or not 0 < sum(runs) == box[2] * box[3] <= MAX_IMAGE_PIXELS:
        return Shape(sample, label, box, segmentation=outlines.UNREADABLE)
    crop = alternating(np.array(runs, int)).reshape(int(box[3]), int(box[2]))
    return outlines.cropped_mask(draft, sample, label, crop, box[0], box[1])
