"""Spells Python's values as the options of `muster submit`, which the scheduler then reads."""

import contextlib
from datetime import datetime, timedelta
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto

from muster._job_ids import HasId
from muster._submit.secrets import secret_names
from muster._submit.values import as_mapping, as_text, at, one_or_many
from muster._units import Duration
from muster.v1.job_option_pb2 import JobOption, job_option
from muster.v1.job_pb2 import JobSpec

_ALL: Any = JobSpec.DESCRIPTOR.fields
_OPTIONS = {field: field.GetOptions().Extensions[job_option] for field in _ALL}
# By the name of the option that sets it.
FIELDS = {each.name or field.name: field for field, each in _OPTIONS.items() if each.ByteSize()}
FIELDS |= {f"after_{how}": FIELDS["after"] for how in ("failure", "any", "start", "each")}


def kind_of(field: Any) -> str:
    """Its option's format, such as "size", or else its type, such as "duration" or "bool"."""
    if message := field.message_type:
        return "map" if message.GetOptions().map_entry else str(message.name).lower()
    form = _OPTIONS[field].format
    name = JobOption.Format.Name(form) if form else FieldDescriptorProto.Type.Name(field.type)
    return name.partition("_")[2].lower()


def range_end_of(field: Any) -> str:
    """The name of the field that has MAX, if this one may be given as MIN-MAX."""
    return str(_OPTIONS[field].range_end)


def spell(key: str, value: Any) -> list[str]:
    """Returns one text for each time that the option would be given."""
    kind = kind_of(FIELDS[key])
    if kind == "secret_name":
        return secret_names(value)
    if kind == "map":
        return [pair(name, item) for name, item in as_mapping(value).items()]
    if range_end_of(FIELDS[key]) and isinstance(value, tuple):
        if len(value) != 2:
            raise ValueError(f"{value!r:.80} is not a range; give the least and the most")
        return ["-".join(map(as_text, value))]
    values = one_or_many(value) if FIELDS[key].is_repeated else [value]
    return [_text(kind, each) for each in values]


def _text(kind: str, value: Any) -> str:
    match kind:
        case "duration":
            return _duration(value)
        case "timestamp":
            return _time(value)
        case "size" if not isinstance(value, str):
            return f"{int(value)}B"
        case "indices" if isinstance(value, range):
            return _indices(value)
    return as_text(value.id if kind == "dependency" and isinstance(value, HasId) else value)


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
    elif isinstance(value, str) and ":" in value:
        with contextlib.suppress(ValueError):
            value = _next_time_of_day(value.strip())
    return value.astimezone().isoformat() if isinstance(value, datetime) else _duration(value)


def _next_time_of_day(text: str) -> datetime:
    clock = datetime.strptime(text, "%H:%M" if text.count(":") == 1 else "%H:%M:%S").time()
    # Without a zone, a day later is the same time on the clock also when summer time begins.
    now = datetime.now()
    today = datetime.combine(now.date(), clock)
    return today if today > now else today + timedelta(days=1)


def _indices(indices: range) -> str:
    if not indices:
        raise ValueError(f"{indices} is empty; give at least one index")
    return f"{indices[0]}-{indices[-1]}" + (f":{indices.step}" if indices.step != 1 else "")
