"""A history's sections on how each sample fared."""

import numpy as np

from reportgen.compare.history import History, Run
from reportgen.compare.trajectories import Followed
from reportgen.core.columns import number_column, significant
from reportgen.core.dataset import Indices
from reportgen.core.page import SampleColumn, SampleTable
from reportgen.core.report import Report
from reportgen.core.sections import Column, Map, Section, Selection, Table, Track, Trajectories
from reportgen.core.wording import counted
from reportgen.pages.named_maps import stored_map
from reportgen.stats.sampling import by_lowest_hash

_MOST_VALUES = 1_000_000  # samples × versions in the heat maps
_MOST_LISTED = 50


def last_error_columns(history: History) -> tuple[SampleColumn, ...]:
    runs = history.summary.series
    return tuple(
        number_column(
            f"Last error, {run.name}" if len(runs) > 1 else "Last error",
            one.last_errors,
            origin="model",
            id=f"last-error:{run.name}",
        )
        for run, one in zip(runs, history.followed, strict=True)
    )


def trajectory_sections(history: History, *, overlay: str) -> tuple[Section, Section]:
    return _trajectories(history, overlay), _forgotten(history)


def _trajectories(history: History, overlay: str) -> Section:
    runs, scored, scores = history.summary.series, history.scored, history.latest_scores
    keys, noun = history.latest.page.samples.keys, history.latest.page.samples.noun
    most = _MOST_VALUES // sum(len(run.versions) for run in runs)
    drawn = np.sort(by_lowest_hash(keys[sample] for sample in scored)[:most])
    samples = scored[drawn]
    tracks = tuple(_track(run, followed, samples) for run, followed in zip(runs, history.followed, strict=True))
    truth = significant(scores.truth[drawn], 3)
    heat = Trajectories(tuple(samples.tolist()), truth, tracks, scores.quantity, scores.higher_is_better)
    maps = _map(history.latest, samples, overlay)
    guide = []
    if maps:
        guide.append(f"Select a region, or a point and its nearest neighbours, to follow those {noun}s.")
    if len(drawn) < len(scored):
        guide.append(f"{len(drawn):,} of the {counted(len(scored), noun)} are drawn.")
    topic = f"{scores.quantity} by version"
    return Section("map", "Map", f"How each {noun} fared", topic, " ".join(guide), (*maps, heat))


def _track(run: Run, followed: Followed, samples: Indices) -> Track:
    values = tuple(significant(row, 3) for row in followed.values[:, samples])
    return Track(run.name, tuple(step.name for step in run.versions), values)


def _map(report: Report, samples: Indices, overlay: str) -> tuple[Map, ...]:
    if not report.embedding or not (shown := np.isin(report.embedding.samples, samples)).any():
        return ()
    return (stored_map(report, report.embedding, np.flatnonzero(shown), overlay),)


def _forgotten(history: History) -> Section:
    runs, samples = history.summary.series, history.latest.page.samples
    tables = tuple(
        _forgotten_table(samples, run, followed, titled=len(runs) > 1)
        for run, followed in zip(runs, history.followed, strict=True)
        if run.forgotten
    )
    title, guide = "Nothing was forgotten", ""
    if total := len({key for run in runs for key in run.forgotten}):
        title = f"{counted(total, samples.noun)} once right, and wrong in the last version"
        guide = f"Largest error first; up to {_MOST_LISTED} are listed, and the JSON has them all."
    return Section("forgotten", "Failures", title, "Forgotten samples", guide, tables)


def _forgotten_table(samples: SampleTable, run: Run, followed: Followed, *, titled: bool) -> Table:
    shown = followed.forgotten[:_MOST_LISTED].tolist()
    columns = (
        Column(samples.noun.capitalize(), run.forgotten[:_MOST_LISTED]),
        Column("Last right in", tuple(run.versions[step].name for step in followed.last_right[:_MOST_LISTED])),
        Column("Error now", significant(followed.last_errors[shown], 3), "number"),
    )
    selections = tuple(Selection(samples.keys[sample], (sample,)) for sample in shown)
    return Table(columns, selections, title=f"{run.name}: {len(run.forgotten):,}" if titled else "", folded=titled)
