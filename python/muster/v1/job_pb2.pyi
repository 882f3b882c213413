import datetime

from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from muster.v1 import job_option_pb2 as _job_option_pb2
from muster.v1 import node_pb2 as _node_pb2
from muster.v1 import sweep_pb2 as _sweep_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class JobState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    JOB_STATE_UNSPECIFIED: _ClassVar[JobState]
    JOB_STATE_QUEUED: _ClassVar[JobState]
    JOB_STATE_STARTING: _ClassVar[JobState]
    JOB_STATE_RUNNING: _ClassVar[JobState]
    JOB_STATE_STOPPING: _ClassVar[JobState]
    JOB_STATE_SUCCEEDED: _ClassVar[JobState]
    JOB_STATE_FAILED: _ClassVar[JobState]
    JOB_STATE_CANCELLED: _ClassVar[JobState]

class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REASON_UNSPECIFIED: _ClassVar[Reason]
    REASON_WAITING_FOR_RESOURCES: _ClassVar[Reason]
    REASON_WAITING_ITS_TURN: _ClassVar[Reason]
    REASON_NO_SUITABLE_NODES: _ClassVar[Reason]
    REASON_COMPLETED: _ClassVar[Reason]
    REASON_EXITED: _ClassVar[Reason]
    REASON_SIGNALLED: _ClassVar[Reason]
    REASON_START_FAILED: _ClassVar[Reason]
    REASON_NODE_LOST: _ClassVar[Reason]
    REASON_CANCELLED: _ClassVar[Reason]
    REASON_OUTPUTS_LOST: _ClassVar[Reason]
    REASON_TIME_LIMIT: _ClassVar[Reason]
    REASON_OUT_OF_MEMORY: _ClassVar[Reason]
    REASON_HUNG: _ClassVar[Reason]
    REASON_NODE_FAULT: _ClassVar[Reason]
    REASON_EVICTED: _ClassVar[Reason]
    REASON_ASKED_TO_RESUME: _ClassVar[Reason]
    REASON_HELD: _ClassVar[Reason]
    REASON_WAITING_TO_RETRY: _ClassVar[Reason]
    REASON_QUEUE_LIMIT: _ClassVar[Reason]
    REASON_USER_LIMIT: _ClassVar[Reason]
    REASON_ARRAY_LIMIT: _ClassVar[Reason]
    REASON_WAITING_FOR_PREEMPTION: _ClassVar[Reason]
    REASON_WAITING_FOR_DEPENDENCY: _ClassVar[Reason]
    REASON_DEPENDENCY_UNMET: _ClassVar[Reason]
    REASON_PREEMPTED: _ClassVar[Reason]
    REASON_ELEMENTS_FAILED: _ClassVar[Reason]
    REASON_STOPPED_EARLY: _ClassVar[Reason]
    REASON_WAITING_TO_BEGIN: _ClassVar[Reason]
    REASON_WAITING_FOR_NODES: _ClassVar[Reason]
    REASON_PROVIDER_FAILED: _ClassVar[Reason]
    REASON_GOAL_NOT_REPORTED: _ClassVar[Reason]
    REASON_RESIZED: _ClassVar[Reason]
    REASON_STALLED: _ClassVar[Reason]
    REASON_WAITING_FOR_SCHEDULE: _ClassVar[Reason]
