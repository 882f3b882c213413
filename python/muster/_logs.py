"""Turns the chunks of an attempt's logs into text."""

import codecs
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import timezone

from muster._display.console import note
from muster._units import format_size
from muster.v1.job_service_pb2 import StreamLogsRequest, StreamLogsResponse

# A progress bar redraws its line after a CR, and the rank's prefix with it.
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_Decoder = codecs.getincrementaldecoder("utf-8")


class LogReader:
    """Keeps its request up to date, so that sending it again neither skips nor repeats a byte."""

    def __init__(self, request: StreamLogsRequest, write: Callable[[str], object]) -> None:
        self._request = request
        self._write = write
        # A chunk may end within a character.
        self._decoders: dict[int, codecs.IncrementalDecoder] = defaultdict(
            lambda: _Decoder(errors="replace")
        )
        self._prefixes: dict[int, str] = {}
        self._last_rank = 0
        self._last_character = "\n"

    def read(self, chunks: Iterable[StreamLogsResponse]) -> None:
        for chunk in chunks:
            # A tail begins where its first chunk does.
            start = chunk.offset if self._request.HasField("tail_lines") else 0
            if missing := chunk.offset - self._request.offsets.get(chunk.rank, start):
                note(
                    f"[muster: {format_size(missing)} of rank {chunk.rank}'s output is left out "
                    "here, since it outgrew the log limit; its start and its end are kept]"
                )
            self._request.attempt = chunk.attempt
            self._request.offsets[chunk.rank] = chunk.offset + len(chunk.data)
            self._prefixes[chunk.rank] = self._prefix_of(chunk)
            self._add(chunk.rank, self._decoders[chunk.rank].decode(chunk.data))
        for rank, decoder in self._decoders.items():
            self._add(rank, decoder.decode(b"", final=True))

    def _prefix_of(self, chunk: StreamLogsResponse) -> str:
        rank = (
            f"[{chunk.rank}] "
            if chunk.world_size > 1 and not self._request.HasField("rank")
            else ""
        )
        if not self._request.timestamps:
            return rank
        if not chunk.HasField("time"):
            return f"(time not recorded) {rank}"
        return f"{chunk.time.ToDatetime(timezone.utc).astimezone():%Y-%m-%d %H:%M:%S} {rank}"

    def _add(self, rank: int, text: str) -> None:
        if text:
            self._write(self._with_prefixes(rank, text) if self._prefixes[rank] else text)

    def _with_prefixes(self, rank: int, text: str) -> str:
        pieces = []
        if rank != self._last_rank and self._last_character != "\n":
            pieces.append("\n")
            self._last_character = "\n"
        self._last_rank = rank
        for line in _LINE.findall(text):
            if self._last_character == "\n" or (self._last_character == "\r" and line != "\n"):
                pieces.append(self._prefixes[rank])
            pieces.append(line)
            self._last_character = line[-1]
        return "".join(pieces)
