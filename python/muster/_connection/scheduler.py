"""Calls the scheduler: waits out a restart, and turns gRPC's statuses into exceptions."""

import contextlib
import math
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar, cast

import grpc
from google.protobuf.message import DecodeError

from muster._connection.channel import open_channel
from muster._connection.settings import Endpoint
from muster._display.console import note, printable
from muster._errors import (
    AlreadyExistsError,
    AuthenticationError,
    DamagedFileError,
    InvalidRequestError,
    LimitError,
    MusterError,
    NotFoundError,
    PermissionDeniedError,
    UnavailableError,
)
from muster.v1.access_service_pb2_grpc import AccessServiceStub
from muster.v1.blob_service_pb2_grpc import BlobServiceStub
from muster.v1.cluster_service_pb2_grpc import ClusterServiceStub
from muster.v1.data_service_pb2_grpc import DataServiceStub
from muster.v1.error_pb2 import ErrorDetail, ErrorStatus
from muster.v1.experiment_service_pb2_grpc import ExperimentServiceStub
from muster.v1.job_service_pb2 import ListJobsRequest
from muster.v1.job_service_pb2_grpc import JobServiceStub
from muster.v1.pool_service_pb2_grpc import PoolServiceStub

_Result = TypeVar("_Result")
# gRPC has no annotations, so callers name the types of the replies.
_Method = Callable[..., Any]

# gRPC needs a moment to see that what is waited for has happened already.
SHORTEST_WAIT_S = 0.5
# At first contact a failure is likely a wrong address. Later it is likely a restart.
_FIRST_PATIENCE_S = 1.5
_FIRST_TIMEOUT_S = 5
# With a standby, it may be about to take over.
_TAKEOVER_S = 15
_PATIENCE_S = 30
_CALL_TIMEOUT_S = 120
_PAUSE_S = 0.2
_PAGE_SIZE = 1000

_Code = grpc.StatusCode
_ERRORS = {
    _Code.INVALID_ARGUMENT: InvalidRequestError,
    _Code.OUT_OF_RANGE: InvalidRequestError,
    _Code.NOT_FOUND: NotFoundError,
    _Code.ALREADY_EXISTS: AlreadyExistsError,
    _Code.PERMISSION_DENIED: PermissionDeniedError,
    _Code.RESOURCE_EXHAUSTED: LimitError,
    _Code.DATA_LOSS: DamagedFileError,
}


class DeadlinePassedError(Exception):
    """The deadline of `Scheduler.follow` or `call_until` has passed."""


