"""Keeps a local cluster busy for long, and shows whether what its daemons hold levels off.

Four users each submit one job after another: short ones, gangs, arrays, jobs that fail, and jobs
that print much or leave files. They cancel some, follow the logs of some, and walk away from
some streams. Each minute, `muster gc` deletes the files of jobs that ended a minute before, as a
retention would. Every job must end as it should.

A job's record and its lines in the audit log are kept for ever, so those are shown for each job.
The status is 1 if anything else is a fifth higher in the last third than in the middle one.
"""

import argparse
import contextlib
import os
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from _api import CALL_SECONDS, job_service
from _cluster import Cluster, local_cluster
from muster.v1 import job_pb2
from muster.v1.job_service_pb2 import (
    CancelJobRequest,
    StreamLogsRequest,
    SubmitJobRequest,
    WatchJobRequest,
)
from muster.v1.job_service_pb2_grpc import JobServiceStub

USERS = 4
SAMPLE_SECONDS = 5
COLLECT_SECONDS = 60
MOST_GROWTH = 1.2
RECORDS = "records and audit log, MB"
FOR_EVER = "exec sleep 600"


def shell(script: str, gpus: int = 1, array: str = "") -> job_pb2.JobSpec:
    return job_pb2.JobSpec(command=["sh", "-c", script], gpus=gpus, ddp=gpus > 1, array=array)


JOBS = (
    (shell("sleep 0.3"), job_pb2.JOB_STATE_SUCCEEDED),
    (shell("echo $RANK; sleep 0.5", gpus=6), job_pb2.JOB_STATE_SUCCEEDED),
    (shell("echo $MUSTER_ARRAY_INDEX", array="1-5"), job_pb2.JOB_STATE_SUCCEEDED),
    (shell("seq 30000; sleep 0.3"), job_pb2.JOB_STATE_SUCCEEDED),
    (shell("head -c 100K /dev/urandom > outputs/model"), job_pb2.JOB_STATE_SUCCEEDED),
    (shell("echo no; exit 3", gpus=0), job_pb2.JOB_STATE_FAILED),
    (shell(FOR_EVER, gpus=2), job_pb2.JOB_STATE_CANCELLED),
)


def see_through(service: JobServiceStub, draw: random.Random) -> int:
    """Returns how many jobs that made."""
    spec, ending = draw.choice(JOBS)
    request = SubmitJobRequest(spec=spec, request_id=os.urandom(16).hex())
    job = service.SubmitJob(request, timeout=CALL_SECONDS).job
    if draw.random() < 0.3:
        deserted = service.WatchJob(WatchJobRequest(id=job.id))
        next(deserted)
        deserted.cancel()
    if FOR_EVER in spec.command:
        time.sleep(draw.random())
        service.CancelJob(CancelJobRequest(id=job.id), timeout=CALL_SECONDS)
    if not spec.array and draw.random() < 0.5:
        list(service.StreamLogs(StreamLogsRequest(id=job.id, follow=True), timeout=CALL_SECONDS))
    *_, last = service.WatchJob(WatchJobRequest(id=job.id), timeout=CALL_SECONDS)
    if last.job.state != ending:
        sys.exit(f"job {job.id} ended as it should not: {last.job.reason}")
    return int(1 + job.elements.size)


def act_as_user(service: JobServiceStub, seed: int, end: float) -> int:
    draw = random.Random(seed)
    jobs = 0
    while time.monotonic() < end:
        jobs += see_through(service, draw)
    return jobs


def megabytes_in(*paths: Path) -> float:
    total = 0
    for path in paths:
        files = [top / name for top, _, names in path.walk() for name in names]
        for file in files or [path]:
            with contextlib.suppress(FileNotFoundError):  # It has just been cleared away.
                total += file.lstat().st_size
    return total / 1e6


def sample(cluster: Cluster) -> dict[str, float]:
    readings: dict[str, float] = {}
    pids = {name: cluster.pid(name) for name in ("scheduler", "agent-1")}
    # It is the agent's only child.
    pids["its idle supervisor"] = int(cluster.spawn("pgrep", "--parent", str(pids["agent-1"])))
    for name, pid in pids.items():
        process = Path(f"/proc/{pid}")
        pages = int((process / "statm").read_text().split()[1])
        readings[f"{name}: memory, MB"] = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
        readings[f"{name}: descriptors"] = len(list((process / "fd").iterdir()))
        readings[f"{name}: threads"] = len(list((process / "task").iterdir()))
    state = cluster.home / "local/scheduler"
    readings["scheduler: logs and files, MB"] = megabytes_in(state / "logs", state / "packs")
    readings["scheduler: write-ahead log, MB"] = megabytes_in(state / "muster.db-wal")
    readings["agent-1: files, MB"] = megabytes_in(cluster.home / "local/node-1")
    readings[RECORDS] = megabytes_in(state / "muster.db", state / "audit.jsonl")
    return readings


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=int, default=30, help="default: %(default)s")
    minutes = parser.parse_args().minutes
    if minutes < 1:
        parser.error("--minutes must be at least 1")

    samples = []
    with (
        local_cluster("--nodes", "2", "--fake-gpus", "4", "--cpus", "8") as cluster,
        job_service(cluster) as service,
        ThreadPoolExecutor(USERS) as pool,
    ):
        end = time.monotonic() + 60 * minutes
        users = [pool.submit(act_as_user, service, seed, end) for seed in range(USERS)]
        while time.monotonic() < end:
            time.sleep(SAMPLE_SECONDS)
            samples.append(sample(cluster))
            if len(samples) % (COLLECT_SECONDS // SAMPLE_SECONDS) == 0:
                cluster.muster("gc", "--older-than", "1m", "--recent")
        jobs = sum(user.result() for user in users)

    print(
        f"{f'{jobs:,} jobs in {minutes} minutes; medians':<44}{'first':>8}{'middle':>8}{'last':>8}"
    )
    third = len(samples) // 3
    growing = []
    for name in samples[0]:
        first, middle, last = (
            statistics.median(one[name] for one in samples[start : start + third])
            for start in (0, third, 2 * third)
        )
        print(f"{name:<44}{first:>8.1f}{middle:>8.1f}{last:>8.1f}")
        # The one is for counts so small that a single task shows in them.
        if name != RECORDS and last > MOST_GROWTH * middle + 1:
            growing.append(name)
    print(f"Each job leaves {1000 * samples[-1][RECORDS] / jobs:.1f} KB of records and audit log.")
    if growing:
        sys.exit(f"These have not levelled off: {'; '.join(growing)}")


if __name__ == "__main__":
    main()
