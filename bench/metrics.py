"""Measures submissions beside a job that floods metrics, and the reading of a long curve."""

import argparse
import random
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable

from _api import CALL_SECONDS, job_service
from _cluster import Cluster, local_cluster, wait_until
from muster.v1.job_pb2 import JobSpec
from muster.v1.job_service_pb2 import MetricSeries, ReadMetricsRequest, SubmitJobRequest
from muster.v1.job_service_pb2_grpc import JobServiceStub

# Logs until a file appears, pausing unless it is behind, and prints how many points in how long.
LOGGER = """
import os, sys, time
stop, rate, width = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
if sys.argv[4] == "discard":
    os.environ["MUSTER_EVENTS"] = os.devnull
import muster
names = [f"metric{n}" for n in range(width)]
print("ready")
start, step = time.monotonic(), 0
while not os.path.exists(stop):
    due = min(int((time.monotonic() - start) * rate / width), step + 1000)
    if due - step < 1000:
        time.sleep(0.001)
    for step in range(step + 1, due + 1):
        muster.log(step=step, **dict.fromkeys(names, 1 / step))
print(step * width, time.monotonic() - start)
"""
CURVE = """
import json, math, os, random, sys
spikes = dict(json.loads(sys.argv[2]))
with open(os.environ["MUSTER_EVENTS"], "a") as events:
    for step in range(int(sys.argv[1])):
        loss = spikes.get(step, math.exp(-step / 3e5) + random.random() / 10)
        events.write(f'{{"step": {step}, "metrics": {{"loss": {loss}}}}}\\n')
"""
ALONE, DISCARDING, LOGGING = "no job", "a job that logs to /dev/null", "a job that logs to Muster"
SPIKES = 20
SHOWN_POINTS = 2000
READS = 21


def submit_python(cluster: Cluster, script: str, *arguments: object) -> str:
    command = (sys.executable, "-c", script, *map(str, arguments))
    return cluster.muster("submit", "--", *command).strip()


def read(service: JobServiceStub, job: str, max_points: int) -> tuple[float, list[MetricSeries]]:
    """Returns the milliseconds until the last part has come, and the series."""
    request = ReadMetricsRequest(id=int(job), max_points=max_points)
    before = time.monotonic()
    parts = list(service.ReadMetrics(request, timeout=CALL_SECONDS))
    return (time.monotonic() - before) * 1e3, [series for part in parts for series in part.series]


def submit_for(cluster: Cluster, service: JobServiceStub, seconds: float) -> dict[str, list[float]]:
    """Submits jobs that really run, and returns the milliseconds that each way took."""
    request = SubmitJobRequest(spec=JobSpec(command=["true"]))
    ways: dict[str, Callable[[], object]] = {
        "SubmitJob": lambda: service.SubmitJob(request, timeout=CALL_SECONDS),
        "muster submit": lambda: cluster.muster("submit", "--", "true"),
    }
    milliseconds = defaultdict(list)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for way, submit in ways.items():
            before = time.monotonic()
            submit()
            milliseconds[way].append((time.monotonic() - before) * 1e3)
            # Uneven, so that submissions do not fall into step with the agent's uploads.
            time.sleep(random.uniform(0.03, 0.07))
    return milliseconds


def submit_beside(
    company: str, cluster: Cluster, service: JobServiceStub, arguments: argparse.Namespace
) -> dict[str, list[float]]:
    if company == ALONE:
        return submit_for(cluster, service, arguments.seconds)
    stop = cluster.scratch / "stop"
    mode = "keep" if company == LOGGING else "discard"
    job = submit_python(cluster, LOGGER, stop, arguments.rate, arguments.points_per_call, mode)
    wait_until(lambda: cluster.muster("logs", job), "the logging job to start")
    milliseconds = submit_for(cluster, service, arguments.seconds)

    stop.touch()
    stopped = time.monotonic()
    cluster.muster("wait", job)
    stored = sum(series.points for series in read(service, job, SHOWN_POINTS)[1])
    lag = time.monotonic() - stopped
    stop.unlink()
    logged, seconds = map(float, cluster.muster("logs", job).split()[-2:])
    if company == LOGGING:
        if stored != logged:
            sys.exit(f"the job logged {logged:,.0f} points, and {stored:,} arrived")
        print(
            f"Logged {logged / seconds:,.0f} points a second; all {stored:,} could be read "
            f"{lag:.2f} s after the last."
        )
    return milliseconds


