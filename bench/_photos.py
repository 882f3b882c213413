"""Made-up photographs, and large sets of links to a few, for the benchmarks that need many."""

import colorsys
import io
import itertools
import os
import random
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLASSES = 5
# As in ImageNet, and as from a camera. The files take about 57 KB and 3.4 MB.
SMALL, LARGE = (500, 375), (4000, 3000)
REAL_SIZED_SET = 22_424


def jpeg_of(label: int, classes: int, size: tuple[int, int], rng: random.Random) -> bytes:
    """Blots in its class's hue, with grain enough to take the bytes of a real photograph."""
    from PIL import Image, ImageChops  # The benchmarks on MNIST run without Pillow.

    hue = tuple(int(255 * part) for part in colorsys.hsv_to_rgb(label / classes, 0.8, 0.8))
    blots = Image.frombytes("RGB", (8, 6), rng.randbytes(8 * 6 * 3)).resize(size)
    half = (size[0] // 2, size[1] // 2)
    grain = Image.frombytes("L", half, rng.randbytes(half[0] * half[1])).resize(size)
    image = ImageChops.blend(Image.new("RGB", size, hue), blots, 0.3)
    file = io.BytesIO()
    ImageChops.blend(image, grain.convert("RGB"), 0.2).save(file, "JPEG", quality=90)
    return file.getvalue()


def make_photos(folder: Path, count: int = 200, size: tuple[int, int] = SMALL) -> list[Path]:
    def make(number: int) -> Path:
        path = folder / str(number % CLASSES) / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(jpeg_of(number % CLASSES, CLASSES, size, random.Random(number)))
        return path

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(make, range(count)))


def find_photos(source: Path) -> list[Path]:
    """The classes take turns, so that even the first few are of several."""
    folders = sorted(path for path in source.resolve().glob("*") if path.is_dir())
    classes = [sorted(folder.glob("*.[jJ][pP]*[gG]")) for folder in folders]
    photos = [photo for row in itertools.zip_longest(*classes) for photo in row if photo]
    if not photos:
        sys.exit(f"{source} has no subfolders of JPEG files")
    return photos


def link_photos(photos: Sequence[Path], count: int, folder: Path) -> None:
    """Repeats them until `train` has `count`. One in `val` keeps Muster from holding any out."""
    for number, photo in enumerate(itertools.islice(itertools.cycle(photos), count)):
        place = folder / "train" / photo.parent.name
        place.mkdir(parents=True, exist_ok=True)
        (place / f"{number}.jpg").symlink_to(photo)
    # A copy of a training image would not count.
    (place := folder / "val" / photos[0].parent.name).mkdir(parents=True, exist_ok=True)
    (place / "other.jpg").write_bytes(photos[0].read_bytes() + b"\0")
