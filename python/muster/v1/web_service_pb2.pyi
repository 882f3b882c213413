from muster.v1 import job_pb2 as _job_pb2
from muster.v1 import node_pb2 as _node_pb2
from muster.v1 import sharing_service_pb2 as _sharing_service_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GetWebAddressRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetWebAddressResponse(_message.Message):
    __slots__ = ("url", "port", "tls")
    URL_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    TLS_FIELD_NUMBER: _ClassVar[int]
    url: str
    port: int
    tls: bool
    def __init__(self, url: _Optional[str] = ..., port: _Optional[int] = ..., tls: _Optional[bool] = ...) -> None: ...

class CreateSignInCodeRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CreateSignInCodeResponse(_message.Message):
    __slots__ = ("code",)
    CODE_FIELD_NUMBER: _ClassVar[int]
    code: str
    def __init__(self, code: _Optional[str] = ...) -> None: ...

class GetRevisionRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetRevisionResponse(_message.Message):
    __slots__ = ("revision",)
    REVISION_FIELD_NUMBER: _ClassVar[int]
    revision: int
    def __init__(self, revision: _Optional[int] = ...) -> None: ...

class InlineFile(_message.Message):
    __slots__ = ("path", "content")
    PATH_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    path: str
    content: bytes
    def __init__(self, path: _Optional[str] = ..., content: _Optional[bytes] = ...) -> None: ...

class TranslateJobFileRequest(_message.Message):
    __slots__ = ("path", "files", "folders", "options", "nodes", "queues")
    PATH_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    FOLDERS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    QUEUES_FIELD_NUMBER: _ClassVar[int]
    path: str
    files: _containers.RepeatedCompositeFieldContainer[InlineFile]
    folders: _containers.RepeatedScalarFieldContainer[str]
    options: _containers.RepeatedScalarFieldContainer[str]
    nodes: _containers.RepeatedCompositeFieldContainer[_node_pb2.Node]
    queues: _containers.RepeatedCompositeFieldContainer[_sharing_service_pb2.Queue]
    def __init__(self, path: _Optional[str] = ..., files: _Optional[_Iterable[_Union[InlineFile, _Mapping]]] = ..., folders: _Optional[_Iterable[str]] = ..., options: _Optional[_Iterable[str]] = ..., nodes: _Optional[_Iterable[_Union[_node_pb2.Node, _Mapping]]] = ..., queues: _Optional[_Iterable[_Union[_sharing_service_pb2.Queue, _Mapping]]] = ...) -> None: ...

class JobDraft(_message.Message):
    __slots__ = ("spec", "code_folder", "input_folders", "made_inputs", "ignore_file", "secret_files")
    class MadeInput(_message.Message):
        __slots__ = ("files",)
        FILES_FIELD_NUMBER: _ClassVar[int]
        files: _containers.RepeatedCompositeFieldContainer[InlineFile]
        def __init__(self, files: _Optional[_Iterable[_Union[InlineFile, _Mapping]]] = ...) -> None: ...
    class InputFoldersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MadeInputsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: JobDraft.MadeInput
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[JobDraft.MadeInput, _Mapping]] = ...) -> None: ...
    SPEC_FIELD_NUMBER: _ClassVar[int]
    CODE_FOLDER_FIELD_NUMBER: _ClassVar[int]
    INPUT_FOLDERS_FIELD_NUMBER: _ClassVar[int]
    MADE_INPUTS_FIELD_NUMBER: _ClassVar[int]
    IGNORE_FILE_FIELD_NUMBER: _ClassVar[int]
    SECRET_FILES_FIELD_NUMBER: _ClassVar[int]
    spec: _job_pb2.JobSpec
    code_folder: str
    input_folders: _containers.ScalarMap[str, str]
    made_inputs: _containers.MessageMap[str, JobDraft.MadeInput]
    ignore_file: str
    secret_files: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, spec: _Optional[_Union[_job_pb2.JobSpec, _Mapping]] = ..., code_folder: _Optional[str] = ..., input_folders: _Optional[_Mapping[str, str]] = ..., made_inputs: _Optional[_Mapping[str, JobDraft.MadeInput]] = ..., ignore_file: _Optional[str] = ..., secret_files: _Optional[_Iterable[str]] = ...) -> None: ...

class TranslateJobFileResponse(_message.Message):
    __slots__ = ("jobs", "notes", "fixed_shape")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    FIXED_SHAPE_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[JobDraft]
    notes: _containers.RepeatedScalarFieldContainer[str]
    fixed_shape: bool
    def __init__(self, jobs: _Optional[_Iterable[_Union[JobDraft, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., fixed_shape: _Optional[bool] = ...) -> None: ...
