"""Asks the scheduler which job is meant."""

from muster._connection.scheduler import Scheduler
from muster._job_ids import JobReference, id_or_name
from muster._submit.values import at
from muster.v1.job_pb2 import Job
from muster.v1.job_service_pb2 import GetJobRequest


def find_job(scheduler: Scheduler, job: JobReference) -> Job:
    key = id_or_name(job)
    with at("job"):
        request = GetJobRequest(name=key) if isinstance(key, str) else GetJobRequest(id=key)
    found: Job = scheduler.call(scheduler.jobs.GetJob, request).job
    return found


def job_id(scheduler: Scheduler, job: JobReference) -> int:
    key = id_or_name(job)
    return find_job(scheduler, key).id if isinstance(key, str) else key
