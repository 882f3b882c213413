"""A wall clock that jumps by an hour makes no timeout early, and none late."""

import time
from datetime import datetime
from pathlib import Path

import pytest

from faults import attempt_stories, built_aid, replace_text, wait_for_node, wait_until_connected
from harness import Process, assert_mentions, eventually, shell

HOUR = 3600


class Clock:
    """The wall clock of the programs that are started with `env`, and of their supervisors."""

    def __init__(self, path):
        self._path = path
        self.env = {"LD_PRELOAD": str(built_aid("libclock_jump.so")), "CLOCK_JUMP_FILE": str(path)}

    def jump(self, seconds):
        replace_text(self._path, str(seconds))


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path / "clock")


def assert_is_off_by(shown_time, seconds):
    """Shows that the jump did reach the program that took this time."""
    assert abs(datetime.fromisoformat(shown_time).timestamp() - time.time() - seconds) < HOUR / 2


def start_waiting(site, clock, job, timeout):
    wait = site.start("wait", job, "--timeout", timeout, env=clock.env)
    wait_until_connected(wait)
    return wait


@pytest.mark.parametrize("seconds", [HOUR, -HOUR], ids=["forward", "back"])
def test_no_timeout_fires_early(site, clock, gate, seconds):
    site.start_scheduler(env=clock.env, node_timeout="10m")
    absent = site.add_node("absent", env=clock.env)
    unattended = site.submit("--gpus", 1, *shell(gate.shell))
    site.wait_until_running(unattended)
    absent.kill_agent()
    wait_for_node(site, "absent", "OFFLINE")
    site.add_node("present", env=clock.env)
    limits = ["--time-limit", "10m", "--hang-timeout", "10m", "--memory", "1G"]
    limited = site.submit(*limits, *shell(f"echo $PPID; {gate.shell}"))
    supervisor = Process(site.wait_for_log(limited, b"\n"))
    assert "libclock_jump" in Path(f"/proc/{supervisor.pid}/maps").read_text()
    script = f"trap 'echo stopping' TERM; echo ready; {gate.shell}; echo cleaned up"
    stopping = site.submit("--grace", "10m", "--memory", "1G", *shell(script))
    site.wait_for_log(stopping, b"ready")
    site.cli("cancel", stopping)
    site.wait_for_log(stopping, b"stopping")
    wait = start_waiting(site, clock, limited, "10m")

    clock.jump(seconds)

    # Every daemon looks at its clock within this job; a memory limit keeps supervisors looking.
    assert_is_off_by(site.wait(site.submit("--", "sleep", 1.5))["end_time"], seconds)
    assert [node["state"] for node in site.nodes().values()] == ["OFFLINE", "READY"]
    absent.start()
    gate.open()
    wait.finish()
    assert attempt_stories(site.show(limited)) == [("present", "COMPLETED")]
    assert attempt_stories(site.wait(unattended)) == [("absent", "COMPLETED")]
    site.wait(stopping, status=143)
    assert site.logs(stopping).endswith(b"cleaned up\n")


def test_no_timeout_is_put_off_by_a_jump_back(site, clock):
    site.start_scheduler(env=clock.env, node_timeout="3s")
    site.add_node("present", env=clock.env)
    absent = site.add_node("absent", fake_gpus=0, env=clock.env)
    site.cli("nodes", "drain", "absent")
    wait = start_waiting(site, clock, site.submit("--hold", "--", "true"), "3s")
    stubborn = shell("trap '' TERM; exec sleep 600")
    limited = site.submit("--time-limit", "2s", "--grace", "1s", *stubborn)
    eventually(lambda: site.show(limited)["state"] not in ("QUEUED", "STARTING"), "its start")
    absent.kill_agent()
    eventually(lambda: site.nodes()["absent"]["state"] != "DRAINED", "the agent to be missed")

    clock.jump(-HOUR)

    assert site.wait(limited, status=124)["reason_code"] == "TIME_LIMIT"
    wait_for_node(site, "absent", "LOST")
    assert_mentions(wait.finish(status=1).err, "3s")
    assert_is_off_by(site.wait(site.submit("--", "true"))["end_time"], -HOUR)


@pytest.mark.parametrize("seconds", [HOUR, -HOUR], ids=["ahead", "behind"])
def test_node_whose_clock_alone_is_off_keeps_its_job_through_an_agent_restart(
    site, clock, gate, seconds
):
    site.start_scheduler()
    node = site.add_node("node", env=clock.env)
    job = site.submit("--time-limit", "10m", *shell(f"{gate.shell}; echo done"))
    site.wait_until_running(job)

    clock.jump(seconds)
    node.kill_agent()
    wait_for_node(site, "node", "OFFLINE")
    node.start()
    gate.open()

    ended = site.wait(job)
    assert (attempt_stories(ended), site.logs(job)) == ([("node", "COMPLETED")], b"done\n")
    assert_is_off_by(ended["end_time"], 0)
