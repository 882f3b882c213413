"""Measures how much of a training run's throughput is left when a rank is killed every minute.

A short run finds how many steps take about --seconds. `muster train` then takes that many steps
with two CPU ranks, in pairs of runs: one undisturbed, and one in which ranks 0 and 1 get SIGKILL in
turn. The first kill comes after half an interval, so that a run has on average one kill for each
interval that it lasts. Every other pair has the killed run first, which cancels a steady drift in
the machine's speed.

Throughput is the images of the planned steps over the wall time from the submission to the job's
end. Restarts and steps that had to be taken again add time, but no images. Both kinds of run write
checkpoints. The gap between the undisturbed runs shows how much of a difference is noise.

The status is 1 if the runs' models are not the same byte for byte, or a run had too few kills.
"""

import argparse
import hashlib
import json
import math
import subprocess
import sys
import time
from dataclasses import dataclass

from _cluster import Cluster, local_cluster
from _training import (
    BATCH,
    RANKS,
    add_training_options,
    describe,
    kill_rank,
    start_training,
    trainer_options,
    training_images,
    up_options,
)

CALIBRATION_STEPS = {"cnn": 200, "mlp": 2000}


@dataclass
class Result:
    disturbed: bool
    seconds: float
    kills: int
    attempts: int
    model_digest: str
    # The trainer's own figure, which leaves out all but the steps that counted.
    images_per_second: float


def train(cluster: Cluster, arguments: argparse.Namespace, steps: int, disturbed: bool) -> Result:
    epochs = math.ceil(steps / math.ceil(training_images(arguments.data) / BATCH))
    before = time.monotonic()
    job = start_training(cluster, *trainer_options(arguments, epochs), "--max-steps", str(steps))
    kills = 0
    with cluster.background("muster", "wait", job) as waiter:
        while waiter.returncode is None:
            due = before + (kills + 0.5) * arguments.interval
            try:
                waiter.communicate(timeout=max(due - time.monotonic(), 0.1) if disturbed else None)
            except subprocess.TimeoutExpired:
                kills += kill_rank(cluster, kills % RANKS) is not None
        seconds = time.monotonic() - before
    if waiter.returncode != 0:
        sys.exit(f"the training failed:\n{cluster.muster('why', job)}")

    outputs = cluster.scratch / f"outputs-{job}"
    cluster.muster("get", job, "--to", str(outputs))
    return Result(
        disturbed=disturbed,
        seconds=seconds,
        kills=kills,
        attempts=len(json.loads(cluster.muster("show", job, "--json"))["attempts"]),
        model_digest=hashlib.sha256((outputs / "model.safetensors").read_bytes()).hexdigest(),
        images_per_second=json.loads((outputs / "report.json").read_text())["images_per_second"],
    )


def images_in(steps: int, epoch_images: int) -> int:
    """An epoch's last batch may be short."""
    epochs, rest = divmod(steps, math.ceil(epoch_images / BATCH))
    return epochs * epoch_images + rest * BATCH


def report(results: list[Result], images: int) -> None:
    print(f"{'run':<13}{'kills':>6}{'attempts':>10}{'wall time':>12}{'images/s':>10}  model")
    for result in results:
        print(
            f"{'killed' if result.disturbed else 'undisturbed':<13}{result.kills:>6}"
            f"{result.attempts:>10}{result.seconds:>10.1f} s{images / result.seconds:>10,.0f}"
            f"  {result.model_digest[:12]}"
        )
    calm = [result.seconds for result in results if not result.disturbed]
    killed = [result.seconds for result in results if result.disturbed]
    pairs = ", ".join(f"{a / b:.1%}" for a, b in zip(calm, killed, strict=True))
    print(f"\nThroughput when killed: {sum(calm) / sum(killed):.1%} (by pair: {pairs})")
    if kills := sum(result.kills for result in results):
        print(
            f"One kill for every {sum(killed) / kills:.1f} s, "
            f"each costing {(sum(killed) - sum(calm)) / kills:.1f} s"
        )
    if len(calm) > 1:
        print(f"The undisturbed runs differ by up to {max(calm) / min(calm) - 1:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_training_options(parser)
    parser.add_argument(
        "--seconds", type=float, default=300, help="of an undisturbed run (default: %(default)s)"
    )
    parser.add_argument(
        "--interval", type=float, default=60, help="seconds between kills (default: %(default)s)"
    )
    parser.add_argument("--pairs", type=int, default=2, help="default: %(default)s")
    parser.add_argument(
        "--min-kills", type=int, default=4, help="in each killed run (default: %(default)s)"
    )
    arguments = parser.parse_args()
    if min(arguments.pairs, arguments.interval, arguments.min_kills) < 1:
        parser.error("--pairs, --interval and --min-kills must be at least 1")
    if arguments.seconds < arguments.min_kills * arguments.interval:
        parser.error("--seconds must be at least --min-kills times --interval")

    results: list[Result] = []
    with local_cluster(*up_options(arguments)) as cluster:
        trial = train(cluster, arguments, CALIBRATION_STEPS[arguments.model], disturbed=False)
        steps = math.ceil(arguments.seconds * trial.images_per_second / BATCH)
        for pair in range(arguments.pairs):
            for disturbed in (False, True) if pair % 2 == 0 else (True, False):
                print(f"Run {len(results) + 1} of {2 * arguments.pairs}", file=sys.stderr)
                results.append(train(cluster, arguments, steps, disturbed))

    images = images_in(steps, training_images(arguments.data))
    print(f"{describe(arguments)}: {steps:,} steps, {images:,} images")
    report(results, images)
    if len({result.model_digest for result in results}) > 1:
        sys.exit("the models differ")
    print("The models are the same, byte for byte")
    if any(result.disturbed and result.kills < arguments.min_kills for result in results):
        sys.exit(f"a run ended before {arguments.min_kills} kills; raise --seconds")


if __name__ == "__main__":
    main()
