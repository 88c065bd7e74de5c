"""The samples to label next, and why each."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.context import Context
from reportgen.analysis.evidence import evidence
from reportgen.analysis.pool.answers import answers_of
from reportgen.analysis.pool.captions import answer_in_words
from reportgen.analysis.pool.picking import Picks, picks_of
from reportgen.analysis.pool.uncertainty import uncertainty
from reportgen.analysis.traits import traits_of
from reportgen.core import column_ids
from reportgen.core.columns import number_column
from reportgen.core.page import SampleColumn
from reportgen.core.result import Result
from reportgen.core.sections import AnyBlock, Download, Gallery, GalleryItem, Note, Panel, Section, Selection
from reportgen.core.wording import counted, listed, percent, show
from reportgen.stats.naming import name_samples

_MOST_SHOWN = 48
_LIKE_FAILURES = 0.75  # the rank from which a caption says so
_LEVELS = {"picked": "#d4502f", "not picked": "#a9b2c0"}


def analyse(context: Context) -> Result:
    if not context.settings.pick:
        return Result(not_run="not-requested")
    picks, noun = picks_of(context), context.noun
    samples, asked = tuple(picks.samples.tolist()), context.settings.pick or 0
    caveats: tuple[str, ...] = ()
    if len(samples) < asked:
        why = "is unlabelled and no copy" if len(samples) == 1 else "are unlabelled and no copies"
        caveats = (f"--pick asks for {asked:,}, but only {counted(len(samples), noun)} {why}.",)
    if not samples:
        return Result(caveats=caveats)
    shown = evidence(context, tuple(_items(context, picks)), "")
    blocks: tuple[AnyBlock, ...] = (
        Download(f"Save the {counted(len(samples), 'name')}", "picked.txt", samples=samples),
        replace(shown, selection=selection_of(context)) if isinstance(shown, Gallery) else shown,
        Note(" ".join(_method(context, picks))),
    )
    guide = "The most useful come first. They are no fair sample: train on them, and do not test on them."
    section = Section("picks", "Picks", _title(context, picks), "Samples to label next", guide, blocks)
    return Result((section,), columns=tuple(_columns(context, picks)), caveats=caveats)


def selection_of(context: Context) -> Selection:
    return Selection("Picked to label", tuple(picks_of(context).samples.tolist()), ranked=True)


def _title(context: Context, picks: Picks) -> str:
    title = f"Label {counted(len(picks.samples), context.noun)} next, of {picks.unlabelled:,}"
    members = np.isin(np.arange(len(context.dataset)), picks.samples)
    name = name_samples(members, traits_of(context), among=~context.dataset.samples["labelled"].to_numpy(), most=1)
    return f"{title}; most are {name.text}" if name.traits else title


def _items(context: Context, picks: Picks) -> Iterator[GalleryItem]:
    shown, predictions = picks.samples[:_MOST_SHOWN], context.predictions
    answered = np.sort(shown[predictions.ran[shown]]) if predictions else shown[:0]
    answers = answers_of(context, answered, context.threshold) if len(answered) else None
    doubts = uncertainty(context)
    for sample in shown.tolist():
        parts = [answer_in_words(answers, sample, predictions.kind)] if answers and predictions else []
        parts = parts if sample in answered else []
        parts += [f"uncertainty {show(doubts[sample])}"] if np.isfinite(doubts[sample]) else []
        parts += ["like known failures"] if picks.risk is not None and picks.risk[sample] >= _LIKE_FAILURES else []
        yield GalleryItem((Panel(sample),), " · ".join(parts), states_outcome=True)


def _method(context: Context, picks: Picks) -> Iterator[str]:
    noun, doubts = context.noun, uncertainty(context)
    aims = ["uncertain"] * picks.is_by_uncertainty + ["like the known failures"] * (picks.risk is not None)
    yield f"They were chosen to be {listed([*aims, 'unlike each other'])}."
    if picks.is_by_uncertainty and np.isfinite(own := doubts[picks.samples]).any():
        theirs, overall = (percent(float(np.nanmean(values))) for values in (own, doubts))
        yield f"Their uncertainty averages {theirs}, against {overall} for all."
    elif context.predictions:
        yield "The model's output does not tell how sure it is."
    if picks.risk_is_idle:
        yield f"Known failures played no part: the {noun}s that resemble them fail no more than others."
    elif picks.risk is None:
        yield "With a labelled report as --baseline, they would also resemble its failures."
    if picks.copies_of_train:
        yield f"Passed over as copies of train: {counted(picks.copies_of_train, noun)}."
    elif not picks.knows_train:
        yield "None is a copy of another. Copies of train were not looked for, as no train split is known."
    else:
        yield "None is a copy of another, or of train."


def _columns(context: Context, picks: Picks) -> Iterator[SampleColumn]:
    codes = np.ones(len(context.dataset), int)
    codes[picks.samples] = 0
    yield SampleColumn(
        "Picked to label",
        "category",
        "model",
        levels=(*_LEVELS,),
        codes=tuple(codes.tolist()),
        colours=(*_LEVELS.values(),),
        id=column_ids.PICKED,
    )
    if picks.risk is not None and not context.dataset.is_table:  # a row's place would hint at its values
        yield number_column("Like known failures", picks.risk.round(2), origin="estimated", unit="fraction", id="risk")
