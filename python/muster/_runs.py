"""The runs that a job's script has started through MLflow."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from muster._connection.scheduler import Scheduler
from muster._display.table import Listing, Row, with_results
from muster._errors import NotFoundError
from muster._metrics import decode_params, last_values
from muster.v1.experiment_service_pb2 import ListRunsRequest, ListRunsResponse

# Runs of one experiment share the start of their ids, so the end is shown.
_SHOWN_DIGITS = 8


@dataclass(frozen=True)
class Run:
    """One run, with its own parameters and the last value of each of its metrics."""

    id: str
    name: str
    parent: str | None  # The id of the run that it is nested in.
    status: str  # RUNNING, FINISHED, FAILED or KILLED.
    attempt: int
    rank: int
    folder: str | None  # Among the job's outputs, where "." is the top.
    params: dict[str, Any]
    metrics: dict[str, float]

    def _row(self) -> Row:
        return {
            "run": self.id[-_SHOWN_DIGITS:],
            "name": self.name,
            "parent": self.parent and self.parent[-_SHOWN_DIGITS:],
            "status": self.status,
            "rank": self.rank,
            "folder": self.folder,
        }


class _Runs(Listing[Run]):
    def _rows(self) -> list[Row]:
        params, metrics = [run.params for run in self], [run.metrics for run in self]
        return with_results(super()._rows(), params, metrics)


def list_runs(scheduler: Scheduler, job_id: int) -> Listing[Run]:
    def collect(replies: Iterator[ListRunsResponse]) -> Listing[Run]:
        return _Runs(
            Run(
                id=run.id,
                name=run.name,
                parent=run.parent or None,
                status=run.status,
                attempt=run.attempt,
                rank=run.rank,
                folder=run.folder or None,
                params=decode_params(run.params),
                metrics=last_values(run.metrics),
            )
            for run in (reply.run for reply in replies)
        )

    return scheduler.read(scheduler.experiments.ListRuns, ListRunsRequest(job=job_id), collect)


def find_run(scheduler: Scheduler, job_id: int, wanted: Run | str) -> Run:
    """Takes a Run, a name, or an id or its end. Returns the run as it is now."""
    text = wanted.id if isinstance(wanted, Run) else wanted
    found = [
        run
        for run in list_runs(scheduler, job_id)
        if text in (run.name, run.id) or (len(text) >= _SHOWN_DIGITS and run.id.endswith(text))
    ]
    if len(found) != 1:
        problem = "several runs named" if found else "no run"
        raise NotFoundError(f"job {job_id} has {problem} {text!r}; give one of its runs()")
    return found[0]
