"""Jobs and their protections outlast whatever an admin does to the daemons."""

import pytest

from attempts import endings
from harness import assert_mentions, eventually, shell
from lab import DAEMONS
from protections import OVERFILL_SHM, assert_new_jobs_are_protected, assert_reaches_its_limit

# Each command, and the daemons that it replaces.
RESTARTS = {
    "muster service restart": set(DAEMONS),
    "systemctl restart muster-agent": {"muster-agent"},
    "systemctl daemon-reload": set(),
    "systemctl daemon-reexec": set(),
}


@pytest.mark.parametrize("command", RESTARTS)
def test_jobs_and_limits_outlast(lab, command):
    gate = lab.gate()
    script = f"""
        echo one > /dev/shm/kept; echo two > "$TMPDIR/kept"
        echo started
        {gate.shell}
        cat /dev/shm/kept "$TMPDIR/kept"
    """
    steady = lab.bob.submit(*shell(script))
    greedy = lab.bob.submit(
        "--memory", "50M", *shell(f"echo started; {gate.shell}; {OVERFILL_SHM}")
    )
    for job in (steady, greedy):
        lab.wait_for_line(job, "started")
    before = lab.daemon_pids()

    lab.root.shell(command)

    after = lab.daemon_pids()
    assert {unit for unit in DAEMONS if after[unit] != before[unit]} == RESTARTS[command]
    lab.wait_for_node()
    gate.open()
    assert endings(lab.bob.wait(steady)) == ["COMPLETED"]
    assert lab.bob.logs(steady) == b"started\none\ntwo\n"
    assert_reaches_its_limit(lab, greedy)
    assert_new_jobs_are_protected(lab)


@pytest.mark.parametrize("verb", ["stop", "restart"])
def test_jobs_unit_cannot_be_stopped_by_hand(lab, verb):
    gate = lab.gate()
    job = lab.bob.submit(*shell(f"echo pid $$ $PPID; {gate.shell}"))
    for pid in lab.wait_for_line(job, "pid"):
        assert "muster-jobs.service" in lab.cgroup_of(pid).parts

    refusal = lab.root.run("systemctl", verb, "muster-jobs", status=None)

    assert refusal.status != 0
    assert_mentions(refusal.err, "refuse")
    gate.open()
    assert endings(lab.bob.wait(job)) == ["COMPLETED"]


def test_protections_outlast_a_crash_of_the_jobs_unit(lab):
    def holder():
        return lab.root.shell("cat /run/muster-jobs/* || true").out

    before = holder()

    lab.root.run("systemctl", "kill", "--signal=KILL", "muster-jobs")

    eventually(lambda: holder() not in ("", before), "the unit to start again")
    lab.wait_for_node()
    assert_new_jobs_are_protected(lab)


def test_journal_tells_the_agents_warnings_from_its_other_lines(lab):
    # A new agent, since one that has warned lately holds back the next warning.
    lab.root.run("systemctl", "restart", "muster-agent")
    this_agent = ["-u", "muster-agent", f"_PID={lab.daemon_pids()['muster-agent']}"]
    lab.wait_for_node()

    lab.root.run("systemctl", "stop", "muster-scheduler")

    eventually(lambda: "No scheduler" in lab.journal(*this_agent), "the agent to warn")
    warnings = lab.journal(*this_agent, "-p", "warning")
    assert "No scheduler" in warnings
    assert "Offering" in lab.journal(*this_agent)
    assert "Offering" not in warnings
