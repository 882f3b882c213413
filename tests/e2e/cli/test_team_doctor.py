"""What `muster doctor` finds, and nodes that lack a trainer."""

import os
import shutil
from pathlib import Path

import pytest

from faults import built_aid, replace_text, wait_for_node
from harness import REPOSITORY, assert_mentions
from team import IS_ROOT


def findings(user, *flags, status=0):
    listed = user.json("doctor", *flags, status=status)
    return {(found["subject"], found["check"]): found for found in listed}


def assert_finds(found, result, *words):
    __tracebackhide__ = True
    assert (found["result"], bool(found["remedy"])) == (result, result != "ok"), found
    assert_mentions(found["finding"] + found["remedy"], *words)


@pytest.fixture
def programs(new_team):
    """A folder with what a node needs, but no trainer."""
    (folder := new_team.root / "bin").mkdir()
    for name in ("muster", "muster-agent", "muster-supervisor"):
        shutil.copy(shutil.which(name), folder)
    return folder


def from_folder(programs: Path):
    return {"PATH": f"{programs}:{os.environ['PATH']}"}


def test_sound_cluster_passes_with_an_all_reduce_between_its_nodes(cluster):
    found = findings(cluster)

    assert_finds(found["cluster", "all-reduce"], "ok", "2 nodes")
    for check in ("node", "version", "clock", "trainer"):
        assert_finds(found["node-2", check], "ok")
    assert {("scheduler", "disk"), ("node-2", "disk"), ("node-2", "driver")} <= set(found)


def test_failed_all_reduce_names_its_job(new_team, programs):
    trainer = programs / "muster-train"
    trainer.write_text("#!/bin/sh\necho no route to rank 1; exit 1\n")
    trainer.chmod(0o755)
    new_team.set_up()
    new_team.add_node("node-1", env=from_folder(programs))

    found = findings(new_team, status=1)

    assert_finds(found["cluster", "all-reduce"], "failed", "muster logs 1", "interface")
    assert b"no route" in new_team.logs(1)


def test_cluster_without_nodes_and_node_without_agent_fail(new_team):
    new_team.set_up()
    assert_finds(findings(new_team, status=1)["cluster", "node"], "failed", "muster nodes invite")

    new_team.add_node("node-1").cli("service", "stop")
    wait_for_node(new_team, "node-1", "OFFLINE")

    found = findings(new_team, status=1)
    assert_finds(found["node-1", "node"], "failed", "muster service start")
    assert_finds(found["scheduler", "certificate"], "ok")
    assert_mentions(new_team.cli("doctor", status=1).out, "node-1", "failed", "service start")


def test_clock_that_is_off_and_driver_that_is_broken(team, tmp_path):
    replace_text(clock := tmp_path / "clock", "-7200")
    jump = {"LD_PRELOAD": str(built_aid("libclock_jump.so")), "CLOCK_JUMP_FILE": str(clock)}
    team.add_node("late", "--fake-gpus", 1, env=jump)
    team.add_node(
        "broken", env={"LD_LIBRARY_PATH": str(built_aid("nvml")), "NVML_STAND_IN_BROKEN": "1"}
    )

    found = findings(team, "--no-all-reduce", status=1)

    assert_finds(found["late", "clock"], "warning", "behind", "NTP")
    assert_finds(found["broken", "driver"], "failed", "mismatch", "nvidia-smi")
    assert_finds(found["node-1", "clock"], "ok")
    assert team.job_ids("--all") == []


def test_isolation_is_reported_to_admins(team):
    alice = team.add_user("alice", account="no-such-account")

    isolation = findings(team, "--no-all-reduce")["node-1", "isolation"]

    assert_finds(isolation, "warning", "no-such-account" if IS_ROOT else "share one account")
    assert ("node-1", "isolation") not in findings(alice, "--no-all-reduce")


def test_train_goes_to_no_node_without_a_trainer(new_team, programs):
    new_team.set_up()
    new_team.add_node("bare", env=from_folder(programs))
    train = ("train", "--data", REPOSITORY / "examples/mnist", "--detach")

    assert_finds(findings(new_team)["bare", "trainer"], "warning", "muster-trainer-cpu")
    assert_mentions(new_team.cli(*train, status=2).err, "trainer")

    new_team.add_node("full")
    new_team.cli("nodes", "drain", "full")
    waiting = new_team.show(int(new_team.cli(*train).out))
    assert (waiting["state"], waiting["attempts"]) == ("QUEUED", [])
