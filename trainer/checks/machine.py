"""What the variables ask for, and what this machine has."""

from __future__ import annotations

import hashlib
import importlib.util
import json
import os
import platform
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
MNIST = CHECKOUT / "examples/mnist"

# In a process of its own, since a process that has used CUDA would count as a GPU's holder.
ASK_TORCH = """
import json, sys, torch
count = torch.cuda.device_count() if sys.argv[1] == "cuda" else 0
gpus = [torch.cuda.get_device_properties(index) for index in range(count)]
print(json.dumps([torch.__version__, [[f"GPU-{g.uuid}", g.name, g.total_memory] for g in gpus]]))
"""


class SetupError(Exception):
    """No step can run."""


@dataclass(frozen=True)
class Gpu:
    uuid: str
    model: str
    memory_bytes: int


@dataclass(frozen=True)
class Machine:
    archive: Path
    archive_digest: str
    build: Path
    out: Path | None
    device: str
    ranks: int
    torch_version: str
    gpus: tuple[Gpu, ...]

    @staticmethod
    def inspect(variables: Mapping[str, str]) -> Machine:
        device = variables.get("DEVICE") or "cuda"
        if device not in ("cuda", "cpu"):
            raise SetupError(f"DEVICE is '{device}'; it must be cuda or cpu")
        ranks = variables.get("RANKS")
        if ranks and not (ranks.isdecimal() and int(ranks) > 0):
            raise SetupError(f"RANKS is '{ranks}'; it must be a whole number of 1 or more")
        archive = find_archive(variables.get("ARCHIVE"), CHECKOUT / "dist")
        torch_version, gpus = ask_torch(device)
        if device == "cuda" and not gpus:
            raise SetupError("PyTorch finds no GPU here; check nvidia-smi, or set DEVICE=cpu")
        return Machine(
            archive=archive,
            archive_digest=hashlib.sha256(archive.read_bytes()).hexdigest()[:12],
            build=Path(variables.get("BUILD") or CHECKOUT / "build/gpu-check").resolve(),
            out=Path(variables["OUT"]).resolve() if variables.get("OUT") else None,
            device=device,
            ranks=int(ranks) if ranks else max(2, len(gpus)),
            torch_version=torch_version,
            gpus=gpus,
        )

    @property
    def has_gpus(self) -> bool:
        return bool(self.gpus)

    @property
    def cores(self) -> int:
        return len(os.sched_getaffinity(0))

    @property
    def installed(self) -> Path:
        """The unpacked archive."""
        return self.build / "muster"

    @property
    def compiled(self) -> Path:
        """The trainer's build folder."""
        return self.build / "trainer"

    def describe(self) -> str:
        gpus = ", ".join(gpu.model for gpu in self.gpus) or "no GPU (DEVICE=cpu)"
        return (
            f"{gpus}; {self.cores} cores; Linux {platform.release()}; PyTorch "
            f"{self.torch_version}; {self.archive.name} (SHA-256 {self.archive_digest})"
        )


def find_archive(named: str | None, dist: Path) -> Path:
    if named:
        if not Path(named).is_file():
            raise SetupError(f"ARCHIVE is {named}, which is not a file")
        return Path(named).resolve()
    found = sorted(path for kind in ("gz", "xz") for path in dist.glob(f"muster-*.tar.{kind}"))
    if not found:
        raise SetupError(
            f"there is no archive in {dist}; make one with `./dev archive`, or set ARCHIVE"
        )
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise SetupError(f"{dist} has several archives ({names}); set ARCHIVE to one of them")
    return found[0]


def ask_torch(device: str) -> tuple[str, tuple[Gpu, ...]]:
    command = (sys.executable, "-c", ASK_TORCH, device)
    try:
        answer = subprocess.run(command, check=True, capture_output=True, text=True, timeout=120)
    except subprocess.TimeoutExpired:
        raise SetupError("PyTorch hangs while it looks for GPUs; check nvidia-smi") from None
    except subprocess.CalledProcessError as error:
        raise SetupError(
            f"PyTorch does not work in {sys.executable}; put a python3 that has it first on PATH\n"
            + error.stderr.strip()
        ) from None
    version, gpus = json.loads(answer.stdout.splitlines()[-1])
    return version, tuple(Gpu(*gpu) for gpu in gpus)


def has_module(name: str) -> bool:
    return importlib.util.find_spec(name) is not None
