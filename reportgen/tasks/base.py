"""What a task declares and supplies. In return it gets slices, intervals, the map, diffs, gates and history."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar, Literal

import numpy as np
import polars as pl
from msgspec import structs

from reportgen.core import column_ids
from reportgen.core.dataset import Dataset, Floats, Indices, Mask
from reportgen.core.errors import InputError
from reportgen.core.estimates import Metric
from reportgen.core.kinds import Kind
from reportgen.core.objects import ObjectTable
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import ClassMask, Shape
from reportgen.core.predictions import Predictions
from reportgen.core.report import Threshold
from reportgen.core.result import Result
from reportgen.core.sections import Curve, Matrix, Region, Section, Selection
from reportgen.core.settings import Settings
from reportgen.tasks.scored import Scored, ScoredRun
from reportgen.tasks.scorer import Scorer
from reportgen.tasks.standing import Standing
from reportgen.tasks.suspects import LabelReview
from reportgen.tasks.sweep import Sweep, sweep_of, threshold_curves
from reportgen.tasks.thresholds import Ranking, Request, choose_threshold

_ROUNDING = 1e-4  # of a column's spread
_EXACTLY = 1e-9


@dataclass(frozen=True)
class Flip:
    """One kind of change between two versions, with an entry per case, most telling first."""

    name: str  # "newly missed"
    noun: str  # "object"
    better: bool
    samples: Indices
    captions: tuple[str, ...]
    regions: tuple[Region | None, ...] = ()
    _: KW_ONLY
    id: str  # its key in a diff's JSON: "newly_missed_objects"
    labels: Indices | None = None  # the class of each case, where the task has classes


@dataclass(frozen=True)
class SampleScores:
    """How each sample fared, as one number. Its distance from `truth` is the sample's error."""

    quantity: str  # what the numbers are: "F1", "Prediction"
    values: Floats
    truth: Floats
    right: Mask  # wholly right, or as good as
    higher_is_better: bool | None = True  # None where only the distance from the truth matters

    @property
    def errors(self) -> Floats:
        return np.abs(self.values - self.truth)


