"""Asks git about a folder, so that all of the user's settings count."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from muster._display.console import note, printable
from muster._errors import InvalidRequestError
from muster._files.local_file import is_within, real_path, with_slash

_PATIENCE_FOR_COMMIT_S = 5
_STATUS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames")
# Each submodule is asked in its turn.
_WITH_FILES = (
    "--untracked-files=all",
    "--ignored=matching",
    "--ignore-submodules=dirty",
    "--",
    ".",
)
_NO_WORK_TREE = (b"not a git repository", b"must be run in a work tree")
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class GitMissingError(Exception):
    """git is not installed."""


@dataclass
class GitView:
    top: str  # Of the work tree.
    commit: str = ""
    branch: str = ""
    is_dirty: bool = False  # A tracked file has changed.
    # Absolute paths. Nothing is listed below an ignored folder.
    ignored: set[str] = field(default_factory=set)
    untracked: set[str] = field(default_factory=set)


def nearest_repository(folder: str) -> str | None:
    places = (Path(folder), *Path(folder).parents)
    return next((each.as_posix() for each in places if os.path.exists(each / ".git")), None)  # noqa: PTH110


def ask_git(folder: str, *, heeds_variables: bool) -> GitView | None:
    """None if the folder is in no repository, or in one that ignores all of it.

    `heeds_variables` says whether GIT_DIR and its kin are meant for this folder.
    """
    return _ask(folder, _WITH_FILES, heeds_variables, None)


def ask_for_commit(folder: str) -> GitView | None:
    """For a job that runs in place, which a git that is slow or fails must not hold up."""
    try:
        return _ask(folder, ("--untracked-files=no",), True, _PATIENCE_FOR_COMMIT_S)
    except subprocess.TimeoutExpired:
        note("`git status` is too slow here, so the job records no commit.")
    except (GitMissingError, InvalidRequestError, OSError):
        pass
    return None


def read_status(status: str, top: str, folder: str) -> GitView | None:
    view = GitView(top)
    prefix, inside = with_slash(top), with_slash(folder)
    for line in filter(None, status.split("\0")):
        if line.startswith(("! ", "? ")):
            path = prefix + line[2:]
            if inside.startswith(path):
                return None
            (view.ignored if line[0] == "!" else view.untracked).add(path.removesuffix("/"))
            continue
        match line.split(" ", 2):
            case ["#", "branch.oid", commit] if commit != "(initial)":
                view.commit = printable(commit)
            case ["#", "branch.head", branch] if branch != "(detached)":
                view.branch = printable(branch)
            case [kind, *_] if kind != "#":
                view.is_dirty = True
    return view


def _ask(
    folder: str, flags: tuple[str, ...], heeds_variables: bool, timeout_s: float | None
) -> GitView | None:
    variables = {**os.environ, "LC_ALL": "C"}
    if not heeds_variables:
        for name in _REPOSITORY_VARIABLES:
            variables.pop(name, None)
    if not nearest_repository(folder) and not variables.get("GIT_DIR"):
        return None

    def run(*words: str) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                # Without the lock, git cannot get in the way of the user's own commands.
                ["git", "--no-optional-locks", "-C", folder, *words],
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=timeout_s,
                check=False,
            )
        except FileNotFoundError:
            raise GitMissingError from None

    found = run("rev-parse", "--show-toplevel")
    if found.returncode and any(words in found.stderr for words in _NO_WORK_TREE):
        return None
    top = real_path(_output(found, folder).removesuffix("\n"))
    if not is_within(folder, top):
        return None
    return read_status(_output(run(*_STATUS, *flags), folder), top, folder)


def _output(result: subprocess.CompletedProcess[bytes], folder: str) -> str:
    if result.returncode == 0:
        return os.fsdecode(result.stdout)
    reason = " ".join(result.stderr[:4096].decode(errors="replace").split())
    raise InvalidRequestError(
        f"git cannot tell which files of {printable(folder)} belong to the project; mend that, "
        f"and try again. It says: {printable(reason)}"
    )
