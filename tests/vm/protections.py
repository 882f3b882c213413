"""Checks that limits are in force, for tests that have just disturbed the node."""

import pytest

from attempts import endings
from harness import assert_mentions, shell

OVERFILL_SHM = "dd if=/dev/zero of=/dev/shm/big bs=1M count=400"


def assert_reaches_its_limit(lab, job):
    assert endings(lab.bob.wait(job, status=137)) == ["OUT_OF_MEMORY"]
    assert_mentions(lab.bob.cli("why", job).out, "reached its limit")


def assert_new_jobs_are_protected(lab):
    assert_reaches_its_limit(lab, lab.bob.submit("--memory", "50M", *shell(OVERFILL_SHM)))
    show_weight = shell("cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/cpu.weight")
    small, large = (int(lab.bob.cli("run", "--cpus", n, *show_weight).out) for n in (1, 4))
    assert large / small == pytest.approx(4, rel=0.1)
