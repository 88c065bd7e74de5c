"""Tags, the provenance and the model card."""

import hashlib

import numpy as np
import pytest
import yaml
from markdown_it import MarkdownIt

import reportgen
from reportgen.core.sections import Facts
from tests.analysis.trust_cases import classified, evaluated, section
from tests.command import run
from tests.readers.datasets.writers import put

HOSTILE = "v2\n---\n# <script>alert(1)</script> [x](http://a.example) | *b*: {c}"


@pytest.fixture(scope="module")
def options():
    """Wrong on most rows of one site."""
    truth, site = np.arange(400) % 2, np.repeat(["city", "desert", "forest", "<b>tundra|"], 100)
    return classified(truth, np.where(np.arange(400) >= 330, 1 - truth, truth), site=site)


def card_of(report, folder):
    text = reportgen.export(report, card=folder / "README.md")[0].read_text(encoding="utf-8")
    _, front, body = f"\n{text}".split("\n---\n")
    return yaml.safe_load(front), body


def test_the_provenance_has_the_tags_and_names_the_files_without_their_folders(options, tmp_path):
    metadata = put(tmp_path / "sites.csv", "row,shift\n" + "".join(f"{n},{'ab'[n % 2]}\n" for n in range(400)))
    log = put(tmp_path / "results.csv", "epoch,loss\n1,0.9\n2,0.5\n3,0.4\n")
    config = put(tmp_path / "reportgen.toml", "[tag]\nteam = 'vision'\nrun = 1\n")
    report = evaluated(**options, metadata=metadata, training_log=log, tag=("run=7", "url=a?b=1"), config=config)
    saved = reportgen.load(report.save(tmp_path / "report.html"))
    assert saved.to_dict()["tags"] == {"team": "vision", "run": "7", "url": "a?b=1"}
    assert saved.to_dict()["inputs"] == [
        {"role": role, "name": file.name, "hash": hashlib.sha256(file.read_bytes()).hexdigest()}
        for role, file in (("metadata", metadata), ("training-log", log))
    ]
    (facts,) = (block for block in section(saved, "provenance").blocks if isinstance(block, Facts))
    assert all(words in repr(facts) for words in ("vision", "sites.csv", "results.csv"))
    assert str(tmp_path) not in repr(facts)


@pytest.mark.parametrize(("tags", "words"), [(["commit"], "not KEY=VALUE"), (["a=1", "a=2"], "two values")])
def test_a_faulty_tag_is_refused_before_anything_is_read(tags, words):
    assert words in run("evaluate", "--data", "nowhere", *(f"--tag={tag}" for tag in tags), status=2).output


def test_the_card_has_scores_weak_slices_accepted_findings_and_provenance(options, tmp_path):
    accept = [{"finding": "weak-slice", "reason": "No flights there yet", "until": "2999-01-01"}]
    report = evaluated(**options, name="v2", tag={"commit": "4f2a9c1"}, accept=accept)
    front, body = card_of(report, tmp_path)
    (result,) = front["model-index"][0]["results"]
    assert (result["task"]["type"], result["dataset"]["split"]) == ("tabular-classification", "test")
    assert {one["type"]: one["value"] for one in result["metrics"]}["accuracy"] == 330 / 400
    weak, _, accepted = body.partition("## Accepted findings")
    assert "82.5%" in weak and "tundra" in weak and "tundra" in accepted and "No flights there yet" in body
    assert "No class or slice was found" not in body
    assert "| commit | 4f2a9c1 |" in body and report.summary.dataset.hash in body
    assert len(body.split()) < 900


def test_users_text_stays_text_in_the_card(options, tmp_path):
    front, body = card_of(evaluated(**options, name=HOSTILE, notes=HOSTILE, tag={HOSTILE: HOSTILE}), tmp_path)
    assert front["model-index"][0]["name"] == " ".join(HOSTILE.split())
    html = MarkdownIt("commonmark").enable("table").render(body)
    assert html.count("<h1>") == 1 and html.count("&lt;script&gt;") == 4
    assert not any(tag in html for tag in ("<script", "<a ", "<b>", "<em>b", "<hr"))


def test_a_report_without_a_model_makes_no_card(options, tmp_path):
    with pytest.raises(reportgen.InputError, match="scores no model"):
        reportgen.export(evaluated(options["data"]), card=tmp_path / "card.md")
