"""The steps of `evaluate` that differ when there is a model and there are no labels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from reportgen.analysis.pool.answers import kind_of
from reportgen.analysis.pool.baseline import is_same_model
from reportgen.core.assumptions import Assumption
from reportgen.core.dataset import CLASS_SCHEMA, DEFECT_SCHEMA, OBJECT_SCHEMA, VALUE_SCHEMA, Dataset, Mask
from reportgen.core.errors import InputError
from reportgen.core.image_facts import ImageFacts
from reportgen.core.kinds import KEYPOINT_COLUMN, Kind, asked_kind, kinds_in
from reportgen.core.names import class_key
from reportgen.core.pool import Pool
from reportgen.core.predictions import Predictions
from reportgen.core.report import Report, Threshold
from reportgen.core.settings import Settings
from reportgen.core.splits import headline_split
from reportgen.imaging.images import load_image
from reportgen.pipeline.baseline import with_its_classes, with_its_setup
from reportgen.pipeline.missing_labels import label_folder_nearby, refuse_if_labels_are_lost
from reportgen.pipeline.unnamed_target import refuse_if_it_has_a_target
from reportgen.readers.predictions.form import classes_in_header, kind_of_predictions
from reportgen.tasks.classes import with_class_map
from reportgen.tasks.thresholds import UNINFORMED, given_threshold

USUAL_FOR_OBJECTS = 0.25
_PROBED_ROWS = 200
_NEEDS_LABELS = (
    "A target cannot be met without labels.",
    "Give a number, or a labelled report that was made with this target as --baseline.",
)


def is_pool(dataset: Dataset, settings: Settings) -> bool:
    return (settings.model is not None or bool(settings.predictions)) and not dataset.samples["labelled"].any()


def to_run(dataset: Dataset, settings: Settings) -> Mask:
    everything = np.ones(len(dataset), bool)
    return dataset.in_split(headline_split(dataset, everything, settings)) if settings.split else everything


def ready_for_the_model(dataset: Dataset, settings: Settings, baseline: Report | None) -> tuple[Dataset, Settings]:
    """With the kind and classes that labels would have given, as far as the model or the baseline tells them."""
    refuse_if_labels_are_lost(dataset, settings)
    earlier = baseline if baseline and baseline.summary.model else None
    if earlier:
        dataset, (settings, lent) = with_its_classes(dataset, earlier), with_its_setup(settings, earlier)
        dataset = replace(dataset, assumptions=(*dataset.assumptions, *lent))
    kind = asked_kind(settings.task)
    if kind is None and earlier and (kind_of(earlier) is Kind.SEVERAL_CLASSES or not _is_file(settings.model)):
        kind = kind_of(earlier)
        settings = structs.replace(settings, task=kind.task)
    if settings.predictions:
        kind = kind or kind_of_predictions(settings.predictions[0], dataset)
        if kind.has_sample_classes and not dataset.classes:
            dataset = replace(dataset, classes=classes_in_header(settings.predictions[0]))
    elif callable(settings.model):
        if kind is None or (kind.has_sample_classes and not (dataset.classes or settings.inference.classes)):
            found, classes = _of_a_function(dataset, settings)
            kind, dataset = kind or found, replace(dataset, classes=dataset.classes or classes)
    elif kind is None and dataset.is_table:
        from reportgen.inference.model import is_table_classifier

        has_classes = is_table_classifier(settings) or (earlier and not kind_of(earlier).has_values)
        kind = Kind.ONE_CLASS if has_classes else Kind.VALUES
    return _of_kind(dataset, kind or dataset.kind), settings


def pool_of(
    dataset: Dataset, predictions: Predictions, images: ImageFacts | None, settings: Settings, baseline: Report | None
) -> tuple[Dataset, Pool]:
    """The dataset comes back with the predictions' kind and no classes, as it has no labels."""
    refuse_if_it_has_a_target(dataset, predictions, baseline)
    if predictions.kind is not (kind := _kind_to_show(predictions, settings)):
        predictions = replace(predictions, kind=kind)
    known = {class_key(name) for name in (*dataset.classes, *predictions.classes)}
    mapping = {name: new for name, new in settings.class_map.items() if class_key(name) in known}
    _, renamed = with_class_map(replace(dataset, classes=dataset.classes or predictions.classes), predictions, mapping)
    assert renamed
    members = to_run(dataset, settings) & predictions.ran
    if images and settings.model is not None:
        members &= images.table["width"].is_not_null().to_numpy()
    if not members.any():
        raise InputError("No sample has a prediction.", "Check that the predictions belong to this dataset and split.")
    threshold, guesses = _threshold(renamed, settings, baseline)
    pool = Pool(
        predictions=replace(renamed, assumptions=(*renamed.assumptions, *guesses)),
        members=np.flatnonzero(members),
        threshold=threshold,
        mask_values=_mask_values(settings, baseline),
        labels_nearby=label_folder_nearby(dataset, settings),
    )
    return replace(_of_kind(dataset, kind), classes=(), class_ids=()), pool


