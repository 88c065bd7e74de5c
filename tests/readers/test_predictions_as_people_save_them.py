"""Files of labels and predictions that are read together, and the score that they must give."""

import json

import numpy as np
import polars as pl
import pytest
from PIL import Image
from pycocotools import mask as codec
from sklearn.metrics import f1_score, roc_auc_score

from reportgen.core.errors import InputError
from reportgen.core.settings import Settings
from reportgen.imaging.run_length_totals import fill_their_sizes
from reportgen.imaging.run_lengths import fills_its_size
from reportgen.pipeline.inputs import load_dataset
from reportgen.readers.predictions import read_predictions
from reportgen.tasks.choosing import choose_task
from reportgen.tasks.classes import with_class_map
from reportgen.tasks.evaluation import evaluate
from tests.readers.examples import changed, detection, exact_results, read, saved

ROWS = 80
RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(2, size=ROWS)
CHANCES = np.clip(0.3 + 0.4 * TRUTH + RANDOM.normal(0, 0.2, ROWS), 0.01, 0.99).round(3)
FILES = [f"{number}.jpg" for number in range(ROWS)]


def evaluated(data, predictions, **options):
    settings = Settings(data=(data,), predictions=(predictions,), resamples=100, **options)
    dataset = load_dataset(settings)
    found = read_predictions(settings.predictions, dataset, settings)
    task = choose_task(dataset, found, settings)
    return evaluate(task, *with_class_map(task.prepare(dataset, settings), found, settings.class_map), settings)


def score(evaluation, metric="accuracy"):
    return pytest.approx(evaluation.headline.metrics[metric].value, abs=1e-6)


def table_of(names):
    return pl.DataFrame({"x": np.arange(ROWS) / 7, "target": np.array(names)[TRUTH]})


@pytest.mark.parametrize("column", ["prediction", "y_pred", "probability", "label", "score", None])
@pytest.mark.parametrize("names", [(0, 1), ("No", "Yes"), (-1, 1), ("stayed", "left")], ids=str)
def test_one_column_of_probabilities_scores_two_classes(names, column):
    predictions = pl.DataFrame({"row": range(ROWS), column: CHANCES}) if column else CHANCES
    evaluation = evaluated(table_of(names), predictions)
    assert score(evaluation) == np.mean((CHANCES > 0.5) == TRUTH)
    assert score(evaluation, "roc_auc") == roc_auc_score(TRUTH, CHANCES)
    assert [each.value for each in evaluation.predictions.assumptions] == (["left"] if "left" in names else [])
    assert not evaluation.predictions.findings


def test_probabilities_are_refused_where_their_class_is_open():
    with pytest.raises(InputError, match="Name the column after its class"):
        evaluated(table_of(["a", "b"]), pl.DataFrame({"row": range(ROWS), "prediction": np.sort(CHANCES)}))
    three = table_of(["a", "b"]).with_columns(target=pl.Series(["a", "b", "c", "a"] * 20))
    with pytest.raises(InputError, match="holds fractions"):
        evaluated(three, pl.DataFrame({"row": range(ROWS), "prediction": CHANCES}))


@pytest.mark.parametrize(("names", "said"), [((0, 1), (False, True)), (("no", "yes"), ("False", "True"))], ids=str)
def test_true_is_1_and_yes(names, said):
    predictions = pl.DataFrame({"row": range(ROWS), "prediction": np.array(said)[(CHANCES > 0.5).astype(int)]})
    assert score(evaluated(table_of(names), predictions)) == np.mean((CHANCES > 0.5) == TRUTH)


@pytest.mark.parametrize(
    ("target", "values", "task"),
    [
        ("target", 4, "classification"),
        ("cultivar", 4, "classification"),
        ("ClassId", 30, "classification"),
        ("star_rating", 4, "regression"),
    ],
)
def test_whole_numbers_that_are_predicted_as_such_are_classes_unless_named_as_amounts(target, values, task):
    labels = pl.DataFrame({"x": np.arange(ROWS) / 7, target: np.arange(ROWS) % values})
    predictions = pl.DataFrame({"row": range(ROWS), "prediction": np.minimum(np.arange(ROWS) % values, values - 2)})
    guessed = evaluated(labels, predictions, target=target)
    assert (guessed.task.name, [each.pin for each in guessed.dataset.assumptions]) == (task, [{"task": task}])
    assert evaluated(labels, predictions, target=target, task="regression").dataset.assumptions == ()
    assert evaluated(labels, predictions.with_columns(prediction=1.5), target=target).task.name == "regression"


