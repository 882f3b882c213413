"""Starts this node's Ray processes for with-ray.sh. On the head, it returns once all nodes are up.

It calls what `ray start` calls in Ray 2.52, because that command cannot do two things: give each
node a temporary folder of its own, and leave out the process that reports usage.
"""

import os
import shutil
import socket
import sys
import time
from pathlib import Path

from ray._common.usage.usage_lib import get_cluster_metadata  # type: ignore[import-not-found]
from ray._private.node import Node  # type: ignore[import-not-found]
from ray._private.parameter import RayParams  # type: ignore[import-not-found]
from ray._private.utils import check_version_info  # type: ignore[import-not-found]

JOIN_TIMEOUT_S = 300
# Both are Ray's own figures.
OBJECT_STORE_FRACTION = 0.3
SMALLEST_OBJECT_STORE = 75 << 20
JOINED = b"muster-joined"


def address_of(rank: int) -> tuple[str, int]:
    """A node's IP address, and the first of the job's ports there."""
    host, _, port = os.environ["MUSTER_ADDRESSES"].split(",")[rank].rpartition(":")
    return socket.gethostbyname(host), int(port)


def memory_options() -> dict[str, int]:
    """Divides the job's share of memory. Without a share, Ray divides the node's free memory."""
    if not (share := int(os.environ.get("MUSTER_MEMORY", "0"))):
        return {}
    store = min(int(share * OBJECT_STORE_FRACTION), shutil.disk_usage("/dev/shm").free)
    store = max(store, SMALLEST_OBJECT_STORE)
    return {"object_store_memory": store, "memory": max(share - store, 0)}


def wait_for_port(address: tuple[str, int]) -> None:
    deadline = time.monotonic() + JOIN_TIMEOUT_S
    while time.monotonic() < deadline:
        try:
            socket.create_connection(address, timeout=5).close()
        except OSError:
            time.sleep(0.1)
        else:
            return
    sys.exit(f"Ray's head at {address[0]}:{address[1]} did not answer in {JOIN_TIMEOUT_S} s")


def wait_for_nodes(head: Node, count: int) -> None:
    deadline = time.monotonic() + JOIN_TIMEOUT_S
    while (joined := len(head.get_gcs_client().internal_kv_keys(b"", JOINED))) < count:
        if time.monotonic() > deadline:
            sys.exit(f"only {joined} of {count} nodes joined Ray in {JOIN_TIMEOUT_S} s")
        time.sleep(0.1)


def main() -> None:
    rank = int(os.environ["NODE_RANK"])
    host, port = address_of(rank)
    gpus = os.environ["CUDA_VISIBLE_DEVICES"]
    parameters = RayParams(
        node_name=os.environ["MUSTER_NODE"],
        node_ip_address=host,
        num_cpus=int(sys.argv[1]),
        num_gpus=len(gpus.split(",")) if gpus else 0,
        **memory_options(),
        temp_dir=str(Path(os.environ["TMPDIR"], "ray")),
        no_monitor=True,
        # Ray's other servers let the kernel choose their ports.
        metrics_agent_port=port + 1,
        metrics_export_port=port + 2,
        runtime_env_agent_port=port + 3,
        # This HTTP server runs jobs without asking for the token. It has no switch, but Ray goes
        # on without it if its port is not valid.
        dashboard_agent_listen_port=-1,
    )
    if rank == 0:
        parameters.gcs_server_port = port
        # Even with the dashboard and usage reports off, this process would query the clouds'
        # metadata servers, and report that usage reports are off.
        Node.start_api_server = lambda *_, **__: None
    else:
        wait_for_port(address_of(0))
        parameters.gcs_address = "{}:{}".format(*address_of(0))
    node = Node(parameters, head=rank == 0, shutdown_at_exit=False, spawn_reaper=False)
    gcs = node.get_gcs_client()
    # The node's method of this name would look for a route to a public DNS server.
    check_version_info(get_cluster_metadata(gcs), f"node {host}")

    # Ray lists a node before its start is complete. If a short driver ended then, the start would
    # fail, and the job with it.
    gcs.internal_kv_put(str(rank).encode(), b"", True, JOINED)
    if rank == 0:
        wait_for_nodes(node, int(os.environ["MUSTER_NUM_NODES"]))


if __name__ == "__main__":
    main()
