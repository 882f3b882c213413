"""Measures the time from `muster submit` to a job's first instruction, on an idle cluster."""

import argparse
import statistics
import time
from collections.abc import Callable

from _cluster import Cluster, local_cluster

# It reads the clock that time.time_ns() reads.
PRINT_TIME = ("date", "+%s%N")


def submit_to_start(cluster: Cluster) -> int:
    before = time.time_ns()
    job = cluster.muster("submit", "--", *PRINT_TIME).strip()
    cluster.muster("wait", job)
    return int(cluster.muster("logs", job)) - before


def spawn_to_start(cluster: Cluster) -> int:
    before = time.time_ns()
    return int(cluster.spawn(*PRINT_TIME)) - before


def run_to_exit(cluster: Cluster) -> int:
    before = time.monotonic_ns()
    cluster.muster("run", "--", "true")
    return time.monotonic_ns() - before


# Each returns nanoseconds.
MEASURES: dict[str, Callable[[Cluster], int]] = {
    "muster submit, to the first instruction": submit_to_start,
    "direct spawn, to the first instruction": spawn_to_start,
    "muster run -- true, to its exit": run_to_exit,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="default: %(default)s")
    runs = parser.parse_args().runs
    if runs < 2:
        parser.error("--runs must be at least 2, to have percentiles")

    milliseconds: dict[str, list[float]] = {name: [] for name in MEASURES}
    with local_cluster("--nodes", "1") as cluster:
        # In turns, so that a busy moment on the machine touches every measure alike.
        for _ in range(runs):
            for name, measure in MEASURES.items():
                milliseconds[name].append(measure(cluster) / 1e6)

    print(f"{f'{runs} runs':<42}{'median':>10}{'90th pct':>11}")
    for name, samples in milliseconds.items():
        ninetieth = statistics.quantiles(samples, n=10, method="inclusive")[-1]
        print(f"{name:<42}{statistics.median(samples):>7.1f} ms{ninetieth:>8.1f} ms")


if __name__ == "__main__":
    main()
