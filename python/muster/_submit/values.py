"""Checks and converts the values of options."""

import contextlib
import difflib
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

from muster._errors import InvalidRequestError
from muster._units import Duration, parse_duration

_SMALL_FILE_BYTES = 256 * 1024


@contextlib.contextmanager
def at(place: str) -> Iterator[None]:
    """Says where a bad value stood."""
    try:
        yield
    except InvalidRequestError as error:
        error.args = (f"{place}: {error}",)  # It keeps its `reason` and `field`.
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidRequestError(f"{place}: {error}") from None


def check_keys(given: Iterable[str], known: Collection[str]) -> None:
    for key in given:
        if key not in known:
            nearest = difflib.get_close_matches(key, known, n=1)
            remedy = f"write {nearest[0]}" if nearest else f"there are {', '.join(sorted(known))}"
            raise InvalidRequestError(f"there is no option {key!r}; {remedy}")


def seconds_to_wait(timeout: Duration | None) -> float:
    with at("timeout"):
        return math.inf if timeout is None else parse_duration(timeout).total_seconds()


def as_mapping(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{value!r:.80} is not a dict of names and values")
    return value


def one_or_many(value: object) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    return [value]


def read_small_file(path: Path) -> bytes:
    """A file whose content becomes a part of the request."""
    try:
        with path.open("rb") as file:
            content = file.read(_SMALL_FILE_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}; check the path") from None
    if len(content) > _SMALL_FILE_BYTES:
        raise ValueError(f"{path} is larger than {_SMALL_FILE_BYTES // 1024} KiB; shorten it")
    return content


def as_text(value: object) -> str:
    """A word of a command, a variable or a parameter, as a job file would spell it."""
    if hasattr(value, "item"):  # A NumPy or PyTorch scalar.
        value = value.item()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, PurePath):
        return value.as_posix()
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    if isinstance(value, str | int | float):
        return str(value)
    raise TypeError(f"{value!r:.80} is not text, a number or a path")


def assign(message: object, field: str, value: object) -> None:
    """Like setattr, but with a clearer error than protobuf's."""
    wanted = type(getattr(message, field))
    try:
        setattr(message, field, value)
    except TypeError:
        kinds = {bool: "True or False", int: "a whole number", float: "a number", str: "text"}
        raise TypeError(f"{value!r:.80} is not {kinds[wanted]}") from None
