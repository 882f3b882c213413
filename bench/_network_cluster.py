"""A throwaway cluster whose head, nodes, client and S3 server each have a network namespace."""

import contextlib
import http.client
import json
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from _cluster import wait_until
from _files import delete_files
from _hosts import Daemon, Switch, new_switch

S3_PORT = 9000
BUCKET = "bench"
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true"}


class S3Server:
    """MinIO, with one bucket."""

    def __init__(self, switch: Switch) -> None:
        user, password = "bench", os.urandom(16).hex()
        settings = {
            "MINIO_ROOT_USER": user,
            "MINIO_ROOT_PASSWORD": password,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        self.host = switch.add_host("s3", settings)
        self.access = {
            "AWS_ENDPOINT_URL": f"http://{self.host.address}:{S3_PORT}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": user,
            "AWS_SECRET_ACCESS_KEY": password,
        }
        self._objects = self.host.folder / "objects"
        (self._objects / BUCKET).mkdir(parents=True)
        self.start()

    def start(self) -> None:
        address = f"{self.host.address}:{S3_PORT}"
        self.daemon = self.host.start_daemon("minio", "server", "--address", address, self._objects)
        wait_until(self._is_ready, "MinIO", 0.1)

    def _is_ready(self) -> bool:
        self.daemon.checked_log()
        connection = http.client.HTTPConnection(self.host.address, S3_PORT, timeout=5)
        with contextlib.closing(connection), contextlib.suppress(OSError):
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == http.HTTPStatus.OK
        return False


class NetworkCluster:
    """One person's cluster, with TLS. With `s3`, its files are in that server's bucket."""

    def __init__(self, scratch: Path, switch: Switch, s3: S3Server | None) -> None:
        self.scratch, self.switch, self.s3 = scratch, switch, s3
        self.agents: list[Daemon] = []
        self.head = switch.add_host("head", NO_METADATA | (s3.access if s3 else {}))
        self.state = self.head.folder / "state"
        self._address = f"{self.head.address}:7411"
        self._certificate = self.head.folder / "certificate.pem"
        self.scheduler = self._start_scheduler()
        sign_in = {
            "MUSTER_ADDRESS": self._address,
            "MUSTER_CA_FILE": str(self._certificate),
            "MUSTER_TOKEN": (self.state / "admin.token").read_text().strip(),
        }
        self.client = switch.add_host("client", NO_METADATA | sign_in)

    def _start_scheduler(self) -> Daemon:
        key = self.head.folder / "key.pem"
        self.head.run(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=head"),
            *("-addext", f"subjectAltName=IP:{self.head.address}"),
            *("-keyout", key, "-out", self._certificate),
        )
        scheduler = self.head.start_daemon(
            *("muster-scheduler", "--state-dir", self.state, "--listen", self._address),
            *("--hosts", self.head.address, "--tls-cert", self._certificate, "--tls-key", key),
            *(("--blobs", f"s3://{BUCKET}/cluster") if self.s3 else ()),
        )
        wait_until(lambda: "Serving" in scheduler.checked_log(), "the scheduler")
        return scheduler

    def add_nodes(self, count: int) -> None:
        """Returns once they are ready."""
        for _ in range(count):
            node = self.switch.add_host(f"node-{len(self.agents) + 1}", NO_METADATA)
            agent = node.start_daemon(
                *("muster-agent", "--name", node.name, "--state-dir", node.folder / "state"),
                *("--scheduler", self._address, "--ca-file", self._certificate),
                *("--token-file", self.state / "agent.token"),
                *("--fake-gpus", 1, "--cpus", 8, "--no-cgroups"),
            )
            self.agents.append(agent)
        wait_until(self._are_nodes_ready, "the nodes", 0.1)

    def _are_nodes_ready(self) -> bool:
        for agent in self.agents:
            agent.checked_log()
        return [node["state"] for node in self.json("nodes")] == ["READY"] * len(self.agents)

    def muster(self, *arguments: object, check: bool = True) -> str:
        return self.client.run("muster", *arguments, check=check).strip()

    def json(self, *arguments: object) -> Any:
        return json.loads(self.muster(*arguments, "--json"))

    def seconds_to_start(self, nodes: int, data_set: str) -> float:
        """From `muster run` to the first instruction on the last node."""
        before = time.time_ns()
        options = ("--nodes", nodes, "--input", f"data={data_set}")
        lines = self.muster("run", *options, "--", "date", "+%s%N").splitlines()
        return (max(int(line.split()[-1]) for line in lines) - before) / 1e9


@contextlib.contextmanager
def network_cluster(nodes: int, with_s3: bool = False) -> Iterator[NetworkCluster]:
    """Must be used within `private_network()`."""
    with tempfile.TemporaryDirectory(prefix="muster-bench.") as name:
        scratch = Path(name)
        try:
            with new_switch(scratch) as switch:
                cluster = NetworkCluster(scratch, switch, S3Server(switch) if with_s3 else None)
                cluster.add_nodes(nodes)
                yield cluster
        finally:
            delete_files(scratch)
