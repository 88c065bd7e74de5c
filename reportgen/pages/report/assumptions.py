"""What a run inferred, in one line for the first screen and the terminal."""

from collections.abc import Iterator, Sequence

from reportgen.core.assumptions import Assumption, inferred, toml_value

_LONGEST_VALUE = 120  # characters; a list of a thousand class names has no place on the first screen


def inferred_in_words(assumptions: Sequence[Assumption]) -> Iterator[str]:
    """The line, unless everything was stated.

    >>> print(*inferred_in_words([Assumption("void", 0, "measured", {"void": 0}, "0 is unlabelled")]))
    Measured on the data: 0 is unlabelled. To pin this, put in reportgen.toml: void = 0
    """
    guesses = inferred(assumptions)
    sentences = []
    for basis, opening in (("measured", "Measured on the data"), ("assumed", "Assumed")):
        if phrases := dict.fromkeys(phrase(guess) for guess in guesses if guess.basis == basis):
            sentences.append(f"{opening}: {'; '.join(phrases)}.")
    pins = {path: toml_value(value) for guess in guesses for path, value in guess.pin.items()}
    if any(len(value) > _LONGEST_VALUE for value in pins.values()):
        sentences.append("--strict prints the TOML that pins this.")
    elif pins:
        sentences.append(f"To pin this, put in reportgen.toml: {_on_one_line(pins)}")
    if sentences:
        yield " ".join(sentences)


def phrase(assumption: Assumption) -> str:
    return assumption.words or f"{assumption.id.replace('_', ' ')} {toml_value(assumption.value)}"


def _on_one_line(pins: dict[str, str]) -> str:
    """Each table is written inline."""
    tables: dict[str, list[str]] = {"": []}
    for path, value in pins.items():
        table, _, key = path.rpartition(".")
        tables.setdefault(table, []).append(f"{key} = {value}")
    inline = [f"{table} = {{ {', '.join(entries)} }}" for table, entries in tables.items() if table]
    return " and ".join([*tables[""], *inline])
