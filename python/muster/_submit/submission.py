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
from muster._files.git import GitView, ask_for_commit
from muster._files.local_file import LocalFile, existing_folder, real_path
from muster._files.selection import Snapshot, select_code, select_input
from muster._files.upload import upload_bytes, upload_files
from muster._schedule import set_time_zone
from muster._submit.draft import Draft
from muster._submit.environment import (
    brings_environment,
    editable_projects,
    list_packages,
    set_umask,
)
from muster._submit.secrets import attach_secret_files, send_secrets
from muster.v1 import job_pb2
from muster.v1.job_service_pb2 import SubmitJobRequest

Folder = str | os.PathLike[str] | None

_MOST_SOURCE_FOLDERS = 100
# A job that waits for one of these may do so for ever.
_WORTH_A_NOTE = (
    job_pb2.REASON_NO_SUITABLE_NODES,
    job_pb2.REASON_PROVIDER_FAILED,
    job_pb2.REASON_QUEUE_LIMIT,
)


def submit(scheduler: Scheduler, draft: Draft, folder: Folder) -> job_pb2.Job:
    send_files(scheduler, [draft], folder)
    send_secrets(scheduler, [draft.spec])
    set_time_zone(draft.spec)
    # With an id, a request that is sent again cannot make a second job.
    request = SubmitJobRequest(spec=draft.spec, request_id=uuid.uuid4().hex)
    job: job_pb2.Job = scheduler.call(scheduler.jobs.SubmitJob, request).job
    if job.reason_code in _WORTH_A_NOTE:
        note(f"Job {job.id} is queued: {job.reason}.")
    if job.reason_code == job_pb2.REASON_WAITING_FOR_SCHEDULE:
        note(f"Job {job.id} is {job.reason}. Its cancel() ends it.")
    note_cost(job)
    return job


def send_files(scheduler: Scheduler, drafts: Sequence[Draft], folder: Folder) -> None:
    """Fills in the specs' code, inputs and provenance. Without a `folder`, the code stays as is."""
    if not all(draft.spec.command for draft in drafts):
        raise InvalidRequestError("command: is missing; say which program to run")
    by_folder: dict[Path, list[Draft]] = {}
    for draft in drafts:
        spec, code = draft.spec, draft.code or folder
        attach_secret_files(draft.secret_files, spec)
        if draft.in_place:
            spec.in_place_directory = _shared_directory(code)
            set_umask(spec)
        elif code is not None:
            spec.in_place_directory = ""
            spec.ClearField("umask")
            by_folder.setdefault(existing_folder(code), []).append(draft)
        elif not (spec.code_digest or spec.in_place_directory):
            _check_has_lock(spec, [])
        # A rerun that keeps its snapshot is taken to be made where that was.
        if draft.conda and (code is not None or spec.code_digest):
            spec.conda_file = _path_within(Path(code or ".").expanduser(), draft.conda)
        if spec.in_place_directory:
            _record_commit(ask_for_commit(real_path(spec.in_place_directory)), spec)
    # One job's secrets must not travel as another's code, or within an input.
    private = private_paths(scheduler.endpoint).union(*(draft.secret_files for draft in drafts))
    for draft in drafts:
        bases = (Path(), *by_folder)
        private.update(base / name for name in draft.earlier_secret_files for base in bases)
    # Any folder may be refused, so all are checked before the first is sent.
    snapshots = {top: _select_snapshot(sharing, top, private) for top, sharing in by_folder.items()}
    for top, sharing in by_folder.items():
        _send_code(scheduler, [draft.spec for draft in sharing], snapshots[top])

    digests: dict[Path, str] = {}
    for draft in drafts:
        for name, source in draft.local_inputs.items():
            if source not in digests:
                digests[source] = upload_files(scheduler, select_input(source, private), name)
            draft.spec.inputs[name].digest = digests[source]

    local = [draft.spec for draft in drafts if not brings_environment(draft.spec)]
    if local and (packages := list_packages(local[0].python_environment)):
        text = "".join(f"{line}\n" for line in packages)
        digest = upload_bytes(scheduler, text.encode(), "the list of packages")
        for spec in local:
            spec.provenance.packages_digest = digest


def _select_snapshot(drafts: Sequence[Draft], folder: Path, private: set[Path]) -> Snapshot:
    specs = [draft.spec for draft in drafts]
    # In a pipeline, one job's input may have the name of a folder that another job needs.
    input_names = set(specs[0].inputs) if len(specs) == 1 else set()
    for draft in drafts:
        for name, source in draft.local_inputs.items():
            if real_path(source) == real_path(folder / name):
                input_names.add(name)
            elif (folder / name).exists():
                note(f"The input {name} takes the place of ./{name} in the snapshot.")
    projects = sorted({project for spec in specs for project in editable_projects(spec)})
    snapshot = select_code(folder, private, input_names, projects)
    for spec in specs:
        _check_has_lock(spec, snapshot.selection.files)
    return snapshot


def _check_has_lock(spec: job_pb2.JobSpec, files: Sequence[LocalFile]) -> None:
    tool = "uv" if spec.uv else "pixi"
    if (spec.uv or spec.pixi) and not any(file.path == f"{tool}.lock" for file in files):
        raise InvalidRequestError(
            f"--{tool} needs {tool}.lock at the top of the snapshot; run `{tool} lock`, submit "
            "from that folder, and check that no ignore rule names the file"
        )


def _path_within(folder: Path, file: Path) -> str:
    """For a file that lies elsewhere, its name."""
    top, path = Path(real_path(folder)), Path(real_path(file.parent), file.name)
    return path.relative_to(top).as_posix() if path.is_relative_to(top) else file.name


def _send_code(scheduler: Scheduler, specs: Sequence[job_pb2.JobSpec], snapshot: Snapshot) -> None:
    selection, source_folders, git = snapshot
    digest = upload_files(scheduler, selection, "the code") if selection.files else ""
    # Windows' paths mean nothing on a node.
    usable = [
        (source, place)
        for source, place in sorted(source_folders.items())
        if source.startswith("/") and (source + place).isprintable()
    ]
    for spec in specs:
        spec.code_digest = digest
        spec.source_folders.clear()
        spec.source_folders.update(usable[:_MOST_SOURCE_FOLDERS])
        _record_commit(git, spec)


def _record_commit(git: GitView | None, spec: job_pb2.JobSpec) -> None:
    spec.provenance.git_commit = git.commit if git else ""
    spec.provenance.git_branch = git.branch if git else ""
    spec.provenance.git_dirty = bool(git and git.is_dirty)


def _shared_directory(folder: Folder) -> str:
    if folder is None:
        raise InvalidRequestError("in_place: needs the folder to run in; give it as folder=")
    # An absolute path is the nodes', and a laptop need not have it.
    path = os.fspath(folder).replace(os.sep, "/")
    return path if path.startswith("/") else existing_folder(folder).as_posix()
