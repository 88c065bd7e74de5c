import numpy as np
import polars as pl

from reportgen.core.slices import SliceColumn
from reportgen.stats.naming import name_groups, name_samples
from reportgen.stats.traits import Traits

SIZE = 400
FIRST = np.arange(SIZE) < 40


def properties(**shifts):
    random = np.random.default_rng(0)
    names = ("brightness", "saturation", "sharpness")
    return {f"image.{name}": random.normal(size=SIZE) + shifts.get(name, 0) * FIRST for name in names}


def test_a_set_is_named_by_the_properties_that_set_it_apart():
    name = name_samples(FIRST, Traits(properties=properties(brightness=2.4, saturation=-2.2)))
    assert name.text in ("bright, pale images", "pale, bright images")


def test_the_users_own_column_is_preferred_to_a_property_that_fits_as_well():
    site = SliceColumn("site", ("desert", "tundra"), FIRST.astype(int))
    name = name_samples(FIRST, Traits(properties=properties(brightness=9), slices=[site]))
    assert (name.text, name.traits, name.fit) == ("images where site is tundra", ("site=tundra",), 1)


def test_one_end_of_a_property_is_named_by_its_share():
    traits = Traits(properties=properties())
    sharpness = traits.properties["image.sharpness"]
    assert name_samples(sharpness < np.quantile(sharpness, 0.08), traits).text == "the blurriest 8% of images"


def test_neighbouring_bins_are_one_range():
    codes = np.arange(SIZE) % 4
    age = SliceColumn("age", ("under 20", "20 to 40", "40 to 60", "60 or more"), codes, (20, 40, 60))
    assert name_samples(codes >= 2, Traits(noun="row", slices=[age])).text == "rows where age is 40 or more"


def test_a_random_set_is_given_no_trait():
    members = np.random.default_rng(1).random(SIZE) < 0.2
    name = name_samples(members, Traits(properties=properties()))
    assert (name.text, name.traits, name.fit) == ("assorted images", (), 0)


def test_groups_of_one_class_are_told_apart():
    codes = np.minimum(np.arange(SIZE) // 40, 2)
    labels = pl.DataFrame({"sample": np.arange(SIZE), "label": (codes == 2).astype(int)})
    traits = Traits(properties=properties(brightness=-1.5), classes=("cat", "7"), labels=labels)
    names = [name.text for name in name_groups(codes, traits)]
    assert names == ["dark images labelled cat", "images labelled cat", "images labelled class “7”"]
