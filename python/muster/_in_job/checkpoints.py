"""Commits checkpoints, and finds the one to resume from."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import overload

from muster._in_job import events
from muster._in_job.place import in_job, is_first_rank, local_folder, make_local_folder
from muster._in_job.ranks import Ranks

_NUMBERED = re.compile(r"checkpoint-([0-9]+)")
# Muster may still be reading the one before the last.
_KEPT = 2
_INCOMPLETE = ".muster-incomplete-"
# Outside a job, this file names the last committed checkpoint.
_LAST = "last-checkpoint"


def checkpoint_dir() -> Path:
    """The folder to write checkpoints in. Outside a job it is ./.muster/checkpoints."""
    if in_job():
        return Path(os.environ["MUSTER_CHECKPOINT_DIR"])
    folder = make_local_folder() / "checkpoints"
    folder.mkdir(exist_ok=True)
    return folder


def resume_from() -> Path | None:
    """The last committed checkpoint, of an earlier attempt or run, or None to start afresh."""
    if in_job():
        given = os.environ.get("MUSTER_RESUME_FROM")
        return Path(given) if given else None
    path = _last_local_checkpoint()
    if path:
        print(f"Resuming from {path}; delete it to start afresh.", file=sys.stderr)
    return path


@overload
def checkpoint(*, any_rank: bool = False) -> contextlib.AbstractContextManager[Path]: ...
@overload
def checkpoint(name: str | os.PathLike[str], *, any_rank: bool = False) -> None: ...
def checkpoint(
    name: str | os.PathLike[str] | None = None, *, any_rank: bool = False
) -> contextlib.AbstractContextManager[Path] | None:
    """Commits a checkpoint, which the job's next attempt finds at `resume_from()`.

    Without a name it yields a new folder, commits that if the block succeeds and has written
    something, and deletes all but the last two such folders:

        with muster.checkpoint() as folder:
            torch.save(state, folder / "state.pt")

    With a name or a path, it commits what you have written in `checkpoint_dir()`. Give each a new
    name, and delete old ones yourself.

    Every rank may run the same block. What the others write joins rank 0's folder, unless that
    has a file of the same name, and the folder is committed when the last of them has finished.
    With a name, ranks other than 0 commit nothing, unless `any_rank` is set.
    """
    commits = any_rank or is_first_rank()
    if name is None:
        if ranks := Ranks.find():
            return _shared_block(ranks, commits)
        return _lone_block() if commits else _scratch_folder()
    if commits:
        _commit(name)
    return None


def _commit(name: str | os.PathLike[str]) -> None:
    folder = checkpoint_dir().resolve()
    path = (folder / name).resolve()
    if folder not in path.parents or not path.exists():
        raise FileNotFoundError(
            f"cannot commit the checkpoint {os.fspath(name)!r}: it is not in {folder}; write it "
            "in muster.checkpoint_dir() first, or use `with muster.checkpoint() as folder`"
        )
    relative = path.relative_to(folder).as_posix()
    if in_job():
        events.append(json.dumps({"checkpoint": relative}))
    else:
        draft = local_folder() / f"{_LAST}.{os.getpid()}"
        draft.write_bytes(os.fsencode(relative))
        draft.replace(local_folder() / _LAST)


def _last_local_checkpoint() -> Path | None:
    try:
        name = os.fsdecode((local_folder() / _LAST).read_bytes())
    except FileNotFoundError:
        return None
    path = local_folder() / "checkpoints" / name
    return path if path.exists() else None


@contextlib.contextmanager
def _lone_block() -> Iterator[Path]:
    parent = checkpoint_dir()
    number = _highest_number(parent) + 1
    folder = parent / f"checkpoint-{number}"
    folder.mkdir()
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    if any(folder.iterdir()):
        _commit(folder)
        _remove_older(parent, number - _KEPT)
    else:
        folder.rmdir()


@contextlib.contextmanager
def _scratch_folder() -> Iterator[Path]:
    """Outside a job, this lets every rank run the same block."""
    with tempfile.TemporaryDirectory(dir=checkpoint_dir()) as folder:
        yield Path(folder)


@contextlib.contextmanager
def _shared_block(ranks: Ranks, commits: bool) -> Iterator[Path]:
    """After an exception the marker stays, so that no other rank commits the rest."""
    parent = checkpoint_dir()
    number = ranks.enter(_highest_number(parent), commits=commits)
    folder = parent / f"checkpoint-{number}"
    # Muster saves no folder that has such a marker in it.
    marker = folder / f"{_INCOMPLETE}{ranks.own}"
    draft = folder if commits else folder / f"{marker.name}-files"
    draft.mkdir(parents=True, exist_ok=True)
    marker.touch()
    ranks.await_first_arrivals()
    yield draft
    has_shard = not commits and _merge(draft, folder)
    marker.unlink(missing_ok=True)
    is_last = ranks.leave(has_shard=has_shard)
    names = [path.name for path in _entries(folder)]
    if names and is_last and not any(name.startswith(_INCOMPLETE) for name in names):
        _commit(folder)
    if names and (is_last or not ranks.has_committer()):
        _remove_older(parent, min(number - _KEPT, ranks.slowest() - 1))


def _merge(draft: Path, folder: Path) -> bool:
    """Returns whether the draft had anything that the folder lacked."""
    has_added = False
    for path in _entries(draft):
        target = folder / path.name
        if path.is_dir() and not path.is_symlink():
            target.mkdir(exist_ok=True)
            has_added |= _merge(path, target)
            continue
        # Unlike a rename, this never replaces rank 0's file.
        with contextlib.suppress(FileExistsError):
            os.link(path, target, follow_symlinks=False)
            has_added = True
    shutil.rmtree(draft, ignore_errors=True)
    return has_added


def _entries(folder: Path) -> list[Path]:
    """A rank that is far behind may find its folder deleted."""
    try:
        return list(folder.iterdir())
    except FileNotFoundError:
        return []


def _remove_older(parent: Path, highest: int) -> None:
    for path in _entries(parent):
        if 0 < _number(path) <= highest:
            shutil.rmtree(path, ignore_errors=True)


def _highest_number(parent: Path) -> int:
    # Counting on from the earlier attempt's keeps the names in `muster show` apart.
    resumed = Path(os.environ.get("MUSTER_RESUME_FROM", ""))
    return max(map(_number, [resumed, *_entries(parent)]))


def _number(path: Path) -> int:
    match = _NUMBERED.fullmatch(path.name)
    return int(match[1]) if match else 0
