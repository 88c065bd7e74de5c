"""Rewrites the parts of a format 1 report as those of the current format.

Format 1 kept some values only as words. Those words can no longer change, so they are spelt out here, and this is the
one place that reads them back.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import numpy as np
import polars as pl

from reportgen.core.findings import Finding, ranked
from reportgen.core.names import place_in_history
from reportgen.core.slice_ids import conjunction_id, level_id, range_id
from reportgen.core.slices import SliceColumn
from reportgen.record.manifest import Manifest, Version
from reportgen.record.script_elements import Part
from reportgen.record.writing import slice_parts
from reportgen.stats.traits import IMAGE_PROPERTIES

Json = dict[str, Any]

_HEADLINES = {
    "class-absent": "Classes are missing from a split",
    "class-imbalance": "Some classes are rare",
    "conflicting-labels": "Some labels may conflict",
    "domain-gap": "The score may not hold on a new domain",
    "duplicate": "Some samples are repeated",
    "error-type": "One kind of error costs the most",
    "fragile": "The model is sensitive to image quality",
    "invalid-annotation": "Some labels are faulty",
    "label-error": "The model contradicts some labels",
    "leakage": "Samples leak between splits",
    "metadata": "The metadata does not match the samples",
    "outlier": "Some samples are unlike any other",
    "setup": "The set-up needs checking",
    "shortcut": "A shortcut predicts the label",
    "small-class": "Some classes are barely tested",
    "split-shift": "The splits differ",
    "train-gap": "The model does far better on train",
    "training": "The training run has a problem",
    "uncovered-region": "Train does not cover all of the data",
    "unreadable-image": "Some images cannot be read",
    "weak-slice": "The model is weaker on part of the data",
}
_SUBJECT_IDS = {  # by code: a pattern for the subject, and what follows the code in the id
    "duplicate": {"repeats": ""},
    "fragile": {
        "half the resolution": "half-resolution",
        "30% less light": "darker",
        "30% more light": "brighter",
        "a 1.5 px blur": "blur",
        "JPEG quality 30": "jpeg",
    },
    "leakage": {"from (.*)": r"\1"},
    "setup": {
        "partial predictions: (.*)": r"partial-predictions:\1",
        "labels in (.*)": r"rival-labels:\1",
        "labelled images that no split lists": "unlisted-images",
        "images of (.*) with no file": r"missing-images:\1",
    },
    "shortcut": {"background colour": "image.background"},
}
_MASK_FINDINGS = (("setup:void", "high"), ("setup:class-ids", "high"), ("setup:mask-size", "low"))
_DATASET_CODES = ("setup", "invalid-annotation", "unreadable-image", "metadata")
_HYPHENATED_CODES = (*_DATASET_CODES, "conflicting-labels", "error-type", "label-error")
_ANALYSES = {  # by id: its title, and the sections that it wrote
    "dataset": ("Dataset", "splits", "label-balance"),
    "performance": ("Performance", "scores", "error-types", "confusion", "predicted-against-true"),
    "plausibility": ("Plausibility",),
    "hierarchy": ("Class hierarchy", "hierarchy"),
    "slices": ("Slices", "slices-1"),
    "training": ("Training curves", "training"),
    "weak-slices": ("Weak slices", "weak-slices"),
    "duplicates": ("Duplicates and leakage", "duplicates", "leakage", "conflicting-labels"),
    "label-errors": ("Likely label errors", "label-errors"),
    "shortcuts": ("Shortcuts", "shortcuts"),
    "train-gap": ("Train against held-out data", "train-gap", "train-errors"),
    "domains": ("Seen and unseen domains", "domains"),
    "clusters": ("Clusters",),
    "probes": ("Probes", "probes"),
    "shift": ("Shift between splits", "shift"),
    "coverage": ("Coverage by train", "coverage"),
    "outliers": ("Corner cases", "corner-cases"),
    "condense": ("Condensed subset", "condensed"),
    "map": ("Map", "map"),
    "robustness": ("Robustness", "robustness"),
    "saliency": ("Saliency", "saliency"),
}
_NOT_RUN_REASONS = {  # by a phrase of the sentence
    "it failed with": "failed",
    "there are no predictions": "no-predictions",
    "there is no metadata": "no-metadata",
    "features to compare": "no-inputs",
    "nothing to embed": "no-embedding",
    "of train has an embedding": "no-embedding",
    "needs a model": "no-model",
    "no readable image": "no-images",
    "coordinates were given": "coordinates-only",
    "for both train and": "no-domain-values",
    "parts the split": "no-slices",
    "too little to draw": "too-few-samples",
    "has two values": "too-few-classes",
    "predicted nothing": "no-variation",
}
_NUMBER = r"([-−]?\d[\d.,]*(?:e[-−+]?\d+)?)"

_EMBEDDING_SOURCES = {
    "the model's embeddings": "model",
    "the embeddings given": "given",
    "the coordinates given": "coordinates",
    "the table's standardised features": "features",
    "a simple descriptor of each image's colours and texture": "descriptor",
}
_RESIZES = {
    "letterbox, centred": "letterbox",
    "letterbox, at the top left": "top-left",
    "stretched, then a central crop": "stretch-crop",
    "stretched": "stretch",
    "central crop": "crop",  # or "crop-floor", which had the same words
    "short side to the first size, long side within the second": "fit",
    "to the nearest multiple of 32": "round",
    "as it is": "none",
}
_CLASS_SOURCES = {
    "the model": "model",
    "the configuration": "configuration",
    "the outputs' positions": "positions",
    "ImageNet's WordNet ids": "imagenet",
    "COCO's 80 classes": "coco-80",
    "COCO's 91 category ids": "coco-91",
    "the dataset's class numbers": "dataset-numbers",
    "the dataset's class ids": "dataset-ids",
    "the dataset's classes in id order, counted from 0": "id-order-from-0",
    "the dataset's classes in id order, counted from 1": "id-order-from-1",
    "the dataset's classes in alphabetical order, counted from 0": "alphabetical-from-0",
    "the dataset's classes in alphabetical order, counted from 1": "alphabetical-from-1",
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
    findings = _findings(summary, columns)
    summary, page = summary | {"findings": findings}, page | {"findings": findings}
    summary["analyses"] = list(_analyses(summary, page))
    ids = {column["name"]: column["id"] for column in columns}
    rewritten = {
        "summary": _summary(summary, sample_kind=samples.get("noun", "image")),
        "page": _page(page, ids),
        "samples": samples | {"columns": columns, "order_by": ids.get(samples.get("order_by"), "")},
    }
    slices = [_slice_column(column) for column in columns if column["origin"] == "metadata"]
    parts = {**parts, "index": _index(parts["index"], columns), **slice_parts(slices)}
    return {**parts, **{name: Part.json(value) for name, value in rewritten.items()}}, manifest


def _index(index: Part, columns: list[Json]) -> Part:
    """Format 1 kept the properties of images only among the page's columns."""
    measured = [column for column in columns if column["id"] in IMAGE_PROPERTIES]
    properties = [pl.Series(column["id"], column["values"], pl.Float32, strict=False) for column in measured]
    return Part.table(index.as_table().with_columns(properties)) if properties else index


