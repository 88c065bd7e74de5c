"""Images with no label files: in a folder for each class, or not labelled at all."""

from reportgen.core.dataset import UNSPLIT
from reportgen.core.kinds import Kind, asked_kind
from reportgen.core.wording import counted
from reportgen.readers import names
from reportgen.readers.datasets.draft import Draft, Sample
from reportgen.readers.datasets.source import Source
from reportgen.readers.datasets.unsupported import refuse_class_lists, refuse_unread_labels


def find(source: Source) -> list[str]:
    return source.images if source.is_folder else []


def read(source: Source, files: list[str]) -> Draft:
    refuse_unread_labels(source, "annotation")
    depth = _depth_of_classes(files)
    draft = Draft(kind=Kind.ONE_CLASS)
    folders = {}
    for name in files:
        parts = name.split("/")
        above = parts[: min(depth, len(parts) - 1)]
        split = source.split_of("/".join([*above, ""]))
        split = above[-1] if split == UNSPLIT and above and not names.is_structural(above[-1]) else split
        index = draft.add(Sample("/".join(parts[len(above) :]), split, str(source.root / name), labelled=False))
        if len(parts) > depth + 1 and parts[depth] != "no_label":  # where Datumaro and CVAT put unlabelled images
            folders[index] = parts[depth]
    asked = asked_kind(source.settings.task)
    if (asked and not asked.has_sample_classes) or len(set(folders.values())) < (1 if asked else 2):
        refuse_unread_labels(source, r"instances|coco|label.*\.(json|xml|csv)")
        refuse_class_lists(source)
        draft.kind = asked or Kind.BOXES
        draft.notes.append("No labels were found, so nothing is scored.")
        return draft
    for index, folder in folders.items():
        draft.samples[index].labelled = True
        draft.tags.append((index, draft.label(folder)))
    if loose := len(files) - len(folders):
        draft.notes.append(f"Not scored, for lying in no class's folder: {counted(loose, 'image')}.")
    return draft


def _depth_of_classes(files: list[str]) -> int:
    """How many levels of `images` and split folders lie on top. One class called "train" does not make a level."""
    paths = {tuple(names.folders(name)) for name in files}
    depth = 0
    while level := {path[depth] for path in paths if len(path) > depth}:
        if not all(map(names.is_structural, level)) and len({*filter(None, map(names.split_named, level))}) < 2:
            break
        depth += 1
    return depth
