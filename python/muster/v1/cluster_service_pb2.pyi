import datetime

from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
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
    __slots__ = ("parts", "lost_bytes")
    PARTS_FIELD_NUMBER: _ClassVar[int]
    LOST_BYTES_FIELD_NUMBER: _ClassVar[int]
    parts: _containers.RepeatedCompositeFieldContainer[_file_pb2.FilePart]
    lost_bytes: int
    def __init__(self, parts: _Optional[_Iterable[_Union[_file_pb2.FilePart, _Mapping]]] = ..., lost_bytes: _Optional[int] = ...) -> None: ...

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

class RemoveJobsRequest(_message.Message):
    __slots__ = ("ids",)
    IDS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, ids: _Optional[_Iterable[int]] = ...) -> None: ...

class RemoveJobsResponse(_message.Message):
    __slots__ = ("freed_bytes",)
    FREED_BYTES_FIELD_NUMBER: _ClassVar[int]
    freed_bytes: int
    def __init__(self, freed_bytes: _Optional[int] = ...) -> None: ...

class ReportStorageRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ReportStorageResponse(_message.Message):
    __slots__ = ("users", "largest", "stored_bytes", "free_bytes", "bucket_url")
    class User(_message.Message):
        __slots__ = ("name", "dataset_bytes", "job_bytes", "log_bytes")
        NAME_FIELD_NUMBER: _ClassVar[int]
        DATASET_BYTES_FIELD_NUMBER: _ClassVar[int]
        JOB_BYTES_FIELD_NUMBER: _ClassVar[int]
        LOG_BYTES_FIELD_NUMBER: _ClassVar[int]
        name: str
        dataset_bytes: int
        job_bytes: int
        log_bytes: int
        def __init__(self, name: _Optional[str] = ..., dataset_bytes: _Optional[int] = ..., job_bytes: _Optional[int] = ..., log_bytes: _Optional[int] = ...) -> None: ...
    class Item(_message.Message):
        __slots__ = ("job", "name", "owner", "size_bytes")
        JOB_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        OWNER_FIELD_NUMBER: _ClassVar[int]
        SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
        job: int
        name: str
        owner: str
        size_bytes: int
        def __init__(self, job: _Optional[int] = ..., name: _Optional[str] = ..., owner: _Optional[str] = ..., size_bytes: _Optional[int] = ...) -> None: ...
    USERS_FIELD_NUMBER: _ClassVar[int]
    LARGEST_FIELD_NUMBER: _ClassVar[int]
    STORED_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    BUCKET_URL_FIELD_NUMBER: _ClassVar[int]
    users: _containers.RepeatedCompositeFieldContainer[ReportStorageResponse.User]
    largest: _containers.RepeatedCompositeFieldContainer[ReportStorageResponse.Item]
    stored_bytes: int
    free_bytes: int
    bucket_url: str
    def __init__(self, users: _Optional[_Iterable[_Union[ReportStorageResponse.User, _Mapping]]] = ..., largest: _Optional[_Iterable[_Union[ReportStorageResponse.Item, _Mapping]]] = ..., stored_bytes: _Optional[int] = ..., free_bytes: _Optional[int] = ..., bucket_url: _Optional[str] = ...) -> None: ...

class Holding(_message.Message):
    __slots__ = ("node", "job", "job_name", "owner", "queue", "gpus", "gpu_share", "cpus")
    class HeldGpu(_message.Message):
        __slots__ = ("index", "utilization", "memory_bytes")
        INDEX_FIELD_NUMBER: _ClassVar[int]
        UTILIZATION_FIELD_NUMBER: _ClassVar[int]
        MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
        index: int
        utilization: float
        memory_bytes: int
        def __init__(self, index: _Optional[int] = ..., utilization: _Optional[float] = ..., memory_bytes: _Optional[int] = ...) -> None: ...
    NODE_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    JOB_NAME_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    GPUS_FIELD_NUMBER: _ClassVar[int]
    GPU_SHARE_FIELD_NUMBER: _ClassVar[int]
    CPUS_FIELD_NUMBER: _ClassVar[int]
    node: str
    job: int
    job_name: str
    owner: str
    queue: str
    gpus: _containers.RepeatedCompositeFieldContainer[Holding.HeldGpu]
    gpu_share: float
    cpus: float
    def __init__(self, node: _Optional[str] = ..., job: _Optional[int] = ..., job_name: _Optional[str] = ..., owner: _Optional[str] = ..., queue: _Optional[str] = ..., gpus: _Optional[_Iterable[_Union[Holding.HeldGpu, _Mapping]]] = ..., gpu_share: _Optional[float] = ..., cpus: _Optional[float] = ...) -> None: ...

