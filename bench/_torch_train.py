"""One rank of muster-train's work in PyTorch's DistributedDataParallel, for the benchmark.

Rank 0 says "step 1/" after the first step, and at the end prints the images a second.
"""

import argparse
import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from _torch_models import make_model, read_idx


def digit_batches(folder: Path, batch: int, device: str) -> Iterator[tuple[Any, Any]]:
    """Slices of one tensor, which is much quicker than a DataLoader."""
    images = read_idx(folder / "train-images-idx3-ubyte").unsqueeze(1)
    labels = read_idx(folder / "train-labels-idx1-ubyte").long()
    for epoch in itertools.count():
        order = torch.randperm(len(images), generator=torch.Generator().manual_seed(epoch))
        for whole in order[: len(order) // batch * batch].split(batch):
            mine = whole[dist.get_rank() :: dist.get_world_size()]
            yield (images[mine].to(device) / 255 - 0.1307) / 0.3081, labels[mine].to(device)


def photo_batches(folder: Path, batch: int, device: str, workers: int) -> Iterator[tuple[Any, Any]]:
    from _torch_photos import plain_photos

    photos = plain_photos(folder, 224)
    loader = torch.utils.data.DataLoader(
        photos,
        batch // dist.get_world_size(),
        sampler=torch.utils.data.DistributedSampler(photos),
        num_workers=workers,
        pin_memory=device == "cuda",
    )
    for images, labels in loader:
        yield images.to(device, non_blocking=True), labels.to(device, non_blocking=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    for name in ("model", "device", "precision"):
        parser.add_argument(f"--{name}", required=True)
    for name in ("batch", "max-steps", "workers"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--tuned", action="store_true", help="use the settings that Muster uses")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    device, tuned = arguments.device, arguments.tuned
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if device == "cuda" else "gloo")
    if arguments.model.startswith("resnet"):
        from torchvision import models

        classes = len(list((arguments.data / "train").iterdir()))
        model = models.get_model(arguments.model, num_classes=classes)
        batches = photo_batches(arguments.data, arguments.batch, device, arguments.workers)
    else:
        model = make_model(arguments.model, 28, 28, 10)
        batches = digit_batches(arguments.data, arguments.batch, device)
    layout = torch.channels_last if tuned else torch.contiguous_format
    model.to(device, memory_format=layout)
    parallel = torch.nn.parallel.DistributedDataParallel(
        model, gradient_as_bucket_view=tuned, broadcast_buffers=not tuned
    )
    optimizer = torch.optim.SGD(
        model.parameters(), 0.01, 0.9, weight_decay=1e-4, nesterov=True, fused=tuned or None
    )

    start = time.perf_counter()
    for step, (images, labels) in enumerate(itertools.islice(batches, arguments.max_steps), 1):
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=arguments.precision == "bfloat16"):
            logits = parallel(images.contiguous(memory_format=layout))
            loss = torch.nn.functional.cross_entropy(logits, labels)
        loss.backward()
        optimizer.step()
        if step == 1:  # As in muster-train, the first is not timed.
            line = f"step {step}/{arguments.max_steps}  loss {loss.item():.4f}"
            if dist.get_rank() == 0:
                print(line, flush=True)
            start = time.perf_counter()
    loss.item()  # Waits for the device.
    if dist.get_rank() == 0:
        timed_images = (arguments.max_steps - 1) * arguments.batch
        print(timed_images / (time.perf_counter() - start))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