JOB_STATE_UNSPECIFIED: JobState
JOB_STATE_QUEUED: JobState
JOB_STATE_STARTING: JobState
JOB_STATE_RUNNING: JobState
JOB_STATE_STOPPING: JobState
JOB_STATE_SUCCEEDED: JobState
JOB_STATE_FAILED: JobState
JOB_STATE_CANCELLED: JobState
REASON_UNSPECIFIED: Reason
REASON_WAITING_FOR_RESOURCES: Reason
REASON_WAITING_ITS_TURN: Reason
REASON_NO_SUITABLE_NODES: Reason
REASON_COMPLETED: Reason
REASON_EXITED: Reason
REASON_SIGNALLED: Reason
REASON_START_FAILED: Reason
REASON_NODE_LOST: Reason
REASON_CANCELLED: Reason
REASON_OUTPUTS_LOST: Reason
REASON_TIME_LIMIT: Reason
REASON_OUT_OF_MEMORY: Reason
REASON_HUNG: Reason
REASON_NODE_FAULT: Reason
REASON_EVICTED: Reason
REASON_ASKED_TO_RESUME: Reason
REASON_HELD: Reason
REASON_WAITING_TO_RETRY: Reason
REASON_QUEUE_LIMIT: Reason
REASON_USER_LIMIT: Reason
REASON_ARRAY_LIMIT: Reason
REASON_WAITING_FOR_PREEMPTION: Reason
REASON_WAITING_FOR_DEPENDENCY: Reason
REASON_DEPENDENCY_UNMET: Reason
REASON_PREEMPTED: Reason
REASON_ELEMENTS_FAILED: Reason
REASON_STOPPED_EARLY: Reason
REASON_WAITING_TO_BEGIN: Reason
REASON_WAITING_FOR_NODES: Reason
REASON_PROVIDER_FAILED: Reason
REASON_GOAL_NOT_REPORTED: Reason
REASON_RESIZED: Reason
REASON_STALLED: Reason
REASON_WAITING_FOR_SCHEDULE: Reason

class Dependency(_message.Message):
    __slots__ = ("job", "condition", "job_name")
    class Condition(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        CONDITION_UNSPECIFIED: _ClassVar[Dependency.Condition]
        CONDITION_SUCCESS: _ClassVar[Dependency.Condition]
        CONDITION_FAILURE: _ClassVar[Dependency.Condition]
        CONDITION_ANY: _ClassVar[Dependency.Condition]
        CONDITION_START: _ClassVar[Dependency.Condition]
        CONDITION_EACH: _ClassVar[Dependency.Condition]
    CONDITION_UNSPECIFIED: Dependency.Condition
    CONDITION_SUCCESS: Dependency.Condition
    CONDITION_FAILURE: Dependency.Condition
    CONDITION_ANY: Dependency.Condition
    CONDITION_START: Dependency.Condition
    CONDITION_EACH: Dependency.Condition
    JOB_FIELD_NUMBER: _ClassVar[int]
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    JOB_NAME_FIELD_NUMBER: _ClassVar[int]
    job: int
    condition: Dependency.Condition
    job_name: str
    def __init__(self, job: _Optional[int] = ..., condition: _Optional[_Union[Dependency.Condition, str]] = ..., job_name: _Optional[str] = ...) -> None: ...

class Input(_message.Message):
    __slots__ = ("digest", "dataset", "version", "node_path", "job", "job_path", "size_bytes", "now", "bucket_url", "job_name")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NODE_PATH_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    JOB_PATH_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    NOW_FIELD_NUMBER: _ClassVar[int]
    BUCKET_URL_FIELD_NUMBER: _ClassVar[int]
    JOB_NAME_FIELD_NUMBER: _ClassVar[int]
    digest: str
    dataset: str
    version: int
    node_path: str
    job: int
    job_path: str
    size_bytes: int
    now: bool
    bucket_url: str
    job_name: str
    def __init__(self, digest: _Optional[str] = ..., dataset: _Optional[str] = ..., version: _Optional[int] = ..., node_path: _Optional[str] = ..., job: _Optional[int] = ..., job_path: _Optional[str] = ..., size_bytes: _Optional[int] = ..., now: _Optional[bool] = ..., bucket_url: _Optional[str] = ..., job_name: _Optional[str] = ...) -> None: ...

class Provenance(_message.Message):
    __slots__ = ("git_commit", "git_branch", "git_dirty", "packages_digest")
    GIT_COMMIT_FIELD_NUMBER: _ClassVar[int]
    GIT_BRANCH_FIELD_NUMBER: _ClassVar[int]
    GIT_DIRTY_FIELD_NUMBER: _ClassVar[int]
    PACKAGES_DIGEST_FIELD_NUMBER: _ClassVar[int]
    git_commit: str
    git_branch: str
    git_dirty: bool
    packages_digest: str
    def __init__(self, git_commit: _Optional[str] = ..., git_branch: _Optional[str] = ..., git_dirty: _Optional[bool] = ..., packages_digest: _Optional[str] = ...) -> None: ...

class JobSecrets(_message.Message):
    __slots__ = ("files", "attachment", "masked")
    class File(_message.Message):
        __slots__ = ("name", "content")
        NAME_FIELD_NUMBER: _ClassVar[int]
        CONTENT_FIELD_NUMBER: _ClassVar[int]
        name: str
        content: bytes
        def __init__(self, name: _Optional[str] = ..., content: _Optional[bytes] = ...) -> None: ...
    FILES_FIELD_NUMBER: _ClassVar[int]
    ATTACHMENT_FIELD_NUMBER: _ClassVar[int]
    MASKED_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[JobSecrets.File]
    attachment: bytes
    masked: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, files: _Optional[_Iterable[_Union[JobSecrets.File, _Mapping]]] = ..., attachment: _Optional[bytes] = ..., masked: _Optional[_Iterable[bytes]] = ...) -> None: ...

