"""One black and white for all of a dataset's deep or float images."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from reportgen.core.dataset import Dataset
from reportgen.core.model_settings import ModelSettings
from reportgen.imaging.images import UnreadableImage, deep_number_kind
from reportgen.imaging.levels import PixelRange, shared_range
from reportgen.imaging.scenes import guessed_range
from reportgen.inference.cache_keys import fingerprint
from reportgen.stats.sampling import by_lowest_hash
from reportgen.system.cache import Cache
from reportgen.system.threads import on_all_cores

_MOST_HEADERS = 200
_MOST_IMAGES = 24
_ALWAYS_8_BITS = (".jpg", ".jpeg", ".bmp", ".gif", ".webp")


def with_dataset_range(settings: ModelSettings, dataset: Dataset, cache: Cache) -> ModelSettings:
    return settings.over(ModelSettings(pixel_range=settings.pixel_range or _dataset_range(dataset, settings, cache)))


def _dataset_range(dataset: Dataset, settings: ModelSettings, cache: Cache) -> PixelRange | None:
    """From a sample. None when no image needs one, or when floats and whole numbers cannot share one."""
    files = dataset.samples.select("key", "path").drop_nulls()
    files = files.filter(~files["path"].str.to_lowercase().str.extract(r"(\.\w+)$").is_in(_ALWAYS_8_BITS))
    paths = files["path"].gather(by_lowest_hash(files["key"])[:_MOST_HEADERS]).to_list()
    kinds = {path: kind for path in paths if (kind := deep_number_kind(path))}
    if len(set(kinds.values())) != 1:
        return None
    measure = partial(_range_of, settings=settings, cache=cache)
    ranges = [each for each in on_all_cores(measure, list(kinds)[:_MOST_IMAGES]) if each]
    return shared_range(ranges) if ranges else None


def _range_of(path: str, *, settings: ModelSettings, cache: Cache) -> PixelRange | None:
    with suppress(UnreadableImage):  # The run reports it.
        stat = Path(path).stat()
        key = fingerprint("range", path, stat.st_size, stat.st_mtime_ns, settings.bands, settings.nodata)
        black_and_white = cache.remember(key, list[float], lambda: list(guessed_range(path, settings) or ()))
        return (black_and_white[0], black_and_white[1]) if black_and_white else None
    return None
