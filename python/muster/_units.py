"""Durations and sizes, as the `muster` command reads and writes them.

The scheduler reads those of a job. These parsers are for pools, sweeps, usage and timeouts.
"""

import re
from datetime import timedelta

Duration = str | float | timedelta
"""Text such as "2h30m", or seconds."""
Size = str | int
"""Text such as "16G", or bytes."""

# Never from the middle of a number, which would make a long one take quadratic time.
_NUMBER = r"(?<!\d)(\d+(?:\.\d*)?|\.\d+)"
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = re.compile(f"{_NUMBER}({'|'.join(_SECONDS_IN)})")
_SIZE = re.compile(f"{_NUMBER}(?:b|([kmgtp])i?b?)")
_PREFIXES = "kmgtp"


def parse_duration(value: Duration) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if not isinstance(value, str):
        return timedelta(seconds=float(value))
    text = value.lower().replace(" ", "")
    if text != "0" and (not text or _SPAN.sub("", text)):
        raise ValueError(f"{value!r} is not a duration; write it with a unit, like 90s or 2h30m")
    return timedelta(seconds=sum(float(n) * _SECONDS_IN[unit] for n, unit in _SPAN.findall(text)))


def parse_size(value: Size) -> int:
    if not isinstance(value, str) or value == "0":
        return int(value)
    match = _SIZE.fullmatch(value.lower().replace(" ", ""))
    if not match:
        raise ValueError(f"{value!r} is not a size; write it with a unit, like 512M or 16G")
    power = _PREFIXES.index(match[2]) + 1 if match[2] else 0
    return round(float(match[1]) * (1 << 10 * power))


def format_duration(duration: timedelta) -> str:
    """Keeps the two largest units."""
    seconds = max(int(duration.total_seconds()), 0)
    for large, small in ("dh", "hm", "ms"):
        count, rest = divmod(seconds, int(_SECONDS_IN[large]))
        if count:
            rest //= int(_SECONDS_IN[small])
            return f"{count}{large}{rest}{small}" if rest else f"{count}{large}"
    return f"{seconds}s"


def format_size(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(_PREFIXES))
    amount = size / (1 << 10 * power)
    unit = f"{_PREFIXES[power - 1].upper()}iB" if power else "B"
    return f"{round(amount, 0 if amount >= 100 else 1):g} {unit}"
