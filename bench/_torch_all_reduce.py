"""What muster-time-all-reduce does, with PyTorch's Gloo or NCCL."""

import os
import statistics
import sys
import time

import torch
import torch.distributed as dist


def median_seconds(device: str, size: int) -> float:
    values = torch.zeros(size // 4, device=device)
    times = []
    for _ in range(2000 if size < 2**20 else 60):
        start = time.perf_counter()
        dist.all_reduce(values)
        if values.is_cuda:
            values[0].item()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    device, *sizes = sys.argv[1:]
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if device == "cuda" else "gloo")
    for size in sizes:
        seconds = median_seconds(device, int(size))
        if dist.get_rank() == 0:
            print(seconds)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
