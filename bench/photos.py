"""Trains on a folder of photographs with every default: on all by three seeds, and on 24."""

import argparse
import itertools
import json
import shutil
import statistics
import time
from pathlib import Path
from typing import Any

from _cluster import Cluster, local_cluster

SEEDS = (0, 1, 2)
FEW = 24


def train(cluster: Cluster, *options: str) -> tuple[dict[str, Any], float]:
    """Returns the report, and the seconds from the command until model.onnx has been fetched."""
    start = time.monotonic()
    job = cluster.muster("train", "--detach", *options).strip()
    cluster.muster("wait", job)
    cluster.muster("get", job, "--to", str(cluster.scratch / job))
    seconds = time.monotonic() - start
    (cluster.scratch / job / "model.onnx").stat()
    return json.loads((cluster.scratch / job / "report.json").read_text()), seconds


def copy_few(source: Path, target: Path) -> None:
    classes = [sorted(folder.iterdir()) for folder in sorted(source.iterdir()) if folder.is_dir()]
    for photo in itertools.islice(itertools.chain(*zip(*classes, strict=False)), FEW):
        (target / photo.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, target / photo.parent.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="has a subfolder of images for each class")
    parser.add_argument("--precision", default="auto", help="default: auto")
    arguments = parser.parse_args()
    shared = ("--precision", arguments.precision)

    with local_cluster("--nodes", "1", "--fake-gpus", "2") as cluster:
        copy_few(arguments.photos, cluster.scratch / "few")
        few = ("--data", str(cluster.scratch / "few"), *shared)
        times = [train(cluster, *few, "--gpus", "2")[1] for _ in range(3)]
        print(
            f"{FEW} images, from the command to model.onnx: {min(times):.1f} to {max(times):.1f} s"
        )

        print(f"{'seed':<6}{'accuracy':>12}{'time':>8}", flush=True)
        reports = []
        for seed in SEEDS:
            options = (
                "--data",
                str(arguments.photos.resolve()),
                "--gpus",
                "2",
                "--seed",
                str(seed),
            )
            report, seconds = train(cluster, *options, *shared)
            reports.append(report)
            print(f"{seed:<6}{report['accuracy']:>12.1%}{seconds:>6.0f} s", flush=True)
    print(f"{'mean':<6}{statistics.mean(report['accuracy'] for report in reports):>12.1%}")
    print("{model} on {ranks} ranks in {dtype}, for {epochs} epochs".format_map(reports[0]))


if __name__ == "__main__":
    main()
