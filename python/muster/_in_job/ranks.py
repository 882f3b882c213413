"""Lets the ranks of one node agree on a checkpoint's number, and on who commits it.

They talk through small files in the task's scratch folder, since a script may have no process
group, and since not every rank need take part.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from muster._in_job.place import rank_on_node, ranks_on_node

# How long the first checkpoint waits to see whether the node's other ranks take part.
_ARRIVAL_SECONDS = 1.0


@dataclass(frozen=True)
class _State:
    number: int
    """Of the rank's latest block."""
    is_inside: bool
    commits: bool
    has_shard: bool
    """Its last block added files that no other rank had."""

    def finished(self) -> int:
        return self.number - self.is_inside


class Ranks:
    def __init__(self, folder: Path) -> None:
        self.own = rank_on_node()
        self._folder = folder
        self._is_first_block = False

    @staticmethod
    def find() -> Ranks | None:
        """None outside a job."""
        if not (scratch := os.environ.get("MUSTER_TMPDIR")):
            return None
        folder = Path(scratch, ".muster-checkpoints")
        folder.mkdir(exist_ok=True)
        return Ranks(folder)

    def enter(self, highest_existing: int, *, commits: bool) -> int:
        """Returns the block's number, which is the same for every rank's N-th block."""
        # The first rank to come fixes the base, before any of them has made a folder.
        base = self._folder / "base"
        with contextlib.suppress(FileExistsError):
            base.symlink_to(str(highest_existing))
        last = self._states().get(self.own)
        self._is_first_block = last is None
        number = 1 + (last.number if last else int(base.readlink().name))
        self._publish(_State(number, True, commits, bool(last and last.has_shard)))
        return number

    def await_first_arrivals(self) -> None:
        expected = ranks_on_node()
        deadline = time.monotonic() + _ARRIVAL_SECONDS * self._is_first_block
        while len(self._states()) < expected and time.monotonic() < deadline:
            time.sleep(0.01)

    def leave(self, *, has_shard: bool) -> bool:
        """Returns whether every rank that has a share in this checkpoint has now finished it."""
        own = replace(self._states()[self.own], is_inside=False, has_shard=has_shard)
        self._publish(own)
        states = self._states().values()
        needed = [
            state
            for state in states
            if state.commits or state.has_shard or (state.is_inside and state.number == own.number)
        ]
        return self.has_committer() and min(map(_State.finished, needed)) == own.number

    def has_committer(self) -> bool:
        return any(state.commits for state in self._states().values())

    def slowest(self) -> int:
        """The lowest number that a rank which runs ahead of it must not delete."""
        states = self._states()
        lagging = [state.number for state in states.values() if state.has_shard]
        return min([states[self.own].number, *lagging])

    def _states(self) -> dict[int, _State]:
        return {
            int(path.stem): _State(**json.loads(path.read_text()))
            for path in self._folder.glob("*.json")
        }

    def _publish(self, state: _State) -> None:
        draft = self._folder / f"{self.own}.{os.getpid()}"
        draft.write_text(json.dumps(asdict(state)))
        draft.replace(self._folder / f"{self.own}.json")