class JobSpec(_message.Message):
    __slots__ = ("command", "gpus", "gpu_model", "gpu_memory_bytes", "node_labels", "only_nodes", "avoid_nodes", "exclusive", "nodes", "ddp", "procs_per_node", "mpi", "tensorflow", "ports", "cpus", "memory_bytes", "name", "experiment", "tags", "note", "pin", "queue", "private", "priority", "preemptible", "grace", "time_limit", "retries", "no_retry_on", "no_requeue", "start_over", "hang_timeout", "hold", "begin_time", "every", "time_zone", "notify", "notify_on", "array", "after", "env", "secrets", "params", "inputs", "image", "mounts", "uv", "pixi", "code_digest", "in_place_directory", "search_path", "python_environment", "resume_from", "resume_checkpoint", "sweep", "provenance", "interactive", "conda_file", "conda_text", "own_secrets", "own_secrets_from", "own_secret_names", "source_folders", "environment_from", "singleton", "umask", "max_gpus", "scheduled_by")
    class NodeLabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class EnvEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class ParamsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class InputsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Input
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Input, _Mapping]] = ...) -> None: ...
    class SourceFoldersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    GPUS_FIELD_NUMBER: _ClassVar[int]
    GPU_MODEL_FIELD_NUMBER: _ClassVar[int]
    GPU_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    NODE_LABELS_FIELD_NUMBER: _ClassVar[int]
    ONLY_NODES_FIELD_NUMBER: _ClassVar[int]
    AVOID_NODES_FIELD_NUMBER: _ClassVar[int]
    EXCLUSIVE_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    DDP_FIELD_NUMBER: _ClassVar[int]
    PROCS_PER_NODE_FIELD_NUMBER: _ClassVar[int]
    MPI_FIELD_NUMBER: _ClassVar[int]
    TENSORFLOW_FIELD_NUMBER: _ClassVar[int]
    PORTS_FIELD_NUMBER: _ClassVar[int]
    CPUS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    EXPERIMENT_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    PIN_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    PREEMPTIBLE_FIELD_NUMBER: _ClassVar[int]
    GRACE_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_FIELD_NUMBER: _ClassVar[int]
    RETRIES_FIELD_NUMBER: _ClassVar[int]
    NO_RETRY_ON_FIELD_NUMBER: _ClassVar[int]
    NO_REQUEUE_FIELD_NUMBER: _ClassVar[int]
    START_OVER_FIELD_NUMBER: _ClassVar[int]
    HANG_TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    HOLD_FIELD_NUMBER: _ClassVar[int]
    BEGIN_TIME_FIELD_NUMBER: _ClassVar[int]
    EVERY_FIELD_NUMBER: _ClassVar[int]
    TIME_ZONE_FIELD_NUMBER: _ClassVar[int]
    NOTIFY_FIELD_NUMBER: _ClassVar[int]
    NOTIFY_ON_FIELD_NUMBER: _ClassVar[int]
    ARRAY_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    MOUNTS_FIELD_NUMBER: _ClassVar[int]
    UV_FIELD_NUMBER: _ClassVar[int]
    PIXI_FIELD_NUMBER: _ClassVar[int]
    CODE_DIGEST_FIELD_NUMBER: _ClassVar[int]
    IN_PLACE_DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    SEARCH_PATH_FIELD_NUMBER: _ClassVar[int]
    PYTHON_ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    RESUME_FROM_FIELD_NUMBER: _ClassVar[int]
    RESUME_CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    SWEEP_FIELD_NUMBER: _ClassVar[int]
    PROVENANCE_FIELD_NUMBER: _ClassVar[int]
    INTERACTIVE_FIELD_NUMBER: _ClassVar[int]
    CONDA_FILE_FIELD_NUMBER: _ClassVar[int]
    CONDA_TEXT_FIELD_NUMBER: _ClassVar[int]
    OWN_SECRETS_FIELD_NUMBER: _ClassVar[int]
    OWN_SECRETS_FROM_FIELD_NUMBER: _ClassVar[int]
    OWN_SECRET_NAMES_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FOLDERS_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FROM_FIELD_NUMBER: _ClassVar[int]
    SINGLETON_FIELD_NUMBER: _ClassVar[int]
    UMASK_FIELD_NUMBER: _ClassVar[int]
    MAX_GPUS_FIELD_NUMBER: _ClassVar[int]
    SCHEDULED_BY_FIELD_NUMBER: _ClassVar[int]
    command: _containers.RepeatedScalarFieldContainer[str]
    gpus: float
    gpu_model: str
    gpu_memory_bytes: int
    node_labels: _containers.ScalarMap[str, str]
    only_nodes: _containers.RepeatedScalarFieldContainer[str]
    avoid_nodes: _containers.RepeatedScalarFieldContainer[str]
    exclusive: bool
    nodes: int
    ddp: bool
    procs_per_node: int
    mpi: bool
    tensorflow: bool
    ports: int
    cpus: float
    memory_bytes: int
    name: str
    experiment: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    note: str
    pin: bool
    queue: str
    private: bool
    priority: int
    preemptible: bool
    grace: _duration_pb2.Duration
    time_limit: _duration_pb2.Duration
    retries: int
    no_retry_on: _containers.RepeatedScalarFieldContainer[int]
    no_requeue: bool
    start_over: bool
    hang_timeout: _duration_pb2.Duration
    hold: bool
    begin_time: _timestamp_pb2.Timestamp
    every: str
    time_zone: str
    notify: _containers.RepeatedScalarFieldContainer[str]
    notify_on: _containers.RepeatedScalarFieldContainer[str]
    array: str
    after: _containers.RepeatedCompositeFieldContainer[Dependency]
    env: _containers.ScalarMap[str, str]
    secrets: _containers.RepeatedScalarFieldContainer[str]
    params: _containers.ScalarMap[str, str]
    inputs: _containers.MessageMap[str, Input]
    image: str
    mounts: _containers.RepeatedScalarFieldContainer[str]
    uv: bool
    pixi: bool
    code_digest: str
    in_place_directory: str
    search_path: str
    python_environment: str
    resume_from: int
    resume_checkpoint: str
    sweep: _sweep_pb2.Sweep
    provenance: Provenance
    interactive: bool
    conda_file: str
    conda_text: str
    own_secrets: JobSecrets
    own_secrets_from: int
    own_secret_names: _containers.RepeatedScalarFieldContainer[str]
    source_folders: _containers.ScalarMap[str, str]
    environment_from: int
    singleton: bool
    umask: int
    max_gpus: int
    scheduled_by: int
    def __init__(self, command: _Optional[_Iterable[str]] = ..., gpus: _Optional[float] = ..., gpu_model: _Optional[str] = ..., gpu_memory_bytes: _Optional[int] = ..., node_labels: _Optional[_Mapping[str, str]] = ..., only_nodes: _Optional[_Iterable[str]] = ..., avoid_nodes: _Optional[_Iterable[str]] = ..., exclusive: _Optional[bool] = ..., nodes: _Optional[int] = ..., ddp: _Optional[bool] = ..., procs_per_node: _Optional[int] = ..., mpi: _Optional[bool] = ..., tensorflow: _Optional[bool] = ..., ports: _Optional[int] = ..., cpus: _Optional[float] = ..., memory_bytes: _Optional[int] = ..., name: _Optional[str] = ..., experiment: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ..., note: _Optional[str] = ..., pin: _Optional[bool] = ..., queue: _Optional[str] = ..., private: _Optional[bool] = ..., priority: _Optional[int] = ..., preemptible: _Optional[bool] = ..., grace: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., time_limit: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., retries: _Optional[int] = ..., no_retry_on: _Optional[_Iterable[int]] = ..., no_requeue: _Optional[bool] = ..., start_over: _Optional[bool] = ..., hang_timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., hold: _Optional[bool] = ..., begin_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., every: _Optional[str] = ..., time_zone: _Optional[str] = ..., notify: _Optional[_Iterable[str]] = ..., notify_on: _Optional[_Iterable[str]] = ..., array: _Optional[str] = ..., after: _Optional[_Iterable[_Union[Dependency, _Mapping]]] = ..., env: _Optional[_Mapping[str, str]] = ..., secrets: _Optional[_Iterable[str]] = ..., params: _Optional[_Mapping[str, str]] = ..., inputs: _Optional[_Mapping[str, Input]] = ..., image: _Optional[str] = ..., mounts: _Optional[_Iterable[str]] = ..., uv: _Optional[bool] = ..., pixi: _Optional[bool] = ..., code_digest: _Optional[str] = ..., in_place_directory: _Optional[str] = ..., search_path: _Optional[str] = ..., python_environment: _Optional[str] = ..., resume_from: _Optional[int] = ..., resume_checkpoint: _Optional[str] = ..., sweep: _Optional[_Union[_sweep_pb2.Sweep, _Mapping]] = ..., provenance: _Optional[_Union[Provenance, _Mapping]] = ..., interactive: _Optional[bool] = ..., conda_file: _Optional[str] = ..., conda_text: _Optional[str] = ..., own_secrets: _Optional[_Union[JobSecrets, _Mapping]] = ..., own_secrets_from: _Optional[int] = ..., own_secret_names: _Optional[_Iterable[str]] = ..., source_folders: _Optional[_Mapping[str, str]] = ..., environment_from: _Optional[int] = ..., singleton: _Optional[bool] = ..., umask: _Optional[int] = ..., max_gpus: _Optional[int] = ..., scheduled_by: _Optional[int] = ...) -> None: ...

