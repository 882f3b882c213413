"""Decides which scheduler to call, and with what: arguments, then variables, then client.json."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from muster._address import Address
from muster._errors import SettingsError

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Endpoint:
    address: Address
    token: str = field(repr=False)
    ca_file: Path | None


def resolve_endpoint(
    address: str | None, token: str | None, ca_file: str | os.PathLike[str] | None
) -> Endpoint:
    chosen = _given_address(address)
    token = token or os.environ.get("MUSTER_TOKEN")
    ca_file = ca_file or os.environ.get("MUSTER_CA_FILE")

    path = _settings_directory() / "client.json"
    saved = None if chosen and token and ca_file else _read_settings(path)
    if chosen is None:
        if saved is None:
            raise SettingsError(
                f"no scheduler is set: there is no {path}. Start a local cluster with `muster up`, "
                "or set MUSTER_ADDRESS and MUSTER_TOKEN"
            )
        chosen = saved.address
    # A saved token must never travel to another host than the one it was saved for.
    if saved and saved.address == chosen:
        token = token or saved.token
        ca_file = ca_file or saved.ca_file
    elif saved and not token:
        raise SettingsError(
            f"there is no token for {chosen}: the one in {path} is for {saved.address}. "
            "Set MUSTER_TOKEN, or pass token="
        )
    return Endpoint(chosen, _checked_token(token, chosen), Path(ca_file) if ca_file else None)


def _given_address(argument: str | None) -> Address | None:
    if argument:
        return Address.parse(argument, "address=")
    if variable := os.environ.get("MUSTER_ADDRESS"):
        return Address.parse(variable, "MUSTER_ADDRESS")
    return None


def _checked_token(token: str | None, address: Address) -> str:
    token = (token or "").strip()
    if not token:
        raise SettingsError(f"there is no token for {address}; set MUSTER_TOKEN, or pass token=")
    if not all("!" <= character <= "~" for character in token):
        raise SettingsError("the token holds spaces or characters that no token has; copy it again")
    return token


def _settings_directory() -> Path:
    if home := os.environ.get("MUSTER_HOME"):
        return Path(home)
    base = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    # The XDG specification has a relative path ignored.
    return (base if base.is_absolute() else Path.home() / ".config") / "muster"


def _read_settings(path: Path) -> Endpoint | None:
    """Returns what the CLI saved, or None if it saved nothing."""

    def damaged(cause: str) -> SettingsError:
        return SettingsError(f"{path}: {cause}; correct the file, or remove it and run `muster up`")

    try:
        settings = json.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SettingsError(
            f"cannot read {path}: {error.strerror}; make it readable, or set MUSTER_HOME to a "
            "folder of your own"
        ) from None
    except ValueError as error:
        raise damaged(f"it is not JSON ({error})") from None

    if not isinstance(settings, dict):
        raise damaged("it is not a JSON object")
    if (version := settings.get("version", _FORMAT_VERSION)) != _FORMAT_VERSION:
        raise SettingsError(
            f"{path} has version {version!r}, and this package reads version {_FORMAT_VERSION}; "
            "use the package that came with your `muster` command"
        )
    for key in ("address", "token", "ca_file"):
        if not isinstance(settings.get(key, ""), str):
            raise damaged(f'"{key}" is not a string')
    if not settings.get("address"):
        raise damaged('it has no "address"')
    return Endpoint(
        Address.parse(settings["address"], str(path)),
        settings.get("token", ""),
        path.parent / settings["ca_file"] if settings.get("ca_file") else None,
    )
