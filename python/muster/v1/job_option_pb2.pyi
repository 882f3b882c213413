from google.protobuf import descriptor_pb2 as _descriptor_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
JOB_OPTION_FIELD_NUMBER: _ClassVar[int]
job_option: _descriptor.FieldDescriptor

class JobOption(_message.Message):
    __slots__ = ("name", "label", "value_name", "help", "format", "min", "max", "default_value", "negatable", "changeable", "visible_to_all", "range_end")
    class Format(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        FORMAT_UNSPECIFIED: _ClassVar[JobOption.Format]
        FORMAT_SIZE: _ClassVar[JobOption.Format]
        FORMAT_NAME: _ClassVar[JobOption.Format]
        FORMAT_SECRET_NAME: _ClassVar[JobOption.Format]
        FORMAT_INDICES: _ClassVar[JobOption.Format]
    FORMAT_UNSPECIFIED: JobOption.Format
    FORMAT_SIZE: JobOption.Format
    FORMAT_NAME: JobOption.Format
    FORMAT_SECRET_NAME: JobOption.Format
    FORMAT_INDICES: JobOption.Format
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    VALUE_NAME_FIELD_NUMBER: _ClassVar[int]
    HELP_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_VALUE_FIELD_NUMBER: _ClassVar[int]
    NEGATABLE_FIELD_NUMBER: _ClassVar[int]
    CHANGEABLE_FIELD_NUMBER: _ClassVar[int]
    VISIBLE_TO_ALL_FIELD_NUMBER: _ClassVar[int]
    RANGE_END_FIELD_NUMBER: _ClassVar[int]
    name: str
    label: str
    value_name: str
    help: str
    format: JobOption.Format
    min: str
    max: str
    default_value: str
    negatable: bool
    changeable: bool
    visible_to_all: bool
    range_end: str
    def __init__(self, name: _Optional[str] = ..., label: _Optional[str] = ..., value_name: _Optional[str] = ..., help: _Optional[str] = ..., format: _Optional[_Union[JobOption.Format, str]] = ..., min: _Optional[str] = ..., max: _Optional[str] = ..., default_value: _Optional[str] = ..., negatable: _Optional[bool] = ..., changeable: _Optional[bool] = ..., visible_to_all: _Optional[bool] = ..., range_end: _Optional[str] = ...) -> None: ...
