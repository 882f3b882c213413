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

_NUMBERED = re.compile(r"checkpoint-([0-9]+)")
# Muster may still be reading the one before the last.
_KEPT = 2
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

    Ranks other than 0 commit nothing, unless `any_rank` is set; their folder is thrown away.
    """
    commits = any_rank or is_first_rank()
    if name is None:
        return _new_folder() if commits else _scratch_folder()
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
def _new_folder() -> Iterator[Path]:
    parent = checkpoint_dir()
    older = sorted(filter(_number, parent.iterdir()), key=_number)
    # Counting on from the earlier attempt's keeps the names in `muster show` apart.
    resumed = Path(os.environ.get("MUSTER_RESUME_FROM", ""))
    folder = parent / f"checkpoint-{max(map(_number, [resumed, *older])) + 1}"
    folder.mkdir()
    stale = [folder]
    try:
        yield folder
        if any(folder.iterdir()):
            _commit(folder)
            stale = [*older, folder][:-_KEPT]
    finally:
        for path in stale:
            shutil.rmtree(path, ignore_errors=True)


@contextlib.contextmanager
def _scratch_folder() -> Iterator[Path]:
    """Lets every rank run the same block."""
    with tempfile.TemporaryDirectory(dir=checkpoint_dir()) as folder:
        yield Path(folder)


def _number(path: Path) -> int:
    match = _NUMBERED.fullmatch(path.name)
    return int(match[1]) if match else 0
