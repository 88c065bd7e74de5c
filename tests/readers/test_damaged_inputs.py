"""Whatever is done to a valid file, reading it ends in a result or an InputError."""

import io
import json
import os
import random
import re
from contextlib import suppress

import numpy as np
import polars as pl
import pytest

from reportgen.analysis.training import training_section
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.settings import Settings
from reportgen.readers.embeddings import read_embeddings
from reportgen.readers.metadata import with_metadata
from reportgen.readers.predictions import read_prediction_steps
from reportgen.readers.training_logs import read_training_log
from tests.readers.examples import classification, detection, exact_results, read, regression

ROUNDS = int(os.environ.get("MUTATIONS", "60"))
BOXES, CLASSES, VALUES = detection(2), classification(3), regression(2)
TOKENS = b'|null|-1|0|1e999|NaN|999999999999999999999|""|"|[]|{}|,|\n|\xff|^a.*$|*|true|1,5'.split(b"|")
METADATA = "file_name,site,day,cover\n0.jpg,a,2024-01-31,0.5\n1.jpg,b,2024-02-01,1\n2.jpg,a,,2\n"
RESULT = exact_results(BOXES)[0]
MASKS = [{"size": [100, 200], "counts": [5, 9, 19986]}, {"size": [2, 2], "counts": "121"}, [[1, 1, 5, 1, 5, 5]]]


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def metadata(path):
    return with_metadata(CLASSES, Settings(metadata=path))


def training(path):
    return training_section(read_training_log(path))


FRAME = pl.read_csv(METADATA.encode())
INPUTS = {
    "results.json": (json.dumps(exact_results(BOXES)[:3]), lambda path: read(path, BOXES)),
    "masks.json": (
        json.dumps([RESULT | {"bbox": [], "segmentation": mask} for mask in MASKS]),
        lambda path: read(path, BOXES),
    ),
    "boxes.csv": (
        "file_name,label,score,x_min,y_min,x_max,y_max\nscene_000.jpg,car,0.5,1,2,30,40\nscene_001,bus,0.1,5,6,7,8\n",
        lambda path: read(path, BOXES),
    ),
    "scene_000.txt": ("0 0.5 0.5 0.1 0.1 0.9\n1 0.1 0.1 0.5 0.1 0.5 0.5 0.3\n", lambda path: read(path.parent, BOXES)),
    "scores.csv": ("file_name,car,bus,van\n0.jpg,0.5,0.5,0\n1.jpg,0,0,1\n", lambda path: read(path, CLASSES)),
    "labels.jsonl": (
        '{"file_name": "0.jpg", "label": 1, "score": 0.5}\n{"file_name": "1.jpg", "label": 0}',
        lambda path: read(path, CLASSES),
    ),
    "tags.csv": (
        "file_name,label\n0.jpg,car;van\n1.jpg,\n",
        lambda path: read(path, classification(2, kind=Kind.SEVERAL_CLASSES)),
    ),
    "steps.csv": (
        "series,step,row,prediction\na,1,0,0.5\na,2,1,2\n",
        lambda path: read_prediction_steps(path, VALUES, Settings()),
    ),
    "metadata.csv": (METADATA, metadata),
    "metadata.parquet": (written(FRAME.write_parquet), metadata),
    "metadata.xlsx": (written(FRAME.write_excel), metadata),
    "embeddings.csv": ("file_name,x,y\n0.jpg,1,2\n1.jpg,3,4\n", lambda path: read_embeddings(path, CLASSES)),
    "embeddings.npy": (written(lambda file: np.save(file, np.eye(3))), lambda path: read_embeddings(path, CLASSES)),
    "log.csv": (
        "epoch,step,time,loss,val_loss,val_acc\n0,9,5,3,3,0.1\n1,19,9,2,2,0.5\n2,29,15,1,4,0.4\n3,39,20,1,5,0.3\n",
        training,
    ),
    "state.json": (
        '{"log_history": [{"epoch": 0.5, "step": 5, "loss": 2}, {"epoch": 1, "step": 10, "eval_loss": 1}]}',
        training,
    ),
}


def mutated(data, choose):
    pieces = re.findall(rb"[\w.]+|.", data, re.DOTALL)
    for _ in range(choose.randint(1, 3)):
        at = choose.randrange(len(pieces) or 1)
        end = choose.choices([at, at + 1, at + 6, len(pieces)], [2, 12, 1, 1])[0]
        pieces[at:end] = [choose.choice(choose.choice([TOKENS, TOKENS, pieces or TOKENS]))]
    return b"".join(pieces)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", INPUTS)
def test_a_damaged_file_gives_a_result_or_an_input_error(name, tmp_path):
    (content, reader), path = INPUTS[name], tmp_path / name
    data = content if isinstance(content, bytes) else content.encode()
    path.write_bytes(data)
    assert reader(path) is not None
    for seed in range(ROUNDS):
        path.write_bytes(mutated(data, random.Random(seed)))
        with suppress(InputError):
            reader(path)
