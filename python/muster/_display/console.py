"""Notes and progress, which go to standard error."""

import sys
import threading
import time
from collections.abc import Sequence
from datetime import timedelta

from muster._units import format_duration, format_size

# What is over sooner needs no progress bar.
_QUIET_S = 0.5
_BAR_WIDTH = 16


def in_notebook() -> bool:
    return "ipykernel" in sys.modules


def printable(text: str) -> str:
    """Spells out control characters, so that no name can move the cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def list_some(items: Sequence[str], limit: int = 8) -> str:
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


class Progress:
    """A bar with the rate and the time left, on a terminal or in a notebook.

    Any thread may `add`. Only the caller's draws, since a notebook ties output to a cell by thread.
    """

    def __init__(self, label: str, total_bytes: int) -> None:
        self._label = printable(label)
        self._total_bytes = total_bytes
        self._done_bytes = 0
        self._lock = threading.Lock()
        self._start = time.monotonic()
        self._visible = in_notebook() or bool(sys.stderr and sys.stderr.isatty())
        self._width = 0

    def add(self, size: int) -> None:
        with self._lock:
            self._done_bytes += size

    def draw(self) -> None:
        elapsed, done = time.monotonic() - self._start, self._done_bytes
        if not self._visible or elapsed < _QUIET_S or not done:
            return
        total = max(self._total_bytes, done)
        rate = done / elapsed
        self._show(
            f"{self._label} [{'#' * (_BAR_WIDTH * done // total):{_BAR_WIDTH}}] "
            f"{format_size(done)} of {format_size(total)}, {format_size(rate)}/s, "
            f"{format_duration(timedelta(seconds=(total - done) / rate))} left"
        )

    def erase(self) -> None:
        if self._width:
            self._show("")

    def _show(self, line: str) -> None:
        # Notebooks know the carriage return, but not the code that erases a line.
        print(f"\r{line:{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._width = len(line)
