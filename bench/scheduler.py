"""Measures how quickly Muster takes, starts and lists jobs, beside a tuned Slurm.

Each measure starts both afresh, with one node of 8 slots, and has them take turns. Their commands
are spawned alike, from the same empty folder, and timed by the same clock. Slurm is Debian's
slurm-wlm, with a configuration of its own. As it authenticates nobody, the whole run is in a
network namespace that has only loopback.

The status is 1 if a job fails, if a count is wrong, or if Muster loses a job.
"""

import argparse
import contextlib
import json
import os
import shutil
import sys
import time
from pathlib import Path

from _chart import chart
from _measures import MEASURES, Plan
from _network import private_network
from _results import Result, table
from _slurm import installed_version
from _systems import SLOTS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="measures:\n" + "\n".join(f"  {n:<10}{m.__doc__}" for n, m in MEASURES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--only",
        type=lambda names: names.split(","),
        default=list(MEASURES),
        metavar="NAME,...",
        help="the measures to take (default: all)",
    )
    parser.add_argument("--no-slurm", action="store_true", help="measure Muster alone")
    parser.add_argument(
        "--runs",
        type=int,
        default=30,
        metavar="N",
        help="samples of a latency; a listing gets a third as many, and the longer measures a "
        "tenth as many rounds (default: %(default)s)",
    )
    parser.add_argument(
        "--waiting",
        type=int,
        default=10_000,
        metavar="N",
        help="jobs for `flood` and `list` (default: %(default)s)",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the figures and samples")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="save an SVG bar chart")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.only if name not in MEASURES]:
        parser.error(f"there is no measure '{unknown[0]}'; choose from {', '.join(MEASURES)}")
    if min(arguments.runs, arguments.waiting) < 1:
        parser.error("--runs and --waiting must be at least 1")
    for path in (arguments.json, arguments.chart):
        if path and (path.is_dir() or not path.parent.is_dir()):
            parser.error(f"cannot write {path}; name a file in a folder that exists")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    plan = Plan(with_slurm=not arguments.no_slurm, runs=arguments.runs, waiting=arguments.waiting)
    for program in ["muster", "bench-flood"] if "flood" in arguments.only else ["muster"]:
        if not shutil.which(program):
            sys.exit(f"{program} is not on PATH; run benchmarks with `./dev bench NAME`")
    version = installed_version() if plan.with_slurm else None

    results: list[Result] = []
    remedy = "allow unprivileged user namespaces, or pass --no-slurm"
    with private_network(remedy) if plan.with_slurm else contextlib.nullcontext():
        for name in dict.fromkeys(arguments.only):
            before = time.monotonic()
            results += MEASURES[name](plan)
            print(f"Measured {name} in {time.monotonic() - before:.0f} s", file=sys.stderr)

    cores = len(os.sched_getaffinity(0))
    who = f"Muster and a tuned Slurm {version}" if version else "Muster"
    caption = f"{who}, one node of {SLOTS} slots, on {cores} CPU cores"
    print(f"{caption}\n\n{table(results)}")
    if arguments.json:
        saved = {
            "slurm": version,
            "cores": cores,
            "slots": SLOTS,
            "runs": plan.runs,
            "measures": {result.key: result.to_json() for result in results},
        }
        arguments.json.write_text(json.dumps(saved, indent=2) + "\n")
    if arguments.chart:
        arguments.chart.write_text(chart(results, caption), encoding="utf-8")


if __name__ == "__main__":
    main()
