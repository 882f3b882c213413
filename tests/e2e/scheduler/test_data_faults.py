"""Uploads that are cut off, and files that rot on the scheduler's disk."""

import hashlib
import os

import pytest

import muster
from harness import DEADLINE_S, assert_mentions, eventually, read_tree, shell, write_tree
from muster.v1.blob_service_pb2 import FindMissingBlobsRequest
from muster.v1.blob_service_pb2_grpc import BlobServiceStub
from stored import MIB, add_files, flip_a_bit, noise, scheduler_blob, through

SIZE = 80 * MIB
CUT_AT = 60 * MIB
# A message that was cut short on each stream, and the protocol's own bytes.
SLACK = 10 * MIB


def digests(folder):
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.iterdir()}


class Source:
    """A folder of SIZE bytes, in files of one size."""

    def __init__(self, path, files):
        self.path = path
        self._file_size = SIZE // files
        for number in range(files):
            (path / str(number)).write_bytes(os.urandom(self._file_size))
        self.digests = digests(path)

    def bytes_missing_on(self, cluster):
        request = FindMissingBlobsRequest(digests=self.digests.values())
        with muster.connect(cluster.address, cluster.token) as channel:
            reply = BlobServiceStub(channel).FindMissingBlobs(request, timeout=DEADLINE_S)
        return len(reply.digests) * self._file_size - sum(reply.offsets.values())


@pytest.fixture(scope="module", params=[2560, 1], ids=["many small files", "one large file"])
def source(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("source")
    return Source(path, request.param)


@pytest.fixture
def stalled(site, source):
    """The link over which most of `source` has gone, and the `data add` that waits on it."""
    site.start_scheduler()
    link = site.link()
    link.cut_after(CUT_AT)
    adding = site.start("data", "add", "birds", source.path, env=through(link, site))
    link.wait_until_cut()
    du = ("du", "--summarize", "--bytes", site.state / "blobs")
    eventually(
        lambda: int(site.spawn(*du).finish(None).out.split()[0]) > CUT_AT - SLACK / 2,
        "the scheduler to take what has arrived",
    )
    return link, adding


def assert_no_version(site):
    assert site.json("data list") == []
    site.cli("submit", "--input", "d=data:birds", "--", "true", status=2)


def bytes_to_finish(site, source):
    """Adds the folder again, checks all of it, and returns how much travelled."""
    link = site.link()
    added = site.cli("data", "add", "birds", source.path, env=through(link, site))
    assert added.out == "birds@1\n"
    site.cli("data", "get", "birds")
    assert digests(site.folder / "birds") == source.digests
    return link.bytes_to_target


def test_upload_carries_on_after_a_kill_of_the_client(site, source, stalled):
    link, adding = stalled
    assert_no_version(site)

    adding.popen.kill()
    link.break_connections()

    rest = SIZE - CUT_AT + SLACK
    eventually(lambda: source.bytes_missing_on(site) < rest, "the scheduler to keep what arrived")
    assert_no_version(site)
    assert SIZE - CUT_AT - SLACK < bytes_to_finish(site, source) < rest + MIB


def test_upload_carries_on_after_a_kill_of_the_scheduler(site, source, stalled):
    _, adding = stalled

    site.scheduler().kill()
    adding.popen.kill()
    site.up()

    assert_no_version(site)
    assert bytes_to_finish(site, source) < SIZE - CUT_AT + SLACK


def test_version_that_was_acknowledged_outlives_a_kill(start_cluster, folder):
    cluster = start_cluster("--nodes", 0)
    files = {f"{n}": noise(100) for n in range(200)}
    add_files(cluster, files, "birds")

    cluster.scheduler().kill()
    cluster.up()

    cluster.cli("data", "get", "birds@1")
    assert read_tree(folder / "birds") == files


def test_same_folder_added_by_several_at_once_is_one_version(start_cluster, tmp_path, folder):
    cluster = start_cluster("--nodes", 0)
    files = {"large": noise(48 * MIB)} | {f"{n}": noise(100) for n in range(200)}
    source = write_tree(tmp_path / "source", files)

    racers = [cluster.start("data", "add", "birds", source) for _ in range(3)]

    assert [racer.finish().out for racer in racers] == ["birds@1\n"] * 3
    cluster.cli("data", "get", "birds")
    assert digests(folder / "birds") == digests(source)


def truncate(path):
    path.chmod(0o600)
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize(
    ("size", "damage"),
    [(100, flip_a_bit), (9 * MIB, flip_a_bit), (100, truncate), (100, os.unlink)],
    ids=["small file", "large file", "cut short", "gone"],
)
def test_damaged_blob_is_named_reaches_no_job_and_is_repaired_by_adding_again(
    start_cluster, tmp_path, size, damage
):
    cluster = start_cluster()
    content = noise(size)
    source = write_tree(tmp_path / "source", {"sound": "sound", "owls/17.jpg": content})
    cluster.cli("data", "add", "birds", source)
    ran = tmp_path / "ran"
    job = ("--input", "data=birds", *shell(f"cp data/owls/17.jpg {ran}"))

    damage(scheduler_blob(cluster, content))

    failed = cluster.wait(cluster.submit(*job), status=None)
    assert failed["state"] == "FAILED"
    assert_mentions(cluster.cli("why", failed["id"]).out, "owls/17.jpg", "repair", "add")
    assert not ran.exists()
    assert not scheduler_blob(cluster, content).exists()
    assert cluster.nodes()["node-1"]["state"] == "READY"

    assert cluster.cli("data", "add", "birds", source).out == "birds@1\n"
    cluster.complete(*job)
    assert ran.read_text() == content


def test_damaged_blob_is_named_and_left_out_of_a_download(cluster, folder):
    content, output = noise(100), noise(100)
    dataset = add_files(cluster, {"owls/17.jpg": content})
    job = cluster.complete(*shell(f"printf {output} > outputs/model.pt"))

    for damaged in (content, output):
        flip_a_bit(scheduler_blob(cluster, damaged))

    refused = cluster.cli("data", "get", dataset, "--to", "got", status=1)
    assert_mentions(refused.err, "owls/17.jpg", "damaged")
    assert_mentions(cluster.cli("get", job, "--to", "got", status=1).err, "model.pt", "damaged")
    assert read_tree(folder) == {}
