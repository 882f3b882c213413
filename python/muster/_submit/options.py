"""The keywords of a submission, and the types of their values. docs/jobs.md explains them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal, TypedDict

from muster._datasets import Dataset
from muster._job_ids import HasId, JobReference
from muster._units import Duration, Size

Command = str | Sequence[object]
"""The program and its arguments, or one line, which goes to `sh -c` if it has shell syntax."""
RankBy = Literal["best", "last"]
"""Which of a job's values of a metric is its result."""
InputSource = str | os.PathLike[str] | Dataset | HasId


class JobOptions(TypedDict, total=False):
    gpus: float
    gpu_model: str
    gpu_memory: Size
    node_label: Mapping[str, object]
    only_node: str | Iterable[str]
    avoid_node: str | Iterable[str]
    exclusive: bool
    nodes: int
    ddp: bool
    procs_per_node: int
    tensorflow: bool
    ports: int
    cpus: float
    memory: Size
    name: str
    experiment: str
    queue: str
    private: bool
    priority: int
    preemptible: bool
    grace: Duration
    time_limit: Duration
    hang_timeout: Duration
    retries: int
    no_retry_on: Iterable[int]
    no_requeue: bool
    start_over: bool
    hold: bool
    begin: Duration | datetime
    array: str | range
    after: JobReference | Iterable[JobReference]
    after_failure: JobReference | Iterable[JobReference]
    after_any: JobReference | Iterable[JobReference]
    env: Mapping[str, object]
    secret: str | Iterable[str]
    secret_file: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
    input: Mapping[str, InputSource]
    inputs: Mapping[str, InputSource]
    param: Mapping[str, object]
    params: Mapping[str, object]
    image: str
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
