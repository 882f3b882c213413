"""Makes the requests that the scheduler has signed for the cluster's bucket."""

from __future__ import annotations

import functools
import os
import ssl
import threading
import time
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from muster._display.console import note
from muster.v1.file_pb2 import SignedUrl

if TYPE_CHECKING:
    from http.client import HTTPConnection

_CONNECT_S = 5
_STALL_S = 20
_PAUSES_S = (0.1, 0.5)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
# A socket's timeout bounds a whole write, which a slow link must be able to meet.
_WRITE_BYTES = 64 << 10


class BucketError(Exception):
    """The bytes must go through the scheduler. The message never has the URL, which is a key."""

    def announce(self) -> None:
        note(f"Files go through the scheduler, since the cluster's bucket failed here: {self}.")


class _PassingError(BucketError):
    """Worth another try."""


class Bucket:
    """Keeps a connection for each thread that uses it, until it is closed."""

    def __init__(self) -> None:
        self._connections: dict[tuple[int, str, str], HTTPConnection] = {}

    def get(self, url: SignedUrl) -> bytes:
        return self._persist(url, None)

    def put(self, url: SignedUrl, body: bytes) -> None:
        self._persist(url, body)

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _persist(self, url: SignedUrl, body: bytes | None) -> bytes:
        for pause_s in _PAUSES_S:
            try:
                return self._request(url, body)
            except _PassingError:
                time.sleep(pause_s)
        return self._request(url, body)

    def _request(self, url: SignedUrl, body: bytes | None) -> bytes:
        # Not at the top, since it is slow to load and most clusters have no bucket.
        from http.client import HTTPException

        try:
            place = urlsplit(url.url)
            connection = self._connect(place.scheme, place.netloc)
        except (OSError, ValueError, HTTPException) as error:
            raise BucketError(_cause(error)) from None
        try:
            return _exchange(connection, f"{place.path}?{place.query}", url, body)
        except BucketError:
            connection.close()
            raise
        except (OSError, ValueError, HTTPException) as error:
            connection.close()
            raise _PassingError(_cause(error)) from None

    def _connect(self, scheme: str, address: str) -> HTTPConnection:
        from http.client import HTTPConnection, HTTPSConnection

        key = threading.get_ident(), scheme, address
        if key not in self._connections:
            self._connections[key] = (
                HTTPConnection(address, timeout=_CONNECT_S)
                if scheme == "http"
                else HTTPSConnection(address, timeout=_CONNECT_S, context=self._tls)
            )
        connection = self._connections[key]
        if connection.sock is None:
            try:
                connection.connect()
            except OSError:
                connection.close()  # After a failed handshake, it still has its plain socket.
                raise
        connection.sock.settimeout(_STALL_S)
        return connection

    @functools.cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=os.environ.get("AWS_CA_BUNDLE") or None)


def _exchange(connection: HTTPConnection, target: str, url: SignedUrl, body: bytes | None) -> bytes:
    headers = {name.lower(): value for name, value in url.headers.items()}
    if body is None:
        connection.request("GET", target, headers=headers)
    else:
        view = memoryview(body)
        writes = (view[start : start + _WRITE_BYTES] for start in range(0, len(body), _WRITE_BYTES))
        connection.request("PUT", target, writes, headers | {"content-length": str(len(body))})
    with connection.getresponse() as response:
        if response.status // 100 != 2:
            kind = _PassingError if response.status in _PASSING_STATUSES else BucketError
            raise kind(f"it answered {response.status}")
        content = response.read(url.size_bytes + 1)
        if not response.isclosed():  # The rest would be taken for the next answer.
            connection.close()
    if body is None and len(content) != url.size_bytes:
        raise _PassingError(f"it did not send the {url.size_bytes} bytes that were asked for")
    return content


def _cause(error: Exception) -> str:
    return (error.strerror or str(error)) if isinstance(error, OSError) else type(error).__name__
