"""Rewrites the parts of a format 1 report as those of the current format.

Format 1 kept some values only as words. Those words can no longer change, so they are spelt out here, and this is the
one place that reads them back.
"""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from reportgen.core.names import place_in_history
from reportgen.core.slices import SliceColumn
from reportgen.record.manifest import Manifest, Version
from reportgen.record.script_elements import Part
from reportgen.record.writing import slice_parts

Json = dict[str, Any]

_EMBEDDING_SOURCES = {
    "the model's embeddings": "model",
    "the embeddings given": "given",
    "the coordinates given": "coordinates",
    "the table's standardised features": "features",
    "a simple descriptor of each image's colours and texture": "descriptor",
}


def upgraded_manifest(part: Part, version: Version) -> Part:
    if version.format_version > 1:
        return part
    manifest = msgspec.json.decode(part.as_json())
    if embedding := manifest.get("embedding"):
        embedding["source"] = _embedding_source(embedding["source"])
    return Part.json(manifest)


def upgraded(parts: Mapping[str, Part], manifest: Manifest) -> tuple[Mapping[str, Part], Manifest]:
    if manifest.format_version > 1:
        return parts, manifest
    summary, page, samples = (msgspec.json.decode(parts[name].as_json()) for name in ("summary", "page", "samples"))
    columns = [_column(column) for column in samples.get("columns", ())]
    rewritten = {
        "summary": _summary(summary, sample_kind=samples.get("noun", "image")),
        "page": _page(page),
        "samples": samples | {"columns": columns},
    }
    slices = [_slice_column(column) for column in columns if column["origin"] == "metadata"]
    return {**parts, **{name: Part.json(value) for name, value in rewritten.items()}, **slice_parts(slices)}, manifest


def _summary(summary: Json, *, sample_kind: str) -> Json:
    series, version, step = place_in_history(summary["name"])
    place = {"series": series, "version": version, "step": step}
    return summary | place | {"sample_kind": sample_kind, "options": _options(summary["settings"])}


def _embedding_source(words: str) -> Json:
    if named := re.fullmatch(r'the model\'s layer "(.+)"', words, re.DOTALL):
        return {"kind": "model", "layer": named[1]}
    return {"kind": _EMBEDDING_SOURCES[words]}


def _options(words: Mapping[str, str]) -> Json:
    options: Json = {name.lower(): words[name] for name in ("Group", "Domain", "Target") if name in words}
    if overlap := words.get("Overlap for a match (IoU)"):
        options["iou"] = float(overlap)
    if void := words.get("Void value"):
        options["void"] = int(void)
    if ignored := words.get("Ignored classes"):
        options["ignore_class"] = ignored.split(", ")
    if renamings := words.get("Class map"):
        options["class_map"] = dict(re.findall(r"(.+?) as (.*?)(?:, (?=.+ as )|$)", renamings))
    return options


def _page(page: Json) -> Json:
    for section in page.get("sections", ()):
        for block in section["blocks"]:
            if block["kind"] == "gallery":
                block["items"] = [item | {"panels": item["shots"]} for item in block.pop("exhibits")]
    return page


def _column(column: Json) -> Json:
    """A bin's name starts with its lower edge, as in "0.25 to 0.5" and "0.5 or more"."""
    levels = column.get("levels", ())
    is_binned = column["kind"] == "number" and levels and levels[0].startswith("under ")
    edges = [float(level.split()[0]) for level in levels[1:]] if is_binned else []
    return column | {"origin": column["source"].lower(), "edges": edges}


def _slice_column(column: Json) -> SliceColumn:
    levels, codes = tuple(column.get("levels", ())), np.array(column.get("codes", ()))
    return SliceColumn(column["name"], levels, codes, tuple(column["edges"]))
