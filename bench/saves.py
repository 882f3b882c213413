"""Measures the saving of a script's files: under kills, and with large checkpoints.

kills  Four jobs write checkpoints of four files: in place, by renaming each file, in new folders,
       and by renaming a folder. Each gets SIGKILL at random instants. The script itself checks
       what it starts from, and notes that in a ledger of which Muster knows nothing.
large  One job overwrites a checkpoint in place, which costs Muster a copy, and one renames each
       file into place. The same script also runs outside Muster, on the same disk.

The status is 1 if an attempt starts from a torn or mixed checkpoint.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from _checkpointer import BLOCK_BYTES, NAMES, STYLES
from _cluster import Cluster, local_cluster, wait_until

SCRIPT = Path(__file__).resolve().with_name("_checkpointer.py")


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def events(self, kind: str) -> list[dict[str, Any]]:
        lines = self.path.read_text().splitlines(keepends=True)
        events = [json.loads(line) for line in lines if line.endswith("\n")]
        return [event for event in events if kind in event]

    def await_event(self, kind: str, count: int) -> dict[str, Any]:
        wait_until(lambda: len(self.events(kind)) >= count, f"'{kind}' in {self.path.name}", 0.02)
        return self.events(kind)[count - 1]

    def seconds_to_write(self) -> float:
        """The median, of the checkpoints that replaced an earlier one."""
        pairs = zip(self.events("writing")[1:], self.events("finished")[1:], strict=False)
        return statistics.median(float(end["time"] - start["time"]) for start, end in pairs)


def command(ledger: Ledger, *arguments: object) -> list[str]:
    return [sys.executable, str(SCRIPT), str(ledger.path), *map(str, arguments)]


def submit(cluster: Cluster, words: list[str]) -> str:
    return cluster.muster("submit", "--cpus", "0.1", "--retries", "1000", "--", *words).strip()


def kill_often(cluster: Cluster, style: str, kills: int, pause: float) -> Counter[str]:
    ledger = Ledger(cluster.scratch / f"{style}-{pause}")
    job = submit(cluster, command(ledger, style, 16, pause, 0.04))
    dice = random.Random(style)
    counts = Counter[str]()
    start = ledger.await_event("started", 1)
    for attempt in range(2, kills + 2):
        time.sleep(dice.uniform(1, 1 + 3 * max(pause, 1)))
        os.kill(start["pid"], signal.SIGKILL)
        before, start = start, ledger.await_event("started", attempt)
        if start["started"] is None:
            counts["torn or mixed"] += 1
            break
        own = {
            kind: [
                e[kind] for e in ledger.events(kind) if before["time"] < e["time"] < start["time"]
            ]
            for kind in ("writing", "finished")
        }
        lost = max([before["started"], *own["finished"]]) - start["started"]
        counts["kills"] += 1
        counts["while writing"] += own["writing"] != own["finished"]
        counts["lost none" if lost <= 0 else "lost one" if lost == 1 else "lost more"] += 1
        cluster.muster("release", job)
    cluster.muster("cancel", job)
    return counts


def measure_kills(cluster: Cluster, arguments: argparse.Namespace) -> bool:
    columns = ("kills", "while writing", "torn or mixed", "lost none", "lost one", "lost more")
    each = arguments.kills // len(STYLES)
    cases = [(style, pause) for pause in arguments.pauses for style in STYLES]
    with ThreadPoolExecutor(len(cases)) as threads:
        rows = list(threads.map(lambda case: kill_often(cluster, case[0], each, case[1]), cases))
    print(f"{'checkpoints':<30}" + "".join(f"{name:>15}" for name in columns))
    for (style, pause), counts in zip(cases, rows, strict=True):
        print(f"{f'{style}, {pause} s apart':<30}" + "".join(f"{counts[c]:>15}" for c in columns))
    return not any(counts["torn or mixed"] for counts in rows)


def bytes_in(folder: Path) -> int:
    """Hard links count once."""
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                found = Path(parent, name).lstat()
                sizes[found.st_ino] = found.st_size
    return sum(sizes.values())


def bytes_read_by(pid: int) -> int:
    return int(Path(f"/proc/{pid}/io").read_text().split()[1])


def time_outside(cluster: Cluster, script: list[object], rounds: int) -> tuple[float, float]:
    """The seconds that the script takes to write a checkpoint, and `cp` and `sync` to copy it."""
    ledger = Ledger(cluster.scratch / f"outside-{script[0]}")
    (folder := cluster.scratch / "outside").mkdir()
    with subprocess.Popen(command(ledger, *script), cwd=folder) as process:
        ledger.await_event("finished", rounds + 1)
        process.kill()
    os.sync()
    start = time.monotonic()
    cluster.spawn("sh", "-c", 'cp -r "$0" "$0.copy" && sync', str(folder))
    copying = time.monotonic() - start
    cluster.spawn("rm", "-r", str(folder), f"{folder}.copy")
    return ledger.seconds_to_write(), copying


def measure_large(cluster: Cluster, style: str, arguments: argparse.Namespace) -> None:
    blocks = arguments.megabytes * 10**6 // BLOCK_BYTES // len(NAMES)
    size = blocks * BLOCK_BYTES * len(NAMES)
    script: list[object] = [style, blocks, arguments.interval, 0]
    outside, copying = time_outside(cluster, script, arguments.rounds)

    ledger = Ledger(cluster.scratch / f"inside-{style}")
    node, store = cluster.home / "local/node-1", cluster.home / "local/scheduler/packs"
    stored_before = bytes_in(store)
    job = submit(cluster, command(ledger, *script))
    peak, delays = 0, []

    def stored_at() -> float:
        save = json.loads(cluster.muster("show", job, "--json"))["save"]
        return datetime.fromisoformat(save["store_time"]).timestamp() if save else 0

    for count in range(1, arguments.rounds + 2):
        finished = ledger.await_event("finished", count)["time"]
        while (stored := stored_at()) < finished:
            peak = max(peak, bytes_in(node))
            time.sleep(0.2)
        delays.append(stored - finished)

    read_before = bytes_read_by(cluster.pid("scheduler"))
    os.kill(ledger.await_event("started", 1)["pid"], signal.SIGKILL)
    if ledger.await_event("started", 2)["started"] != arguments.rounds + 1:
        sys.exit("the restart did not find the last checkpoint")
    fetched = bytes_read_by(cluster.pid("scheduler")) - read_before
    cluster.muster("cancel", job)
    wait_until(lambda: json.loads(cluster.muster("show", job, "--json"))["end_time"], "the end")
    time.sleep(1)

    inside = ledger.seconds_to_write()
    print(f"\n{style}: {size / 1e6:,.0f} MB every {arguments.interval} s")
    print(f"  the script writes for {inside:.2f} s; outside Muster {outside:.2f} s")
    print(f"  off the node after {statistics.median(delays):.1f} s, at most {max(delays):.1f} s")
    print(f"  cp and sync take {copying:.1f} s")
    print(f"  the node holds at most {peak / size:.2f} times the checkpoint")
    print(f"  for a restart on the same node the scheduler reads {fetched / 1e6:.2f} MB")
    print(
        f"  the ended job keeps {(bytes_in(store) - stored_before) / size:.2f} times the checkpoint"
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("what", choices=("kills", "large"))
    add("--kills", type=int, default=200, help="for each pause; default: %(default)s")
    add("--pauses", type=float, nargs="+", default=(1.5, 0.5), help="in seconds; default: 1.5 0.5")
    add("--megabytes", type=int, default=1000, help="of a large one; default: %(default)s")
    add("--interval", type=float, default=60, help="between those; default: %(default)s s")
    add("--rounds", type=int, default=3, help="default: %(default)s")
    arguments = parser.parse_args()
    with local_cluster("--fake-gpus", "1") as cluster:
        if arguments.what == "kills":
            return 0 if measure_kills(cluster, arguments) else 1
        for style in STYLES[:2]:
            measure_large(cluster, style, arguments)
    return 0


if __name__ == "__main__":
    sys.exit(main())
