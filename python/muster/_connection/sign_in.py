"""Exchanges an invitation for a token, and saves a cluster for this package and the CLI."""

import contextlib
import dataclasses
import hashlib
import re
import socket
import ssl
import tempfile
from pathlib import Path
from typing import Any

from muster._connection.address import Address, Addresses
from muster._connection.scheduler import Scheduler
from muster._connection.settings import Endpoint, name_to_save_as, save_authority, save_endpoint
from muster._errors import AuthenticationError, PermissionDeniedError, UnavailableError
from muster.v1.access_service_pb2 import AcceptInvitationRequest, GetCallerRequest

_PINNED_INVITATION = re.compile(r"(?P<token>[^.]+)\.(?P<pin>[0-9a-f]{64})")
_TIMEOUT_S = 10


def sign_in(given: Endpoint, name: str | None, *, replace: bool) -> Endpoint:
    """Returns what was saved. The token of `given` may be an invitation."""
    # An invitation works once, so what can be refused is refused first.
    name = name_to_save_as(given, name, replace=replace)
    if pinned := _PINNED_INVITATION.fullmatch(given.token):
        authority = _fetch_authority(given.address, pinned["pin"])
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, "ca.pem")
            draft.write_text(authority, encoding="ascii")
            token = _token_for(dataclasses.replace(given, token=pinned["token"], ca_file=draft))
        endpoint = dataclasses.replace(given, token=token, ca_file=save_authority(name, authority))
    else:
        endpoint = dataclasses.replace(given, token=_token_for(given))
    save_endpoint(endpoint, name)
    return endpoint


def _token_for(endpoint: Endpoint) -> str:
    with contextlib.closing(Scheduler(endpoint)) as scheduler:
        try:
            scheduler.first_call(scheduler.access.GetCaller, GetCallerRequest())
        except PermissionDeniedError as refusal:
            # Only the scheduler can tell an invitation from a token of another kind.
            request = AcceptInvitationRequest(label=f"Python on {socket.gethostname()}"[:128])
            try:
                return str(scheduler.first_call(scheduler.access.AcceptInvitation, request).secret)
            except PermissionDeniedError:
                raise scheduler.token_refused(str(refusal)) from None
    return endpoint.token


def _fetch_authority(addresses: Addresses, pin: str) -> str:
    """The certificate in the leader's chain whose SHA-256 is `pin`, in PEM form."""
    stranger, cause = None, ""
    for address in addresses:
        try:
            chain = _fetch_chain(address, addresses.first.host)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            continue
        for certificate in chain:
            if hashlib.sha256(certificate).hexdigest() == pin:
                return ssl.DER_cert_to_PEM_cert(certificate)
        stranger = address
    if stranger:
        raise AuthenticationError(
            f"{stranger} does not show the authority that the invitation names, so nothing was "
            "sent to it; check the address, and that the whole invitation was copied"
        )
    raise UnavailableError(
        f"cannot reach the scheduler at {addresses} ({cause}); check the address, and that it runs"
    )


def _fetch_chain(address: Address, server_name: str) -> list[bytes]:
    # Nothing is sent on this connection. The next one is verified against what it finds.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.set_alpn_protocols(["h2"])
    with (
        socket.create_connection((address.host, address.port), _TIMEOUT_S) as plain,
        context.wrap_socket(plain, server_hostname=server_name) as connection,
    ):
        return _chain_of(connection)


def _chain_of(connection: Any) -> list[bytes]:
    if hasattr(connection, "get_unverified_chain"):
        return list(connection.get_unverified_chain())
    # Before Python 3.13 it is private, and gives PEM.
    chain = connection._sslobj.get_unverified_chain() or []
    return [ssl.PEM_cert_to_DER_cert(each.public_bytes()) for each in chain]
