"""An ordinary DistributedDataParallel script: fits a small network to made-up data.

It runs under any launcher that sets PyTorch's env:// variables, such as torchrun.
"""

import os

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

EPOCHS = 5
FEATURES = 16
SAMPLES = 2048


def choose_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    return device


def main() -> None:
    device = choose_device()
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", init_method="env://")
    rank, world_size = dist.get_rank(), dist.get_world_size()

    # Every rank makes the same data, and the sampler gives each its share.
    torch.manual_seed(0)
    inputs = torch.randn(SAMPLES, FEATURES)
    targets = inputs @ torch.randn(FEATURES, 1)
    dataset = TensorDataset(inputs, targets)
    sampler = DistributedSampler(dataset)
    batches = DataLoader(dataset, batch_size=64, sampler=sampler)

    network = nn.Sequential(nn.Linear(FEATURES, 32), nn.ReLU(), nn.Linear(32, 1)).to(device)
    model = DistributedDataParallel(network)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02)

    for epoch in range(1, EPOCHS + 1):
        sampler.set_epoch(epoch)
        for x, y in batches:
            optimizer.zero_grad()
            loss = nn.functional.mse_loss(model(x.to(device)), y.to(device))
            loss.backward()
            optimizer.step()
        if rank == 0:
            print(f"epoch {epoch}: loss {loss.item():.4f}")

    # Over all the data, so that ranks whose weights agree print the same number.
    with torch.no_grad():
        loss = nn.functional.mse_loss(network(inputs.to(device)), targets.to(device))
    # No rank leaves while another still exchanges gradients with it.
    dist.barrier()
    dist.destroy_process_group()
    print(f"rank {rank} of {world_size}: final loss {loss.item():.6f}")


if __name__ == "__main__":
    main()
