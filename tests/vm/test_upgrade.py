"""The deploy page's upgrade, from an earlier release."""

import pytest

from attempts import endings
from harness import shell
from lab import DEPLOY_PAGE, steps_of
from protections import assert_new_jobs_are_protected


def test_upgrade_stops_no_job_and_protects_the_next(bench, archive, pytestconfig):
    if not (earlier := pytestconfig.getoption("upgrade_from")):
        pytest.skip("needs --upgrade-from")
    lab = bench.lab_with(earlier, archive)
    gate = lab.gate()
    script = f"echo started; {gate.shell}; echo finished | tee outputs/result"
    job = lab.bob.submit("--gpus", 1, "--memory", "64M", *shell(script))
    lab.wait_for_line(job, "started")
    before = lab.daemon_pids()

    lab.hand_over(archive)
    lab.follow(steps_of(DEPLOY_PAGE, "Upgrade\n"))

    for unit, pid in lab.daemon_pids().items():
        assert pid != before[unit]
        lab.root.shell(
            f'tar -xOf {archive.name} --wildcards "*/bin/{unit}" | cmp - /proc/{pid}/exe'
        )
    lab.wait_for_node()
    assert_new_jobs_are_protected(lab)
    gate.open()
    assert endings(lab.bob.wait(job)) == ["COMPLETED"]
    assert lab.bob.logs(job) == b"started\nfinished\n"
    assert lab.bob.outputs(job) == {"result": "finished\n"}
