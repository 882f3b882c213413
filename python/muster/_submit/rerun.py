"""Drafts a job like an old one."""

from collections.abc import Mapping
from typing import Any

from muster._connection.scheduler import Scheduler
from muster._display.console import list_some, note
from muster._submit.draft import Draft
from muster._submit.environment import list_packages
from muster._submit.values import at
from muster.v1.job_service_pb2 import DraftJobRequest, GetJobRequest


def draft_like(
    scheduler: Scheduler, job_id: int, resume: bool | str, options: Mapping[str, Any]
) -> Draft:
    with at("resume"):
        checkpoint = resume if isinstance(resume, str) else ""
        request = DraftJobRequest(rerun_of=job_id, resume=bool(resume), checkpoint=checkpoint)
    draft = Draft()
    draft.update(scheduler, options, request)
    if installed := list_packages(draft.spec.python_environment):
        _note_changed_packages(scheduler, job_id, installed)
    return draft


def _note_changed_packages(scheduler: Scheduler, job_id: int, installed: list[str]) -> None:
    request = GetJobRequest(id=job_id, with_packages=True)
    if before := scheduler.call(scheduler.jobs.GetJob, request).packages:
        lines = set(before).symmetric_difference(installed)
        if changed := sorted({line.partition("==")[0] for line in lines}):
            note(f"These packages have changed since job {job_id}: {list_some(changed)}")
