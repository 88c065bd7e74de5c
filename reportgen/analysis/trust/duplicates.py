"""Samples that repeat others: leaks across splits, duplicates within them, and labels that disagree."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.evidence import evidence, named
from reportgen.analysis.phrases import amount
from reportgen.analysis.trust.conflicts import conflicting_labels
from reportgen.analysis.trust.matches import VIEW, Matches, find_matches, split_ranks
from reportgen.analysis.trust.subset_scores import Ablation, ablate
from reportgen.core.columns import category_column
from reportgen.core.dataset import Indices
from reportgen.core.findings import Finding, Severity
from reportgen.core.page import SampleColumn
from reportgen.core.result import Result, merged
from reportgen.core.sections import (
    AnyBlock,
    Column,
    Figure,
    Figures,
    GalleryItem,
    Note,
    Panel,
    Section,
    Selection,
    Table,
)
from reportgen.core.wording import counted, listed, show

_PICTURED, _LISTED = 9, 100
_RANDOM_SUBSETS = 100
_TOPIC = "Duplicates and leakage"


def analyse(context: Context) -> Result:
    matches = find_matches(context)
    if matches is None:
        return merged([Result(not_run="no-inputs"), conflicting_labels(context, None)])
    if matches.by_chance:
        title = "Rows repeat, about as often as so few different values make them"
        guide = "These repeats are not counted as leaks or duplicates."
        return Result((Section("duplicates", "Data", title, _TOPIC, guide, _notes(matches), folded=True),))
    pairs = _annotated(context, matches.pairs)
    leaks, rest = pairs.filter("leak"), pairs.filter(~pl.col("leak"))
    keys = context.dataset.samples["key"]
    table = pairs.select(key=keys.gather(pairs["sample"]), other_key=keys.gather(pairs["other"]), kind="kind")
    if pairs.is_empty():
        across = ", within a split or across splits" if len(context.dataset.splits) > 1 else ""
        title = f"No {context.noun} repeats another{across}"
        found = Result((Section("duplicates", "Data", title, _TOPIC, " ".join(matches.notes), (), folded=True),))
    else:
        extras = Result(columns=(_column(context, pairs),), tables={"duplicates": table})
        found = merged([_leakage(context, leaks, matches), _duplicates(context, rest, matches), extras])
    return merged([found, conflicting_labels(context, matches.groups)])


def _annotated(context: Context, pairs: pl.DataFrame) -> pl.DataFrame:
    """With both splits and `leak`. The headline split comes first, and in it the closest matches."""
    splits, ranks = context.dataset.samples["split"], pl.Series(split_ranks(context.dataset))
    headline = context.evaluation.split if context.evaluation else None
    pairs = pairs.with_columns(split=splits.gather(pairs["sample"]), source=splits.gather(pairs["other"]))
    held_out = pl.col("split").is_in(["val", "test", headline or "test"])
    leak = held_out & pl.col("source").is_in(["train", "val"]) & (pl.col("split") != pl.col("source"))
    order = pl.col("source") != "train", pl.col("split").ne_missing(headline), -ranks.gather(pairs["sample"])
    return pairs.with_columns(leak=leak).sort(*order, pl.col("kind") != "identical", -pl.col("overlap"), "sample")


def _leakage(context: Context, leaks: pl.DataFrame, matches: Matches) -> Result:
    if leaks.is_empty():
        return Result()
    evaluation, findings, caveats = context.evaluation, [], []
    figures: list[Figure] = []
    for (source,), pairs in leaks.partition_by("source", as_dict=True).items():
        samples = pairs["sample"].to_numpy()
        message = f"{_tally(context, pairs)} {_verb(pairs)} {source}{_kinds(context, pairs)}."
        in_headline = np.isin(evaluation.headline.members, samples) if evaluation else np.ones(1, bool)
        ablation = None
        if evaluation and in_headline.any():
            ablation = ablate(evaluation, in_headline, draws=_RANDOM_SUBSETS)
            message += f" {_price(context, ablation)}"
            if source == "train":
                share = f"{in_headline.sum():,} of {counted(len(in_headline), f'{evaluation.split} {context.noun}')}"
                caveats.append(f"Leaked from train: {share}.")
                figures += _figures(context, ablation, int(in_headline.sum()))
        action = (
            f"Remove their matches from {source} and retrain, or take them out of {listed(_splits(pairs))}."
            if source == "train"
            else "Keep each in one split only: whatever is tuned on val is otherwise tuned on them too."
        )
        if (pairs["kind"] == VIEW).any():
            action += " Split by video or scene, not by frame."
        severity: Severity = "high" if source == "train" and in_headline.any() else "medium"
        cost = max(-ablation.gain, 0) if ablation else None
        keys = context.dataset.keys(samples)
        findings.append(
            Finding(
                "leakage",
                severity,
                message,
                action,
                keys,
                cost,
                f"from {source}",
                "leakage",
                headline=f"Held-out {context.noun}s leak from {source}",
                id=f"leakage:{source}",
            )
        )
    first = leaks.filter(pl.col("source") == leaks["source"][0])
    title = f"{_tally(context, first)} {_verb(first)} {first['source'][0]}"
    guide = f"{context.noun.capitalize()}s that a model was trained on cannot test it; each is shown beside its match."
    blocks = (*([Figures(tuple(figures))] if figures else []), *_evidence(context, leaks), *_notes(matches))
    section = Section("leakage", "Data", title, "Leakage between splits", guide, blocks)
    return Result((section,), tuple(findings), caveats=tuple(caveats))


def _price(context: Context, ablation: Ablation | None) -> str:
    if ablation is None:
        return "Without them there is nothing left to score."
    metric = context.task.metric(context.task.headline)
    usual = ablation.at_random
    text = f"without them, {metric.label} is {show(ablation.score, metric.unit)}"
    if usual.low is not None and usual.high is not None and usual.low <= ablation.score <= usual.high:
        return f"They do not clearly move the score: {text}."
    effect = f"{'better' if ablation.gain < 0 else 'worse'} by {amount(metric, ablation.gain)}"
    return f"They make the score look {effect}: {text}."


def _figures(context: Context, ablation: Ablation | None, count: int) -> Iterator[Figure]:
    assert context.evaluation
    metric, headline = context.task.metric(context.task.headline), context.evaluation.headline
    everything = counted(len(headline.members), f"{context.evaluation.split} {context.noun}")
    yield Figure(f"{metric.label} as reported", headline.metrics[metric.id].value, metric.unit, f"All {everything}")
    if ablation:
        yield Figure("Without the leaks", ablation.score, metric.unit, f"{count:,} left out")
        note = f"{count:,} left out at random, {_RANDOM_SUBSETS} times over"
        yield Figure("For comparison", ablation.at_random, metric.unit, note)


def _duplicates(context: Context, pairs: pl.DataFrame, matches: Matches) -> Result:
    if pairs.is_empty():
        return Result()
    within = " in the same split" if (pairs["split"] == pairs["source"]).all() else ""
    verb = "repeat" if len(pairs) > 1 else "repeats"
    if (pairs["kind"] == VIEW).any():
        verb = f"nearly {verb}"
    title = f"{counted(len(pairs), context.noun)} {verb} another{within if len(context.dataset.splits) > 1 else ''}"
    message, action = f"{title}{_kinds(context, pairs)}.", "Keep one of each."
    if (pairs["kind"] == VIEW).any():
        action = "Keep one of each copy, and thin out neighbouring frames."
    serious = False
    if context.evaluation:
        members = context.evaluation.headline.members
        unit = np.full(len(context.dataset), -1)
        unit[members] = context.evaluation.headline.units
        here, there = unit[pairs["sample"].to_numpy()], unit[pairs["other"].to_numpy()]
        apart = int(((here >= 0) & (there >= 0) & (here != there)).sum())
        if serious := apart >= 0.05 * len(members):
            message += f" The score counts {apart:,} of them as independent, so its interval is too narrow."
            action += " Or name what they share with --group."
    # Each repeat is followed by what it repeats.
    both = pl.Series(pairs.select("sample", "other").to_numpy().ravel()).unique(maintain_order=True)
    keys = context.dataset.keys(both.to_numpy())
    finding = Finding(
        "duplicate",
        "medium" if serious else "low",
        message,
        action,
        keys,
        None,
        "repeats",
        "duplicates",
        headline=f"Some {context.noun}s are repeated",
        id="duplicate",
    )
    guide = "A repeated sample counts twice, in training and in the score, and adds nothing new."
    blocks = (*_evidence(context, pairs), *_notes(matches))
    folded = bool(context.evaluation) and not serious
    return Result((Section("duplicates", "Data", title, "Duplicates", guide, blocks, folded),), (finding,))


def _evidence(context: Context, pairs: pl.DataFrame) -> Iterator[AnyBlock]:
    if context.dataset.has_images and not context.settings.no_images:
        varied = pairs.sort(pl.int_range(pl.len()).over("kind"), maintain_order=True).head(_PICTURED)
        items = [
            GalleryItem(tuple(Panel(sample, caption=named(context, sample)) for sample in row[:2]), _how(*row[2:]))
            for row in varied.select("sample", "other", "kind", "overlap").iter_rows()
        ]
        yield evidence(context, items, "" if len(varied) == len(pairs) else f"{len(varied)} of {len(pairs):,} pairs")
    rows = pairs.select("sample", "other", "kind", "overlap").head(_LISTED).rows()
    names = [(named(context, sample), named(context, other)) for sample, other, *_ in rows]
    columns = (
        Column(context.noun.capitalize(), tuple(name for name, _ in names)),
        Column("Repeats", tuple(other for _, other in names)),
        Column("How", tuple(_how(*row[2:]) for row in rows)),
    )
    selections = tuple(Selection(" and ".join(pair), row[:2]) for pair, row in zip(names, rows, strict=True))
    title = "Every pair" if len(rows) == len(pairs) else f"The first {len(rows)} pairs; export --tables has them all"
    yield Table(columns, selections, title=title, folded=context.dataset.has_images)


def _column(context: Context, pairs: pl.DataFrame) -> SampleColumn:
    codes: Indices = np.zeros(len(context.dataset), int)
    codes[pairs["other"].to_numpy()] = 1
    codes[pairs["sample"].to_numpy()] = 2 + pairs["leak"].to_numpy()
    present, codes = np.unique(codes, return_inverse=True)
    levels = [("unique", "original", "duplicate", "leaked")[code] for code in present]
    return category_column("Duplicates", levels, codes, origin="dataset", id="duplicates")


def _notes(matches: Matches) -> tuple[Note, ...]:
    return (Note(" ".join(matches.notes)),)


def _splits(pairs: pl.DataFrame) -> list[str]:
    return pairs["split"].unique(maintain_order=True).to_list()


def _tally(context: Context, pairs: pl.DataFrame) -> str:
    """Such as "4 of 149 test images and 1 of 71 val images"."""
    sizes = {split: int(context.dataset.in_split(split).sum()) for split in _splits(pairs)}
    counts = dict(pairs["split"].value_counts().rows())
    return listed([f"{counts[name]:,} of {counted(size, f'{name} {context.noun}')}" for name, size in sizes.items()])


def _verb(pairs: pl.DataFrame) -> str:
    several, views = len(pairs) > 1, pairs["kind"] == VIEW
    if not views.any():
        return "are also in" if several else "is also in"
    return f"{'show scenes that are' if several else 'shows a scene that is'} also in"


def _kinds(context: Context, pairs: pl.DataFrame) -> str:
    if context.sample_kind == "row":
        return ", with every feature equal"
    if (pairs["kind"] == VIEW).all():
        return f", with {'a median' if len(pairs) > 1 else 'an'} overlap of {np.median(pairs['overlap']):.0%}"
    counts = pairs["kind"].value_counts().sort("count", "kind", descending=[True, False]).rows()
    words = [counted(count, kind) if kind == VIEW else f"{count:,} {kind}" for kind, count in counts]
    return f": {listed(words, most=len(words))}"


def _how(kind: str, overlap: float) -> str:
    return f"Same scene, {overlap:.0%} overlap" if kind == VIEW else kind.capitalize()
