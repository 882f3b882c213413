"""Chooses the files that travel, by the rules of the `muster` command."""

import os
import stat
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from muster._display.console import list_some, note, printable
from muster._errors import InvalidRequestError
from muster._files.ignore import IgnoreRules
from muster._units import format_size

MAX_SNAPSHOT_BYTES = 1 << 30
MAX_SNAPSHOT_FILES = 100_000
MAX_INPUT_FILES = 1_000_000
# Past the limit, the walk goes on this long to find the largest parts.
_SIZING_UP_S = 0.7


class LocalFile(NamedTuple):
    """A file, folder or link. Paths are text, since a million Path objects are slow."""

    path: str  # In the manifest.
    source: str  # On this machine.
    mode: int
    size: int
    # What changes when the content does: the inode, and the times of the last write and change.
    stamp: tuple[int, int, int]

    @classmethod
    def at(cls, source: str, path: str = "") -> "LocalFile":
        info = os.lstat(source)
        size = info.st_size if stat.S_ISREG(info.st_mode) else 0
        stamp = (info.st_ino, info.st_mtime_ns, info.st_ctime_ns)
        return cls(path, source, info.st_mode, size, stamp)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_regular(self) -> bool:
        return stat.S_ISREG(self.mode)


def select_code(folder: Path, inputs: Collection[str], private: set[Path]) -> list[LocalFile]:
    """The folder less .git, what is ignored, ./outputs, the `inputs` and what holds tokens."""
    if _is_backup(folder):
        raise InvalidRequestError(
            f"{folder} is a backup, which holds the cluster's tokens; give your code's as folder="
        )
    private_sources = set(map(str, private))
    ignored_folders: list[str] = []

    def wanted(file: LocalFile) -> bool:
        if file.is_folder and _is_backup(Path(file.source)):
            note(f"Left out of the snapshot: the backup {file.path}, which holds tokens.")
            return False
        name = file.path.rpartition("/")[2]
        if name == ".git" or file.source in private_sources or file.path in inputs:
            return False
        if rules.ignores(file.path, is_folder=file.is_folder):
            is_cache = name == "__pycache__" or (name.startswith(".") and name.endswith("_cache"))
            if file.is_folder and file.path == name and not is_cache:
                ignored_folders.append(f"{name}/")
            return False
        if file.path == "outputs":
            note(
                "Left out of the snapshot: outputs, which starts empty for the job's own results. "
                'To read it, pass input={"previous": "./outputs"}'
            )
            return False
        if file.is_folder:
            rules.enter(file.path)
        return True

    try:
        rules = IgnoreRules(folder)
        files = _within_limits(folder, _walk(folder, wanted))
    except OSError as error:
        raise unreadable(error, "make it readable, or name it in .musterignore") from None
    if ignored_folders:
        names = list_some(ignored_folders)
        note(f"Left out of the snapshot by .gitignore or .musterignore: {names}")
    return files


def select_input(folder: Path) -> list[LocalFile]:
    """All of the folder. A link to a file counts as that file, as it might dangle on a node."""
    files = []
    outside_links = []
    try:
        for file in _walk(folder, lambda _: True):
            target = Path(os.path.realpath(file.source)) if file.is_link else None
            if target and target.is_file():
                files.append(LocalFile.at(str(target), file.path))
            else:
                files.append(file)
                if target and not target.is_relative_to(folder):
                    outside_links.append(file.path)
            if len(files) > MAX_INPUT_FILES:
                raise InvalidRequestError(
                    f"{folder} holds more than the limit of {MAX_INPUT_FILES:,} files; "
                    "pack them into archives"
                )
    except OSError as error:
        raise unreadable(error) from None
    if outside_links:
        names = list_some(outside_links)
        note(f"Sent as links, without the folders that they name: {names}. Copy those in instead.")
    return files


def existing_folder(given: str | os.PathLike[str]) -> Path:
    folder = Path(given).expanduser().resolve()
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise InvalidRequestError(f"{folder} {problem}; give the path of a folder")
    return folder


def unreadable(error: OSError, remedy: str = "make it readable") -> InvalidRequestError:
    name = printable(str(error.filename))
    return InvalidRequestError(f"cannot read {name}: {error.strerror}; {remedy}")


def _walk(root: Path, wanted: Callable[[LocalFile], bool]) -> Iterator[LocalFile]:
    """Goes breadth first, and follows no link."""
    special = []
    folders = deque([("", str(root))])
    while folders:
        prefix, source = folders.popleft()
        for name, child in sorted((entry.name, entry.path) for entry in os.scandir(source)):
            try:
                file = LocalFile.at(child, prefix + name)
            except FileNotFoundError:
                continue
            if not wanted(file):
                continue
            if file.is_folder:
                folders.append((f"{file.path}/", child))
            if file.is_folder or file.is_regular or file.is_link:
                yield file
            else:
                special.append(file.path)
    if special:
        note(f"Skipped, since a socket, pipe or device cannot be sent: {list_some(special)}")


def _within_limits(folder: Path, walk: Iterator[LocalFile]) -> list[LocalFile]:
    files = []
    size = 0
    give_up = None
    for file in walk:
        files.append(file)
        size += file.size
        if _load(size, len(files)) > 1:
            give_up = give_up or time.monotonic() + _SIZING_UP_S
            if time.monotonic() > give_up:
                break
    if give_up:
        raise InvalidRequestError(
            f"{folder} is too large to send as the job's code: the limit is "
            f"{format_size(MAX_SNAPSHOT_BYTES)} and {MAX_SNAPSHOT_FILES:,} files. Its largest "
            f"parts hold at least: {_largest_parts(files)}. Give the project's own folder as "
            "folder=, name those parts in .musterignore, pass data with input=, or use "
            "in_place=True on a shared file system"
        )
    return files


def _load(size: int, count: int) -> float:
    """1 at the nearer limit."""
    return max(size / MAX_SNAPSHOT_BYTES, count / MAX_SNAPSHOT_FILES)


def _largest_parts(files: list[LocalFile]) -> str:
    sizes, counts = Counter[str](), Counter[str]()
    for file in files:
        part = file.path.partition("/")[0]
        sizes[part] += file.size
        counts[part] += 1

    def describe(part: str) -> str:
        count = f", {counts[part]:,} files" if counts[part] > 1 else ""
        return f"{printable(part)} ({format_size(sizes[part])}{count})"

    largest = sorted(counts, key=lambda part: _load(sizes[part], counts[part]), reverse=True)
    return ", ".join(map(describe, largest[:5]))


def _is_backup(folder: Path) -> bool:
    return (folder / "backup.manifest").exists() and (folder / "admin.token").exists()
