"""Has a job's Python import from its snapshot what it would find in the submitter's folders.

An editable install, PYTHONPATH or a script's own change of sys.path may name those folders, which
can have changed since the submission, or be missing on this node. It runs at every start of
Python, and so does without pathlib and typing, which take long to import.
"""

# ruff: noqa: PTH110, PTH112, PTH118, PTH123, PTH208

from __future__ import annotations

import os
import sys
from importlib import machinery

_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)

# The submitter's folders and their places in the snapshot, the deepest first.
_sources: list[tuple[str, str]] = []
# For each of the snapshot's packages that was reached by way of such a folder: its own there.
_origins: dict[str, str] = {}


def install(sources: str) -> None:
    """Takes lines of a folder, a tab, and its place."""
    pairs = (line.partition("\t") for line in sources.split("\n"))
    _sources.extend(sorted(((folder, place) for folder, _, place in pairs), reverse=True))
    sys.path_hooks.insert(0, _find_in_snapshot)
    for entry in sys.path[:]:
        if entry.endswith(("site-packages", "dist-packages")):
            _add_missing_folders(entry)
    for entry in list(sys.path_importer_cache):
        if _twin_of(entry) or "/build/__editable__." in entry:
            del sys.path_importer_cache[entry]
    for finder in sys.meta_path:
        _redirect(finder)


class _SnapshotFinder(machinery.FileFinder):
    """Looks in the live folder only for what the snapshot lacks, such as a compiled extension."""

    def __init__(self, twin: str, live: str) -> None:
        super().__init__(twin, *_LOADERS)
        self._live = machinery.FileFinder(live, *_LOADERS)

    def find_spec(self, fullname: str, target: object = None) -> machinery.ModuleSpec | None:
        spec = super().find_spec(fullname)
        if spec is None:
            return self._live.find_spec(fullname)
        for folder in spec.submodule_search_locations or ():
            _origins[folder] = os.path.join(self._live.path, fullname.rpartition(".")[2])
        return spec


class _LinkFinder(machinery.FileFinder):
    """A strict editable install is a tree of links to the live files."""

    def find_spec(self, fullname: str, target: object = None) -> machinery.ModuleSpec | None:
        from importlib.util import spec_from_file_location

        spec = super().find_spec(fullname)
        twin = _twin_of(spec.origin) if spec and spec.origin else None
        return spec_from_file_location(fullname, twin) if twin else spec


def _is_within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder + "/")


def _twin_of(path: str) -> str | None:
    """Where the snapshot has this file or folder, if it does."""
    if not path.startswith("/"):
        return None
    real = os.path.realpath(path)
    for folder, place in _sources:
        # An environment that lies in the project is used where it is.
        environment = os.path.realpath(sys.prefix) if _is_within(real, folder) else None
        if environment is None or any(_is_within(real, own) for _, own in _sources):
            continue
        if _is_within(real, environment) and _is_within(environment, folder):
            return None
        twin = place + real[len(folder) :]
        return twin if os.path.exists(twin) or os.path.exists(twin + ".py") else None
    return None


def _find_in_snapshot(entry: str) -> machinery.FileFinder:
    if "/build/__editable__." in entry:
        return _LinkFinder(entry, *_LOADERS)
    if entry in _origins:
        return _SnapshotFinder(entry, _origins[entry])
    twin = _twin_of(entry)
    if twin is None or not os.path.isdir(twin):
        raise ImportError(entry)  # The next hook takes it.
    return _SnapshotFinder(twin, entry)


def _add_missing_folders(packages: str) -> None:
    """Python passes over the lines of a .pth file that name a folder which this node lacks."""
    try:
        for name in sorted(name for name in os.listdir(packages) if name.endswith(".pth")):
            with open(os.path.join(packages, name), errors="surrogateescape") as lines:
                folders = [line.rstrip() for line in lines]
            sys.path.extend(each for each in folders if _twin_of(each) and each not in sys.path)
    except OSError:
        return


def _redirect(finder: object) -> None:
    """The finders of editable installs keep a dict from modules' names to their paths."""
    module = sys.modules.get(getattr(finder, "__module__", ""))
    if module is None or "editable" not in module.__name__:
        return
    for holder in (module, finder):
        for key, table in getattr(holder, "__dict__", {}).items():
            if isinstance(table, dict) and not key.startswith("__"):
                _redirect_paths(table)


def _redirect_paths(table: dict[str, object]) -> None:
    for name, path in table.items():
        if isinstance(path, str) and (twin := _twin_of(path)):
            table[name] = twin
            init = "/__init__.py"
            _origins[twin.rpartition(init)[0] or twin] = path.rpartition(init)[0] or path
