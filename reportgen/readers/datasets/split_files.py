"""Which split each of several label files or image lists stands for."""

from reportgen.core.dataset import SPLITS, UNSPLIT
from reportgen.readers.datasets import names
from reportgen.readers.datasets.draft import Draft
from reportgen.readers.datasets.source import Source


def splits_of_files(draft: Draft, source: Source, files: list[str]) -> dict[str, str]:
    """The plainest name gets each split. Files that would repeat those samples are left out, with a note."""
    chosen: dict[str, str] = {}
    for name in sorted(files, key=lambda name: ("image_info" in name, len(name), name)):
        split = source.split_of(name)
        split = split if split != UNSPLIT else names.split_mentioned(names.base(name)) or UNSPLIT
        if split == UNSPLIT and len(files) > 1:
            split = names.stem(name).split("/")[-1].removeprefix("instances_")
        chosen.setdefault(split, name)
    if chosen.keys() >= {"train", "val"}:
        chosen = {split: name for split, name in chosen.items() if split in SPLITS}
    used = set(chosen.values())
    draft.left_out([name for name in files if name not in used], "file", "since other files give the splits")
    return {name: split for split, name in sorted(chosen.items(), key=lambda item: item[1])}
