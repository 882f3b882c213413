import datetime

from google.protobuf import duration_pb2 as _duration_pb2
from muster.v1 import file_pb2 as _file_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ReadBackupRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ReadBackupResponse(_message.Message):
    __slots__ = ("parts",)
    PARTS_FIELD_NUMBER: _ClassVar[int]
    parts: _containers.RepeatedCompositeFieldContainer[_file_pb2.FilePart]
    def __init__(self, parts: _Optional[_Iterable[_Union[_file_pb2.FilePart, _Mapping]]] = ...) -> None: ...

class CollectGarbageRequest(_message.Message):
    __slots__ = ("older_than", "recent", "dry_run")
    OLDER_THAN_FIELD_NUMBER: _ClassVar[int]
    RECENT_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    older_than: _duration_pb2.Duration
    recent: bool
    dry_run: bool
    def __init__(self, older_than: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., recent: _Optional[bool] = ..., dry_run: _Optional[bool] = ...) -> None: ...

class CollectGarbageResponse(_message.Message):
    __slots__ = ("freed_bytes", "expired_jobs", "spared_bytes")
    FREED_BYTES_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_JOBS_FIELD_NUMBER: _ClassVar[int]
    SPARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    freed_bytes: int
    expired_jobs: int
    spared_bytes: int
    def __init__(self, freed_bytes: _Optional[int] = ..., expired_jobs: _Optional[int] = ..., spared_bytes: _Optional[int] = ...) -> None: ...
