"""Follows a job to its end, through its attempts and through restarts of the scheduler."""

import sys
from collections.abc import Callable, Iterator

from muster._connection.scheduler import Scheduler
from muster._display.console import list_some, note
from muster._errors import MusterError
from muster._logs import LogReader
from muster.v1.job_pb2 import Attempt, Job, JobState
from muster.v1.job_service_pb2 import StreamLogsRequest, WatchJobRequest, WatchJobResponse


class Follower:
    """Its methods raise DeadlinePassedError at `deadline`, which is a time.monotonic()."""

    def __init__(self, scheduler: Scheduler, deadline: float) -> None:
        self._scheduler = scheduler
        self._deadline = deadline

    def watch(self, job_id: int, is_enough: Callable[[Job], bool] = lambda _: False) -> Job:
        """Returns the job once it has ended, or sooner if that `is_enough`."""

        def first_enough(updates: Iterator[WatchJobResponse]) -> Job:
            for update in updates:
                if update.job.HasField("end_time") or is_enough(update.job):
                    return update.job
            raise MusterError(f"the scheduler stopped reporting on job {job_id}; wait again")

        method, request = self._scheduler.jobs.WatchJob, WatchJobRequest(id=job_id)
        return self._scheduler.follow(method, request, first_enough, self._deadline)

    def show(self, job: Job) -> Job:
        """Prints all that the job writes, and returns it as it ended."""
        job = self._show_elements(job) if job.HasField("elements") else self._show_attempts(job.id)
        note(describe_ending(job))
        return job

    def _show_elements(self, array: Job) -> Job:
        for element_id in range(array.id + 1, array.id + array.elements.size + 1):
            if element_id > array.elements.last_started_id:
                array = self.watch(array.id, lambda _: True)
            # A cancelled array may have a hundred thousand that never ran.
            if array.HasField("end_time") and element_id > array.elements.last_started_id:
                break
            element = self._show_attempts(element_id)
            if element.attempts:
                note(describe_ending(element))
        return self.watch(array.id)

    def _show_attempts(self, job_id: int) -> Job:
        number = 1
        while len((job := self._await_start(job_id, number)).attempts) >= number:
            note(_describe_start(job, job.attempts[number - 1]))
            request = StreamLogsRequest(
                id=job_id, attempt=number, follow=True, prefer_whole_lines=True
            )
            reader = LogReader(request, _print)
            method = self._scheduler.jobs.StreamLogs
            self._scheduler.follow(method, request, reader.read, self._deadline)

            job = self._await_end(job_id, number)
            attempt = job.attempts[number - 1]
            for task in attempt.tasks:
                for text in task.notes:
                    note(f"{task.node}: {text}")
            if job.HasField("end_time") and len(job.attempts) == number:
                break
            note(f"Attempt {number} of job {job_id} ended: {attempt.reason}.")
            number += 1
        return job

    def _await_start(self, job_id: int, number: int) -> Job:
        last_reason = ""

        def has_started(job: Job) -> bool:
            nonlocal last_reason
            if len(job.attempts) < number and job.reason not in ("", last_reason):
                note(f"Job {job_id} is queued: {job.reason}.")
                last_reason = job.reason
            return len(job.attempts) >= number

        return self.watch(job_id, has_started)

    def _await_end(self, job_id: int, number: int) -> Job:
        return self.watch(job_id, lambda job: job.attempts[number - 1].HasField("end_time"))


def state_name(job: Job) -> str:
    return JobState.Name(job.state).removeprefix("JOB_STATE_")


def describe_ending(job: Job) -> str:
    cause = "" if job.state == JobState.JOB_STATE_SUCCEEDED else f": {job.reason}"
    return f"Job {job.id} {state_name(job)}{cause}."


def _describe_start(job: Job, attempt: Attempt) -> str:
    text = f"Job {job.id} starts {'again ' if attempt.number > 1 else ''}on "
    text += list_some([task.node for task in attempt.tasks], limit=4)
    if attempt.HasField("resumed_from"):
        text += f", from the checkpoint {attempt.resumed_from.name}"
    elif attempt.HasField("restored"):
        text += ", with its saved files"
    return text + "."


def _print(text: str) -> None:
    # Output that is redirected on Windows has a code page, which lacks most characters.
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), end="", flush=True)
