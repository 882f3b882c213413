"""A submitted job, and what can be done with it."""

from __future__ import annotations

import os
import shlex
import time
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from muster._connection.scheduler import SHORTEST_WAIT_S, DeadlinePassedError, Scheduler
from muster._cost import Cost, cost_of
from muster._display.console import note, printable
from muster._display.table import Amount, Listing, Row, html_table
from muster._errors import InvalidRequestError, JobFailedError, NotFoundError, WaitTimeoutError
from muster._experiments import Comparison, compare
from muster._files.download import download, remote_path
from muster._follower import Follower, describe_ending, state_name
from muster._job_ids import JobReference
from muster._job_lookup import find_job
from muster._logs import LogReader
from muster._metrics import Metrics, read_metrics, read_params
from muster._runs import Run, find_run, list_runs
from muster._schedule import Schedule, schedule_of
from muster._stacks import describe_stacks
from muster._submit.change import draft_change
from muster._submit.options import Command, JobOptions
from muster._submit.rerun import draft_like
from muster._submit.submission import Folder, submit
from muster._submit.values import assign, at, check_keys, seconds_to_wait
from muster._units import Duration
from muster.v1 import job_pb2
from muster.v1 import job_service_pb2 as api
from muster.v1.cluster_service_pb2 import RemoveJobsRequest
from muster.v1.experiment_service_pb2 import CompareJobsRequest
from muster.v1.file_pb2 import FILE_KIND_DIRECTORY

if TYPE_CHECKING:
    from typing import Self, Unpack

State = Literal["QUEUED", "STARTING", "RUNNING", "STOPPING", "SUCCEEDED", "FAILED", "CANCELLED"]

_FEWEST_POINTS = 5


