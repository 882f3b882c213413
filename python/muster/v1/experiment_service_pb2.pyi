import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from muster.v1 import job_pb2 as _job_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Experiment(_message.Message):
    __slots__ = ("name", "unfinished", "succeeded", "failed", "cancelled", "jobs", "last_job", "last_submit_time")
    NAME_FIELD_NUMBER: _ClassVar[int]
    UNFINISHED_FIELD_NUMBER: _ClassVar[int]
    SUCCEEDED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_FIELD_NUMBER: _ClassVar[int]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    LAST_JOB_FIELD_NUMBER: _ClassVar[int]
    LAST_SUBMIT_TIME_FIELD_NUMBER: _ClassVar[int]
    name: str
    unfinished: int
    succeeded: int
    failed: int
    cancelled: int
    jobs: int
    last_job: int
    last_submit_time: _timestamp_pb2.Timestamp
    def __init__(self, name: _Optional[str] = ..., unfinished: _Optional[int] = ..., succeeded: _Optional[int] = ..., failed: _Optional[int] = ..., cancelled: _Optional[int] = ..., jobs: _Optional[int] = ..., last_job: _Optional[int] = ..., last_submit_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class ListExperimentsRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListExperimentsResponse(_message.Message):
    __slots__ = ("experiments", "next_page_token")
    EXPERIMENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    experiments: _containers.RepeatedCompositeFieldContainer[Experiment]
    next_page_token: str
    def __init__(self, experiments: _Optional[_Iterable[_Union[Experiment, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Goal(_message.Message):
    __slots__ = ("metric", "maximize", "by_best")
    METRIC_FIELD_NUMBER: _ClassVar[int]
    MAXIMIZE_FIELD_NUMBER: _ClassVar[int]
    BY_BEST_FIELD_NUMBER: _ClassVar[int]
    metric: str
    maximize: bool
    by_best: bool
    def __init__(self, metric: _Optional[str] = ..., maximize: _Optional[bool] = ..., by_best: _Optional[bool] = ...) -> None: ...

class CompareJobsRequest(_message.Message):
    __slots__ = ("ids", "experiment", "goal")
    IDS_FIELD_NUMBER: _ClassVar[int]
    EXPERIMENT_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[int]
    experiment: str
    goal: Goal
    def __init__(self, ids: _Optional[_Iterable[int]] = ..., experiment: _Optional[str] = ..., goal: _Optional[_Union[Goal, _Mapping]] = ...) -> None: ...

class MetricSummary(_message.Message):
    __slots__ = ("last", "last_step", "min", "max", "points", "maximize", "best")
    LAST_FIELD_NUMBER: _ClassVar[int]
    LAST_STEP_FIELD_NUMBER: _ClassVar[int]
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    MAXIMIZE_FIELD_NUMBER: _ClassVar[int]
    BEST_FIELD_NUMBER: _ClassVar[int]
    last: float
    last_step: int
    min: float
    max: float
    points: int
    maximize: bool
    best: float
    def __init__(self, last: _Optional[float] = ..., last_step: _Optional[int] = ..., min: _Optional[float] = ..., max: _Optional[float] = ..., points: _Optional[int] = ..., maximize: _Optional[bool] = ..., best: _Optional[float] = ...) -> None: ...

class CompareJobsResponse(_message.Message):
    __slots__ = ("job", "params", "metrics", "goal", "result", "place", "is_best")
    class ParamsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: MetricSummary
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[MetricSummary, _Mapping]] = ...) -> None: ...
    JOB_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    IS_BEST_FIELD_NUMBER: _ClassVar[int]
    job: _job_pb2.Job
    params: _containers.ScalarMap[str, str]
    metrics: _containers.MessageMap[str, MetricSummary]
    goal: Goal
    result: float
    place: int
    is_best: bool
    def __init__(self, job: _Optional[_Union[_job_pb2.Job, _Mapping]] = ..., params: _Optional[_Mapping[str, str]] = ..., metrics: _Optional[_Mapping[str, MetricSummary]] = ..., goal: _Optional[_Union[Goal, _Mapping]] = ..., result: _Optional[float] = ..., place: _Optional[int] = ..., is_best: _Optional[bool] = ...) -> None: ...

class DiffJobsRequest(_message.Message):
    __slots__ = ("a", "b")
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    a: int
    b: int
    def __init__(self, a: _Optional[int] = ..., b: _Optional[int] = ...) -> None: ...

class Difference(_message.Message):
    __slots__ = ("section", "name", "a", "b", "patch")
    class Section(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        SECTION_UNSPECIFIED: _ClassVar[Difference.Section]
        SECTION_COMMAND: _ClassVar[Difference.Section]
        SECTION_OPTIONS: _ClassVar[Difference.Section]
        SECTION_PARAMETERS: _ClassVar[Difference.Section]
        SECTION_PACKAGES: _ClassVar[Difference.Section]
        SECTION_DATA: _ClassVar[Difference.Section]
        SECTION_CODE: _ClassVar[Difference.Section]
    SECTION_UNSPECIFIED: Difference.Section
    SECTION_COMMAND: Difference.Section
    SECTION_OPTIONS: Difference.Section
    SECTION_PARAMETERS: Difference.Section
    SECTION_PACKAGES: Difference.Section
    SECTION_DATA: Difference.Section
    SECTION_CODE: Difference.Section
    SECTION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    PATCH_FIELD_NUMBER: _ClassVar[int]
    section: Difference.Section
    name: str
    a: str
    b: str
    patch: str
    def __init__(self, section: _Optional[_Union[Difference.Section, str]] = ..., name: _Optional[str] = ..., a: _Optional[str] = ..., b: _Optional[str] = ..., patch: _Optional[str] = ...) -> None: ...

class DiffJobsResponse(_message.Message):
    __slots__ = ("differences", "notes")
    DIFFERENCES_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    differences: _containers.RepeatedCompositeFieldContainer[Difference]
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, differences: _Optional[_Iterable[_Union[Difference, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class Run(_message.Message):
    __slots__ = ("id", "name", "parent", "status", "attempt", "rank", "folder", "params", "metrics")
    class ParamsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: MetricSummary
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[MetricSummary, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    parent: str
    status: str
    attempt: int
    rank: int
    folder: str
    params: _containers.ScalarMap[str, str]
    metrics: _containers.MessageMap[str, MetricSummary]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., parent: _Optional[str] = ..., status: _Optional[str] = ..., attempt: _Optional[int] = ..., rank: _Optional[int] = ..., folder: _Optional[str] = ..., params: _Optional[_Mapping[str, str]] = ..., metrics: _Optional[_Mapping[str, MetricSummary]] = ...) -> None: ...

class ListRunsRequest(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: int
    def __init__(self, job: _Optional[int] = ...) -> None: ...

class ListRunsResponse(_message.Message):
    __slots__ = ("run",)
    RUN_FIELD_NUMBER: _ClassVar[int]
    run: Run
    def __init__(self, run: _Optional[_Union[Run, _Mapping]] = ...) -> None: ...
