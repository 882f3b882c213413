"""Sends the blobs that the scheduler lacks. A large one travels as chunks, which are blobs too."""

import contextlib
import functools
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar, cast

import grpc

from muster._connection.scheduler import Scheduler
from muster._display.console import printable
from muster._errors import UnavailableError
from muster._files.last_digest import LastDigest
from muster._files.packs import UNPACKED_BYTES, PackSender, Range, split, stream_pieces
from muster._files.parallel import in_batches
from muster._files.selection import Selection
from muster._files.tree import CHUNK_BYTES, Blob, hash_tree
from muster.v1.blob_service_pb2 import FindMissingBlobsRequest
from muster.v1.file_pb2 import BlobChunk

_DIGESTS_PER_CALL = 50_000
_DIGEST_BYTES = 32
# How long a scheduler that answers may be unable to store anything, as when its bucket is away.
_STALL_S = 300

_Item = TypeVar("_Item", Blob, Range)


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
    least_left, stalled_since = math.inf, math.inf

    def send_missing() -> None:
        nonlocal least_left, stalled_since
        missing = _find_missing(scheduler, blobs)
        ranges = _find_missing_ranges(scheduler, missing)
        if len(ranges) < least_left:
            least_left, stalled_since = len(ranges), math.inf
        direct = _announce(scheduler, sum(each.size for each in ranges))
        try:
            in_batches(f"Sending {label}", ranges, functools.partial(sender.send, direct=direct))
            _join(scheduler, [blob for blob in missing if blob.chunks])
        except grpc.RpcError as error:
            failure, now = cast(grpc.Call, error), time.monotonic()
            stalled_since = min(stalled_since, now)
            if failure.code() != grpc.StatusCode.UNAVAILABLE or now - stalled_since < _STALL_S:
                raise
            cause = printable(failure.details() or "")
            raise UnavailableError(
                f"the scheduler cannot store {label} ({cause}); try again later"
            ) from None

    with contextlib.closing(PackSender(scheduler)) as sender:
        # After a break, only the scheduler knows what has arrived.
        scheduler.persist(send_missing)


def _find_missing(scheduler: Scheduler, items: Iterable[_Item]) -> list[_Item]:
    """Each of them once."""
    by_digest = {item.digest: item for item in items}
    digests = list(by_digest)
    missing: list[_Item] = []
    for start in range(0, len(digests), _DIGESTS_PER_CALL):
        request = FindMissingBlobsRequest(digests=digests[start : start + _DIGESTS_PER_CALL])
        reply = scheduler.call_once(scheduler.blobs.FindMissingBlobs, request)
        missing += (by_digest[digest] for digest in reply.digests)
    return missing


def _find_missing_ranges(scheduler: Scheduler, missing: Sequence[Blob]) -> list[Range]:
    small = [Range(blob.digest, blob.size, blob.source) for blob in missing if not blob.chunks]
    return small + _find_missing(scheduler, (each for blob in missing for each in _chunks(blob)))


def _chunks(blob: Blob) -> Iterator[Range]:
    for start in range(0, len(blob.chunks), _DIGEST_BYTES):
        digest = blob.chunks[start : start + _DIGEST_BYTES].hex()
        offset = start // _DIGEST_BYTES * CHUNK_BYTES
        yield Range(digest, min(CHUNK_BYTES, blob.size - offset), blob.source, offset)


def _announce(scheduler: Scheduler, size: int) -> bool:
    """Raises unless there is room. Returns whether the bytes may go straight to a bucket."""
    if size < UNPACKED_BYTES:  # That is sent sooner than it is announced.
        return False
    request = FindMissingBlobsRequest(upload_bytes=size)
    return bool(scheduler.call_once(scheduler.blobs.FindMissingBlobs, request).signs_packs)


def _join(scheduler: Scheduler, large: Sequence[Blob]) -> None:
    pieces = (
        BlobChunk(digest=blob.digest, chunk_digests=digests, last=last)
        for blob in large
        for digests, last in split(blob.chunks)
    )
    if large:
        stream_pieces(scheduler, pieces, lambda _: None)
