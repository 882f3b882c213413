"""Scripts that use the Slurm commands print what they print under real Slurm."""

import os
from pathlib import Path

import pytest

CASES = sorted(Path(__file__).with_name("slurm_cases").glob("*.case"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case_prints_what_slurm_printed(start_cluster, case):
    cluster = start_cluster("--nodes", 2, "--fake-gpus", 2, "--cpus", 4)
    stand_ins = cluster.cli("slurm-path").out.strip()
    env = {"PATH": f"{stand_ins}:{os.environ['PATH']}", "LC_ALL": "C"}

    ran = cluster.spawn("bash", case, env=env).finish(status=None)

    assert ran.out == case.with_suffix(".out").read_text(), ran.err
