"""Reads a report and scores it again, by docs/report-format.md alone. It must not import reportgen."""

import base64
import gzip
import json
import re
import struct
import zlib
from bisect import bisect_left
from itertools import accumulate
from statistics import fmean

import polars as pl

ELEMENT = re.compile(r'<script type="[^"]+" data-part="([^"]+)"(?: data-encoding="(\w+)")?>([^<]*)</script>')
STRUCT_CODES = {"|i1": "b", "|u1": "B", "<u4": "I", "<f4": "f", "<f8": "d"}
SIZE_RANGES = ["all", "small", "medium", "large", "0_8px", "8_16px", "16_32px"]


def read_parts(html):
    elements = {name: (encoding, text) for name, encoding, text in ELEMENT.findall(html)}
    manifest = json.loads(elements["manifest"][1])
    if manifest["format_version"] > 2 or manifest["kind"] != "report":
        raise ValueError("not a report of a known format")
    for name, checksum in manifest["checksums"].items():
        if zlib.crc32(elements[name][1].encode()) != checksum:
            raise ValueError(f"{name} is damaged")
    return {name: decoded(*element) for name, element in elements.items()}


def decoded(encoding, text):
    if not encoding:
        return json.loads(text)
    content = base64.b64decode(text)
    return json.loads(gzip.decompress(content)) if encoding == "gzip" else unpacked(content)


def unpacked(file):
    table, packing = pl.read_parquet(file), json.loads(pl.read_parquet_metadata(file)["reportgen"])
    for name, split in packing.get("splits", {}).items():
        rows = [bytes(row) for row in table[[f"{name}/{place}" for place in range(split["width"])]].iter_rows()]
        if split["kind"] == "hex":
            column = pl.Series(name, [row.hex() for row in rows])
        else:
            numbers = [(int.from_bytes(row, "little") + split["lowest"]) / 10 ** split["decimals"] for row in rows]
            column = pl.Series(name, numbers, pl.Float32 if split["kind"] == "<f4" else pl.Float64)
        table = table.with_columns(column)
    if packing["modulus"]:
        steps = table["sample"].cast(pl.Int64) * 256 + table["sample_low"]
        table = table.with_columns(sample=steps.cum_sum() % packing["modulus"])
    for entry in packing["levels"]:
        indices = table[next(iter(entry))]
        for name, (kind, values) in entry.items():
            array = [value for (value,) in struct.iter_unpack(f"<{STRUCT_CODES[kind]}", base64.b64decode(values))]
            table = table.with_columns(pl.Series(name, array).gather(indices))
    return table.select(packing["columns"])


def slice_members(parts, column, value):
    if parts["manifest"]["format_version"] == 1:
        found = next(one for one in parts["samples"]["columns"] if (one["source"], one["name"]) == ("Metadata", column))
        codes = found["codes"]
    else:
        position, found = next(pair for pair in enumerate(parts["slices/columns"]) if pair[1]["name"] == column)
        codes = parts["slices/codes"][str(position)]
    level = found["levels"].index(value)
    return [sample for sample, code in enumerate(codes) if code == level]


def metrics(parts, samples=None):
    """Of the headline split, or of those of its samples."""
    outcomes = {name.removeprefix("outcomes/"): table for name, table in parts.items() if name.startswith("outcomes/")}
    if samples is not None:
        outcomes = {name: table.filter(pl.col("sample").is_in(samples)) for name, table in outcomes.items()}
    return SCORERS[parts["summary"]["task"]](outcomes, parts["manifest"]["outcomes"])


def counting(table, header):
    """The rows whose scores reach their class's threshold."""
    thresholds = pl.Series([header["rules"]["thresholds"][name] for name in header["classes"]])
    return table.filter(table["score"] >= thresholds.gather(table["label"]))


def object_metrics(outcomes, header):
    states = counting(outcomes["detections"], header)["state"].to_list()
    labelled = (~outcomes["labels"]["ignored"]).sum()
    f1 = 2 * states.count(1) / (states.count(1) + states.count(0) + labelled)
    return {"f1": f1, "map": mean_ap(outcomes, "all"), "ap_medium": mean_ap(outcomes, "medium")}


def mean_ap(outcomes, size_range):
    in_range = pl.col("sizes") & (1 << SIZE_RANGES.index(size_range)) > 0
    precisions = []
    for label, labelled in outcomes["labels"].filter(in_range)["label"].value_counts().iter_rows():
        ranked = outcomes["detections"].filter(pl.col("label") == label, pl.col("depth") <= 3)
        rows = ranked.select(f"match_{size_range}", in_range).rows()
        for iou in range(10):
            judged = [(bits >> iou & 1, inside) for bits, inside in rows if not bits >> (16 + iou) & 1]
            precisions.append(average_precision([hit for hit, inside in judged if hit or inside], labelled))
    return fmean(precisions) if precisions else None


def average_precision(hits, labelled):
    found = list(accumulate(hits))
    recalls = [count / labelled for count in found]
    precisions = [count / rank for rank, count in enumerate(found, start=1)]
    best_from_here = [*reversed(list(accumulate(reversed(precisions), max))), 0]
    return fmean(best_from_here[bisect_left(recalls, 0.01 * k)] for k in range(101))


def macro_f1(labelled, predicted, correct):
    """From lists with a class for each label, each prediction and each correct prediction."""
    classes = {*labelled, *predicted} - {-1}
    return fmean(2 * correct.count(label) / (labelled.count(label) + predicted.count(label)) for label in classes)


def classification_metrics(outcomes, header):
    labelled, predicted = (outcomes["labels"][column].to_list() for column in ("label", "predicted_label"))
    correct = [label for label, choice in zip(labelled, predicted, strict=True) if label == choice]
    return {"macro_f1": macro_f1(labelled, predicted, correct), "accuracy": len(correct) / len(labelled)}


def multilabel_metrics(outcomes, header):
    predicted = counting(outcomes["predictions"], header)
    tables = (outcomes["labels"], predicted, predicted.filter("correct"))
    return {"macro_f1": macro_f1(*(table["label"].to_list() for table in tables))}


def pixel_metrics(outcomes, header):
    pixels, ious = outcomes["pixels"], []
    for label in range(len(header["classes"])):
        labelled, predicted = pl.col("label") == label, pl.col("predicted_label") == label
        if union := pixels.filter(labelled | predicted)["amount"].sum():
            ious.append(pixels.filter(labelled & predicted)["amount"].sum() / union)
    return {"miou": fmean(ious)}


def regression_metrics(outcomes, header):
    pairs = outcomes["labels"].join(outcomes["predictions"], on="sample")
    return {"rmse": ((pairs["value"] - pairs["value_right"]) ** 2).mean() ** 0.5}


def anomaly_metrics(outcomes, header):
    defects, good = (outcomes["labels"].filter(defect=side)["score"].to_list() for side in (True, False))
    return {
        "roc_auc": fmean((one > other) + (one == other) / 2 for one in defects for other in good),
        "recall": fmean(score >= header["rules"]["threshold"] for score in defects),
    }


SCORERS = {
    "detection": object_metrics,
    "oriented-detection": object_metrics,
    "instance-segmentation": object_metrics,
    "keypoints": object_metrics,
    "classification": classification_metrics,
    "multilabel": multilabel_metrics,
    "semantic-segmentation": pixel_metrics,
    "regression": regression_metrics,
    "anomaly": anomaly_metrics,
}
