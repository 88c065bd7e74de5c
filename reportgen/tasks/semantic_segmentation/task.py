"""The semantic segmentation task."""

from types import MappingProxyType

import numpy as np
import polars as pl

from reportgen.core import column_ids
from reportgen.core.columns import number_column, plain
from reportgen.core.dataset import Dataset, Floats, Indices, Mask
from reportgen.core.kinds import Kind
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import ClassMask, Shape
from reportgen.core.predictions import Predictions
from reportgen.core.result import Result
from reportgen.core.sections import Axis, Bars, Matrix, Section, Selection, Series
from reportgen.core.settings import Settings
from reportgen.core.wording import counted, percent, show
from reportgen.system.threads import on_all_cores
from reportgen.tasks.base import Flip, SampleScores, Task, selections_by_class
from reportgen.tasks.scored import Scored, ScoredRun
from reportgen.tasks.scorer import Scorer
from reportgen.tasks.semantic_segmentation import regions
from reportgen.tasks.semantic_segmentation.failures import explain_failures, per_image, pixel_confusion
from reportgen.tasks.semantic_segmentation.legend import MaskDataset, with_pixel_counts
from reportgen.tasks.semantic_segmentation.matching import MaskOutcomes, labelled_classes, match_masks
from reportgen.tasks.semantic_segmentation.scorer import METRICS, PixelScorer, class_counts
from reportgen.tasks.standing import POOR, Standing

_AS_GOOD_AS_RIGHT = 0.9
_LARGE_CHANGE = 0.1  # of one class's IoU in one image
_SMALLEST_REGION = 0.002  # of an image's labelled pixels


