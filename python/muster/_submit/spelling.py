"""Spells Python's values as the options of `muster submit`, which the scheduler then reads."""

import contextlib
from datetime import datetime, timedelta
from typing import Any

from muster._job_ids import HasId
from muster._submit.secrets import secret_names
from muster._submit.values import as_mapping, as_text, at, one_or_many
from muster._units import Duration

DEPENDENCIES = ("after", "after_failure", "after_any")


def spell(key: str, value: Any) -> list[str]:
    """Returns one text for each time that the option would be given."""
    match key:
        case "memory" | "gpu_memory":
            return [value if isinstance(value, str) else f"{int(value)}B"]
        case "grace" | "time_limit" | "hang_timeout":
            return [_duration(value)]
        case "begin":
            return [_time(value)]
        case "array" if isinstance(value, range):
            return [_indices(value)]
        case "env" | "node_label" | "param":
            return [pair(name, item) for name, item in as_mapping(value).items()]
        case "secret":
            return secret_names(value)
        case "no_retry_on" | "only_node" | "avoid_node":
            return list(map(as_text, one_or_many(value)))
        case _ if key in DEPENDENCIES:
            jobs = one_or_many(value)
            return [as_text(job.id if isinstance(job, HasId) else job) for job in jobs]
    return [as_text(value)]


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