class Scheduler:
    """A connection. Any thread may use it."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._channel = open_channel(endpoint)
        self.access = AccessServiceStub(self._channel)
        self.blobs = BlobServiceStub(self._channel)
        self.cluster = ClusterServiceStub(self._channel)
        self.data = DataServiceStub(self._channel)
        self.experiments = ExperimentServiceStub(self._channel)
        self.jobs = JobServiceStub(self._channel)
        self.pools = PoolServiceStub(self._channel)
        self._closed = False
        self._heard_at = -math.inf

    def check(self) -> None:
        """Raises, and closes the connection, unless a user can work through it."""
        with contextlib.ExitStack() as unless_it_works:
            unless_it_works.callback(self.close)
            try:
                self.first_call(self.jobs.ListJobs, ListJobsRequest(page_size=1))
            except PermissionDeniedError as refusal:
                raise self.token_refused(str(refusal)) from None
            unless_it_works.pop_all()

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def first_call(self, method: _Method, request: object) -> Any:
        if len(self.endpoint.address) > 1:
            return self.persist(lambda: method(request, timeout=_TAKEOVER_S), _TAKEOVER_S)
        return self.persist(lambda: method(request, timeout=_FIRST_TIMEOUT_S), _FIRST_PATIENCE_S)

    def call(self, method: _Method, request: object) -> Any:
        return self.persist(lambda: self.call_once(method, request))

    def call_once(self, method: _Method, request: object) -> Any:
        """For an action of `persist`."""
        reply = method(request, timeout=_CALL_TIMEOUT_S)
        self._heard_at = time.monotonic()
        return reply

    def call_until(self, method: _Method, request: object, deadline: float) -> Any:
        """Like `call`, but only `deadline`, a time.monotonic(), ends the wait for a scheduler."""
        return self.persist(
            lambda: method(request, timeout=_time_left(deadline)), math.inf, deadline
        )

    def pages(self, method: _Method, request: Any) -> Iterator[Any]:
        request.page_size = request.page_size or _PAGE_SIZE
        while True:
            page = self.call(method, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def read(
        self, method: _Method, request: object, consume: Callable[[Iterator[Any]], _Result]
    ) -> _Result:
        """Hands a stream to `consume`, and after a break a new one."""
        return self.persist(lambda: self._read_once(method, request, consume, math.inf))

    def follow(
        self,
        method: _Method,
        request: object,
        consume: Callable[[Iterator[Any]], _Result],
        deadline: float,
    ) -> _Result:
        """Like `read`, but only `deadline`, a time.monotonic(), ends the wait for a scheduler."""
        return self.persist(
            lambda: self._read_once(method, request, consume, deadline), math.inf, deadline
        )

    def persist(
        self,
        action: Callable[[], _Result],
        patience_s: float = _PATIENCE_S,
        deadline: float = math.inf,
    ) -> _Result:
        """Repeats `action` until the scheduler has been away for `patience_s`."""
        away_since = -math.inf
        while not self._closed:
            try:
                return action()
            except grpc.RpcError as error:
                failure = cast(grpc.Call, error)  # The errors of stubs are both.
            if self._closed:
                break
            if not _is_outage(failure):
                raise self._refusal(failure)
            now = time.monotonic()
            if now >= deadline or (deadline < math.inf and _is_timeout(failure)):
                raise DeadlinePassedError
            if away_since == -math.inf and patience_s >= _PATIENCE_S:
                note(f"The scheduler at {self.endpoint.address} is unavailable; still trying.")
            if away_since <= self._heard_at:
                away_since = now
            if now - away_since >= patience_s or _is_timeout(failure):
                raise self._unreachable(failure)
            time.sleep(_PAUSE_S)
        raise MusterError("this client is closed; make another with muster.Client()")

    def token_refused(self, cause: str) -> AuthenticationError:
        return AuthenticationError(
            f"the scheduler at {self.endpoint.address} refused the token: {cause}"
        )

    def _read_once(
        self,
        method: _Method,
        request: object,
        consume: Callable[[Iterator[Any]], _Result],
        deadline: float,
    ) -> _Result:
        def replies() -> Generator[Any, None, None]:
            stream = method(request, timeout=_time_left(deadline))
            try:
                for reply in stream:
                    self._heard_at = time.monotonic()
                    yield reply
            finally:
                stream.cancel()

        with contextlib.closing(replies()) as opened:
            return consume(opened)

    def _refusal(self, failure: grpc.Call) -> MusterError:
        message = printable(failure.details() or failure.code().name)
        if failure.code() == _Code.UNAUTHENTICATED:
            return self.token_refused(message)
        error, detail = _ERRORS.get(failure.code(), MusterError)(message), _detail(failure)
        error.reason, error.field = detail.reason or None, detail.field or None
        return error

    def _unreachable(self, failure: grpc.Call) -> UnavailableError:
        # gRPC puts the cause at the end of a long story.
        cause = "it does not answer" if _is_timeout(failure) else failure.details() or ""
        return UnavailableError(
            f"cannot reach the scheduler at {self.endpoint.address} "
            f"({printable(cause.rpartition(': ')[2])}); check that it runs (`muster up` starts a "
            "local one), and check the address and, for TLS, the CA file"
        )


def _detail(failure: grpc.Call) -> ErrorDetail:
    """Empty if the refusal has none."""
    detail = ErrorDetail()
    trailer = dict(failure.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
    with contextlib.suppress(DecodeError):
        for packed in ErrorStatus.FromString(trailer).details:
            packed.Unpack(detail)
    return detail


def _time_left(deadline: float) -> float | None:
    return None if deadline == math.inf else deadline - time.monotonic()


def _is_timeout(failure: grpc.Call) -> bool:
    return bool(failure.code() == _Code.DEADLINE_EXCEEDED)


def _is_outage(failure: grpc.Call) -> bool:
    # A scheduler that shuts down cancels its streams.
    return failure.code() in (_Code.UNAVAILABLE, _Code.CANCELLED, _Code.DEADLINE_EXCEEDED)