class Usage(_message.Message):
    __slots__ = ("cpu_seconds", "peak_memory_bytes", "gpus", "ranks")
    class GpuUsage(_message.Message):
        __slots__ = ("index", "utilization", "peak_memory_bytes", "idle")
        INDEX_FIELD_NUMBER: _ClassVar[int]
        UTILIZATION_FIELD_NUMBER: _ClassVar[int]
        PEAK_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
        IDLE_FIELD_NUMBER: _ClassVar[int]
        index: int
        utilization: float
        peak_memory_bytes: int
        idle: bool
        def __init__(self, index: _Optional[int] = ..., utilization: _Optional[float] = ..., peak_memory_bytes: _Optional[int] = ..., idle: _Optional[bool] = ...) -> None: ...
    class RankUsage(_message.Message):
        __slots__ = ("rank", "cpu_seconds", "peak_memory_bytes")
        RANK_FIELD_NUMBER: _ClassVar[int]
        CPU_SECONDS_FIELD_NUMBER: _ClassVar[int]
        PEAK_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
        rank: int
        cpu_seconds: float
        peak_memory_bytes: int
        def __init__(self, rank: _Optional[int] = ..., cpu_seconds: _Optional[float] = ..., peak_memory_bytes: _Optional[int] = ...) -> None: ...
    CPU_SECONDS_FIELD_NUMBER: _ClassVar[int]
    PEAK_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    GPUS_FIELD_NUMBER: _ClassVar[int]
    RANKS_FIELD_NUMBER: _ClassVar[int]
    cpu_seconds: float
    peak_memory_bytes: int
    gpus: _containers.RepeatedCompositeFieldContainer[Usage.GpuUsage]
    ranks: _containers.RepeatedCompositeFieldContainer[Usage.RankUsage]
    def __init__(self, cpu_seconds: _Optional[float] = ..., peak_memory_bytes: _Optional[int] = ..., gpus: _Optional[_Iterable[_Union[Usage.GpuUsage, _Mapping]]] = ..., ranks: _Optional[_Iterable[_Union[Usage.RankUsage, _Mapping]]] = ...) -> None: ...