@pytest.mark.parametrize("names", [("cat", "dog"), (0, 1)], ids=str)
def test_a_copy_of_the_labels_is_never_scored_as_the_predictions(names):
    said = np.array(names)[(CHANCES > 0.5).astype(int)]
    truth = pl.DataFrame({"row": range(ROWS), "label": np.array(names)[TRUTH]})
    for column in ("prediction_label", "Pred Class"):
        predictions = truth.with_columns(pl.Series(column, said))
        assert score(evaluated(table_of(names), predictions)) == np.mean((CHANCES > 0.5) == TRUTH)
    by_class = {f"{names[0]}_prob": 1 - CHANCES, f"{names[1]}_prob": CHANCES}
    for scores in ({"probability": CHANCES}, by_class):
        assert score(evaluated(table_of(names), truth.with_columns(**scores))) == np.mean((CHANCES > 0.5) == TRUTH)
    assert score(evaluated(table_of(names), truth.with_columns(confidence=0.5 + CHANCES / 2))) == 1
    with pytest.raises(InputError, match='"label" equals the labels in every row, and "answer"'):
        evaluated(table_of(names), truth.with_columns(answer=said))
    assert score(evaluated(table_of(names), truth.with_columns(site=pl.lit("north")))) == 1


def test_predictions_that_share_no_class_with_the_labels_are_refused_with_the_lines_that_pair_them():
    predictions = pl.DataFrame({"row": range(ROWS), "prediction": np.array(["gato", "perro"])[TRUTH]})
    with pytest.raises(InputError, match='"perro" = "dog"'):
        evaluated(table_of(["cat", "dog"]), predictions)
    assert score(evaluated(table_of(["cat", "dog"]), predictions, class_map={"gato": "cat", "perro": "dog"})) == 1


def test_a_score_that_is_nan_is_a_finding():
    scores = np.where(np.arange(ROWS) == 3, np.nan, 0.8)
    predictions = pl.DataFrame({"row": range(ROWS), "label": np.array(["a", "b"])[TRUTH], "score": scores})
    (finding,) = evaluated(table_of(["a", "b"]), predictions).predictions.findings
    assert (finding.id, finding.samples) == ("setup:not-finite", ("3",))


@pytest.mark.parametrize("mapping", [{"bird": "Cat"}, {"BIRD": "cat "}, {"bird": "pet", "cat": "Pet"}], ids=str)
def test_a_class_map_merges_whatever_the_letter_case(mapping):
    truth, said = (np.array(["bird", "cat", "dog"])[np.random.default_rng(n).integers(3, size=ROWS)] for n in (1, 2))
    labels = pl.DataFrame({"x": np.arange(ROWS) / 7, "target": truth})
    evaluation = evaluated(labels, pl.DataFrame({"row": range(ROWS), "label": said}), class_map=mapping)
    assert score(evaluation, "macro_f1") == f1_score(truth == "dog", said == "dog", average="macro")


@pytest.mark.parametrize(
    ("names", "codec_name", "encoding"),
    [
        (("кошка", "собака"), "cp1251", "Windows-1251"),
        (("kot", "żółw"), "cp1250", "Windows-1250"),
        (("猫", "狗"), "gbk", "GBK"),
    ],
)
@pytest.mark.parametrize("garbled", ["labels.csv", "predictions.csv"])
@pytest.mark.parametrize("column", ["label", "file_name"])
def test_names_in_another_encoding_are_refused_by_its_name(column, garbled, names, codec_name, encoding, tmp_path):
    words = np.array(names)[TRUTH]
    columns = {"file_name": FILES, "label": words}
    if column == "file_name":
        columns = {"file_name": words + np.array(FILES), "label": np.array(["a", "b"])[TRUTH]}
    for file in ("labels.csv", "predictions.csv"):
        (tmp_path / file).write_bytes(
            pl.DataFrame(columns).write_csv().encode(codec_name if file == garbled else "utf-8")
        )
    with pytest.raises(InputError, match=f"in the encoding {encoding}"):
        evaluated(tmp_path / "labels.csv", tmp_path / "predictions.csv")


@pytest.mark.parametrize("top", ["/content/pets", r"C:\Users\ann\pets", "s3://bucket/pets"])
def test_absolute_paths_whose_names_repeat_are_cut_at_their_common_folder(top, tmp_path):
    separator = "\\" if "\\" in top else "/"
    paths = [separator.join([top, kind, f"{number}.jpg"]) for kind in ("cat", "dog") for number in range(3)]
    for kind in ("cat", "dog"):
        (tmp_path / kind).mkdir()
        for number in range(3):
            Image.new("RGB", (4, 4)).save(tmp_path / kind / f"{number}.jpg")
    pl.DataFrame({"file_name": paths, "label": ["cat"] * 3 + ["dog"] * 3}).write_csv(tmp_path / "labels.csv")
    evaluation = evaluated(tmp_path / "labels.csv", pl.DataFrame({"file_name": paths[::-1], "label": "cat"}))
    keys = [f"{kind}/{number}.jpg" for kind in ("cat", "dog") for number in range(3)]
    assert evaluation.dataset.samples.select("key", "path").rows() == [(key, str(tmp_path / key)) for key in keys]
    assert score(evaluation) == 0.5


