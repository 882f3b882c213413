"""Times a uv project's first job and later ones, and the reading of TensorBoard's event files."""

import argparse
import json
import os
import statistics
import sys
import time
from pathlib import Path

from _cluster import Cluster, local_cluster

ROUNDS = 9
PYPROJECT = """
[build-system]
requires = ["uv_build"]
build-backend = "uv_build"
[project]
name = "birds"
version = "1"
requires-python = ">=3.9"
"""
WRITE_EVENTS = """
import random, sys
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
with open(sys.argv[1], "wb") as file:
    records = RecordWriter(file)
    records.write(Event(file_version="brain.Event:2").SerializeToString())
    for point in range(int(sys.argv[2])):
        event = Event(step=point // 10, wall_time=1e9 + point)
        event.summary.value.add(tag=f"train/metric_{point % 10}", simple_value=random.random())
        records.write(event.SerializeToString())
"""
READ_EVENTS = """
import sys, time
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
start = time.perf_counter()
EventAccumulator(sys.argv[1], size_guidance={"scalars": 0}).Reload()
print(time.perf_counter() - start)
"""


def time_uv(cluster: Cluster) -> None:
    project = cluster.scratch / "birds"
    (project / "src/birds").mkdir(parents=True)
    (project / "pyproject.toml").write_text(PYPROJECT)
    cluster.spawn("uv", "lock", "--offline", "--project", str(project))
    seconds = []
    for version in range(1 + ROUNDS):
        (project / "src/birds/__init__.py").write_text(f"print({version})\n")
        start = time.perf_counter()
        said = cluster.muster(
            "run", "--uv", "--code", str(project), "--", "python", "-c", "import birds"
        )
        seconds.append(time.perf_counter() - start)
        if said != f"{version}\n":
            sys.exit(f"job {version} ran other code: {said}")
    print(f"--uv, the first job, from `muster run` to its end: {seconds[0]:.2f} s")
    print(f"--uv, a later job with changed code: {statistics.median(seconds[1:]):.2f} s")


def time_curves(cluster: Cluster, python: str, points: int) -> None:
    file = cluster.scratch / "events.out.tfevents.1.host"
    cluster.spawn(python, "-c", WRITE_EVENTS, str(file), str(points))
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        job = cluster.muster("submit", "--", "cp", str(file), ".").strip()
        cluster.muster("wait", job)
        cluster.muster("metrics", job)
        seconds.append(time.perf_counter() - start)
    if (
        read := sum(map(len, json.loads(cluster.muster("metrics", job, "--json")).values()))
    ) != points:
        sys.exit(f"{read} points were read, and not {points}")
    own = float(cluster.spawn(python, "-c", READ_EVENTS, str(file)))
    median = statistics.median(seconds)
    print(f"{points:,} points, from the submission to `muster metrics`: {median:.2f} s")
    print(f"the same file in TensorBoard's Python reader: {own:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=1_000_000, help="default: %(default)s")
    points = parser.parse_args().points
    clients = Path(os.environ["CLIENTS_ENVIRONMENT"]) / "bin"
    os.environ["PATH"] += f":{clients}"
    os.environ["UV_OFFLINE"] = "1"
    with local_cluster() as cluster:
        time_uv(cluster)
        time_curves(cluster, str(clients / "python"), points)


if __name__ == "__main__":
    main()
