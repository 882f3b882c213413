"""Runs the seeded fault simulation over many seeds, and sums up what happened in them.

Each seed takes the scheduler's real core, its stored records and the agent's reconciler through one
history of faults, and checks the invariants. The seeds are dealt out in runs, to one process a
core. A violation ends the benchmark with its seed and status 1.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SEEDS_PER_RUN = 250
PASSED = "seeds without a violation"


def find_program() -> str:
    """The build leaves it in tests/, beside the bin/ that is on PATH and may not exist yet."""
    folders = (str(Path(folder).parent / "tests") for folder in os.get_exec_path())
    program = shutil.which("fault-simulation", path=os.pathsep.join(folders))
    return program or sys.exit("fault-simulation is not built; run `./dev bench simulation`")


def simulate(program: str, seeds: range) -> Counter[str]:
    command = [program, str(seeds.start), str(len(seeds))]
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{result.stderr}`{' '.join(command)}` exited with {result.returncode}")
    lines = (line.split(" ", 1) for line in result.stdout.splitlines())
    return Counter({what: int(count) for count, what in lines})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=100_000, help="default: %(default)s")
    parser.add_argument("--first-seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument(
        "--processes", type=int, default=len(os.sched_getaffinity(0)), help="default: one a core"
    )
    arguments = parser.parse_args()
    if min(arguments.seeds, arguments.processes) < 1 or arguments.first_seed < 0:
        parser.error("--seeds and --processes must be at least 1, and --first-seed at least 0")

    program = find_program()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    runs = [seeds[at : at + SEEDS_PER_RUN] for at in range(0, len(seeds), SEEDS_PER_RUN)]
    before = time.monotonic()
    with ThreadPoolExecutor(arguments.processes) as pool:
        tally = sum(pool.map(lambda run: simulate(program, run), runs), Counter[str]())
    seconds = time.monotonic() - before

    if (passed := tally.pop(PASSED, 0)) != len(seeds):
        sys.exit(f"only {passed:,} of {len(seeds):,} seeds were reported as passed")
    print(f"{passed:,} {PASSED} ({seeds[0]} to {seeds[-1]}), in {seconds:.1f} s")
    for what, count in sorted(tally.items()):
        print(f"{count:>13,} {what}")


if __name__ == "__main__":
    main()
