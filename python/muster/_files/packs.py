"""Sends blobs of at most a chunk's size: straight to the cluster's bucket, or to the scheduler."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, cast

import grpc

from muster._connection.scheduler import Scheduler
from muster._display.console import printable
from muster._errors import MusterError
from muster._files.bucket import Bucket, BucketError
from muster._files.local_file import LocalFile, unreadable
from muster._files.parallel import PIECE_BYTES, AbandonedError, Advance
from muster._files.tree import CHUNK_BYTES
from muster.v1.blob_service_pb2 import CommitPackRequest, SignPackRequest, UploadBlobsRequest
from muster.v1.file_pb2 import BlobChunk

# A blob of this size has a pack to itself, and so can be deleted by itself.
UNPACKED_BYTES = 1 << 20


class Range(NamedTuple):
    """A small blob, or a chunk of a large one."""

    digest: str
    size: int
    source: LocalFile | bytes
    offset: int = 0

    def read(self) -> bytes:
        """Stops at the size that was hashed, so a log that has grown since does no harm."""
        if isinstance(self.source, bytes):
            return self.source[self.offset : self.offset + self.size]
        try:
            with Path(self.source.source).open("rb") as file:
                file.seek(self.offset)
                content = file.read(self.size)
        except OSError as error:
            raise unreadable(error) from None
        if len(content) < self.size:
            raise _changed(self)
        return content


class PackSender:
    """Any thread may `send`. Once the bucket has failed, all of them send to the scheduler."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._bucket = Bucket()
        self._bucket_failure: BucketError | None = None

    def send(self, batch: list[Range], advance: Advance, *, direct: bool) -> None:
        sent = 0
        for pack in _packs(batch) if direct else ():
            if self._bucket_failure or not self._put(pack):
                break
            sent += len(pack)
            advance(sum(each.size for each in pack))
        if rest := batch[sent:]:
            self._stream(rest, advance)

    def close(self) -> None:
        self._bucket.close()
        if self._bucket_failure:
            self._bucket_failure.announce()

    def _put(self, pack: list[Range]) -> bool:
        contents = [each.read() for each in pack]
        body = b"".join(contents)
        request = SignPackRequest(digest=pack[0].digest)
        if len(pack) > 1:
            _check(pack, contents)  # The bucket checks only the whole.
            request.digest = hashlib.sha256(body).hexdigest()
        for each in pack:
            request.blobs.add(digest=each.digest, size_bytes=each.size)
        service = self._scheduler.blobs
        try:
            signed = self._scheduler.call_once(service.SignPack, request)
        except grpc.RpcError as error:
            if cast(grpc.Call, error).code() == grpc.StatusCode.FAILED_PRECONDITION:
                return False
            raise
        try:
            self._bucket.put(signed.url, body)
        except BucketError as failure:
            _check(pack, contents)
            self._bucket_failure = failure
            return False
        self._scheduler.call_once(service.CommitPack, CommitPackRequest(pack=signed.pack))
        return True

    def _stream(self, ranges: list[Range], advance: Advance) -> None:
        pieces = (
            BlobChunk(digest=each.digest, data=data, last=last)
            for each in ranges
            for data, last in split(each.read())
        )
        try:
            stream_pieces(self._scheduler, pieces, advance)
        except grpc.RpcError as error:
            if (failure := cast(grpc.Call, error)).code() == grpc.StatusCode.DATA_LOSS:
                for each in ranges:
                    if each.digest in failure.details() and isinstance(each.source, LocalFile):
                        raise _changed(each) from None
            raise


def split(content: bytes) -> Iterator[tuple[bytes, bool]]:
    """Pieces that fit in a message, at least one, and whether each is the last."""
    for start in range(0, len(content) or 1, PIECE_BYTES):
        yield content[start : start + PIECE_BYTES], start + PIECE_BYTES >= len(content)


def stream_pieces(scheduler: Scheduler, pieces: Iterable[BlobChunk], advance: Advance) -> None:
    failures: list[Exception] = []

    def requests() -> Iterator[UploadBlobsRequest]:
        # gRPC runs this on a thread of its own, where it would log an exception and drop it.
        try:
            yield from _requests(pieces, advance)
        except (MusterError, AbandonedError) as error:
            failures.append(error)

    try:
        scheduler.blobs.UploadBlobs(requests())
    except grpc.RpcError as error:
        failures.append(error)
    if failures:
        raise failures[0]


def _requests(pieces: Iterable[BlobChunk], advance: Advance) -> Iterator[UploadBlobsRequest]:
    """Puts small pieces together, since each message costs more than a small file does."""
    request, size = UploadBlobsRequest(), 0
    for piece in pieces:
        request.chunks.append(piece)
        size += len(piece.data) + len(piece.chunk_digests)
        if size >= PIECE_BYTES:
            yield request
            advance(size)
            request, size = UploadBlobsRequest(), 0
    if request.chunks:
        yield request
        advance(size)


def _packs(batch: list[Range]) -> Iterator[list[Range]]:
    """In the batch's order. A batch has fewer blobs than a pack may."""
    pack: list[Range] = []
    size = 0
    for each in batch:
        if pack and (
            max(each.size, pack[-1].size) >= UNPACKED_BYTES or size + each.size > CHUNK_BYTES
        ):
            yield pack
            pack, size = [], 0
        pack.append(each)
        size += each.size
    if pack:
        yield pack


def _check(pack: list[Range], contents: list[bytes]) -> None:
    for each, content in zip(pack, contents, strict=True):
        if hashlib.sha256(content).hexdigest() != each.digest:
            raise _changed(each)


def _changed(part: Range) -> MusterError:
    name = printable(cast(LocalFile, part.source).source)
    return MusterError(f"{name} changed while it was being sent; try again once it is written")
