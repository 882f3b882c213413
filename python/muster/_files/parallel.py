"""Works through many files on a few threads, with a progress bar."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Protocol, TypeVar

from muster._display.console import Progress

PIECE_BYTES = 1 << 20
_THREADS = 4
# The scheduler syncs its disk once for each stream, so a batch should not be small.
_BATCH_BYTES = 32 << 20
_BATCH_FILES = 4096
_REDRAW_S = 0.1


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


_Item = TypeVar("_Item", bound=_Sized)
_Result = TypeVar("_Result")
Advance = Callable[[int], None]


class AbandonedError(Exception):
    """Another batch has failed, or the user has interrupted the work."""


def in_batches(
    label: str, items: Sequence[_Item], work: Callable[[list[_Item], Advance], _Result]
) -> list[_Result]:
    """Returns what `work` makes of each batch, in order.

    `work` reports the bytes that it has done to its second argument, which raises AbandonedError
    once it should stop.
    """
    progress = Progress(label, sum(item.size for item in items))
    abandoned = threading.Event()

    def advance(size: int) -> None:
        if abandoned.is_set():
            raise AbandonedError
        progress.add(size)

    pool = ThreadPoolExecutor(_THREADS)
    try:
        futures = [pool.submit(work, batch, advance) for batch in _batches(items)]
        pending = set(futures)
        while pending:
            done, pending = wait(pending, _REDRAW_S, FIRST_EXCEPTION)
            for future in done:
                future.result()
            progress.draw()
        return [future.result() for future in futures]
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
        progress.erase()


def _batches(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    batch: list[_Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += item.size
        if size >= _BATCH_BYTES or len(batch) == _BATCH_FILES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
