"""What jobs held and cost, and what pools paid for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timezone

from muster._connection.scheduler import Scheduler
from muster._display.table import Amount, Listing, Row
from muster._submit.values import assign, at
from muster._units import Duration, parse_duration
from muster.v1.cluster_service_pb2 import ReportUsageRequest, ReportUsageResponse

PastTime = Duration | date
"""How long ago, or a date or a datetime, also as ISO text."""

_PERIODS = ("day", "week", "month")


@dataclass(frozen=True)
class JobUsage:
    """What some jobs held, in all their attempts. What the report is not `by` is empty."""

    period: str
    user: str
    queue: str
    experiment: str
    jobs: int
    gpu_hours: float
    cpu_hours: float
    cost: float
    _by: tuple[str, ...] = field(default=(), repr=False, compare=False)

    def _row(self) -> Row:
        return {
            **{key: getattr(self, key) for key in self._by},
            "jobs": self.jobs,
            "gpu_hours": Amount(self.gpu_hours),
            "cpu_hours": Amount(self.cpu_hours),
            "cost": Amount(self.cost),
        }


@dataclass(frozen=True)
class PoolUsage:
    """What a pool paid for its machines. The idle part is what no job held."""

    period: str
    pool: str
    node_hours: float
    cost: float
    idle_gpu_hours: float
    idle_cost: float

    def _row(self) -> Row:
        return {
            **({"period": self.period} if self.period else {}),
            "pool": self.pool,
            "node_hours": Amount(self.node_hours),
            "cost": Amount(self.cost),
            "idle_gpu_hours": Amount(self.idle_gpu_hours),
            "idle_cost": Amount(self.idle_cost),
        }


@dataclass(frozen=True)
class Usage:
    """Two tables, each with `to_pandas()`. The jobs' cost is a part of the pools'."""

    jobs: Listing[JobUsage]
    pools: Listing[PoolUsage]

    def __repr__(self) -> str:
        return "\n\n".join(repr(rows) for rows in (self.jobs, self.pools) if rows) or "<no usage>"

    def _repr_html_(self) -> str | None:
        return "".join(rows._repr_html_() or "" for rows in (self.jobs, self.pools)) or None


def report_usage(
    scheduler: Scheduler,
    by: str | Iterable[str],
    since: PastTime | None,
    until: PastTime | None,
    **filters: str | None,
) -> Usage:
    request = ReportUsageRequest()
    with at("by"):
        request.by.extend(by.replace(",", " ").split() if isinstance(by, str) else by)
    for key, stamp, value in ("since", "start_time", since), ("until", "end_time", until):
        if value is not None:
            with at(key):
                getattr(request, stamp).FromDatetime(_past_time(value))
    for key, name in filters.items():
        if name is not None:
            with at(key):
                assign(request, key, name)

    reply: ReportUsageResponse = scheduler.call(scheduler.cluster.ReportUsage, request)
    columns = tuple("period" if key in _PERIODS else key for key in request.by)
    return Usage(
        Listing(_job_usage(row, columns) for row in reply.jobs),
        Listing(map(_pool_usage, reply.pools)),
    )


def _past_time(value: PastTime) -> datetime:
    """A date begins by UTC, as the report's periods do. A time without a zone is local."""
    if isinstance(value, datetime):
        return value.astimezone(timezone.utc)
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=timezone.utc)
    try:
        if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d(-\d\d)?", value):
            return _past_time(date.fromisoformat(f"{value}-01"[:10]))
        if isinstance(value, str) and re.match(r"\d{4}-", value):
            return _past_time(datetime.fromisoformat(value.replace("Z", "+00:00")))
        return datetime.now(timezone.utc) - parse_duration(value)
    except ValueError:
        raise ValueError(
            f"{value!r:.80} is no time; write it like 30d, 2030-01-31 or 2030-01-31T18:00:00"
        ) from None


def _job_usage(row: ReportUsageResponse.JobUsage, by: tuple[str, ...]) -> JobUsage:
    return JobUsage(
        period=row.period,
        user=row.user,
        queue=row.queue,
        experiment=row.experiment,
        jobs=row.jobs,
        gpu_hours=row.gpu_hours,
        cpu_hours=row.cpu_hours,
        cost=row.cost,
        _by=by,
    )


def _pool_usage(row: ReportUsageResponse.PoolUsage) -> PoolUsage:
    return PoolUsage(
        period=row.period,
        pool=row.pool,
        node_hours=row.node_hours,
        cost=row.cost,
        idle_gpu_hours=row.idle_gpu_hours,
        idle_cost=row.idle_cost,
    )
