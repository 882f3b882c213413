"""Spells Python's values as the options of `muster submit`, which the scheduler then reads."""

import contextlib
from datetime import datetime, timedelta
from typing import Any

from muster._job_ids import HasId
from muster._submit.secrets import secret_names
from muster._submit.values import as_mapping, as_text, at, one_or_many
from muster._units import Duration
from muster.v1.job_option_pb2 import JobOption, job_option
from muster.v1.job_pb2 import JobSpec


def _option(field: Any) -> Any:
    return field.GetOptions().Extensions[job_option]


# By the name of the option that sets it.
FIELDS: dict[str, Any] = {
    _option(field).name or field.name: field
    for field in JobSpec.DESCRIPTOR.fields
    if _option(field).ByteSize()
}
FIELDS["after_failure"] = FIELDS["after_any"] = FIELDS["after"]


def spell(key: str, value: Any) -> list[str]:
    """Returns one text for each time that the option would be given."""
    field = FIELDS[key]
    if _option(field).format == JobOption.FORMAT_SECRET_NAME:
        return secret_names(value)
    if field.message_type and field.message_type.GetOptions().map_entry:
        return [pair(name, item) for name, item in as_mapping(value).items()]
    return [_text(field, each) for each in (one_or_many(value) if field.is_repeated else [value])]


def _text(field: Any, value: Any) -> str:
    match field.message_type.name if field.message_type else _option(field).format:
        case "Duration":
            return _duration(value)
        case "Timestamp":
            return _time(value)
        case "Dependency" if isinstance(value, HasId):
            return as_text(value.id)
        case JobOption.FORMAT_SIZE if not isinstance(value, str):
            return f"{int(value)}B"
        case JobOption.FORMAT_INDICES if isinstance(value, range):
            return _indices(value)
    return as_text(value)


def pair(name: object, value: object) -> str:
    if not isinstance(name, str) or "=" in name:
        raise ValueError(f"{name!r:.80} cannot be a name; give text without '='")
    with at(name):
        return f"{name}={as_text(value)}"


def _duration(value: Duration) -> str:
    if isinstance(value, str):
        return value
    seconds = value.total_seconds() if isinstance(value, timedelta) else float(value)
    return f"{seconds:f}".rstrip("0").removesuffix(".") + "s"


def _time(value: Duration | datetime) -> str:
    """A time without a zone is in this machine's, which the scheduler may not share."""
    if isinstance(value, str) and value[4:5] == "-":
        with contextlib.suppress(ValueError):
            value = datetime.fromisoformat(value.replace("Z", "+00:00"))
    return value.astimezone().isoformat() if isinstance(value, datetime) else _duration(value)


def _indices(indices: range) -> str:
    if not indices:
        raise ValueError(f"{indices} is empty; give at least one index")
    return f"{indices[0]}-{indices[-1]}" + (f":{indices.step}" if indices.step != 1 else "")
