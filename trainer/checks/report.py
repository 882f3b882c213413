"""The results of each step, kept in a file of its own, and the one report made from them all."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from .machine import Machine

Status = Literal["ok", "FAILED", "skipped", "warning", "speed"]


@dataclass(frozen=True)
class Result:
    status: Status
    name: str
    finding: str = ""
    output: str = ""


class Report:
    """Rewritten after each result, so that a run that is cut short still leaves one."""

    def __init__(self, machine: Machine, steps: Sequence[str]) -> None:
        self.path = machine.build / "report.md"
        self._machine = machine
        self._steps = steps
        self._begun: list[str] = []

    def begin(self, step: str) -> None:
        """Forgets the step's earlier results."""
        print(f"==> {step}", flush=True)
        self._begun.append(step)
        part: dict[str, Any] = {
            "began": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
            "machine": self._machine.describe(),
            "seconds": None,
            "results": [],
        }
        self._store(step, part)

    def add(self, step: str, result: Result) -> None:
        part = self._load(step)
        part["results"].append(asdict(result))
        self._store(step, part)
        line = f"{result.status:<8}{result.name}{': ' if result.finding else ''}{result.finding}"
        print(line, flush=True)
        if result.output:
            print("\n".join(f"        | {row}" for row in result.output.splitlines()), flush=True)

    def end(self, step: str, seconds: float) -> None:
        self._store(step, {**self._load(step), "seconds": round(seconds)})

    def has_failures(self) -> bool:
        """Of the steps of this run, like the tally."""
        return any(result.status == "FAILED" for result in self._results(*self._begun))

    def tally(self) -> str:
        return tally(self._results(*self._begun))

    def _file(self, step: str) -> Path:
        return self._machine.build / "results" / f"{step}.json"

    def _load(self, step: str) -> Any:
        return json.loads(self._file(step).read_text())

    def _results(self, *steps: str) -> list[Result]:
        return [Result(**result) for step in steps for result in self._load(step)["results"]]

    def _store(self, step: str, part: Any) -> None:
        replace_file(self._file(step), json.dumps(part))
        text = self._render()
        replace_file(self.path, text)
        if self._machine.out:
            replace_file(self._machine.out / self.path.name, text)

    def _render(self) -> str:
        summary = ["# Muster's GPU checks", "", "| step | results |", "| --- | --- |"]
        sections = []
        for step in self._steps:
            if not self._file(step).exists():
                summary.append(f"| {step} | not run |")
                continue
            part, results = self._load(step), self._results(step)
            ending = "did not finish" if part["seconds"] is None else f"took {part['seconds']} s"
            summary.append(f"| {step} | {tally(results)}; {ending} |")
            sections += ["", f"## {step}", "", f"{part['began']}; {part['machine']}.", ""]
            sections += render_results(results)
        return "\n".join([*summary, *sections, ""])


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.status for result in results if result.status != "speed")
    return ", ".join(f"{count} {status}" for status, count in counts.items()) or "no checks"


def render_results(results: Sequence[Result]) -> list[str]:
    lines = ["| result | check | finding |", "| --- | --- | --- |"]
    for result in results:
        cells = (result.status, result.name, result.finding)
        row = " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells)
        lines.append(f"| {row} |")
    for result in results:
        if result.output:
            lines += ["", f"### {result.status}: {result.name}", ""]
            lines += [f"    {row}" for row in result.output.splitlines()]
    return lines


def replace_file(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
