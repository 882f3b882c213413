"""Many jobs side by side."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any

from muster._connection.scheduler import Scheduler
from muster._display.console import list_some
from muster._display.table import Listing, Row, with_results
from muster._errors import InvalidRequestError, NotFoundError
from muster._metrics import decode_params, last_values
from muster._submit.options import RankBy
from muster._submit.sweep import ranks_by_best
from muster._submit.values import assign, at
from muster.v1 import experiment_service_pb2 as api
from muster.v1 import job_pb2

if TYPE_CHECKING:
    from muster._job import Job


@dataclass(frozen=True)
class Experiment:
    """The jobs that share a name. Arrays and sweeps count by their elements."""

    name: str
    jobs: int
    unfinished: int
    succeeded: int
    failed: int
    cancelled: int
    last_job: int
    last_submit_time: datetime

    def _row(self) -> Row:
        return vars(self)


@dataclass(frozen=True)
class Goal:
    """What makes one job better than another."""

    metric: str
    maximize: bool
    rank_by: RankBy


@dataclass(frozen=True)
class Summary:
    """A job with its parameters, the last value of each metric, and its place among the others."""

    job: "Job"
    params: dict[str, Any]
    metrics: dict[str, float]
    # The best value of each metric for which it is known whether higher is better.
    best: dict[str, float] = field(default_factory=dict, compare=False)
    goal: Goal | None = field(default=None, compare=False)
    result: float | None = field(default=None, compare=False)  # By the goal, if it is finite.
    place: int = field(default=0, compare=False)  # From 1.
    is_best: bool = field(default=False, compare=False)

    def _row(self) -> Row:
        job = self.job
        return {"id": job.id, "name": job.name, "state": job.state, "time": job.run_time}


class Comparison(Listing[Summary]):
    """A Summary for each job. It shows as a table with a column for each parameter and metric."""

    @property
    def goal(self) -> Goal | None:
        """The one that was given, that the jobs' sweeps share, or that a metric's name implies."""
        return self[0].goal if self else None

    def best(self) -> "Job":
        """The job that is best by the goal.

        Raises:
            NotFoundError: There is no goal, or only jobs that failed have a finite result.
        """
        for each in self:
            if each.is_best:
                return each.job
        if not self.goal:
            raise NotFoundError("these jobs share no goal; give compare() maximize= or minimize=")
        raise NotFoundError(
            f"there is no best job: none that did not fail has reported a finite "
            f"{self.goal.metric!r}; check the metric's name"
        )

    def ranked(self) -> "Comparison":
        """Best first."""
        return Comparison(sorted(self, key=lambda each: each.place))

    def sorted_by(self, column: str, *, descending: bool = False) -> "Comparison":
        """NaN and missing values come last either way."""
        rows = self._rows()
        if rows and column not in rows[0]:
            columns = list_some(list(map(repr, rows[0])), limit=30)
            raise NotFoundError(f"there is no column {column!r} to sort by; there are {columns}")
        keys = [_sort_key(row[column]) for row in rows]
        present = [(key, each) for key, each in zip(keys, self, strict=True) if key]
        absent = [each for key, each in zip(keys, self, strict=True) if not key]
        present.sort(key=lambda pair: pair[0], reverse=descending)
        return Comparison([each for _, each in present] + absent)

    def _rows(self) -> list[Row]:
        params, metrics = [each.params for each in self], [each.metrics for each in self]
        rows = with_results(super()._rows(), params, metrics)
        if not self.goal:
            return rows
        name = self.goal.metric
        if all(each.best.get(name) in (None, each.metrics.get(name)) for each in self):
            return rows
        pairs = zip(rows, self, strict=True)
        return [{**row, f"best {name}": each.best.get(name)} for row, each in pairs]


def list_experiments(scheduler: Scheduler) -> Listing[Experiment]:
    pages = scheduler.pages(scheduler.experiments.ListExperiments, api.ListExperimentsRequest())
    return Listing(_experiment(each) for page in pages for each in page.experiments)


def read_goal(
    maximize: str | None, minimize: str | None, rank_by: RankBy | None
) -> api.Goal | None:
    if maximize and minimize:
        raise InvalidRequestError("there can be one goal; give maximize= or minimize=, not both")
    if not (maximize or minimize):
        if rank_by:
            raise InvalidRequestError("rank_by: needs a goal; give maximize= or minimize= a metric")
        return None
    goal = api.Goal(maximize=bool(maximize))
    with at("maximize" if maximize else "minimize"):
        assign(goal, "metric", maximize or minimize)
    with at("rank_by"):
        goal.by_best = ranks_by_best(rank_by or "last")
    return goal


def compare(
    scheduler: Scheduler, request: api.CompareJobsRequest, wrap: Callable[[job_pb2.Job], "Job"]
) -> Comparison:
    def summarize(reply: api.CompareJobsResponse) -> Summary:
        goal = Goal(
            reply.goal.metric, reply.goal.maximize, "best" if reply.goal.by_best else "last"
        )
        return Summary(
            wrap(reply.job),
            decode_params(reply.params),
            last_values(reply.metrics),
            best={
                name: of.best for name, of in sorted(reply.metrics.items()) if of.HasField("best")
            },
            goal=goal if reply.HasField("goal") else None,
            result=reply.result if reply.HasField("result") else None,
            place=reply.place,
            is_best=reply.is_best,
        )

    def collect(replies: Iterator[api.CompareJobsResponse]) -> Comparison:
        return Comparison(map(summarize, replies))

    return scheduler.read(scheduler.experiments.CompareJobs, request, collect)


def _sort_key(value: object) -> tuple[Any, ...]:
    """Empty for what has no place in the order. One parameter may have numbers and text."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ()
    return (0, value) if isinstance(value, int | float | timedelta) else (1, str(value))


def _experiment(message: api.Experiment) -> Experiment:
    return Experiment(
        name=message.name,
        jobs=message.jobs,
        unfinished=message.unfinished,
        succeeded=message.succeeded,
        failed=message.failed,
        cancelled=message.cancelled,
        last_job=message.last_job,
        last_submit_time=message.last_submit_time.ToDatetime(timezone.utc),
    )
