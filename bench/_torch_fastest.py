"""One rank of muster-train's work in PyTorch, with every usual setting for speed.

Rank 0 prints muster-train's lines: one after the first step, and one after each epoch.
"""

import argparse
import itertools
import os
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from _torch_models import Normaliser, make_model, make_small, read_idx

RANK, RANKS = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
# torch.compile compiles in the first, and records its CUDA graphs in the next ones.
WARM_UP_STEPS = 5


class Digits:
    """The whole set stays on the device."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        folder, self._device, self._batch = arguments.data, arguments.device, arguments.batch
        self._images = read_idx(folder / "train-images-idx3-ubyte").unsqueeze(1).to(self._device)
        self._labels = read_idx(folder / "train-labels-idx1-ubyte").long().to(self._device)
        self.shape = tuple(self._images.shape[1:])
        self.classes = int(self._labels.max()) + 1
        self.steps = len(self._labels) // self._batch
        self.normalise = Normaliser([0.1307], [0.3081], self._device)

    def batches(self, epoch: int) -> Iterator[tuple[Any, Any]]:
        generator = torch.Generator(self._device).manual_seed(epoch)
        order = torch.randperm(len(self._labels), generator=generator, device=self._device)
        mine, share = order[: self.steps * self._batch][RANK::RANKS], self._batch // RANKS
        # One gather for the epoch leaves a step nothing to launch for its input.
        yield from zip(
            self._images[mine].split(share), self._labels[mine].split(share), strict=True
        )


class Photos:
    def __init__(self, arguments: argparse.Namespace) -> None:
        from _torch_photos import DEVIATION, MEAN, loader_of, tuned_photos

        self._device = arguments.device
        photos = tuned_photos(arguments.data, arguments.size)
        self.shape = (3, arguments.size, arguments.size)
        self.classes = len(photos.classes)
        self.steps = len(photos) // arguments.batch
        self.normalise = Normaliser(MEAN, DEVIATION, self._device)
        # One pass over all the epochs, so that the workers do not pause between them.
        order = []
        for epoch in range(arguments.epochs):
            shuffled = random.Random(epoch).sample(range(len(photos)), self.steps * arguments.batch)
            order += shuffled[RANK::RANKS]
        workers = max(1, len(os.sched_getaffinity(0)) // RANKS)
        share = arguments.batch // RANKS
        self._loader = loader_of(photos, order, share, workers, self._device, tuned=True)

    def batches(self, epoch: int) -> Iterator[tuple[Any, Any]]:
        if epoch == 1:
            self._batches = iter(self._loader)
        for batch in itertools.islice(self._batches, self.steps):
            images, labels = (part.to(self._device, non_blocking=True) for part in batch)
            yield images, labels


def model_for(name: str, data: Digits | Photos) -> Any:
    channels, height, width = data.shape
    if name == "small":
        return make_small(channels, height, data.classes)
    if name.startswith("resnet"):
        from torchvision import models

        return models.get_model(name, num_classes=data.classes)
    return make_model(name, height, width, data.classes)


def make_step(arguments: argparse.Namespace, data: Digits | Photos) -> Callable[[Any, Any], Any]:
    device, bfloat16 = arguments.device, arguments.precision == "bfloat16"
    model = model_for(arguments.model, data).to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(
        model.parameters(), 0.01, 0.9, weight_decay=1e-4, nesterov=True, fused=True
    )
    if RANKS > 1:
        model = torch.nn.parallel.DistributedDataParallel(
            model, gradient_as_bucket_view=True, broadcast_buffers=False
        )

    def loss_of(images: Any, labels: Any) -> Any:
        inputs = data.normalise(images)
        with torch.autocast(device, torch.bfloat16, enabled=bfloat16):
            return torch.nn.functional.cross_entropy(model(inputs), labels)

    forward = loss_of
    if arguments.compile == "trace-only":
        forward = torch.compile(loss_of, backend="eager", dynamic=False)
    elif arguments.compile:
        forward = torch.compile(loss_of, mode=arguments.compile, dynamic=False)

    def step(images: Any, labels: Any) -> Any:
        if arguments.compile == "reduce-overhead":
            torch.compiler.cudagraph_mark_step_begin()
        optimizer.zero_grad()
        loss = forward(images, labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def train(arguments: argparse.Namespace, data: Digits | Photos) -> None:
    def say(epoch: int, steps_done: int, loss: float, speed: str = "") -> None:
        steps = f"step {steps_done}/{data.steps * arguments.epochs}"
        if RANK == 0:
            print(f"epoch {epoch}/{arguments.epochs}  {steps}  loss {loss:.4f}{speed}", flush=True)

    step = make_step(arguments, data)
    # On made-up images, so that the loader does not get ahead meanwhile.
    share = arguments.batch // RANKS
    noise = torch.randint(256, (share, *data.shape), dtype=torch.uint8, device=arguments.device)
    noise = noise.contiguous(memory_format=torch.channels_last)
    for _ in range(WARM_UP_STEPS):
        step(noise, torch.randint(data.classes, (share,), device=arguments.device))

    steps_done, start = 0, 0.0
    for epoch in range(1, arguments.epochs + 1):
        for images, labels in data.batches(epoch):
            loss = step(images, labels)
            steps_done += 1
            if steps_done == 1:  # As in muster-train, the first is not timed.
                say(epoch, steps_done, loss.item())
                start = time.perf_counter()
        last_loss = loss.item()  # Waits for the device.
        rate = (steps_done - 1) * arguments.batch / (time.perf_counter() - start)
        say(epoch, steps_done, last_loss, f"  {rate:.1f} images/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    for name in ("model", "device", "precision"):
        parser.add_argument(f"--{name}", required=True)
    for name in ("batch", "epochs"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--size", type=int, help="for photos; without it, the data is MNIST")
    parser.add_argument("--compile", choices=("default", "reduce-overhead", "trace-only"))
    arguments = parser.parse_args()
    if arguments.batch % RANKS != 0:
        parser.error(f"{RANKS} ranks cannot share a batch of {arguments.batch} evenly")

    if arguments.device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")
    if RANKS > 1:
        dist.init_process_group("nccl" if arguments.device == "cuda" else "gloo")
    train(arguments, Photos(arguments) if arguments.size else Digits(arguments))
    if RANKS > 1:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
