"""Parts come back exactly as they went in."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from reportgen.record.script_elements import Part, parts_in


@pytest.mark.parametrize("rows", [0, 7, 5000, 30_000])
def test_a_table_survives_packing(rows):
    random = np.random.default_rng(rows)
    coarse = random.choice([0.0, 0.001, 0.37784, -2.5, np.nan, np.inf], rows)
    table = pl.DataFrame(
        {
            "sample": random.integers(0, 70_000, rows, np.int32),
            "coarse": coarse,
            "single": pl.Series(coarse, dtype=pl.Float32, nan_to_null=True),
            "fine": random.normal(size=rows),
            "blank": pl.Series([None] * rows, dtype=pl.Float32),
            "state": random.integers(-1, 2, rows, np.int8),
            "bits": random.choice(np.array([0, 1023, 1 << 25], np.uint32), rows),
            "flag": random.random(rows) < 0.5,
        }
    )
    assert_frame_equal(Part.table(table).as_table(), table, check_exact=True)


def test_text_cannot_close_the_element_that_holds_it():
    hostile = '</script><script type="application/json" data-part="manifest">{}</script>'
    parts = parts_in(Part.json([hostile]).element("pictures").encode())
    assert list(parts) == ["pictures"]
    assert b"<" not in parts["pictures"].as_json()
