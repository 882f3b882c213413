"""Starts the ranks of a training program side by side, as any launcher would."""

import contextlib
import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence

# What muster-train asks of malloc.
TUNED_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def started_ranks(
    command: Sequence[object], ranks: int, variables: Mapping[str, str] = {}
) -> Iterator[list[subprocess.Popen[str]]]:
    """Each has one thread. Those that still run at the block's end are killed."""
    shared = {
        **os.environ,
        **variables,
        "OMP_NUM_THREADS": "1",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(free_port()),
        "WORLD_SIZE": str(ranks),
        "LOCAL_WORLD_SIZE": str(ranks),
    }
    with contextlib.ExitStack() as stack:
        processes = []
        for rank in range(ranks):
            place = {"RANK": str(rank), "LOCAL_RANK": str(rank)}
            process = subprocess.Popen(
                [str(word) for word in command],
                env={**shared, **place},
                stdout=subprocess.PIPE,
                text=True,
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        yield processes


def run_ranks(command: Sequence[object], ranks: int, variables: Mapping[str, str] = {}) -> str:
    """Returns rank 0's output. A failure ends the benchmark."""
    with started_ranks(command, ranks, variables) as processes:
        output = processes[0].communicate()[0]
        if processes[0].returncode != 0 or any(process.wait() != 0 for process in processes):
            sys.exit(f"a rank of `{' '.join(map(str, command))}` failed")
    return output