def coco_split(folder, split, ids, *, first_image):
    images = [
        {"id": first_image + n, "file_name": f"/a/{split}/{n % 2}/{n // 2}.jpg", "width": 99, "height": 99}
        for n in range(6)
    ]
    boxes = [
        {"image_id": image["id"], "category_id": class_id, "bbox": [30 * slot, 5, 20, 20]}
        for image in images
        for slot, class_id in enumerate(ids.values())
    ]
    categories = [{"id": class_id, "name": name} for name, class_id in ids.items()]
    saved(
        folder / f"annotations/instances_{split}.json",
        {"images": images, "annotations": boxes, "categories": categories},
    )
    return [box | {"score": 0.9} for box in boxes]


@pytest.mark.parametrize(
    "val_ids", [{"car": 2, "bus": 1, "van": 3}, {"bus": 1, "van": 2}, {"van": 7, "car": 9}], ids=str
)
@pytest.mark.parametrize("with_train", [False, True])
def test_an_id_means_what_its_own_splits_file_says(with_train, val_ids, tmp_path):
    train = coco_split(tmp_path / "data", "train", {"car": 1, "bus": 2, "van": 3}, first_image=1)
    val = coco_split(tmp_path / "data", "val", val_ids, first_image=101)
    evaluation = evaluated(tmp_path / "data", saved(tmp_path / "p.json", train * with_train + val))
    assert [scored.metrics["map"].value for scored in evaluation.splits.values()] == [pytest.approx(1)] * (
        1 + with_train
    )
    assert evaluation.predictions.assumptions == ()
    assert evaluation.dataset.keys([0]) == ("train/0/0.jpg",)


def test_a_guessed_numbering_is_recorded_with_the_lines_that_state_it(tmp_path):
    results = changed(
        coco_split(tmp_path / "data", "val", {"car": 1, "bus": 2}, first_image=1), category_id=lambda own: own - 1
    )
    (guess,) = evaluated(tmp_path / "data", results).predictions.assumptions
    assert (guess.basis, guess.pin) == ("measured", {'class_map."0"': "car", 'class_map."1"': "bus"})
    pinned = evaluated(tmp_path / "data", results, class_map=guess.value)
    assert (score(pinned, "map"), pinned.predictions.assumptions) == (1, ())


def run_lengths(pixels):
    packed = codec.encode(np.asfortranarray(pixels, np.uint8))
    return {"size": packed["size"], "counts": packed["counts"].decode()}


def test_run_lengths_are_checked_together_as_they_are_one_by_one():
    random = np.random.default_rng(0)
    sound = [run_lengths(random.random(random.integers(1, 90, 2)) < random.random() ** 4) for _ in range(100)]
    cut = [mask | {"counts": mask["counts"][: random.integers(len(mask["counts"]))]} for mask in sound]
    scrambled = [mask | {"counts": "".join(random.permutation(list(mask["counts"])))} for mask in sound]
    assert fill_their_sizes(sound).all()
    assert fill_their_sizes(cut + scrambled).tolist() == [fills_its_size(mask) for mask in cut + scrambled]


@pytest.mark.parametrize(
    "counts", [[5, 10], run_lengths(np.eye(50))["counts"], [19_000, 2_000]], ids=["short", "text", "long"]
)
def test_run_lengths_that_do_not_fill_their_mask_are_refused(counts):
    dataset = detection(3)
    results = [each | {"segmentation": run_lengths(np.eye(100, 200))} for each in exact_results(dataset)]
    results[4]["segmentation"]["counts"] = counts
    with pytest.raises(InputError, match=r"at \[4\].*do not add up to its size, 200 × 100"):
        read(json.loads(json.dumps(results)), dataset)


def test_a_stray_image_beside_the_splits_does_not_make_the_predictions_partial(tmp_path):
    names = [f"{split}/{label}/{split}-{label}.png" for split in ("train", "test") for label in ("cat", "dog")]
    for name in (*names, "preview.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    found = evaluated(tmp_path, pl.DataFrame({"file_name": ["test-cat.png", "test-dog.png"], "label": ["cat", "dog"]}))
    assert (found.split, found.predictions.findings) == ("test", ())
