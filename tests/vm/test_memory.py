"""The kernel holds each job to its limit, and picks the right one when the node runs out."""

import pytest

from harness import ENDED, assert_mentions, eventually, shell
from lab import python

# Fills memory in each of several processes. It outlasts their deaths, as a pool of workers does.
HOLD = """
    import os, sys, time
    processes, megabytes = map(int, sys.argv[1:])
    filled, tell = os.pipe()
    for _ in range(processes):
        if os.fork() == 0:
            held = b"x" * (megabytes << 20)
            os.write(tell, b".")
            {gate}
            os._exit(0)
    for _ in range(processes):
        os.read(filled, 1)
    print("full")
    sys.exit(any([os.wait()[1] for _ in range(processes)]))
"""

# Options, processes and megabytes for each. One of the four GPUs comes with about 370 MB.
WITHIN_SHARE = (["--memory", "800M"], 1, 700)
OVER_SHARE = {
    "without a reservation": ([], 1, 900),
    "in small processes on a GPU": (["--gpus", 1], 9, 100),
}


def hold(user, gate, options, processes, megabytes):
    return user.submit(*options, *python(HOLD.format(gate=gate.python), processes, megabytes))


def test_limit_is_a_cgroups(lab):
    job = lab.bob.submit("--memory", "64M", *shell("echo pid $$; exec sleep infinity"))
    [pid] = lab.wait_for_line(job, "pid")

    cgroup = lab.cgroup_of(pid)

    assert "muster-jobs.service" in cgroup.parts
    assert int(lab.root.read(cgroup / "memory.max")) == 64 << 20


@pytest.mark.parametrize(
    "use",
    [
        "dd if=/dev/zero of=/dev/shm/big bs=1M count={}",
        "dd if=/dev/zero of=/dev/null bs={}M count=1",
    ],
    ids=["/dev/shm", "heap"],
)
def test_kernel_enforces_the_limit(lab, use):
    lab.bob.complete("--memory", "50M", *shell(use.format(10)))

    job = lab.bob.complete("--memory", "50M", *shell(use.format(400)), status=137)

    assert lab.bob.show(job)["reason_code"] == "OUT_OF_MEMORY"
    assert_mentions(lab.bob.cli("why", job).out, "reached its limit")


@pytest.mark.parametrize("last", ["over", "within"], ids="the one {} comes last".format)
@pytest.mark.parametrize("excess", OVER_SHARE)
def test_job_over_its_share_dies_when_the_node_runs_out(lab, excess, last):
    daemons = lab.daemon_pids()
    gate = lab.gate()
    demands = {"over": OVER_SHARE[excess], "within": WITHIN_SHARE}
    [first] = demands.keys() - {last}
    jobs = {first: hold(lab.bob, gate, *demands[first])}
    lab.wait_for_line(jobs[first], "full")

    jobs[last] = hold(lab.bob, gate, *demands[last])

    def ended():
        return {kind for kind, job in jobs.items() if lab.bob.show(job)["state"] in ENDED}

    assert eventually(ended, "a job to die") == {"over"}
    assert lab.bob.show(jobs["over"])["reason_code"] == "OUT_OF_MEMORY"
    why = lab.bob.cli("why", jobs["over"]).out
    assert_mentions(why, "memory", "node ran out", "over its share")
    assert "reached its limit" not in why
    lab.wait_for_line(jobs["within"], "full")
    gate.open()
    assert len(lab.bob.wait(jobs["within"])["attempts"]) == 1
    assert lab.daemon_pids() == daemons
