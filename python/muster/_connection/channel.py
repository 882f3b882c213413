"""Opens a gRPC channel to the scheduler."""

import os
import socket
import ssl
from pathlib import Path

import grpc

from muster._connection.address import Addresses
from muster._connection.bearer import BearerInterceptor
from muster._connection.settings import Endpoint, resolve_endpoint
from muster._errors import SettingsError, UnavailableError

_OPTIONS: dict[str, int | str] = {
    # Otherwise http_proxy in the environment would redirect the channel.
    "grpc.enable_http_proxy": 0,
    # By default the wait for a restarted scheduler grows to two minutes.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    # A stream that follows a quiet job must notice when the scheduler's machine has gone.
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.max_pings_without_data": 0,
    # A job of many nodes can pass the usual 4 MiB.
    "grpc.max_receive_message_length": 256 << 20,
}
# With a standby to turn to, a leader that has frozen is soon left.
_STANDBY_OPTIONS = {
    "grpc.max_reconnect_backoff_ms": 500,
    "grpc.keepalive_time_ms": 2000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.keepalive_timeout_ms": 3000,
    # Without this, gRPC waits a minute for the answer to a ping, whatever the above says.
    "grpc.http2.ping_timeout_ms": 3000,
    # This is the time that an attempt to connect may take. A frozen leader still accepts one, and
    # gRPC tries no address a second time until that has failed, by default after 20 s.
    "grpc.min_reconnect_backoff_ms": 3000,
}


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
    CA file apply only to the addresses that were saved with them. Of several, as in
    "head1:7411,head2:7411", the channel uses the one that listens.

    The channel uses TLS, trusting `ca_file` or else the system's authorities; only a loopback
    address without `ca_file` is plain text. It connects at the first call. Close it when done, or
    use it in a `with` statement.

    Raises:
        SettingsError: The address, token or CA file is missing or unusable.
        UnavailableError: There are several addresses, and none of their names resolves.
    """
    return open_channel(resolve_endpoint(address, token, ca_file, cluster=cluster))


def open_channel(endpoint: Endpoint) -> grpc.Channel:
    # Without a scheme, gRPC would take a host called "unix" for one.
    target = f"dns:///{endpoint.address}"
    settings = dict(_OPTIONS)
    if len(endpoint.address) > 1:
        target = _target_of_several(endpoint.address)
        settings |= _STANDBY_OPTIONS
        settings["grpc.ssl_target_name_override"] = endpoint.address.first.host
    options = tuple(settings.items())
    if endpoint.ca_file is None and endpoint.address.is_loopback:
        plain_or_tls = grpc.insecure_channel(target, options)
    else:
        roots = _read_certificates(endpoint.ca_file) if endpoint.ca_file else _system_certificates()
        plain_or_tls = grpc.secure_channel(target, grpc.ssl_channel_credentials(roots), options)
    channel: grpc.Channel = grpc.intercept_channel(plain_or_tls, BearerInterceptor(endpoint.token))
    return channel


def _target_of_several(addresses: Addresses) -> str:
    """gRPC tries each address of a list in turn, but takes only numbers, and of one family."""
    found: list[tuple[str, int]] = []
    cause = ""
    for address in addresses:
        try:
            entries = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            # A machine that is down may have lost its name too.
            cause = getattr(error, "strerror", None) or str(error)
            continue
        for *_, place in entries:
            zone = f"%25{place[3]}" if len(place) == 4 and place[3] else ""
            found.append((f"{place[0]}{zone}", address.port))
    if not found:
        raise UnavailableError(
            f"cannot reach the scheduler at {addresses} (none of these names resolves: {cause}); "
            "check the addresses"
        )
    found = list(dict.fromkeys(found))
    if not any(":" in host for host, _ in found):
        return "ipv4:" + ",".join(f"{host}:{port}" for host, port in found)
    mapped = ((host if ":" in host else f"::ffff:{host}", port) for host, port in found)
    return "ipv6:" + ",".join(f"[{host}]:{port}" for host, port in mapped)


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
