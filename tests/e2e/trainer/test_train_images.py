"""Image files as people have them: the model sees what Pillow shows."""

import io
import random
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps
from safetensors.numpy import save_file

from harness import assert_mentions
from training import QUICK, blots, predict, save, train, write_photos

SIDE = 10


@pytest.fixture
def seen(client, folder):
    """Gives the pixels that a model gets of each file, through an mlp that passes them on."""
    values = 3 * SIDE * SIDE
    identity = np.eye(values, dtype=np.float32)
    thirds = []
    # Its second layer has only 100 units, so it takes one model for each channel.
    for channel in range(3):
        weights = {
            "fc1.weight": identity,
            "fc2.weight": identity[100 * channel : 100 * channel + 100],
            "fc3.weight": np.eye(100, dtype=np.float32),
        }
        weights |= {f"fc{n}.bias": np.zeros(len(weights[f"fc{n}.weight"]), "f") for n in (1, 2, 3)}
        metadata = {"muster_model": "1", "model": "mlp", "shape": f"[3, {SIDE}, {SIDE}]"}
        metadata |= {"mean": "[0, 0, 0]", "deviation": "[1, 1, 1]"}
        metadata["classes"] = "[" + ", ".join(f'"{n}"' for n in range(100)) + "]"
        thirds.append(folder / f"channel-{channel}.safetensors")
        save_file(weights, thirds[-1], metadata)

    def pixels_of(paths):
        answers = [predict(client, model, *paths) for model in thirds]
        return {
            path: np.dstack([np.reshape(a[str(path)]["logits"], (SIDE, SIDE)) for a in answers])
            * 255
            for path in paths
        }

    return pixels_of


