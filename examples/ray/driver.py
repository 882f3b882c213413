"""An ordinary Ray driver: estimates pi with one task for each GPU, or for each CPU without GPUs."""

import random
import socket

import ray  # type: ignore[import-not-found]

POINTS = 200_000


def sample(seed: int) -> tuple[str, int]:
    """Returns where it ran, and how many of its random points lie in the unit circle."""
    draw = random.Random(seed).random
    inside = sum(draw() ** 2 + draw() ** 2 < 1 for _ in range(POINTS))
    return f"{socket.gethostname()} with GPUs {ray.get_gpu_ids()}", inside


def main() -> None:
    ray.init()
    resources = ray.cluster_resources()
    cpus, gpus = int(resources["CPU"]), int(resources.get("GPU", 0))
    print(f"{len(ray.nodes())} nodes, {cpus} CPUs, {gpus} GPUs")

    task = ray.remote(sample).options(num_gpus=1 if gpus else 0, scheduling_strategy="SPREAD")
    results = ray.get([task.remote(seed) for seed in range(gpus or cpus)])
    for place, _ in results:
        print(f"a task ran on {place}")
    print(f"pi is about {4 * sum(inside for _, inside in results) / (POINTS * len(results)):.2f}")


if __name__ == "__main__":
    main()