class Task(ABC):
    kind: ClassVar[Kind]  # of the labels and predictions that it scores
    metrics: ClassVar[tuple[Metric, ...]]  # in the order shown; a scorer may leave out those that do not apply
    headline: ClassVar[str]
    featured: ClassVar[tuple[str, ...]]  # the summary's figures, headline first
    decides_classes: ClassVar[str | None]  # the metrics that class and slice verdicts rest on: both come `from_sums`
    decides_slices: ClassVar[str]
    label_noun: ClassVar[str] = "label"  # what a class's support counts
    match_measure: ClassVar[str] = "an overlap"  # what --iou is a limit on
    set_apart_name: ClassVar[str] = "Crowds and difficult objects"
    label_tolerance: ClassVar[Mapping[str, float]]  # the columns of "labels" that hold the truth, and how exactly
    trains_on_every_class: ClassVar[bool] = True  # if not, train is meant to differ from the other splits
    threshold_meaning: ClassVar[str] = "Confidence needed to count"
    optimistic: ClassVar[str] = "F1 is"  # what a threshold flatters on the samples that it was chosen on

    @property
    def name(self) -> str:
        return self.kind.task

    def metric(self, metric_id: str) -> Metric:
        return next(metric for metric in self.metrics if metric.id == metric_id)

    def unsuited(self, side: str, why: str) -> InputError:
        cause = f"The {side} do not suit {self.name}: {why}."
        return InputError(cause, "Check that the model and the dataset are for one task, or name it with --task.")

    def warm_up(self) -> None:  # noqa: B027
        """Does slow loading ahead of time. It may run in another thread."""

    def prepare(self, dataset: Dataset, settings: Settings) -> Dataset:
        """Check that the labels suit this task. Afterwards they have a `label` column if there are classes."""
        return dataset

    def prepare_for(self, dataset: Dataset, predictions: Predictions | None, settings: Settings) -> Dataset:
        """As `prepare`, for a task in which the predictions help to tell what the labels mean."""
        return self.prepare(dataset, settings)

    def scorable(self, dataset: Dataset) -> Mask:
        """The samples that have anything to score."""
        return np.ones(len(dataset), bool)

    def set_apart(self, dataset: Dataset) -> Mask:
        """The rows of `labels` that count neither as found nor as missed, such as crowds."""
        return np.zeros(dataset.labels.height, bool)

    @abstractmethod
    def describe(self, dataset: Dataset) -> Result:
        """Statistics of the labels that are particular to the task."""

    @abstractmethod
    def match(self, dataset: Dataset, predictions: Predictions, samples: Mask, settings: Settings) -> Outcomes:
        """Outcomes of those samples, in the dataset's numbering."""

    def mirrored_back(self, dataset: Dataset, predictions: Predictions) -> Predictions:
        """Predictions on mirrored pictures, once their places are flipped back, with left and right put right."""
        return predictions

    def ranking(self, outcomes: Outcomes) -> Ranking | None:
        """What a confidence threshold is chosen from, or None when the task has no threshold."""
        return None

    def can_tune_on(self, outcomes: Outcomes) -> bool:
        """Whether a validation split holds what is needed to choose the threshold."""
        return True

    def choose_threshold(self, ranking: Ranking, request: Request, *, split: str) -> Threshold:
        return choose_threshold(ranking, request, split=split)

    def at_threshold(self, outcomes: Outcomes, threshold: Threshold) -> Outcomes:
        """Sets the rule "thresholds": for each class name, the lowest score that counts."""
        by_class = {name: threshold.by_class.get(name, threshold.value) for name in outcomes.classes}
        return replace(outcomes, rules={**outcomes.rules, "thresholds": by_class})

    def decides_classes_between(self, old: Outcomes, new: Outcomes) -> str | None:
        """`decides_classes`, for a task in which it depends on how two versions were run."""
        return self.decides_classes

    def sweep(self, scored: Scored, threshold: float) -> Sweep | None:
        """The figures at each step of the slider."""
        ranking, draws = self.ranking(scored.outcomes), scored.resampler.by_unit
        return sweep_of(ranking, threshold, draws.compact, units=draws.unit_count) if ranking else None

    def threshold_section(self, run: ScoredRun, sweep: Sweep) -> Section | None:
        """The section with the slider, where the task's field does not speak of precision and recall."""
        return None

    @abstractmethod
    def scorer(self, outcomes: Outcomes) -> Scorer: ...

    @abstractmethod
    def explain(self, evaluation: ScoredRun) -> Result:
        """The task's own sections, findings and per-sample columns, in the dataset's numbering."""

    @abstractmethod
    def standing(self, scored: Scored) -> Standing:
        """The report's opening sentence."""

    def objects(self, dataset: Dataset, run: ScoredRun | None) -> ObjectTable | None:
        """Each label and each false detection, where the task has objects."""
        return None

    def label_selection(self, name: str) -> Selection:
        """A class's labels in every split: what the dataset's counts of it count."""
        return Selection(name, column=column_ids.LABEL, value=name, classes=(name,))

    def class_selections(self, run: ScoredRun) -> dict[str, Selection]:
        """For each class, the labels behind its score, the worst first."""
        return {name: structs.replace(self.label_selection(name), scored=True) for name in run.outcomes.classes}

    def outcome_selection(self, outcome: Literal["found", "missed", "false"]) -> Selection | None:
        """The scored cases with that outcome at the slider's threshold, where a page can list them."""
        return None

    def masks(self, dataset: Dataset, outcomes: Outcomes | None, samples: Indices) -> dict[int, tuple[ClassMask, ...]]:
        """Those samples' masks, as labelled and as predicted, where the task has them."""
        return {}

    def decisions(self, evaluation: ScoredRun) -> Predictions:
        """The predictions in a form where merging classes renames what the model chose, and changes no choice."""
        return evaluation.predictions

    def for_record(self, outcomes: Outcomes) -> Outcomes:
        """The small form that a report stores. `scorer`, `ranking` and every method below accept it."""
        return outcomes

    @abstractmethod
    def sample_scores(self, outcomes: Outcomes) -> SampleScores: ...

    @abstractmethod
    def flips(self, old: Outcomes, new: Outcomes) -> tuple[Flip, ...]:
        """What changed between outcomes that have the same samples, classes and labels."""

    def curves(self, outcomes: Outcomes) -> dict[str, Curve]:
        """Overall curves by topic, with one series each, for a diff to overlay."""
        ranking = self.ranking(outcomes)
        return threshold_curves(ranking) if ranking else {}

    def confusion(self, outcomes: Outcomes, steps: Floats | None = None) -> Matrix | None:
        """At the outcomes' own threshold and, when given, at each step of the slider."""
        return None

    def label_sizes(self, outcomes: Outcomes) -> Floats | None:
        """The side of each labelled object in pixels, where labels have a size."""
        return None

    def review_labels(self, outcomes: Outcomes) -> LabelReview:
        """The labels that the model contradicts. Needs the full form."""
        return LabelReview()

    def worth_drawing(self, outcomes: Outcomes, crops: Mapping[int, Sequence[Region]], *, most: int) -> Outcomes:
        """For the samples of `crops`. One with more shapes than `most` is thinned outside its crops."""
        return outcomes

    def shapes(self, outcomes: Outcomes, samples: Indices) -> dict[int, tuple[Shape, ...]]:
        """Labels and predictions to draw over those samples' pictures."""
        return {}

    def label_shapes(self, dataset: Dataset, samples: Indices) -> dict[int, tuple[Shape, ...]]:
        """The same for samples that were not evaluated."""
        return {}

    def measures_alike(self, old: Outcomes, new: Outcomes) -> bool:
        """False where the rules of two reports differ so that none of their metrics can be compared."""
        return True

    def renamed(self, outcomes: Outcomes, names: Mapping[str, str]) -> Outcomes:
        """With a new name for each class."""
        rules = dict(outcomes.rules)
        if "thresholds" in rules:
            rules["thresholds"] = {names[name]: value for name, value in rules["thresholds"].items()}
        return replace(outcomes, classes=tuple(names[name] for name in outcomes.classes), rules=rules)

    def relabelled(self, old: Outcomes, new: Outcomes) -> Mask:
        """Per sample, whether the truth differs between outcomes that have the same samples and classes."""
        return samples_relabelled(old.tables["labels"], new.tables["labels"], old.size, self.label_tolerance)


