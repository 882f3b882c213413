"""Measures the time from a rank's kill -9 to the next completed training step, against torchrun.

Three contenders train the same model on the same data and batch, with two CPU ranks of one thread:

  muster train
  torchrun --max-restarts, with a plain PyTorch DDP script over gloo (bench/_ddp_train.py)
  torchrun --max-restarts, with muster-train

The third tells the launcher's part in the difference from the trainer's. torchrun has its default
monitor interval, and resumes from a local file; Muster fetches the checkpoint that it stored.

Each time is taken the same way: from just before the SIGKILL until this script reads the line that
rank 0 prints after its first step on resuming, from `muster logs -f` or from torchrun's output.
Ranks 0 and 1 are killed in turn, a random 1 to 2 s after the attempt's first checkpoint; Muster
would pause between attempts that made none. The contenders run one at a time, in an order that
rotates from round to round.

torchrun's store listens on every address, so it gets a network namespace that has only loopback.
The status is 1 if a run does not resume, or not from a later step than the time before.
"""

import argparse
import contextlib
import queue
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from _api import CALL_SECONDS, job_service
from _cluster import PATIENCE_SECONDS, Cluster, local_cluster, wait_until
from _training import (
    RANKS,
    THREADS,
    add_training_options,
    describe,
    kill_rank,
    start_training,
    trainer_options,
    up_options,
)
from muster.v1.job_service_pb2 import GetJobRequest

