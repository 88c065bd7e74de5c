"""Files for the length of the process: images that a dataset holds in another form, and a model's score maps."""

import atexit
import shutil
import tempfile
from functools import cache
from hashlib import blake2b
from pathlib import Path

from reportgen.core.errors import InputError

_PREFIX = "reportgen-data-"


def scratch_file(content: bytes, suffix: str) -> str:
    """The path of a file with this content, which is written only once."""
    path = _folder() / f"{blake2b(content, digest_size=16).hexdigest()}{suffix}"
    if not path.exists():
        try:
            path.write_bytes(content)
        except OSError as error:
            path.unlink(missing_ok=True)
            fix = "Free some space, or set TMPDIR to a larger disk."
            raise InputError(f"A temporary file cannot be written: {error.strerror}.", fix, file=path.parent) from None
    return str(path)


def is_scratch(path: str) -> bool:
    return Path(path).parent.name.startswith(_PREFIX)


@cache
def _folder() -> Path:
    folder = tempfile.mkdtemp(prefix=_PREFIX)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
