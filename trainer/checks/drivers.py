"""Makes GPUs busy or held: real ones through PyTorch, or those of the tests' stand-in for NVML."""

import contextlib
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from .machine import CHECKOUT, Gpu
from .report import replace_file
from .step import Step, expect

STAND_IN = CHECKOUT / "build/tests/nvml/libnvidia-ml.so.1"
GIB = 1 << 30

COMPUTE = """
import torch
square = torch.randn(16384, 16384, device="cuda")  # 1 GiB
while True:
    (square @ square).sum().item()
"""
HOLD = """
import time, torch
held = torch.ones(2 << 30, dtype=torch.uint8, device="cuda")
torch.cuda.synchronize()
print("holding")
time.sleep(3600)
"""


class Driver(Protocol):
    def views(self) -> dict[str, Sequence[Gpu]]:
        """The GPUs, as each witness other than Muster sees them."""

    def busy(self) -> AbstractContextManager[Sequence[object]]:
        """Gives a command that keeps its GPU busy, with at least 1 GiB, until it is stopped."""

    def holder(self) -> AbstractContextManager[tuple[int, str]]:
        """Gives the pid of a process outside Muster, and the UUID of the GPU that it holds."""


class RealDriver:
    def __init__(self, step: Step) -> None:
        self._step = step

    def views(self) -> dict[str, Sequence[Gpu]]:
        gpus = self._step.machine.gpus
        if not shutil.which("nvidia-smi"):
            return {"PyTorch": gpus}
        # It ignores CUDA_VISIBLE_DEVICES, which Muster and PyTorch obey.
        table = self._step.run(
            "nvidia-smi",
            f"--id={','.join(gpu.uuid for gpu in gpus)}",
            "--query-gpu=uuid,name,memory.total",
            "--format=csv,noheader,nounits",
        )
        rows = [line.split(", ") for line in table.splitlines()]
        listed = [Gpu(uuid, model, int(mebibytes) << 20) for uuid, model, mebibytes in rows]
        return {"PyTorch": gpus, "nvidia-smi": listed}

    @contextlib.contextmanager
    def busy(self) -> Iterator[Sequence[object]]:
        yield sys.executable, "-c", COMPUTE

    @contextlib.contextmanager
    def holder(self) -> Iterator[tuple[int, str]]:
        with self._step.start(sys.executable, "-c", HOLD) as process:
            self._step.wait_for(
                lambda: "holding" in process.stdout or not process.is_running, "the holder to start"
            )
            expect(process.is_running, "the holder could not use the GPU")
            yield process.popen.pid, self._step.machine.gpus[0].uuid


class StandInDriver:
    """See tests/agent/discovery/nvml_stand_in.cc."""

    GPUS = tuple(Gpu(f"GPU-{index}0000000-stand-in", "Stand-in 80GB", 80 * GIB) for index in (0, 1))

    def __init__(self, step: Step) -> None:
        self._step = step
        self._state = step.scratch / "stand-in-state"
        self.variables = {
            "LD_LIBRARY_PATH": str(STAND_IN.parent),
            "NVML_STAND_IN_STATE": str(self._state),
            "CUDA_VISIBLE_DEVICES": "0,1",
        }
        self._report()

    def views(self) -> dict[str, Sequence[Gpu]]:
        return {"the stand-in": self.GPUS}

    @contextlib.contextmanager
    def busy(self) -> Iterator[Sequence[object]]:
        self._report("busy 0 90", "busy 1 90")
        yield "sleep", 3600

    @contextlib.contextmanager
    def holder(self) -> Iterator[tuple[int, str]]:
        with self._step.start("sleep", 3600) as process:
            self._report(f"process 0 {process.popen.pid} {2 * GIB}")
            yield process.popen.pid, self.GPUS[0].uuid

    def _report(self, *facts: str) -> None:
        replace_file(self._state, "\n".join([f"count {len(self.GPUS)}", *facts, ""]))
