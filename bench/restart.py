"""Measures how soon a scheduler with a long history and a long queue answers after kill -9.

The database is filled through the public API. The finished jobs really run, on a node with fake
GPUs: each prints a line, and one in ten fails. With --cancelled, that many of them are cancelled
while they wait instead, which is quicker to set up, but leaves smaller records and no logs. Then a
job takes all GPUs, and the waiting jobs, of several sizes and priorities, queue up behind it.

The clock starts just before the scheduler's process is spawned, with the arguments that
`muster up` gave it. A new client connects as soon as the port is open, and makes its calls one
after another; each time counts from the spawn. Every answer must equal the one from before the
kill. The agent stays up and reconnects meanwhile. Every other restart is cold: the database's
files are dropped from the page cache first, though the program's are not.

The status is 1 if an answer is wrong, or if the jobs are not all there at the end.
"""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from _api import CALL_SECONDS, LIVE_STATES, job_service, list_jobs, settings
from _cluster import Cluster, local_cluster, wait_until
from muster.v1 import job_pb2
from muster.v1.job_service_pb2 import (
    CancelJobRequest,
    GetJobRequest,
    ListJobsRequest,
    SubmitJobRequest,
)
from muster.v1.job_service_pb2_grpc import JobServiceStub

GPUS = 8
BATCH = 200
CALLS = ("GetJob, a finished job", "GetJob, a waiting job", "ListJobs", "SubmitJob")


def submit(service: JobServiceStub, number: int, gpus: int, script: str = "") -> int:
    """Submits a job with about as much to store as a trial of a sweep has."""
    script = script or f'echo "trained with $*"; exit {int(number % 10 == 9)}'
    spec = job_pb2.JobSpec(
        command=["sh", "-c", script, "train", "--lr", f"{1 / (number + 1):g}", "--epochs", "90"],
        name=f"trial-{number}",
        experiment=f"sweep-{number // 100}",
        priority=number % 3,
        gpus=gpus,
        env={"SEED": str(number)},
        search_path=os.environ["PATH"],
    )
    request = SubmitJobRequest(spec=spec, request_id=os.urandom(16).hex())
    return int(service.SubmitJob(request, timeout=CALL_SECONDS).job.id)


def get(service: JobServiceStub, job: int) -> job_pb2.Job:
    found: job_pb2.Job = service.GetJob(GetJobRequest(id=job), timeout=CALL_SECONDS).job
    return found


def in_batches(what: str, count: int, make: Callable[[int], int]) -> Iterator[list[int]]:
    """Makes `count` jobs, several at a time, and yields their ids."""
    with ThreadPoolExecutor(8) as pool:
        for first in range(0, count, BATCH):
            if first % 5000 == 0:
                print(f"{what}: {first:,} of {count:,}", file=sys.stderr)
            yield list(pool.map(make, range(first, min(first + BATCH, count))))


