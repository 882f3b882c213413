"""Jobs with `every`, which submit other jobs and never run themselves."""

import os
import time
import zoneinfo
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from muster._display.console import note
from muster.v1.job_pb2 import Job, JobSpec


@dataclass(frozen=True)
class Schedule:
    """When a schedule submits its jobs, and what it did last."""

    every: str
    time_zone: str
    next_time: datetime | None  # None once it has been cancelled.
    last_job: int | None  # The id of the last job that it submitted.
    skipped: str | None  # Why it submitted none at its last time.


def schedule_of(job: Job) -> Schedule | None:
    if not job.HasField("schedule"):
        return None
    state = job.schedule
    return Schedule(
        every=job.spec.every,
        time_zone=job.spec.time_zone or "UTC",
        next_time=state.next_time.ToDatetime(timezone.utc) if state.HasField("next_time") else None,
        last_job=state.last_job or None,
        skipped=state.skipped or None,
    )


def set_time_zone(spec: JobSpec) -> None:
    """A schedule's times are this machine's, unless it names a zone."""
    if spec.every and not spec.time_zone:
        spec.time_zone = local_zone_name()
        if not spec.time_zone and (time.timezone or time.daylight):
            note(
                "The name of this machine's time zone is unknown, so the schedule follows UTC; "
                "give one such as time_zone='Europe/Paris'."
            )


def local_zone_name() -> str:
    """Such as "Europe/Paris". Empty if the zone has no such name, as on Windows."""
    name = os.environ.get("TZ", "").removeprefix(":") or "/etc/localtime"
    try:
        if name.startswith("/") and Path(name).is_symlink():
            name = Path(name).readlink().as_posix()
        return zoneinfo.ZoneInfo(name.rpartition("zoneinfo/")[2]).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return ""
