"""Makes, measures and deletes the files of a benchmark."""

import os
import subprocess
from pathlib import Path

MIB = 1 << 20
FILES_IN_A_FOLDER = 2243


def write_files(root: Path, count: int, total_bytes: int) -> None:
    """Random bytes, so that no two are alike and none can be compressed."""
    size, larger = divmod(total_bytes, count)
    for number in range(count):
        folder = root / f"class-{number // FILES_IN_A_FOLDER}"
        if number % FILES_IN_A_FOLDER == 0:
            folder.mkdir(parents=True)
        (folder / f"img_{number}.jpg").write_bytes(os.urandom(size + (number < larger)))


def write_large_file(path: Path, mebibytes: int) -> Path:
    """Random too, and flushed, so that no later step pays for it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for _ in range(mebibytes):
            file.write(os.urandom(MIB))
        os.fsync(file.fileno())
    return path


def disk_bytes(root: Path) -> int:
    """In whole blocks, as `du` counts."""
    return sum(path.lstat().st_blocks * 512 for path in root.rglob("*"))


def delete_files(*roots: Path) -> None:
    """Side by side, since on a disk mounted with `discard` each deletion waits a millisecond."""
    # Another process does it, so that the benchmark's own stays small.
    for root in roots:
        subprocess.run(["chmod", "-R", "u+w", root], check=True)
        script = 'find "$0" -type f -print0 | xargs -0 -r -n 500 -P 64 rm'
        subprocess.run(["sh", "-c", script, root], check=True)
