"""The keywords of a submission, and the types of their values. docs/jobs.md explains them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from muster._datasets import Dataset
from muster._job_ids import HasId
from muster._units import Duration
from muster.v1.job_pb2_options import SpecOptions

Command = str | Sequence[object]
"""The program and its arguments, or one line, which goes to `sh -c` if it has shell syntax."""
RankBy = Literal["best", "last"]
"""Which of a job's values of a metric is its result."""
InputSource = str | os.PathLike[str] | Dataset | HasId


class JobOptions(SpecOptions, total=False):
    """Adds to the options of job.proto their other names, and those that name local files."""

    params: Mapping[str, object]
    input: Mapping[str, InputSource]
    inputs: Mapping[str, InputSource]
    secret_file: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
    conda: str | os.PathLike[str]
    code: str | os.PathLike[str]
    in_place: bool


class SweepOptions(JobOptions, total=False):
    maximize: str
    minimize: str
    rank_by: RankBy
    parameters: Mapping[str, object]
    search: Literal["grid", "random"]
    max_trials: int
    max_concurrent: int
    max_time: Duration
    early_stopping: bool | Mapping[str, int]
    seed: int


class StepOptions(SweepOptions, total=False):
    """One job of a pipeline."""

    command: Command
