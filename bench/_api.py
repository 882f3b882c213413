"""Reaches a benchmark's cluster through the Python stubs."""

import contextlib
import json
import os
from collections.abc import Iterator, Sequence

import muster
from _cluster import Cluster
from muster.v1 import job_pb2
from muster.v1.job_service_pb2 import ListJobsRequest
from muster.v1.job_service_pb2_grpc import JobServiceStub

CALL_SECONDS = 60
LIVE_STATES = (
    job_pb2.JOB_STATE_QUEUED,
    job_pb2.JOB_STATE_STARTING,
    job_pb2.JOB_STATE_RUNNING,
    job_pb2.JOB_STATE_STOPPING,
)


def settings(cluster: Cluster) -> dict[str, str]:
    """What `muster up` saved: the "address" and the "token"."""
    saved: dict[str, str] = json.loads((cluster.home / "client.json").read_text())
    return saved


@contextlib.contextmanager
def job_service(cluster: Cluster) -> Iterator[JobServiceStub]:
    saved = settings(cluster)
    # The user's own settings are for another cluster.
    os.environ.pop("MUSTER_CA_FILE", None)
    os.environ["MUSTER_HOME"] = str(cluster.home)
    with muster.connect(saved["address"], saved["token"]) as channel:
        yield JobServiceStub(channel)


def list_jobs(
    service: JobServiceStub, states: Sequence[job_pb2.JobState] = ()
) -> Iterator[job_pb2.Job]:
    """Newest first, through all pages."""
    request = ListJobsRequest(page_size=1000, states=states)
    while True:
        page = service.ListJobs(request, timeout=CALL_SECONDS)
        yield from page.jobs
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token
