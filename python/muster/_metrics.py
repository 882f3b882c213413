"""A job's metrics and parameters."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypedDict

from muster._display.console import list_some, note
from muster._display.table import Row, data_frame, html_table
from muster._errors import NotFoundError
from muster.v1.experiment_service_pb2 import MetricSummary
from muster.v1.job_service_pb2 import ReadMetricsResponse


class Point(TypedDict):
    step: int
    value: float


class Metrics(dict[str, list[Point]]):
    """Each metric's points, in the order in which they were reported.

    A metric that several ranks or runs report is their mean, and `mean_of` then says of what, such
    as "2 ranks". Each rank's own curve is `NAME/rank-R`.
    """

    def __init__(self, curves: Mapping[str, list[Point]] | None = None) -> None:
        super().__init__(curves or {})
        self.mean_of: dict[str, str] = {}

    def last(self, name: str) -> float:
        if not self.get(name):
            others = f"it has {list_some(list(map(repr, self)))}" if self else "it has none"
            raise NotFoundError(f"the job has not reported the metric {name!r}; {others}")
        return self[name][-1]["value"]

    def to_pandas(self) -> Any:
        """A DataFrame with a column for each metric, indexed by step.

        A step that a metric repeats has a row for each time, so no point is lost.
        """
        rows: dict[tuple[int, int], dict[str, float]] = {}
        for name, points in self.items():
            seen = Counter[int]()
            for point in points:
                seen[point["step"]] += 1
                rows.setdefault((point["step"], seen[point["step"]]), {})[name] = point["value"]
        order = sorted(rows)
        frame = data_frame([rows[key] for key in order]).reindex(columns=list(self))
        frame.index = [step for step, _ in order]
        return frame.rename_axis("step")

    def _repr_html_(self) -> str | None:
        rows = [_summary(name, points) for name, points in self.items() if points]
        return html_table(rows) if rows else None


def read_metrics(replies: Iterable[ReadMetricsResponse]) -> Metrics:
    metrics = Metrics()
    for reply in replies:
        for series in reply.series:
            pairs = zip(series.steps, series.values, strict=True)
            points: Iterator[Point] = ({"step": step, "value": value} for step, value in pairs)
            metrics.setdefault(series.name, []).extend(points)
            if series.mean_of:
                metrics.mean_of[series.name] = series.mean_of
        for warning in reply.warnings:
            note(warning)
    return metrics


def read_params(replies: Iterable[ReadMetricsResponse]) -> dict[str, Any]:
    return decode_params({name: text for reply in replies for name, text in reply.params.items()})


def last_values(summaries: Mapping[str, MetricSummary]) -> dict[str, float]:
    return {name: summaries[name].last for name in sorted(summaries)}


def decode_params(params: Mapping[str, str]) -> dict[str, Any]:
    def decode(text: str) -> Any:
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text

    return {name: decode(params[name]) for name in sorted(params)}


def _summary(name: str, points: list[Point]) -> Row:
    values = [point["value"] for point in points if not math.isnan(point["value"])]
    return {
        "metric": name,
        "last": points[-1]["value"],
        "step": points[-1]["step"],
        "min": min(values, default=None),
        "max": max(values, default=None),
        "points": len(points),
    }
