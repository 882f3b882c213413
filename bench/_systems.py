"""Muster and Slurm behind one interface, so that a measure does the same to both."""

import contextlib
import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from _api import CALL_SECONDS, job_service, list_jobs, settings
from _cluster import PATIENCE_SECONDS, Cluster, local_cluster, wait_until
from _slurm import Slurm, slurm_folder
from muster.v1 import job_pb2
from muster.v1.job_service_pb2 import (
    GetJobRequest,
    SubmitJobRequest,
    SubmitPipelineRequest,
    WatchJobRequest,
)
from muster.v1.job_service_pb2_grpc import JobServiceStub

SLOTS = 8
LARGEST_PIPELINE = 100


class System(Protocol):
    """A scheduler, as its commands show it. A job's or a command's failure ends the benchmark."""

    name: str

    def run(self, *command: str) -> str:
        """Runs a job of one CPU in the foreground, and returns its output."""

    def submit(self, command: Sequence[str], cpus: int = 1) -> int:
        """Returns the job's id."""

    def occupy(self, cpus: int) -> int:
        """Starts a job that never ends, and returns its id once it runs."""

    def cancel(self, job: int) -> None: ...

    def outputs(self, jobs: Sequence[int]) -> list[str]:
        """Waits for jobs that run in this order, and returns what each printed."""

    def run_array(self, command: Sequence[str], size: int) -> int:
        """Returns the array's id as soon as the scheduler says that it has ended."""

    def check_array(self, array: int, size: int) -> None: ...

    def listing(self) -> str:
        """The table of jobs that have not ended, as a user asks for it."""

    def waiting(self) -> set[int]: ...

    def known(self) -> set[int]:
        """The jobs in any state."""

    def server_pid(self) -> int: ...

    def crash_and_restart(self) -> None:
        """Sends SIGKILL to the server, and returns once a new one answers."""


class Muster:
    """A System, and a few things more through the API."""

    name = "Muster"

    def __init__(self, cluster: Cluster, service: JobServiceStub) -> None:
        self.cluster = cluster
        self._service = service

    def run(self, *command: str) -> str:
        return self.cluster.muster("run", "--cpus", "1", "--", *command)

    def submit(self, command: Sequence[str], cpus: int = 1) -> int:
        return int(self.cluster.muster("submit", "--cpus", str(cpus), "--", *command))

    def occupy(self, cpus: int) -> int:
        job = self.submit(("sleep", "infinity"), cpus)
        wait_until(lambda: self._get(job).state == job_pb2.JOB_STATE_RUNNING, "a job to start")
        return job

    def cancel(self, job: int) -> None:
        self.cluster.muster("cancel", str(job))

    def outputs(self, jobs: Sequence[int]) -> list[str]:
        # Not `muster wait`, whose own start would compete with the job's for the cores.
        for _ in self._service.WatchJob(WatchJobRequest(id=jobs[-1]), timeout=PATIENCE_SECONDS):
            pass
        for job in map(self._get, jobs):
            if job.state != job_pb2.JOB_STATE_SUCCEEDED:
                sys.exit(f"Muster's job {job.id} has not succeeded: {job.reason}")
        return [self.cluster.muster("logs", str(job)) for job in jobs]

    def run_array(self, command: Sequence[str], size: int) -> int:
        array = self.cluster.muster("submit", "--cpus", "1", "--array", f"1-{size}", "--", *command)
        self.cluster.muster("wait", "--timeout", f"{PATIENCE_SECONDS}s", array.strip())
        return int(array)

    def check_array(self, array: int, size: int) -> None:
        listed = self.cluster.muster("jobs", "--array", str(array), "--limit", "0", "--json")
        states = Counter(job["state"] for job in json.loads(listed))
        if states != {"SUCCEEDED": size}:
            sys.exit(f"Muster should have completed {size} jobs, but lists {dict(states)}")

    def listing(self) -> str:
        return self.cluster.muster("jobs", "--limit", "0")

    def waiting(self) -> set[int]:
        return {job.id for job in list_jobs(self._service, [job_pb2.JOB_STATE_QUEUED])}

    def known(self) -> set[int]:
        with job_service(self.cluster) as service:  # The old channel may be backing off.
            return {job.id for job in list_jobs(service)}

    def server_pid(self) -> int:
        return self.cluster.pid("scheduler")

    def crash_and_restart(self) -> None:
        self.cluster.kill("scheduler")
        self.cluster.muster("up")

    def submit_by_api(self, command: Sequence[str]) -> int:
        spec = job_pb2.JobSpec(command=command, cpus=1, search_path=os.environ["PATH"])
        request = SubmitJobRequest(spec=spec, request_id=os.urandom(16).hex())
        return int(self._service.SubmitJob(request, timeout=CALL_SECONDS).job.id)

    def submit_copies(self, job: int, count: int) -> None:
        spec = self._get(job).spec
        for done in range(0, count, LARGEST_PIPELINE):
            specs = [spec] * min(LARGEST_PIPELINE, count - done)
            request = SubmitPipelineRequest(specs=specs, request_id=os.urandom(16).hex())
            self._service.SubmitPipeline(request, timeout=CALL_SECONDS)

    def flood(self, count: int, per_call: int, in_flight: int) -> float:
        """Has the load program submit jobs of one CPU, and returns the seconds that it took."""
        saved = settings(self.cluster)
        options = {
            "--address": saved["address"],
            "--token": saved["token"],
            "--jobs": count,
            "--in-flight": in_flight,
            "--per-call": per_call,
            "--gpus": 0,
            "--cpus": 1,
        }
        words = [str(word) for option in options.items() for word in option]
        report = json.loads(self.cluster.spawn("bench-flood", *words))
        if report["jobs"] != count:
            sys.exit(f"bench-flood submitted {report['jobs']} jobs instead of {count}")
        return float(report["seconds"])

    def _get(self, job: int) -> job_pb2.Job:
        found: job_pb2.Job = self._service.GetJob(GetJobRequest(id=job), timeout=CALL_SECONDS).job
        return found


@dataclass(frozen=True)
class Systems:
    muster: Muster
    slurm: Slurm | None

    def __iter__(self) -> Iterator[System]:
        yield self.muster
        if self.slurm:
            yield self.slurm


@contextlib.contextmanager
def fresh_systems(with_slurm: bool, slurm_state_in_memory: bool = False) -> Iterator[Systems]:
    """Both get an empty node, and their commands are spawned alike, in the same folder."""
    with contextlib.ExitStack() as stack:
        folder = None
        if with_slurm:  # First, as the cluster copies the environment.
            folder = stack.enter_context(slurm_folder(SLOTS, slurm_state_in_memory))
        cluster = stack.enter_context(local_cluster("--nodes", "1", "--cpus", str(SLOTS)))
        slurm = None
        if folder:
            slurm = Slurm(folder, cluster.spawn)
            stack.callback(slurm.stop)
            slurm.start()
        yield Systems(Muster(cluster, stack.enter_context(job_service(cluster))), slurm)
