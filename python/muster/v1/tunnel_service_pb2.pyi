from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TerminalSize(_message.Message):
    __slots__ = ("rows", "columns")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    rows: int
    columns: int
    def __init__(self, rows: _Optional[int] = ..., columns: _Optional[int] = ...) -> None: ...

class TunnelTarget(_message.Message):
    __slots__ = ("job", "node_rank", "command", "shell", "port", "terminal", "terminal_type", "ssh", "rank", "viewer", "received_bytes")
    JOB_FIELD_NUMBER: _ClassVar[int]
    NODE_RANK_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    SHELL_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    TERMINAL_FIELD_NUMBER: _ClassVar[int]
    TERMINAL_TYPE_FIELD_NUMBER: _ClassVar[int]
    SSH_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    VIEWER_FIELD_NUMBER: _ClassVar[int]
    RECEIVED_BYTES_FIELD_NUMBER: _ClassVar[int]
    job: int
    node_rank: int
    command: _containers.RepeatedScalarFieldContainer[str]
    shell: bool
    port: int
    terminal: TerminalSize
    terminal_type: str
    ssh: bool
    rank: int
    viewer: str
    received_bytes: int
    def __init__(self, job: _Optional[int] = ..., node_rank: _Optional[int] = ..., command: _Optional[_Iterable[str]] = ..., shell: _Optional[bool] = ..., port: _Optional[int] = ..., terminal: _Optional[_Union[TerminalSize, _Mapping]] = ..., terminal_type: _Optional[str] = ..., ssh: _Optional[bool] = ..., rank: _Optional[int] = ..., viewer: _Optional[str] = ..., received_bytes: _Optional[int] = ...) -> None: ...

class OpenTunnelRequest(_message.Message):
    __slots__ = ("target", "input", "input_closed", "resize")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    INPUT_CLOSED_FIELD_NUMBER: _ClassVar[int]
    RESIZE_FIELD_NUMBER: _ClassVar[int]
    target: TunnelTarget
    input: bytes
    input_closed: bool
    resize: TerminalSize
    def __init__(self, target: _Optional[_Union[TunnelTarget, _Mapping]] = ..., input: _Optional[bytes] = ..., input_closed: _Optional[bool] = ..., resize: _Optional[_Union[TerminalSize, _Mapping]] = ...) -> None: ...

class OpenTunnelResponse(_message.Message):
    __slots__ = ("output", "error_output", "end")
    class End(_message.Message):
        __slots__ = ("exit_code", "failure", "broken")
        EXIT_CODE_FIELD_NUMBER: _ClassVar[int]
        FAILURE_FIELD_NUMBER: _ClassVar[int]
        BROKEN_FIELD_NUMBER: _ClassVar[int]
        exit_code: int
        failure: str
        broken: bool
        def __init__(self, exit_code: _Optional[int] = ..., failure: _Optional[str] = ..., broken: _Optional[bool] = ...) -> None: ...
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    ERROR_OUTPUT_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    output: bytes
    error_output: bytes
    end: OpenTunnelResponse.End
    def __init__(self, output: _Optional[bytes] = ..., error_output: _Optional[bytes] = ..., end: _Optional[_Union[OpenTunnelResponse.End, _Mapping]] = ...) -> None: ...
