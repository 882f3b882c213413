"""Who stores what on the cluster."""

from dataclasses import dataclass

from muster._connection.scheduler import Scheduler
from muster._display.console import printable
from muster._display.table import Listing, Row
from muster._units import format_size
from muster.v1.cluster_service_pb2 import ReportStorageRequest, ReportStorageResponse


class _Size(int):
    """Shown with a unit, and in bytes in a DataFrame."""

    def __str__(self) -> str:
        return format_size(self)


@dataclass(frozen=True)
class UserStorage:
    """What several of a user's jobs and data sets share is counted once."""

    user: str
    dataset_bytes: int
    job_bytes: int  # Code, inputs, outputs, saves and checkpoints.
    log_bytes: int  # Logs and metrics.

    @property
    def total_bytes(self) -> int:
        return self.dataset_bytes + self.job_bytes + self.log_bytes

    def _row(self) -> Row:
        return {
            "user": self.user,
            "datasets": _Size(self.dataset_bytes),
            "jobs": _Size(self.job_bytes),
            "logs": _Size(self.log_bytes),
            "total": _Size(self.total_bytes),
        }


@dataclass(frozen=True)
class StoredItem:
    """A job, an array with its elements, or a version of a data set."""

    job: int | None  # None for a data set, whose name is like "birds@2".
    name: str
    owner: str
    size_bytes: int

    def _row(self) -> Row:
        size = _Size(self.size_bytes)
        return {"job": self.job, "name": self.name, "owner": self.owner, "size": size}


@dataclass(frozen=True)
class Storage:
    """Two tables with the largest first, each with `to_pandas()`, and the cluster's totals."""

    users: Listing[UserStorage]
    largest: Listing[StoredItem]
    stored_bytes: int
    free_bytes: int  # Of the scheduler's disk.
    bucket_url: str  # Empty if the files are on that disk.

    def __repr__(self) -> str:
        place = f" in {printable(self.bucket_url)}" if self.bucket_url else ""
        totals = (
            f"The cluster stores {format_size(self.stored_bytes)}{place}. "
            f"The scheduler's disk has {format_size(self.free_bytes)} free."
        )
        return "\n\n".join([totals, *(repr(rows) for rows in (self.users, self.largest) if rows)])


def report_storage(scheduler: Scheduler) -> Storage:
    reply: ReportStorageResponse
    reply = scheduler.call(scheduler.cluster.ReportStorage, ReportStorageRequest())
    return Storage(
        users=Listing(
            UserStorage(user.name, user.dataset_bytes, user.job_bytes, user.log_bytes)
            for user in reply.users
        ),
        largest=Listing(
            StoredItem(item.job or None, item.name, item.owner, item.size_bytes)
            for item in reply.largest
        ),
        stored_bytes=reply.stored_bytes,
        free_bytes=reply.free_bytes,
        bucket_url=reply.bucket_url,
    )
