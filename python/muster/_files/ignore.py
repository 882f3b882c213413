"""What .gitignore and .musterignore files leave out."""

import codecs
import re
from pathlib import Path

from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

from muster._errors import InvalidRequestError

# pathspec's patterns match all that is below a match too, so `!logs` would take back logs/a.tmp,
# which git does not do. Paths and patterns therefore get a last part that no real name can be.
_FILE, _FOLDER, _EITHER = "/\0f", "/\0d", "/\0?"
_LINE = re.compile(r"(!?)((?:\\.|[^\\])*?)(/?) *")
# pathspec lacks these.
_CLASSES = {
    "[:alnum:]": "A-Za-z0-9",
    "[:alpha:]": "A-Za-z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:space:]": " \t-\r",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9A-Fa-f",
}


class IgnoreRules:
    """The rules for a folder: its own, and in a git repository those from the top down to it."""

    def __init__(self, folder: Path) -> None:
        repositories = (path for path in (folder, *folder.parents) if (path / ".git").exists())
        self._top = next(repositories, folder)
        # By the path of their folder from the top, which ends in "/" unless it is empty.
        self._patterns: dict[str, _Patterns] = {}
        self._prefix = ""
        self._read("", ".git/info/exclude")
        for name in folder.relative_to(self._top).parts:
            # A folder that its repository ignores whole is no part of that repository.
            if self.ignores(name, is_folder=True):
                self._patterns.clear()
            self.enter(name)
            self._prefix += f"{name}/"

    def enter(self, folder: str) -> None:
        """Reads a folder's ignore files. Call it before asking about what the folder holds."""
        self._read(f"{self._prefix}{folder}/")

    def ignores(self, path: str, *, is_folder: bool) -> bool:
        whole = self._prefix + path
        end = len(whole)
        while end >= 0:  # The nearest folder with an opinion decides.
            end = whole.rfind("/", 0, end)
            if patterns := self._patterns.get(whole[: end + 1]):
                verdict = patterns.ignores(whole[end + 1 :] + (_FOLDER if is_folder else _FILE))
                if verdict is not None:
                    return verdict
        return False

    def _read(self, folder: str, *first: str) -> None:
        names = (*first, ".gitignore", ".musterignore")
        lines = [line for name in names for line in _read_lines(self._top / folder / name)]
        if translated := [pattern for line in lines if (pattern := _translate(line))]:
            self._patterns[folder] = _Patterns(translated)


class _Patterns:
    """One folder's patterns as one expression, in which the last comes first, since it wins."""

    def __init__(self, patterns: list[tuple[str, bool]]) -> None:
        expressions, self._verdicts = zip(*reversed(patterns), strict=True)
        self._any = re.compile("|".join(f"({each})" for each in expressions), re.DOTALL)

    def ignores(self, path: str) -> bool | None:
        match = self._any.match(path)
        return self._verdicts[match.lastindex - 1] if match and match.lastindex else None


def _translate(line: str) -> tuple[str, bool] | None:
    """Returns a regular expression, and whether it ignores or takes back."""
    parts = _LINE.fullmatch(line)
    if not parts or not parts[2] or line.startswith("#"):
        return None
    negated, glob, folders_only = parts.groups()
    glob = "/" + glob.removeprefix("/") if "/" in glob else "/**/" + glob
    if glob.endswith("/**"):
        glob += "/*"  # All that is inside, and not the folder itself.
    for name, members in _CLASSES.items():
        glob = glob.replace(name, members)
    try:
        pattern = GitIgnoreBasicPattern(glob + (_FOLDER if folders_only else _EITHER))
    except (ValueError, re.error):
        return None  # For git, too, a malformed pattern matches nothing.
    return (pattern.regex.pattern, not negated) if pattern.regex else None


def _read_lines(path: Path) -> list[str]:
    if not path.is_file():
        return []
    content = path.read_bytes()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InvalidRequestError(
            f"{path} is saved as UTF-16, which git does not read either; save it as UTF-8"
        )
    if b"\r" in content and b"\n" not in content:
        raise InvalidRequestError(
            f"{path} has lines that end in CR alone, which git does not read either; "
            "save it with LF line ends"
        )
    text = content.removeprefix(codecs.BOM_UTF8).decode(errors="surrogateescape")
    return [line.removesuffix("\r") for line in text.split("\n")]
