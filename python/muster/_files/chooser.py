"""Walks the folders that are to travel, and decides on each thing in them."""

import os
import posixpath
import time
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from muster._files.credentials import (
    is_credential_file,
    is_credential_folder,
    is_daemons_folder,
    is_token_file,
)
from muster._files.git import GitMissingError, GitView, ask_git, nearest_repository
from muster._files.ignore import IgnoreRules
from muster._files.local_file import LocalFile, with_slash

# Past the limit, the top's walk goes on this long to find its largest parts.
_SIZING_UP_S = 0.7


class Limit(NamedTuple):
    size: int
    files: int


class Link(NamedTuple):
    file: LocalFile
    is_tracked: bool


@dataclass
class Choice:
    """What one folder has. Paths are those of the manifest."""

    files: list[LocalFile] = field(default_factory=list)
    links: deque[Link] = field(default_factory=deque)  # Apart from `files`.
    size: int = 0
    git: GitView | None = None
    lacks_git: bool = False
    # What was left out.
    ignored_folders: list[str] = field(default_factory=list)  # At the top.
    credentials: list[str] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)
    special_files: list[str] = field(default_factory=list)
    has_outputs: bool = False

    def fits(self, limit: Limit) -> bool:
        return self.size <= limit.size and len(self.files) + len(self.links) <= limit.files


@dataclass
class _Folder:
    file: LocalFile  # The path of the top is empty.
    git: GitView | None = None  # None: git has no say.
    holds_credentials: bool = False
    is_taken_back: bool = False  # It, or a folder above it.


class Chooser:
    """Unless it `is_code`, only credentials are left out, and git is not asked."""

    def __init__(
        self,
        top: str,
        *,
        is_code: bool,
        left_out_sources: Collection[str],
        left_out_paths: Collection[str] = (),
    ) -> None:
        self.is_code = is_code
        self._top = with_slash(top)
        self._left_out_sources = left_out_sources
        self._left_out_paths = left_out_paths
        self._own_rules = IgnoreRules()
        self._git_rules = IgnoreRules()  # For where git has no say.

    def choose(self, source: str, place: str, limit: Limit) -> Choice:
        """Chooses from a folder that goes to the path `place`, or is the top if that is empty.

        It stops soon after it has passed the limit.
        """
        choice = Choice()
        pending = deque([_Folder(LocalFile.at(source, place))])
        give_up = None
        while pending:
            folder = pending.popleft()
            names = self._enter(folder, choice, is_first=folder.file.path == place)
            sources, paths = with_slash(folder.file.source), with_slash(folder.file.path)
            for name in names:
                if self.is_code and name == ".git":
                    continue
                try:
                    file = LocalFile.at(sources + name, paths + name)
                except FileNotFoundError:
                    continue
                self._consider(file, folder, choice, pending)
                if not choice.fits(limit):
                    give_up = give_up or time.monotonic() + _SIZING_UP_S
                    if place or time.monotonic() > give_up:
                        return choice
        return choice

    def may_follow(self, link: Link, target: LocalFile) -> bool:
        """Whether a link may give way to its target, which has the link's path."""
        if target.source in self._left_out_sources or is_token_file(target.source):
            return False
        if (verdict := self._own_verdict(target)) is not None:
            return not verdict
        if not target.is_folder and is_credential_file(target.source):
            return False
        real = Path(target.source)
        if any(is_credential_folder(each.as_posix()) for each in (real, *real.parents)):
            return False
        if link.is_tracked or not target.is_folder:
            return True
        # To git a link is no folder, but whoever wrote `data/` meant it.
        return not self._git_rules.ignores(link.file.source, is_folder=True)

    def _enter(self, folder: _Folder, choice: Choice, *, is_first: bool) -> list[str]:
        """Learns the folder's rules, and returns the names in it."""
        source, path = folder.file.source, folder.file.path
        names = sorted(os.listdir(source))  # noqa: PTH208
        if is_daemons_folder(names):
            choice.tokens.append(path)
            return []
        if self.is_code and (is_first or ".git" in names):
            self._ask_git(folder, choice)
        if self.is_code and ".gitignore" in names:
            self._git_rules.read(Path(source, ".gitignore"), source)
        if ".musterignore" in names:
            self._own_rules.read(Path(source, ".musterignore"), self._top + path)
        if path and not folder.holds_credentials:
            choice.files.append(folder.file)
        return names

    def _ask_git(self, folder: _Folder, choice: Choice) -> None:
        source, is_top = folder.file.source, not folder.file.path
        try:
            folder.git = view = ask_git(source, heeds_variables=is_top)
        except GitMissingError:
            folder.git, choice.lacks_git = None, True
            top = nearest_repository(source) or source
            self._git_rules.read(Path(top, ".git/info/exclude"), top)
            if is_top:
                self._read_above(source, top, self._git_rules, ".gitignore")
                self._read_above(source, top, self._own_rules, ".musterignore")
            return
        if view and is_top:
            choice.git = replace(view)
            self._read_above(source, view.top, self._own_rules, ".musterignore")
        if view and choice.git:
            choice.git.is_dirty |= view.is_dirty

    @staticmethod
    def _read_above(source: str, top: str, rules: IgnoreRules, file_name: str) -> None:
        above = top
        for name in Path(source).relative_to(top).parts:
            rules.read(Path(above, file_name), above)
            above = posixpath.join(above, name)
            # Rules that leave out the whole folder are not meant for what it holds.
            if rules.ignores(above, is_folder=True):
                rules.clear()

    def _own_verdict(self, file: LocalFile) -> bool | None:
        """Whether a .musterignore leaves it out, if one names it."""
        if not self._own_rules:
            return None
        verdict = self._own_rules.ignores(self._top + file.path, is_folder=file.is_folder)
        return None if verdict and not self.is_code else verdict

    def _consider(
        self, file: LocalFile, parent: _Folder, choice: Choice, pending: deque[_Folder]
    ) -> None:
        """Adds a file to the choice, or a folder to `pending`, unless it is left out."""
        path, source, is_folder, git = file.path, file.source, file.is_folder, parent.git
        if path in self._left_out_paths or source in self._left_out_sources:
            return
        git_ignores = is_listed = git is not None and source in git.ignored
        # If an ignored folder has a tracked file, git lists the others one by one.
        if git is None or (is_listed and parent.is_taken_back):
            git_ignores = bool(self._git_rules.ignores(source, is_folder=is_folder))
        verdict = self._own_verdict(file)
        is_wanted = verdict is False
        if verdict or (git_ignores and not is_wanted):
            if is_folder and not parent.file.path and not _is_cache(path):
                choice.ignored_folders.append(f"{path}/")
            return
        if self.is_code and path == "outputs":
            choice.has_outputs = True
            return
        if is_folder:
            is_secret = not is_wanted and (parent.holds_credentials or is_credential_folder(source))
            # Git lists nothing within a folder that it ignores.
            is_taken_back = is_wanted or parent.is_taken_back
            pending.append(_Folder(file, None if is_listed else git, is_secret, is_taken_back))
            return
        is_tracked = git is not None and not is_listed and source not in git.untracked
        if file.is_special:
            choice.special_files.append(path)
        elif is_token_file(source):
            choice.tokens.append(path)
        elif not (is_tracked or is_wanted) and (
            parent.holds_credentials or is_credential_file(source)
        ):
            choice.credentials.append(path)
        elif file.link_target:
            choice.links.append(Link(file, is_tracked))
        else:
            choice.files.append(file)
            choice.size += file.size


def _is_cache(name: str) -> bool:
    return name == "__pycache__" or (name.startswith(".") and name.endswith("_cache"))
