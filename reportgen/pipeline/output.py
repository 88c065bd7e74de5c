"""A finished page, and the files that are written from it."""

import base64
import html
import mimetypes
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.page import Page
from reportgen.core.report import Report
from reportgen.core.settings import Settings
from reportgen.pipeline.options import CONFIG_NAME
from reportgen.readers.datasets.source import Source
from reportgen.readers.tables import as_path
from reportgen.render.markdown import render_markdown
from reportgen.render.terminal import render_terminal
from reportgen.system.text import read_bytes
from reportgen.system.writing import write_files

_LARGEST_LOGO_BYTES = 1_000_000


@dataclass(frozen=True, repr=False)
class Output:
    """What `evaluate`, `diff`, `variants` and `history` return. In a notebook it displays as its page."""

    html: str
    page: Page
    summary: Any  # the values that `--json` writes, as attributes
    report: Report | None = None  # for `evaluate`

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return all(check.passed for check in self.page.checks)

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(json_bytes(self.summary))

    def to_markdown(self) -> str:
        return render_markdown(self.page)

    def save(self, path: str | os.PathLike[str]) -> Path:
        write_files({Path(path): self.html.encode()})
        return Path(path)

    def __repr__(self) -> str:
        return render_terminal(self.page)

    def _repr_html_(self) -> str:
        frame = 'title="reportgen" sandbox="allow-scripts allow-downloads" style="width:100%;height:80vh;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def json_bytes(summary: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(summary)) + b"\n"


def branded(page: Page, settings: Settings) -> Page:
    """With the team's own title, logo and notes."""
    logo = ""
    if settings.logo:
        kind = mimetypes.guess_type(settings.logo, strict=False)[0] or ""
        if not kind.startswith("image/"):
            raise InputError("The logo is not an image.", "Give a PNG, JPEG, WebP or SVG file.", file=settings.logo)
        logo = f"data:{kind};base64,{base64.b64encode(read_bytes(settings.logo, limit=_LARGEST_LOGO_BYTES)).decode()}"
    return replace(page, title=settings.title or page.title, notes=settings.notes, logo=logo)


def destinations(settings: Settings) -> list[Path]:
    return [path for path in (settings.output, settings.json, settings.markdown, settings.junit) if path]


def named_inputs(settings: Settings) -> tuple[object, ...]:
    single = (settings.model, settings.metadata, settings.embeddings, settings.training_log, settings.map_from)
    return (
        *settings.data,
        *settings.predictions,
        *settings.exclude,
        *single,
        settings.baseline,
        settings.hierarchy,
        settings.logo,
        Path(CONFIG_NAME),
    )


def refuse_to_overwrite(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Checked before the work starts. `inputs` may hold things other than paths."""
    paths = list(outputs)
    for index, path in enumerate(paths):
        if path.is_dir():
            raise InputError("This is a folder.", "Give a file name to write to.", file=path)
        if path.resolve() in map(Path.resolve, paths[:index]):
            raise InputError("Two outputs have this name.", "Give each output a file of its own.", file=path)
    if existing := {_identity(path): path for path in paths if path.is_file()}:
        for source in inputs:
            if isinstance(source, str | Path) and (replaced := existing.get(_identity(Path(source)))):
                raise InputError("The output would replace an input.", "Write it to another file.", file=replaced)


def refuse_to_write_inside(outputs: Iterable[Path], dataset: Dataset, settings: Settings) -> None:
    """The dataset is the folder that was given or that a label file belongs to, and the folders of its images."""
    files = [path.absolute() for path in map(as_path, settings.data) if path and path.is_file()]
    homes = {file: Source(file.parent, settings, file.name).home for file in files}
    # A lone file may lie among the user's other work; one in `annotations`, or a data.yaml, does not.
    roots = [home for file, home in homes.items() if home != file.parent or file.suffix in (".yaml", ".yml")]
    folders = {path for path in (*map(as_path, settings.data), settings.images) if path and path.is_dir()}
    images = {os.path.dirname(path) for path in dataset.samples["path"].drop_nulls()}  # noqa: PTH120
    own = {folder.resolve() for folder in (*folders, *roots, *map(Path, images))}
    for output in outputs:
        if not own.isdisjoint([output.resolve(), *output.resolve().parents]):
            raise InputError("This lies inside the dataset, which is never changed.", "Write beside it.", file=output)


def write_output(output: Output, settings: Settings, extra: Mapping[Path, bytes] | None = None) -> None:
    files = dict(extra or {})
    if settings.output:
        files[settings.output] = output.html.encode()
    if settings.json:
        files[settings.json] = json_bytes(output.summary)
    if settings.markdown:
        files[settings.markdown] = output.to_markdown().encode()
    if settings.junit:
        from reportgen.render.junit import render_junit

        files[settings.junit] = render_junit(output.page).encode()
    write_files(files)


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of one file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
