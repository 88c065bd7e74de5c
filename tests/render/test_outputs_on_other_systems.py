"""What GitHub and Jenkins make of the text outputs."""

import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from reportgen.render.junit import render_junit
from reportgen.render.markdown import escaped
from tests.render.example_page import example_page


def shown(text):
    return "".join(token.content for token in MarkdownIt().parseInline(escaped(text))[0].children)


@pytest.mark.parametrize("text", ["@name", "by (@team/ml)", "_@name", "lot #12", "owner/repo#3", "GH-12"])
def test_names_and_numbers_are_no_references_once_the_markdown_is_read(text):
    assert not re.search(r"@\w|#\d|GH-\d", shown(text))
    assert shown(text).replace("\u200b", "") == text


@pytest.mark.parametrize("text", ["mAP@0.5", "C# and #tag", "a @ b"])
def test_other_text_gains_no_hidden_character(text):
    assert shown(text) == text


def test_junit_without_gates_holds_one_passing_case():
    suite = ElementTree.fromstring(render_junit(replace(example_page(), checks=()))).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", "0")
    assert [(case.tag, len(case)) for case in suite] == [("testcase", 0)]
