"""Measures the trainer's loader beside torchvision's ImageFolder and DataLoader, on the same cores.

Each side has a worker for each core, and delivers random boxes of the photos, mirrored half of the
time, as normalised floats on the device. Muster runs whole epochs with its default settings.
torchvision does the same work in every epoch, so it is timed on a sample; its first epoch is that
rate plus the scan of the folder, and the start of its workers is left out. Tuned, it decodes at a
reduced scale, uses the v2 transforms on bytes, normalises whole batches on the device, and has a
malloc that keeps its memory. The files are in the page cache for both.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from _photos import LARGE, REAL_SIZED_SET, SMALL, find_photos, link_photos, make_photos
from _ranks import TUNED_MALLOC

HERE = Path(__file__).resolve().parent
KINDS = {"small": SMALL, "large": LARGE}
# The trainer's defaults, with one rank.
BATCH = {"cpu": 64, "cuda": 128}
WORKERS = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Rates:
    """In images a second."""

    first: float
    later: float
    images_timed: int


def output_of(*command: object, variables: Mapping[str, str] = {}) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(
        words, env={**os.environ, **variables}, check=False, stdout=subprocess.PIPE, text=True
    )
    if result.returncode != 0:
        sys.exit(f"`{' '.join(words)}` exited with {result.returncode}")
    return result.stdout


def time_muster(data: Path, size: int, arguments: argparse.Namespace) -> Rates:
    output = output_of(
        "muster-time-loader", data, size, WORKERS, arguments.epochs, arguments.device
    )
    epochs = [(int(row[0]), float(row[1])) for row in map(str.split, output.splitlines())]
    if [images for images, _ in epochs] != [arguments.images] * arguments.epochs:
        sys.exit(f"muster-time-loader did not report every image and epoch:\n{output}")
    first, *later = (seconds for _, seconds in epochs)
    images = arguments.images
    return Rates(images / first, images / statistics.mean(later), images)


def time_torchvision(data: Path, size: int, tuned: bool, arguments: argparse.Namespace) -> Rates:
    output = output_of(
        *(sys.executable, HERE / "_torch_loader.py", "--data", data, "--size", size),
        *("--device", arguments.device, "--batch", BATCH[arguments.device]),
        *("--workers", WORKERS, "--seconds", arguments.seconds, *(["--tuned"] if tuned else [])),
        variables=TUNED_MALLOC if tuned else {},
    )
    scan_seconds, sample, seconds = map(float, output.split())
    rate = sample / seconds
    return Rates(arguments.images / (scan_seconds + arguments.images / rate), rate, int(sample))


def compare(title: str, photos: Sequence[Path], data: Path, arguments: argparse.Namespace) -> None:
    photos = photos[: arguments.images]
    link_photos(photos, arguments.images, data)
    # Reading them also spares the first contender the disk.
    megabytes = statistics.mean(len(photo.read_bytes()) for photo in photos) / 1e6
    print(
        f"\n{title}: {arguments.images:,} links to {len(photos):,} distinct files, "
        f"of {megabytes:.2f} MB on average."
    )
    print(f"{'images a second':<28}{'torchvision':>12}{'tuned':>10}{'Muster':>10}   times each")
    for size in arguments.sizes:
        plain, tuned = (time_torchvision(data, size, tune, arguments) for tune in (False, True))
        ours = time_muster(data, size, arguments)
        print_row(f"{size} pixels, first epoch", plain.first, tuned.first, ours.first)
        print_row(f"{size} pixels, later epochs", plain.later, tuned.later, ours.later)
        samples = f"{plain.images_timed:>12,}{tuned.images_timed:>10,}{ours.images_timed:>10,}"
        print(f"{'  images timed in an epoch':<28}{samples}", flush=True)


def print_row(title: str, plain: float, tuned: float, ours: float) -> None:
    print(
        f"{title:<28}{plain:>12,.1f}{tuned:>10,.1f}{ours:>10,.1f}"
        f"{ours / plain:>9.2f}{ours / tuned:>9.2f}"
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    source = parser.add_mutually_exclusive_group().add_argument
    source("--photos", type=Path, metavar="DIR", help="real ones, in a subfolder for each class")
    source("--kinds", choices=KINDS, nargs="+", default=KINDS, help="made-up ones; default: both")
    add("--images", type=int, default=REAL_SIZED_SET, help="in an epoch; default: %(default)s")
    add("--distinct", type=int, default=200, help="made-up files; default: %(default)s")
    add("--sizes", type=int, nargs="+", default=(64, 224), help="in pixels; default: 64 224")
    add("--epochs", type=int, default=3, help="of Muster; default: %(default)s")
    add("--seconds", type=float, default=10, help="of torchvision's sample; default: %(default)s")
    add("--device", choices=BATCH, default="cpu", help="default: cpu")
    arguments = parser.parse_args()
    if min(arguments.images, arguments.distinct, arguments.epochs) < 2:
        parser.error("--images, --distinct and --epochs must be at least 2")
    if min(*arguments.sizes, arguments.seconds) <= 0:
        parser.error("--sizes and --seconds must be above 0")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if not shutil.which("muster-time-loader"):
        sys.exit("muster-time-loader is not on PATH; run this with `./dev bench loader`")
    print(
        f"{WORKERS} workers on as many cores, delivering to {arguments.device}. "
        "Muster runs whole epochs, and torchvision is timed on a sample."
    )
    with tempfile.TemporaryDirectory(prefix="muster-bench.") as folder:
        scratch = Path(folder)
        if arguments.photos:
            compare(str(arguments.photos), find_photos(arguments.photos), scratch, arguments)
            return
        for kind in dict.fromkeys(arguments.kinds):
            photos = make_photos(scratch / f"{kind}-files", arguments.distinct, KINDS[kind])
            title = "Made-up JPEG files of {}x{}".format(*KINDS[kind])
            compare(title, photos, scratch / kind, arguments)


if __name__ == "__main__":
    main()
