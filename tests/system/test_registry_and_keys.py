import pytest

from reportgen.core.errors import InputError
from reportgen.system import fingerprints
from reportgen.system.fingerprints import Code
from reportgen.system.registry import Registry
from reportgen.system.writing import write_files, write_to_cache

FUNCTIONS = Registry("function", {"length": "builtins:len"})


def test_a_registry_answers_as_a_mapping_does():
    assert dict(FUNCTIONS) == {"length": len}
    assert (FUNCTIONS.get("length"), FUNCTIONS.get("width"), FUNCTIONS.get("width", abs)) == (len, None, abs)
    assert ("width", len) not in FUNCTIONS.items()
    with pytest.raises(KeyError):
        FUNCTIONS["width"]


def test_a_misspelt_name_gets_a_message_for_the_user():
    with pytest.raises(InputError) as refusal:
        FUNCTIONS["lenght"]
    assert str(refusal.value) == '"lenght" is not a known function (closest: "length").\nUse length.'


def test_a_key_changes_with_its_inputs_libraries_and_code_and_nothing_else(tmp_path, monkeypatch):
    def key(*inputs, libraries=()):
        return Code(sources=("used",), libraries=libraries).fingerprint(*inputs)

    monkeypatch.setattr(fingerprints, "_PACKAGE", tmp_path)
    source = tmp_path / "used" / "deep" / "module.py"
    source.parent.mkdir(parents=True)
    source.write_text("x = 1")
    first = key(1)
    (tmp_path / "unused.py").write_text("y = 1")
    assert key(1) == first
    assert first not in (key(2), key(1, libraries=("numpy",)))
    source.write_text("x = 2")
    assert key(1) != first


def test_a_failed_write_leaves_every_file_as_it_was(tmp_path):
    kept = tmp_path / "kept"
    kept.write_bytes(b"old")
    with pytest.raises(InputError, match="cannot be written"):
        write_files({kept: b"new", kept / "below a file": b"new"})
    write_to_cache(kept / "below a file", b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
