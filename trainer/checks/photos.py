"""A small folder of made-up photos, whose classes a model tells apart by their colour."""

import io
import random
import struct
from pathlib import Path

from .machine import has_module

COLOURS = {"red": (150, 40, 40), "green": (40, 150, 40), "blue": (40, 40, 150)}
PHOTOS_OF_A_CLASS = 40
# A row of this many pixels needs no padding in a BMP file.
WIDTH, HEIGHT = 96, 72


def write_photos(folder: Path) -> str:
    """Returns their format: JPEG, or without Pillow BMP."""
    kind = "JPEG" if has_module("PIL") else "BMP"
    rng = random.Random(0)
    for name, colour in COLOURS.items():
        (folder / name).mkdir(parents=True)
        for number in range(PHOTOS_OF_A_CLASS):
            content = bmp_of(colour, rng)
            path = folder / name / f"{number}.{kind.lower()}"
            path.write_bytes(as_jpeg(content) if kind == "JPEG" else content)
    return kind


def bmp_of(colour: tuple[int, int, int], rng: random.Random) -> bytes:
    pixels = bytearray(rng.randbytes(3 * WIDTH * HEIGHT))
    for channel, level in enumerate(reversed(colour)):
        darkest = level + rng.randint(-30, 30)
        noisy = bytes(darkest + noise // 4 for noise in range(256))
        pixels[channel::3] = pixels[channel::3].translate(noisy)
    info = struct.pack("<IiiHH24x", 40, WIDTH, HEIGHT, 1, 24)
    start = 14 + len(info)
    return struct.pack("<2sI4xI", b"BM", start + len(pixels), start) + info + pixels


def as_jpeg(bmp: bytes) -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.open(io.BytesIO(bmp)).save(file, "JPEG", quality=90)
    return file.getvalue()
