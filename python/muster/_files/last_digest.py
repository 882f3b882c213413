"""Remembers a folder's digest between processes, so that an unchanged one is not read again."""

import contextlib
import hashlib
import os
import re

from muster._connection.settings import hashes_folder
from muster._files.local_file import LocalFile
from muster._files.selection import Selection
from muster._files.tree import have_settled

_FIELDS = "%s\0" * len(LocalFile._fields)


class LastDigest:
    """Make it before the files are read. A note that is lost or damaged only costs time."""

    def __init__(self, selection: Selection) -> None:
        name = _digest(f"{selection.source}\0{selection.keeps_times}")
        self._path = hashes_folder() / f"python-{name}"
        self._state = _digest("".join(map(_FIELDS.__mod__, selection.files)))
        self._has_settled = have_settled(selection.files)

    def read(self) -> str | None:
        """None unless every file's name, mode, size, inode and times are as they were."""
        with contextlib.suppress(OSError, ValueError):
            if found := re.fullmatch(f"{self._state} ([0-9a-f]{{64}})", self._path.read_text()):
                return found[1]
        return None

    def write(self, digest: str) -> None:
        if self._has_settled:
            with contextlib.suppress(OSError):
                self._path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
                self._path.parent.mkdir(0o700, exist_ok=True)
                self._path.write_text(f"{self._state} {digest}")


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