class SemanticSegmentation(Task):
    kind = Kind.PIXEL_MASKS
    metrics = METRICS
    headline = decides_classes = decides_slices = "miou"
    featured = ("miou", "dice", "pixel_accuracy", "boundary_iou")
    label_noun = "pixel"
    label_tolerance = MappingProxyType({"label": 0, "amount": 0, "placement": 0})

    def prepare(self, dataset: Dataset, settings: Settings) -> Dataset:
        return self.prepare_for(dataset, None, settings)

    def prepare_for(self, dataset: Dataset, predictions: Predictions | None, settings: Settings) -> Dataset:
        if isinstance(dataset, MaskDataset):
            return dataset
        if not dataset.kind.has_pixel_masks:
            raise self.unsuited("labels", "they are not mask images")
        return with_pixel_counts(dataset, settings, predictions)

    def describe(self, dataset: Dataset) -> Result:
        labels = dataset.labels.unique(["sample", "label"])
        if labels.is_empty():
            return Result()
        images = np.bincount(labels["label"], minlength=len(dataset.classes))
        order = np.argsort(-images, kind="stable")[: np.count_nonzero(images)]
        names = tuple(dataset.classes[label] for label in order)
        selections = tuple(Selection(name, column=column_ids.LABEL, value=name, classes=(name,)) for name in names)
        bars = Bars(names, (Series("Images", plain(images[order])),), Axis("Images", "count"), selections=selections)
        title = f"“{names[-1]}” is the least widespread class, in {counted(images[order[-1]], 'image')}"
        if images[order[-1]] == labels["sample"].n_unique():
            title = "Every class is in every labelled image"
        guide = "A class's score rests on the images that hold it, however many pixels it has in them."
        per_sample = np.bincount(labels["sample"], minlength=len(dataset))
        return Result(
            sections=(Section("class-spread", "Data", title, "Images per class", guide, (bars,)),),
            columns=(number_column("Classes", per_sample, origin="dataset", unit="count", id="classes"),),
        )

    def match(self, dataset: Dataset, predictions: Predictions, samples: Mask, settings: Settings) -> Outcomes:
        assert isinstance(dataset, MaskDataset)
        if not predictions.kind.has_pixel_masks:
            raise self.unsuited("predictions", "they are not masks")
        return match_masks(dataset, predictions, samples)

    def scorer(self, outcomes: Outcomes) -> Scorer:
        return PixelScorer(outcomes)

    def standing(self, scored: Scored) -> Standing:
        accuracy, miou = (scored.metrics[metric].value for metric in ("pixel_accuracy", "miou"))
        if accuracy is None or miou is None:
            return Standing("there are no labelled pixels to score", is_poor=False)
        words = (
            f"the model gets {percent(accuracy)} of the pixels right; "
            f"for the average class, prediction and label overlap by {percent(miou)}"
        )
        return Standing(words, is_poor=miou < POOR)

    def explain(self, evaluation: ScoredRun) -> Result:
        return explain_failures(evaluation)

    def class_selections(self, run: ScoredRun) -> dict[str, Selection]:
        rows = class_counts(run.outcomes.only(run.in_headline)).filter(pl.col("labelled") > 0)
        return selections_by_class(rows.with_columns(missed=pl.col("labelled") - pl.col("right")), run.outcomes.classes)

    def masks(self, dataset: Dataset, outcomes: Outcomes | None, samples: Indices) -> dict[int, tuple[ClassMask, ...]]:
        assert isinstance(dataset, MaskDataset)
        pairs = outcomes.pairs if isinstance(outcomes, MaskOutcomes) else None
        scored = set(outcomes.tables["labels"]["sample"]) if outcomes else set()

        def both(sample: int) -> tuple[ClassMask, ...]:
            if not (outcomes and pairs and sample in scored):
                return (regions.class_mask("label", labelled_classes(dataset, sample), dataset.classes),)
            truth, predicted = pairs[sample]
            return regions.class_mask("label", truth, outcomes.classes), regions.class_mask(
                "prediction", predicted, outcomes.classes
            )

        masked = [sample for sample in samples.tolist() if sample in dataset.masks]
        return dict(zip(masked, on_all_cores(both, masked), strict=True))

    def for_record(self, outcomes: Outcomes) -> Outcomes:
        return Outcomes(outcomes.size, outcomes.classes, outcomes.tables, outcomes.rules)

    def sample_scores(self, outcomes: Outcomes) -> SampleScores:
        miou = np.nan_to_num(per_image(outcomes)[0], nan=1)
        return SampleScores("Image mIoU", miou, np.ones(outcomes.size), miou >= _AS_GOOD_AS_RIGHT)

    def flips(self, old: Outcomes, new: Outcomes) -> tuple[Flip, ...]:
        """Classes whose IoU in one image changed by ten points or more, leaving out specks."""
        sizeable = pl.col("labelled") > _SMALLEST_REGION * pl.col("labelled").sum().over("sample")
        rows = class_counts(old).filter(sizeable).join(class_counts(new), on=["sample", "label"], suffix="_new")

        def flip(flip_id: str, name: str, *, better: bool) -> Flip:
            change = (pl.col("iou_new") - pl.col("iou")) * (1 if better else -1)
            cases = rows.filter(change >= _LARGE_CHANGE).sort(-change, "sample", "label")
            captions = tuple(
                f"{new.classes[label]}: IoU {show(before)} → {show(after)}"
                for label, before, after in cases["label", "iou", "iou_new"].iter_rows()
            )
            samples, labels = cases["sample"].to_numpy(), cases["label"].to_numpy()
            return Flip(name, "region", better, samples, captions, id=flip_id, labels=labels)

        return flip("much_worse_regions", "much worse", better=False), flip(
            "much_better_regions", "much better", better=True
        )

    def confusion(self, outcomes: Outcomes, steps: Floats | None = None) -> Matrix:
        return pixel_confusion(outcomes)

    def shapes(self, outcomes: Outcomes, samples: Indices) -> dict[int, tuple[Shape, ...]]:
        if not isinstance(outcomes, MaskOutcomes) or not (pairs := outcomes.pairs):
            return {}
        scored = np.intersect1d(samples, outcomes.tables["labels"]["sample"]).tolist()
        drawn = on_all_cores(lambda sample: regions.error_shapes(*pairs[sample], outcomes.classes), scored)
        return dict(zip(scored, drawn, strict=True))

    def label_shapes(self, dataset: Dataset, samples: Indices) -> dict[int, tuple[Shape, ...]]:
        assert isinstance(dataset, MaskDataset)
        masked = [sample for sample in samples.tolist() if sample in dataset.masks]
        drawn = on_all_cores(lambda at: regions.label_shapes(labelled_classes(dataset, at), dataset.classes), masked)
        return dict(zip(masked, drawn, strict=True))
