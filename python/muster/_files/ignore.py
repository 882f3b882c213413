"""What .gitignore and .musterignore files leave out."""

import codecs
import functools
import re
from pathlib import Path

from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

from muster._errors import InvalidRequestError
from muster._files.local_file import with_slash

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
    """Rules in git's syntax, which go by absolute paths."""

    def __init__(self) -> None:
        # By the path of their folder, which ends in "/".
        self._patterns: dict[str, _Patterns] = {}

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def read(self, file: Path, folder: str) -> None:
        """Adds the file's rules, if it exists, after those that the folder has."""
        if lines := _read_lines(file):
            folder = with_slash(folder)
            earlier = self._patterns[folder].lines if folder in self._patterns else []
            self._patterns[folder] = _Patterns(earlier + lines)

    def clear(self) -> None:
        self._patterns.clear()

    def ignores(self, path: str, *, is_folder: bool) -> bool | None:
        """None if no rule names it. It judges the path itself, and not the folders above it."""
        end = len(path)
        while (end := path.rfind("/", 0, end)) >= 0:  # The nearest folder with an opinion decides.
            if patterns := self._patterns.get(path[: end + 1]):
                verdict = patterns.ignores(path[end + 1 :] + (_FOLDER if is_folder else _FILE))
                if verdict is not None:
                    return verdict
        return None


class _Patterns:
    """One folder's patterns. They are compiled late, since git mostly answers in their place."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines

    def ignores(self, path: str) -> bool | None:
        expression, verdicts = self._compiled
        match = expression.match(path)
        return verdicts[match.lastindex - 1] if match and match.lastindex else None

    @functools.cached_property
    def _compiled(self) -> tuple[re.Pattern[str], list[bool]]:
        """One expression, in which the last pattern comes first, since it wins."""
        patterns = [pattern for line in reversed(self.lines) if (pattern := _translate(line))]
        expression = re.compile("|".join(f"({each})" for each, _ in patterns), re.DOTALL)
        return expression, [verdict for _, verdict in patterns]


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