def fill(service: JobServiceStub, run: int, cancelled: int, waiting: int) -> tuple[int, int]:
    """Returns the ids of a finished job and of a waiting one."""

    def submit_waiting(number: int) -> int:
        return submit(service, number, gpus=1 << (number % 4))

    def submit_and_cancel(number: int) -> int:
        job = submit_waiting(number)
        service.CancelJob(CancelJobRequest(id=job), timeout=CALL_SECONDS)
        return job

    finished: list[int] = []
    for batch in in_batches("Running", run, partial(submit, service, gpus=1)):
        finished += batch
        wait_until(lambda: not any(list_jobs(service, LIVE_STATES)), "jobs to end", pause=0.1)
    blocker = submit(service, 0, GPUS, "exec sleep infinity")
    wait_until(lambda: get(service, blocker).state == job_pb2.JOB_STATE_RUNNING, "a job to start")
    for batch in in_batches("Cancelling", cancelled, submit_and_cancel):
        finished += batch
    queue = [job for batch in in_batches("Queueing", waiting, submit_waiting) for job in batch]
    return finished[len(finished) // 2], queue[len(queue) // 2]


def answers(service: JobServiceStub, finished: int, waiting: int) -> Iterator[list[job_pb2.Job]]:
    """Makes the reading calls of CALLS, one at a time."""

    def lasting(job: job_pb2.Job) -> job_pb2.Job:
        # Why a job waits depends on whether the agent is back yet.
        if job.state == job_pb2.JOB_STATE_QUEUED:
            job.ClearField("reason")
            job.ClearField("reason_code")
        return job

    yield [get(service, finished)]
    yield [lasting(get(service, waiting))]
    yield [lasting(job) for job in service.ListJobs(ListJobsRequest(), timeout=CALL_SECONDS).jobs]


def database_files(cluster: Cluster) -> list[Path]:
    return [path for path in (cluster.home / "local/scheduler").iterdir() if path.is_file()]


def drop_from_cache(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def is_listening(address: str) -> bool:
    host, _, port = address.rpartition(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def restart(cluster: Cluster, finished: int, waiting: int, cold: bool) -> list[float]:
    """Returns the seconds from the spawn to the answer of each of CALLS."""
    with job_service(cluster) as service:
        expected = list(answers(service, finished, waiting))
    command = Path(f"/proc/{cluster.pid('scheduler')}/cmdline").read_text().split("\0")[:-1]
    address = settings(cluster)["address"]
    cluster.kill("scheduler")
    if cold:
        for path in database_files(cluster):
            drop_from_cache(path)

    seconds = []
    with (cluster.home / "local/scheduler.log").open("a") as log:
        before = time.monotonic()
        # `muster down` ends it.
        scheduler = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
    (cluster.home / "local/scheduler.pid").write_text(f"{scheduler.pid}\n")
    # A call to a closed port would add gRPC's pause before it connects again.
    wait_until(lambda: is_listening(address), "the scheduler to listen", pause=0.002)
    with job_service(cluster) as service:
        for number, answer in enumerate(answers(service, finished, waiting)):
            seconds.append(time.monotonic() - before)
            if answer != expected[number]:
                sys.exit(f"{CALLS[number]}: the answer differs from the one before the kill")
        job = submit(service, 0, gpus=1)
        seconds.append(time.monotonic() - before)
    if job != expected[-1][0].id + 1:
        sys.exit(f"the job after {expected[-1][0].id} got the id {job}")
    cluster.muster("up")  # Waits for the agent.
    return seconds


def census(cluster: Cluster) -> Counter[str]:
    names = {job_pb2.JOB_STATE_SUCCEEDED: "ran", job_pb2.JOB_STATE_FAILED: "ran"}
    with job_service(cluster) as service:
        return Counter(
            names.get(job.state) or job_pb2.JobState.Name(job.state) for job in list_jobs(service)
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--waiting", type=int, default=10_000, help="default: %(default)s")
    parser.add_argument("--finished", type=int, default=100_000, help="default: %(default)s")
    parser.add_argument(
        "--cancelled", type=int, default=0, help="finished jobs that never run (default: none)"
    )
    parser.add_argument(
        "--restarts", type=int, default=5, help="warm, and as many cold (default: %(default)s)"
    )
    arguments = parser.parse_args()
    waiting, cancelled = arguments.waiting, arguments.cancelled
    run = arguments.finished - cancelled
    if min(waiting, arguments.finished, arguments.restarts) < 1 or min(run, cancelled) < 0:
        parser.error("the counts must be at least 1, and --cancelled from 0 to --finished")

    samples: dict[str, list[list[float]]] = {"warm": [], "cold": []}
    with local_cluster("--nodes", "1", "--fake-gpus", str(GPUS)) as cluster:
        with job_service(cluster) as service:
            probes = fill(service, run, cancelled, waiting)
        size = sum(path.stat().st_size for path in database_files(cluster))
        for _ in range(arguments.restarts):
            for cache, rows in samples.items():
                rows.append(restart(cluster, *probes, cold=cache == "cold"))
        found = census(cluster)

    print(
        f"{waiting:,} jobs waiting, 1 running and {arguments.finished:,} finished ({run:,} ran, "
        f"{cancelled:,} were cancelled while waiting), in a database of {size / 1e6:,.0f} MB"
    )
    for cache, rows in samples.items():
        print(f"\n{f'{len(rows)} {cache} restarts':<24}{'median':>11}{'least':>11}{'most':>11}")
        for call, times in zip(CALLS, zip(*rows, strict=True), strict=True):
            figures = (statistics.median(times), min(times), max(times))
            print(f"{call:<24}", *(f"{1000 * figure:>8.0f} ms" for figure in figures), sep="")
    expected = Counter(
        ran=run,
        JOB_STATE_CANCELLED=cancelled,
        JOB_STATE_RUNNING=1,
        JOB_STATE_QUEUED=waiting + 2 * arguments.restarts,
    )
    if found != expected:
        sys.exit(f"the scheduler lists {dict(found)}, but should list {dict(expected)}")


if __name__ == "__main__":
    main()