def _summary(summary: Json, *, sample_kind: str) -> Json:
    summary = summary | {"threshold": _threshold(summary.get("threshold")), "gates": _checks(summary.get("gates", ()))}
    series, version, step = place_in_history(summary["name"])
    place = {"series": series, "version": version, "step": step}
    model = {"model": summary["model"] and upgraded_model(summary["model"])}
    return summary | place | model | {"sample_kind": sample_kind, "options": _options(summary["settings"])}


def _embedding_source(words: str) -> Json:
    if named := re.fullmatch(r'the model\'s layer "(.+)"', words, re.DOTALL):
        return {"kind": "model", "layer": named[1]}
    return {"kind": _EMBEDDING_SOURCES[words]}


def _findings(summary: Json, columns: list[Json]) -> list[Json]:
    findings = []
    for finding in summary["findings"]:
        headline = _HEADLINES.get(finding["code"], "")  # a plug-in's has none
        finding_id = _finding_id(finding["code"], finding["subject"], summary["dataset"]["splits"], columns)
        findings.append(Finding(**finding, headline=headline, id=finding_id))
    return msgspec.to_builtins(list(ranked(findings)))


def _analyses(summary: Json, page: Json) -> Iterator[Json]:
    """Format 1 kept quiet both when an analysis found nothing and when it could not run. Those are left out."""
    skipped = dict(page.get("skipped", ()))
    if together := skipped.get("Probes, shift and corner cases"):
        skipped |= {_ANALYSES[name][0]: together for name in ("probes", "shift", "coverage", "outliers")}
    written = {section["id"] for section in page.get("sections", ())}
    for name, (title, *sections) in _ANALYSES.items():
        own = (finding for finding in summary["findings"] if _raised_by(finding, name, sections, summary["task"]))
        codes = sorted({finding["code"] for finding in own})
        words = skipped.get(title, "")
        reason = next((reason for phrase, reason in _NOT_RUN_REASONS.items() if phrase in words), None)
        ran = written.intersection(sections) or (name == "plausibility" and summary["metrics"])
        if codes or reason or ran:
            outcome = "found" if codes else "not-run" if reason else "nothing-found"
            error = words.split()[-1] if reason == "failed" else ""
            yield {"id": name, "outcome": outcome, "reason": reason, "error": error, "findings": codes}


