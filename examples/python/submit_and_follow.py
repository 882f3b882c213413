"""Submits a job through the generated stubs, follows it to its end, and exits with its status.

Usage, with a cluster up: ./dev run python examples/python/submit_and_follow.py [COMMAND...]
"""

import os
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import cast

import grpc

import muster
from muster.v1.job_pb2 import Job, JobSpec, JobState
from muster.v1.job_service_pb2 import StreamLogsRequest, SubmitJobRequest, WatchJobRequest
from muster.v1.job_service_pb2_grpc import JobServiceStub

DEFAULT_COMMAND = ["sh", "-c", 'echo "hello from job $MUSTER_JOB_ID"']


def submit(jobs: JobServiceStub, command: list[str]) -> Job:
    request = SubmitJobRequest(
        spec=JobSpec(command=command, search_path=os.environ.get("PATH", "")),
        # With an id, sending the request again could not make a second job.
        request_id=str(uuid.uuid4()),
    )
    job: Job = jobs.SubmitJob(request, timeout=5).job
    return job


def print_log(jobs: JobServiceStub, job_id: int) -> None:
    for chunk in jobs.StreamLogs(StreamLogsRequest(id=job_id, follow=True)):
        # A chunk may end within a character, so it is passed on as bytes.
        sys.stdout.buffer.write(chunk.data)
        sys.stdout.buffer.flush()


def print_states(jobs: JobServiceStub, job_id: int) -> Job:
    """Reports each state until the job has ended, and returns the job as it ended."""
    job = Job()
    for update in jobs.WatchJob(WatchJobRequest(id=job_id)):
        if update.job.state != job.state:
            state = JobState.Name(update.job.state).removeprefix("JOB_STATE_")
            reason = f": {update.job.reason}" if update.job.reason else ""
            print(f"Job {job_id} is {state}{reason}", file=sys.stderr)
        job = update.job
    return job


def main() -> int:
    try:
        # The channel closes first, which ends the log's stream, so Ctrl-C need not wait for it.
        with ThreadPoolExecutor() as pool, muster.connect() as channel:
            jobs = JobServiceStub(channel)
            job = submit(jobs, sys.argv[1:] or DEFAULT_COMMAND)
            log = pool.submit(print_log, jobs, job.id)
            job = print_states(jobs, job.id)
            log.result()
    except muster.SettingsError as error:
        print(error, file=sys.stderr)
        return 1
    except grpc.RpcError as error:
        call = cast(grpc.Call, error)  # The errors of stubs are both.
        print(
            f"A call to the scheduler failed: {call.code().name}: {call.details()}", file=sys.stderr
        )
        return 1
    # A cancelled job has no exit code.
    return job.exit_code if job.HasField("exit_code") else 1


if __name__ == "__main__":
    sys.exit(main())
