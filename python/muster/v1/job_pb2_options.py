# Generated from the options of JobSpec in muster/v1/job.proto by ./dev stubs. DO NOT EDIT!
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TypedDict

from muster._job_ids import JobReference
from muster._units import Duration, Size


class SpecOptions(TypedDict, total=False):
    gpus: float | str | tuple[int, int]
    gpu_model: str
    gpu_memory: Size
    node_label: Mapping[str, object]
    only_node: str | Iterable[str]
    avoid_node: str | Iterable[str]
    exclusive: bool
    nodes: int
    ddp: bool
    procs_per_node: int
    mpi: bool
    tensorflow: bool
    ports: int
    cpus: float
    memory: Size
    name: str
    experiment: str
    tag: str | Iterable[str]
    note: str
    pin: bool
    queue: str
    private: bool
    priority: int
    preemptible: bool
    grace: Duration
    time_limit: Duration
    retries: int
    no_retry_on: int | Iterable[int]
    no_requeue: bool
    start_over: bool
    hang_timeout: Duration
    hold: bool
    begin: Duration | datetime
    every: str
    time_zone: str
    notify: str | Iterable[str]
    notify_on: str | Iterable[str]
    array: str | range
    after: JobReference | Iterable[JobReference]
    env: Mapping[str, object]
    secret: str | Iterable[str]
    param: Mapping[str, object]
    image: str
    mount: str | Iterable[str]
    uv: bool
    pixi: bool
    after_failure: JobReference | Iterable[JobReference]
    after_any: JobReference | Iterable[JobReference]
    after_start: JobReference | Iterable[JobReference]
    after_each: JobReference | Iterable[JobReference]
