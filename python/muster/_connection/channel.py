"""Opens a gRPC channel to the scheduler."""

import os
import ssl
from pathlib import Path

import grpc

from muster._connection.bearer import BearerInterceptor
from muster._connection.settings import Endpoint, resolve_endpoint
from muster._errors import SettingsError

_OPTIONS = (
    # Otherwise http_proxy in the environment would redirect the channel.
    ("grpc.enable_http_proxy", 0),
    # By default the wait for a restarted scheduler grows to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A stream that follows a quiet job must notice when the scheduler's machine has gone.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
    # A job of many nodes can pass the usual 4 MiB.
    ("grpc.max_receive_message_length", 256 << 20),
)


def connect(
    address: str | None = None,
    token: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
    *,
    cluster: str | None = None,
) -> grpc.Channel:
    """Returns a channel for the stubs in `muster.v1`, on which every call carries the token.

    What is left out comes from MUSTER_ADDRESS, MUSTER_TOKEN and MUSTER_CA_FILE, and then from the
    saved cluster that `cluster` or MUSTER_CLUSTER names, or else the current one. A saved token and
    CA file apply only to the address that was saved with them.

    The channel uses TLS, trusting `ca_file` or else the system's authorities; only a loopback
    address without `ca_file` is plain text. It connects at the first call. Close it when done, or
    use it in a `with` statement.

    Raises:
        SettingsError: The address, token or CA file is missing or unusable.
    """
    return open_channel(resolve_endpoint(address, token, ca_file, cluster=cluster))


def open_channel(endpoint: Endpoint) -> grpc.Channel:
    # Without a scheme, gRPC would take a host called "unix" for one.
    target = f"dns:///{endpoint.address}"
    if endpoint.ca_file is None and endpoint.address.is_loopback:
        plain_or_tls = grpc.insecure_channel(target, _OPTIONS)
    else:
        roots = _read_certificates(endpoint.ca_file) if endpoint.ca_file else _system_certificates()
        plain_or_tls = grpc.secure_channel(target, grpc.ssl_channel_credentials(roots), _OPTIONS)
    channel: grpc.Channel = grpc.intercept_channel(plain_or_tls, BearerInterceptor(endpoint.token))
    return channel


def _system_certificates() -> bytes | None:
    """gRPC for Python would trust only a list of its own, which lacks a site's authorities."""
    path = ssl.get_default_verify_paths().cafile
    return _read_certificates(Path(path)) if path else None


def _read_certificates(path: Path) -> bytes:
    remedy = "give the certificate of the scheduler's authority, in PEM form"
    try:
        certificates = path.read_bytes()
    except OSError as error:
        raise SettingsError(f"cannot read the CA file {path}: {error.strerror}; {remedy}") from None
    if b"-----BEGIN CERTIFICATE-----" not in certificates:
        raise SettingsError(f"the CA file {path} holds no certificate; {remedy}")
    return certificates