# No run gets to its end.
EPOCHS = 10_000
RESUMED = re.compile(r"Resumed after step (\d+)\.")
LOOPBACK_ONLY = ("unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
# Does for muster-train what Muster would: names the newest checkpoint.
RESUMING_TRAINER = """
export MUSTER_CHECKPOINT_DIR=$0
export MUSTER_RESUME_FROM=$(ls -v "$0"/step-*.safetensors 2>/dev/null | tail -n 1)
exec muster-train --out "$0/out" --device cpu "$@"
"""


@dataclass
class Run:
    """A training run under way."""

    # Prints what the ranks print.
    process: subprocess.Popen[str]
    # Changes whenever a checkpoint is committed.
    newest_checkpoint: Callable[[], object]


@contextlib.contextmanager
def muster_train(cluster: Cluster, arguments: argparse.Namespace) -> Iterator[Run]:
    job = start_training(cluster, *trainer_options(arguments, EPOCHS))
    with job_service(cluster) as service, cluster.background("muster", "logs", job, "-f") as logs:
        request = GetJobRequest(id=int(job))
        yield Run(logs, lambda: service.GetJob(request, timeout=CALL_SECONDS).job.checkpoints[-1:])
        cluster.muster("cancel", job)
        logs.wait(PATIENCE_SECONDS)


def torchrun(
    cluster: Cluster, arguments: argparse.Namespace, *command: str
) -> AbstractContextManager[subprocess.Popen[str]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    return cluster.background(
        *(() if arguments.no_namespace else LOOPBACK_ONLY),
        *("env", THREADS, "GLOO_SOCKET_IFNAME=lo", f"TMPDIR={cluster.scratch}"),
        *("torchrun", f"--nproc-per-node={RANKS}", "--max-restarts=100"),
        *("--master-addr=127.0.0.1", f"--master-port={port}"),
        *command,
        *trainer_options(arguments, EPOCHS),
    )


@contextlib.contextmanager
def torchrun_python(cluster: Cluster, arguments: argparse.Namespace) -> Iterator[Run]:
    script = Path(__file__).resolve().with_name("_ddp_train.py")
    checkpoint = Path(tempfile.mkdtemp(dir=cluster.scratch)) / "checkpoint.pt"
    with torchrun(cluster, arguments, str(script), "--checkpoint", str(checkpoint)) as process:
        yield Run(process, lambda: checkpoint.exists() and checkpoint.stat().st_mtime_ns)


@contextlib.contextmanager
def torchrun_muster_train(cluster: Cluster, arguments: argparse.Namespace) -> Iterator[Run]:
    folder = Path(tempfile.mkdtemp(dir=cluster.scratch))
    command = ("--no-python", "bash", "-c", RESUMING_TRAINER, str(folder))
    with torchrun(cluster, arguments, *command) as process:
        yield Run(process, lambda: sorted(folder.glob("step-*.safetensors")))


CONTENDERS = {
    "muster train": muster_train,
    "torchrun, PyTorch DDP": torchrun_python,
    "torchrun, muster-train": torchrun_muster_train,
}


class Watcher:
    """Reads a run's output, and notes when each resumption is announced."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._lines: list[str] = []
        self._resumptions: queue.Queue[tuple[float, int]] = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        for line in self._run.process.stdout or ():
            if match := RESUMED.search(line):
                self._resumptions.put((time.monotonic(), int(match[1])))
            self._lines.append(line)

    def _wait(self, condition: Callable[[], bool], what: str) -> None:
        process = self._run.process
        try:
            wait_until(lambda: process.poll() is not None or condition(), what, pause=0.1)
            if process.returncode is not None:
                sys.exit(f"the run ended with {process.returncode} before {what}")
        except SystemExit:
            sys.stderr.writelines(self._lines[-40:])
            raise

    def await_checkpoint(self) -> None:
        last = self._run.newest_checkpoint()
        self._wait(lambda: self._run.newest_checkpoint() != last, "a checkpoint")
        if not self._resumptions.empty():
            sys.exit("a run restarted without a kill")

    def await_resumption(self) -> tuple[float, int]:
        """Returns its time.monotonic(), and the step that it began from."""
        self._wait(lambda: not self._resumptions.empty(), "its resumption")
        return self._resumptions.get()


def measure(cluster: Cluster, run: Run, kills: int, chance: random.Random) -> list[float]:
    watcher = Watcher(run)
    seconds = []
    last_step = 0
    for number in range(kills):
        watcher.await_checkpoint()
        # Out of step with whatever polls.
        time.sleep(chance.uniform(1, 2))
        killed = kill_rank(cluster, number % RANKS) or sys.exit("a rank had died by itself")
        resumed, step = watcher.await_resumption()
        if step <= last_step:
            sys.exit(f"a run resumed after step {step}, having got beyond {last_step} before")
        last_step = step
        seconds.append(resumed - killed)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_training_options(parser)
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--kills", type=int, default=4, help="in a round (default: %(default)s)")
    parser.add_argument(
        "--no-namespace",
        action="store_true",
        help="where `unshare -rn` is not allowed; torchrun's store is then open to the network",
    )
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not 1 <= arguments.kills <= 50:
        parser.error("--rounds must be at least 1, and --kills from 1 to 50")

    names = list(CONTENDERS)
    seconds: dict[str, list[float]] = {name: [] for name in names}
    chance = random.Random(0)
    with local_cluster(*up_options(arguments)) as cluster:
        if not arguments.no_namespace:
            cluster.spawn(*LOOPBACK_ONLY, "true")
        for _ in range(arguments.rounds):
            for name in names:
                with CONTENDERS[name](cluster, arguments) as run:
                    times = measure(cluster, run, arguments.kills, chance)
                print(f"{name}:", *(f"{each:.2f} s" for each in times), file=sys.stderr)
                seconds[name] += times
            names.append(names.pop(0))

    ours = seconds["muster train"]
    print(describe(arguments))
    print(f"{f'{len(ours)} kills each':<24}{'median':>9}{'least':>9}{'most':>9}{'to Muster':>12}")
    for name, times in seconds.items():
        median = statistics.median(times)
        figures = "".join(f"{figure:>7.2f} s" for figure in (median, min(times), max(times)))
        print(f"{name:<24}{figures}{median / statistics.median(ours):>11.2f}x")


if __name__ == "__main__":
    main()
