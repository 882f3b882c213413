"""A file of this machine. Paths are text with `/` in it, since a million Path objects are slow."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from muster._display.console import printable
from muster._errors import InvalidRequestError


class LocalFile(NamedTuple):
    """A file, folder or link."""

    path: str  # In the manifest.
    source: str  # On this machine.
    mode: int
    size: int
    # These three change when the content does. A folder's would with files that do not travel.
    inode: int = 0
    modified_ns: int = 0
    changed_ns: int = 0
    # For a link: the text that it travels with.
    link_target: str = ""

    @classmethod
    def at(cls, source: str, path: str = "") -> "LocalFile":
        info = os.lstat(source)
        mode = info.st_mode
        if stat.S_ISDIR(mode):
            return cls(path, source, mode, 0)
        size = info.st_size if stat.S_ISREG(mode) else 0
        text = ""
        if stat.S_ISLNK(mode):
            text = os.readlink(source).replace(os.sep, "/")  # noqa: PTH115 Path would tidy it up.
        return cls(path, source, mode, size, info.st_ino, info.st_mtime_ns, info.st_ctime_ns, text)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_regular(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_special(self) -> bool:
        return not (self.is_regular or self.is_folder or self.is_link)


def real_path(path: str | os.PathLike[str]) -> str:
    return os.path.realpath(path).replace(os.sep, "/")


def with_slash(folder: str) -> str:
    """What the paths within a folder begin with. For the top of a manifest that is nothing."""
    return folder if not folder or folder.endswith("/") else f"{folder}/"


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(with_slash(folder))


def existing_path(given: str | os.PathLike[str]) -> Path:
    path = Path(given).expanduser().absolute()
    if not os.path.exists(path):  # noqa: PTH110 Path would raise for a name that is too long.
        raise InvalidRequestError(f"{printable(str(path))} does not exist; check the path")
    return path


def existing_folder(given: str | os.PathLike[str]) -> Path:
    folder = existing_path(given).resolve()
    if not folder.is_dir():
        raise InvalidRequestError(f"{folder} is not a folder; give the path of a folder")
    return folder


def unreadable(error: OSError, remedy: str = "make it readable") -> InvalidRequestError:
    name = printable(str(error.filename))
    return InvalidRequestError(f"cannot read {name}: {error.strerror}; {remedy}")