def _is_file(model: object) -> bool:
    return model is not None and not callable(model)


def _of_kind(dataset: Dataset, kind: Kind) -> Dataset:
    schema = OBJECT_SCHEMA if kind.has_objects else VALUE_SCHEMA if kind.has_values else CLASS_SCHEMA
    labels = (DEFECT_SCHEMA if kind.has_defects else schema).to_frame()
    return replace(dataset, kind=kind, labels=labels.with_columns(amount=0) if kind.has_pixel_masks else labels)


def _kind_to_show(predictions: Predictions, settings: Settings) -> Kind:
    """Objects can be asked for by any geometry that they have."""
    asked = asked_kind(settings.task)
    return asked if asked and predictions.kind.has_objects and asked in kinds_in(predictions.rows) else predictions.kind


def _of_a_function(dataset: Dataset, settings: Settings) -> tuple[Kind, tuple[str, ...]]:
    """What it returns for a first sample shows its kind, and how many classes it scores."""
    answer: Any
    if dataset.is_table:
        from reportgen.inference.table_inputs import function_input

        answer = settings.model(function_input(dataset).head(_PROBED_ROWS))
    else:
        path = dataset.samples.drop_nulls(["path", "width"])["path"].first() or dataset.samples["path"][0]
        answer = settings.model(load_image(str(path), settings=settings.inference))
    if isinstance(answer, Mapping):
        kinds = {
            KEYPOINT_COLUMN: Kind.KEYPOINTS,
            "corners": Kind.ROTATED_BOXES,
            "masks": Kind.INSTANCE_MASKS,
            "boxes": Kind.BOXES,
        }
        return next((kind for key, kind in kinds.items() if key in answer), Kind.ONE_CLASS), ()
    values = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
    if not dataset.is_table and values.squeeze().ndim == 2:
        return Kind.PIXEL_MASKS, ()
    if not dataset.is_table or (values.ndim == 2 and values.shape[1] > 1):
        return Kind.ONE_CLASS, tuple(map(str, range(values.shape[-1] if values.ndim else 0)))
    return Kind.VALUES if values.dtype.kind == "f" else Kind.ONE_CLASS, ()


def _threshold(
    predictions: Predictions, settings: Settings, baseline: Report | None
) -> tuple[Threshold | None, tuple[Assumption, ...]]:
    """The one given, else the baseline's, else the usual one: with no labels there is nothing to tune it on."""
    kind, scores = predictions.kind, predictions.scores
    earlier = baseline.summary if baseline else None
    lent = earlier.threshold if earlier and is_same_model(earlier.model, predictions.model) is not False else None
    if kind.has_defects:
        return _anomaly_threshold(predictions, settings, lent), ()
    has_scores = scores is not None or ("score" in predictions.rows.columns and predictions.rows["score"].count() > 0)
    is_binary = kind is Kind.ONE_CLASS and scores is not None and scores.shape[1] == 2
    if not (kind.has_objects or is_binary or (kind is Kind.SEVERAL_CLASSES and has_scores)):
        if settings.threshold is not None:
            raise InputError(f"These {kind.task} predictions have no threshold.", "Leave it out.", place="--threshold")
        return None, ()
    given = given_threshold(settings.threshold, predictions.classes)
    if given is None and settings.threshold is not None and not (lent and lent.kind == "target"):
        raise InputError(*_NEEDS_LABELS, place="--threshold")
    if given and is_binary and given.by_class:
        raise InputError("With two classes there is one threshold.", "Give one number.", place="--threshold")
    if given and given.value is not None:
        return given, ()
    by_class = given.by_class if given else {}
    if lent:
        return structs.replace(lent, by_class=lent.by_class | by_class), ()
    if is_binary:
        return Threshold(UNINFORMED, None, "argmax"), ()
    usual = USUAL_FOR_OBJECTS if kind.has_objects else UNINFORMED
    guess = Assumption("threshold", usual, "assumed", {"threshold": usual}, f"an answer counts from a score of {usual}")
    return Threshold(usual, None, "given", by_class), () if len(by_class) == len(predictions.classes) > 0 else (guess,)


def _anomaly_threshold(predictions: Predictions, settings: Settings, lent: Threshold | None) -> Threshold | None:
    """Anomaly scores have no scale of their own, and so no usual threshold."""
    if settings.threshold is None:
        return lent or (None if predictions.threshold is None else Threshold(predictions.threshold, None, "given"))
    try:
        return Threshold(float(str(settings.threshold)), None, "given")
    except ValueError:
        if lent and lent.kind == "target":
            return lent
        raise InputError(*_NEEDS_LABELS, place="--threshold") from None


def _mask_values(settings: Settings, baseline: Report | None) -> Mapping[int, str]:
    if names := settings.inference.classes:
        return dict(enumerate(names))
    return baseline.profile.header.mask_values if baseline and baseline.profile else {}
