"""What the benchmarks that kill a training run's ranks have in common."""

import argparse
import contextlib
import gzip
import os
import signal
import time
from pathlib import Path

from _cluster import Cluster

BATCH = 64
RANKS = 2
THREADS = "OMP_NUM_THREADS=1"
SAMPLE = Path(__file__).resolve().parents[1] / "examples/mnist"


def training_images(data: Path) -> int:
    for name, opener in (
        ("train-labels-idx1-ubyte", open),
        ("train-labels-idx1-ubyte.gz", gzip.open),
    ):
        with contextlib.suppress(FileNotFoundError), opener(data / name, "rb") as file:
            return int.from_bytes(file.read(8)[4:], "big")
    raise argparse.ArgumentTypeError(f"{data} lacks MNIST's four IDX files")


def data_folder(text: str) -> Path:
    training_images(Path(text))
    return Path(text).resolve()


def add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=data_folder,
        default=SAMPLE,
        metavar="DIR",
        help="holds the four IDX files, which every restart reads anew (default: examples/mnist, "
        "a tenth of MNIST)",
    )
    parser.add_argument("--model", choices=("cnn", "mlp"), default="cnn", help="default: cnn")
    parser.add_argument(
        "--nodes", type=int, choices=(1, 2), default=1, help="for Muster's two ranks (default: 1)"
    )


def up_options(arguments: argparse.Namespace) -> list[str]:
    return ["--nodes", str(arguments.nodes), "--fake-gpus", str(RANKS // arguments.nodes)]


def trainer_options(arguments: argparse.Namespace, epochs: int) -> list[str]:
    return [
        *("--data", str(arguments.data), "--model", arguments.model),
        *("--batch", str(BATCH), "--epochs", str(epochs)),
    ]


def describe(arguments: argparse.Namespace) -> str:
    return (
        f"{arguments.model} on {training_images(arguments.data):,} images, batch {BATCH}, {RANKS} "
        f"CPU ranks of one thread, with Muster's on {arguments.nodes} node(s)"
    )


def start_training(cluster: Cluster, *options: str) -> str:
    """Returns the job's id. A killed rank counts as the job's own failure, and takes a retry."""
    shape = ("--gpus", str(RANKS), "--env", THREADS, "--retries", "100")
    return cluster.muster("train", "--detach", *shape, *options).strip()


def kill_rank(cluster: Cluster, rank: int) -> float | None:
    """Returns the time.monotonic() of the SIGKILL, or None if the rank is not running.

    Only a process that works in the benchmark's own folder can be taken for the rank.
    """
    scratch = cluster.scratch.resolve()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            variables = (process / "environ").read_bytes().split(b"\0")
            # A job sees its folder at another path.
            is_job = any(v.startswith(f"MUSTER_TASK_DIR={scratch}/".encode()) for v in variables)
            if not is_job and not (process / "cwd").readlink().is_relative_to(scratch):
                continue
            if f"RANK={rank}".encode() in variables:
                now = time.monotonic()
                os.kill(int(process.name), signal.SIGKILL)
                return now
    return None
