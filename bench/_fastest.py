"""Compares muster-train, at its defaults, with the fastest of eager and compiled PyTorch.

All run whole epochs of a real-sized set, input included. PyTorch gets the batch that Muster chose,
and leaves out an epoch's last, smaller batch, for which it would have to compile again.

The first epoch's rate is the program's own figure, without its first step. That of the later epochs
is by this benchmark's clock, from the first epoch's last line to the last one's, so for Muster it
also has the scoring of a few images. Warming up and compiling count only in the time to the start.
"""

import argparse
import gzip
import json
import math
import re
import statistics
import struct
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from _photos import REAL_SIZED_SET, find_photos, link_photos, make_photos
from _ranks import TUNED_MALLOC, started_ranks

HERE = Path(__file__).resolve().parent
MNIST_IMAGES = 60_000
PROGRESS = re.compile(r"epoch \d+/\d+ +step (\d+)/(\d+) +loss \S+(?: +([\d.]+) images/s)?")
TINY_BATCH, TINY_IMAGES, TINY_SIZE, TINY_EPOCHS = 8, 32, 32, 2


@dataclass(frozen=True)
class Work:
    title: str
    model: str
    epochs: int
    size: int | None = None  # Only for photos.


WORK = {
    "cnn": Work("cnn on MNIST", "cnn", 6),
    "small": Work("small on MNIST", "small", 4),
    "small-photos": Work("small from JPEG files, 64 pixels", "small", 6, 64),
    "resnet": Work("resnet50 from JPEG files, 224 pixels", "resnet50", 3, 224),
}


@dataclass(frozen=True)
class Timing:
    seconds_to_start: float
    first_epoch_rate: float
    later_rate: float


