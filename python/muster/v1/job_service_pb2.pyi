import datetime

from google.protobuf import field_mask_pb2 as _field_mask_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from muster.v1 import file_pb2 as _file_pb2
from muster.v1 import job_pb2 as _job_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SubmitJobRequest(_message.Message):
    __slots__ = ("spec", "request_id")
    SPEC_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    spec: _job_pb2.JobSpec
    request_id: str
    def __init__(self, spec: _Optional[_Union[_job_pb2.JobSpec, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class SubmitJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: _job_pb2.Job
    def __init__(self, job: _Optional[_Union[_job_pb2.Job, _Mapping]] = ...) -> None: ...

class DraftJobRequest(_message.Message):
    __slots__ = ("spec", "rerun_of", "resume", "checkpoint", "options", "command", "command_line", "ids_by_name")
    class Option(_message.Message):
        __slots__ = ("name", "value")
        NAME_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        name: str
        value: str
        def __init__(self, name: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class IdsByNameEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    SPEC_FIELD_NUMBER: _ClassVar[int]
    RERUN_OF_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    COMMAND_LINE_FIELD_NUMBER: _ClassVar[int]
    IDS_BY_NAME_FIELD_NUMBER: _ClassVar[int]
    spec: _job_pb2.JobSpec
    rerun_of: int
    resume: bool
    checkpoint: str
    options: _containers.RepeatedCompositeFieldContainer[DraftJobRequest.Option]
    command: _containers.RepeatedScalarFieldContainer[str]
    command_line: str
    ids_by_name: _containers.ScalarMap[str, int]
    def __init__(self, spec: _Optional[_Union[_job_pb2.JobSpec, _Mapping]] = ..., rerun_of: _Optional[int] = ..., resume: _Optional[bool] = ..., checkpoint: _Optional[str] = ..., options: _Optional[_Iterable[_Union[DraftJobRequest.Option, _Mapping]]] = ..., command: _Optional[_Iterable[str]] = ..., command_line: _Optional[str] = ..., ids_by_name: _Optional[_Mapping[str, int]] = ...) -> None: ...

class DraftJobResponse(_message.Message):
    __slots__ = ("spec", "notes", "secret_files")
    SPEC_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    SECRET_FILES_FIELD_NUMBER: _ClassVar[int]
    spec: _job_pb2.JobSpec
    notes: _containers.RepeatedScalarFieldContainer[str]
    secret_files: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, spec: _Optional[_Union[_job_pb2.JobSpec, _Mapping]] = ..., notes: _Optional[_Iterable[str]] = ..., secret_files: _Optional[_Iterable[str]] = ...) -> None: ...

class SubmitPipelineRequest(_message.Message):
    __slots__ = ("specs", "request_id")
    SPECS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    specs: _containers.RepeatedCompositeFieldContainer[_job_pb2.JobSpec]
    request_id: str
    def __init__(self, specs: _Optional[_Iterable[_Union[_job_pb2.JobSpec, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class SubmitPipelineResponse(_message.Message):
    __slots__ = ("jobs",)
    JOBS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[_job_pb2.Job]
    def __init__(self, jobs: _Optional[_Iterable[_Union[_job_pb2.Job, _Mapping]]] = ...) -> None: ...

class GetJobRequest(_message.Message):
    __slots__ = ("id", "with_packages", "name")
    ID_FIELD_NUMBER: _ClassVar[int]
    WITH_PACKAGES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    id: int
    with_packages: bool
    name: str
    def __init__(self, id: _Optional[int] = ..., with_packages: _Optional[bool] = ..., name: _Optional[str] = ...) -> None: ...

class GetJobResponse(_message.Message):
    __slots__ = ("job", "packages")
    JOB_FIELD_NUMBER: _ClassVar[int]
    PACKAGES_FIELD_NUMBER: _ClassVar[int]
    job: _job_pb2.Job
    packages: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, job: _Optional[_Union[_job_pb2.Job, _Mapping]] = ..., packages: _Optional[_Iterable[str]] = ...) -> None: ...

class ListJobsRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "states", "experiment", "array", "queue", "owner", "search", "tags")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    EXPERIMENT_FIELD_NUMBER: _ClassVar[int]
    ARRAY_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    states: _containers.RepeatedScalarFieldContainer[_job_pb2.JobState]
    experiment: str
    array: int
    queue: str
    owner: str
    search: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., states: _Optional[_Iterable[_Union[_job_pb2.JobState, str]]] = ..., experiment: _Optional[str] = ..., array: _Optional[int] = ..., queue: _Optional[str] = ..., owner: _Optional[str] = ..., search: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ...) -> None: ...

class ListJobsResponse(_message.Message):
    __slots__ = ("jobs", "next_page_token")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[_job_pb2.Job]
    next_page_token: str
    def __init__(self, jobs: _Optional[_Iterable[_Union[_job_pb2.Job, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class UpdateJobRequest(_message.Message):
    __slots__ = ("id", "spec", "update_mask")
    ID_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MASK_FIELD_NUMBER: _ClassVar[int]
    id: int
    spec: _job_pb2.JobSpec
    update_mask: _field_mask_pb2.FieldMask
    def __init__(self, id: _Optional[int] = ..., spec: _Optional[_Union[_job_pb2.JobSpec, _Mapping]] = ..., update_mask: _Optional[_Union[_field_mask_pb2.FieldMask, _Mapping]] = ...) -> None: ...

class UpdateJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: _job_pb2.Job
    def __init__(self, job: _Optional[_Union[_job_pb2.Job, _Mapping]] = ...) -> None: ...

class CancelJobRequest(_message.Message):
    __slots__ = ("id", "comment", "terminal_closed")
    ID_FIELD_NUMBER: _ClassVar[int]
    COMMENT_FIELD_NUMBER: _ClassVar[int]
    TERMINAL_CLOSED_FIELD_NUMBER: _ClassVar[int]
    id: int
    comment: str
    terminal_closed: bool
    def __init__(self, id: _Optional[int] = ..., comment: _Optional[str] = ..., terminal_closed: _Optional[bool] = ...) -> None: ...

class CancelJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: _job_pb2.Job
    def __init__(self, job: _Optional[_Union[_job_pb2.Job, _Mapping]] = ...) -> None: ...

class HoldJobRequest(_message.Message):
    __slots__ = ("id", "stop", "release", "up_to_attempt")
    ID_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    UP_TO_ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    id: int
    stop: bool
    release: bool
    up_to_attempt: int
    def __init__(self, id: _Optional[int] = ..., stop: _Optional[bool] = ..., release: _Optional[bool] = ..., up_to_attempt: _Optional[int] = ...) -> None: ...

class HoldJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: _job_pb2.Job
    def __init__(self, job: _Optional[_Union[_job_pb2.Job, _Mapping]] = ...) -> None: ...

class ReleaseJobRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    def __init__(self, id: _Optional[int] = ...) -> None: ...

class ReleaseJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: _job_pb2.Job
    def __init__(self, job: _Optional[_Union[_job_pb2.Job, _Mapping]] = ...) -> None: ...

class WatchJobRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    def __init__(self, id: _Optional[int] = ...) -> None: ...

class WatchJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: _job_pb2.Job
    def __init__(self, job: _Optional[_Union[_job_pb2.Job, _Mapping]] = ...) -> None: ...

class ExplainJobRequest(_message.Message):
    __slots__ = ("id", "watch_ranks")
    ID_FIELD_NUMBER: _ClassVar[int]
    WATCH_RANKS_FIELD_NUMBER: _ClassVar[int]
    id: int
    watch_ranks: bool
    def __init__(self, id: _Optional[int] = ..., watch_ranks: _Optional[bool] = ...) -> None: ...

class GetStacksRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    def __init__(self, id: _Optional[int] = ...) -> None: ...

class StackGroup(_message.Message):
    __slots__ = ("ranks", "title", "frames")
    class Frame(_message.Message):
        __slots__ = ("function", "file", "line")
        FUNCTION_FIELD_NUMBER: _ClassVar[int]
        FILE_FIELD_NUMBER: _ClassVar[int]
        LINE_FIELD_NUMBER: _ClassVar[int]
        function: str
        file: str
        line: int
        def __init__(self, function: _Optional[str] = ..., file: _Optional[str] = ..., line: _Optional[int] = ...) -> None: ...
    RANKS_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    ranks: _containers.RepeatedScalarFieldContainer[int]
    title: str
    frames: _containers.RepeatedCompositeFieldContainer[StackGroup.Frame]
    def __init__(self, ranks: _Optional[_Iterable[int]] = ..., title: _Optional[str] = ..., frames: _Optional[_Iterable[_Union[StackGroup.Frame, _Mapping]]] = ...) -> None: ...

class GetStacksResponse(_message.Message):
    __slots__ = ("attempt", "time", "summary", "odd_rank", "groups", "others", "notes")
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    ODD_RANK_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    OTHERS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    attempt: int
    time: _timestamp_pb2.Timestamp
    summary: str
    odd_rank: int
    groups: _containers.RepeatedCompositeFieldContainer[StackGroup]
    others: _containers.RepeatedCompositeFieldContainer[StackGroup]
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, attempt: _Optional[int] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., summary: _Optional[str] = ..., odd_rank: _Optional[int] = ..., groups: _Optional[_Iterable[_Union[StackGroup, _Mapping]]] = ..., others: _Optional[_Iterable[_Union[StackGroup, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class ExplainJobResponse(_message.Message):
    __slots__ = ("id", "state", "reason_code", "summary", "details", "rank", "node", "last_lines", "attempt", "history", "remedy", "jobs_ahead", "first_ahead", "estimated_start_time")
    ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_CODE_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    LAST_LINES_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    REMEDY_FIELD_NUMBER: _ClassVar[int]
    JOBS_AHEAD_FIELD_NUMBER: _ClassVar[int]
    FIRST_AHEAD_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_START_TIME_FIELD_NUMBER: _ClassVar[int]
    id: int
    state: _job_pb2.JobState
    reason_code: _job_pb2.Reason
    summary: str
    details: _containers.RepeatedScalarFieldContainer[str]
    rank: int
    node: str
    last_lines: bytes
    attempt: int
    history: _containers.RepeatedScalarFieldContainer[str]
    remedy: str
    jobs_ahead: int
    first_ahead: _containers.RepeatedScalarFieldContainer[int]
    estimated_start_time: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[int] = ..., state: _Optional[_Union[_job_pb2.JobState, str]] = ..., reason_code: _Optional[_Union[_job_pb2.Reason, str]] = ..., summary: _Optional[str] = ..., details: _Optional[_Iterable[str]] = ..., rank: _Optional[int] = ..., node: _Optional[str] = ..., last_lines: _Optional[bytes] = ..., attempt: _Optional[int] = ..., history: _Optional[_Iterable[str]] = ..., remedy: _Optional[str] = ..., jobs_ahead: _Optional[int] = ..., first_ahead: _Optional[_Iterable[int]] = ..., estimated_start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class StreamLogsRequest(_message.Message):
    __slots__ = ("id", "attempt", "rank", "follow", "offsets", "prefer_whole_lines", "tail_bytes", "max_bytes", "tail_lines", "timestamps")
    class OffsetsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    FOLLOW_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_FIELD_NUMBER: _ClassVar[int]
    PREFER_WHOLE_LINES_FIELD_NUMBER: _ClassVar[int]
    TAIL_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_BYTES_FIELD_NUMBER: _ClassVar[int]
    TAIL_LINES_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMPS_FIELD_NUMBER: _ClassVar[int]
    id: int
    attempt: int
    rank: int
    follow: bool
    offsets: _containers.ScalarMap[int, int]
    prefer_whole_lines: bool
    tail_bytes: int
    max_bytes: int
    tail_lines: int
    timestamps: bool
    def __init__(self, id: _Optional[int] = ..., attempt: _Optional[int] = ..., rank: _Optional[int] = ..., follow: _Optional[bool] = ..., offsets: _Optional[_Mapping[int, int]] = ..., prefer_whole_lines: _Optional[bool] = ..., tail_bytes: _Optional[int] = ..., max_bytes: _Optional[int] = ..., tail_lines: _Optional[int] = ..., timestamps: _Optional[bool] = ...) -> None: ...

class StreamLogsResponse(_message.Message):
    __slots__ = ("rank", "offset", "data", "world_size", "attempt", "end_offset", "time")
    RANK_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    WORLD_SIZE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    END_OFFSET_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    rank: int
    offset: int
    data: bytes
    world_size: int
    attempt: int
    end_offset: int
    time: _timestamp_pb2.Timestamp
    def __init__(self, rank: _Optional[int] = ..., offset: _Optional[int] = ..., data: _Optional[bytes] = ..., world_size: _Optional[int] = ..., attempt: _Optional[int] = ..., end_offset: _Optional[int] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class ReadMetricsRequest(_message.Message):
    __slots__ = ("id", "names", "max_points", "usage", "first_step", "last_step", "attempt", "run")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    MAX_POINTS_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    FIRST_STEP_FIELD_NUMBER: _ClassVar[int]
    LAST_STEP_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    id: int
    names: _containers.RepeatedScalarFieldContainer[str]
    max_points: int
    usage: bool
    first_step: int
    last_step: int
    attempt: int
    run: str
    def __init__(self, id: _Optional[int] = ..., names: _Optional[_Iterable[str]] = ..., max_points: _Optional[int] = ..., usage: _Optional[bool] = ..., first_step: _Optional[int] = ..., last_step: _Optional[int] = ..., attempt: _Optional[int] = ..., run: _Optional[str] = ...) -> None: ...

class MetricSeries(_message.Message):
    __slots__ = ("name", "steps", "values", "points", "mean_of")
    NAME_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    MEAN_OF_FIELD_NUMBER: _ClassVar[int]
    name: str
    steps: _containers.RepeatedScalarFieldContainer[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    points: int
    mean_of: str
    def __init__(self, name: _Optional[str] = ..., steps: _Optional[_Iterable[int]] = ..., values: _Optional[_Iterable[float]] = ..., points: _Optional[int] = ..., mean_of: _Optional[str] = ...) -> None: ...

class ReadMetricsResponse(_message.Message):
    __slots__ = ("series", "params", "warnings")
    class ParamsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SERIES_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    series: _containers.RepeatedCompositeFieldContainer[MetricSeries]
    params: _containers.ScalarMap[str, str]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, series: _Optional[_Iterable[_Union[MetricSeries, _Mapping]]] = ..., params: _Optional[_Mapping[str, str]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class ListOutputsRequest(_message.Message):
    __slots__ = ("id", "page_size", "page_token", "attempt", "folder")
    ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    id: int
    page_size: int
    page_token: str
    attempt: int
    folder: bytes
    def __init__(self, id: _Optional[int] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., attempt: _Optional[int] = ..., folder: _Optional[bytes] = ...) -> None: ...

class ListOutputsResponse(_message.Message):
    __slots__ = ("entries", "next_page_token")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[_file_pb2.FileEntry]
    next_page_token: str
    def __init__(self, entries: _Optional[_Iterable[_Union[_file_pb2.FileEntry, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ReadOutputsRequest(_message.Message):
    __slots__ = ("id", "path", "attempt", "checkpoint", "code", "takes_urls")
    ID_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    TAKES_URLS_FIELD_NUMBER: _ClassVar[int]
    id: int
    path: bytes
    attempt: int
    checkpoint: bool
    code: bool
    takes_urls: bool
    def __init__(self, id: _Optional[int] = ..., path: _Optional[bytes] = ..., attempt: _Optional[int] = ..., checkpoint: _Optional[bool] = ..., code: _Optional[bool] = ..., takes_urls: _Optional[bool] = ...) -> None: ...

class ReadOutputsResponse(_message.Message):
    __slots__ = ("parts", "withheld")
    PARTS_FIELD_NUMBER: _ClassVar[int]
    WITHHELD_FIELD_NUMBER: _ClassVar[int]
    parts: _containers.RepeatedCompositeFieldContainer[_file_pb2.FilePart]
    withheld: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, parts: _Optional[_Iterable[_Union[_file_pb2.FilePart, _Mapping]]] = ..., withheld: _Optional[_Iterable[bytes]] = ...) -> None: ...
