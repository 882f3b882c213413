"""Tables, as plain text and as HTML for a notebook."""

import html
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Protocol, SupportsIndex, TypeVar, overload

from muster._display.console import printable
from muster._units import format_duration

Row = Mapping[str, object]

_LONGEST_CELL = 120


class Amount(float):
    """Money or hours: shown rounded, and exact in a DataFrame."""

    def __str__(self) -> str:
        return f"{self:.4f}" if 0 < self < 0.01 else f"{self:.2f}"


class HasRow(Protocol):
    def _row(self) -> Row: ...


_Item = TypeVar("_Item", bound=HasRow)


class Listing(list[_Item]):
    """A list that shows as a table."""

    def to_pandas(self) -> Any:
        """The same table as a DataFrame."""
        return data_frame(self._rows())

    def _rows(self) -> list[Row]:
        return [item._row() for item in self]

    @overload
    def __getitem__(self, index: SupportsIndex) -> _Item: ...
    @overload
    def __getitem__(self, index: slice) -> "Listing[_Item]": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "_Item | Listing[_Item]":
        if isinstance(index, slice):
            return type(self)(super().__getitem__(index))
        return super().__getitem__(index)

    def __repr__(self) -> str:
        return text_table(self._rows()) if self else "[]"

    def _repr_html_(self) -> str | None:
        return html_table(self._rows()) if self else None


def with_results(rows: Sequence[Row], params: Sequence[Row], metrics: Sequence[Row]) -> list[Row]:
    """Adds a column for each parameter and metric that any row has."""
    wider = [dict(row) for row in rows]

    def add_columns(prefix: str, values: Sequence[Row], taken: set[str]) -> None:
        for name in sorted({name for each in values for name in each}):
            column = prefix + name if name in wider[0] or name in taken else name
            for row, each in zip(wider, values, strict=True):
                row[column] = each.get(name)

    # Of two columns that would share a name, the parameter's gives way.
    add_columns("params.", params, {name for each in metrics for name in each})
    add_columns("metrics.", metrics, set())
    return list(wider)


def data_frame(data: object) -> Any:
    try:
        import pandas
    except ModuleNotFoundError:
        raise ModuleNotFoundError("to_pandas() needs pandas; install it", name="pandas") from None
    return pandas.DataFrame(data)


def text_table(rows: Sequence[Row]) -> str:
    lines = _cells(rows)
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]

    def pad(cell: str, width: int) -> str:
        return cell + " " * (width - _width(cell))

    return "\n".join("  ".join(map(pad, line, widths)).rstrip() for line in lines)


def html_table(rows: Sequence[Row]) -> str:
    def tag(name: str, line: list[str]) -> str:
        return "<tr>" + "".join(f"<{name}>{html.escape(cell)}</{name}>" for cell in line) + "</tr>"

    header, *body = _cells(rows)
    # Without the classes, Jupyter would typeset what stands between two dollar signs.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><thead>{tag("th", header)}</thead>'
        f"<tbody>{''.join(tag('td', line) for line in body)}</tbody></table>"
    )


def _cells(rows: Sequence[Row]) -> list[list[str]]:
    """The header, which has every row's keys, and then the rows."""
    columns = list({key: None for row in rows for key in row})
    body = [[_cell(row.get(key)) for key in columns] for row in rows]
    return [[_cell(key) for key in columns], *body]


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case Amount():
            return str(value)
        case float():
            return f"{value:.6g}"
        case timedelta():
            return format_duration(value)
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M}"
    text = printable(str(value))
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)