def _raised_by(finding: Json, analysis: str, sections: list[str], task: str) -> bool:
    if analysis == "plausibility":
        return finding["id"] in ("setup:no-labels", "setup:next-to-nothing")
    if analysis == "performance" and task == "semantic-segmentation":  # these named no section
        return (finding["id"], finding["severity"]) in _MASK_FINDINGS
    return finding["section"] in sections


def _finding_id(code: str, subject: str, splits: Mapping[str, int], columns: list[Json]) -> str:
    dataset, slash, rest = subject.partition("/")
    if slash and code in _DATASET_CODES and dataset in splits:  # one of several datasets, each made a split
        return f"{_finding_id(code, rest, {}, columns)}@{dataset}"
    name = subject.replace(" ", "-") if code in _HYPHENATED_CODES else subject
    for pattern, replacement in _SUBJECT_IDS.get(code, {}).items():
        if match := re.fullmatch(pattern, subject):
            name = match.expand(replacement)
    if code == "weak-slice":
        name = _slice_id(subject, columns) or subject
    return f"{code}:{name}" if name else code


def _slice_id(words: str, columns: list[Json]) -> str | None:
    """One condition, or two joined by "and", which a name or a value may also hold."""
    joints = re.finditer("(?= and )", words)
    pairs = ([words[: joint.start()], words[joint.start() + len(" and ") :]] for joint in joints)
    for conditions in ([words], *pairs):
        ids = [found for condition in conditions if (found := _condition_id(condition, columns))]
        if len(ids) == len(conditions):
            return conjunction_id(ids)
    return None


def _condition_id(words: str, columns: list[Json]) -> str | None:
    if match := re.fullmatch(r"cluster (\d+)|blank", words):
        return level_id("cluster", match[1])
    for column in columns:
        name, value = column["name"], words.removeprefix(f"{column['name']} is ")
        if value == words or column["origin"] not in ("metadata", "image"):
            continue
        if column["origin"] == "image":
            name = f"image.{name.lower().removeprefix('image ')}"
        if column["kind"] == "number" and (span := _range_id(name, value)):
            return span
        if value in column.get("levels", ()):
            return level_id(name, value)
        if value == "blank":
            return level_id(name, None)
    return None


def _range_id(column: str, words: str) -> str | None:
    match = re.fullmatch(f"under {_NUMBER}|{_NUMBER} or more|{_NUMBER} to {_NUMBER}", words)
    if not match:
        return None
    under, least, low, high = (float(n.replace("−", "-").replace(",", "")) if n else None for n in match.groups())
    return range_id(column, low=low if least is None else least, high=high if under is None else under)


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


def _threshold(threshold: Json | None) -> Json | None:
    if threshold is None:
        return None
    kinds = {"best F1": "best_f1", "given": "given", "the likelier class": "argmax"}
    rule = threshold["rule"]
    return threshold | ({"kind": kinds[rule]} if rule in kinds else {"kind": "target", "target": rule})


def _checks(checks: list[Json]) -> list[Json]:
    return [check | {"id": _check_id(check["rule"])} for check in checks]


def _check_id(rule: str) -> str:
    """From a name such as "Latency", "map>=0.4", "Class car: recall>=0.5" or "Every site: f1>=0.5"."""
    if plain := {"Findings": "findings", "Model size": "model-size", "Latency": "latency"}.get(rule):
        return plain
    subject, _, text = rule.rpartition(": ")
    if not subject:
        scope = "require"
    elif subject == "Every class":
        scope = "class:*"
    elif subject.startswith("Class ") and not subject.startswith("Class = "):
        scope = f"class:{subject.removeprefix('Class ')}"
    elif " = " in subject:
        scope = f"slice:{subject.replace(' = ', '=', 1)}"
    else:
        scope = f"slice:{subject.removeprefix('Every ')}=*"
    return f"{scope}:{''.join(text.lower().split())}"


def upgraded_model(model: Json) -> Json:
    """Numbers come back with the digits that their words had."""
    hardware, words = model.get("hardware"), model.get("setup")
    return model | {"device": _device(hardware) if hardware else None, "setup_values": _setup(words) if words else None}


def _device(words: str) -> Json:
    if accelerated := re.fullmatch(r"(\w+) provider, beside (.*)", words):
        return {"provider": accelerated[1], "processor": accelerated[2]}
    return {"provider": "CPU", "processor": words.removesuffix(", one thread")}


