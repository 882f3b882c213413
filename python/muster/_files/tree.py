"""Hashes files into a Manifest, whose digest names the folder."""

import hashlib
import io
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from muster._files.local_file import LocalFile, unreadable
from muster._files.parallel import PIECE_BYTES, Advance, in_batches
from muster.v1.file_pb2 import FileKind, Manifest

# All of a large blob's chunks but the last have this size. No pack is larger.
CHUNK_BYTES = 4 << 20

_WINDOWS = sys.platform == "win32"
# A file could change again, unseen, within one tick of a coarse file system's clock.
_SETTLED_NS = 2_000_000_000
_MAX_REMEMBERED = 200_000


class Blob(NamedTuple):
    digest: str
    size: int
    source: LocalFile | bytes
    chunks: bytes  # Their SHA-256s, one after another. Empty unless there are several.

    @classmethod
    def of(cls, content: bytes) -> "Blob":
        return _read_blob(io.BytesIO(content).read, content, lambda _: None)


class Tree(NamedTuple):
    manifest: Blob
    files: list[Blob]


# So that a study which submits the same folder a hundred times reads it once.
_remembered: dict[LocalFile, Blob] = {}


def hash_tree(files: list[LocalFile], label: str, keep_times: bool = False) -> Tree:
    """Without their files' times, equal folders have equal digests."""
    files = sorted(files, key=lambda file: os.fsencode(file.path))
    manifest = Manifest(format_version=1)
    try:
        regular = [file for file in files if file.is_regular]
        batches = in_batches(f"Reading {label}", regular, _hash_batch)
        blobs = [blob for batch in batches for blob in batch]
        contents = iter(blobs)
        for file in files:
            entry = manifest.entries.add(path=os.fsencode(file.path), mode=_permissions(file))
            if keep_times:
                entry.modified_ns = file.modified_ns
            if file.is_folder:
                entry.kind = FileKind.FILE_KIND_DIRECTORY
            elif file.is_link:
                entry.kind = FileKind.FILE_KIND_LINK
                entry.link_target = os.fsencode(file.link_target)
            else:
                entry.kind = FileKind.FILE_KIND_REGULAR
                entry.digest, entry.size_bytes = next(contents)[:2]
    except OSError as error:
        raise unreadable(error) from None
    return Tree(Blob.of(manifest.SerializeToString()), blobs)


def have_settled(files: list[LocalFile]) -> bool:
    """Whether any further change will show in their times."""
    limit = time.time_ns() - _SETTLED_NS
    return all(max(file.modified_ns, file.changed_ns) < limit for file in files)


def _hash_batch(files: list[LocalFile], advance: Advance) -> list[Blob]:
    return [_hash(file, advance) for file in files]


def _hash(file: LocalFile, advance: Advance) -> Blob:
    if blob := _remembered.get(file):
        advance(blob.size)
        return blob
    settled = have_settled([file])
    with open(file.source, "rb", buffering=0) as reader:  # noqa: PTH123 A Path is slower.
        blob = _read_blob(reader.read, file, advance)
    if settled:
        if len(_remembered) >= _MAX_REMEMBERED:
            _remembered.clear()
        _remembered[file] = blob
    return blob


def _read_blob(read: Callable[[int], bytes], source: LocalFile | bytes, advance: Advance) -> Blob:
    """One pass makes all digests, so that they agree even if the file is being written."""
    whole = chunk = hashlib.sha256()
    chunks: list[bytes] = []
    size = 0
    while piece := read(PIECE_BYTES - size % PIECE_BYTES):
        if size and size % CHUNK_BYTES == 0:
            chunks.append(chunk.digest())
            chunk = hashlib.sha256()
        whole.update(piece)
        if chunks:
            chunk.update(piece)
        size += len(piece)
        advance(len(piece))
    if chunks:
        chunks.append(chunk.digest())
    return Blob(whole.hexdigest(), size, source, b"".join(chunks))


def _permissions(file: LocalFile) -> int:
    if not _WINDOWS:
        return file.mode & 0o777
    # Windows has no such bits, so a script is known by its first line.
    if not file.is_regular:
        return 0o755
    with Path(file.source).open("rb") as reader:
        return 0o755 if reader.read(2) == b"#!" else 0o644