def samples_relabelled(old: pl.DataFrame, new: pl.DataFrame, size: int, tolerances: Mapping[str, float]) -> Mask:
    """Per sample, whether its rows differ in any of those columns, whatever their order."""
    columns = [pl.col(column).cast(pl.Float64) for column in tolerances]
    before, after = (side.select("sample", *columns) for side in (old, new))
    changed = np.bincount(before["sample"], minlength=size) != np.bincount(after["sample"], minlength=size)
    before, after = (side.filter(~changed[side["sample"].to_numpy()]).sort(pl.all()) for side in (before, after))
    # Numbers that were saved again with fewer decimals are the same numbers.
    truth = (old[column] for column in tolerances)
    rounding = [
        _ROUNDING * np.nan_to_num(np.std(each.to_numpy())) if each.dtype.is_float() and len(each) else 0
        for each in truth
    ]
    tolerance = np.append(0, np.add([*tolerances.values()], rounding))
    differs = (np.abs(before.to_numpy() - after.to_numpy()) > tolerance).any(axis=1)
    doubtful = before["sample"].filter(differs).unique().implode()
    # Labels within the tolerance of each other may sort either way round, so those samples get a closer look.
    if differs.any():
        first, second = (side.filter(pl.col("sample").is_in(doubtful)).to_numpy() for side in (before, after))
        alone = _without_partner(first, second, tolerance) | _without_partner(second, first, tolerance)
        changed[first[alone, 0].astype(int)] = True  # row for row, both sides have the same samples
    return changed


def selections_by_class(rows: pl.DataFrame, classes: tuple[str, ...]) -> dict[str, Selection]:
    """From a row for each `sample` that holds a `label`, with how much of it was `missed`."""
    ordered = rows.sort(-pl.col("missed"), "sample").group_by("label").agg("sample")
    samples = dict(ordered.iter_rows())
    return {
        name: Selection(name, tuple(samples.get(label, ())), ranked=True, classes=(name,))
        for label, name in enumerate(classes)
    }


def _without_partner(rows: Floats, others: Floats, tolerance: Floats) -> Mask:
    """The rows that none of the others comes within the tolerance of, in every column."""
    from scipy.spatial import KDTree

    scale = tolerance + _EXACTLY
    distances, _ = KDTree(others / scale).query(rows / scale, p=np.inf, distance_upper_bound=1)
    return np.isinf(distances)
