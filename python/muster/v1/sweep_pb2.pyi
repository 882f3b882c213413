import datetime

from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Sweep(_message.Message):
    __slots__ = ("search", "parameters", "metric", "maximize", "max_trials", "max_concurrent", "max_time", "early_stopping", "seed", "by_best")
    class Search(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        SEARCH_UNSPECIFIED: _ClassVar[Sweep.Search]
        SEARCH_GRID: _ClassVar[Sweep.Search]
        SEARCH_RANDOM: _ClassVar[Sweep.Search]
    SEARCH_UNSPECIFIED: Sweep.Search
    SEARCH_GRID: Sweep.Search
    SEARCH_RANDOM: Sweep.Search
    class Range(_message.Message):
        __slots__ = ("min", "max", "log", "integer")
        MIN_FIELD_NUMBER: _ClassVar[int]
        MAX_FIELD_NUMBER: _ClassVar[int]
        LOG_FIELD_NUMBER: _ClassVar[int]
        INTEGER_FIELD_NUMBER: _ClassVar[int]
        min: float
        max: float
        log: bool
        integer: bool
        def __init__(self, min: _Optional[float] = ..., max: _Optional[float] = ..., log: _Optional[bool] = ..., integer: _Optional[bool] = ...) -> None: ...
    class Parameter(_message.Message):
        __slots__ = ("name", "choices", "range")
        NAME_FIELD_NUMBER: _ClassVar[int]
        CHOICES_FIELD_NUMBER: _ClassVar[int]
        RANGE_FIELD_NUMBER: _ClassVar[int]
        name: str
        choices: _containers.RepeatedScalarFieldContainer[str]
        range: Sweep.Range
        def __init__(self, name: _Optional[str] = ..., choices: _Optional[_Iterable[str]] = ..., range: _Optional[_Union[Sweep.Range, _Mapping]] = ...) -> None: ...
    class EarlyStopping(_message.Message):
        __slots__ = ("min_steps", "factor", "max_steps")
        MIN_STEPS_FIELD_NUMBER: _ClassVar[int]
        FACTOR_FIELD_NUMBER: _ClassVar[int]
        MAX_STEPS_FIELD_NUMBER: _ClassVar[int]
        min_steps: int
        factor: int
        max_steps: int
        def __init__(self, min_steps: _Optional[int] = ..., factor: _Optional[int] = ..., max_steps: _Optional[int] = ...) -> None: ...
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    MAXIMIZE_FIELD_NUMBER: _ClassVar[int]
    MAX_TRIALS_FIELD_NUMBER: _ClassVar[int]
    MAX_CONCURRENT_FIELD_NUMBER: _ClassVar[int]
    MAX_TIME_FIELD_NUMBER: _ClassVar[int]
    EARLY_STOPPING_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    BY_BEST_FIELD_NUMBER: _ClassVar[int]
    search: Sweep.Search
    parameters: _containers.RepeatedCompositeFieldContainer[Sweep.Parameter]
    metric: str
    maximize: bool
    max_trials: int
    max_concurrent: int
    max_time: _duration_pb2.Duration
    early_stopping: Sweep.EarlyStopping
    seed: int
    by_best: bool
    def __init__(self, search: _Optional[_Union[Sweep.Search, str]] = ..., parameters: _Optional[_Iterable[_Union[Sweep.Parameter, _Mapping]]] = ..., metric: _Optional[str] = ..., maximize: _Optional[bool] = ..., max_trials: _Optional[int] = ..., max_concurrent: _Optional[int] = ..., max_time: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., early_stopping: _Optional[_Union[Sweep.EarlyStopping, _Mapping]] = ..., seed: _Optional[int] = ..., by_best: _Optional[bool] = ...) -> None: ...
