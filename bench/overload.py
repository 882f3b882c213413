"""Replays the traces with their arrivals packed closer, beside an ideal of levels of service.

DIR is as for the benchmark `traces`. Each queue stays on its own nodes. The ideal has the policy's
levels and restart costs, but no nodes, owners, reservations or protection, and lets jobs starve.
"""

import argparse
import csv
import json
import math
import subprocess
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

FIRST_LEVEL_S = 600
LEVEL_FACTOR = 3
EPSILON_S = 1e-6


@dataclass
class Job:
    submit: float
    left: float
    gpus: int
    level_left: float
    level: int = 0
    has_run: bool = False
    runs: bool = False


def run_by_levels(arrivals: list[Job], gpus: int) -> list[float]:
    """Returns the completion times. At each event, the jobs of the lowest levels get the GPUs."""
    arrivals = sorted((job for job in arrivals if job.gpus <= gpus), key=lambda job: -job.submit)
    now, completions = 0.0, []
    active: list[Job] = []
    while arrivals or active:
        running = [job for job in active if job.runs]
        waits = [min(job.left, job.level_left) for job in running]
        step = min([*waits, arrivals[-1].submit - now if arrivals else math.inf])
        now += step
        for job in running:
            job.left -= step
            job.level_left -= step
            if job.left < EPSILON_S:
                completions.append(now - job.submit)
            elif job.level_left < EPSILON_S:
                so_far = FIRST_LEVEL_S * LEVEL_FACTOR**job.level / math.sqrt(job.gpus)
                job.level, job.level_left = job.level + 1, so_far * (LEVEL_FACTOR - 1)
        active = [job for job in active if job.left >= EPSILON_S or not job.runs]
        while arrivals and arrivals[-1].submit <= now + EPSILON_S:
            active.append(arrivals.pop())
        active.sort(key=lambda job: (job.level, job.submit))
        free = gpus
        for job in active:
            fits = job.gpus <= free
            if fits:
                free -= job.gpus
                if job.has_run and not job.runs:
                    job.left += 60 if job.gpus > 8 else 40
                job.has_run = True
            job.runs = fits
    return completions


def ideal(rows: list[dict[str, str]], cluster: Path) -> float:
    sizes: Counter[str] = Counter()
    for row in csv.DictReader(cluster.read_text().splitlines()):
        sizes[row["queue"]] += int(row["nodes"]) * int(row["gpus_per_node"])
    queues = defaultdict(list)
    for row in rows:
        gpus = int(row["gpus"])
        first_level = FIRST_LEVEL_S / math.sqrt(gpus)
        queues[row["queue"]].append(
            Job(float(row["submit_s"]), float(row["duration_s"]), gpus, first_level)
        )
    times = [time for name, jobs in queues.items() for time in run_by_levels(jobs, sizes[name])]
    return sum(times) / len(times)


def compare(trace: Path, factor: float) -> list[str]:
    rows = list(csv.DictReader((trace / "jobs.csv").read_text().splitlines()))
    for row in rows:
        row["submit_s"] = str(round(float(row["submit_s"]) * factor))
    with tempfile.NamedTemporaryFile("w", newline="") as packed:
        writer = csv.DictWriter(packed, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        packed.flush()
        files = ["--trace", packed.name, "--cluster", str(trace / "cluster.csv")]
        command = ["muster", "simulate", *files, "--no-borrowing", "--json"]
        figures = json.loads(subprocess.check_output(command))
    mean, best = figures["mean_completion_s"], ideal(rows, trace / "cluster.csv")
    return [f"{mean:,.0f}", f"{best:,.0f}", f"{mean / best:.2f}", f"{figures['max_wait_s']:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", metavar="DIR", type=Path)
    folder = parser.parse_args().folder
    print("trace | arrival times | mean_completion_s | ideal | ratio | max_wait_s")
    for trace in ("venus", "philly"):
        for factor in (1, 0.7, 0.5, 0.35):
            print(" | ".join([trace, f"x {factor}", *compare(folder / trace, factor)]), flush=True)


if __name__ == "__main__":
    main()
