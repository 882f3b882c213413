"""Times torchvision's ImageFolder and DataLoader on a sample, for the loader's benchmark.

It prints the seconds of the folder's scan, and then the sample's images and seconds.
"""

import argparse
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from _torch_models import Normaliser
from _torch_photos import DEVIATION, MEAN, loader_of, plain_photos, tuned_photos


def seconds_of_pass(loader: Any, device: str, finish: Callable[[Any], Any]) -> float:
    start = time.perf_counter()
    for images, labels in loader:
        finish(images.to(device, non_blocking=True))
        labels.to(device, non_blocking=True)
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--device", required=True)
    for name in ("size", "batch", "workers"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True, help="about how long to time it")
    parser.add_argument("--tuned", action="store_true")
    arguments = parser.parse_args()
    device = arguments.device
    torch.set_num_threads(1)  # The workers have the cores.
    finish: Callable[[Any], Any] = (
        Normaliser(MEAN, DEVIATION, device) if arguments.tuned else lambda images: images
    )

    start = time.perf_counter()
    photos = (tuned_photos if arguments.tuned else plain_photos)(arguments.data, arguments.size)
    scan_seconds = time.perf_counter() - start

    order = random.Random(0).sample(range(len(photos)), len(photos))
    # In a sample of whole waves, a batch for each worker, no worker is idle at the end.
    wave = arguments.batch * arguments.workers
    sample = order[:wave]
    loader = loader_of(photos, sample, arguments.batch, arguments.workers, device, arguments.tuned)
    # The first pass starts the workers and the device, and is never the one that counts.
    seconds = seconds_of_pass(loader, device, finish)
    while True:
        waves = max(2, int(len(sample) / wave * arguments.seconds / seconds) + 1)
        sample[:] = order[: waves * wave]
        seconds = seconds_of_pass(loader, device, finish)
        if seconds >= arguments.seconds / 2 or len(sample) == len(order):
            break
    print(scan_seconds, len(sample), seconds)


if __name__ == "__main__":
    main()