class Task(_message.Message):
    __slots__ = ("node", "gpus", "cpus", "memory_bytes", "first_rank", "processes", "notes", "gpu_share", "usage", "image_digest", "release_time", "price")
    NODE_FIELD_NUMBER: _ClassVar[int]
    GPUS_FIELD_NUMBER: _ClassVar[int]
    CPUS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    FIRST_RANK_FIELD_NUMBER: _ClassVar[int]
    PROCESSES_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    GPU_SHARE_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_DIGEST_FIELD_NUMBER: _ClassVar[int]
    RELEASE_TIME_FIELD_NUMBER: _ClassVar[int]
    PRICE_FIELD_NUMBER: _ClassVar[int]
    node: str
    gpus: _containers.RepeatedCompositeFieldContainer[_node_pb2.Gpu]
    cpus: float
    memory_bytes: int
    first_rank: int
    processes: int
    notes: _containers.RepeatedScalarFieldContainer[str]
    gpu_share: float
    usage: Usage
    image_digest: str
    release_time: _timestamp_pb2.Timestamp
    price: float
    def __init__(self, node: _Optional[str] = ..., gpus: _Optional[_Iterable[_Union[_node_pb2.Gpu, _Mapping]]] = ..., cpus: _Optional[float] = ..., memory_bytes: _Optional[int] = ..., first_rank: _Optional[int] = ..., processes: _Optional[int] = ..., notes: _Optional[_Iterable[str]] = ..., gpu_share: _Optional[float] = ..., usage: _Optional[_Union[Usage, _Mapping]] = ..., image_digest: _Optional[str] = ..., release_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., price: _Optional[float] = ...) -> None: ...

