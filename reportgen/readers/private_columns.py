"""Columns that stay out of a report unless asked for: they place or name people and things, and make no slices."""

import re

import polars as pl

_COORDINATES = r"lat|latitude|lon|lng|longitude|gps|easting|northing|utm|mgrs|geohash|geometry|geom|wkt|coord\w*"
_IDENTIFIERS = r"ids?|uu?id|guid|email|phone|serial|hash|md5|sha\d*|checksum|ssn|mrn|username|hostname|address"
_NUMBERS_OF = r"(mobile|tel|telephone|fax|passport|iban|imei|vin)|(account|card|licen[cs]e|policy) (no|nr|num|number)"
_PEOPLE = r"(first |last |full |sur)?name|(user|author|owner|patient|photographer|operator|pilot|customer)( name)?"
_BY_NAME = {
    "coordinates": rf"\b({_COORDINATES})\b|^long$",
    "identifiers": rf"\b({_IDENTIFIERS})\b|^({_PEOPLE}|({_NUMBERS_OF})( no| number)?|index|unnamed 0)$",
    "paths": r"\b(path|filepath|filename|file name|url|uri)\b",
    "free text": r"\b(notes?|comments?|description|caption|remarks?)\b",
}
_BY_VALUE = {
    "coordinates": r"-?\d{1,3}\.\d{3,}°?\s?[NS]?[,; ]\s*-?\d{1,3}\.\d{3,}|\d°\s?\d+['\x{2032}]",
    "identifiers": r"\S@\S+\.\w",
    "paths": r"^(/\w|~/|\.\.?[/\\]|[A-Za-z]:[/\\]|\\\\|\w+://)|\s/\w+/\w|[/\\][^/\\]+\.[A-Za-z]\w{1,3}$",
}


def reason_to_leave_out(column: pl.Series) -> str | None:
    """What kind of column it is, if it should stay out.

    >>> [reason_to_leave_out(pl.Series(name, ["a"])) for name in ("GPSLatitude", "patient_id", "latency", "site")]
    ['coordinates', 'identifiers', None, None]
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", column.name)
    words = " ".join(re.findall(r"[^\W_]+", spaced.lower()))
    values = column.drop_nulls()
    if reason := next((reason for reason, pattern in _BY_NAME.items() if re.search(pattern, words)), None):
        return reason
    if values.is_empty():
        return "empty"
    if values.dtype == pl.String:
        return _reason_in_text(values)
    counts_rows = values.dtype.is_integer() and len(values) >= 20 and (values.sort().diff() == 1).all()
    return "identifiers" if counts_rows else None


def _reason_in_text(values: pl.Series) -> str | None:
    distinct = values.unique()
    if reason := next((reason for reason, pattern in _BY_VALUE.items() if distinct.str.contains(pattern).any()), None):
        return reason
    if ((distinct.str.count_matches(r"\s+") >= 5) | (distinct.str.len_chars() > 60)).sum() * 2 >= len(distinct):
        return "free text"
    return "identifiers" if len(distinct) > max(12, len(values) / 2) else None
