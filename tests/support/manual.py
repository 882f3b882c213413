"""Takes the manual's pages apart, and types their commands as a reader would."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import REPOSITORY, TRAINING_DEADLINE_S, Client, Result

PAGES = sorted(
    str(path.relative_to(REPOSITORY))
    for pattern in ("*.md", "docs/*.md", "deploy/**/*.md", "examples/*/*.md")
    for path in REPOSITORY.glob(pattern)
)
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def read(page: str) -> str:
    return (REPOSITORY / page).read_text()


def section(page: str, heading: str) -> str:
    [text] = [part for part in read(page).split("\n## ") if part.startswith(f"{heading}\n")]
    return text


def prose(text: str) -> str:
    return FENCED.sub("", text)


def code_spans(text: str) -> list[str]:
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(text))]


def first_column(text: str) -> list[str]:
    """The code in the first cells of the text's tables."""
    return code_spans(" ".join(re.findall(r"(?m)^\| (.*?) \|", text)))


def anchors(text: str) -> set[str]:
    """Those that GitHub gives the headings."""
    made: set[str] = set()
    for heading in re.findall(r"(?m)^#+ (.*)", prose(text)):
        stem = anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while anchor in made:
            repeats += 1
            anchor = f"{stem}-{repeats}"
        made.add(anchor)
    return made


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def lines(self) -> list[str]:
        """With the continued ones joined."""
        return [line.strip() for line in self.text.replace("\\\n", "").splitlines() if line.strip()]


def blocks(text: str) -> Iterator[Block]:
    """The fenced blocks, and as shell each table's row that ends with a command, in their order."""
    pattern = re.compile(rf"{FENCED.pattern}|\| `(muster [^`]*)` \|$", FENCED.flags)
    for language, fenced, command in pattern.findall(text):
        yield Block("sh", command) if command else Block(language, fenced)


class Reader:
    """Types lines into one shell, whose folder and variables last from each to the next.

    A line is typed as the page has it, but for these:

    - ID is the job whose link was printed last.
    - /tmp is a folder of the test's.
    - A comment `# without a GPU: COMMAND` takes the line's place.
    """

    def __init__(self, client: Client, scratch: Path, **variables: str) -> None:
        self.tmp = scratch / "tmp"
        self.tmp.mkdir()
        self._client = client
        self._left_variables = scratch / "variables"
        self._variables = {"PWD": str(client.folder), **variables}
        self._job = "ID"
        self._typed: list[tuple[str, Result]] = []

    def type(self, line: str) -> Result:
        """Insists on success."""
        __tracebackhide__ = True
        line = line.rpartition("# without a GPU: ")[2]
        filled = re.sub(r"\bID\b", self._job, line).replace(" /tmp/", f" {self.tmp}/")
        script = f"{filled}\nenv -0 > {shlex.quote(str(self._left_variables))}"
        options = {"env": self._variables, "cwd": Path(self._variables["PWD"])}
        shell = self._client.spawn("bash", "-e", "-o", "pipefail", "-c", script, **options)
        result = shell.finish(timeout=TRAINING_DEADLINE_S)

        left = os.fsdecode(self._left_variables.read_bytes()).split("\0")[:-1]
        self._variables = dict(entry.split("=", 1) for entry in left)
        if link := re.search(r"Job (\d+) is at http", result.err):
            self._job = link[1]
        self._typed.append((line, result))
        return result

    def answers(self, beginning: str) -> list[Result]:
        """What came of each typed line that begins so."""
        return [result for line, result in self._typed if line.startswith(beginning)]

    def answer(self, beginning: str) -> Result:
        answers = self.answers(beginning)
        assert len(answers) == 1, f"{len(answers)} of the page's lines begin with {beginning!r}"
        return answers[0]
