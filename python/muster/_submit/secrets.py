"""A job names its secrets. Their values go to the scheduler apart from it."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from muster._bucket_keys import send_bucket_keys
from muster._connection.scheduler import Scheduler
from muster._display.console import printable
from muster._errors import InvalidRequestError
from muster._submit.values import at, read_small_file
from muster.v1.access_service_pb2 import SetSecretRequest
from muster.v1.job_pb2 import JobSpec

_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def secret_names(given: object) -> list[str]:
    names: list[Any] = [given]
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
        names = list(given)
    if not all(isinstance(name, str) and _VARIABLE.fullmatch(name) for name in names):
        # Not repeated, since it may be the value.
        raise ValueError(
            "give only a variable's name, such as HF_TOKEN; its value is taken from os.environ"
        )
    return names


def attach_secret_files(paths: Iterable[Path], spec: JobSpec) -> None:
    """The scheduler reads their lines, and stores them apart from the job."""
    for path in paths:
        with at("secret_file"):
            spec.own_secrets.files.add(name=printable(str(path)), content=read_small_file(path))


def send_secrets(scheduler: Scheduler, specs: Sequence[JobSpec]) -> None:
    """Stores those that have a value in this process. The others stay as they are."""
    for spec in specs:
        for each in spec.inputs.values():
            # A rerun's variables may be another user's.
            send_bucket_keys(scheduler, [each.bucket_url], None if each.digest else spec)
    names = {name for spec in specs for name in spec.secrets}
    for name in sorted(filter(os.environ.get, names)):
        try:
            request = SetSecretRequest(name=name, value=os.environ[name])
        except ValueError:
            raise InvalidRequestError(f"secret: {name} is not UTF-8 text; encode it") from None
        scheduler.call(scheduler.access.SetSecret, request)
