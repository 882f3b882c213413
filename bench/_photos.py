"""Made-up photographs, for the benchmarks that need many of them."""

import colorsys
import io
import random

from PIL import Image, ImageChops


def jpeg_of(label: int, classes: int, size: tuple[int, int], rng: random.Random) -> bytes:
    """Blots in its class's hue, with grain enough to take the bytes of a real photograph."""
    hue = tuple(int(255 * part) for part in colorsys.hsv_to_rgb(label / classes, 0.8, 0.8))
    blots = Image.frombytes("RGB", (8, 6), rng.randbytes(8 * 6 * 3)).resize(size)
    half = (size[0] // 2, size[1] // 2)
    grain = Image.frombytes("L", half, rng.randbytes(half[0] * half[1])).resize(size)
    image = ImageChops.blend(Image.new("RGB", size, hue), blots, 0.3)
    file = io.BytesIO()
    ImageChops.blend(image, grain.convert("RGB"), 0.2).save(file, "JPEG", quality=90)
    return file.getvalue()
