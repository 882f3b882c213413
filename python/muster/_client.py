"""The way in: a connection to a cluster."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, get_args

from muster._connection.scheduler import Scheduler
from muster._connection.settings import resolve_endpoint
from muster._connection.sign_in import sign_in
from muster._datasets import Datasets
from muster._diff import Diff, diff_jobs
from muster._display.table import Listing
from muster._errors import InvalidRequestError
from muster._experiments import Comparison, Experiment, compare, list_experiments, read_goal
from muster._job import Job, State, Sweep, get_job, wrap
from muster._job_ids import JobReference
from muster._job_lookup import job_id
from muster._pools import Pools
from muster._submit.draft import Draft
from muster._submit.environment import set_python
from muster._submit.options import Command, JobOptions, RankBy, StepOptions, SweepOptions
from muster._submit.pipeline import submit_pipeline
from muster._submit.submission import Folder, submit
from muster._submit.values import as_text, at, check_keys, one_or_many
from muster._usage import PastTime, Usage, report_usage
from muster.v1 import job_pb2
from muster.v1.experiment_service_pb2 import CompareJobsRequest
from muster.v1.job_service_pb2 import ListJobsRequest

if TYPE_CHECKING:
    from typing import Self, Unpack

    from muster._storage import Storage


class Client:
    """A connection to a scheduler, which threads may share.

    What is left out comes from MUSTER_ADDRESS, MUSTER_TOKEN and MUSTER_CA_FILE, and then from the
    saved cluster that `cluster` or MUSTER_CLUSTER names, or else the current one. `settings` names
    another client.json, which then takes the place of both. Calls wait up to 30 s for a scheduler
    that restarts. With a standby, the address is a list: "head1:7411,head2:7411".

    Raises:
        SettingsError: The address, token or CA file is missing or unusable.
        UnavailableError: The scheduler cannot be reached.
        AuthenticationError: It refuses the token.
    """

    def __init__(
        self,
        settings: str | os.PathLike[str] | None = None,
        *,
        cluster: str | None = None,
        address: str | None = None,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        self._scheduler = Scheduler(resolve_endpoint(address, token, ca_file, settings, cluster))
        self._scheduler.check()
        self._wrap = functools.partial(wrap, self._scheduler)
        self.data = Datasets(self._scheduler)
        self.pools = Pools(self._scheduler)

    def submit(
        self, command: Command, *, folder: Folder = ".", **options: Unpack[JobOptions]
    ) -> Job:
        """Sends a snapshot of `folder`, or no code for None, and returns the job without waiting.

            client.submit(["python", "train.py", "--lr", "{lr}"], params={"lr": 0.01},
                          gpus=1, time_limit="2h", input={"data": "birds"})

        The options are those of `muster submit`, with `_` for `-`. `muster submit --help` has all.

        Raises:
            InvalidRequestError: An option or a folder is unusable, or the job could never run.
            PermissionDeniedError: You do not belong to the queue.
            LimitError: You have as many jobs, or as much stored, as a user may, or the
                scheduler's disk has no room for the files.
        """
        check_keys(options, JobOptions.__optional_keys__)
        return self._wrap(self._submit(command, folder, options))

    def sweep(
        self, command: Command, *, folder: Folder = ".", **options: Unpack[SweepOptions]
    ) -> Sweep:
        """Submits a search, which the scheduler runs, and returns it without waiting.

            client.sweep("python train.py --lr {lr}", maximize="accuracy", max_trials=20,
                         parameters={"lr": {"min": 1e-4, "max": 0.1, "log": True}})

        It takes the options of `submit`, and the keys of a sweep file: maximize or minimize,
        rank_by, parameters, search, max_trials, max_concurrent, max_time, early_stopping and seed.
        """
        check_keys(options, SweepOptions.__optional_keys__)
        if not (options.get("maximize") or options.get("minimize")):
            raise InvalidRequestError("a sweep needs a goal; give maximize= or minimize= a metric")
        return Sweep(self._scheduler, self._submit(command, folder, options))

    def pipeline(
        self,
        jobs: Mapping[str, StepOptions],
        *,
        folder: Folder = ".",
        **defaults: Unpack[JobOptions],
    ) -> dict[str, Job]:
        """Submits jobs that name each other, all or none, and returns them by name.

            client.pipeline({
                "prepare": {"command": "python prepare.py"},
                "train": {"command": "python train.py", "input": {"data": "job:prepare"}},
            }, experiment="birds")

        They share one snapshot and the `defaults`. One with a goal and `parameters` is a sweep.
        """
        check_keys(defaults, JobOptions.__optional_keys__)
        submitted = submit_pipeline(self._scheduler, jobs, defaults, folder)
        return {name: self._wrap(message) for name, message in submitted.items()}

    def job(self, job: JobReference) -> Job:
        """The job with this id, as it is now. For a sweep it is a Sweep.

        "last" is your newest job. A name is that of one of your jobs: the one that has not ended,
        or else the newest. Every call that takes an id takes these too.
        """
        return get_job(self._scheduler, job)

    def jobs(
        self,
        *,
        state: State | Iterable[State] = (),
        experiment: str = "",
        tag: str | Iterable[str] = (),
        array: JobReference | None = None,
        limit: int | None = 100,
    ) -> Listing[Job]:
        """Jobs, newest first, also those that have ended. `array` lists an array's elements.

        With several tags, a job must have all of them.
        """
        request = ListJobsRequest(
            states=map(_state, [state] if isinstance(state, str) else state),
            experiment=experiment,
            array=None if array is None else job_id(self._scheduler, array),
            # An array's page is of ids, of which few may match.
            page_size=limit if array is None else None,
        )
        with at("tag"):
            request.tags.extend(map(as_text, one_or_many(tag or ())))
        pages = self._scheduler.pages(self._scheduler.jobs.ListJobs, request)
        messages = (message for page in pages for message in page.jobs)
        return Listing(map(self._wrap, itertools.islice(messages, limit or None)))

    def experiments(self) -> Listing[Experiment]:
        return list_experiments(self._scheduler)

    def compare(
        self,
        *jobs: JobReference | Iterable[JobReference],
        experiment: str = "",
        maximize: str | None = None,
        minimize: str | None = None,
        rank_by: RankBy | None = None,
        sort: str | None = None,
        descending: bool = False,
    ) -> Comparison:
        """A row for each job, with its parameters and the last value of each metric.

        An array or a sweep stands for its elements. `maximize` or `minimize` names the metric that
        ranks them, by its last value or with `rank_by="best"` by its best. With such a goal, or for
        one sweep, the best job comes first. `sort` is id, name, state, time, a metric or a
        parameter.
        """
        if not jobs and not experiment:
            raise InvalidRequestError("there is nothing to compare; give jobs, or experiment=")
        ids = [job_id(self._scheduler, job) for some in jobs for job in one_or_many(some)]
        goal = read_goal(maximize, minimize, rank_by)
        if not ids and not experiment:
            return Comparison()
        request = CompareJobsRequest(ids=ids, experiment=experiment, goal=goal)
        rows = compare(self._scheduler, request, self._wrap)
        if goal or (len(ids) == 1 and all(row.job.message.trial for row in rows)):
            rows = rows.ranked()
        return rows.sorted_by(sort or "id", descending=descending) if sort or descending else rows

    def diff(self, a: JobReference, b: JobReference) -> Diff:
        """What differs between two jobs: command, options, parameters, packages, data and code."""
        return diff_jobs(self._scheduler, job_id(self._scheduler, a), job_id(self._scheduler, b))

    def usage(
        self,
        by: str | Iterable[str] = "user",
        *,
        since: PastTime | None = None,
        until: PastTime | None = None,
        user: str | None = None,
        queue: str | None = None,
        experiment: str | None = None,
    ) -> Usage:
        """What jobs held and cost, and what pools paid for.

            client.usage(by=["queue", "month"], since="90d").jobs.to_pandas()

        `by` is any of user, queue and experiment, and one of day, week and month, by UTC. `since`
        and `until` are how long ago, or a date or a time. `user`, `queue` and `experiment` each
        leave out other jobs, and the pools.
        """
        return report_usage(
            self._scheduler, by, since, until, user=user, queue=queue, experiment=experiment
        )

    def storage(self) -> Storage:
        """Who stores what, and the largest jobs and data sets. Only admins see other users'."""
        from muster._storage import report_storage  # Its classes would slow every start.

        return report_storage(self._scheduler)

    def close(self) -> None:
        """Ends the connection, which its Job objects use too. The jobs themselves go on."""
        self._scheduler.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<muster.Client of {self._scheduler.endpoint.address}>"

    def _submit(self, command: Command, folder: Folder, options: JobOptions) -> job_pb2.Job:
        draft = Draft()
        set_python(draft.spec)
        draft.update(self._scheduler, {"command": command, **options})
        return submit(self._scheduler, draft, folder)


def login(
    address: str,
    token: str,
    ca_file: str | os.PathLike[str] | None = None,
    *,
    name: str | None = None,
    replace: bool = False,
) -> Client:
    """Signs in with a token, or with the invitation of a `muster login` line, and returns a client.

    The cluster is saved under `name`, by default its host's, and becomes the current one for
    `Client()` and the `muster` command. It takes the place of another only if `replace` is set.
    """
    saved = sign_in(resolve_endpoint(address, token, ca_file), name, replace=replace)
    return Client(address=str(saved.address), token=saved.token, ca_file=saved.ca_file)


def _state(name: str) -> str:
    if name.upper() not in get_args(State):
        raise InvalidRequestError(f"{name!r} is no state; there are {', '.join(get_args(State))}")
    return f"JOB_STATE_{name.upper()}"
