"""Makes folders of images, and runs muster-train on them without a cluster."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageChops
from safetensors.numpy import load_file

from harness import REPOSITORY, TRAINING_DEADLINE_S, free_port

MNIST = REPOSITORY / "examples/mnist"
COLOURS = {"blue": (30, 60, 220), "green": (30, 200, 60), "red": (220, 40, 30)}
# A run that is over in a moment.
QUICK = ("--model", "mlp", "--size", 16, "--lr", 0.005, "--epochs", 2)


def blots(seed, size=(40, 32)):
    """A smooth image, in which no two corners are alike."""
    return Image.frombytes("RGB", (4, 4), random.Random(seed).randbytes(48)).resize(size)


def photo(colour, seed, size=(40, 32)):
    return ImageChops.blend(Image.new("RGB", size, colour), blots(seed, size), 0.4)


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def write_photos(root, each=8, classes=COLOURS, size=(40, 32)):
    for name, colour in classes.items():
        for number in range(each):
            save(photo(colour, f"{root.name}/{name}/{number}", size), root / name / f"{number}.png")
    return root


@dataclass
class Trained:
    folder: Path
    log: str

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    @property
    def weights(self):
        return load_file(self.folder / "model.safetensors")

    @property
    def model_bytes(self):
        return (self.folder / "model.safetensors").read_bytes()


def spawn_ranks(client, command, nodes, env=None):
    """Starts a rank for each letter of `nodes`, which names its node."""
    shared = {"OMP_NUM_THREADS": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    shared |= {"WORLD_SIZE": str(len(nodes)), **(env or {})}
    return [
        client.spawn(*command, env=shared | {"RANK": str(rank), "NODE_RANK": node})
        for rank, node in enumerate(nodes)
    ]


def train(client, data, *options, out="out", nodes="a", env=None):
    command = ("muster-train", "--data", data, "--out", out, "--device", "cpu", *options)
    results = [
        rank.finish(timeout=TRAINING_DEADLINE_S)
        for rank in spawn_ranks(client, command, nodes, env)
    ]
    return Trained(client.folder / out, results[0].out)


def refusal(client, data, *options, env=None, status=2):
    """What a run that fails says."""
    command = ("muster-train", "--data", data, "--out", "refused", "--device", "cpu", *options)
    return spawn_ranks(client, command, "a", env)[0].finish(status).err


def predict(client, model, *images):
    """The answers, by the images' paths."""
    command = ("muster-train", "predict", "--model", model, "--json", *images)
    answers = json.loads(client.spawn(*command, env={"OMP_NUM_THREADS": "1"}).finish().out)
    return {answer["image"]: answer for answer in answers}


def largest_difference(one, other):
    assert one.keys() == other.keys()
    return max(float(abs(one[name] - other[name]).max()) for name in one)
