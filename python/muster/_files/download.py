"""Writes a folder that the scheduler sends. Its paths and links come from jobs: none is trusted."""

import contextlib
import hashlib
import os
import secrets
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any

from muster._connection.scheduler import Scheduler
from muster._display.console import list_some, note, printable
from muster._errors import DamagedFileError, MusterError
from muster._files.bucket import Bucket, BucketError
from muster.v1.file_pb2 import FileEntry, FileKind, FilePart

_WINDOWS = sys.platform == "win32"
_FETCHES_AT_ONCE = 8


def download(scheduler: Scheduler, method: Callable[..., Any], request: Any, folder: Path) -> Path:
    """Fetches the request's `path` into `folder`, and returns where it is now."""
    has_urls = False

    def parts(replies: Iterator[Any]) -> Iterator[FilePart]:
        nonlocal has_urls
        for reply in replies:
            if withheld := list(map(os.fsdecode, getattr(reply, "withheld", ()))):
                note(f"Left out, since they hold a secret of the job: {list_some(withheld, 10)}")
            has_urls = has_urls or any(part.HasField("url") for part in reply.parts)
            yield from reply.parts

    def write(replies: Iterator[Any]) -> None:
        with contextlib.closing(_with_data(parts(replies))) as filled:
            write_tree(folder, filled)

    request.takes_urls = True
    try:
        scheduler.read(method, request, write)
    except (BucketError, DamagedFileError) as failure:
        if not has_urls:
            raise
        # Also after damage, which the scheduler can repair only once it has met it.
        if isinstance(failure, BucketError):
            failure.announce()
        request.takes_urls = False
        scheduler.read(method, request, write)
    return folder / os.fsdecode(request.path)


def remote_path(path: str | os.PathLike[str]) -> bytes:
    """A path as the API wants it, which is empty for the whole folder."""
    tidy = PurePosixPath(os.fspath(path).replace(os.sep, "/"))
    return os.fsencode(tidy) if tidy.parts else b""


def write_tree(root: Path, parts: Iterable[FilePart]) -> None:
    """Replaces files of the same name, each only once its successor is whole and sound."""
    real_folders: set[Path] = set()
    target = root
    try:
        for entry, pieces in _files(parts):
            target = _place(root, entry)
            is_folder = entry.kind == FileKind.FILE_KIND_DIRECTORY
            _make_folders(root, target if is_folder else target.parent, real_folders)
            if entry.kind == FileKind.FILE_KIND_LINK:
                _write_link(target, entry)
            elif not is_folder:
                _write_file(target, entry, pieces)
        # Not sooner, so that a request that fails leaves no empty folder.
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MusterError(
            f"cannot write {printable(str(target))}: {error.strerror}; "
            "make room for it, or give another folder as to="
        ) from None


def _with_data(parts: Iterable[FilePart]) -> Generator[FilePart, None, None]:
    """Fetches those that have a URL, some ahead of their turn, and keeps the order."""
    bucket, pool = Bucket(), ThreadPoolExecutor(_FETCHES_AT_ONCE)
    ahead: deque[FilePart | Future[FilePart]] = deque()

    def fetch(part: FilePart) -> FilePart:
        # A new message, since the reply would keep the bytes of all its parts.
        entry = part.entry if part.HasField("entry") else None
        return FilePart(entry=entry, data=bucket.get(part.url))

    def take() -> FilePart:
        first = ahead.popleft()
        return first.result() if isinstance(first, Future) else first

    try:
        for part in parts:
            ahead.append(pool.submit(fetch, part) if part.HasField("url") else part)
            while ahead and (len(ahead) > _FETCHES_AT_ONCE or isinstance(ahead[0], FilePart)):
                yield take()
        while ahead:
            yield take()
    finally:
        pool.shutdown(cancel_futures=True)
        bucket.close()


def _files(parts: Iterable[FilePart]) -> Iterator[tuple[FileEntry, Iterator[bytes]]]:
    current = FileEntry()

    def entry_of(part: FilePart) -> FileEntry:
        nonlocal current
        if part.HasField("entry"):
            current = part.entry
        return current

    for entry, group in groupby(parts, entry_of):
        yield entry, (part.data for part in group)


def _place(root: Path, entry: FileEntry) -> Path:
    path = entry.path.decode(errors="replace") if _WINDOWS else os.fsdecode(entry.path)
    names = path.split("/")
    unsafe = "\0" in path or any(name in ("", ".", "..") for name in names)
    # Windows reads these as separators and drives, and drops dots and spaces at a name's end.
    if _WINDOWS and ("\\" in path or ":" in path or not all(name.strip(". ") for name in names)):
        unsafe = True
    if unsafe:
        raise MusterError(
            f"cannot write {path!r}: on this system it is no plain path within {root}; "
            "download the other files by their paths"
        )
    return root.joinpath(*names)


def _make_folders(root: Path, folder: Path, real_folders: set[Path]) -> None:
    """Makes sure that no link leads the way from `root` to `folder` elsewhere."""
    if folder in real_folders:
        return
    if folder != root:
        _make_folders(root, folder.parent, real_folders)
        if folder.is_symlink():
            raise MusterError(
                f"cannot make the folder {printable(str(folder))}: it is a link; move it away"
            )
    folder.mkdir(parents=True, exist_ok=True)
    real_folders.add(folder)


def _write_link(target: Path, entry: FileEntry) -> None:
    # A folder that is there makes this fail, so no real folder ever turns into a link.
    target.unlink(missing_ok=True)
    try:
        target.symlink_to(os.fsdecode(entry.link_target))
    except OSError as error:  # Most Windows accounts may make none.
        note(f"Skipped the link {target}: {error.strerror}.")


def _write_file(target: Path, entry: FileEntry, pieces: Iterator[bytes]) -> None:
    draft = target.with_name(f".muster-{secrets.token_hex(8)}")
    hasher = hashlib.sha256()
    try:
        with draft.open("xb") as file:
            for piece in pieces:
                hasher.update(piece)
                file.write(piece)
        if hasher.hexdigest() != entry.digest:
            raise DamagedFileError(
                f"{printable(str(target))} was not written: the stored copy is damaged; "
                "run its job again, or add its data set again"
            )
        if not _WINDOWS:  # There, a read-only file could not be replaced the next time.
            with contextlib.suppress(OSError):  # Some file systems have no modes.
                draft.chmod(entry.mode & 0o777)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
