"""Reads the keys of a sweep."""

from collections.abc import Iterable, Mapping
from typing import Any

from muster._submit.options import JobOptions, SweepOptions
from muster._submit.values import as_mapping, as_text, assign, at, check_keys
from muster._units import parse_duration
from muster.v1.sweep_pb2 import Sweep

SWEEP_KEYS = SweepOptions.__optional_keys__ - JobOptions.__optional_keys__
_SEARCHES = {"grid": Sweep.SEARCH_GRID, "random": Sweep.SEARCH_RANDOM}


def set_sweep_option(sweep: Sweep, key: str, value: Any) -> None:
    match key:
        case "maximize" | "minimize":
            if sweep.metric and sweep.maximize != (key == "maximize"):
                raise ValueError("a sweep has one goal; give maximize or minimize, not both")
            assign(sweep, "metric", value)
            sweep.maximize = key == "maximize"
        case "rank_by":
            sweep.by_best = ranks_by_best(value)
        case "parameters":
            sweep.ClearField("parameters")
            for name, values in as_mapping(value).items():
                with at(name):
                    _set_values(sweep.parameters.add(name=name), values)
        case "search":
            if value not in _SEARCHES:
                raise ValueError(f"{value!r} is no kind of search; write 'grid' or 'random'")
            sweep.search = _SEARCHES[value]
        case "max_time":
            if duration := parse_duration(value):
                sweep.max_time.FromTimedelta(duration)
        case "early_stopping":
            sweep.ClearField("early_stopping")
            if value is not False:
                _fill(sweep.early_stopping, {} if value is True else as_mapping(value))
        case _:
            assign(sweep, key, value)


def ranks_by_best(rank_by: object) -> bool:
    if rank_by not in ("best", "last"):
        raise ValueError(f"{rank_by!r:.80} is neither 'best' nor 'last'; write one of those")
    return rank_by == "best"


def _set_values(parameter: Sweep.Parameter, values: object) -> None:
    if isinstance(values, Mapping):
        _fill(parameter.range, values)
        if not {"min", "max"} <= values.keys():
            raise ValueError("a range needs both min and max")
    elif isinstance(values, Iterable) and not isinstance(values, str):
        parameter.choices.extend(map(as_text, values))
    else:
        parameter.choices.append(as_text(values))


def _fill(message: Sweep.Range | Sweep.EarlyStopping, fields: Mapping[str, object]) -> None:
    check_keys(fields, list(message.DESCRIPTOR.fields_by_name))
    message.SetInParent()
    for key, value in fields.items():
        with at(key):
            assign(message, key, value)
