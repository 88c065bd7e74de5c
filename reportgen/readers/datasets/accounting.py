"""Accounts for every file below --data: it was read, is harmless, is named in the report, or stops the run."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from glob import escape
from pathlib import Path

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.settings import Settings
from reportgen.core.wording import listed
from reportgen.readers import names
from reportgen.readers.datasets import file_signs
from reportgen.readers.datasets.draft import Draft
from reportgen.readers.datasets.pairing import is_photograph
from reportgen.readers.datasets.source import Source, files_in
from reportgen.readers.datasets.unread import Judge, Verdict
from reportgen.stats.spacing import spread
from reportgen.system.git_lfs import refuse_lfs_pointer
from reportgen.system.progress import notify

_JUDGED_OF_A_GROUP = 8
_MOST_NAMED_OF_A_FOLDER = 10


def accounted(dataset: Dataset, draft: Draft, source: Source) -> Dataset:
    """The dataset with its unlisted images and unread files."""
    if source.frame is not None or (source.file and not dataset.has_images):
        return dataset
    used = _normalised([*dataset.files, *dataset.samples["path"], *(mask for _, mask in draft.masks)])
    if source.file:
        return _accounted_nearby(dataset, draft, source, used)
    root = os.path.join(source.root, "")  # noqa: PTH118  (a Path for each of many files is slow)
    paths = {name: os.path.normpath(root + name) for name in source.listing}
    own = _named_by_options(source.settings)
    spare = [name for name, path in paths.items() if path not in used and not (path + os.sep).startswith(own)]
    spare = [name for name in spare if not file_signs.is_harmless(name)]
    if not spare:
        return dataset

    unlisted = [name for name in spare if names.is_image(name) and is_photograph(name)]
    others = sorted(set(spare).difference(unlisted))
    known = _normalised(draft.passed_over)
    judged = [name for name in others if not (names.is_image(name) or source.ignores(name) or paths[name] in known)]
    told = _normalised(draft.images_left_out)
    labelled = _labelled_paths(dataset, draft) | told
    bare = [name for name in source.images if paths[name] not in labelled and is_photograph(name)]
    verdicts = dict(_verdicts(Judge(source, dataset, bare), judged))
    _refuse([name for name in judged if verdicts[name] is Verdict.LABELS], dataset, source)
    unread = _abridged(name for name in others if verdicts.get(name) is not Verdict.HARMLESS)

    log = Draft(notes=list(dataset.notes))
    log.left_out([name for name in unlisted if paths[name] not in told], "image", "that no label file or split lists")
    if unread:
        notify(f"Not read: {listed(unread)}.")
    return replace(dataset, unlisted_images=len(unlisted), unread_files=unread, notes=tuple(log.notes))


def _accounted_nearby(dataset: Dataset, draft: Draft, source: Source, used: set[str]) -> Dataset:
    """A label file may lie anywhere, so only the folders of its images and their label files are looked into."""
    images = _normalised(dataset.samples["path"])
    image_folders = {os.path.dirname(path) for path in images}  # noqa: PTH120
    unlisted = [path for folder in image_folders for path in files_in(folder) if names.is_image(path)]
    unlisted = [path for path in unlisted if path not in used and is_photograph(os.path.basename(path))]  # noqa: PTH119
    if bare := _normalised(draft.without_label_file):
        stems = {names.stem(os.path.basename(path)) for path in bare}  # noqa: PTH119
        folders = image_folders | {os.path.normpath(file.parent) for file in dataset.files}
        spare = (path for folder in sorted(folders) for path in files_in(folder) if path not in used)
        spare_names = (os.path.relpath(path, source.root).replace(os.sep, "/") for path in spare)
        sidecars = [name for name in spare_names if names.image_stem(names.base(name)) in stems]
        sidecars = [name for name in sidecars if not (names.is_image(name) or file_signs.is_harmless(name))]
        judge = Judge(source.with_only(source.file or "", images=sorted(bare)), dataset, sorted(bare))
        verdicts = _verdicts(judge, [name for name in sidecars if not source.ignores(name)])
        _refuse([name for name, verdict in verdicts if verdict is Verdict.LABELS], dataset, source)
    return replace(dataset, unlisted_images=len(unlisted))


def _normalised(paths: Iterable[str | os.PathLike[str] | None]) -> set[str]:
    return {os.path.normpath(path) for path in paths if path}


def _labelled_paths(dataset: Dataset, draft: Draft) -> set[str]:
    return _normalised(dataset.samples.filter("labelled")["path"]) - _normalised(draft.without_label_file)


def _named_by_options(settings: Settings) -> tuple[str, ...]:
    """The run's other inputs and its outputs, each ending in a separator, so that a folder covers its files."""
    inputs = (*settings.predictions, settings.model, settings.metadata, settings.embeddings, settings.hierarchy)
    others = (settings.training_log, settings.logo, settings.json, settings.markdown, settings.junit)
    folders = _absolute([*inputs, *others]) - _absolute(settings.data)
    return tuple(path + os.sep for path in folders)


