"""Measures adding a data set of many files against copying it, and the jobs that then read it."""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from _cluster import Cluster, local_cluster
from _files import delete_files, write_files

INPUT = ("--input", "data=images")
COPY, ADD, FIRST = "cp -r, then sync", "muster data add", "start of the first job with it"


def high_water_bytes(status: str) -> int:
    [kibibytes] = re.findall(r"VmHWM:\s+(\d+) kB", status)
    return int(kibibytes) * 1024


class Figures:
    """The times and the peaks of memory for one folder, over all rounds."""

    def __init__(self, source: Path, files: int) -> None:
        self.source, self.files = source, files
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.peak_bytes: dict[str, int] = defaultdict(int)

    def median(self, measure: str) -> float:
        return statistics.median(self.seconds[measure])

    def _note_peak(self, process: str, size: int) -> None:
        self.peak_bytes[process] = max(self.peak_bytes[process], size)

    def _time(self, measure: str, cluster: Cluster, *command: str) -> None:
        # Nothing pays for what an earlier step left unwritten.
        os.sync()
        before = time.monotonic()
        with cluster.background(*command) as process:
            assert process.stdout
            said = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            self.seconds[measure].append(time.monotonic() - before)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            sys.exit(f"{measure} exited with {process.returncode}\n{said}")
        if command[0] == "muster":
            # An upper bound: a child starts out with this script's own peak.
            self._note_peak("muster", usage.ru_maxrss * 1024)

    def _time_start(self, measure: str, cluster: Cluster, *options: str) -> None:
        os.sync()
        before = time.time_ns()
        started = int(cluster.muster("run", *options, "--", "date", "+%s%N"))
        self.seconds[measure].append((started - before) / 1e9)

    def add_round(self, copy_first: bool) -> None:
        source = str(self.source)
        add = ("muster", "data", "add", "images", source)
        with local_cluster("--nodes", "1") as cluster:
            copy = ("sh", "-c", 'cp -r "$0" "$1" && sync', source, str(cluster.scratch / "copy"))
            for measure, command in [(COPY, copy), (ADD, add)][:: 1 if copy_first else -1]:
                self._time(measure, cluster, *command)
            self._time("du, which reads no file", cluster, "du", "-s", source)
            self._time("muster data add, unchanged", cluster, *add)
            self._time_start("start of a job without it", cluster)
            self._time_start(FIRST, cluster, *INPUT)
            self._time_start("start of the second job with it", cluster, *INPUT)

            script = "find data/ -type f | wc -l; cat /proc/$PPID/status"
            seen, supervisor = cluster.muster("run", *INPUT, "--", "sh", "-c", script).split(
                "\n", 1
            )
            if int(seen) != self.files:
                sys.exit(f"a job saw {seen} of the {self.files} files")
            self._note_peak("supervisor", high_water_bytes(supervisor))
            for daemon in ("scheduler", "agent-1"):
                status = Path(f"/proc/{cluster.pid(daemon)}/status").read_text()
                self._note_peak(daemon.removesuffix("-1"), high_water_bytes(status))

            cluster.muster("down")
            stores = (cluster.home / "local" / part for part in ("scheduler/packs", "node-1/cache"))
            delete_files(cluster.scratch / "copy", *stores)

    def print_table(self) -> None:
        print(f"{f'{self.files:,} files':<34}{'median':>10}{'range':>21}{'a file':>12}")
        for measure, samples in self.seconds.items():
            spread = f"{min(samples):.3f} to {max(samples):.3f} s"
            each = self.median(measure) / self.files * 1e6
            print(f"{measure:<34}{self.median(measure):>8.3f} s{spread:>21}{each:>9.1f} µs")
        for name, measure in (("Adding", ADD), ("The first start", FIRST)):
            ratio = self.median(measure) / self.median(COPY)
            print(f"{name} takes {ratio:.2f} times as long as copying.")
        peaks = (f"{name} {size / 1e6:.0f} MB" for name, size in self.peak_bytes.items())
        print(f"Peak resident memory: {', '.join(peaks)}.\n", flush=True)


def measure_folder(files: int, total_bytes: int, rounds: int) -> Figures:
    with tempfile.TemporaryDirectory(prefix="muster-bench.") as scratch:
        figures = Figures(Path(scratch, "images"), files)
        write_files(figures.source, files, total_bytes)
        for number in range(rounds):
            print(f"{files:,} files, round {number + 1} of {rounds}", file=sys.stderr)
            figures.add_round(copy_first=number % 2 == 0)
        delete_files(figures.source)
    figures.print_table()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--files", type=int, nargs="+", default=[2_242, 22_424], help="default: %(default)s"
    )
    parser.add_argument("--megabytes", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=4, help="default: %(default)s")
    arguments = parser.parse_args()
    if min(*arguments.files, arguments.megabytes, arguments.rounds) < 1:
        parser.error("--files, --megabytes and --rounds must be at least 1")

    print(
        f"{arguments.megabytes:,} MB from the page cache, into a new cluster in each of "
        f"{arguments.rounds} rounds. A start runs from `muster run` to the first instruction.\n"
    )
    few, *others = (
        measure_folder(files, arguments.megabytes * 10**6, arguments.rounds)
        for files in arguments.files
    )
    for many in others:
        print(f"The time for each of {many.files:,} files, against that for each of {few.files:,}")
        for measure in few.seconds:
            ratio = many.median(measure) / many.files / (few.median(measure) / few.files)
            print(f"{measure:<34}{ratio:>8.2f} times")


if __name__ == "__main__":
    main()