class ListHoldingsRequest(_message.Message):
    __slots__ = ("nodes",)
    NODES_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, nodes: _Optional[_Iterable[str]] = ...) -> None: ...

class ListHoldingsResponse(_message.Message):
    __slots__ = ("holdings",)
    HOLDINGS_FIELD_NUMBER: _ClassVar[int]
    holdings: _containers.RepeatedCompositeFieldContainer[Holding]
    def __init__(self, holdings: _Optional[_Iterable[_Union[Holding, _Mapping]]] = ...) -> None: ...

class GetUseHistoryRequest(_message.Message):
    __slots__ = ("period",)
    PERIOD_FIELD_NUMBER: _ClassVar[int]
    period: _duration_pb2.Duration
    def __init__(self, period: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class GetUseHistoryResponse(_message.Message):
    __slots__ = ("start_time", "stretch", "queues")
    class QueueUse(_message.Message):
        __slots__ = ("queue", "gpus", "cpus")
        QUEUE_FIELD_NUMBER: _ClassVar[int]
        GPUS_FIELD_NUMBER: _ClassVar[int]
        CPUS_FIELD_NUMBER: _ClassVar[int]
        queue: str
        gpus: _containers.RepeatedScalarFieldContainer[float]
        cpus: _containers.RepeatedScalarFieldContainer[float]
        def __init__(self, queue: _Optional[str] = ..., gpus: _Optional[_Iterable[float]] = ..., cpus: _Optional[_Iterable[float]] = ...) -> None: ...
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    STRETCH_FIELD_NUMBER: _ClassVar[int]
    QUEUES_FIELD_NUMBER: _ClassVar[int]
    start_time: _timestamp_pb2.Timestamp
    stretch: _duration_pb2.Duration
    queues: _containers.RepeatedCompositeFieldContainer[GetUseHistoryResponse.QueueUse]
    def __init__(self, start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., stretch: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., queues: _Optional[_Iterable[_Union[GetUseHistoryResponse.QueueUse, _Mapping]]] = ...) -> None: ...

class Inspection(_message.Message):
    __slots__ = ("name", "version", "clock_offset", "disk_bytes", "free_disk_bytes", "driver_version", "gpu_problems", "runs_as_owner", "fences_gpus", "missing_accounts", "limits_memory", "shares_cpus", "gives_shared_memory", "binds_ranks", "mig_gpus", "image_problem")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CLOCK_OFFSET_FIELD_NUMBER: _ClassVar[int]
    DISK_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_DISK_BYTES_FIELD_NUMBER: _ClassVar[int]
    DRIVER_VERSION_FIELD_NUMBER: _ClassVar[int]
    GPU_PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    RUNS_AS_OWNER_FIELD_NUMBER: _ClassVar[int]
    FENCES_GPUS_FIELD_NUMBER: _ClassVar[int]
    MISSING_ACCOUNTS_FIELD_NUMBER: _ClassVar[int]
    LIMITS_MEMORY_FIELD_NUMBER: _ClassVar[int]
    SHARES_CPUS_FIELD_NUMBER: _ClassVar[int]
    GIVES_SHARED_MEMORY_FIELD_NUMBER: _ClassVar[int]
    BINDS_RANKS_FIELD_NUMBER: _ClassVar[int]
    MIG_GPUS_FIELD_NUMBER: _ClassVar[int]
    IMAGE_PROBLEM_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: str
    clock_offset: _duration_pb2.Duration
    disk_bytes: int
    free_disk_bytes: int
    driver_version: str
    gpu_problems: _containers.RepeatedScalarFieldContainer[str]
    runs_as_owner: bool
    fences_gpus: bool
    missing_accounts: _containers.RepeatedScalarFieldContainer[str]
    limits_memory: bool
    shares_cpus: bool
    gives_shared_memory: bool
    binds_ranks: bool
    mig_gpus: _containers.RepeatedScalarFieldContainer[int]
    image_problem: str
    def __init__(self, name: _Optional[str] = ..., version: _Optional[str] = ..., clock_offset: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., disk_bytes: _Optional[int] = ..., free_disk_bytes: _Optional[int] = ..., driver_version: _Optional[str] = ..., gpu_problems: _Optional[_Iterable[str]] = ..., runs_as_owner: _Optional[bool] = ..., fences_gpus: _Optional[bool] = ..., missing_accounts: _Optional[_Iterable[str]] = ..., limits_memory: _Optional[bool] = ..., shares_cpus: _Optional[bool] = ..., gives_shared_memory: _Optional[bool] = ..., binds_ranks: _Optional[bool] = ..., mig_gpus: _Optional[_Iterable[int]] = ..., image_problem: _Optional[str] = ...) -> None: ...

class InspectRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class InspectResponse(_message.Message):
    __slots__ = ("scheduler", "nodes", "time", "certificate_expire_time", "jobs_without_room", "bucket_url", "bucket_problem")
    SCHEDULER_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    JOBS_WITHOUT_ROOM_FIELD_NUMBER: _ClassVar[int]
    BUCKET_URL_FIELD_NUMBER: _ClassVar[int]
    BUCKET_PROBLEM_FIELD_NUMBER: _ClassVar[int]
    scheduler: Inspection
    nodes: _containers.RepeatedCompositeFieldContainer[Inspection]
    time: _timestamp_pb2.Timestamp
    certificate_expire_time: _timestamp_pb2.Timestamp
    jobs_without_room: _containers.RepeatedScalarFieldContainer[int]
    bucket_url: str
    bucket_problem: str
    def __init__(self, scheduler: _Optional[_Union[Inspection, _Mapping]] = ..., nodes: _Optional[_Iterable[_Union[Inspection, _Mapping]]] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., certificate_expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., jobs_without_room: _Optional[_Iterable[int]] = ..., bucket_url: _Optional[str] = ..., bucket_problem: _Optional[str] = ...) -> None: ...

class ReadMonitoringRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ReadMonitoringResponse(_message.Message):
    __slots__ = ("text",)
    TEXT_FIELD_NUMBER: _ClassVar[int]
    text: str
    def __init__(self, text: _Optional[str] = ...) -> None: ...

class ReportUsageRequest(_message.Message):
    __slots__ = ("start_time", "end_time", "by", "user", "queue", "experiment")
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    EXPERIMENT_FIELD_NUMBER: _ClassVar[int]
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    by: _containers.RepeatedScalarFieldContainer[str]
    user: str
    queue: str
    experiment: str
    def __init__(self, start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., by: _Optional[_Iterable[str]] = ..., user: _Optional[str] = ..., queue: _Optional[str] = ..., experiment: _Optional[str] = ...) -> None: ...

class ReportUsageResponse(_message.Message):
    __slots__ = ("jobs", "pools")
    class JobUsage(_message.Message):
        __slots__ = ("period", "user", "queue", "experiment", "jobs", "gpu_hours", "cpu_hours", "cost")
        PERIOD_FIELD_NUMBER: _ClassVar[int]
        USER_FIELD_NUMBER: _ClassVar[int]
        QUEUE_FIELD_NUMBER: _ClassVar[int]
        EXPERIMENT_FIELD_NUMBER: _ClassVar[int]
        JOBS_FIELD_NUMBER: _ClassVar[int]
        GPU_HOURS_FIELD_NUMBER: _ClassVar[int]
        CPU_HOURS_FIELD_NUMBER: _ClassVar[int]
        COST_FIELD_NUMBER: _ClassVar[int]
        period: str
        user: str
        queue: str
        experiment: str
        jobs: int
        gpu_hours: float
        cpu_hours: float
        cost: float
        def __init__(self, period: _Optional[str] = ..., user: _Optional[str] = ..., queue: _Optional[str] = ..., experiment: _Optional[str] = ..., jobs: _Optional[int] = ..., gpu_hours: _Optional[float] = ..., cpu_hours: _Optional[float] = ..., cost: _Optional[float] = ...) -> None: ...
    class PoolUsage(_message.Message):
        __slots__ = ("period", "pool", "node_hours", "cost", "idle_gpu_hours", "idle_cost")
        PERIOD_FIELD_NUMBER: _ClassVar[int]
        POOL_FIELD_NUMBER: _ClassVar[int]
        NODE_HOURS_FIELD_NUMBER: _ClassVar[int]
        COST_FIELD_NUMBER: _ClassVar[int]
        IDLE_GPU_HOURS_FIELD_NUMBER: _ClassVar[int]
        IDLE_COST_FIELD_NUMBER: _ClassVar[int]
        period: str
        pool: str
        node_hours: float
        cost: float
        idle_gpu_hours: float
        idle_cost: float
        def __init__(self, period: _Optional[str] = ..., pool: _Optional[str] = ..., node_hours: _Optional[float] = ..., cost: _Optional[float] = ..., idle_gpu_hours: _Optional[float] = ..., idle_cost: _Optional[float] = ...) -> None: ...
    JOBS_FIELD_NUMBER: _ClassVar[int]
    POOLS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[ReportUsageResponse.JobUsage]
    pools: _containers.RepeatedCompositeFieldContainer[ReportUsageResponse.PoolUsage]
    def __init__(self, jobs: _Optional[_Iterable[_Union[ReportUsageResponse.JobUsage, _Mapping]]] = ..., pools: _Optional[_Iterable[_Union[ReportUsageResponse.PoolUsage, _Mapping]]] = ...) -> None: ...