def measure_submissions(cluster: Cluster, arguments: argparse.Namespace) -> None:
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    print(f"Asking for {arguments.rate:,} points a second, {arguments.points_per_call} a call.")
    with job_service(cluster) as service:
        submit_for(cluster, service, 0.1)  # The first call connects.
        # In turns, so that a busy moment on the machine touches each alike.
        for _ in range(arguments.rounds):
            for company in (ALONE, DISCARDING, LOGGING):
                for way, taken in submit_beside(company, cluster, service, arguments).items():
                    samples[way, company] += taken

    print(f"\n{'':<15}{'beside':<30}{'calls':>6}{'median':>11}{'90th pct':>11}{'longest':>11}")
    for (way, company), taken in sorted(samples.items(), key=lambda item: item[0][0]):
        ninetieth = statistics.quantiles(taken, n=10, method="inclusive")[-1]
        figures = (f"{ms:>8.1f} ms" for ms in (statistics.median(taken), ninetieth, max(taken)))
        print(f"{way:<15}{company:<30}{len(taken):>6}{''.join(figures)}")


def measure_reading(cluster: Cluster, points: int) -> None:
    stretch = points // SPIKES
    spikes = [[n * stretch + stretch // 3, (-1) ** n * (5 + n)] for n in range(SPIKES)]
    job = submit_python(cluster, CURVE, points, spikes)
    cluster.muster("wait", job)

    def read_thinned(service: JobServiceStub) -> float:
        milliseconds, [curve] = read(service, job, SHOWN_POINTS)
        kept = dict(zip(curve.steps, curve.values, strict=True))
        if curve.points != points or len(curve.steps) > SHOWN_POINTS:
            sys.exit(f"got {len(curve.steps):,} points, of a curve of {curve.points:,}")
        if lost := [step for step, value in spikes if kept.get(step) != value]:
            sys.exit(f"the spikes at the steps {lost} were lost")
        return milliseconds

    with job_service(cluster) as service:
        rows = {"thinned, the first time": read_thinned(service)}
        rows[f"thinned, median of {READS}"] = statistics.median(
            read_thinned(service) for _ in range(READS)
        )
        rows["every point"] = read(service, job, 0)[0]
    cluster.kill("scheduler")
    cluster.muster("up")
    with job_service(cluster) as service:
        rows["thinned, first after a restart"] = read_thinned(service)

    print(f"\nA curve of {points:,} points, thinned to {SHOWN_POINTS:,} with all {SPIKES} spikes")
    for measure, milliseconds in rows.items():
        print(f"{measure:<32}{milliseconds:>8.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default, meaning in (
        ("--rate", 100_000, "points a second"),
        ("--points-per-call", 1, "metrics in each call of muster.log()"),
        ("--seconds", 10, "the length of a turn"),
        ("--rounds", 3, "turns for each kind of company"),
        ("--points", 1_000_000, "the length of the curve"),
    ):
        parser.add_argument(
            option, type=int, default=default, help=f"{meaning} (default: {default})"
        )
    arguments = parser.parse_args()
    if min(vars(arguments).values()) < 1 or arguments.points < 10 * SHOWN_POINTS:
        parser.error(f"options must be at least 1, and --points at least {10 * SHOWN_POINTS}")

    # CPUs are only a reservation, and no submitted job should have to wait for one.
    with local_cluster("--nodes", "1", "--cpus", "16") as cluster:
        measure_submissions(cluster, arguments)
        measure_reading(cluster, arguments.points)


if __name__ == "__main__":
    main()
