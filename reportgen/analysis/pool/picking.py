"""Chooses what to label next: batch active learning by uncertainty and known failures, with a penalty for likeness."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.embedding.distances import cached_by_identity, components_of
from reportgen.analysis.matches import NEARLY_ALL
from reportgen.analysis.pool.failures import Risk, risk_of
from reportgen.analysis.pool.profile import fingerprints
from reportgen.analysis.pool.uncertainty import uncertainty
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.errors import InputError
from reportgen.stats.sampling import by_lowest_hash
from reportgen.stats.vectors import single_threaded_blas, squared_distances, squared_norms, subsample_rows
from reportgen.system.row_hashes import is_sealed, plain_hashes, sealed

_MOST_CANDIDATES = 50_000
_SHORTLIST_PER_PICK, _SHORTEST_LIST = 30, 2000
_SKILL_OF_UNCERTAINTY = 0.5  # its rank correlation with error, about what it is on real models
_NEAR = 0.1  # the share of all pairs that count as alike
_DIMENSIONS = 32
_SAME_PICTURE_BITS = 6  # of 64
_OVERLAPS_TOO_MUCH = NEARLY_ALL / 2


@dataclass(frozen=True, kw_only=True)
class Picks:
    samples: Indices  # the most useful first, so that any first part is a good choice too
    unlabelled: int  # how many there were to choose from
    copies_of_train: int  # passed over
    knows_train: bool
    is_by_uncertainty: bool
    risk: Floats | None  # per sample, the share of the candidates that are less like known failures
    risk_is_idle: bool  # failures are known, but where a sample lies does not foretell them


@cached_by_identity
def picks_of(context: Context) -> Picks:
    count, unlabelled = context.settings.pick or 0, _unlabelled(context)
    if not len(unlabelled):
        fix = "Give the unlabelled samples as --data, and a report on the labelled ones as --baseline."
        raise InputError("There is no unlabelled sample to pick.", fix, place="--pick")
    in_train = _copies_of_train(context)
    shuffled = unlabelled[by_lowest_hash(context.dataset.keys(unlabelled))]
    shuffled, doubts = shuffled[~in_train[shuffled]], uncertainty(context)
    most = max(_MOST_CANDIDATES, 2 * count)
    shuffled = shuffled[np.argsort(-np.nan_to_num(doubts[shuffled]), kind="stable")[:most]]
    candidates = np.sort(shuffled)

    risk = risk_of(context, candidates) if len(candidates) else None
    risks = np.full(len(doubts), np.nan)
    priority = _SKILL_OF_UNCERTAINTY * _ranks(np.nan_to_num(doubts[shuffled]))
    if _foretells(risk):
        assert risk
        risks[candidates] = _ranks(risk.values)
        priority += risk.skill * risks[shuffled]
    ordered = shuffled[np.argsort(-priority, kind="stable")]
    ordered, copies = _without_train(context, _one_of_each(context, ordered), _shortlist(count))
    chosen = varied(_places(context, ordered), count, conflicts=_overlapping(context, ordered))
    return Picks(
        samples=ordered[chosen],
        unlabelled=len(unlabelled),
        copies_of_train=int(in_train[unlabelled].sum()) + copies,
        knows_train=_knows_train(context),
        is_by_uncertainty=bool(np.isfinite(doubts).any()),
        risk=risks if _foretells(risk) else None,
        risk_is_idle=risk is not None and not _foretells(risk),
    )


@single_threaded_blas
def varied(places: Floats, count: int, *, conflicts: Indices | None = None) -> Indices:
    """Rows of `places`, which come most wanted first. Each choice makes those near it less wanted.

    Of the two rows in each pair of `conflicts`, the second is chosen only when nothing else is left.

    >>> varied(np.array([[0.0], [0.01], [9.0], [9.5], [20], [21]]), 2).tolist()
    [0, 2]
    """
    if not len(places):
        return np.empty(0, int)
    wanted = 1 / (1 + np.arange(len(places)) / count)
    places = places - places.mean(axis=0)
    some = places[subsample_rows(len(places), 500)]
    squares = squared_distances(some, some)[np.triu_indices(len(some), 1)]
    reach = float(np.quantile(squares[squares > 0], _NEAR)) / 2 if (squares > 0).any() else 1.0
    norms, crowding, chosen = squared_norms(places), np.ones(len(places)), []
    for _ in range(min(count, len(places))):
        chosen.append(row := int(np.argmax(wanted / crowding)))
        crowding += np.exp(-np.maximum(norms + norms[row] - 2 * places @ places[row], 0) / reach)
        wanted[row] = -1
        if conflicts is not None:
            rivals = conflicts[conflicts[:, 0] == row, 1]
            wanted[rivals[wanted[rivals] > 0]] *= 1e-6
    return np.array(chosen)


def _shortlist(count: int) -> int:
    return min(max(_SHORTLIST_PER_PICK * count, _SHORTEST_LIST), max(_MOST_CANDIDATES, count))


def _foretells(risk: Risk | None) -> bool:
    return risk is not None and risk.skill > 0


def _ranks(values: Floats) -> Floats:
    return pl.Series(values, dtype=pl.Float64).rank().to_numpy() / max(len(values), 1)


def _unlabelled(context: Context) -> Indices:
    if context.pool:
        return context.pool.members
    usable = ~context.dataset.samples["labelled"].to_numpy()
    if context.images and context.dataset.has_images:
        usable &= context.images.table["hash"].is_not_null().to_numpy()
    return np.flatnonzero(usable)


def _train(context: Context) -> Mask:
    """Where no split is called so, every labelled sample may have been trained on."""
    labelled = context.dataset.samples["labelled"].to_numpy()
    in_train = labelled & context.dataset.in_split("train")
    return in_train if in_train.any() else labelled


def _knows_train(context: Context) -> bool:
    in_baseline = context.baseline is not None and (context.baseline.samples["split"] == "train").any()
    return bool(_train(context).any() or (in_baseline and _earlier_train(context) is not None))


def _earlier_train(context: Context) -> pl.Series | None:
    """The hashes of the baseline's train, where this run's can be compared with them."""
    baseline = context.baseline
    if baseline is None or baseline.summary.predicted:  # a pool has no labels, whatever its splits are called
        return None
    hashes, index = baseline.samples.filter(split="train")["hash"], baseline.samples
    if not context.dataset.is_table:
        return hashes
    return hashes if not is_sealed(index) or index["key_id"][0] == _own_rows(context)["key_id"][0] else None


@cached_by_identity
def _own_rows(context: Context) -> pl.DataFrame:
    return sealed(context.dataset.samples.select("key", hash=plain_hashes(context.dataset.features)))


def _copies_of_train(context: Context) -> Mask:
    """Per sample, whether this dataset's train holds the same picture or row, or the baseline's the same bytes."""
    matches, train = context.matches(), _train(context)
    copies = np.zeros(len(train), bool)
    if matches:
        copies |= train
        samples, others = matches.pairs.filter(pl.col("overlap") >= NEARLY_ALL)["sample", "other"].to_numpy().T
        copies[samples[train[others]]] = copies[others[train[samples]]] = True
    if (earlier := _earlier_train(context)) is not None:
        assert context.baseline
        if not context.dataset.is_table:
            own = context.images.table["hash"] if context.images else pl.Series([None] * len(train), dtype=pl.String)
        elif is_sealed(context.baseline.samples):
            own = _own_rows(context)["hash"]
        else:
            own = plain_hashes(context.dataset.features)
        copies |= own.is_in(earlier.implode()).fill_null(False).to_numpy()
    return np.isin(matches.groups, matches.groups[copies]) if matches else copies


def _one_of_each(context: Context, ordered: Indices) -> Indices:
    """Of copies, the first."""
    matches = context.matches()
    return ordered if matches is None else ordered[np.sort(np.unique(matches.groups[ordered], return_index=True)[1])]


def _without_train(context: Context, ordered: Indices, most: int) -> tuple[Indices, int]:
    """The first that look like no image of the baseline's train, and how many were passed over on the way."""
    profile = context.baseline.profile if context.baseline else None
    if profile is None or context.images is None or not profile.header.train_fingerprints:
        return ordered[:most], 0
    train = np.frombuffer(profile.header.train_fingerprints, "<u8")
    kept: list[int] = []
    copies = 0
    for sample, own in zip(ordered.tolist(), fingerprints(context.images, ordered), strict=True):
        if len(kept) == most:
            break
        if np.bitwise_count(train ^ own).min() <= _SAME_PICTURE_BITS:
            copies += 1
        else:
            kept.append(sample)
    return np.array(kept, int), copies


def _overlapping(context: Context, samples: Indices) -> Indices | None:
    """Pairs of positions in `samples`, each both ways round, that are views of one spot."""
    if (matches := context.matches()) is None:
        return None
    position = np.full(len(context.dataset), -1)
    position[samples] = np.arange(len(samples))
    pairs = position[matches.pairs.filter(pl.col("overlap") >= _OVERLAPS_TOO_MUCH)["sample", "other"].to_numpy()]
    pairs = pairs[(pairs >= 0).all(axis=1)]
    return np.vstack([pairs, pairs[:, ::-1]])


def _places(context: Context, samples: Indices) -> Floats:
    """A sample with no embedding lies in the middle."""
    embedded = context.embedded
    if embedded is None:
        return np.zeros((len(samples), 1))
    scores = components_of(embedded).scores[:, :_DIMENSIONS]
    places = np.zeros((len(context.dataset), scores.shape[1]), np.float32)
    places[embedded.samples] = scores
    return places[samples]
