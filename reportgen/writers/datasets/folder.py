"""A new folder that appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from reportgen.core.errors import InputError
from reportgen.system.scratch import is_scratch


@dataclass(frozen=True)
class Folder:
    """Names are relative, with forward slashes."""

    root: Path  # where the files are put for now, beside the place that they will have
    copies_images: bool = False
    notes: list[str] = field(default_factory=list)  # for the user: what could not be kept as it was

    def write(self, name: str, content: bytes | str) -> None:
        self._new(name).write_bytes(content.encode() if isinstance(content, str) else content)

    def copy(self, name: str, original: Path | str) -> None:
        """Labels are always copied, so that correcting one leaves the original as it is."""
        shutil.copyfile(original, self._new(name))

    def image(self, name: str, original: str | None) -> None:
        """A symbolic link, where the file system has them and the original lasts."""
        if original is None:
            return
        if not (self.copies_images or is_scratch(original)):
            link = self._new(name)
            try:
                link.symlink_to(_route(link.parent, Path(original).resolve()))
                return
            except OSError:
                self.note("This disk or account cannot make symbolic links, so the images were copied.")
        self.copy(name, original)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def _new(self, name: str) -> Path:
        path = self.root / name
        if os.path.lexists(path):  # writing through a link would change the original
            raise InputError(f"Two files would be called {name}.", "Rename one of them in the dataset.")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _route(start: Path, target: Path) -> Path:
    """Relative where both lie in one folder, so that this can be moved or mounted elsewhere."""
    return Path(os.path.relpath(target, start)) if start.parts[:2] == target.parts[:2] else target


@contextmanager
def new_folder(place: Path, *, copies_images: bool) -> Iterator[Folder]:
    """`place` may be an empty folder."""
    place = place.resolve()
    draft = place.with_name(f".reportgen-{uuid4().hex}.tmp")
    try:
        draft.mkdir(parents=True)
        yield Folder(draft, copies_images)
        if place.exists():
            for entry in list(draft.iterdir()):
                entry.rename(place / entry.name)
        else:
            draft.rename(place)
    except OSError as error:
        fix = "Check the folder's permissions and free space, or write somewhere else."
        raise InputError(f"It cannot be written: {error.strerror}.", fix, file=place) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
