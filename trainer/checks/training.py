"""Checks that training runs as a job: `muster train`, and an ordinary PyTorch DDP script."""

import json
import re
import sys
from collections.abc import Callable
from typing import Any

from .cluster import Cluster
from .machine import CHECKOUT, MNIST
from .photos import write_photos
from .step import expect

LEAST_ACCURACY = 0.9
# The targets of examples/ddp/train.py have a variance of over 10.
HIGHEST_DDP_LOSS = 1


def gpus_of_a_job(cluster: Cluster) -> int:
    return min(cluster.step.machine.ranks, len(cluster.node()["gpus"]))


def check_results(cluster: Cluster, job: int) -> str:
    """Of a `muster train` job, which must have learnt, on the device and on every rank."""
    cluster.finish(job)
    folder = cluster.step.scratch / f"results-{job}"
    cluster.muster("get", job, "--to", folder)
    expect((folder / "model.onnx").exists(), "it left no model.onnx")
    report: dict[str, Any] = json.loads((folder / "report.json").read_text())
    finding = "{model} reached {accuracy:.1%} with {ranks} rank(s) on {device}".format_map(report)
    expect(report["device"] == cluster.step.machine.device, f"wrong device: {finding}")
    expect(report["ranks"] == gpus_of_a_job(cluster), f"wrong number of ranks: {finding}")
    expect(not report["skipped"], f"it skipped images: {report['skipped'][:3]}")
    expect(report["accuracy"] >= LEAST_ACCURACY, f"{finding}, under {LEAST_ACCURACY:.0%}")
    return finding


def train(cluster: Cluster, *options: object) -> str:
    # A retry could hide a crash.
    with cluster.job("train", "--gpus", gpus_of_a_job(cluster), "--retries", 0, *options) as job:
        return check_results(cluster, job)


def check_mnist(cluster: Cluster) -> str:
    brief = () if cluster.step.machine.has_gpus else ("--epochs", 1)
    return train(cluster, "--data", MNIST, *brief)


def check_photos(cluster: Cluster) -> str:
    folder = cluster.step.scratch / "photos"
    kind = write_photos(folder)
    brief = () if cluster.step.machine.has_gpus else ("--epochs", 10, "--size", 24)
    finding = f"{train(cluster, '--data', folder, *brief)}, from {kind} files"
    return finding if kind == "JPEG" else f"{finding}; JPEG was skipped, since Pillow is missing"


def check_ddp_script(cluster: Cluster) -> str:
    ranks = gpus_of_a_job(cluster)
    log = cluster.output_of(
        *("--gpus", ranks, "--ddp", "--code", CHECKOUT / "examples/ddp"),
        *("--env", "NCCL_DEBUG=VERSION", "--", sys.executable, "train.py"),
    )
    losses = re.findall(rf"rank \d+ of {ranks}: final loss (\S+)", log)
    expect(len(losses) == ranks and len(set(losses)) == 1, f"the ranks' losses are {losses}")
    expect(float(losses[0]) < HIGHEST_DDP_LOSS, f"it learnt little: the loss is {losses[0]}")
    # The script takes the CPU without a word if it finds no GPU.
    nccl = re.search(r"NCCL version \S+", log)
    expect(nccl or not cluster.step.machine.has_gpus, "it did not use NCCL")
    return f"{ranks} rank(s) ended with a loss of {losses[0]}, over {nccl[0] if nccl else 'Gloo'}"


CHECKS: dict[str, Callable[[Cluster], str]] = {
    "`muster train` learns MNIST": check_mnist,
    "`muster train` learns photos": check_photos,
    "a Python DDP script runs as a job": check_ddp_script,
}
