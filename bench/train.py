"""Measures the trainer beside PyTorch, in turns.

On the CPU, both take the same few steps in DistributedDataParallel's manner, and decode every photo
that they read. On a GPU, or with --fastest, Muster runs whole epochs at its default settings beside
tuned eager PyTorch and torch.compile; _fastest.py has the method.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import _fastest
from _cluster import local_cluster
from _photos import find_photos, link_photos, make_photos
from _ranks import TUNED_MALLOC, free_port, run_ranks, started_ranks
from _training import SAMPLE, data_folder

HERE = Path(__file__).resolve().parent
FIRST_STEP = "step 1/"
PARTS = ("all-reduce", "mlp", "cnn", "resnet", "launch")
FASTEST_PARTS = ("all-reduce", *_fastest.WORK, "launch")


@dataclass(frozen=True)
class Work:
    title: str
    model: str
    batch_of_a_rank: int
    steps: int
    precision: str = "float32"


WORK = [
    Work("mlp", "mlp", 64, 1500),
    Work("cnn", "cnn", 64, 100),
    Work("resnet18 from JPEG files", "resnet18", 32, 8),
    Work("the same in bfloat16", "resnet18", 32, 8, "bfloat16"),
]


def seconds_until_first_step(process: subprocess.Popen[str], start: float) -> float:
    assert process.stdout
    if not any(FIRST_STEP in line for line in process.stdout):
        sys.exit(f"{process.args!r} ended without a step")
    seconds = time.monotonic() - start
    process.communicate()
    return seconds


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments, self.scratch = arguments, scratch
        self.ranks, self.device = arguments.ranks, arguments.device

    def in_turns(self, *contenders: Callable[[], float]) -> list[float]:
        rounds = [[measure() for measure in contenders] for _ in range(self.arguments.rounds)]
        return [statistics.median(samples) for samples in zip(*rounds, strict=True)]

    def options(self, work: Work) -> list[str]:
        batch, data, workers = work.batch_of_a_rank * self.ranks, self.arguments.data, 0
        if work.model.startswith("resnet"):
            data, workers = self.scratch / "photos", 1
            if not data.exists():
                source = self.arguments.photos
                photos = find_photos(source) if source else make_photos(self.scratch / "made-up")
                # One epoch is the whole run, so that no scoring falls in it.
                link_photos(photos, batch * work.steps, data)
        return [
            *("--data", str(data), "--model", work.model, "--device", self.device),
            *("--precision", work.precision, "--batch", str(batch)),
            *("--max-steps", str(work.steps), "--workers", str(workers)),
        ]

    def muster_train(self, work: Work) -> list[object]:
        out = ("--out", self.scratch / "out", "--lr", 0.01, "--epochs", 1000, "--cache", 0)
        size = ["--size", "224"] if work.model.startswith("resnet") else []
        return ["muster-train", *self.options(work), *out, *size]

    def muster_speed(self, work: Work) -> float:
        run_ranks(self.muster_train(work), self.ranks)
        report = json.loads((self.scratch / "out/report.json").read_text())
        self.shares = report["time_shares"]
        return float(report["images_per_second"])

    def pytorch_speed(self, work: Work, tuned: bool) -> float:
        command = [sys.executable, HERE / "_torch_train.py", *self.options(work)]
        command += ["--tuned"] if tuned else []
        return float(run_ranks(command, self.ranks, TUNED_MALLOC if tuned else {}).split()[-1])

    def print_speeds(self, works: list[Work]) -> None:
        print(f"{'images a second':<28}{'PyTorch':>10}{'tuned':>10}{'Muster':>10}   times each")
        for work in works:
            plain, tuned, ours = self.in_turns(
                partial(self.pytorch_speed, work, tuned=False),
                partial(self.pytorch_speed, work, tuned=True),
                partial(self.muster_speed, work),
            )
            shares = ", ".join(f"{part:.0%} {name}" for name, part in self.shares.items())
            print(
                f"{work.title:<28}{plain:>10,.0f}{tuned:>10,.0f}{ours:>10,.0f}"
                f"{ours / plain:>7.2f}{ours / tuned:>6.2f}   Muster: {shares}",
                flush=True,
            )

    def print_all_reduces(self) -> None:
        def seconds(size: int, *program: object) -> float:
            return float(run_ranks([*program, self.device, size], self.ranks).split()[-1])

        print(f"{'all-reduce, in µs':<28}{'PyTorch':>10}{'Muster':>10}   times faster")
        for title, size in (("4 KiB", 4 << 10), ("1 MiB", 1 << 20), ("25 MiB", 25 << 20)):
            theirs, ours = self.in_turns(
                partial(seconds, size, sys.executable, HERE / "_torch_all_reduce.py"),
                partial(seconds, size, "muster-time-all-reduce"),
            )
            print(f"{title:<28}{theirs * 1e6:>10,.1f}{ours * 1e6:>10,.1f}{theirs / ours:>7.1f}")

    def print_launches(self) -> None:
        work = Work("", "cnn", 64, 4)
        launcher = ("-m", "torch.distributed.run", "--nproc-per-node", self.ranks)

        def time_program(*command: object, ranks: int = 1) -> float:
            start = time.monotonic()
            with started_ranks(command, ranks) as processes:
                return seconds_until_first_step(processes[0], start)

        def torchrun() -> float:
            script = (HERE / "_torch_train.py", *self.options(work))
            return time_program(sys.executable, *launcher, "--master-port", free_port(), *script)

        contenders: dict[str, Callable[[], float]] = {
            "torchrun": torchrun,
            "muster-train's ranks": partial(
                time_program, *self.muster_train(work), ranks=self.ranks
            ),
        }
        times = dict(zip(contenders, self.in_turns(*contenders.values()), strict=True))
        if shutil.which("muster"):
            times["muster train, as a job"] = self.time_job(work)
        print(f"{'launch to the first step':<28}{'seconds':>10}   times faster")
        for title, seconds in times.items():
            print(f"{title:<28}{seconds:>10.2f}{times['torchrun'] / seconds:>7.1f}")

    def time_job(self, work: Work) -> float:
        gpus = ("--fake-gpus", str(self.ranks)) if self.device == "cpu" else ()
        line = ("muster", "train", "--gpus", str(self.ranks), "--env", "OMP_NUM_THREADS=1")
        with local_cluster("--nodes", "1", *gpus) as cluster:

            def once() -> float:
                start = time.monotonic()
                with cluster.background(*line, *self.options(work)) as process:
                    return seconds_until_first_step(process, start)

            return self.in_turns(once)[0]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=data_folder, default=SAMPLE, help="MNIST's IDX files; default: the sample"
    )
    parser.add_argument(
        "--photos", type=Path, help="a subfolder of JPEG files a class; default: made-up ones"
    )
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="default: cpu")
    parser.add_argument("--ranks", type=int, help="default: 2 on the CPU, 1 on GPUs")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument(
        "--only", choices=dict.fromkeys((*PARTS, *FASTEST_PARTS)), nargs="+", help="default: all"
    )
    parser.add_argument("--fastest", action="store_true", help="use the GPU's method on the CPU")
    parser.add_argument(
        "--tiny", action="store_true", help="with that method, only show that it works"
    )
    arguments = parser.parse_args()
    if arguments.ranks is None:
        arguments.ranks = 2 if arguments.device == "cpu" else 1
    if min(arguments.ranks, arguments.rounds) < 1:
        parser.error("--ranks and --rounds must be at least 1")
    arguments.fastest |= arguments.device == "cuda"
    parts = FASTEST_PARTS if arguments.fastest else PARTS
    arguments.only = arguments.only or parts
    if others := [part for part in arguments.only if part not in parts]:
        parser.error(f"this method has no part {others[0]}; it has {', '.join(parts)}")
    if arguments.tiny and not arguments.fastest:
        parser.error("--tiny needs --fastest or --device cuda")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    print(f"{arguments.ranks} rank(s) on {arguments.device}; medians of {arguments.rounds} rounds.")
    with tempfile.TemporaryDirectory(prefix="muster-bench.") as scratch:
        benchmark = Benchmark(arguments, Path(scratch))
        comparison = _fastest.Comparison(arguments, Path(scratch))
        if "all-reduce" in arguments.only and arguments.ranks > 1:
            benchmark.print_all_reduces()
        if arguments.fastest:
            for part, work in _fastest.WORK.items():
                if part in arguments.only:
                    comparison.print_speeds(work)
        elif works := [each for each in WORK if each.model.startswith(tuple(arguments.only))]:
            benchmark.print_speeds(works)
        if "launch" in arguments.only:
            benchmark.print_launches()
    if comparison.failures:
        sys.exit("\n".join(["These failed:", *comparison.failures]))


if __name__ == "__main__":
    main()
