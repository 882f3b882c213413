"""A script that knows nothing of Muster, and checkpoints for ever. It notes what it does.

Each checkpoint is several files whose every block holds its number, so a torn or mixed one shows.
"""

import argparse
import json
import os
import random
import shutil
import time
from pathlib import Path

BLOCK_BYTES = 1 << 16
NAMES = ("model.pt", "optimizer.pt", "scheduler.pt", "progress.json")
STYLES = ("in-place", "renamed-files", "new-folders", "renamed-folders")


def note(ledger: Path, **event: object) -> None:
    with ledger.open("a") as lines:
        lines.write(json.dumps({"time": time.time(), **event}) + "\n")


def load(folder: Path, blocks: int) -> int | None:
    """Returns the checkpoint's number, 0 if there is none, and None if it is not whole."""
    if not any((folder / name).exists() for name in NAMES):
        return 0 if folder == Path() else None
    numbers = set()
    for name in NAMES:
        if not (path := folder / name).exists() or path.stat().st_size != blocks * BLOCK_BYTES:
            return None
        with path.open("rb") as file:
            while block := file.read(BLOCK_BYTES):
                numbers.add(int.from_bytes(block[:8], "little"))
    return numbers.pop() if len(numbers) == 1 else None


def save(number: int, arguments: argparse.Namespace) -> None:
    style = arguments.style
    folder = Path({"new-folders": f"step-{number}", "renamed-folders": "draft"}.get(style, "."))
    folder.mkdir(exist_ok=True)
    for name in NAMES:
        path = folder / (f"{name}.tmp" if style == "renamed-files" else name)
        block = bytearray(number.to_bytes(8, "little") + random.randbytes(BLOCK_BYTES - 8))
        with path.open("wb") as file:
            for place in range(arguments.blocks):
                # Equal chunks would be stored only once.
                block[8:16] = place.to_bytes(8, "little")
                file.write(block)
                if arguments.dawdle and place % 4 == 0:
                    time.sleep(random.uniform(0, arguments.dawdle))
        path.replace(folder / name)
    if style == "renamed-folders":
        folder.rename(f"step-{number}")
    shutil.rmtree(f"step-{number - 2}", ignore_errors=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ledger", type=Path)
    parser.add_argument("style", choices=STYLES)
    parser.add_argument("blocks", type=int, help="in each file")
    parser.add_argument("pause", type=float, help="between checkpoints, in seconds")
    parser.add_argument("dawdle", type=float, help="the longest pause within a file, in seconds")
    arguments = parser.parse_args()
    newest = max(Path().glob("step-*"), key=lambda path: int(path.name[5:]), default=Path())
    number = load(newest, arguments.blocks)
    note(arguments.ledger, started=number, pid=os.getpid())
    if number is None:
        return
    while True:
        time.sleep(arguments.pause)
        number += 1
        note(arguments.ledger, writing=number)
        save(number, arguments)
        note(arguments.ledger, finished=number)


if __name__ == "__main__":
    main()
