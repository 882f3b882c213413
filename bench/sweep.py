"""Runs the same trials on MNIST as a full search and with early stopping, and compares the two."""

import argparse
import json
import math
import re
import sys
import time
from dataclasses import dataclass
from typing import Any

from _cluster import Cluster, local_cluster
from _training import THREADS, data_folder, training_images

# Trials are judged at equal steps, so all have one batch size.
BATCH = 512
# Three decades, from far too timid to unstable, and the first weights and order of images.
SPACE = {
    "lr": {"min": 0.001, "max": 1, "log": True},
    "seed": {"min": 0, "max": 9999, "integer": True},
}
FACTOR = 3
CONCURRENT = 2
ALLOWED_POINTS = 0.3


@dataclass(frozen=True)
class Search:
    params: list[dict[str, Any]]
    best_accuracy: float
    best_lr: float
    steps: int
    stopped: int
    failed: int
    seconds: float


def steps_executed(cluster: Cluster, trial: int) -> int:
    """With those taken between a verdict and the stop, which the trainer's last line counts."""
    log = cluster.muster("logs", str(trial))
    return max(map(int, re.findall(r"\bstep (\d+)", log)), default=0)


def search(cluster: Cluster, arguments: argparse.Namespace, early_stopping: bool) -> Search:
    epoch = math.ceil(training_images(arguments.data) / BATCH)
    trainer = f"--model mlp --batch {BATCH} --epochs {arguments.epochs} --lr {{lr}} --seed {{seed}}"
    keys = {
        "command": ["muster-train", "--data", "mnist", "--out", "outputs", *trainer.split()],
        "input": {"mnist": "data:mnist"},
        "maximize": "accuracy",
        "parameters": SPACE,
        "seed": arguments.seed,
        "max_trials": arguments.trials,
        "max_concurrent": CONCURRENT,
    }
    if early_stopping:
        last = epoch * arguments.epochs
        keys["early_stopping"] = {"min_steps": epoch, "factor": FACTOR, "max_steps": last}
    file = cluster.scratch / "sweep.yaml"
    file.write_text(json.dumps(keys))

    before = time.monotonic()
    sweep = cluster.muster("sweep", str(file), "--env", THREADS).strip()
    cluster.muster("wait", sweep)
    seconds = time.monotonic() - before

    print(cluster.muster("compare", sweep, "--columns", "lr,seed,accuracy"), file=sys.stderr)
    progress = json.loads(cluster.muster("show", sweep, "--json"))["elements"]
    trials = json.loads(cluster.muster("jobs", "--array", sweep, "--limit", "0", "--json"))
    params = {trial["id"]: trial["spec"]["params"] for trial in trials}
    return Search(
        params=list(params.values()),
        best_accuracy=progress["best_value"],
        best_lr=float(params[progress["best_id"]]["lr"]),
        steps=sum(steps_executed(cluster, trial) for trial in params),
        stopped=progress["stopped_early"],
        failed=progress["failed"],
        seconds=seconds,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=data_folder, metavar="DATA_DIR", help="the four IDX files")
    parser.add_argument("--seed", type=int, default=0, help="draws the trials (default: 0)")
    parser.add_argument("--trials", type=int, default=24, help="default: %(default)s")
    parser.add_argument("--epochs", type=int, default=12, help="default: %(default)s")
    arguments = parser.parse_args()
    if min(arguments.trials, arguments.epochs) < 2:
        parser.error("--trials and --epochs must be at least 2")

    with local_cluster("--nodes", "1", "--cpus", str(CONCURRENT)) as cluster:
        cluster.muster("data", "add", "mnist", str(arguments.data))
        full, early = (search(cluster, arguments, stopping) for stopping in (False, True))
    if full.params != early.params:
        sys.exit("the two sweeps drew different trials")

    print(
        f"{arguments.trials} trials of mlp from seed {arguments.seed}, {CONCURRENT} at once, each "
        f"for up to {arguments.epochs} epochs of {training_images(arguments.data):,} images\n"
        f"{'':<16}{'best':>8}{'its lr':>9}{'steps':>9}{'stopped':>9}{'failed':>8}{'wall time':>11}"
    )
    for name, found in (("full search", full), ("early stopping", early)):
        print(
            f"{name:<16}{found.best_accuracy:>8.2%}{found.best_lr:>9.3g}{found.steps:>9,}"
            f"{found.stopped:>9}{found.failed:>8}{found.seconds:>9.0f} s"
        )
    points = round(100 * (full.best_accuracy - early.best_accuracy), 6)
    met = points <= ALLOWED_POINTS and 3 * early.steps <= full.steps
    print(
        f"Early stopping is {points:.2f} points behind, with {early.steps / full.steps:.1%} of the "
        f"steps. The target of {ALLOWED_POINTS} points and a third is {'met' if met else 'missed'}."
    )


if __name__ == "__main__":
    main()
