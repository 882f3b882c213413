"""Chooses the files that travel. docs/snapshots.md has the rules, which the CLI follows too."""

import contextlib
import posixpath
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from muster._display.console import list_some, note, printable
from muster._errors import InvalidRequestError
from muster._files.chooser import Choice, Chooser, Limit
from muster._files.credentials import is_token_file
from muster._files.gatherer import Gatherer
from muster._files.git import GitView
from muster._files.local_file import LocalFile, real_path, unreadable
from muster._units import format_size

_SNAPSHOT_LIMIT = Limit(1 << 30, 100_000)
# Every job copies it, whether or not it imports it.
_EDITABLE_LIMIT = Limit(128 << 20, 20_000)
_INPUT_LIMIT = Limit(1 << 63, 1_000_000)
_EDITABLE_FOLDER = ".muster-editable"


class Selection(NamedTuple):
    source: str
    files: list[LocalFile]
    keeps_times: bool = False


class Snapshot(NamedTuple):
    selection: Selection
    source_folders: dict[str, str]  # As in a JobSpec.
    git: GitView | None


def select_code(
    folder: Path,
    private: Iterable[Path] = (),
    input_names: Collection[str] = (),
    editable_projects: Sequence[str] = (),
) -> Snapshot:
    """No file's content is read, so a folder that is too large is refused quickly."""
    top = real_path(folder)
    chooser = Chooser(
        top,
        is_code=True,
        # The top may lie in an editable project.
        left_out_sources={top, *map(real_path, private)},
        # A job that is submitted from within a job has its parent's projects.
        left_out_paths={*input_names, *([_EDITABLE_FOLDER] if editable_projects else [])},
    )
    try:
        gatherer = Gatherer(chooser, top, _SNAPSHOT_LIMIT)
        if not gatherer.all.fits(_SNAPSHOT_LIMIT):
            raise _too_large(top, gatherer.all)
        _check_holds_no_tokens(top, gatherer.all)
        gatherer.settle_links()
        notes = _add_editable_projects(editable_projects, gatherer)
        gatherer.settle_links()
    except OSError as error:
        raise unreadable(error, "make it readable, or name it in .musterignore") from None
    for text in gatherer.notes() + notes:
        note(text)
    selection = Selection(top, gatherer.all.files, keeps_times=True)
    return Snapshot(selection, gatherer.places, gatherer.all.git)


def select_input(path: Path, private: Iterable[Path] = ()) -> Selection:
    """All of a folder but its credentials, or one file as a folder that holds nothing else."""
    top = real_path(path)
    try:
        if not path.is_dir():
            return _select_one_file(LocalFile.at(top, path.name))
        chooser = Chooser(top, is_code=False, left_out_sources=set(map(real_path, private)))
        gatherer = Gatherer(chooser, top, _INPUT_LIMIT)
        if fits := gatherer.all.fits(_INPUT_LIMIT):
            gatherer.settle_links()
    except OSError as error:
        raise unreadable(error) from None
    if not fits or gatherer.too_large:
        raise InvalidRequestError(
            f"{top} holds more than the limit of {_INPUT_LIMIT.files:,} files; "
            "pack them into archives"
        )
    _check_holds_no_tokens(top, gatherer.all)
    for text in gatherer.notes():
        note(text)
    return Selection(top, gatherer.all.files)


def _select_one_file(file: LocalFile) -> Selection:
    if not file.is_regular:
        raise InvalidRequestError(f"{file.source} is neither a folder nor a plain file; name one")
    if is_token_file(file.source):
        raise InvalidRequestError(
            f'{file.source} holds a cluster\'s token; give a job one with secret="MUSTER_TOKEN"'
        )
    return Selection(file.source, [file])


def _check_holds_no_tokens(top: str, choice: Choice) -> None:
    if "" in choice.tokens:
        raise InvalidRequestError(
            f"{top} is a backup or a daemon's state, which holds the cluster's tokens; "
            "name the folder of your own files"
        )


def _add_editable_projects(projects: Sequence[str], gatherer: Gatherer) -> list[str]:
    """Returns the notes about them."""
    sent: list[str] = []
    live: list[str] = []
    taken = set()
    for project in projects:
        if gatherer.place_of(project):
            continue
        place = f"{_EDITABLE_FOLDER}/{posixpath.basename(project)}"
        while place in taken:
            place += "_"
        taken.add(place)
        fits = False
        with contextlib.suppress(OSError, InvalidRequestError):
            fits = gatherer.add(project, place, _EDITABLE_LIMIT)
        (sent if fits else live).append(project)
    notes = [f"The snapshot also has these editable installs: {list_some(sent)}"] if sent else []
    if live:
        notes.append(
            "These editable installs are unreadable or too large for the snapshot, so the job "
            f"imports them as they are when it runs: {list_some(live)}. Install them without -e "
            "to pin them."
        )
    return notes


def _too_large(top: str, choice: Choice) -> InvalidRequestError:
    sizes, counts = Counter[str](), Counter[str]()
    for file in choice.files + [link.file for link in choice.links]:
        part = file.path.partition("/")[0]
        sizes[part] += file.size
        counts[part] += 1

    def load(part: str) -> float:
        return max(sizes[part] / _SNAPSHOT_LIMIT.size, counts[part] / _SNAPSHOT_LIMIT.files)

    def describe(part: str) -> str:
        count = f", {counts[part]:,} files" if counts[part] > 1 else ""
        return f"{printable(part)} ({format_size(sizes[part])}{count})"

    largest = ", ".join(map(describe, sorted(counts, key=load, reverse=True)[:5]))
    return InvalidRequestError(
        f"{top} is too large to send as the job's code: the limit is "
        f"{format_size(_SNAPSHOT_LIMIT.size)} and {_SNAPSHOT_LIMIT.files:,} files. Its largest "
        f"parts hold at least: {largest}. Give the project's own folder as folder=, name those "
        "parts in .musterignore, pass data with input=, or use in_place=True on a shared file "
        "system"
    )
