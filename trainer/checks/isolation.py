"""Checks on a team's cluster that the device filter keeps a job from GPUs that it was not given."""

import re
import stat
import sys
from collections.abc import Callable
from pathlib import Path

from .cluster import PLAIN_ACCOUNT, Cluster
from .step import CannotCheckError, expect

OPEN_EACH = """
for file; do
  if error=$( (: <>"$file") 2>&1); then echo "opened $file"; else echo "$error"; fi
done
"""
# Unsetting the variable is all that it takes to use another job's GPU, where there is no filter.
COMPUTE_ANYWHERE = """
import os
os.environ.pop("CUDA_VISIBLE_DEVICES", None)
import torch
try:
    print("computed", torch.ones(3, device="cuda").sum().item())
except RuntimeError as error:
    print("refused:", error)
"""


def check_account(cluster: Cluster) -> str:
    account = cluster.output_of("--", "id", "-un").strip()
    expect(account == PLAIN_ACCOUNT, f"it ran as {account}")
    return f"as {account}"


def require_filter(cluster: Cluster) -> None:
    if not cluster.step.machine.has_gpus:
        raise CannotCheckError("it needs NVIDIA's driver")
    if " cgroup2 rw" not in Path("/proc/mounts").read_text():
        raise CannotCheckError("it needs cgroup v2")


def check_device_files(cluster: Cluster) -> str:
    require_filter(cluster)
    files = sorted(Path("/dev").glob("nvidia[0-9]*"))

    def opened_with(gpus: int) -> list[str]:
        log = cluster.output_of("--gpus", gpus, "--", "sh", "-c", OPEN_EACH, "-", *files)
        return re.findall(r"^opened (.*)", log, re.MULTILINE)

    with_one, with_none = opened_with(1), opened_with(0)
    finding = f"a job with one GPU opened {with_one}, and a job with none opened {with_none}"
    expect(len(with_one) == 1 and not with_none, finding)
    return finding


def check_cuda(cluster: Cluster) -> str:
    require_filter(cluster)
    python = Path(sys.executable)
    folders = (*python.parents, *python.resolve().parents)
    if closed := [folder for folder in folders if not folder.stat().st_mode & stat.S_IXOTH]:
        raise CannotCheckError(f"{PLAIN_ACCOUNT} cannot enter {closed[0]} to run Python")
    with_one, with_none = (
        cluster.output_of("--gpus", gpus, "--", python, "-c", COMPUTE_ANYWHERE) for gpus in (1, 0)
    )
    expect("computed 3.0" in with_one, "a job with a GPU could not compute on it")
    expect("refused:" in with_none, "a job without a GPU computed on one")
    return with_none[with_none.index("refused:") :].splitlines()[0]


CHECKS: dict[str, Callable[[Cluster], str]] = {
    "a team's job runs under a plain account": check_account,
    "device filter: a job opens only its own GPU's device file": check_device_files,
    "device filter: CUDA works only in a job that has a GPU": check_cuda,
}
