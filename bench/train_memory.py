"""Measures a rank's peak memory over one epoch on made-up sets of several sizes."""

import argparse
import json
import os
import random
import sys
import tempfile
from pathlib import Path

from _photos import jpeg_of
from _ranks import started_ranks

RANKS = 2
# Images, classes, and pixels.
SETS = [
    (2242, 10, (256, 192)),
    (22_424, 10, (256, 192)),
    (22_424, 500, (256, 192)),
    (1500, 500, (4000, 3000)),
]
RECIPE = ("--model", "small", "--batch", "64", "--epochs", "1", "--device", "cpu")


def write_set(root: Path, images: int, classes: int, size: tuple[int, int]) -> None:
    """Its files are links to a few, so the trainer has none to score but those it trains on."""
    rng = random.Random(0)
    originals = [root.with_name(f"{root.name}-{number}.jpg") for number in range(10)]
    for number, original in enumerate(originals):
        original.write_bytes(jpeg_of(number, len(originals), size, rng))
    for number in range(images):
        folder = root / f"class-{number % classes}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.jpg").symlink_to(originals[number % classes % len(originals)])


def peak_megabytes(data: Path, cache: str) -> float:
    out = data.with_name("out")
    command = ("muster-train", "--data", data, "--out", out, "--cache", cache, *RECIPE)
    peaks = []
    with started_ranks(command, RANKS) as processes:
        for process in processes:
            assert process.stdout
            process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode != 0:
                sys.exit(f"a rank exited with {process.returncode}")
            peaks.append(usage.ru_maxrss * 1024 / 1e6)
    if json.loads((out / "report.json").read_text())["skipped"]:
        sys.exit("images were skipped")
    return max(peaks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", nargs="+", default=["8M"], help="of the node; default: 8M")
    caches = parser.parse_args().cache
    print(f"{'images':>8}{'classes':>9}{'pixels':>11}{'--cache':>9}{'peak of a rank':>16}")
    for images, classes, size in SETS:
        with tempfile.TemporaryDirectory(prefix="muster-bench.") as scratch:
            write_set(Path(scratch, "data"), images, classes, size)
            for cache in caches:
                peak = peak_megabytes(Path(scratch, "data"), cache)
                pixels = f"{size[0]}x{size[1]}"
                print(f"{images:>8,}{classes:>9}{pixels:>11}{cache:>9}{peak:>13.0f} MB", flush=True)


if __name__ == "__main__":
    main()
