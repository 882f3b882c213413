"""Decides which scheduler to call, and with what: arguments, then variables, then client.json."""

import json
import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from muster._connection.address import DEFAULT_PORT, Address, Addresses
from muster._errors import SettingsError

_FORMAT_VERSION = 1
_CLUSTER_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


@dataclass(frozen=True)
class Endpoint:
    address: Addresses
    token: str = field(repr=False)
    ca_file: Path | None
    settings_file: Path
    # The file is that of `muster up`, which writes over no other.
    local: bool = False
    name: str = ""


def resolve_endpoint(
    address: str | None,
    token: str | None,
    ca_file: str | os.PathLike[str] | None,
    settings: str | os.PathLike[str] | None = None,
    cluster: str | None = None,
) -> Endpoint:
    if settings and cluster:
        raise SettingsError("a settings file names a cluster already; leave out it or cluster=")
    # With a file of the caller's choice, the variables are likely for another cluster.
    variables = {} if settings else dict(os.environ)
    chosen = None
    if address:
        chosen = Addresses.parse(address, "address=")
    elif variable := variables.get("MUSTER_ADDRESS"):
        chosen = Addresses.parse(variable, "MUSTER_ADDRESS")
    token = token or variables.get("MUSTER_TOKEN")
    ca_file = ca_file or variables.get("MUSTER_CA_FILE")

    path = Path(settings).expanduser().resolve() if settings else settings_path()
    if cluster := cluster or variables.get("MUSTER_CLUSTER"):
        path = _cluster_path(cluster)
        if not chosen and not path.exists():
            raise _no_such_cluster(cluster)
    saved = None if chosen and token and ca_file else _read_settings(path)
    if settings and not path.exists():
        raise SettingsError(f"there is no settings file {path}; give the path of a client.json")
    if chosen is None:
        if saved is None:
            raise SettingsError(
                f"no scheduler is set: there is no {path}. Sign in with muster.login(address, "
                "token), start a local cluster with `muster up`, or set MUSTER_ADDRESS and "
                "MUSTER_TOKEN"
            )
        chosen = saved.address
    # A saved token must never travel to another host than those it was saved for.
    if saved and saved.address.includes(chosen):
        token = token or saved.token
        ca_file = ca_file or saved.ca_file
    elif saved and not token:
        raise SettingsError(
            f"there is no token for {chosen}: the one in {path} is for {saved.address}. "
            "Set MUSTER_TOKEN, or pass token="
        )
    ca_path = Path(ca_file).expanduser() if ca_file else None
    return Endpoint(chosen, _checked_token(token, chosen), ca_path, path)


def name_to_save_as(endpoint: Endpoint, wanted: str | None, *, replace: bool) -> str:
    """Raises if saving `endpoint` would overwrite another cluster, unless it may `replace` that."""
    current = _read_settings(settings_path())
    # A cluster that has gained or lost a standby is still the same one.
    if not wanted and current and current.address.overlaps(endpoint.address):
        wanted = current.name
    name = wanted or _default_name(endpoint.address.first)
    for saved in (current, _read_settings(_cluster_path(name))):
        if saved and not saved.address.overlaps(endpoint.address) and not replace:
            raise SettingsError(
                f"{saved.settings_file} names the {'local ' if saved.local else ''}cluster at "
                f"{saved.address}; pass replace=True to put this one in its place"
            )
    return name


def save_authority(name: str, certificate: str) -> Path:
    path = _cluster_path(name).with_suffix(".pem")
    _save(path, certificate)
    return path


def save_endpoint(endpoint: Endpoint, name: str) -> None:
    """Saves it as the current cluster and under `name`, where the `muster` command looks too."""
    saved = _read_settings(settings_path())
    settings = {
        "version": _FORMAT_VERSION,
        "name": name,
        "address": str(endpoint.address),
        "token": endpoint.token,
        "local": bool(saved and saved.local and saved.address.includes(endpoint.address)),
    }
    for path in (_cluster_path(name), settings_path()):
        if endpoint.ca_file:
            # Relative where it can be, so that the folder can be copied to another machine.
            ca_file = endpoint.ca_file.resolve()
            is_inside = ca_file.is_relative_to(path.parent)
            settings["ca_file"] = str(ca_file.relative_to(path.parent) if is_inside else ca_file)
        _save(path, json.dumps(settings, indent=2) + "\n")


def settings_path() -> Path:
    return _home("XDG_CONFIG_HOME", ".config") / "client.json"


def hashes_folder() -> Path:
    return _home("XDG_STATE_HOME", ".local/state") / "hashes"


def private_paths(endpoint: Endpoint) -> set[Path]:
    """Muster's own settings and state, which hold tokens and never travel."""
    settings = {endpoint.settings_file, settings_path().parent, _clusters_folder()}
    state = hashes_folder().parent
    return {*settings, state, state / "local", state / "team", hashes_folder()}


def _clusters_folder() -> Path:
    return settings_path().with_name("clusters")


def _cluster_path(name: str) -> Path:
    if not _CLUSTER_NAME.fullmatch(name):
        raise SettingsError(
            f"{name!r:.80} is no name for a cluster; write up to 64 letters, digits, '-', '_' or "
            "'.', and begin with a letter or a digit"
        )
    return _clusters_folder() / f"{name}.json"


def _default_name(address: Address) -> str:
    name = address.host if address.port == DEFAULT_PORT else f"{address.host}-{address.port}"
    return re.sub(r"[^\w.-]", "-", name).lstrip("-._")[:64]


def _no_such_cluster(name: str) -> SettingsError:
    known = ", ".join(sorted(path.stem for path in _clusters_folder().glob("*.json")))
    remedy = f"there are {known}" if known else "sign in with `muster login` or muster.login()"
    return SettingsError(f"no cluster is saved as {name}; {remedy}")


def _home(xdg_variable: str, xdg_default: str) -> Path:
    if home := os.environ.get("MUSTER_HOME"):
        return Path(home).resolve()
    base = Path(os.environ.get(xdg_variable, ""))
    # The XDG specification has a relative path ignored.
    return ((base if base.is_absolute() else Path.home() / xdg_default) / "muster").resolve()


def _save(path: Path, text: str) -> None:
    try:
        settings_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _replace_privately(path, text)
    except OSError as error:
        raise SettingsError(
            f"cannot write {path}: {error.strerror}; set MUSTER_HOME to a folder of your own"
        ) from None


def _replace_privately(path: Path, text: str) -> None:
    """A reader finds the old text or the new, and no other account can read either."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _checked_token(token: str | None, address: Addresses) -> str:
    token = (token or "").strip()
    if not token:
        raise SettingsError(f"there is no token for {address}; set MUSTER_TOKEN, or pass token=")
    if not all("!" <= character <= "~" for character in token):
        raise SettingsError("the token holds spaces or characters that no token has; copy it again")
    return token


def _read_settings(path: Path) -> Endpoint | None:
    """Returns what was saved, or None if nothing was."""

    def damaged(cause: str) -> SettingsError:
        return SettingsError(
            f"{path}: {cause}; correct the file, or remove it and sign in or run `muster up`"
        )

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
    for key in ("address", "token", "ca_file", "name"):
        if not isinstance(settings.get(key, ""), str):
            raise damaged(f'"{key}" is not a string')
    if not settings.get("address"):
        raise damaged('it has no "address"')
    return Endpoint(
        Addresses.parse(settings["address"], str(path)),
        settings.get("token", ""),
        path.parent / settings["ca_file"] if settings.get("ca_file") else None,
        path,
        local=settings.get("local") is True,
        name=settings.get("name", ""),
    )
