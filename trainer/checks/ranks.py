"""Starts the ranks of a program on this machine, without a cluster."""

import contextlib
import os
import socket
from collections.abc import Iterator

from .process import Process
from .step import Step


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def place_of(rank: int, ranks: int, gpus: int) -> dict[str, str]:
    if not 0 < gpus < ranks:
        return {"RANK": str(rank), "LOCAL_RANK": str(rank), "LOCAL_WORLD_SIZE": str(ranks)}
    # NCCL refuses two ranks on one GPU, unless it takes them for different machines.
    return {
        "RANK": str(rank),
        "LOCAL_RANK": str(rank % gpus),
        "NODE_RANK": str(rank),
        "NCCL_HOSTID": f"muster-check-{rank}",
    }


@contextlib.contextmanager
def started_ranks(step: Step, ranks: int, *command: object) -> Iterator[list[Process]]:
    shared = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(free_port()),
        "WORLD_SIZE": str(ranks),
        "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1"),
        "NCCL_SOCKET_IFNAME": "lo",
        "NCCL_DEBUG": os.environ.get("NCCL_DEBUG", "WARN"),
    }
    places = [place_of(rank, ranks, len(step.machine.gpus)) for rank in range(ranks)]
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(step.start(*command, variables=shared | place)) for place in places
        ]
