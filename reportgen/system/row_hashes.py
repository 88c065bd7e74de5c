"""Fingerprints of a table's rows, by which a diff pairs them, and from which no value can be worked out.

A row has so few possible values that a plain hash gives it away to anyone who tries them all. A report therefore
holds two things in its place, and neither can be computed from one row alone: a keyed hash (a MAC), whose secret stays
with the user, and the row's place in a shuffle whose seed is the whole table.
"""

import os
import secrets
import tempfile
from hashlib import blake2b, shake_256
from pathlib import Path

import numpy as np
import polars as pl

from reportgen.core.limits import MOST_STORED_IN_FULL
from reportgen.system.folders import settings_folder

KEY_VARIABLE = "REPORTGEN_KEY"
_HASH_BYTES = 6


def plain_hashes(features: pl.DataFrame) -> pl.Series:
    """Of each row's features. They must go through `sealed` before they are stored."""
    columns = features.with_columns(pl.selectors.float().cast(pl.Float32)).cast(pl.String).fill_null("")
    rows = columns.select(pl.concat_str(map(columns.get_column, sorted(columns.columns)), separator="\t")).to_series()
    return _digests(rows, key=b"")


def is_sealed(index: pl.DataFrame) -> bool:
    return "key_id" in index.columns


def sealed(index: pl.DataFrame) -> pl.DataFrame:
    """A report's index with `hash` keyed, and with `place` and `check`.

    `hash` compares between reports with one `key_id`, and `place` between those with one `table_id`. Equal rows are
    numbered first, or their frequencies would show which rows hold a rare value. That number moves when an earlier
    row is edited, so `check` says, under the same key, whether a row is what it was at the same position.

    A very large table has no room for all three. Its `table_id` holds for its rows in their own order, so that `place`
    is blank, and it has a `check` only if some rows are equal.
    """
    if is_sealed(index):
        return index
    plain = pl.col("hash").cast(pl.String).fill_null("")
    numbered = index.select(pl.format("{} {}", plain, pl.int_range(pl.len()).over(plain))).to_series()
    key, is_large = blake2b(_secret()).digest(), len(index) > MOST_STORED_IN_FULL
    seed = blake2b((numbered if is_large else numbered.sort()).str.join(",").item().encode()).digest()
    check = place = None
    if not is_large or not numbered.str.ends_with(" 0").all():
        positioned = index.select(pl.format("{} at {}", plain, "key")).to_series()
        check = _digests(positioned, key=key, size=2).str.to_integer(base=16)
    if not is_large:
        shuffle = np.frombuffer(shake_256(seed).digest(8 * len(index)), "<u8").argsort(kind="stable")
        place = pl.Series(shuffle[numbered.rank("ordinal").to_numpy() - 1])
    return index.with_columns(
        hash=_digests(numbered, key=key),
        check=pl.lit(check).cast(pl.UInt16),
        key_id=pl.lit(_public_id(key)),
        place=pl.lit(place).cast(pl.Int32),
        table_id=pl.lit(_public_id(seed)),
    )


def _digests(texts: pl.Series, *, key: bytes, size: int = _HASH_BYTES) -> pl.Series:
    keyed = blake2b(digest_size=size, key=key)

    def digest(text: bytes) -> str:
        hashed = keyed.copy()
        hashed.update(text)
        return hashed.hexdigest()

    return pl.Series(list(map(digest, texts.cast(pl.Binary).to_list())))


def _public_id(secret: bytes) -> str:
    return blake2b(secret, digest_size=8, person=b"public id").hexdigest()


def _secret() -> bytes:
    """The team's, from the environment, or else this user's own, which is made on first use."""
    if given := os.environ.get(KEY_VARIABLE):
        return given.encode()
    file = settings_folder() / "key"
    if not file.exists():
        with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:  # readable by its owner alone
            draft.write(secrets.token_hex(32))
        Path(draft.name).replace(file)
    return file.read_bytes().strip()