class Job:
    """A job as it was last seen. `refresh`, `wait` and the calls that alter it update it.

    `message` has all that the scheduler told, as a `muster.v1.job_pb2.Job`.
    """

    def __init__(self, scheduler: Scheduler, message: job_pb2.Job) -> None:
        self._scheduler = scheduler
        self._service = scheduler.jobs
        self.message = message

    @property
    def id(self) -> int:
        return self.message.id

    @property
    def name(self) -> str:
        return self.message.name

    @property
    def experiment(self) -> str:
        return self.message.experiment

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(self.message.spec.tags)

    @property
    def note(self) -> str:
        return self.message.spec.note

    @property
    def pinned(self) -> bool:
        """Whether its files and logs are kept, however old it gets."""
        return self.message.spec.pin

    @property
    def wandb_url(self) -> str | None:
        """The page of the Weights & Biases run that it last started."""
        return self.message.wandb_url or None

    @property
    def schedule(self) -> Schedule | None:
        """None unless it was submitted with `every`."""
        return schedule_of(self.message)

    @property
    def scheduled_by(self) -> int | None:
        """The id of the schedule that submitted it."""
        return self.message.spec.scheduled_by or None

    @property
    def state(self) -> State:
        return cast(State, state_name(self.message))

    @property
    def reason(self) -> str:
        """Why it waits, stalls, stops or ended, in words."""
        return self.message.reason

    @property
    def reason_code(self) -> str | None:
        """The same for programs, such as "TIME_LIMIT"."""
        code = self.message.reason_code
        return job_pb2.Reason.Name(code).removeprefix("REASON_") if code else None

    @property
    def exit_code(self) -> int | None:
        """As a shell would have it. None until the end, and for a cancelled job."""
        return self.message.exit_code if self.message.HasField("exit_code") else None

    @property
    def ended(self) -> bool:
        return self.message.HasField("end_time")

    @property
    def run_time(self) -> timedelta | None:
        """How long its attempts have run. None until one has started."""
        now = datetime.now(timezone.utc)
        spans = [
            (each.end_time.ToDatetime(timezone.utc) if each.HasField("end_time") else now)
            - each.start_time.ToDatetime(timezone.utc)
            for each in self.message.attempts
            if each.HasField("start_time")
        ]
        return sum(spans, timedelta()) if spans else None

    @property
    def cost(self) -> Cost | None:
        """None unless it has run on a pool with a price, or waits and could."""
        return cost_of(self.message)

    def refresh(self) -> Self:
        return self._update(self._service.GetJob, api.GetJobRequest(id=self.id))

    def wait(
        self, show_output: bool = False, *, timeout: Duration | None = None, check: bool = False
    ) -> Self:
        """Waits for the end, through retries and restarts of the scheduler, and returns the job.

        `show_output` prints all that it writes, from its first attempt on. A job that fails or is
        cancelled is returned too, unless `check` is set. Interrupting the wait leaves it running.

        Raises:
            WaitTimeoutError: It has not ended within `timeout`.
            JobFailedError: With `check`, it did not succeed.
            InvalidRequestError: It is a schedule that has not been cancelled.
        """
        patience_s = seconds_to_wait(timeout)
        follower = Follower(self._scheduler, time.monotonic() + max(patience_s, SHORTEST_WAIT_S))
        try:
            if self.schedule:
                self._check_schedule_has_ended(follower)
            self.message = follower.show(self.message) if show_output else follower.watch(self.id)
        except DeadlinePassedError:
            raise WaitTimeoutError(
                f"job {self.id} has not ended after {patience_s:g} s, and goes on; "
                "wait again, or cancel it"
            ) from None
        if check and self.state != "SUCCEEDED":
            ending = printable(describe_ending(self.message))
            raise JobFailedError(f"{ending} Its why() and logs() tell more.")
        return self

    def cancel(self, comment: str = "") -> Self:
        """Starts to stop the job. `wait` returns once it has stopped."""
        request = api.CancelJobRequest(id=self.id, comment=comment)
        return self._update(self._service.CancelJob, request)

    def hold(self, *, now: bool = False) -> Self:
        """Keeps it from starting, or starting again. `now` also stops it if it runs."""
        return self._update(self._service.HoldJob, api.HoldJobRequest(id=self.id, stop=now))

    def release(self) -> Self:
        return self._update(self._service.ReleaseJob, api.ReleaseJobRequest(id=self.id))

    def change(
        self, *, untag: str | Iterable[str] | None = None, **options: Unpack[JobOptions]
    ) -> Self:
        """Changes what a queued job asks for, or a running one's `time_limit`.

        It keeps its id and its place in line. The `name`, `note`, `pin` and tags of any job can be
        changed at any time: `tag` adds tags, and `untag` takes them off.
        """
        request = draft_change(self._scheduler, self.id, options, untag)
        return self._update(self._service.UpdateJob, request)

    def remove(self) -> int:
        """Deletes an ended job's files, logs and metrics for good, and returns the bytes freed.

        Its record stays, and so does what other jobs and data sets use. An array or a sweep stands
        for all of its elements.
        """
        request = RemoveJobsRequest(ids=[self.id])
        return int(self._scheduler.call(self._scheduler.cluster.RemoveJobs, request).freed_bytes)

    def why(self) -> str:
        """Why it waits or ended, and what may help, in a few lines to print.

        It watches a running job's ranks for some seconds, and names one that the others wait for.
        """
        request = api.ExplainJobRequest(id=self.id, watch_ranks=True)
        reply: api.ExplainJobResponse = self._scheduler.call(self._service.ExplainJob, request)
        lines = [f"Job {self.id}: {reply.summary}.", *reply.history, *reply.details]
        if reply.last_lines:
            lines.append(f"The last lines of rank {reply.rank}:")
            lines += (
                f"  {line}" for line in reply.last_lines.decode(errors="replace").splitlines()
            )
        if reply.remedy:
            lines.append(f"Try: {reply.remedy}")
        return "\n".join(map(printable, lines))

    def stacks(self, *, all_threads: bool = False) -> str:
        """The stack of each rank, with equal ones grouped, to print. The job runs on.

        A job that does not run gives those that were taken at its last stall or limit.
        `all_threads` adds the ranks' other threads, and the processes that they started.
        """
        reply = self._scheduler.call(self._service.GetStacks, api.GetStacksRequest(id=self.id))
        return describe_stacks(self.id, reply, all_threads)

    def logs(
        self,
        *,
        rank: int | None = None,
        attempt: int | None = None,
        tail: int | None = None,
        timestamps: bool = False,
    ) -> str:
        """What the latest attempt has written so far. Several ranks' lines begin with `[RANK]`.

        `tail` gives only that many of each rank's last lines. `timestamps` begins each line with
        the local time at which it was written.
        """
        request = api.StreamLogsRequest(
            id=self.id, rank=rank, attempt=attempt, timestamps=timestamps
        )
        if tail is not None:
            with at("tail"):
                assign(request, "tail_lines", tail)
        pieces: list[str] = []
        reader = LogReader(request, pieces.append)
        self._scheduler.read(self._service.StreamLogs, request, reader.read)
        return "".join(pieces)

    def metrics(
        self,
        *names: str,
        points: int | None = None,
        usage: bool = False,
        attempt: int | None = None,
        run: Run | str | None = None,
    ) -> Metrics:
        """What it has reported so far: a dict from each name to its list of `{step, value}`.

        `points` thins each curve to that many, and keeps its spikes. `usage` gives the curves of
        its CPUs, memory and GPUs instead. `attempt` gives all that one attempt reported, and `run`
        what one of its `runs()` did. The result's `to_pandas()` is a DataFrame.
        """
        request = api.ReadMetricsRequest(
            id=self.id, names=names, max_points=points, usage=usage, attempt=attempt
        )
        if run is not None:
            request.run = find_run(self._scheduler, self.id, run).id
        return self._scheduler.read(self._service.ReadMetrics, request, read_metrics)

    def runs(self) -> Listing[Run]:
        """The runs that its script has started through MLflow, in the order in which they began."""
        return list_runs(self._scheduler, self.id)

    def params(self) -> dict[str, Any]:
        """The parameters that it was given, and over them those that it reported."""
        request = api.ReadMetricsRequest(id=self.id, max_points=_FEWEST_POINTS)
        return self._scheduler.read(self._service.ReadMetrics, request, read_params)

    def files(self, *, attempt: int | None = None) -> dict[str, int]:
        """The size of each file that `download` would fetch, by its path."""
        request = api.ListOutputsRequest(id=self.id, attempt=attempt)
        return {
            os.fsdecode(entry.path): entry.size_bytes
            for page in self._scheduler.pages(self._service.ListOutputs, request)
            for entry in page.entries
            if entry.kind != FILE_KIND_DIRECTORY
        }

    def download(
        self,
        path: str | os.PathLike[str] = "",
        to: str | os.PathLike[str] | None = None,
        *,
        attempt: int | None = None,
        checkpoint: bool = False,
        code: bool = False,
        run: Run | str | None = None,
    ) -> Path:
        """Fetches its outputs, or one `path` of them, by default into ./job-ID.

        Returns where that is now. A job that has not ended gives its last save. `checkpoint` takes
        its last checkpoint instead, and `code` its snapshot. With `run`, the `path` starts from the
        folder of that one of its `runs()`. Files of the same name are replaced.
        """
        if run is not None:
            found = find_run(self._scheduler, self.id, run)
            if not found.folder:
                raise NotFoundError(f"the run {found.name!r} of job {self.id} has logged no files")
            path = Path(found.folder, path)
        folder = Path(f"job-{self.id}" if to is None else to).expanduser()
        if self.message.incomplete and not (attempt or checkpoint or code):
            note("A node was lost, so its last files may be missing.")
        request = api.ReadOutputsRequest(
            id=self.id, path=remote_path(path), attempt=attempt, checkpoint=checkpoint, code=code
        )
        try:
            return download(self._scheduler, self._service.ReadOutputs, request, folder)
        except NotFoundError:
            # People also name an output as the job saw it: ./outputs/model.pt.
            first, _, request.path = request.path.partition(b"/")
            if first != b"outputs" or checkpoint or code:
                raise
        return download(self._scheduler, self._service.ReadOutputs, request, folder)

    def rerun(
        self,
        command: Command | None = None,
        *,
        resume: bool | str = False,
        folder: Folder = None,
        **options: Unpack[JobOptions],
    ) -> Job:
        """Submits a job with this one's code, inputs and options, but for those given here.

        `resume` starts from this job's saved files and last checkpoint, or from the checkpoint that
        it names. `folder` takes a new snapshot of that folder. A command that begins with a dash
        is added to the old one.
        """
        check_keys(options, JobOptions.__optional_keys__ - {"in_place"})
        draft = draft_like(self._scheduler, self.id, resume, {"command": command, **options})
        draft.in_place = folder is not None and bool(draft.spec.in_place_directory)
        return wrap(self._scheduler, submit(self._scheduler, draft, folder))

    def _check_schedule_has_ended(self, follower: Follower) -> None:
        self.message = follower.watch(self.id, lambda _: True)
        if not self.ended:
            last = self.message.schedule.last_job
            remedy = (
                f"wait for its latest job with client.job({last}).wait()"
                if last
                else "it has submitted no job yet, but its rerun() submits one now"
            )
            raise InvalidRequestError(
                f"job {self.id} is a schedule, which never runs itself and ends only with "
                f"cancel(); {remedy}"
            )

    def _update(self, method: Any, request: object) -> Self:
        self.message = self._scheduler.call(method, request).job
        return self

    def _row(self) -> Row:
        return {
            "id": self.id,
            "name": self.name,
            "experiment": self.experiment,
            "state": self.state,
            "gpus": self._describe_gpus(),
            "time": self.run_time,
            "submitted": self.message.submit_time.ToDatetime(timezone.utc),
            "reason": "" if self.state == "SUCCEEDED" else self.reason,
            **({"tags": ", ".join(self.tags)} if self.tags else {}),
        }

    def _describe_gpus(self) -> float | str:
        """For an elastic job "2-8", and "4 of 2-8" while it runs."""
        spec, attempts = self.message.spec, self.message.attempts
        if not spec.max_gpus:
            return spec.gpus
        limits = f"{spec.gpus:g}-{spec.max_gpus}"
        if not attempts or attempts[-1].HasField("end_time"):
            return limits
        return f"{sum(len(task.gpus) for task in attempts[-1].tasks)} of {limits}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Job) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> object:
        return self._scheduler.endpoint.address, self.id

    def __repr__(self) -> str:
        reason = f": {self.reason}" if self.reason and self.state != "SUCCEEDED" else ""
        return printable(f"<{type(self).__name__} {self.id} {self.name} {self.state}{reason}>")

    def _repr_html_(self) -> str:
        spent = Amount(self.cost.spent) if self.cost else None
        row = {**self._row(), "spent": spent, "command": shlex.join(self.message.spec.command)}
        row["note"] = self.note
        return html_table([{key: value for key, value in row.items() if value not in ("", None)}])


class Sweep(Job):
    """A search over a job's parameters. Its `download` takes the best trial's outputs."""

    def trials(self) -> Comparison:
        """Those that have come to their turn, best first."""
        request = CompareJobsRequest(ids=[self.id])
        return compare(self._scheduler, request, lambda trial: Job(self._scheduler, trial)).ranked()

    def best(self) -> Job:
        """The trial with the best result so far.

        Raises:
            NotFoundError: None has a finite result, other than those that failed.
        """
        progress = self.refresh().message.elements
        if not progress.HasField("best_id"):
            raise NotFoundError(
                f"sweep {self.id} has no best trial: none that did not fail has reported a finite "
                f"{self.message.spec.sweep.metric!r}; see its trials()"
            )
        return get_job(self._scheduler, progress.best_id)


def wrap(scheduler: Scheduler, message: job_pb2.Job) -> Job:
    is_sweep = message.HasField("elements") and message.spec.HasField("sweep")
    return (Sweep if is_sweep else Job)(scheduler, message)


def get_job(scheduler: Scheduler, job: JobReference) -> Job:
    return wrap(scheduler, find_job(scheduler, job))
