"""The ways to name a job."""

import operator
from collections.abc import Iterable
from typing import Protocol, runtime_checkable

from muster._errors import InvalidRequestError


@runtime_checkable
class HasId(Protocol):
    """A Job."""

    @property
    def id(self) -> int: ...


JobReference = int | HasId | str
"""A job, its id, or in a pipeline its name."""


def job_ids(jobs: JobReference | Iterable[JobReference]) -> list[int]:
    if isinstance(jobs, Iterable) and not isinstance(jobs, str):
        return [job_id(job) for job in jobs]
    return [job_id(jobs)]


def job_id(job: JobReference) -> int:
    if isinstance(job, HasId):
        return job.id
    try:
        number = int(job) if isinstance(job, str) else operator.index(job)
    except (TypeError, ValueError):
        number = 0
    if not 0 < number < 1 << 63:
        raise InvalidRequestError(f"{job!r:.80} is not a job; give a Job or its id")
    return number
