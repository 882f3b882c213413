"""Runs the benchmarks of the bench folder, in steps that each fit in the time limit."""

import math
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .build import require_current
from .machine import CHECKOUT, has_module
from .report import Result
from .step import CannotCheckError, Step

PACKAGES = {"PIL": "Pillow", "torchvision": "torchvision"}


@dataclass(frozen=True)
class Benchmark:
    title: str
    script: str
    options: tuple[str, ...]
    # Without a GPU, only to show that it works.
    tiny_options: tuple[str, ...]
    reads_photos: bool = False


def training(title: str, part: str, reads_photos: bool = False) -> Benchmark:
    options = ("--only", part, "--rounds", "1", "--ranks", "1")
    return Benchmark(title, "train.py", options, ("--fastest", "--tiny"), reads_photos)


def loading(title: str, kind: str) -> Benchmark:
    tiny = ("--images", "16", "--distinct", "2", "--sizes", "64", "--epochs", "2")
    return Benchmark(title, "loader.py", ("--kinds", kind), tiny, reads_photos=True)


BENCHMARKS = {
    "bench-cnn": [training("`cnn` on MNIST, beside PyTorch", "cnn")],
    "bench-small": [
        training("`small` on MNIST, beside PyTorch", "small"),
        training("`small` from JPEG files, beside PyTorch", "small-photos", reads_photos=True),
    ],
    "bench-resnet": [
        training("`resnet50` from JPEG files, beside PyTorch", "resnet", reads_photos=True)
    ],
    "bench-loader": [loading("the loader on small JPEG files", "small")],
    "bench-loader-large": [loading("the loader on 12-megapixel JPEG files", "large")],
}


def measure(step: Step, benchmark: Benchmark) -> Result:
    machine = step.machine
    missing = [package for module, package in PACKAGES.items() if not has_module(module)]
    if benchmark.reads_photos and missing:
        raise CannotCheckError(f"it needs {' and '.join(missing)}")
    require_current(machine)
    # By default it would go with the step's temporary folder, and a rerun would compile again.
    cache = os.environ.get("TORCHINDUCTOR_CACHE_DIR", str(machine.build / "torch-compile"))
    figures = step.run(
        *(sys.executable, "-B", CHECKOUT / "bench" / benchmark.script),
        *("--device", machine.device, *benchmark.options),
        *(() if machine.has_gpus else benchmark.tiny_options),
        variables={"TORCHINDUCTOR_CACHE_DIR": cache},
    )
    finding = "it ran; the figures are below"
    if not machine.has_gpus:
        finding = "it ran, at a tiny size; its figures mean nothing"
    return Result("ok", benchmark.title, finding, figures.rstrip())


def run(benchmarks: list[Benchmark], step: Step) -> None:
    for benchmark in benchmarks:
        step.check(benchmark.title, partial(measure, step, benchmark), math.inf)


STEPS: dict[str, Callable[[Step], None]] = {
    name: partial(run, benchmarks) for name, benchmarks in BENCHMARKS.items()
}