def _setup(words: Mapping[str, str]) -> Json:
    setup: Json = {}
    if tiles := re.match(r"([\d,]+) px, overlapping by (\d+)%", words.get("Tiles", "")):
        setup |= {"tile": int(tiles[1].replace(",", "")), "tile_overlap": int(tiles[2]) / 100}
    if "Features" in words:
        setup["features"] = words["Features"].split(", ")
    if "Resizing" in words:
        setup |= _resizing(words["Resizing"]) | _pixel_values(words["Pixel values"]) | _image_setup(words)
    if "Boxes" in words:
        setup["box_format"], setup["box_units"] = words["Boxes"].split(", ")
        setup["score_floor"] = float(words["Score floor"])
        setup["nms_iou"] = 1 if words["NMS"] == "none added" else _numbers(words["NMS"])[0]
        setup["max_detections"] = int(words["Most detections per image"].replace(",", ""))
    return setup


def _resizing(words: str) -> Json:
    parts = re.fullmatch(rf"({'|'.join(_RESIZES)})(?: of ([\d.]+)%)?(?:, padded with (\d+))?(?:, (\w+))?", words)
    if not parts:
        raise ValueError(f'"{words}" is no way of resizing')
    name, percent, padding, interpolation = parts.groups()
    resize = _RESIZES[name]
    return {
        "resize": resize,
        "crop_fraction": round(float(percent or 100) / 100, 3) if resize in ("crop", "stretch-crop") else None,
        "pad_value": int(padding) if padding else None,
        "interpolation": interpolation or "opencv",
    }


def _pixel_values(words: str) -> Json:
    """As in "0–1, minus (0.485, 0.456, 0.406), divided by 0.5"."""
    words, _, std = words.partition(", divided by ")
    words, _, mean = words.partition(", minus ")
    white = float(words.removeprefix("0–"))
    return {"divide_by": 255 / white, "mean": _numbers(mean) or [0], "std": _numbers(std) or [1]}


def _image_setup(words: Mapping[str, str]) -> Json:
    nodata = _numbers(words.get("No-data value", ""))
    return {
        "size": [int(side) for side in _numbers(words["Input size"])] or None,
        "channels": words["Channel order"].lower(),
        "bands": [int(band) for band in _numbers(words.get("Bands", ""))] or None,
        "pixel_range": _numbers(words.get("Pixel range", "")) or None,
        "nodata": nodata[0] if nodata else None,
        "activation": words.get("Activation"),
        "class_offset": int(words.get("Class offset", 0)) or None,
        "class_source": _CLASS_SOURCES[words["Class names"]],
        "layer": None if words["Embedding layer"] == "none" else words["Embedding layer"],
    }


def _numbers(words: str) -> list[float]:
    return [float(number) for number in re.findall(r"-?\d[\d.]*(?:e[-+]\d+)?", words)]


def _page(page: Json, column_ids: Mapping[str, str]) -> Json:
    """Maps and selections referred to a column by its name."""
    page["checks"] = _checks(page.get("checks", ()))
    for section in page.get("sections", ()):
        for block in section["blocks"]:
            if block["kind"] == "gallery":
                block["items"] = [item | {"panels": item["shots"]} for item in block.pop("exhibits")]
            if "overlay" in block:
                block["overlay"] = column_ids.get(block["overlay"], "")
            rows = block["rows"] if block["kind"] == "forest" else ()
            for selection in (*block.get("selections", ()), *(row.get("selection") for row in rows)):
                if selection and "column" in selection:
                    selection["column"] = column_ids.get(selection["column"], "")
    return page


def _column(column: Json) -> Json:
    """A bin's name starts with its lower edge, as in "0.25 to 0.5" and "0.5 or more"."""
    levels = column.get("levels", ())
    is_binned = column["kind"] == "number" and levels and levels[0].startswith("under ")
    edges = [float(level.split()[0]) for level in levels[1:]] if is_binned else []
    return column | {"origin": column["source"].lower(), "edges": edges, "id": _column_id(column)}


def _column_id(column: Json) -> str:
    name, origin = column["name"], column["source"].lower()
    if origin == "metadata":
        return f"metadata:{name}"
    if origin == "estimated":
        return f"estimated:{name.removesuffix(' (estimated for blanks)')}"
    words = name.lower().removesuffix(f" ({origin})")  # added where metadata had the same name
    return (f"image.{words.removeprefix('image ')}" if origin == "image" else words).replace(" ", "-")


def _slice_column(column: Json) -> SliceColumn:
    levels, codes = tuple(column.get("levels", ())), np.array(column.get("codes", ()))
    return SliceColumn(column["name"], levels, codes, tuple(column["edges"]))
