"""Disks that fill up, under the scheduler or under a node, and then have room again."""

import os
import re

import pytest

import muster
from faults import SmallDisk, attempt_stories, checkpoint_names, commit_checkpoint, wait_for_node
from harness import DEADLINE_S, Process, assert_mentions, eventually, read_tree, shell
from muster.v1.cluster_service_pb2 import ReadMonitoringRequest
from muster.v1.cluster_service_pb2_grpc import ClusterServiceStub
from stored import MIB, add_files, assert_read, noise, start_reading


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


def monitored(site, pattern):
    """The sum of the series that match."""
    with muster.connect(site.address, site.token) as channel:
        stub = ClusterServiceStub(channel)
        text = stub.ReadMonitoring(ReadMonitoringRequest(), timeout=DEADLINE_S).text
    return sum(map(float, re.findall(rf"^muster_{pattern} (\S+)$", text, re.MULTILINE)))


def complaints(site):
    """What `doctor` finds wrong with the scheduler, by check."""
    rows = site.json("doctor", "--no-all-reduce", status=None)
    return {
        row["check"]: f"{row['finding']}; {row['remedy']}"
        for row in rows
        if row["subject"] == "scheduler" and row["result"] != "ok"
    }


def leaving(files, megabytes):
    """A job that leaves this many outputs of this size."""
    return shell(f"for n in $(seq {files}); do head -c {megabytes}M /dev/urandom > $n.pt; done")


class Crowded:
    """A scheduler that has the files of the job `earlier`, and so no room for those of `late`."""

    def __init__(self, site, files):
        site.start_scheduler(disk=SmallDisk(site, site.state, megabytes=128))
        self.link = site.link()
        site.add_node("node", link=self.link)
        self.earlier = site.complete(*leaving(1, 30))
        self.bytes_before = self.link.bytes_to_target
        self.late = site.submit(*leaving(files, 36 // files))
        eventually(lambda: monitored(site, "jobs_without_room") == 1, "the files to be refused")


@pytest.mark.parametrize("files", [12, 1], ids=["many files", "one file"])
def test_files_that_do_not_fit_hold_up_nobody_and_arrive_once_a_job_is_removed(site, files):
    crowded = Crowded(site, files)

    bystander = site.complete(*shell("echo line; echo made > outputs/result"))

    assert (site.logs(bystander), site.outputs(bystander)) == (b"line\n", {"result": "made\n"})
    assert site.show(crowded.late)["state"] == "STOPPING"
    said = "\n".join(complaints(site).values())
    assert re.search(rf"\bjobs? {crowded.late}\b", said), said
    assert_mentions(said, "room", "muster remove")
    refusals = r'calls_total{.*code="RESOURCE_EXHAUSTED".*}'
    eventually(lambda: monitored(site, refusals) >= 3, "the node to offer them again")

    site.cli("remove", crowded.earlier)

    assert attempt_stories(site.wait(crowded.late)) == [("node", "COMPLETED")]
    assert sum(entry["size_bytes"] for entry in site.json("ls", crowded.late)) == 36 * MIB
    assert crowded.link.bytes_to_target - crowded.bytes_before < 40 * MIB, "each byte went once"
    assert monitored(site, "jobs_without_room") == 0


def test_job_whose_files_wait_for_room_can_be_cancelled_and_frees_its_node(site):
    late = Crowded(site, files=1).late

    site.cli("cancel", late)

    # Its command had succeeded, so the loss of its files is what there is to tell.
    assert_mentions(site.wait(late, status=125)["reason"], "cancelled", "no room")
    assert site.cli("run", "--exclusive", "--", "echo", "next").out == "next\n"


def test_doctor_warns_of_the_schedulers_disk_while_files_still_fit(site):
    disk = SmallDisk(site, site.state, megabytes=512)
    site.start_scheduler(disk=disk)
    assert "disk" not in complaints(site)

    disk.fill(leave_bytes=90 * MIB)

    assert_mentions(complaints(site)["disk"], "free", "muster storage")
    assert add_files(site, {"file": noise(MIB)}, "birds") == "birds@1"


def test_job_goes_to_a_node_with_room_for_its_input_before_any_download(site):
    site.start_scheduler()
    link = site.link()
    for name in ("a", "b"):
        site.add_node(name, link=link, disk=SmallDisk(site, site.home / name, megabytes=16))
    files = {"file": noise(20 * MIB)}
    dataset = add_files(site, files)

    first = start_reading(site, dataset)

    eventually(lambda: "disk space" in site.cli("why", first).out, "the job to wait for a disk")
    for name in ("c", "d"):
        site.add_node(name)
    for job in [first, *(start_reading(site, dataset, "--gpus", 1) for _ in range(4))]:
        assert_read(site, job, files)
        assert attempt_stories(site.show(job))[0][0] in ("c", "d")
    assert link.bytes_from_target < MIB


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
    assert_mentions(ended["attempts"][0]["reason"], "small", "needs 20 MiB", "room for")
    site.cli("nodes", "drain", "large")
    (folder / "data").unlink()
    assert site.cli("run", *shell("echo $MUSTER_NODE")).out == "small\n"
