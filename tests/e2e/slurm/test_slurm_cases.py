"""Scripts that use the Slurm commands print what they print under real Slurm."""

import os

import pytest

from harness import SANITIZED, TEST_DATA

CASES = sorted(TEST_DATA.glob("slurm_cases/*.case"))
TIGHT_MEMORY = "--mem-per-cpu=50 "


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case_prints_what_slurm_printed(start_cluster, case, tmp_path_factory):
    script = case
    if SANITIZED and TIGHT_MEMORY in case.read_text():
        # Each srun then takes some 50 MB, which counts against its job.
        script = tmp_path_factory.mktemp("case") / case.name
        script.write_text(case.read_text().replace(TIGHT_MEMORY, "--mem-per-cpu=500 "))
    cluster = start_cluster("--nodes", 2, "--fake-gpus", 2, "--cpus", 4)
    stand_ins = cluster.cli("slurm-path").out.strip()
    env = {"PATH": f"{stand_ins}:{os.environ['PATH']}", "LC_ALL": "C"}

    ran = cluster.spawn("bash", script, env=env).finish(status=None)

    assert ran.out == case.with_suffix(".out").read_text(), ran.err
