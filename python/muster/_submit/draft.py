"""Reads a job's options into a JobSpec. The scheduler judges whether they make sense together."""

import operator
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from muster._datasets import NAME_PATTERN, Dataset, parse_reference
from muster._display.console import note
from muster._errors import InvalidRequestError
from muster._files.selection import existing_folder
from muster._submit.options import Command, HasId, JobReference
from muster._submit.secrets import secret_names
from muster._submit.sweep import SWEEP_KEYS, set_sweep_option
from muster._submit.values import as_mapping, as_text, assign, at
from muster._units import Duration, parse_duration, parse_size
from muster.v1.job_pb2 import Dependency, Input, JobSpec

_CONDITIONS = {
    "after": Dependency.CONDITION_SUCCESS,
    "after_failure": Dependency.CONDITION_FAILURE,
    "after_any": Dependency.CONDITION_ANY,
}
_MAPS = {"env": "env", "node_label": "node_labels", "param": "params", "params": "params"}
_CONDA_FILE_LIMIT_BYTES = 256 * 1024
_PLACEHOLDER = re.compile(r"\{\w+\}")
_SHELL_SYNTAX = re.compile(r"""[|&;<>()$`\\"'*?\[\]{}~#\t\n]|^[^ ]*=|^exit( |$)""")
_DATASET = re.compile(f"{NAME_PATTERN}(@[0-9]+)?")


@dataclass
class Draft:
    """A job whose files have yet to be sent."""

    spec: JobSpec = field(default_factory=JobSpec)
    input_folders: dict[str, Path] = field(default_factory=dict)
    in_place: bool = False
    # Takes the place of the submission's folder.
    code: Path | None = None
    # In a pipeline: the ids that stand for its jobs' names.
    ids: Mapping[str, int] = field(default_factory=dict)

    def update(self, options: Mapping[str, Any]) -> None:
        """Options replace earlier values, but dicts and secrets add to them. None is left out."""
        given = {key: value for key, value in options.items() if value is not None}
        if given.keys() & _CONDITIONS:
            self.spec.ClearField("after")
        for key, value in given.items():
            with at(key):
                self._set(key, value)
        # The submitter's environment would only get in the way of the job's own.
        if self.spec.image or self.spec.conda_text:
            self.spec.python_environment = ""

    def _set(self, key: str, value: Any) -> None:
        spec = self.spec
        match key:
            case "command":
                spec.command[:] = _words(value)
            case "memory" | "gpu_memory":
                assign(spec, f"{key}_bytes", parse_size(value))
            case "grace" | "time_limit" | "hang_timeout":
                duration = parse_duration(value)
                getattr(spec, key).FromTimedelta(duration)
                if not duration and key != "grace":
                    spec.ClearField(key)
            case "array":
                spec.array = _indices(value) if isinstance(value, range) else as_text(value)
            case "input" | "inputs":
                for name, source in as_mapping(value).items():
                    with at(name):
                        self._set_input(name, source)
            case "no_retry_on":
                spec.no_retry_on[:] = [value] if isinstance(value, int) else value
            case "only_node" | "avoid_node":
                getattr(spec, f"{key}s")[:] = [value] if isinstance(value, str) else value
            case "secret":
                spec.secrets[:] = dict.fromkeys([*spec.secrets, *secret_names(value)])
            case "begin":
                spec.begin_time.FromDatetime(_begin_time(value))
            case "conda":
                path = Path(value).expanduser()
                spec.conda_file, spec.conda_text = path.name, _conda_text(path)
            case "code":
                self.code = existing_folder(value)
            case "in_place":
                self.in_place = bool(value)
            case _ if key in _MAPS:
                for name, item in as_mapping(value).items():
                    with at(name):
                        getattr(spec, _MAPS[key])[name] = as_text(item)
            case _ if key in _CONDITIONS:
                for job in job_ids(value, self.ids):
                    spec.after.add(job=job, condition=_CONDITIONS[key])
            case _ if key in SWEEP_KEYS:
                set_sweep_option(spec.sweep, key, value)
            case _:
                assign(spec, key, value)

    def _set_input(self, name: str, source: object) -> None:
        self.input_folders.pop(name, None)
        resolved = self._resolve_input(source)
        if isinstance(resolved, Path):
            self.input_folders[name] = resolved
            resolved = Input()
        self.spec.inputs[name].CopyFrom(resolved)

    def _resolve_input(self, source: object) -> Input | Path:
        if isinstance(source, Dataset):
            return Input(dataset=source.name, version=source.version)
        if isinstance(source, HasId):
            return Input(job=source.id)
        if isinstance(source, os.PathLike):
            return existing_folder(source)
        if not isinstance(source, str) or not source:
            raise TypeError(f"{source!r:.80} is not a data set, a folder or a job")
        match source.split(":", 1):
            case ["data", reference]:
                return _dataset(reference)
            case ["node", path]:
                return Input(node_path=path)
            case ["job", reference]:
                job, _, path = reference.partition("/")
                source_id = job_id(job.removesuffix("@now"), self.ids)
                return Input(job=source_id, job_path=path.strip("/"), now=job.endswith("@now"))
        if not _DATASET.fullmatch(source) or source in (".", ".."):
            return existing_folder(source)
        if not Path(source).is_dir():
            return _dataset(source)
        note(f"Sending the folder ./{source}; for a data set of that name, write data:{source}")
        return existing_folder(source)


