"""Sends the files of drafts, and submits them."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path

from muster._connection.scheduler import Scheduler
from muster._connection.settings import private_paths
from muster._cost import note_cost
from muster._display.console import note
from muster._errors import InvalidRequestError
from muster._files.selection import existing_folder, select_code, select_input
from muster._files.upload import upload_bytes, upload_files
from muster._submit.draft import Draft
from muster._submit.environment import git_state, list_packages
from muster._submit.secrets import send_secrets
from muster.v1 import job_pb2
from muster.v1.job_service_pb2 import SubmitJobRequest

Folder = str | os.PathLike[str] | None

# A job that waits for one of these may do so for ever.
_WORTH_A_NOTE = (
    job_pb2.REASON_NO_SUITABLE_NODES,
    job_pb2.REASON_PROVIDER_FAILED,
    job_pb2.REASON_QUEUE_LIMIT,
)


def submit(scheduler: Scheduler, draft: Draft, folder: Folder) -> job_pb2.Job:
    send_files(scheduler, [draft], folder)
    send_secrets(scheduler, [draft.spec])
    # With an id, a request that is sent again cannot make a second job.
    request = SubmitJobRequest(spec=draft.spec, request_id=uuid.uuid4().hex)
    job: job_pb2.Job = scheduler.call(scheduler.jobs.SubmitJob, request).job
    if job.reason_code in _WORTH_A_NOTE:
        note(f"Job {job.id} is queued: {job.reason}.")
    note_cost(job)
    return job


def send_files(scheduler: Scheduler, drafts: Sequence[Draft], folder: Folder) -> None:
    """Fills in the specs' code, inputs and provenance. Without a `folder`, the code stays as is."""
    if not all(draft.spec.command for draft in drafts):
        raise InvalidRequestError("command: is missing; say which program to run")
    by_folder: dict[str | os.PathLike[str], list[Draft]] = {}
    for draft in drafts:
        code = draft.code or folder
        if draft.in_place:
            draft.spec.in_place_directory = _shared_directory(code)
        elif draft.code:
            draft.spec.in_place_directory = ""
        if code is not None:
            by_folder.setdefault(code, []).append(draft)
    for code, sharing in by_folder.items():
        _send_code(scheduler, sharing, code)

    digests: dict[Path, str] = {}
    for draft in drafts:
        for name, source in draft.input_folders.items():
            if source not in digests:
                digests[source] = upload_files(scheduler, select_input(source), name)
            draft.spec.inputs[name].digest = digests[source]

    local = [draft.spec for draft in drafts if not (draft.spec.image or draft.spec.conda_text)]
    if local and (packages := list_packages(local[0].python_environment)):
        text = "".join(f"{line}\n" for line in packages)
        digest = upload_bytes(scheduler, text.encode(), "the list of packages")
        for spec in local:
            spec.provenance.packages_digest = digest


def _send_code(
    scheduler: Scheduler, drafts: Sequence[Draft], given: str | os.PathLike[str]
) -> None:
    if copied := [draft.spec for draft in drafts if not draft.in_place]:
        input_names = {name for spec in copied for name in spec.inputs}
        private = {*private_paths(), scheduler.endpoint.settings_file}
        files = select_code(existing_folder(given), input_names, private)
        digest = upload_files(scheduler, files, "the code") if files else ""
        for spec in copied:
            spec.code_digest = digest
    state = git_state(Path(given).expanduser())
    for draft in drafts:
        draft.spec.provenance.CopyFrom(state)


def _shared_directory(folder: Folder) -> str:
    if folder is None:
        raise InvalidRequestError("in_place: needs the folder to run in; give it as folder=")
    # An absolute path is the nodes', and a laptop need not have it.
    path = os.fspath(folder).replace(os.sep, "/")
    return path if path.startswith("/") else existing_folder(folder).as_posix()
