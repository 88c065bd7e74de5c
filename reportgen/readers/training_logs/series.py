"""What each logged name means, and where its values lie on the axis of epochs."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

LOG_SCHEMA = pl.Schema(
    {
        "name": pl.String,  # without the words for its split
        "kind": pl.String,  # loss, loss part, metric, learning rate, seconds or iterations (per epoch), other
        "split": pl.String,  # train, val, test, or "after": measured once training had ended
        "epoch": pl.Float64,  # epochs completed: 1 at the end of the first; null in a log that counts only steps
        "step": pl.Float64,
        "value": pl.Float64,  # NaN where it overflowed
    }
)

_SPLITS = {"val": "val|valid|validation|eval|dev|metrics", "test": "test", "train": "train|training"}
_KINDS = {
    "other": r"runtime|per second|grad|norm|flos|momentum|decay|mem|timestamp|wall time|tokens|batch size|loss scale",
    "learning rate": r"\blr\d*\b|learning ?rate",
    "seconds": r"\b(time|elapsed|seconds|secs?|duration)\b",
    "loss": r"^(total )?loss( total)?( epoch| step)?$",
    "loss part": r"loss",
}


def long_frame(wide: pl.DataFrame) -> pl.DataFrame:
    """From a column per logged name, beside `epoch`, `step` or both."""
    wide = _with_progress(wide)
    series = [frame for name in wide.columns if name not in ("epoch", "step") for frame in _series(wide, name)]
    log = pl.concat([LOG_SCHEMA.to_frame(), *series])
    # A resumed run logs some epochs again.
    log = log.unique(["name", "kind", "split", "epoch", "step"], keep="last", maintain_order=True)
    log = _after_training(pl.concat([_with_one_loss(log), _iterations(wide)]))
    return log.sort("epoch", "step", maintain_order=True)


def _with_progress(wide: pl.DataFrame) -> pl.DataFrame:
    """Count epochs from 1, and place rows within an epoch by their step."""
    absent = [pl.lit(None, pl.Float64).alias(name) for name in ("epoch", "step") if name not in wide.columns]
    epoch, step = pl.col("epoch"), pl.col("step")
    wide = wide.with_columns(absent).with_columns(pl.when(each.is_finite()).then(each) for each in (epoch, step))
    wide = wide.filter(epoch.is_not_null() | step.is_not_null())
    if not wide["epoch"].count():
        return wide
    whole = (wide["epoch"] % 1 == 0).all()
    ends = wide.drop_nulls(["epoch", "step"]).group_by("epoch").agg(step.max()).sort("epoch")
    if whole and wide["epoch"].min() == 0 and not _starts_with_a_baseline(wide):
        wide, ends = (frame.with_columns(epoch + 1) for frame in (wide, ends))
    if whole and not wide["step"].has_nulls() and ends.height and (ends["step"].diff() > 0).all():
        steps, epochs = ends["step"].to_numpy(), ends["epoch"].to_numpy()
        start = min(wide["step"].to_numpy().min() - 1, 2 * steps[0] - steps[1] if len(steps) > 1 else 0)
        return wide.with_columns(epoch=np.interp(wide["step"], [start, *steps], [epochs[0] - 1, *epochs]))
    return wide.with_columns(epoch.interpolate().forward_fill().backward_fill())


def _starts_with_a_baseline(wide: pl.DataFrame) -> bool:
    """Whether epoch 0 is only a check made before any training, as with Hugging Face's `eval_on_start`."""
    losses = [wide[name].is_not_null() for name in wide.columns if _meaning(name)[1:] == ("loss", "train")]
    at_zero = wide["epoch"] == 0
    return (
        bool(losses)
        and not any((logged & at_zero).any() for logged in losses)
        and not (at_zero & (wide["step"] > 0)).any()
    )


def names_a_split(name: str) -> bool:
    return any(re.search(rf"(?i)(?<![a-z])({words})(?![a-z])", name) for words in _SPLITS.values())


def without_splits(name: str) -> str:
    """
    >>> without_splits("Training_vs._Validation_Loss")
    'Loss'
    """
    words = "|".join([*_SPLITS.values(), "vs", "versus", "and"])
    return re.sub(rf"(?i)(?<![a-z])({words})(?![a-z])[\W_]*", "", name).strip("/_ .-")


def _meaning(column: str) -> tuple[str, str, str]:
    """Name, kind and split.

    >>> _meaning("val/box_loss"), _meaning("Loss/train"), _meaning("metrics/mAP50(B)")
    (('box_loss', 'loss part', 'val'), ('Loss', 'loss', 'train'), ('mAP50(B)', 'metric', 'val'))
    """
    name, own = column, "train"
    for split, words in _SPLITS.items():
        name, found = re.subn(rf"(?i)^({words})[/_ .-]|[/_ .-]({words})$", "", name)
        own = split if found else own
    plain = re.sub(r"[\W_]+", " ", name).strip().lower()
    return name, next((kind for kind, pattern in _KINDS.items() if re.search(pattern, plain)), "metric"), own


