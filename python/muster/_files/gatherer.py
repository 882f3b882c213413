"""Puts one selection together from a folder and from what its links lead to."""

import os
import posixpath
from pathlib import Path

from muster._display.console import list_some
from muster._files.chooser import Choice, Chooser, Limit, Link
from muster._files.local_file import LocalFile, is_within, real_path

# Every node has its own.
_SYSTEM_FOLDERS = (
    *("/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/sbin", "/sys"),
    *("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/cuda"),
)


class Gatherer:
    def __init__(self, chooser: Chooser, top: str, limit: Limit) -> None:
        self._chooser = chooser
        self._limit = limit
        self.all = chooser.choose(top, "", limit)
        self.places = {top: "."}  # By the folder's own path.
        self.too_large: list[str] = []
        self._copied: list[str] = []
        self._not_followed: list[str] = []

    def add(self, source: str, place: str, most: Limit) -> bool:
        """Returns false, and adds nothing, if the folder does not fit."""
        whole = self.all
        most = Limit(
            min(most.size, self._limit.size - whole.size),
            min(most.files, self._limit.files - len(whole.files) - len(whole.links)),
        )
        choice = self._chooser.choose(source, place, most)
        if not choice.fits(most):
            return False
        self.places[source] = place
        _merge(choice, whole)
        return True

    def settle_links(self) -> None:
        """Makes each link a file, a folder, or a link that works on a node."""
        links = self.all.links
        while links and (self._chooser.is_code or not self.too_large):
            link = links.popleft()  # Following it may bring more.
            if text := self._follow(link):
                self.all.files.append(link.file._replace(link_target=text))

    def place_of(self, source: str) -> str | None:
        """The path that it has in the selection, if it lies in one of its folders."""
        folder = source
        while folder not in self.places:
            folder, below = posixpath.dirname(folder), folder
            if folder == below:
                return None
        return posixpath.normpath(f"{self.places[folder]}/{source[len(folder) :]}")

    def notes(self) -> list[str]:
        whole = self.all
        lists = [
            ("Left out of the snapshot by .gitignore or .musterignore: {}", whole.ignored_folders),
            (
                "Left out, since such files hold credentials: {}. Give a job their variables with "
                "secret_file=, or send one all the same with a line !NAME in .musterignore.",
                whole.credentials,
            ),
            ("Left out, since a cluster's tokens or a backup never travel: {}", whole.tokens),
            ("Skipped, since a socket, pipe or device cannot be sent: {}", whole.special_files),
            ("Sent with what they lead to, which is outside the folder: {}", self._copied),
            (
                "Sent as links, since what they lead to is too large for a snapshot: {}. Unless "
                "the nodes have those paths, pass them with input=.",
                self.too_large,
            ),
            (
                "Sent as links, without what they lead to: {}. A line !NAME in .musterignore "
                "sends that too.",
                self._not_followed,
            ),
        ]
        notes = [text.format(list_some(paths)) for text, paths in lists if paths]
        if whole.has_outputs:
            notes.append(
                "Left out of the snapshot: outputs, which starts empty for the job's own results. "
                'To read it, pass input={"previous": "./outputs"}'
            )
        if whole.lacks_git:
            notes.append(
                "git is not installed, so the snapshot goes by the ignore files alone, and lacks "
                "any tracked file that they name."
            )
        return notes

    def _follow(self, link: Link) -> str | None:
        """Returns the text that the link travels with, or None if its target took its place."""
        file, is_code = link.file, self._chooser.is_code
        if not os.path.exists(file.source):  # noqa: PTH110
            return file.link_target  # It dangles here too.
        target = LocalFile.at(real_path(file.source), file.path)
        place = self.place_of(target.source)
        if place and (is_code or not target.is_regular):
            return self._text_within(file, place)
        text = file.link_target if posixpath.isabs(file.link_target) else target.source
        if target.is_special or _is_systems(file, target):
            return text
        if is_within(file.source, target.source) or not self._chooser.may_follow(link, target):
            self._not_followed.append(file.path)
            return text
        if not self._copy(target):
            self.too_large.append(file.path)
            return text
        if is_code:
            self._copied.append(file.path)
        return None

    def _text_within(self, link: LocalFile, place: str) -> str:
        """Its own text, if that leads to the same place on a node."""
        folder, text = posixpath.dirname(link.path), link.link_target
        on_node = posixpath.normpath(posixpath.join(folder, text))
        here = posixpath.normpath(posixpath.join(posixpath.dirname(link.source), text))
        if self.place_of(here) == on_node:
            return text
        return posixpath.relpath(f"/{place}", f"/{folder}")

    def _copy(self, target: LocalFile) -> bool:
        if target.is_folder:
            return self.add(target.source, target.path, self._limit)
        if self.all.size + target.size > self._limit.size:
            return False
        self.all.size += target.size
        self.all.files.append(target)
        return True


def _is_systems(link: LocalFile, target: LocalFile) -> bool:
    if any(is_within(target.source, folder) for folder in _SYSTEM_FOLDERS):
        return True
    # A virtual environment needs its link to Python.
    return (Path(link.source).parent.parent / "pyvenv.cfg").exists()


def _merge(part: Choice, whole: Choice) -> None:
    whole.files += part.files
    whole.links += part.links
    whole.credentials += part.credentials
    whole.tokens += part.tokens
    whole.special_files += part.special_files
    whole.size += part.size
