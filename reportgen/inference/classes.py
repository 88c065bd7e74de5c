"""Names for a model's class indices."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from reportgen.core.class_ids import Basis, Numbering, numeric_ids
from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_CLASSES
from reportgen.core.model_settings import ModelSettings
from reportgen.core.model_setup import ClassSource
from reportgen.core.names import class_key
from reportgen.core.wording import counted, listed

if TYPE_CHECKING:
    from reportgen.inference.recipe import Recipe

UNUSED = "N/A"  # an index that stands for no class
_BACKGROUND = {"background", "n/a", "none"}
# By the offset from an output's index to its name
_ID_ORDER: dict[int, ClassSource] = {0: "id-order-from-0", -1: "id-order-from-1"}
_ALPHABETICAL: dict[int, ClassSource] = {0: "alphabetical-from-0", -1: "alphabetical-from-1"}


class Naming(NamedTuple):
    classes: tuple[str, ...]
    offset: int
    source: ClassSource

    @property
    def settings(self) -> ModelSettings:
        return ModelSettings(classes=self.classes, class_offset=self.offset)


@cache
def standard(name: str) -> tuple[str, ...]:
    """COCO's names by category id, or the WordNet ids of ImageNet's 1,000 classes."""
    return tuple((Path(__file__).parent / "names" / f"{name}.txt").read_text(encoding="utf-8").splitlines())


def name_of(index: int, names: Sequence[str], offset: int) -> str:
    """With no names at all, as in masks without a legend, a class goes by its number."""
    if not names:
        return str(index + offset)
    return names[index + offset] if 0 <= index + offset < len(names) else f"class {index}"


def namings(
    recipe: "Recipe", given: ModelSettings, dataset: Dataset | None, mapped: Iterable[str] = ()
) -> list[Naming]:
    """The ways in which the indices may be meant, likeliest first. `mapped` are the names in `[class_map]`."""
    count, own = recipe.class_count, recipe.defaults.classes
    offset = recipe.defaults.class_offset or 0
    if given.classes is not None:
        spare = None if count is None else count - len(given.classes)
        if spare not in (None, 0, 1) and given.class_offset is None:
            cause = f"`classes` under [inference] has {len(given.classes)} names, and the model has {count} classes."
            raise InputError(cause, "List every class of the model, in the order of its outputs.")
        skips_background = (
            recipe.counts_from_one and spare != 0 and _BACKGROUND.isdisjoint(map(class_key, given.classes[:1]))
        )
        return [Naming(given.classes, -skips_background, "configuration")]
    wanted = {*(dataset.classes if dataset else ()), *mapped}
    if count in (1000, 1001) and wanted & set(standard("imagenet")) and not wanted & set(own or ()):
        return [Naming(standard("imagenet"), 1000 - count, "imagenet")]
    if own:
        return [Naming(own, offset, "model")]
    if dataset is None or not dataset.classes:
        return [Naming(tuple(map(str, range(count or 0))), 0, "positions")]
    found = _guesses(recipe, dataset, {class_key(name) for name in wanted})
    if not found:
        cause = (
            f"The model does not name its {counted(count or 0, 'class', 'classes')}, and the dataset has "
            f"{len(dataset.classes):,} ({listed(dataset.classes)})."
        )
        raise InputError(cause, 'List the model\'s classes in reportgen.toml:\n[inference]\nclasses = ["first", ...]')
    return found


def _guesses(recipe: "Recipe", dataset: Dataset, wanted: set[str]) -> list[Naming]:
    coco_91 = Naming(standard("coco"), 0, "coco-91")
    coco_80 = Naming(tuple(name for name in coco_91.classes if name != UNUSED), 0, "coco-80")
    either = [coco_91, coco_80] if recipe.counts_from_one else [coco_80, coco_91]
    coco = {80: [coco_80], 90: [coco_91._replace(offset=1)], 91: [coco_91], None: either}.get(recipe.class_count, [])
    shared, own = len(wanted & set(map(class_key, coco_80.classes))), list(_from_the_dataset(recipe, dataset))
    return coco + own if shared > len(coco_80.classes) / 2 else own + coco if shared else own


def _from_the_dataset(recipe: "Recipe", dataset: Dataset) -> Iterator[Naming]:
    count, classes = recipe.class_count, dataset.classes
    if count and all(name.isdecimal() and int(name) < count for name in classes):
        yield Naming(tuple(map(str, range(count))), 0, "dataset-numbers")
    ids = numeric_ids(dataset, in_text=False)
    orders: dict[tuple[str, ...], dict[int, ClassSource]] = {}
    for basis, order in ((Basis.ID_ORDER, _ID_ORDER), (Basis.ALPHABETICAL, _ALPHABETICAL)):
        for skips_ignored in (False, True):
            labels = Numbering(basis, skips_ignored=skips_ignored).labels(dataset, ids)
            orders.setdefault(tuple(classes[label] for label in labels.values()), order)
    for names, order in orders.items():
        # A spare output is the background before the classes, or an untrained one after them.
        either = [-1, 0] if recipe.counts_from_one else [0, -1]
        offsets = {len(names): [0], len(names) + 1: either if recipe.counts_from_one else [], None: either}
        for offset in offsets.get(count, []):
            yield Naming(names, offset, order[offset])
    highest = max(ids, default=-1)
    if 0 <= highest < MAX_CLASSES and count in (None, highest + 1):
        names = tuple(classes[ids[number]] if number in ids else UNUSED for number in range(highest + 1))
        yield Naming(names, 0, "dataset-ids")