def _words(command: Command) -> list[str]:
    if not isinstance(command, str):
        return [as_text(word) for word in command]
    # Plain words need no shell, and without one errors and signals are the program's own.
    line = command.strip()
    return ["sh", "-c", line] if _SHELL_SYNTAX.search(_PLACEHOLDER.sub("_", line)) else line.split()


def job_ids(
    jobs: JobReference | Iterable[JobReference], ids: Mapping[str, int] | None = None
) -> list[int]:
    if isinstance(jobs, Iterable) and not isinstance(jobs, str):
        return [job_id(job, ids) for job in jobs]
    return [job_id(jobs, ids)]


def job_id(job: JobReference, ids: Mapping[str, int] | None = None) -> int:
    if isinstance(job, HasId):
        return job.id
    if ids and isinstance(job, str) and job in ids:
        return ids[job]
    try:
        number = int(job) if isinstance(job, str) else operator.index(job)
    except (TypeError, ValueError):
        number = 0
    if not 0 < number < 1 << 63:
        names = f", or one of the pipeline's names: {', '.join(ids)}" if ids else ""
        raise InvalidRequestError(f"{job!r:.80} is no job; give a Job or its id{names}")
    return number


def _begin_time(value: Duration | datetime) -> datetime:
    """A time without a zone is local."""
    if isinstance(value, datetime):
        return value.astimezone(timezone.utc)
    if value == "now":
        return datetime.now(timezone.utc)
    try:
        if isinstance(value, str) and re.match(r"\d{4}-", value):
            return _begin_time(datetime.fromisoformat(value.replace("Z", "+00:00")))
        return datetime.now(timezone.utc) + parse_duration(value)
    except ValueError:
        raise ValueError(
            f"{value!r:.80} is no time; write it like 2h or 2030-01-31T18:00:00"
        ) from None


def _conda_text(path: Path) -> str:
    try:
        if path.stat().st_size > _CONDA_FILE_LIMIT_BYTES:
            raise ValueError(f"{path} is larger than {_CONDA_FILE_LIMIT_BYTES // 1024} KiB")
        return path.read_text(encoding="utf-8")
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it in that encoding") from None


def _dataset(reference: str) -> Input:
    name, version = parse_reference(reference)
    return Input(dataset=name, version=version)


def _indices(indices: range) -> str:
    if not indices:
        raise ValueError(f"{indices} is empty; give at least one index")
    return f"{indices[0]}-{indices[-1]}" + (f":{indices.step}" if indices.step != 1 else "")
