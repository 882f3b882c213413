"""The ways to name a job."""

import operator
from typing import Protocol, runtime_checkable

from muster._errors import InvalidRequestError


@runtime_checkable
class HasId(Protocol):
    """A Job."""

    @property
    def id(self) -> int: ...


JobReference = int | HasId | str
"""A job, its id, "last", or the name of one of your jobs. In a pipeline, names are its own."""


def id_or_name(job: JobReference) -> int | str:
    if isinstance(job, HasId):
        return job.id
    if isinstance(job, str) and job.strip().strip("-0123456789"):
        return job
    try:
        number = int(job) if isinstance(job, str) else operator.index(job)
    except (TypeError, ValueError):
        number = 0
    if not 0 < number < 1 << 63:
        raise InvalidRequestError(
            f"{job!r:.80} is not a job; give a Job, its id, its name, or 'last'"
        )
    return number
