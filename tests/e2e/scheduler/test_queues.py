"""Queues, limits, labels, preemption and `why`, on live clusters."""

import datetime
import getpass
import re

import pytest

from attempts import checkpointing, endings, paste_remedy, wait_for_reason
from harness import assert_mentions, shell


@pytest.fixture
def own(start_cluster):
    """Two nodes of 2 GPUs, whose settings the test may change."""
    return start_cluster("--nodes", 2, "--fake-gpus", 2, "--cpus", 64)


def queues(cluster):
    return {queue["name"]: queue for queue in cluster.json("queues")}


def test_borrowed_gpus_come_back_through_the_grace_and_the_borrower_resumes(own, gate):
    assert queues(own)["default"]["guaranteed_gpus"] == 4
    own.cli("queues", "set", "speech", "--gpus", 2)
    own.cli("queues", "set", "vision", "--gpus", 2, "--max-gpus", 4)
    own.submit("--queue", "vision", "--gpus", 2, *shell(gate.shell))
    script = f"""
        [ -z "$MUSTER_RESUME_FROM" ] || exec cat "$MUSTER_RESUME_FROM"
        trap 'save last "saved in the grace"; exit 75' TERM
        echo ready; {gate.shell}
    """
    borrower = own.submit("--queue", "vision", "--gpus", 2, *checkpointing(script))
    assert own.show(borrower)["reason_code"] == "QUEUE_LIMIT"
    vision = queues(own)["vision"]
    assert (vision["gpus"], vision["used_gpus"], vision["waiting_gpus"]) == (2, 2, 2)

    assert paste_remedy(own, borrower)[0] == ["muster", "change", str(borrower), "--preemptible"]
    own.wait_for_log(borrower, b"ready")
    own.cli("run", "--queue", "speech", "--gpus", 2, "--", "true")

    assert endings(own.wait(borrower)) == ["PREEMPTED", "COMPLETED"]
    assert own.logs(borrower) == b"saved in the grace"
    assert_mentions(own.cli("why", borrower).out, "preempted", "speech", "guaranteed")


def test_settings_change_one_at_a_time_and_outlive_the_scheduler(own):
    user = getpass.getuser()
    own.cli("nodes", "label", "node-2", "room=lab", "rack=a")
    own.cli("nodes", "label", "node-2", "rack=")
    own.cli("queues", "set", "lab", "--gpus", 1, "--max-gpus", 2, "--node-label", "room=lab")
    own.cli("queues", "set", "lab", "--max-gpus", "none", "--max-time-limit", "1h")
    own.cli("users", "set", user, "--max-gpus", 3, "--max-priority", 5)
    own.scheduler().kill()
    own.up()

    lab = queues(own)["lab"]
    assert (lab["gpus"], lab["max_gpus"], lab["nodes"]) == (1, None, 1)
    assert own.nodes()["node-2"]["labels"] == {"room": "lab"}
    assert [(row["name"], row["max_gpus"]) for row in own.json("users")] == [(user, 3)]
    job = own.wait(own.submit("--queue", "lab", "--gpus", 1, "--", "true"))
    assert job["attempts"][0]["tasks"][0]["node"] == "node-2"
    assert job["spec"]["time_limit"] == 3600
    for options, words in [
        ("--queue lab --time-limit 2h", ["1h", "lab"]),
        ("--queue labs", ["labs", "default, lab"]),
        ("--priority 6", ["cap of 5"]),
        ("--gpus 4 --ddp", ["may hold 3"]),
        ("--node-label room=attic", ["no node with those labels"]),
        ("--gpus 1 --gpu-model A100", ["only fake"]),
    ]:
        assert_mentions(own.cli("submit", *options.split(), "--", "true", status=2).err, *words)


def test_queue_with_jobs_stays_and_an_empty_promise_gets_a_note(own):
    assert_mentions(own.cli("queues", "set", "big", "--gpus", 9).err, "9 GPUs", "has 4")
    held = own.submit("--queue", "big", "--hold", "--", "true")
    assert_mentions(own.cli("queues", "remove", "big", status=1).err, f"job {held}")
    own.cli("cancel", held)
    own.cli("queues", "remove", "big")
    assert list(queues(own)) == ["default"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("queues set", ["name is missing"]),
        ("queues vision", ["set or remove"]),
        ("queues --gpus 2", ["queues set"]),
        ("queues set a/b", ["a/b", "letters"]),
        ("queues set q --gpus 4 --max-gpus 2", ["ceiling", "guarantee"]),
        ("queues set q --default-time-limit 2h --max-time-limit 1h", ["2h", "1h"]),
        ("users set someone", ["--max-gpus"]),
        ("nodes label node-1 rack", ["KEY=VALUE"]),
        ("submit --gpus 1.5 -- true", ["1.5", "whole"]),
        ("submit --gpu-model A100 -- true", ["--gpus"]),
        ("submit --preemptible --grace 1h -- true", ["15m"]),
    ],
)
def test_nonsense_is_refused_and_changes_nothing(cluster, line, words):
    assert_mentions(cluster.cli(*line.split(), status=2).err, *words)
    assert list(queues(cluster)) == ["default"]


