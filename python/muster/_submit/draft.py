"""Has the scheduler read a job's options into a JobSpec, and keeps those that name local files."""

import contextlib
import os
import re
from collections.abc import Mapping, MutableSequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from muster._bucket_keys import S3_SCHEME
from muster._connection.scheduler import Scheduler
from muster._datasets import NAME_PATTERN, Dataset, Datasets, local_source
from muster._display.console import note
from muster._errors import NotFoundError, PermissionDeniedError
from muster._files.local_file import existing_folder, existing_path
from muster._job_ids import HasId
from muster._submit.options import Command
from muster._submit.spelling import FIELDS, pair, spell
from muster._submit.sweep import SWEEP_KEYS, set_sweep_option
from muster._submit.values import as_mapping, as_text, at, one_or_many, read_small_file
from muster.v1.job_pb2 import JobSpec
from muster.v1.job_service_pb2 import DraftJobRequest, DraftJobResponse

_SYNONYMS = {"params": "param", "inputs": "input"}
_LOCAL_KEYS = {"conda", "code", "in_place", "secret_file", *SWEEP_KEYS}
_DATASET = re.compile(rf"{NAME_PATTERN}(@\w+)?")


@dataclass
class Draft:
    """A job whose files have yet to be sent."""

    spec: JobSpec = field(default_factory=JobSpec)
    local_inputs: dict[str, Path] = field(default_factory=dict)
    secret_files: list[Path] = field(default_factory=list)
    # Those of the job that it reruns, whose values the scheduler has.
    earlier_secret_files: list[str] = field(default_factory=list)
    in_place: bool = False
    # Takes the place of the submission's folder.
    code: Path | None = None
    conda: Path | None = None

    def update(
        self,
        scheduler: Scheduler,
        options: Mapping[str, Any],
        request: DraftJobRequest | None = None,
    ) -> None:
        """Applies the options that are not None. A `request` names a rerun or a pipeline's jobs."""
        given = {key: value for key, value in options.items() if value is not None}
        request = request or DraftJobRequest()
        request.spec.CopyFrom(self.spec)
        for key, value in given.items():
            if key not in _LOCAL_KEYS:
                with at(key):
                    self._ask(scheduler, _SYNONYMS.get(key, key), value, request)
        reply: DraftJobResponse = scheduler.call(scheduler.jobs.DraftJob, request)
        for text in reply.notes:
            note(text)
        self.spec = reply.spec
        self.earlier_secret_files += reply.secret_files
        _clear_emptied_lists(given, request, self.spec)
        for name in self.local_inputs:
            with at("input"):
                self.spec.inputs[name].Clear()
        for key, value in given.items():
            if key in _LOCAL_KEYS:
                with at(key):
                    self._set_local(key, value)

    def _ask(self, scheduler: Scheduler, key: str, value: Any, request: DraftJobRequest) -> None:
        if key == "command":
            _set_command(value, request)
        elif key == "input":
            for name, given in as_mapping(value).items():
                with at(name):
                    source = _source(scheduler, name, given)
                if isinstance(source, Path):
                    self.local_inputs[name] = source
                else:
                    self.local_inputs.pop(name, None)
                    request.options.add(name=key, value=pair(name, source))
        else:
            for text in spell(key, value):
                request.options.add(name=key, value=text)

    def _set_local(self, key: str, value: Any) -> None:
        match key:
            case "conda":
                self.conda = path = Path(value).expanduser()
                self.spec.conda_file, self.spec.conda_text = path.name, _conda_text(path)
                # A rerun would otherwise keep the versions of the old job's packages.
                self.spec.ClearField("environment_from")
                # The submitter's environment would only get in the way of the job's own.
                self.spec.python_environment = ""
            case "code":
                self.code = existing_folder(value)
            case "in_place":
                self.in_place = bool(value)
            case "secret_file":
                self.secret_files += (Path(each).expanduser() for each in one_or_many(value))
            case _:
                set_sweep_option(self.spec.sweep, key, value)


def _set_command(command: Command, request: DraftJobRequest) -> None:
    if isinstance(command, str):
        request.command_line = command
    else:
        request.command.extend(map(as_text, command))


def _clear_emptied_lists(given: Mapping[str, Any], request: DraftJobRequest, spec: JobSpec) -> None:
    """An empty list has no spelling as an option. Secrets only ever add up."""
    sent = {FIELDS[option.name] for option in request.options}
    for key in given.keys() & FIELDS.keys() - {"secret"}:
        values = getattr(spec, FIELDS[key].name)
        if isinstance(values, MutableSequence) and FIELDS[key] not in sent:
            del values[:]


def _source(scheduler: Scheduler, name: str, given: object) -> str | Path:
    """A file or folder of this machine, or else text for the scheduler."""
    if isinstance(given, Dataset):
        return f"data:{given}"
    if isinstance(given, HasId):
        return f"job:{given.id}"
    if isinstance(given, os.PathLike):
        return existing_path(given)
    if not isinstance(given, str) or not given:
        raise TypeError(f"{given!r:.80} is not a data set, a folder, a file or a job")
    if given.startswith(("data:", "job:", "node:", S3_SCHEME)):
        return given
    if _DATASET.fullmatch(given):
        if not Path(given).exists():
            return given
        with contextlib.suppress(NotFoundError, PermissionDeniedError, ValueError):
            Datasets(scheduler).get(given)
            note(
                f"The input {name} is ./{given}; for the data set of that name, write data:{given}"
            )
    return local_source(given)


def _conda_text(path: Path) -> str:
    with contextlib.suppress(UnicodeDecodeError):
        # Windows PowerShell writes UTF-16 for `pip freeze > requirements.txt`.
        if "\0" not in (text := read_small_file(path).decode()):
            return text
    raise ValueError(f"{path} is not UTF-8 text; save it in that encoding")