def _series(wide: pl.DataFrame, column: str) -> Iterator[pl.DataFrame]:
    name, kind, split = _meaning(column)
    value = wide[column].set(wide[column].is_infinite().fill_null(False), float("nan"))
    points = wide.select("epoch", "step", value=value).drop_nulls("value")
    if kind != "seconds":
        yield _labelled(points, name, kind, split)
    elif split == "train" and points["epoch"].count():
        yield _labelled(_seconds_per_epoch(points.drop_nans("value"), name), name, kind, split)


def _labelled(points: pl.DataFrame, name: str, kind: str, split: str) -> pl.DataFrame:
    labels = {"name": pl.lit(name), "kind": pl.lit(kind), "split": pl.lit(split)}
    return points.with_columns(**labels).select(LOG_SCHEMA.names()).cast(LOG_SCHEMA)


def _seconds_per_epoch(points: pl.DataFrame, name: str) -> pl.DataFrame:
    """A clock that keeps rising, apart from a restart now and then, is a running total."""
    value = pl.col("value")
    epochs = points.group_by(pl.col("epoch").ceil()).agg(pl.col("step").max(), value.last()).sort("epoch")
    if "epoch" in name.lower() or (epochs["value"].diff() <= 0).sum() > 0.2 * epochs.height:
        return epochs
    since_1970 = (epochs["value"] > 1e9).any()
    spent = (
        pl.when(value.diff() > 0).then(value.diff() / pl.col("epoch").diff()).otherwise(None if since_1970 else value)
    )
    return epochs.with_columns(value=spent).drop_nulls("value")


def _iterations(wide: pl.DataFrame) -> pl.DataFrame:
    """Steps per epoch, from the last row of each."""
    epoch, step = pl.col("epoch"), pl.col("step")
    ends = wide.select("epoch", "step").drop_nulls().filter(epoch > 0).sort("epoch", "step")
    ends = ends.filter(epoch.ceil().is_last_distinct())
    # Whether steps count from 0 or 1 is unknown, so the first epoch is measured only when it is the only one.
    rate = (step / epoch if ends.height == 1 else step.diff() / epoch.diff()).round()
    return _labelled(
        ends.with_columns(value=rate, epoch=epoch.ceil()).filter(pl.col("value") > 1), "steps", "iterations", "train"
    )


def _with_one_loss(log: pl.DataFrame) -> pl.DataFrame:
    """Each split has one series of kind "loss": its fullest total, or else the sum of its parts."""
    name, kind, split = pl.col("name"), pl.col("kind"), pl.col("split")
    for own in _SPLITS:
        totals, parts = (log.filter(split == own, kind == wanted) for wanted in ("loss", "loss part"))
        if totals.height:
            others = (split == own) & (kind == "loss") & (name != totals["name"].mode().min())
            log = log.with_columns(kind=pl.when(others).then(pl.lit("other")).otherwise(kind))
        elif parts.height:
            sums = parts.group_by("epoch", "step", maintain_order=True).agg(pl.col("value").sum(), pl.len())
            whole = sums.filter(pl.col("len") == pl.col("len").max())
            log = pl.concat([log, _labelled(whole, " + ".join(parts["name"].unique(maintain_order=True)), "loss", own)])
    return log


def _after_training(log: pl.DataFrame) -> pl.DataFrame:
    """A closing evaluation, of the best checkpoint or on other data, is no point of the curves.

    Lightning logs it as one more epoch, a single step long, and Ultralytics as an epoch without any training.
    """
    split = pl.col("split")
    checks = log.filter(split == "val").select("epoch", "step").unique().sort("epoch", "step")
    if checks.height < 3:
        return log
    last = checks.row(-1, named=True)
    gaps = checks["step"].drop_nulls().diff().drop_nulls()
    is_one_step = len(gaps) >= 2 and gaps[-1] <= 1 and gaps[-2] >= 10
    trained = checks.join(log.filter(split == "train", kind="loss"), on=["epoch", "step"], how="semi", nulls_equal=True)
    is_untrained = trained.sort("epoch", "step").equals(checks.head(-1))
    if not is_one_step and not is_untrained:
        return log
    late = (split == "val") & pl.col("epoch").eq_missing(last["epoch"]) & pl.col("step").eq_missing(last["step"])
    return log.with_columns(split=pl.when(late).then(pl.lit("after")).otherwise(split))
