"""Appends metrics and parameters to the job's events file."""

from __future__ import annotations

import functools
import json
import os
import sys
from collections.abc import Mapping
from typing import Any, SupportsFloat, SupportsInt

from muster._in_job.place import in_job, is_first_rank, make_local_folder, own_rank

_POINTS_TO_A_LINE = 200
_JSON_WORDS = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def log(
    metrics: Mapping[str, SupportsFloat] | None = None,
    /,
    *,
    step: SupportsInt | None = None,
    params: Mapping[str, object] | None = None,
    any_rank: bool = False,
    **named_metrics: SupportsFloat,
) -> None:
    """Reports metrics and parameters of this job.

        muster.log(loss=0.3, step=10)
        muster.log({"val/loss": 0.4}, step=10)
        muster.log(params=vars(arguments))

    A value is a number, or a NumPy or PyTorch scalar. Without `step`, a point follows the metric's
    previous one. Ranks other than 0 report nothing, unless `any_rank` is set, and then each rank
    has a curve of its own. Outside a job, the events go to ./.muster/events.jsonl.
    """
    if not (any_rank or is_first_rank()):
        return
    # The line is put together here, since json.dumps would take half of the call's time.
    fields = []
    labels = [] if step is None else [f'"step":{_whole_number(step)}']
    if any_rank:
        labels.append(f'"rank":{own_rank()}')
    if metrics or named_metrics:
        values = {**metrics, **named_metrics} if metrics else named_metrics
        points = [f"{_quoted(name)}:{_number(name, value)}" for name, value in values.items()]
        # Muster skips a line that is too long.
        while len(points) > _POINTS_TO_A_LINE:
            some, points = points[:_POINTS_TO_A_LINE], points[_POINTS_TO_A_LINE:]
            append("{" + ",".join(['"metrics":{' + ",".join(some) + "}", *labels]) + "}")
        fields.append('"metrics":{' + ",".join(points) + "}")
    if params:
        fields.append('"params":' + json.dumps(dict(params), default=_plain))
    if fields:
        append("{" + ",".join(fields + labels) + "}")


def append(event: str) -> None:
    """Writes the line at once and in one piece, so no crash loses it and no process splits it."""
    os.write(_events_file(), f"{event}\n".encode())


@functools.lru_cache(maxsize=None)
def _events_file() -> int:
    if in_job():
        path = os.environ["MUSTER_EVENTS"]
    else:
        path = str(make_local_folder() / "events.jsonl")
        print(f"This is no Muster job, so its metrics go to {path}.", file=sys.stderr)
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)


@functools.lru_cache(maxsize=4096)
def _quoted(name: object) -> str:
    return json.dumps(str(name))


def _number(name: str, value: Any) -> str:
    try:
        # float() alone would make PyTorch warn about a loss that has a gradient.
        text = repr(float(value.item() if hasattr(value, "item") else value))
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(
            f"the metric {name!r} is {value!r:.60}, not one number; "
            "reduce it to one, or report it in params="
        ) from None
    return _JSON_WORDS.get(text, text)


def _whole_number(step: SupportsInt) -> int:
    whole = int(step)
    if whole != step:
        raise ValueError(f"the step {step!r} is not a whole number; count batches or epochs")
    return whole


def _plain(value: Any) -> object:
    """Stands in for a parameter that JSON lacks, such as an array or a path."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
