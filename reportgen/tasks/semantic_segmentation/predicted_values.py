"""What the values in predicted masks say about those in the labels."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from reportgen.core.predictions import Predictions
from reportgen.imaging.masks import Runs, read_mask
from reportgen.stats.spacing import spread
from reportgen.system.threads import on_all_cores

_LOOKED_AT, _SEARCHED = 64, 256


@dataclass(frozen=True)
class PredictedValues:
    files: Mapping[int, bytes]  # by sample
    labelled: Mapping[int, Mapping[int, int]]  # by sample, the pixels of each code in its label
    named: Container[int]

    @classmethod
    def of(
        cls, predictions: Predictions | None, labelled: Mapping[int, Mapping[int, int]], named: Container[int]
    ) -> "PredictedValues":
        """A model that was run gives the numbers of its own classes, which say nothing about the labels' values."""
        if not predictions or not predictions.kind.has_pixel_masks or predictions.model.family is not None:
            return cls({}, labelled, named)
        return cls(dict(predictions.rows["sample", "mask"].iter_rows()), labelled, named)

    @cached_property
    def examples(self) -> list[Runs]:
        return list(self._read(spread(list(self.files), _LOOKED_AT)))

    def includes(self, code: int) -> bool:
        """Whether the code is predicted. Void that was copied over from the labels is not."""
        holders = [sample for sample in self.files if code in self.labelled.get(sample, ())]
        samples = [*spread(holders, _SEARCHED), *spread(list(self.files), _LOOKED_AT)]
        counts = (runs.amounts().get(code, 0) for runs in self._read(samples))
        copied = (self.labelled.get(sample, {}).get(code) for sample in samples)
        return any(count not in (0, labelled) for count, labelled in zip(counts, copied, strict=True))

    def _read(self, samples: Iterable[int]) -> Iterable[Runs]:
        return on_all_cores(lambda at: read_mask(self.files[at], name="A predicted mask", named=self.named), samples)
