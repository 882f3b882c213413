"""Replays a trace on its fixed cluster, and on a pool of the same nodes that start on demand.

DIR holds a jobs.csv and a cluster.csv. docs/benchmarks.md says where the Venus trace is published.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def replay(folder: Path, *options: str) -> dict[str, Any]:
    files = ["--trace", str(folder / "jobs.csv"), "--cluster", str(folder / "cluster.csv")]
    command = ["muster", "simulate", *files, *options, "--json"]
    result = subprocess.run(command, check=False, stdout=subprocess.PIPE)
    if result.returncode != 0:
        sys.exit(result.returncode)
    figures: dict[str, Any] = json.loads(result.stdout)
    return figures


def show(label: str, figures: dict[str, Any]) -> None:
    paid, held = figures["gpu_hours_paid"], figures["gpu_hours_held"]
    whole = ("mean_wait_s", "p99_wait_s", "preemptions", "left_out")
    cells = [f"{figures['node_hours_paid']:,.0f}", f"{held:,.0f}", f"{paid / held:.3f}"]
    print(" | ".join([label, *cells, *(f"{figures[key]:,.0f}" for key in whole)]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--boot", default="5m", help="default: 5m")
    parser.add_argument("--idle", nargs="+", default=["0s", "2m", "10m"], help="default: 0s 2m 10m")
    options = parser.parse_args()
    print(
        "cluster | node hours paid | GPU hours held | GPU hours paid for each held"
        " | mean wait, s | 99th percentile | preemptions | left out"
    )
    for idle in options.idle:
        figures = replay(options.folder, "--boot", options.boot, "--idle", idle)
        if idle == options.idle[0]:
            show("fixed", figures["baseline"])
        show(f"pool, idle {idle}", figures)
    figures = replay(options.folder, "--boot", options.boot, "--no-preemption")
    show("no job preemptible: fixed", figures["baseline"])
    show("no job preemptible: pool, idle 2m", figures)


if __name__ == "__main__":
    main()
