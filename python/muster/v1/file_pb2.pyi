from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FileKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FILE_KIND_UNSPECIFIED: _ClassVar[FileKind]
    FILE_KIND_REGULAR: _ClassVar[FileKind]
    FILE_KIND_DIRECTORY: _ClassVar[FileKind]
    FILE_KIND_LINK: _ClassVar[FileKind]
FILE_KIND_UNSPECIFIED: FileKind
FILE_KIND_REGULAR: FileKind
FILE_KIND_DIRECTORY: FileKind
FILE_KIND_LINK: FileKind

class FileEntry(_message.Message):
    __slots__ = ("path", "kind", "mode", "size_bytes", "digest", "link_target", "modified_ns", "inherited", "holds_secret", "etag", "version_id")
    PATH_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    LINK_TARGET_FIELD_NUMBER: _ClassVar[int]
    MODIFIED_NS_FIELD_NUMBER: _ClassVar[int]
    INHERITED_FIELD_NUMBER: _ClassVar[int]
    HOLDS_SECRET_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    VERSION_ID_FIELD_NUMBER: _ClassVar[int]
    path: bytes
    kind: FileKind
    mode: int
    size_bytes: int
    digest: str
    link_target: bytes
    modified_ns: int
    inherited: bool
    holds_secret: bool
    etag: str
    version_id: str
    def __init__(self, path: _Optional[bytes] = ..., kind: _Optional[_Union[FileKind, str]] = ..., mode: _Optional[int] = ..., size_bytes: _Optional[int] = ..., digest: _Optional[str] = ..., link_target: _Optional[bytes] = ..., modified_ns: _Optional[int] = ..., inherited: _Optional[bool] = ..., holds_secret: _Optional[bool] = ..., etag: _Optional[str] = ..., version_id: _Optional[str] = ...) -> None: ...

class BucketFolder(_message.Message):
    __slots__ = ("endpoint", "region", "bucket", "prefix", "owner")
    ENDPOINT_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    BUCKET_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    endpoint: str
    region: str
    bucket: str
    prefix: str
    owner: str
    def __init__(self, endpoint: _Optional[str] = ..., region: _Optional[str] = ..., bucket: _Optional[str] = ..., prefix: _Optional[str] = ..., owner: _Optional[str] = ...) -> None: ...

class Manifest(_message.Message):
    __slots__ = ("format_version", "entries", "bucket")
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    BUCKET_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    entries: _containers.RepeatedCompositeFieldContainer[FileEntry]
    bucket: BucketFolder
    def __init__(self, format_version: _Optional[int] = ..., entries: _Optional[_Iterable[_Union[FileEntry, _Mapping]]] = ..., bucket: _Optional[_Union[BucketFolder, _Mapping]] = ...) -> None: ...

class BlobChunk(_message.Message):
    __slots__ = ("digest", "data", "last", "offset", "chunk_digests")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    CHUNK_DIGESTS_FIELD_NUMBER: _ClassVar[int]
    digest: str
    data: bytes
    last: bool
    offset: int
    chunk_digests: bytes
    def __init__(self, digest: _Optional[str] = ..., data: _Optional[bytes] = ..., last: _Optional[bool] = ..., offset: _Optional[int] = ..., chunk_digests: _Optional[bytes] = ...) -> None: ...

class SignedUrl(_message.Message):
    __slots__ = ("url", "headers", "size_bytes")
    class HeadersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    URL_FIELD_NUMBER: _ClassVar[int]
    HEADERS_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    url: str
    headers: _containers.ScalarMap[str, str]
    size_bytes: int
    def __init__(self, url: _Optional[str] = ..., headers: _Optional[_Mapping[str, str]] = ..., size_bytes: _Optional[int] = ...) -> None: ...

class FilePart(_message.Message):
    __slots__ = ("entry", "data", "url")
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    entry: FileEntry
    data: bytes
    url: SignedUrl
    def __init__(self, entry: _Optional[_Union[FileEntry, _Mapping]] = ..., data: _Optional[bytes] = ..., url: _Optional[_Union[SignedUrl, _Mapping]] = ...) -> None: ...
