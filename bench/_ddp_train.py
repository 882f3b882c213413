"""muster-train's models and recipe in plain PyTorch DDP, with checkpoint and resume, for torchrun.

Like muster-train, rank 0 says "Resumed after step N." once it has completed the step after N.
"""

import argparse
import math
import os
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

from _torch_models import make_model, read_idx

CHECKPOINT_SECONDS = 1


def join_group() -> tuple[int, int]:
    store, rank, size = next(dist.rendezvous("env://"))
    # torchrun's store outlives a restart. Without a prefix, a rank may read the address of its
    # peer's dead predecessor, and that restart fails.
    store = dist.PrefixStore(f"restart-{os.environ['TORCHELASTIC_RESTART_COUNT']}", store)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=size)
    return rank, size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--model", choices=("cnn", "mlp"), required=True)
    parser.add_argument("--batch", type=int, required=True, help="over all ranks")
    parser.add_argument("--epochs", type=int, required=True)
    arguments = parser.parse_args()

    images = read_idx(arguments.data / "train-images-idx3-ubyte")
    labels = read_idx(arguments.data / "train-labels-idx1-ubyte").long()
    rank, size = join_group()
    torch.manual_seed(0)
    model = make_model(arguments.model, images.shape[1], images.shape[2], int(labels.max()) + 1)
    optimizer = torch.optim.SGD(
        model.parameters(), lr=0, momentum=0.9, weight_decay=1e-4, nesterov=True
    )
    first_step = 0
    if arguments.checkpoint.exists():
        saved = torch.load(arguments.checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        first_step = saved["step"]
    parallel = nn.parallel.DistributedDataParallel(model)

    steps_per_epoch = math.ceil(len(images) / arguments.batch)
    steps = steps_per_epoch * arguments.epochs
    checkpoint_due = 0.0
    for step in range(first_step, steps):
        epoch, place = divmod(step, steps_per_epoch)
        if place == 0 or step == first_step:
            order = torch.randperm(len(images), generator=torch.Generator().manual_seed(epoch))
        mine = order[place * arguments.batch : (place + 1) * arguments.batch][rank::size]
        rise = min(1, (step + 1) / max(1, steps // 20))
        optimizer.param_groups[0]["lr"] = 0.05 * rise * (1 + math.cos(math.pi * step / steps)) / 2

        torch.manual_seed(step * size + rank)
        optimizer.zero_grad()
        # MNIST's usual mean and deviation, which spares each restart a pass over the images.
        batch = (images[mine].unsqueeze(1) / 255 - 0.1307) / 0.3081
        nn.functional.cross_entropy(parallel(batch), labels[mine]).backward()
        optimizer.step()

        if rank == 0 and step == first_step > 0:
            print(f"Resumed after step {step}.", flush=True)
        if rank == 0 and time.monotonic() >= checkpoint_due:
            partial = arguments.checkpoint.with_suffix(".partial")
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save({**state, "step": step + 1}, partial)
            partial.replace(arguments.checkpoint)
            checkpoint_due = time.monotonic() + CHECKPOINT_SECONDS
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
