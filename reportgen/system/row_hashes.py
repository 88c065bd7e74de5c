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
    """
    if is_sealed(index):
        return index
    plain = pl.col("hash").cast(pl.String).fill_null("")
    numbered, positioned = index.select(
        numbered=pl.format("{} {}", plain, pl.int_range(pl.len()).over(plain)),
        positioned=pl.format("{} at {}", plain, "key"),
    )
    key = blake2b(_secret()).digest()
    seed = blake2b(numbered.sort().str.join(",").item().encode()).digest()
    shuffle = np.frombuffer(shake_256(seed).digest(8 * len(index)), "<u8").argsort(kind="stable")
    return index.with_columns(
        hash=_digests(numbered, key=key),
        check=_digests(positioned, key=key, size=2).str.to_integer(base=16).cast(pl.UInt16),
        key_id=pl.lit(_public_id(key)),
        place=pl.Series(shuffle[numbered.rank("ordinal").to_numpy() - 1], dtype=pl.Int32),
        table_id=pl.lit(_public_id(seed)),
    )


def _digests(texts: pl.Series, *, key: bytes, size: int = _HASH_BYTES) -> pl.Series:
    encoded = texts.cast(pl.Binary).to_list()
    return pl.Series([blake2b(text, digest_size=size, key=key).hexdigest() for text in encoded])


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
