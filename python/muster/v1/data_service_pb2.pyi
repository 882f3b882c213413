import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from muster.v1 import file_pb2 as _file_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Readers(_message.Message):
    __slots__ = ("everyone", "queues")
    EVERYONE_FIELD_NUMBER: _ClassVar[int]
    QUEUES_FIELD_NUMBER: _ClassVar[int]
    everyone: bool
    queues: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, everyone: _Optional[bool] = ..., queues: _Optional[_Iterable[str]] = ...) -> None: ...

class Dataset(_message.Message):
    __slots__ = ("name", "version", "digest", "node_path", "files", "size_bytes", "owner", "add_time", "readers", "job", "bucket_url")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NODE_PATH_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    ADD_TIME_FIELD_NUMBER: _ClassVar[int]
    READERS_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    BUCKET_URL_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    digest: str
    node_path: str
    files: int
    size_bytes: int
    owner: str
    add_time: _timestamp_pb2.Timestamp
    readers: Readers
    job: int
    bucket_url: str
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ..., digest: _Optional[str] = ..., node_path: _Optional[str] = ..., files: _Optional[int] = ..., size_bytes: _Optional[int] = ..., owner: _Optional[str] = ..., add_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., readers: _Optional[_Union[Readers, _Mapping]] = ..., job: _Optional[int] = ..., bucket_url: _Optional[str] = ...) -> None: ...

class AddDatasetRequest(_message.Message):
    __slots__ = ("name", "digest", "node_path", "job", "job_path", "readers", "bucket_url")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NODE_PATH_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    JOB_PATH_FIELD_NUMBER: _ClassVar[int]
    READERS_FIELD_NUMBER: _ClassVar[int]
    BUCKET_URL_FIELD_NUMBER: _ClassVar[int]
    name: str
    digest: str
    node_path: str
    job: int
    job_path: str
    readers: Readers
    bucket_url: str
    def __init__(self, name: _Optional[str] = ..., digest: _Optional[str] = ..., node_path: _Optional[str] = ..., job: _Optional[int] = ..., job_path: _Optional[str] = ..., readers: _Optional[_Union[Readers, _Mapping]] = ..., bucket_url: _Optional[str] = ...) -> None: ...

class AddDatasetResponse(_message.Message):
    __slots__ = ("dataset", "unchanged")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    UNCHANGED_FIELD_NUMBER: _ClassVar[int]
    dataset: Dataset
    unchanged: bool
    def __init__(self, dataset: _Optional[_Union[Dataset, _Mapping]] = ..., unchanged: _Optional[bool] = ...) -> None: ...

class ShareDatasetRequest(_message.Message):
    __slots__ = ("name", "readers")
    NAME_FIELD_NUMBER: _ClassVar[int]
    READERS_FIELD_NUMBER: _ClassVar[int]
    name: str
    readers: Readers
    def __init__(self, name: _Optional[str] = ..., readers: _Optional[_Union[Readers, _Mapping]] = ...) -> None: ...

class ShareDatasetResponse(_message.Message):
    __slots__ = ("dataset",)
    DATASET_FIELD_NUMBER: _ClassVar[int]
    dataset: Dataset
    def __init__(self, dataset: _Optional[_Union[Dataset, _Mapping]] = ...) -> None: ...

class ListDatasetsRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDatasetsResponse(_message.Message):
    __slots__ = ("datasets", "next_page_token")
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    datasets: _containers.RepeatedCompositeFieldContainer[Dataset]
    next_page_token: str
    def __init__(self, datasets: _Optional[_Iterable[_Union[Dataset, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetDatasetRequest(_message.Message):
    __slots__ = ("name", "version")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class GetDatasetResponse(_message.Message):
    __slots__ = ("dataset", "versions", "parts", "nodes")
    class Part(_message.Message):
        __slots__ = ("name", "files", "size_bytes")
        NAME_FIELD_NUMBER: _ClassVar[int]
        FILES_FIELD_NUMBER: _ClassVar[int]
        SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
        name: bytes
        files: int
        size_bytes: int
        def __init__(self, name: _Optional[bytes] = ..., files: _Optional[int] = ..., size_bytes: _Optional[int] = ...) -> None: ...
    DATASET_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    dataset: Dataset
    versions: _containers.RepeatedCompositeFieldContainer[Dataset]
    parts: _containers.RepeatedCompositeFieldContainer[GetDatasetResponse.Part]
    nodes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, dataset: _Optional[_Union[Dataset, _Mapping]] = ..., versions: _Optional[_Iterable[_Union[Dataset, _Mapping]]] = ..., parts: _Optional[_Iterable[_Union[GetDatasetResponse.Part, _Mapping]]] = ..., nodes: _Optional[_Iterable[str]] = ...) -> None: ...

class ListDatasetFilesRequest(_message.Message):
    __slots__ = ("name", "version", "page_size", "page_token", "folder")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    page_size: int
    page_token: str
    folder: bytes
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., folder: _Optional[bytes] = ...) -> None: ...

class ListDatasetFilesResponse(_message.Message):
    __slots__ = ("entries", "next_page_token")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[_file_pb2.FileEntry]
    next_page_token: str
    def __init__(self, entries: _Optional[_Iterable[_Union[_file_pb2.FileEntry, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ReadDatasetRequest(_message.Message):
    __slots__ = ("name", "version", "path", "takes_urls")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    TAKES_URLS_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    path: bytes
    takes_urls: bool
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ..., path: _Optional[bytes] = ..., takes_urls: _Optional[bool] = ...) -> None: ...

class ReadDatasetResponse(_message.Message):
    __slots__ = ("parts",)
    PARTS_FIELD_NUMBER: _ClassVar[int]
    parts: _containers.RepeatedCompositeFieldContainer[_file_pb2.FilePart]
    def __init__(self, parts: _Optional[_Iterable[_Union[_file_pb2.FilePart, _Mapping]]] = ...) -> None: ...

class DeleteDatasetRequest(_message.Message):
    __slots__ = ("name", "version", "purge", "all_versions")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PURGE_FIELD_NUMBER: _ClassVar[int]
    ALL_VERSIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    purge: bool
    all_versions: bool
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ..., purge: _Optional[bool] = ..., all_versions: _Optional[bool] = ...) -> None: ...

class DeleteDatasetResponse(_message.Message):
    __slots__ = ("removed",)
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    removed: _containers.RepeatedCompositeFieldContainer[Dataset]
    def __init__(self, removed: _Optional[_Iterable[_Union[Dataset, _Mapping]]] = ...) -> None: ...
