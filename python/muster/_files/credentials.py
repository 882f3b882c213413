"""Tells the files that hold credentials from those that may travel. Paths are absolute."""

import functools
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

_LARGEST_SETTINGS_BYTES = 64 * 1024


class _List(NamedTuple):
    files: re.Pattern[str]
    folders: re.Pattern[str]
    exceptions: re.Pattern[str]


def is_credential_file(source: str) -> bool:
    listed = _the_list()
    return bool(listed.files.search(source) and not listed.exceptions.search(source))


def is_credential_folder(source: str) -> bool:
    return bool(_the_list().folders.search(source))


def is_token_file(source: str) -> bool:
    """Whether it holds a cluster's token. Those never travel."""
    if not source.endswith(".json"):
        return source.endswith(("/admin.token", "/agent.token"))
    folder, _, name = source.rpartition("/")
    if name != "client.json" and not folder.endswith("/clusters"):
        return False
    path = Path(source)
    try:
        is_small = path.is_file() and path.stat().st_size <= _LARGEST_SETTINGS_BYTES
        text = path.read_bytes() if is_small else b""
    except OSError:
        return False
    return b'"address"' in text and b'"token"' in text


def is_daemons_folder(names: Collection[str]) -> bool:
    """Whether a folder with these names in it is a daemon's state, or a backup."""
    is_agents = "agent-id" in names and "cluster-id" in names
    return is_agents or "muster.db" in names or "backup-access" in names


@functools.cache
def _the_list() -> _List:
    text = Path(__file__).with_name("credential_files.txt").read_text(encoding="utf-8")
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    return _List(
        files=_endings(line for line in lines if line[0] != "!" and line[-1] != "/"),
        folders=_endings(line[:-1] for line in lines if line[0] != "!" and line[-1] == "/"),
        exceptions=_endings(line[1:] for line in lines if line[0] == "!"),
    )


def _endings(lines: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(re.escape(line).replace(r"\*", "[^/]*") for line in lines)
    return re.compile(rf"/(?:{choices})\Z", re.IGNORECASE | re.ASCII)