def repeat_idx(source: Path, target: Path, count: int) -> None:
    raw = source.read_bytes() if source.exists() else gzip.decompress(gzipped(source).read_bytes())
    start = 4 + 4 * raw[3]
    [present] = struct.unpack_from(">I", raw, 4)
    items = (raw[start:] * math.ceil(count / present))[: (len(raw) - start) // present * count]
    target.write_bytes(raw[:4] + struct.pack(">I", count) + raw[8:start] + items)


def gzipped(path: Path) -> Path:
    return path.with_name(f"{path.name}.gz")


def repeat_digits(source: Path, count: int, folder: Path) -> None:
    """With few test images, since Muster scores them after each epoch and PyTorch does not."""
    folder.mkdir()
    for kind in ("images-idx3-ubyte", "labels-idx1-ubyte"):
        repeat_idx(source / f"train-{kind}", folder / f"train-{kind}", count)
        repeat_idx(source / f"train-{kind}", folder / f"t10k-{kind}", 10)


class Comparison:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self._arguments, self._scratch = arguments, scratch
        self._out = scratch / "out"
        self.failures: list[str] = []

    def print_speeds(self, work: Work) -> None:
        tiny = self._arguments.tiny
        images = TINY_IMAGES if tiny else REAL_SIZED_SET if work.size else MNIST_IMAGES
        epochs = TINY_EPOCHS if tiny else work.epochs
        shared = ["--data", self._data(work, images), "--model", work.model, "--epochs", epochs]
        shared += ["--device", self._arguments.device]
        if work.size:
            shared += ["--size", TINY_SIZE if tiny else work.size]

        ours: dict[str, list[Timing]] = {}
        theirs: dict[str, list[Timing]] = {}
        for _ in range(self._arguments.rounds):
            for name, options in self._musters_ways().items():
                command = ["muster-train", *shared, "--out", self._out, "--lr", 0.01, *options]
                ours.setdefault(name, []).extend(self._time(name, command, epochs, images))
            if not any(ours.values()):
                return
            report = json.loads((self._out / "report.json").read_text())
            batch = report["batch"]
            for name, options in self._pytorchs_ways(report["dtype"]).items():
                command = [sys.executable, HERE / "_torch_fastest.py", *shared, "--batch", batch]
                timings = self._time(
                    name, [*command, *options], epochs, images // batch * batch, TUNED_MALLOC
                )
                theirs.setdefault(name, []).extend(timings)
        print(
            f"\n{work.title}{', made tiny' if tiny else ''}: {epochs} epochs of {images:,} images, "
            f"in batches of {batch}; Muster chose {report['dtype']}."
        )
        print_table(theirs, ours)

    def _data(self, work: Work, images: int) -> Path:
        folder = self._scratch / ("photos" if work.size else "digits")
        if folder.exists():
            return folder
        if not work.size:
            repeat_digits(self._arguments.data, images, folder)
        elif self._arguments.photos:
            link_photos(find_photos(self._arguments.photos), images, folder)
        else:
            link_photos(make_photos(self._scratch / "made-up", min(images, 200)), images, folder)
        return folder

    def _musters_ways(self) -> dict[str, list[object]]:
        batch: list[object] = ["--batch", TINY_BATCH] if self._arguments.tiny else []
        ways = {"Muster": batch}
        if self._arguments.device == "cuda" and self._arguments.ranks == 1:
            ways["Muster, --cuda-graph"] = [*batch, "--cuda-graph"]
        return ways

    def _pytorchs_ways(self, musters_precision: str) -> dict[str, list[object]]:
        if self._arguments.tiny:
            # Generating code would take minutes, so torch.compile only traces.
            return {
                "PyTorch, traced": ["--precision", musters_precision, "--compile", "trace-only"]
            }
        modes: dict[str, list[object]] = {"eager": [], "compiled": ["--compile", "default"]}
        if self._arguments.device == "cuda":
            modes["reduce-overhead"] = ["--compile", "reduce-overhead"]
        # A small model can be faster without the conversions, so it gets both tries.
        return {
            f"PyTorch, {mode}, {precision}": ["--precision", precision, *options]
            for precision in sorted({musters_precision, "bfloat16"})
            for mode, options in modes.items()
        }

    def _time(
        self,
        name: str,
        command: Sequence[object],
        epochs: int,
        images: int,
        variables: Mapping[str, str] = {},
    ) -> list[Timing]:
        """Returns one timing, or none after a failure, which should not cost the others theirs."""
        launched = time.monotonic()
        started, ends, rates = launched, [], []
        with started_ranks(command, self._arguments.ranks, variables) as processes:
            assert processes[0].stdout
            for line in processes[0].stdout:
                if not (progress := PROGRESS.match(line)):
                    continue
                step, steps = int(progress[1]), int(progress[2])
                if step == 1:
                    started = time.monotonic()
                elif step % (steps // epochs) == 0:
                    ends.append(time.monotonic())
                    rates.append(float(progress[3]))
            failed = any(process.wait() != 0 for process in processes)
        if failed or len(ends) != epochs:
            self.failures.append(" ".join(map(str, command)))
            return []
        timing = Timing(started - launched, rates[0], images * (epochs - 1) / (ends[-1] - ends[0]))
        print(f"{name}: {timing.later_rate:,.0f} images a second", file=sys.stderr, flush=True)
        return [timing]


def median_of(timings: Sequence[Timing]) -> Timing:
    return Timing(*map(statistics.median, zip(*map(astuple, timings), strict=True)))


def print_table(theirs: Mapping[str, list[Timing]], ours: Mapping[str, list[Timing]]) -> None:
    epochs = f"{'first epoch':>13}{'later':>13}"
    print(f"{'':<36}{'seconds':>9}{'images a second':>26}{'times the fastest PyTorch':>28}")
    print(f"{'':<36}{'to start':>9}{epochs}  {epochs}")
    # Without all of PyTorch's ways, the fastest is not known.
    peers = [median_of(timings) for timings in theirs.values()] if all(theirs.values()) else []
    for name, timings in {**theirs, **ours}.items():
        if not timings:
            print(f"{name:<36}{'failed':>9}")
            continue
        seconds, first, later = astuple(median_of(timings))
        row = f"{name:<36}{seconds:>9.1f}{first:>13,.0f}{later:>13,.0f}"
        if name in ours and peers:
            row += f"{first / max(peer.first_epoch_rate for peer in peers):>15.2f}"
            row += f"{later / max(peer.later_rate for peer in peers):>13.2f}"
        print(row, flush=True)
