"""Disks that fill up, under the scheduler or under a node, and then have room again."""

import os

import pytest

from faults import SmallDisk, attempt_stories, checkpoint_names, commit_checkpoint, wait_for_node
from harness import Process, assert_mentions, eventually, read_tree, shell

MIB = 1 << 20


@pytest.fixture
def scheduler_disk(site):
    # The scheduler keeps 64 MiB for its database.
    disk = SmallDisk(site, site.state, megabytes=80)
    site.start_scheduler(disk=disk)
    site.add_node("node")
    return disk


@pytest.fixture
def node_disk(site):
    site.start_scheduler()
    disk = SmallDisk(site, site.home / "small", megabytes=16)
    site.add_node("small", disk=disk)
    return disk


def test_upload_that_would_crowd_the_database_is_refused_until_there_is_room(
    site, scheduler_disk, folder
):
    (folder / "data").write_bytes(os.urandom(MIB))
    scheduler_disk.fill(leave_bytes=8 * MIB)

    refused = site.cli("submit", "--", "wc", "-c", "data", status=1)

    assert_mentions(refused.err, "scheduler's disk", site.state, "room")
    assert site.job_ids("--all") == []
    scheduler_disk.make_room()
    assert site.cli("run", "--", "wc", "-c", "data").out == f"{MIB} data\n"


def test_scheduler_without_a_free_byte_refuses_jobs_and_loses_none(site, scheduler_disk, gate):
    running = site.submit("--gpus", 1, *shell(gate.shell))
    site.wait_until_running(running)
    accepted = [running, site.submit("--gpus", 1, "--", "true")]
    scheduler_disk.fill()

    # The database may have a little room left within its files.
    submit = ["submit", "--gpus", 1, "--in-place", "--", "true"]
    while (answer := site.cli(*submit, status=None)).status == 0:
        accepted.append(int(answer.out))
        assert len(accepted) < 100

    assert answer.status == 1
    assert_mentions(answer.err, "disk", "full")
    assert sorted(site.job_ids("--all")) == accepted
    scheduler_disk.make_room()
    gate.open()
    accepted.append(int(site.cli(*submit).out))
    assert sorted(site.job_ids("--all")) == accepted
    for job in accepted:
        assert attempt_stories(site.wait(job)) == [("node", "COMPLETED")]
    assert "cannot reach" not in answer.err


@pytest.mark.parametrize("leave_bytes", [8 * MIB, 0], ids=["nearly full", "full"])
def test_results_wait_on_their_node_until_the_scheduler_has_room(
    site, scheduler_disk, gate, tmp_path, leave_bytes
):
    script = f"""
        echo $$
        {gate.shell}
        seq 100000
        echo weights > outputs/model
        {commit_checkpoint("last")}
    """
    job = site.submit(*shell(script))
    main = Process(site.wait_for_log(job, b"\n"))
    scheduler_disk.fill(leave_bytes)

    gate.open()
    main.wait()
    site.cli("wait", job, "--timeout", "1s", status=1)
    scheduler_disk.make_room()

    assert attempt_stories(site.wait(job)) == [("node", "COMPLETED")]
    assert [int(line) for line in site.logs(job).split()] == [main.pid, *range(1, 100_001)]
    assert checkpoint_names(site, job) == ["last"]
    site.cli("get", job, "--to", tmp_path / "fetched")
    assert read_tree(tmp_path / "fetched") == {"model": "weights\n"}


def test_node_with_a_full_disk_says_so_and_takes_jobs_again_once_there_is_room(site, node_disk):
    node_disk.fill()

    assert_mentions(wait_for_node(site, "small", "SET_ASIDE")["reason"], "disk", "full")
    job = site.submit("--", "true")
    assert_mentions(site.cli("why", job).out, "small", "disk", "full")

    node_disk.make_room()
    assert attempt_stories(site.wait(job)) == [("small", "COMPLETED")]


def test_job_that_fills_its_nodes_disk_ends_with_its_own_status_and_frees_it(site, node_disk):
    script = 'echo before; cat /dev/zero > "$MUSTER_CHECKPOINT_DIR/huge"; seq 100000; exit 7'

    job = site.submit(*shell(script))

    assert attempt_stories(site.wait(job, status=7)) == [("small", "EXITED")]
    assert site.logs(job).startswith(b"before\n")
    assert_mentions(site.cli("why", job).out, "output was lost", "no space")
    assert site.cli("run", "--", "echo", "room again").out == "room again\n"


def test_job_whose_files_do_not_fit_on_one_node_runs_on_another(site, node_disk, folder):
    (folder / "data").write_bytes(os.urandom(20 * MIB))
    job = site.submit("--", "wc", "-c", "data")
    eventually(lambda: ("small", "NODE_FAULT") in attempt_stories(site.show(job)), "a failed start")

    site.add_node("large")

    ended = site.wait(job)
    assert attempt_stories(ended)[-1] == ("large", "COMPLETED")
    assert_mentions(ended["attempts"][0]["reason"], "small", "no space")
    site.cli("nodes", "drain", "large")
    (folder / "data").unlink()
    assert site.cli("run", *shell("echo $MUSTER_NODE")).out == "small\n"
