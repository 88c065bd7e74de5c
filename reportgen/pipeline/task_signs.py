"""Labels that could serve several tasks are read for the one that the model or the predictions are for."""

from contextlib import suppress

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.names import faultless_classes, is_faultless
from reportgen.core.settings import Settings
from reportgen.readers import names


def kind_after_all(dataset: Dataset, settings: Settings) -> Kind | None:
    """None where the labels' own kind stands."""
    if settings.task:
        return None
    if _holds_classes(dataset, settings):
        return Kind.ONE_CLASS
    with suppress(InputError):  # a fault in a file is reported when it is read in earnest
        return Kind.ANOMALIES if _holds_defects(dataset, settings) else None
    return None


def _holds_classes(dataset: Dataset, settings: Settings) -> bool:
    if settings.model is None or not dataset.kind.has_values or dataset.labels.is_empty():
        return False
    if (dataset.labels["value"] % 1 != 0).any():
        return False
    from reportgen.inference.model import is_table_classifier

    return is_table_classifier(settings)


def _holds_defects(dataset: Dataset, settings: Settings) -> bool:
    if dataset.is_table or not _has_good_parts(dataset):
        return False
    if settings.predictions:
        from reportgen.readers.predictions.anomaly_scores import are_anomaly_scores

        return any(are_anomaly_scores(source, dataset) for source in settings.predictions)
    if settings.model is None or callable(settings.model):
        return False
    from reportgen.inference.model import kind_of_image_model

    return kind_of_image_model(settings) is Kind.ANOMALIES


def _has_good_parts(dataset: Dataset) -> bool:
    if dataset.kind is Kind.ONE_CLASS:
        return bool(faultless_classes(dataset.classes))
    if not dataset.kind.has_pixel_masks:
        return False
    return any(map(is_faultless, {folder for key in dataset.samples["key"] for folder in names.folders(key)}))