def test_why_names_who_is_ahead_when_it_starts_and_what_would_start_now(cluster, gate):
    running = cluster.submit("--gpus", 3, "--ddp", "--time-limit", "2h", *shell(gate.shell))
    cluster.wait_until_running(running)
    gang = cluster.submit("--gpus", 4, "--ddp", "--time-limit", "1h", "--", "true")
    small = cluster.submit("--gpus", 1, "--", "true")

    explained = cluster.json("why", small)
    assert (explained["first_ahead"], explained["jobs_ahead"]) == ([gang], 1)
    start = datetime.datetime.fromisoformat(explained["estimated_start_time"])
    began = datetime.datetime.fromisoformat(cluster.show(running)["attempts"][0]["start_time"])
    assert (start - began).total_seconds() == pytest.approx(3 * 3600 + 2 * 15, abs=5)

    assert paste_remedy(cluster, small)[0][-2] == "--time-limit"
    cluster.wait(small)
    wait_for_reason(cluster, gang, "WAITING_FOR_RESOURCES")


def test_each_option_that_change_offers_takes_effect(own):
    own.cli("queues", "set", "other")
    own.cli("nodes", "label", "node-1", "rack=a")
    values = {
        "gpus": [2],
        "gpu-model": ["fake"],
        "node-label": ["rack=a"],
        "only-node": ["node-1"],
        "avoid-node": ["node-2"],
        "exclusive": [],
        "no-exclusive": [],
        "nodes": [1],
        "procs-per-node": [2],
        "ddp": [],
        "cpus": [3],
        "memory": ["64M"],
        "name": ["renamed"],
        "queue": ["other"],
        "priority": [-1],
        "preemptible": [],
        "no-preemptible": [],
        "grace": ["7s"],
        "time-limit": ["1h"],
        "retries": [2],
        "no-requeue": [],
        "start-over": [],
        "private": [],
        "hang-timeout": ["1h"],
        "begin": ["2100-01-01T00:00:00Z"],
    }
    offered = set(re.findall(r"^ +--([a-z-]+)", own.cli("change", "--help").out, re.MULTILINE))
    labels = {"tag", "untag", "note", "pin", "no-pin"}
    others = {"cluster", "address", "token", "ca-file", "gpu-memory"}
    assert offered == {*values, *labels, *others}
    for option, value in values.items():
        given = [f"--{option[3:]}"] if option in ("no-preemptible", "no-exclusive") else []
        job = own.submit("--hold", "--gpus", 1, *given, "--", "true")
        before = own.show(job)["spec"]
        own.cli("change", job, f"--{option}", *value)
        assert own.show(job)["spec"] != before, option
    # Made-up GPUs have no memory, so the scheduler's refusal shows that it took the option.
    assert_mentions(own.cli("change", job, "--gpu-memory", "1G", status=2).err, "1 GiB")


def test_change_replaces_where_and_when_a_job_may_run(cluster):
    job = cluster.submit("--begin", "1h", "--exclusive", "--only-node", "node-1", "--", "true")
    assert_mentions(cluster.cli("show", job).out, "Not before", "Exclusive", "Only on")
    assert_mentions(cluster.cli("change", job, "--nodes", 2, status=2).err, "--only-node")
    assert_mentions(cluster.cli("change", job, status=2).err, "what to change")

    cluster.cli("change", job, "--only-node", "node-2", "--no-exclusive", "--begin", "now")

    spec = cluster.wait(job)["spec"]
    assert (spec["only_nodes"], spec["exclusive"]) == (["node-2"], False)
    late = cluster.cli("change", job, "--only-node", "node-1", status=1)
    assert_mentions(late.err, "has ended", f"muster rerun {job}")


def test_changed_job_keeps_its_place_and_its_new_options_across_a_restart(own, gate):
    own.cli("queues", "set", "brief", "--default-time-limit", "1h")
    running = own.submit("--gpus", 2, *shell(gate.shell))
    gang = own.submit("--gpus", 4, "--ddp", *shell(gate.shell))
    behind = own.submit("--gpus", 2, "--array", "0-1", "--", "true")
    own.cli("change", behind, "--queue", "brief", "--priority", -1)
    own.scheduler().kill()
    own.up()
    assert own.show(behind + 2)["spec"]["time_limit"] == 3600
    assert_mentions(own.cli("change", running, "--gpus", 1, status=1).err, "only its time limit")
    assert_mentions(own.cli("change", behind + 1, "--gpus", 1, status=1).err, "its array")
    assert_mentions(own.cli("change", gang, "--gpus", 9, status=2).err, "9 GPUs")

    assert paste_remedy(own, gang)[0][-2:] == ["--gpus", "2"]

    own.wait_until_running(gang)
    again = int(own.cli("rerun", behind, "--queue", "default").out)
    assert own.show(again)["spec"]["time_limit"] is None


def test_fractions_share_a_gpu_and_say_that_they_are_not_enforced(cluster, gate):
    first = cluster.submit("--gpus", 0.5, *shell(f"echo $MUSTER_GPUS; {gate.shell}"))
    uuid = cluster.wait_for_log(first, b"\n")

    second = cluster.cli("run", "--gpus", 0.25, "--", "printenv", "MUSTER_GPUS")

    assert second.stdout == uuid
    assert_mentions(second.err, "0.25", "not enforced")
    assert sorted(node["free_gpus"] for node in cluster.nodes().values()) == [1.5, 2]


def test_agents_labels_are_its_nodes(site):
    site.start_scheduler()
    site.add_node("a", "--label", "rack=r1", "--label", "switch=s1")
    assert site.nodes()["a"]["labels"] == {"rack": "r1", "switch": "s1"}
