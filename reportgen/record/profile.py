"""A report's profile as parts."""

from collections.abc import Mapping

import msgspec
import numpy as np

from reportgen.core.profile import Answers, Profile, ProfileHeader
from reportgen.record.script_elements import Part

_HEADER, _ANSWERS, _PREDICTIONS = "profile/header", "profile/answers", "profile/predictions"


def profile_parts(profile: Profile | None) -> dict[str, Part]:
    if profile is None:
        return {}
    tables = {_ANSWERS: profile.answers.rows if profile.answers else None, _PREDICTIONS: profile.predictions}
    parts = {name: Part.table(table) for name, table in tables.items() if table is not None}
    return parts | {_HEADER: Part.gzip(profile.header)}


def read_profile(parts: Mapping[str, Part]) -> Profile | None:
    if _HEADER not in parts:
        return None
    header = msgspec.json.decode(parts[_HEADER].as_json(), type=ProfileHeader)
    rows, predictions = (parts[name].as_table() if name in parts else None for name in (_ANSWERS, _PREDICTIONS))
    answers = None if rows is None else Answers(np.array(header.answered, int), header.classes, rows)
    return Profile(header, answers, predictions)