def as_pillow_shows(path):
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode == "I;16":
        image = Image.fromarray((np.array(image) // 257).astype(np.uint8))
    image = image.convert("RGBA")
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    return np.array(ImageOps.fit(image, (SIDE, SIDE), Image.Resampling.BILINEAR))


def assert_seen_as_shown(seen, paths, tolerance):
    for path, pixels in seen(paths).items():
        assert np.abs(pixels - as_pillow_shows(path)).max() <= tolerance, path.name


def bmp_of_runs(bits, runs):
    palette = random.Random(bits).randbytes(4 << bits)
    header = struct.pack("<IiiHHIIiiII", 40, SIDE, SIDE, 1, bits, 1 if bits == 8 else 2, *[0] * 5)
    start = 14 + len(header) + len(palette)
    return b"BM" + struct.pack("<III", start + len(runs), 0, start) + header + palette + runs


def test_every_kind_of_file_gives_its_true_pixels(seen, folder):
    image = blots(1, (SIDE, SIDE))
    clear = image.copy()
    clear.putalpha(blots(2, (SIDE, SIDE)).convert("L"))
    deep = Image.fromarray(np.array(image.convert("L")).astype(np.uint16) * 257)
    kinds = {
        "plain.jpg": (image, {}),
        "progressive.JPEG": (image, {"progressive": True}),
        "grey.jpg": (image.convert("L"), {}),
        "cmyk.jpg": (image.convert("CMYK"), {}),
        "long-header.jpg": (image, {"icc_profile": bytes(200_000)}),
        "plain.png": (image, {}),
        "alpha.PNG": (clear, {}),
        "grey-alpha.png": (clear.convert("LA"), {}),
        "palette.png": (image.quantize(13), {}),
        "palette-alpha.png": (image.quantize(13), {"transparency": 3}),
        "one-bit.png": (image.convert("1"), {}),
        "sixteen-bits.png": (deep, {}),
        "png-by-another-name.jpg": (image, {"format": "PNG"}),
        "plain.bmp": (image, {}),
        "palette.BMP": (image.quantize(200), {}),
        "one-bit.bmp": (image.convert("1"), {}),
        "four-bytes.bmp": (clear, {}),
        "lossy.webp": (image, {}),
        "alpha.WebP": (clear, {"lossless": True}),
        "animated.webp": (image, {"save_all": True, "append_images": [clear], "lossless": True}),
    }
    paths = [save(each, folder / name, **options) for name, (each, options) in kinds.items()]
    rows = {8: b"\6\7\0\4\1\2\3\4\0\0", 4: b"\6\x12\0\4\x34\x56\0\0"}
    for bits, row in rows.items():
        paths.append(folder / f"runs-of-{bits}.bmp")
        paths[-1].write_bytes(bmp_of_runs(bits, row * SIDE + b"\0\1"))

    assert_seen_as_shown(seen, paths, tolerance=1.01)


def test_every_exif_orientation_is_turned_upright(seen, folder):
    paths = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        for kind in ("jpg", "png", "webp"):
            paths.append(
                save(blots(3, (SIDE + 4, SIDE)), folder / f"{orientation}.{kind}", exif=exif)
            )

    assert_seen_as_shown(seen, paths, tolerance=1.01)


def test_large_images_are_scaled_as_pillow_scales_them(seen, folder):
    sizes = {"wide": (1200, 1000), "tall": (240, 336), "panorama": (3000, 100), "tiny": (3, 3)}
    paths = [
        save(blots(4, size), folder / f"{name}.{kind}", quality=98)
        for name, size in sizes.items()
        for kind in ("jpg", "png", "webp", "bmp")
    ]

    assert_seen_as_shown(seen, paths, tolerance=6)


def encoded(kind):
    file = io.BytesIO()
    Image.frombytes("RGB", (64, 64), random.Random(0).randbytes(3 * 64 * 64)).save(file, kind)
    return file.getvalue()


def png_that_claims(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    whole = encoded("PNG")
    return whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]


@pytest.mark.parametrize("nodes", ["a", "aab"])
def test_damaged_images_are_skipped_counted_and_named(client, folder, nodes):
    damaged = {
        "empty.jpg": (b"", "empty"),
        "page.jpg": (b"<html>404</html>", "not JPEG"),
        "pointer.png": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        "huge.png": (png_that_claims(60_000, 60_000), "60000x60000"),
    }
    for kind in ("JPEG", "PNG", "WEBP", "BMP"):
        whole = encoded(kind)
        damaged[f"half.{kind}"] = (whole[: len(whole) // 2], "cut short")
        damaged[f"start.{kind}"] = (whole[:20], "cut short")
    for split in ("train", "val"):
        write_photos(folder / "data" / split)
        for name, (content, _) in damaged.items():
            # A copy would be left out before its damage is met.
            own = content[:-1] if split == "val" and name.startswith("half") else content
            (folder / "data" / split / "red" / name).write_bytes(own)

    trained = train(client, "data", *QUICK, nodes=nodes)

    causes = {each["image"]: each["cause"] for each in trained.report["skipped"]}
    assert len(causes) == 2 * len(damaged)
    for split in ("train", "val"):
        for name, (_, cause) in damaged.items():
            assert cause in causes[f"{split}/red/{name}"]
    assert [each["support"] for each in trained.report["classes"]] == [8, 8, 8]
    assert_mentions(trained.log, "skipped train/red/empty.jpg", "skipped 24 images")


def test_no_mutation_of_a_file_ends_a_run(client, folder):
    rng = random.Random(0)
    write_photos(folder / "data")
    originals = [encoded(kind) for kind in ("JPEG", "PNG", "WEBP", "BMP")]
    originals.append(bmp_of_runs(4, b"\6\x12\0\4\x34\x56\0\0" * SIDE))
    for number in range(400):
        content = bytearray(originals[number % len(originals)])
        for _ in range(3):
            content[rng.randrange(min(len(content), rng.choice([40, 700, 9999])))] = rng.randrange(
                256
            )
        (folder / f"data/red/mutant-{number}.jpg").write_bytes(content)

    report = train(client, "data", *QUICK).report

    assert 100 < len(report["skipped"]) < 400


def test_predict_goes_on_past_a_bad_image_and_names_it(client, folder):
    trained = train(client, write_photos(folder / "data"), *QUICK, "--epochs", 10)
    new = write_photos(folder / "new", each=6)
    (new / "bad.jpg").write_text("text")

    result = client.spawn("muster-train", "predict", "--model", trained.folder, "new").finish()

    rows = [line.split() for line in result.out.splitlines()]
    assert len(rows) == 18
    assert all(path.startswith(f"new/{name}/") for _, name, path in rows)
    assert_mentions(result.err, "skipped new/bad.jpg")
    for words, cause in [(["new/bad.jpg"], "none"), (["absent"], "absent"), ([], "at least one")]:
        command = ("muster-train", "predict", "--model", trained.folder, *words)
        assert_mentions(client.spawn(*command).finish(2).err, cause)
