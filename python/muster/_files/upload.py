"""Sends the blobs that the scheduler lacks."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import grpc

from muster._connection.scheduler import Scheduler
from muster._display.console import printable
from muster._errors import MusterError
from muster._files.last_digest import LastDigest
from muster._files.local_file import LocalFile, unreadable
from muster._files.parallel import CHUNK_BYTES, AbandonedError, Advance, in_batches
from muster._files.selection import Selection
from muster._files.tree import Blob, hash_tree
from muster.v1.blob_service_pb2 import (
    FindMissingBlobsRequest,
    FindMissingBlobsResponse,
    UploadBlobsRequest,
)
from muster.v1.file_pb2 import BlobChunk

_DIGESTS_PER_CALL = 50_000


class _Rest(NamedTuple):
    """What the scheduler lacks of a blob."""

    blob: Blob
    offset: int

    @property
    def size(self) -> int:
        return self.blob.size - self.offset


def upload_files(scheduler: Scheduler, selection: Selection, label: str) -> str:
    """Returns the digest of their manifest."""
    last = LastDigest(selection)
    if (digest := last.read()) and _has_folder(scheduler, digest):
        return digest
    tree = hash_tree(selection.files, label, selection.keeps_times)
    if not _has_folder(scheduler, tree.manifest.digest):
        _upload(scheduler, [*tree.files, tree.manifest], label)
    last.write(tree.manifest.digest)
    return tree.manifest.digest


def upload_bytes(scheduler: Scheduler, content: bytes, label: str) -> str:
    """Returns their digest."""
    blob = Blob.of(content)
    _upload(scheduler, [blob], label)
    return blob.digest


def _has_folder(scheduler: Scheduler, digest: str) -> bool:
    request = FindMissingBlobsRequest(manifest=digest)
    return not scheduler.call(scheduler.blobs.FindMissingBlobs, request).digests


def _upload(scheduler: Scheduler, blobs: Sequence[Blob], label: str) -> None:
    def send_missing() -> None:
        missing = list(_find_missing(scheduler, blobs))
        in_batches(f"Sending {label}", missing, lambda *work: _send(scheduler, *work))

    # After a break, only the scheduler knows what has arrived.
    scheduler.persist(send_missing)


def _find_missing(scheduler: Scheduler, blobs: Sequence[Blob]) -> Iterator[_Rest]:
    by_digest = {blob.digest: blob for blob in blobs}
    digests = list(by_digest)
    for start in range(0, len(digests), _DIGESTS_PER_CALL):
        request = FindMissingBlobsRequest(digests=digests[start : start + _DIGESTS_PER_CALL])
        reply: FindMissingBlobsResponse
        reply = scheduler.call_once(scheduler.blobs.FindMissingBlobs, request)
        for digest in reply.digests:
            yield _Rest(by_digest[digest], reply.offsets.get(digest, 0))


def _send(scheduler: Scheduler, batch: list[_Rest], advance: Advance) -> None:
    failures: list[Exception] = []

    def requests() -> Iterator[UploadBlobsRequest]:
        # gRPC runs this on a thread of its own, where it would log an exception and drop it.
        try:
            yield from _requests(batch, advance)
        except OSError as error:
            failures.append(unreadable(error))
        except (MusterError, AbandonedError) as error:
            failures.append(error)

    try:
        scheduler.blobs.UploadBlobs(requests())
    except grpc.RpcError as error:
        if cast(grpc.Call, error).code() == grpc.StatusCode.DATA_LOSS:
            failures += (_changed(rest.blob) for rest in batch if _has_changed(rest.blob))
        failures.append(error)
    if failures:
        raise failures[0]


def _requests(batch: list[_Rest], advance: Advance) -> Iterator[UploadBlobsRequest]:
    """Packs small files together, since each message costs more than a small file does."""
    request, size = UploadBlobsRequest(), 0
    for rest in batch:
        for chunk in _chunks(rest):
            request.chunks.append(chunk)
            size += len(chunk.data)
            if size >= CHUNK_BYTES:
                yield request
                advance(size)
                request, size = UploadBlobsRequest(), 0
    if request.chunks:
        yield request
        advance(size)


def _chunks(rest: _Rest) -> Iterator[BlobChunk]:
    """Stops at the size that was hashed, so a log that has grown since does no harm."""
    source, left, offset = rest.blob.source, rest.size, rest.offset
    with (
        io.BytesIO(source) if isinstance(source, bytes) else Path(source.source).open("rb")
    ) as file:
        file.seek(offset)
        while True:
            data = file.read(min(left, CHUNK_BYTES))
            if left and not data:
                raise _changed(rest.blob)
            left -= len(data)
            yield BlobChunk(digest=rest.blob.digest, data=data, last=not left, offset=offset)
            if not left:
                return
            offset = 0


def _has_changed(blob: Blob) -> bool:
    file = blob.source
    try:
        return isinstance(file, LocalFile) and LocalFile.at(file.source, file.path) != file
    except OSError:
        return True


def _changed(blob: Blob) -> MusterError:
    name = printable(cast(LocalFile, blob.source).source)
    return MusterError(f"{name} changed while it was being sent; try again once it is written")
