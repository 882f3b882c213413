"""Replays the Venus and Philly traces under each policy, and prints a table of the results.

DIR holds the folders venus and philly, each with a jobs.csv and a cluster.csv. docs/benchmarks.md
says where the traces are published.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

OPTIONS = (
    "--policy fifo --no-borrowing",
    "--no-borrowing --no-preemption",
    "--no-borrowing",
    "",
    "--no-borrowing --elastic",
    "--elastic",
)
FIGURES = ("mean_completion_s", "p999_wait_s", "max_wait_s", "preemptions", "resizes")


def replay(trace: Path, options: str) -> list[str]:
    files = ["--trace", str(trace / "jobs.csv"), "--cluster", str(trace / "cluster.csv")]
    command = ["muster", "simulate", *files, *options.split(), "--json"]
    before = time.monotonic()
    result = subprocess.run(command, check=False, stdout=subprocess.PIPE)
    seconds = time.monotonic() - before
    if result.returncode != 0:
        sys.exit(result.returncode)
    figures = json.loads(result.stdout)
    return [*(f"{figures[key]:,.0f}" for key in FIGURES), f"{seconds:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", metavar="DIR", type=Path)
    folder = parser.parse_args().folder
    print(" | ".join(["trace", "options", *FIGURES, "replay_s"]))
    for trace in ("venus", "philly"):
        for options in OPTIONS:
            print(" | ".join([trace, options, *replay(folder / trace, options)]), flush=True)


if __name__ == "__main__":
    main()
