"""What differs between two jobs."""

import html
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, cast

from muster._connection.scheduler import Scheduler
from muster._display.console import printable
from muster._display.table import Row, html_table, text_table
from muster.v1 import experiment_service_pb2 as api

Section = Literal["command", "options", "parameters", "packages", "data", "code"]

# Translucent, so that they suit light and dark themes.
_BACKGROUNDS = {"-": "#f8514933", "+": "#2ea04333"}


@dataclass(frozen=True)
class Difference:
    """One thing that two jobs do not have in common."""

    section: Section
    name: str
    # In words. None if that job lacks it.
    a: str | None
    b: str | None
    patch: str = ""  # For a text file: the hunks of a unified diff from `a` to `b`.


@dataclass(frozen=True, repr=False)
class Diff:
    """The differences between the jobs with the ids `a` and `b`. It prints like `muster diff`."""

    a: int
    b: int
    differences: tuple[Difference, ...]
    notes: tuple[str, ...]  # About what could not be compared, or was left out.

    def __repr__(self) -> str:
        parts = [self._command(), *map(text_table, self._tables()), *self._patches()]
        return "\n\n".join(filter(None, [*parts, self._remarks()]))

    def _repr_html_(self) -> str:
        parts = [_html_lines(self._command()), *map(html_table, self._tables())]
        return "".join([*parts, *map(_html_lines, [*self._patches(), self._remarks()])])

    def _command(self) -> str:
        """Apart from the tables, which would cut a long one short."""
        width = len(str(max(self.a, self.b)))
        for each in self.differences:
            if each.section == "command":
                sides = ((self.a, each.a), (self.b, each.b))
                lines = (f"job {job:<{width}}  {printable(text or '')}" for job, text in sides)
                return "\n".join(["command", *lines])
        return ""

    def _tables(self) -> Iterator[list[Row]]:
        listed = (each for each in self.differences if each.section != "command" and not each.patch)
        for section, group in itertools.groupby(listed, lambda each: each.section):
            yield [
                {
                    section: each.name,
                    f"job {self.a}": "-" if each.a is None else each.a,
                    f"job {self.b}": "-" if each.b is None else each.b,
                }
                for each in group
            ]

    def _patches(self) -> Iterator[str]:
        for file in self.differences:
            if file.patch:
                old = "/dev/null" if file.a is None else f"job-{self.a}/{file.name}"
                new = "/dev/null" if file.b is None else f"job-{self.b}/{file.name}"
                lines = [f"--- {old}", f"+++ {new}", *file.patch.removesuffix("\n").split("\n")]
                # Tabs are harmless, and code has them.
                yield "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)

    def _remarks(self) -> str:
        lines = list(map(printable, self.notes))
        if not self.differences:
            extent = " in what was compared" if self.notes else ""
            lines.insert(0, f"Jobs {self.a} and {self.b} do not differ{extent}.")
        return "\n".join(lines)


def diff_jobs(scheduler: Scheduler, a: int, b: int) -> Diff:
    reply = scheduler.call(scheduler.experiments.DiffJobs, api.DiffJobsRequest(a=a, b=b))
    return Diff(a, b, tuple(map(_difference, reply.differences)), tuple(reply.notes))


def _difference(message: api.Difference) -> Difference:
    section = api.Difference.Section.Name(message.section).removeprefix("SECTION_").lower()
    return Difference(
        section=cast(Section, section),
        name=message.name,
        a=message.a if message.HasField("a") else None,
        b=message.b if message.HasField("b") else None,
        patch=message.patch,
    )


def _html_lines(text: str) -> str:
    def paint(line: str) -> str:
        shown, colour = html.escape(line), _BACKGROUNDS.get(line[:1])
        return f'<span style="background: {colour}">{shown}</span>' if colour else shown

    return "<pre>" + "\n".join(map(paint, text.split("\n"))) + "</pre>" if text else ""