def _absolute(sources: Iterable[object]) -> set[str]:
    return _normalised(Path(given).absolute() for given in sources if isinstance(given, str | os.PathLike))


def _verdicts(judge: Judge, files: list[str]) -> Iterator[tuple[str, Verdict]]:
    """Of a folder with a file for each image, a few are opened and the worst stands for all."""
    groups: defaultdict[object, list[str]] = defaultdict(list)
    for name in files:
        role = judge.labels_bare_image(name) if judge.image_of(name) else re.sub(r"\d+", "", names.base(name))
        groups[tuple(names.folders(name)), names.suffix(name), role].append(name)
    for group in groups.values():
        filled = [name for name in spread(group, 20 * _JUDGED_OF_A_GROUP) if _size(judge.source, name)]
        verdicts = map(judge.verdict, spread(filled, _JUDGED_OF_A_GROUP) or group[:1])
        try:
            worst = max(verdicts, key=lambda verdict: verdict.value)
        except InputError:  # a broken link, or no permission
            worst = Verdict.LABELS if file_signs.is_named_as_labels(group[0]) else Verdict.NAMED
        yield from ((name, worst) for name in group)


def _size(source: Source, name: str) -> int:
    path = source.root / name
    return path.stat().st_size if path.exists() else 0


def _refuse(files: list[str], dataset: Dataset, source: Source) -> None:
    if not files:
        return
    refuse_lfs_pointer(source.root / files[0])
    which = listed(files, most=3)
    patterns = _abridged(files, most=1)
    option = " ".join(f"--ignore-file '{name if '*' in name else escape(name)}'" for name in patterns[:3])
    if dataset.samples["labelled"].any() and dataset.layout != "image-folders":
        cause = f"These look like labels, but were not read with its {dataset.layout} labels: {which}."
    else:
        cause = f"These look like labels, but are empty or in no known layout: {which}."
    fix = "To score against them, give that file as --data, or convert them to COCO, YOLO or Pascal VOC."
    if any(names.suffix(name) in (".csv", ".tsv", ".txt", ".xlsx", ".parquet") for name in files):
        fix += " A table needs a header with file_name and label; --target names another column of labels."
    raise InputError(cause, f"{fix} To pass them over, add {option}.", file=source.given)


def _abridged(files: Iterable[str], most: int = _MOST_NAMED_OF_A_FOLDER) -> tuple[str, ...]:
    """Many files of one folder and type become one pattern.

    >>> _abridged(["calib/1.txt", "calib/2.txt", "notes.txt"], most=1)
    ('calib/*.txt', 'notes.txt')
    """
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for name in files:
        groups["/".join([*names.folders(name), f"*{names.suffix(name)}"])].append(name)
    # At the top, a pattern would also match the labels that were read.
    kept = (
        [pattern] if len(group) > (most if "/" in pattern else _MOST_NAMED_OF_A_FOLDER) else group
        for pattern, group in groups.items()
    )
    return tuple(name.encode(errors="replace").decode() for group in kept for name in group)
