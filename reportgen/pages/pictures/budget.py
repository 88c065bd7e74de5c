"""The one size budget: how much room a page leaves for pictures, and what is given that room."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.core.page import Album, Drawing, Page, Picture
from reportgen.record.script_elements import Part

_MARKUP_BYTES = 8000  # the parts' tags and the manifest, without class names
_DRAWING_SHARE = 0.5  # the most of the room that shapes may take
_THUMBNAIL_SHARE = 0.4  # of the room that the essential pictures leave


def size_budget(page: Page, max_size: int | None) -> int:
    """By default 10 MB up to 10,000 samples, rising to 25 MB at 50,000."""
    return max_size or int(np.interp(len(page.samples.keys), [10_000, 50_000], [10e6, 25e6]))


def room_left(budget: int, html: str, parts: Mapping[str, Part], *, classes: Iterable[str] = ()) -> int:
    """The bytes that remain for an album. `classes` are those that a report's manifest will name."""
    names = 3 * sum(len(name.encode()) + 12 for name in classes)
    return budget - len(html.encode()) - sum(len(part.text) for part in parts.values()) - _MARKUP_BYTES - names


@dataclass(frozen=True)
class Candidates:
    """What a page would show if it had room, each with the most wanted first. The functions run only as needed."""

    essential: Sequence[Picture] = ()  # for galleries and findings
    drawings: tuple[Drawing, ...] = ()
    others: Callable[[], Iterable[Picture]] = tuple
    thumbnails: Callable[[Sequence[Picture]], Iterable[Picture]] = lambda chosen: ()  # to go with those pictures

    @property
    def essential_bytes(self) -> int:
        return _cost(self.essential) + self._drawings_bytes

    def within(self, room: int) -> Album:
        """Shapes, then the essential pictures, then a share for thumbnails, then the others, then more thumbnails."""
        drawings, drawings_bytes = self._drawings_within(room * _DRAWING_SHARE)
        room -= drawings_bytes
        # A picture that has lost its shapes would look like one with no labels.
        undrawn = {drawing.sample for drawing in self.drawings} - {drawing.sample for drawing in drawings}
        pictures = list(_while_room((one for one in self.essential if one.sample not in undrawn), room))
        room -= _cost(pictures)
        reserved = _cost(_while_room(self.thumbnails(pictures), int(room * _THUMBNAIL_SHARE)))
        others = list(_while_room((one for one in self.others() if one.sample not in undrawn), room - reserved))
        room -= _cost(others)
        pictures += others
        return Album((*pictures, *_while_room(self.thumbnails(pictures), room)), drawings)

    @cached_property
    def _drawings_bytes(self) -> int:
        return _packed_bytes(self.drawings)

    def _drawings_within(self, room: float) -> tuple[tuple[Drawing, ...], int]:
        """And their size. A sample keeps all of its layers or none."""
        drawings, size = self.drawings, self._drawings_bytes
        while drawings and size > room:
            samples = list(dict.fromkeys(drawing.sample for drawing in drawings))
            kept = set(samples[: int(len(samples) * max(room, 0) / size)])
            drawings = tuple(drawing for drawing in drawings if drawing.sample in kept)
            size = _packed_bytes(drawings)
        return drawings, size


def _packed_bytes(drawings: tuple[Drawing, ...]) -> int:
    return len(Part.gzip(drawings).text)


def _cost(pictures: Iterable[Picture]) -> int:
    return sum(picture.embedded_bytes for picture in pictures)


def _while_room(pictures: Iterable[Picture], room: int) -> Iterator[Picture]:
    for picture in pictures:
        room -= picture.embedded_bytes
        if room < 0:
            return
        yield picture
