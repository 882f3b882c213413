"""Puts the token on every call.

gRPC's own call credentials would do, but it refuses them on a plain-text channel, which is what a
local cluster has.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import grpc

_Result = TypeVar("_Result")


class _CallDetails(grpc.ClientCallDetails):
    """The details of another call, with one more item of metadata."""

    def __init__(self, original: Any, item: tuple[str, str]) -> None:
        self._original = original
        self.metadata = (*(original.metadata or ()), item)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


class BearerInterceptor(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    def __init__(self, token: str) -> None:
        self._authorization = ("authorization", f"Bearer {token}")

    def _intercept(
        self, continuation: Callable[[Any, Any], _Result], details: Any, request: Any
    ) -> _Result:
        return continuation(_CallDetails(details, self._authorization), request)

    intercept_unary_unary = _intercept
    intercept_unary_stream = _intercept
    intercept_stream_unary = _intercept
    intercept_stream_stream = _intercept
