"""Names that fail to match because a file in another encoding was read as Windows-1252."""

from collections.abc import Collection, Iterable
from itertools import islice

from reportgen.core.errors import InputError
from reportgen.core.names import folded

_ENCODINGS = {
    "utf_8": "UTF-8",
    **{f"cp{page}": f"Windows-{page}" for page in (1250, 1251, 1253, 1254, 1255, 1256, 1257, 1258, 874)},
    "cp932": "Shift JIS",
    "gb18030": "GBK",
    "cp950": "Big5",
    "cp949": "EUC-KR",
    "mac_roman": "Mac Roman",
    "koi8_r": "KOI8-R",
    **{f"cp{page}": f"DOS code page {page}" for page in (437, 850, 852, 866)},
}
_MOST_TRIED = 200


def refuse_if_garbled(names: Collection[str], others: Collection[str]) -> None:
    """Where a name on either side is one on the other with its bytes misread, say which encoding it is in.

    >>> refuse_if_garbled(["êîò"], ["кот"])
    Traceback (most recent call last):
    reportgen.core.errors.InputError: "êîò" is "кот" in the encoding Windows-1251, read as Windows-1252.
    Save the file that holds it as UTF-8.
    """
    for suspects, targets in ((names, others), (others, names)):
        unusual = sorted(name for name in suspects if not name.isascii())
        wanted = {folded(name) for name in targets} if unusual else set()
        for name in islice(unusual, _MOST_TRIED):
            for meant, encoding in _other_readings(name):
                if folded(meant) in wanted:
                    cause = f'"{name}" is "{meant}" in the encoding {encoding}, read as Windows-1252.'
                    raise InputError(cause, "Save the file that holds it as UTF-8.")


def _other_readings(name: str) -> Iterable[tuple[str, str]]:
    data = name.encode("cp1252", errors="replace")
    readings = ((data.decode(codec, errors="replace"), encoding) for codec, encoding in _ENCODINGS.items())
    return [(meant, encoding) for meant, encoding in readings if folded(meant) != folded(name) and "?" not in meant]