class Checkpoint(_message.Message):
    __slots__ = ("name", "size_bytes", "job", "attempt", "store_time")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    STORE_TIME_FIELD_NUMBER: _ClassVar[int]
    name: str
    size_bytes: int
    job: int
    attempt: int
    store_time: _timestamp_pb2.Timestamp
    def __init__(self, name: _Optional[str] = ..., size_bytes: _Optional[int] = ..., job: _Optional[int] = ..., attempt: _Optional[int] = ..., store_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Save(_message.Message):
    __slots__ = ("job", "attempt", "size_bytes", "store_time")
    JOB_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    STORE_TIME_FIELD_NUMBER: _ClassVar[int]
    job: int
    attempt: int
    size_bytes: int
    store_time: _timestamp_pb2.Timestamp
    def __init__(self, job: _Optional[int] = ..., attempt: _Optional[int] = ..., size_bytes: _Optional[int] = ..., store_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Attempt(_message.Message):
    __slots__ = ("number", "tasks", "place_time", "start_time", "end_time", "reason", "reason_code", "exit_code", "incomplete", "resumed_from", "restored")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    TASKS_FIELD_NUMBER: _ClassVar[int]
    PLACE_TIME_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    REASON_CODE_FIELD_NUMBER: _ClassVar[int]
    EXIT_CODE_FIELD_NUMBER: _ClassVar[int]
    INCOMPLETE_FIELD_NUMBER: _ClassVar[int]
    RESUMED_FROM_FIELD_NUMBER: _ClassVar[int]
    RESTORED_FIELD_NUMBER: _ClassVar[int]
    number: int
    tasks: _containers.RepeatedCompositeFieldContainer[Task]
    place_time: _timestamp_pb2.Timestamp
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    reason: str
    reason_code: Reason
    exit_code: int
    incomplete: bool
    resumed_from: Checkpoint
    restored: Save
    def __init__(self, number: _Optional[int] = ..., tasks: _Optional[_Iterable[_Union[Task, _Mapping]]] = ..., place_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., reason: _Optional[str] = ..., reason_code: _Optional[_Union[Reason, str]] = ..., exit_code: _Optional[int] = ..., incomplete: _Optional[bool] = ..., resumed_from: _Optional[_Union[Checkpoint, _Mapping]] = ..., restored: _Optional[_Union[Save, _Mapping]] = ...) -> None: ...

class ArrayProgress(_message.Message):
    __slots__ = ("size", "waiting", "running", "succeeded", "failed", "cancelled", "last_started_id", "stopped_early", "best_id", "best_value")
    SIZE_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    SUCCEEDED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_FIELD_NUMBER: _ClassVar[int]
    LAST_STARTED_ID_FIELD_NUMBER: _ClassVar[int]
    STOPPED_EARLY_FIELD_NUMBER: _ClassVar[int]
    BEST_ID_FIELD_NUMBER: _ClassVar[int]
    BEST_VALUE_FIELD_NUMBER: _ClassVar[int]
    size: int
    waiting: int
    running: int
    succeeded: int
    failed: int
    cancelled: int
    last_started_id: int
    stopped_early: int
    best_id: int
    best_value: float
    def __init__(self, size: _Optional[int] = ..., waiting: _Optional[int] = ..., running: _Optional[int] = ..., succeeded: _Optional[int] = ..., failed: _Optional[int] = ..., cancelled: _Optional[int] = ..., last_started_id: _Optional[int] = ..., stopped_early: _Optional[int] = ..., best_id: _Optional[int] = ..., best_value: _Optional[float] = ...) -> None: ...

class Schedule(_message.Message):
    __slots__ = ("next_time", "last_job", "skipped")
    NEXT_TIME_FIELD_NUMBER: _ClassVar[int]
    LAST_JOB_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    next_time: _timestamp_pb2.Timestamp
    last_job: int
    skipped: str
    def __init__(self, next_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., last_job: _Optional[int] = ..., skipped: _Optional[str] = ...) -> None: ...

class Cost(_message.Message):
    __slots__ = ("hourly", "at_most", "spent")
    HOURLY_FIELD_NUMBER: _ClassVar[int]
    AT_MOST_FIELD_NUMBER: _ClassVar[int]
    SPENT_FIELD_NUMBER: _ClassVar[int]
    hourly: float
    at_most: float
    spent: float
    def __init__(self, hourly: _Optional[float] = ..., at_most: _Optional[float] = ..., spent: _Optional[float] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("id", "name", "experiment", "owner", "state", "reason", "reason_code", "exit_code", "submit_time", "end_time", "attempts", "spec", "held", "incomplete", "checkpoints", "elements", "array_id", "array_index", "time_limit_is_default", "trial", "restricted", "cost", "save", "schedule", "wandb_url")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    EXPERIMENT_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    REASON_CODE_FIELD_NUMBER: _ClassVar[int]
    EXIT_CODE_FIELD_NUMBER: _ClassVar[int]
    SUBMIT_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    INCOMPLETE_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    ELEMENTS_FIELD_NUMBER: _ClassVar[int]
    ARRAY_ID_FIELD_NUMBER: _ClassVar[int]
    ARRAY_INDEX_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_IS_DEFAULT_FIELD_NUMBER: _ClassVar[int]
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    RESTRICTED_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    SAVE_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    WANDB_URL_FIELD_NUMBER: _ClassVar[int]
    id: int
    name: str
    experiment: str
    owner: str
    state: JobState
    reason: str
    reason_code: Reason
    exit_code: int
    submit_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    attempts: _containers.RepeatedCompositeFieldContainer[Attempt]
    spec: JobSpec
    held: bool
    incomplete: bool
    checkpoints: _containers.RepeatedCompositeFieldContainer[Checkpoint]
    elements: ArrayProgress
    array_id: int
    array_index: int
    time_limit_is_default: bool
    trial: bool
    restricted: bool
    cost: Cost
    save: Save
    schedule: Schedule
    wandb_url: str
    def __init__(self, id: _Optional[int] = ..., name: _Optional[str] = ..., experiment: _Optional[str] = ..., owner: _Optional[str] = ..., state: _Optional[_Union[JobState, str]] = ..., reason: _Optional[str] = ..., reason_code: _Optional[_Union[Reason, str]] = ..., exit_code: _Optional[int] = ..., submit_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., attempts: _Optional[_Iterable[_Union[Attempt, _Mapping]]] = ..., spec: _Optional[_Union[JobSpec, _Mapping]] = ..., held: _Optional[bool] = ..., incomplete: _Optional[bool] = ..., checkpoints: _Optional[_Iterable[_Union[Checkpoint, _Mapping]]] = ..., elements: _Optional[_Union[ArrayProgress, _Mapping]] = ..., array_id: _Optional[int] = ..., array_index: _Optional[int] = ..., time_limit_is_default: _Optional[bool] = ..., trial: _Optional[bool] = ..., restricted: _Optional[bool] = ..., cost: _Optional[_Union[Cost, _Mapping]] = ..., save: _Optional[_Union[Save, _Mapping]] = ..., schedule: _Optional[_Union[Schedule, _Mapping]] = ..., wandb_url: _Optional[str] = ...) -> None: ...
