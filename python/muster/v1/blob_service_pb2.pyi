from muster.v1 import file_pb2 as _file_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FindMissingBlobsRequest(_message.Message):
    __slots__ = ("digests", "manifest", "upload_bytes")
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    UPLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    digests: _containers.RepeatedScalarFieldContainer[str]
    manifest: str
    upload_bytes: int
    def __init__(self, digests: _Optional[_Iterable[str]] = ..., manifest: _Optional[str] = ..., upload_bytes: _Optional[int] = ...) -> None: ...

class FindMissingBlobsResponse(_message.Message):
    __slots__ = ("digests", "offsets", "signs_packs")
    class OffsetsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_FIELD_NUMBER: _ClassVar[int]
    SIGNS_PACKS_FIELD_NUMBER: _ClassVar[int]
    digests: _containers.RepeatedScalarFieldContainer[str]
    offsets: _containers.ScalarMap[str, int]
    signs_packs: bool
    def __init__(self, digests: _Optional[_Iterable[str]] = ..., offsets: _Optional[_Mapping[str, int]] = ..., signs_packs: _Optional[bool] = ...) -> None: ...

class UploadBlobsRequest(_message.Message):
    __slots__ = ("chunks",)
    CHUNKS_FIELD_NUMBER: _ClassVar[int]
    chunks: _containers.RepeatedCompositeFieldContainer[_file_pb2.BlobChunk]
    def __init__(self, chunks: _Optional[_Iterable[_Union[_file_pb2.BlobChunk, _Mapping]]] = ...) -> None: ...

class UploadBlobsResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SignPackRequest(_message.Message):
    __slots__ = ("blobs", "digest")
    class Blob(_message.Message):
        __slots__ = ("digest", "size_bytes")
        DIGEST_FIELD_NUMBER: _ClassVar[int]
        SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
        digest: str
        size_bytes: int
        def __init__(self, digest: _Optional[str] = ..., size_bytes: _Optional[int] = ...) -> None: ...
    BLOBS_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    blobs: _containers.RepeatedCompositeFieldContainer[SignPackRequest.Blob]
    digest: str
    def __init__(self, blobs: _Optional[_Iterable[_Union[SignPackRequest.Blob, _Mapping]]] = ..., digest: _Optional[str] = ...) -> None: ...

class SignPackResponse(_message.Message):
    __slots__ = ("pack", "url")
    PACK_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    pack: int
    url: _file_pb2.SignedUrl
    def __init__(self, pack: _Optional[int] = ..., url: _Optional[_Union[_file_pb2.SignedUrl, _Mapping]] = ...) -> None: ...

class CommitPackRequest(_message.Message):
    __slots__ = ("pack",)
    PACK_FIELD_NUMBER: _ClassVar[int]
    pack: int
    def __init__(self, pack: _Optional[int] = ...) -> None: ...

class CommitPackResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
