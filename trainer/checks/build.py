"""Unpacks the archive, and builds its trainer against this Python's PyTorch."""

import filecmp
import math
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from .machine import Machine
from .step import CannotCheckError, Step, expect

AIDS = ("muster-gpu-check", "muster-time-all-reduce", "muster-time-loader")


def run(step: Step) -> None:
    stamp(step.machine).unlink(missing_ok=True)
    if step.check("the archive unpacks, and its programs start", partial(check_archive, step)):
        step.check("the trainer builds", partial(check_compiling, step), math.inf)


def is_current(machine: Machine) -> bool:
    return stamp(machine).exists() and stamp(machine).read_text() == ingredients(machine)


def require_current(machine: Machine) -> None:
    """After a failed build, the programs at hand may be those of another archive."""
    if not is_current(machine):
        raise CannotCheckError("the trainer did not build")


def stamp(machine: Machine) -> Path:
    return machine.build / "built-from"


def ingredients(machine: Machine) -> str:
    return f"{machine.archive_digest} {sys.executable} {machine.torch_version} {machine.device}\n"


def check_archive(step: Step) -> str:
    unpack(step.machine.archive, step.machine.installed)
    return step.run(step.machine.installed / "bin/muster", "--version").strip()


def check_compiling(step: Step) -> str:
    machine = step.machine
    step.run(
        machine.installed / "bin/muster-build-trainer",
        *("--python", sys.executable, "--build", machine.compiled),
        *(["--require-cuda"] if machine.has_gpus else []),
    )
    stamp(machine).write_text(ingredients(machine))
    programs = [machine.installed / "bin/muster-train"]
    programs += [machine.compiled / "bin" / name for name in AIDS]
    missing = [str(program) for program in programs if not program.exists()]
    expect(not missing, f"the build did not make {', '.join(missing)}")
    return f"against PyTorch {machine.torch_version}"


def unpack(archive: Path, target: Path) -> None:
    """Replaces `target` with the archive's one folder.

    Unchanged files keep their times and changed ones get the present time, whatever times the
    archive has, so that the next build compiles just what has changed.
    """
    staging = target.with_name(f"{target.name}.new")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    subprocess.run(["tar", "--no-same-owner", "-xf", archive, "-C", staging], check=True)
    tops = list(staging.iterdir())
    expect(len(tops) == 1 and tops[0].is_dir(), f"{archive} does not hold exactly one folder")
    for new in tops[0].rglob("*"):
        if new.is_symlink() or not new.is_file():
            continue
        old = target / new.relative_to(tops[0])
        if old.is_file() and filecmp.cmp(old, new, shallow=False):
            os.utime(new, ns=(old.stat().st_atime_ns, old.stat().st_mtime_ns))
        else:
            new.touch()
    if target.exists():
        shutil.rmtree(target)
    tops[0].rename(target)
    staging.rmdir()
