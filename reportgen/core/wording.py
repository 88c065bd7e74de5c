"""Numbers and lists as they appear in sentences, tables and figures."""

from collections.abc import Sequence
from typing import Literal

# "fraction" is shown as a percentage, and "points" is a signed difference of two fractions.
Unit = Literal["fraction", "points", "count", "number", "change", "bytes", "ms", "text"]
SAMPLE_NOUNS = {"image": "image", "row": "row"}  # by the kind of sample


def show(value: float | None, unit: Unit = "fraction") -> str:
    """A number in its unit. An imperfect score is never rounded to 100%, nor a non-zero one to 0%.

    >>> show(0.9123), show(0.99996), show(None), show(-0.028, "points"), show(12345, "count"), show(3.6e6, "bytes")
    ('91.2%', '99.9%', 'n/a', '−2.8', '12,345', '3.6 MB')
    >>> show(-0.0, "number")
    '0'
    """
    if value is None or value != value:
        return "n/a"
    value += 0.0  # −0 becomes 0
    match unit:
        case "fraction":
            text = f"{min(max(value, 0.001), 0.999) if 0 < value < 1 else value:.1%}"
        case "points":
            text = f"{value * 100:+.1f}" if abs(value) >= 0.0005 else "0.0"
        case "count":
            text = f"{value:,.0f}"
        case "bytes":
            text = f"{value / 1e6:,.1f} MB" if value >= 1e6 else f"{value / 1e3:,.0f} kB"
        case "ms":
            text = f"{value:,.1f} ms"
        case _:
            sign = "+" if unit == "change" and value else ""
            text = f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}.4g}"
    return "−" + text[1:] if text.startswith("-") else text


def counted(count: float, noun: str, plural: str = "") -> str:
    """
    >>> counted(1, "image"), counted(1200, "class", "classes")
    ('1 image', '1,200 classes')
    """
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], *, most: int = 4) -> str:
    """
    >>> listed(["a", "b", "c"]), listed(["a", "b", "c", "d"], most=2)
    ('a, b and c', 'a, b and 2 more')
    """
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def class_name(name: str) -> str:
    """A class in a sentence, where a bare number or letter would not read as a name.

    >>> class_name("deer"), class_name("1"), class_name("a")
    ('deer', 'class “1”', 'class “a”')
    """
    is_word = len(name) > 2 and any(character.isalpha() for character in name)
    return name if is_word else f"class “{name}”"
