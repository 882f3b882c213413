"""Many jobs side by side."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any

from muster._connection.scheduler import Scheduler
from muster._display.console import list_some
from muster._display.table import Listing, Row
from muster._errors import NotFoundError
from muster._metrics import decode_params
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
class Summary:
    """A job with its parameters, and the last value of each metric."""

    job: "Job"
    params: dict[str, Any]
    metrics: dict[str, float]

    def _row(self) -> Row:
        job = self.job
        return {"id": job.id, "name": job.name, "state": job.state, "time": job.run_time}


class Comparison(Listing[Summary]):
    """A Summary for each job. It shows as a table with a column for each parameter and metric."""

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
        rows = [dict(each._row()) for each in self]

        def add_columns(prefix: str, values: list[dict[str, Any]], taken: set[str]) -> None:
            for name in sorted({name for each in values for name in each}):
                column = prefix + name if name in rows[0] or name in taken else name
                for row, each in zip(rows, values, strict=True):
                    row[column] = each.get(name)

        # Of two columns that would share a name, the parameter's gives way.
        metric_names = {name for each in self for name in each.metrics}
        add_columns("params.", [each.params for each in self], metric_names)
        add_columns("metrics.", [each.metrics for each in self], set())
        return list(rows)


def list_experiments(scheduler: Scheduler) -> Listing[Experiment]:
    pages = scheduler.pages(scheduler.experiments.ListExperiments, api.ListExperimentsRequest())
    return Listing(_experiment(each) for page in pages for each in page.experiments)


def compare(
    scheduler: Scheduler, request: api.CompareJobsRequest, wrap: Callable[[job_pb2.Job], "Job"]
) -> Comparison:
    def summarize(reply: api.CompareJobsResponse) -> Summary:
        metrics = {name: reply.metrics[name].last for name in sorted(reply.metrics)}
        return Summary(wrap(reply.job), decode_params(reply.params), metrics)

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
