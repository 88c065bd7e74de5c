"""Follows each sample through the versions of a history."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from reportgen.compare.pairing import align, pair_reports
from reportgen.core.columns import number_column, significant
from reportgen.core.dataset import Floats, Indices
from reportgen.core.page import SampleColumn
from reportgen.core.report import Report
from reportgen.core.sections import AnyBlock, Column, Map, Section, Selection, Table, Track, Trajectories
from reportgen.core.wording import counted
from reportgen.pages.diff.maps import stored_map
from reportgen.stats.sampling import by_lowest_hash
from reportgen.tasks.base import Task

_MOST_VALUES = 1_000_000  # samples × versions in the heat maps
_MOST_LISTED = 50


@dataclass(frozen=True)
class Followed:
    sections: tuple[Section, ...]
    columns: tuple[SampleColumn, ...]
    forgotten: dict[str, tuple[str, ...]]


def follow_samples(task: Task, series: Mapping[str, Mapping[str, Report]], latest: Report) -> Followed:
    """In the numbering of `latest`. A version has no value where it lacks the sample or labels it differently."""
    assert latest.outcomes
    keys, noun = latest.page.samples.keys, latest.page.samples.noun
    scored = np.flatnonzero(latest.samples["headline"].to_numpy())
    final = task.sample_scores(latest.outcomes.take(scored))
    most = _MOST_VALUES // sum(map(len, series.values()))
    drawn = np.sort(by_lowest_hash(keys[sample] for sample in scored)[:most])
    tracks, columns, tables, forgotten = [], [], [], {}
    for name, versions in series.items():
        values, errors, right = np.stack([_scores(task, report, latest) for report in versions.values()], axis=1)
        steps = tuple(versions)
        tracks.append(Track(name, steps, tuple(significant(row, 3) for row in values[:, scored[drawn]])))
        suffix = f", {name}" if len(series) > 1 else ""
        columns.append(number_column(f"Last error{suffix}", errors[-1], origin="model"))
        wrong = right[-1] == 0
        if final.higher_is_better is None and wrong.any():  # a prediction that wanders passes the truth by chance
            wrong &= errors[-1] > np.nanmean(errors[-1])
        lost = np.flatnonzero((right == 1).any(axis=0) & wrong)
        lost = lost[np.argsort(-errors[-1, lost], kind="stable")]
        forgotten[name] = tuple(keys[sample] for sample in lost)
        if len(lost):
            last_right = len(steps) - 1 - np.argmax(right[::-1, lost] == 1, axis=0)
            title = f"{name}: {len(lost):,}" if suffix else ""
            tables.append(_forgotten(latest, lost, [steps[step] for step in last_right], errors[-1], title))

    heat = Trajectories(
        tuple(scored[drawn].tolist()),
        significant(final.truth[drawn], 3),
        tuple(tracks),
        final.quantity,
        final.higher_is_better,
    )
    blocks: tuple[AnyBlock, ...] = (*_map(latest, scored[drawn], columns[-1].name), heat)
    guide = (
        f"Select a region, or a point and its nearest neighbours, to follow those {noun}s." if len(blocks) > 1 else ""
    )
    if len(drawn) < len(scored):
        guide += f" {len(drawn):,} of the {counted(len(scored), noun)} are drawn."
    total = len({key for lost in forgotten.values() for key in lost})
    sections = (
        Section("map", "Map", f"How each {noun} fared", f"{final.quantity} by version", guide.strip(), blocks),
        Section(
            "forgotten",
            "Failures",
            f"{counted(total, noun)} once right, and wrong in the last version" if total else "Nothing was forgotten",
            "Forgotten samples",
            f"Largest error first; up to {_MOST_LISTED} are listed, and the JSON has them all." if total else "",
            tuple(tables),
        ),
    )
    return Followed(sections, tuple(columns), forgotten)


def _scores(task: Task, report: Report, latest: Report) -> Floats:
    """Rows of values, errors and being right."""
    rows = np.full((3, latest.samples.height), np.nan)
    pairs = pair_reports(report, latest).pairs
    if len(pairs) and len((aligned := align(task, report, latest, pairs)).pairs):
        scores = task.sample_scores(aligned.old)
        rows[:, aligned.pairs.new] = scores.values, scores.errors, scores.right
    return rows


def _map(report: Report, samples: Indices, overlay: str) -> tuple[Map, ...]:
    if not report.embedding or not (shown := np.isin(report.embedding.samples, samples)).any():
        return ()
    return (stored_map(report.embedding, np.flatnonzero(shown), overlay),)


def _forgotten(report: Report, lost: Indices, last_right: list[str], errors: Floats, title: str) -> Table:
    table, shown = report.page.samples, lost[:_MOST_LISTED].tolist()
    columns = (
        Column(table.noun.capitalize(), tuple(table.keys[sample] for sample in shown)),
        Column("Last right in", tuple(last_right[:_MOST_LISTED])),
        Column("Error now", significant(errors[shown], 3), "number"),
    )
    selections = tuple(Selection(table.keys[sample], (sample,)) for sample in shown)
    return Table(columns, selections, title=title, folded=bool(title))
