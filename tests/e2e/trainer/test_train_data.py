"""IDX files as people have them, good and bad."""

import gzip
import json
import random
import struct

import pytest

from harness import assert_mentions

IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


def idx(*sizes, values=None, kind=8):
    header = bytes([0, 0, kind, len(sizes)]) + struct.pack(f">{len(sizes)}I", *sizes)
    if values is None:
        values = random.Random(0).randbytes(sizes[0] * sizes[1] * sizes[2])
    return header + bytes(values)


GOOD = {
    IMAGES: idx(12, 8, 8),
    LABELS: idx(12, values=[0, 1, 2] * 4),
    "t10k-images-idx3-ubyte": idx(3, 8, 8),
    "t10k-labels-idx1-ubyte": idx(3, values=[0, 1, 1]),
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def test_every_usual_spelling_and_packing_gives_the_same_model(client, folder):
    forms = {
        "plain": GOOD,
        "gzipped": {f"{name}.gz": gzip.compress(data) for name, data in GOOD.items()},
        "dotted": {name.replace("-idx", ".idx"): data for name, data in GOOD.items()},
        "unpacked-by-a-browser": {f"{name.upper()}.GZ": data for name, data in GOOD.items()},
        "torchvision": {f"MNIST/raw/{name}": data for name, data in GOOD.items()},
        "from-a-mac": GOOD | {f"._{name}": b"resource fork" for name in GOOD},
    }
    models = set()
    for form, files in forms.items():
        write(folder / form, files)
        options = ("--data", form, "--out", "out", "--epochs", 1, "--device", "cpu")
        result = client.spawn("muster-train", *options, env={"OMP_NUM_THREADS": "1"}).finish()
        models.add((folder / "out/model.safetensors").read_bytes())
    assert len(models) == 1
    # Class 2 has no held-out image.
    assert_mentions(result.out, "Warning", "without a held-out image: 2")
    assert json.loads((folder / "out/report.json").read_text())["classes"][2]["recall"] == 0


def test_class_that_is_never_predicted_has_scores_and_a_warning(client, folder):
    # Equal images get one answer, so one of their two classes gets none.
    held_out = {
        "t10k-images-idx3-ubyte": idx(2, 8, 8, values=[7] * 128),
        "t10k-labels-idx1-ubyte": idx(2, values=[0, 1]),
    }
    write(folder / "data", GOOD | held_out)
    options = ("--data", "data", "--out", "out", "--epochs", 1, "--device", "cpu")

    result = client.spawn("muster-train", *options, env={"OMP_NUM_THREADS": "1"}).finish()

    report = json.loads((folder / "out/report.json").read_text())
    never = [n for n in range(3) if not any(row[n] for row in report["confusion"])]
    assert_mentions(result.out, "Warning", f"never predicted: {never[0]}, {never[1]}")
    for n in never:
        assert report["classes"][n]["precision"] == report["classes"][n]["f1"] == 0


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        (IMAGES, None, ["has no"]),
        (IMAGES, b"", ["empty"]),
        (IMAGES, b"<html>404</html>", ["not an IDX file"]),
        (IMAGES, GOOD[IMAGES][:10], ["cut short", "header"]),
        (IMAGES, GOOD[IMAGES][:-70], ["cut short", "12", "10"]),
        (IMAGES, GOOD[IMAGES] + b"x", ["goes on"]),
        (IMAGES, gzip.compress(GOOD[IMAGES])[:-20], ["gzip", "cut short"]),
        (IMAGES, gzip.compress(GOOD[IMAGES])[:-8] + bytes(8), ["gzip", "damaged"]),
        (IMAGES, idx(12, 8, 8, kind=13), ["type 13"]),
        (IMAGES, GOOD[LABELS], ["swapped"]),
        (IMAGES, idx(2**32 - 1, 2**32 - 1, 28, values=[]), ["limit"]),
        (IMAGES, idx(0, 8, 8), ["nothing"]),
        (LABELS, idx(11, values=[0] * 11), ["12 images", "11 labels"]),
        ("t10k-images-idx3-ubyte", idx(3, 9, 8), ["9x8", "8x8"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_bad_file_is_named_with_the_cause_and_nothing_is_submitted(
    cluster, folder, name, content, words
):
    files = GOOD | {name: content}
    write(folder / "data", {path: data for path, data in files.items() if data is not None})
    before = cluster.job_ids("--all", "--limit", 1)
    assert_mentions(cluster.cli("train", "--data", "data", status=2).err, name, *words)
    assert cluster.job_ids("--all", "--limit", 1) == before


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--model", "cnm"], ["--model", "cnm", "mlp, cnn"]),
        (["--epochs", "0"], ["--epochs", "from 1"]),
        (["--epoch", "3"], ["did you mean --epochs"]),
        (["--budget", "10"], ["--budget", "10m"]),
        (["--cache", "lots"], ["--cache", "512M"]),
        (["--freeze"], ["--freeze", "--pretrained"]),
        (["--pretrained", "--model", "small"], ["small", "resnet18"]),
        (["--pretrained", "--init", "file"], ["give one"]),
    ],
)
def test_a_bad_option_is_refused_without_a_cluster(client, options, words):
    assert_mentions(client.cli("train", "--data", "data", *options, status=2).err, *words)
