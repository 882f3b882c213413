"""Jobs that compete for the machine's one CPU get it in proportion to what they reserved."""

import pytest

from harness import eventually, shell

# In hundredths of a second: long enough for the kernel's time slices to even out.
SAMPLE_TICKS = 1000


def spin(lab, cpus, processes):
    script = f"""
        for _ in $(seq {processes}); do while :; do :; done & pids="${{pids:-}} $!"; done
        echo pids $pids
        wait
    """
    return lab.wait_for_line(lab.bob.submit("--cpus", cpus, *shell(script)), "pids")


def ticks_of(lab, *groups):
    """The CPU time that each group of processes has used."""
    ticks = {}
    for line in lab.root.run(
        "cat", *(f"/proc/{p}/stat" for g in groups for p in g)
    ).out.splitlines():
        fields = line.split()
        ticks[fields[0]] = int(fields[13]) + int(fields[14])
    return [sum(ticks[pid] for pid in group) for group in groups]


def test_shares_follow_reservations_and_not_processes(lab):
    large, small = spin(lab, cpus=6, processes=1), spin(lab, cpus=1, processes=4)
    start = ticks_of(lab, large, small)

    def sample():
        used = [now - then for now, then in zip(ticks_of(lab, large, small), start, strict=True)]
        return used if sum(used) >= SAMPLE_TICKS else None

    used = eventually(sample, "the jobs to use some CPU time")

    assert used[0] / sum(used) == pytest.approx(6 / 7, abs=0.05)
