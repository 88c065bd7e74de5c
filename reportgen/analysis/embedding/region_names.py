"""Names for clusters. `stats.naming` comes first; where it finds little, a cluster is named by what it leans to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.analysis.context import Context
from reportgen.analysis.embedding.average_colour import average_colours
from reportgen.analysis.embedding.examples import either
from reportgen.analysis.embedding.points import single_labels
from reportgen.analysis.traits import traits_of
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.wording import class_name
from reportgen.stats.naming import Name, name_groups, name_samples, numbered_where_equal
from reportgen.stats.traits import Traits
from reportgen.stats.vectors import subsample_rows

_MOST_TRAITS, _MOST_CLASSES = 2, 3
_WORTH_A_WORD = 0.03  # the gain in fit that a further class must bring
_LEAST_FIT = 0.25
_FEWEST_HOLDERS = 3
_MOSTLY = 0.6
_LOOKS_WEIGHT = 0.6  # what images hold says more than how they look
_LEAST_LEAN = 0.4  # in standard deviations
_NEARLY_ALL = 0.75
_ROWS_CONSULTED = 10_000


def name_clusters(context: Context, codes: Indices, touching: Mask) -> tuple[Indices, tuple[Name, ...]]:
    """New codes per sample, with like clusters joined and the largest first, and a distinct name for each."""
    traits, placed, features = traits_of(context), codes >= 0, _numeric_features(context)
    # "High age" reads better on a map than the ends of a range do.
    traits = replace(
        traits, slices=[column for column in traits.slices if not (column.edges and column.name in features)]
    )
    codes = _joined(codes, _crowds_of_one_value(context, codes, touching))
    plain = [name_samples(codes == code, traits, among=placed, most=_MOST_TRAITS) for code in range(codes.max() + 1)]
    codes = _joined(codes, [_recorded_traits(name) or code for code, name in enumerate(plain)])
    colours = average_colours(context.images) if context.images else None

    names = []
    for code, name in enumerate(name_groups(codes, traits, most=_MOST_TRAITS)):
        members = codes == code
        others = [*_by_classes(members, placed, traits), *_by_features(members, placed, features, traits.noun)]
        if colours:
            others += _by_colour(members, placed, np.array(colours.codes), colours.levels)
        names.append(max([name, *others], key=_merit))
    joined = _joined(codes, [_recorded_traits(name) or code for code, name in enumerate(names)])
    return joined, numbered_where_equal([names[codes[joined == code].min()] for code in range(joined.max() + 1)])


def classes_label(names: Sequence[str], *, is_whole: bool) -> str:
    """
    >>> classes_label(["tv", "laptop"], is_whole=False), classes_label(["4", "9"], is_whole=True)
    ('tv, laptop…', 'classes 4, 9')
    """
    noun = "" if not any(name.isdigit() for name in names) else "class " if len(names) == 1 else "classes "
    return f"{noun}{', '.join(names)}{'' if is_whole else '…'}"


def _crowds_of_one_value(context: Context, codes: Indices, touching: Mask) -> list[int]:
    """A key for each cluster. Those that touch share one where nearly all of both have one value, which most lack.

    The values are those of the column, of metadata or classes, that the clusters follow most closely.
    """
    columns = [column.codes[codes >= 0] for column in context.slices if not column.edges]
    if (classes := single_labels(context)) is not None:
        columns.append(classes)
    keys, best = list(range(len(touching))), 0.0
    for column in columns:
        counts = np.zeros((len(touching), column.max() + 2))
        np.add.at(counts, (codes[codes >= 0], column), 1)  # blanks are counted last
        value, share = counts.argmax(axis=1), counts.max(axis=1) / counts.sum(axis=1)
        is_pure = (share >= _NEARLY_ALL) & (counts.sum(axis=0)[value] / len(column) < 0.5) & (value <= column.max())
        if (followed := counts[is_pure].sum()) > best:
            linked = touching & (value[:, None] == value) & is_pure & is_pure[:, None] | np.eye(len(value), dtype=bool)
            keys, best = np.linalg.matrix_power(linked, len(linked)).argmax(axis=1).tolist(), followed
    return keys


def _is_about_looks(name: Name) -> bool:
    return all(trait.startswith("image.") for trait in name.traits)


def _merit(name: Name) -> float:
    return name.fit * (_LOOKS_WEIGHT if _is_about_looks(name) else 1)


def _recorded_traits(name: Name) -> tuple[str, ...]:
    """Those of labels, metadata or features. Clusters that merely look alike may hold different things."""
    return () if _is_about_looks(name) else tuple(sorted(name.traits))


def _joined(codes: Indices, keys: Sequence[object]) -> Indices:
    first_with_key = np.array([keys.index(key) for key in keys])
    sizes = np.bincount(first_with_key[codes[codes >= 0]], minlength=len(keys))
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.where(codes >= 0, rank[first_with_key[codes]], -1)


def _correlation(holds: Mask, members: Mask) -> float:
    """The phi coefficient."""
    spread = holds.std() * members.std()
    return float((np.mean(holds & members) - holds.mean() * members.mean()) / spread) if spread else 0.0


def _by_classes(members: Mask, among: Mask, traits: Traits) -> Iterator[Name]:
    """A greedy search for the few classes that the members tend to hold one or other of: "giraffe, zebra or cow"."""
    if traits.labels is None:
        return
    pairs = traits.labels.select("sample", "label").unique()
    samples, labels = pairs["sample"].to_numpy(), pairs["label"].to_numpy()
    inside, overall = (np.bincount(labels[mask[samples]], minlength=len(traits.classes)) for mask in (members, among))
    purity = np.where(inside >= _FEWEST_HOLDERS, inside**2 / np.maximum(overall, 1), 0)
    candidates = [label for label in np.argsort(-purity, kind="stable")[: 4 * _MOST_CLASSES].tolist() if purity[label]]
    holders = {label: np.bincount(samples[labels == label], minlength=len(members)) > 0 for label in candidates}

    chosen: list[str] = []
    holds, fit = np.zeros_like(members), 0.0
    while holders and len(chosen) < _MOST_CLASSES:
        fits = {label: _correlation((holds | held)[among], members[among]) for label, held in holders.items()}
        best = max(fits, key=fits.__getitem__)
        if fits[best] < fit + _WORTH_A_WORD:
            break
        holds, fit = holds | holders.pop(best), fits[best]
        chosen.append(traits.classes[best])
    if fit < _LEAST_FIT:
        return
    words, ids = either([class_name(name) for name in chosen]), tuple(f"class:{name}" for name in chosen)
    is_typical = holds[members].mean() >= _MOSTLY
    text = f"{traits.noun}s {'' if is_typical else 'often '}labelled {words}"
    yield Name(text, classes_label(chosen, is_whole=is_typical), ids, fit)


def _by_colour(members: Mask, among: Mask, codes: Indices, colours: Sequence[str]) -> Iterator[Name]:
    for code, colour in enumerate(colours):
        fit = _correlation((codes == code)[among], members[among])
        if fit >= _LEAST_FIT and np.mean(codes[members] == code) >= _MOSTLY:
            yield Name(f"mostly {colour} images", f"mostly {colour}", (f"image.average-colour={colour}",), fit)


def _numeric_features(context: Context) -> dict[str, Floats]:
    columns = (context.dataset.features[name] for name in context.dataset.open_features)
    return {column.name: column.to_numpy() for column in columns if column.dtype.is_numeric()}


def _by_features(members: Mask, among: Mask, features: dict[str, Floats], noun: str) -> Iterator[Name]:
    """The two columns of a table in which the members' mean is farthest from the overall mean. No value is quoted."""
    rows = np.flatnonzero(among)[subsample_rows(int(among.sum()), _ROWS_CONSULTED)]
    leans = {}
    for name, values in features.items():
        known = rows[np.isfinite(values[rows])]
        own = values[known[members[known]]]
        if len(own) and (spread := values[known].std()):
            leans[name] = float((own.mean() - values[known].mean()) / spread)
    strongest = sorted((name for name in leans if abs(leans[name]) >= _LEAST_LEAN), key=lambda name: -abs(leans[name]))
    if not strongest:
        return
    ends = {name: "high" if leans[name] > 0 else "low" for name in strongest[:2]}
    words = [f"{end} {name}" for name, end in ends.items()]
    share = members[among].mean()
    fit = min(abs(leans[strongest[0]]) * np.sqrt(share / (1 - share)), 1)  # the point-biserial correlation
    ids = tuple(f"feature.{name}:{end}" for name, end in ends.items())
    yield Name(f"{noun}s with {' and '.join(words)}", ", ".join(words), ids, float(fit))
