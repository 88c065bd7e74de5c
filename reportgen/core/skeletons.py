"""What the keypoints of a class are called, how they are joined, and which mirror each other."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from msgspec import Struct

_OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l"}
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_COCO_PAIRS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_COCO_NAMES = ("nose", *(f"{side}_{part}" for part in _COCO_PAIRS for side in ("left", "right")))
_COCO_LINKS = (
    *((0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 5), (4, 6)),  # head
    *((5, 6), (5, 11), (6, 12), (11, 12)),  # trunk
    *((5, 7), (7, 9), (6, 8), (8, 10), (11, 13), (13, 15), (12, 14), (14, 16)),  # limbs
)


class Skeleton(Struct, frozen=True):
    """Points count from 0."""

    names: tuple[str, ...]
    links: tuple[tuple[int, int], ...]
    mirror: tuple[int, ...]  # the point that each becomes in a mirrored picture

    @property
    def is_coco(self) -> bool:
        return _is_coco(self.names)


def skeleton_of(
    count: int, names: Sequence[str] = (), links: Iterable[tuple[int, int]] = (), mirror: Sequence[int] = ()
) -> Skeleton:
    """From what a file says of `count` points. 17 without names are COCO's, unless they mirror otherwise.

    >>> skeleton_of(3, ["head", "LeftPaw", "RightPaw"]).mirror, skeleton_of(2).names, skeleton_of(17).names[16]
    ((0, 2, 1), ('point 1', 'point 2'), 'right_ankle')
    """
    unmirrored = tuple(range(count))
    is_pairing = sorted(mirror) == list(unmirrored) and all(mirror[mirror[at]] == at for at in unmirrored)
    stated = tuple(mirror) if is_pairing and tuple(mirror) != unmirrored else None
    if len(names) != count:
        is_coco = count == len(_COCO_NAMES) and stated in (None, _mirror_by_name(_COCO_NAMES))
        names = _COCO_NAMES if is_coco else [f"point {at + 1}" for at in unmirrored]
    joined = tuple(link for link in links if all(0 <= end < count for end in link))
    usual_links = _COCO_LINKS if _is_coco(tuple(names)) else ()
    return Skeleton(tuple(names), joined or usual_links, stated or _mirror_by_name(tuple(names)))


@cache
def side_of(name: str) -> int:
    """-1 for the left, 1 for the right, and 0 for a name that says neither.

    >>> [side_of(name) for name in ("left_eye", "R_Paw", "LAnkle", "tail")]
    [-1, 1, -1, 0]
    """
    return next((-1 if word[0] == "l" else 1 for word in _words(name) if word in _OTHER_SIDE), 0)


def _is_coco(names: tuple[str, ...]) -> bool:
    return list(map(_words, names)) == list(map(_words, _COCO_NAMES))


def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORDS.findall(name))


def _mirror_by_name(names: tuple[str, ...]) -> tuple[int, ...]:
    words = list(map(_words, names))
    place = {name: at for at, name in enumerate(words)}
    if len(place) < len(names):
        return tuple(range(len(names)))
    opposites = (tuple(_OTHER_SIDE.get(word, word) for word in name) for name in words)
    return tuple(place.get(opposite, at) for at, opposite in enumerate(opposites))
