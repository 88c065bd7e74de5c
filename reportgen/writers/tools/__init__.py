"""One module per labelling tool, each of them a `Tool`."""

from pathlib import Path
from typing import Protocol

from reportgen.system.registry import Registry
from reportgen.writers.batch import Batch


class Tool(Protocol):
    FILE_NAME: str  # where the user names a folder
    HOLDS_KEYPOINTS: bool

    def files(self, batch: Batch, path: Path) -> dict[Path, bytes]:
        """The file at `path`, and any that the tool needs beside it. No suggestion may be read back as a label."""


_MODULES = {"coco": "coco", "cvat": "cvat", "label-studio": "label_studio"}
TOOLS: Registry[Tool] = Registry("labelling tool", {name: f"{__name__}.{module}" for name, module in _MODULES.items()})
