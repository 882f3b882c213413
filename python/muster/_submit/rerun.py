"""Drafts a job like an old one."""

from muster._connection.scheduler import Scheduler
from muster._display.console import list_some, note, printable
from muster._errors import PermissionDeniedError
from muster._submit.draft import Draft
from muster._submit.environment import list_packages
from muster.v1.job_pb2 import REASON_DEPENDENCY_UNMET, Job
from muster.v1.job_service_pb2 import GetJobRequest, GetJobResponse


def draft_like(scheduler: Scheduler, job_id: int) -> Draft:
    request = GetJobRequest(id=job_id, with_packages=True)
    reply: GetJobResponse = scheduler.call(scheduler.jobs.GetJob, request)
    old = reply.job
    if old.restricted:
        raise PermissionDeniedError(
            f"job {job_id} is in the queue {printable(old.spec.queue)}, to which you do not "
            "belong, so its command and code are closed to you"
        )
    if reply.packages and (installed := list_packages(old.spec.python_environment)):
        lines = set(reply.packages).symmetric_difference(installed)
        if changed := sorted({line.partition("==")[0] for line in lines}):
            note(f"These packages have changed since job {job_id}: {list_some(changed)}")
    _forget_submission(old)
    return Draft(old.spec)


def _forget_submission(job: Job) -> None:
    """Clears from the spec what was true of that submission alone."""
    spec = job.spec
    spec.hold = False
    spec.resume_from = 0
    spec.resume_checkpoint = ""
    if job.time_limit_is_default:
        spec.ClearField("time_limit")
    if job.reason_code == REASON_DEPENDENCY_UNMET:
        spec.ClearField("after")
    if job.trial or spec.HasField("sweep"):
        spec.array = ""
    elif job.HasField("array_index"):
        spec.array = str(job.array_index)
    if job.trial:
        spec.ClearField("sweep")
