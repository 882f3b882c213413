"""Trains the CNN on MNIST across two ranks on the CPU, and prints its accuracy and speed."""

import argparse
import json
import time
from pathlib import Path

from _cluster import Cluster, local_cluster


def train(cluster: Cluster, data: Path, epochs: int, seed: int | None) -> str:
    """Returns a row of the table. The wall time runs from the submission to the job's end."""
    options = ["--data", str(data), "--model", "cnn", "--gpus", "2", "--epochs", str(epochs)]
    if seed is not None:
        options += ["--seed", str(seed)]
    before = time.monotonic()
    job = cluster.muster("train", "--detach", *options).strip()
    cluster.muster("logs", job, "-f", show_progress=True)
    cluster.muster("wait", job)
    wall = time.monotonic() - before

    outputs = cluster.scratch / f"outputs-{job}"
    cluster.muster("get", job, "--to", str(outputs))
    report = json.loads((outputs / "report.json").read_text())
    return (
        f"{'default' if seed is None else seed:<8}{report['accuracy']:>10.2%}"
        f"{report['images_per_second']:>10,.0f}{wall:>9.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR", help="holds the four IDX files")
    parser.add_argument("--epochs", type=int, default=5, help="default: %(default)s")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[None], help="one run each (default: the trainer's)"
    )
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder; name the one with MNIST's four IDX files")

    data = arguments.data.resolve()
    with local_cluster("--nodes", "2", "--fake-gpus", "1") as cluster:
        rows = [train(cluster, data, arguments.epochs, seed) for seed in arguments.seeds]
    print(f"{'seed':<8}{'accuracy':>10}{'images/s':>10}{'wall time':>11}", *rows, sep="\n")


if __name__ == "__main__":
    main()
