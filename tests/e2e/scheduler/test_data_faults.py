"""Uploads that are cut off, and files that rot on the scheduler's disk."""

import hashlib
import os

import pytest

from harness import assert_mentions, eventually, read_tree, shell, write_tree
from stored import (
    CHUNK,
    MIB,
    add_files,
    damage_stored,
    digest_of,
    missing_on,
    noise,
    pack_of,
    through,
)

SIZE = 80 * MIB
CUT_AT = 60 * MIB
# On each of four streams, an unfinished pack and a message that was cut short.
SLACK = 4 * (CHUNK + MIB) + MIB
REST = SIZE - CUT_AT + SLACK


def digests(folder):
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.iterdir()}


class Source:
    """A folder of SIZE bytes, in files of one size."""

    def __init__(self, path, files):
        self.path = path
        self._blob_size = min(SIZE // files, CHUNK)
        self._blobs = []
        for number in range(files):
            parts = [os.urandom(self._blob_size) for _ in range(SIZE // files // self._blob_size)]
            self._blobs += [hashlib.sha256(part).hexdigest() for part in parts]
            (path / str(number)).write_bytes(b"".join(parts))
        self.digests = digests(path)

    def bytes_missing_on(self, cluster):
        return len(missing_on(cluster, self._blobs)) * self._blob_size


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
    eventually(lambda: source.bytes_missing_on(site) < REST, "the scheduler to take what arrived")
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

    assert_no_version(site)
    assert SIZE - CUT_AT - MIB < bytes_to_finish(site, source) < REST + MIB


def test_upload_carries_on_after_a_kill_of_the_scheduler(site, source, stalled):
    _, adding = stalled

    site.scheduler().kill()
    adding.popen.kill()
    site.up()

    assert_no_version(site)
    assert bytes_to_finish(site, source) < REST + MIB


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


def truncate(cluster, content):
    pack = pack_of(cluster, content)
    pack.chmod(0o600)
    os.truncate(pack, pack.stat().st_size // 2)


def delete(cluster, content):
    pack_of(cluster, content).unlink()


@pytest.mark.parametrize(
    ("size", "damage"),
    [(100, damage_stored), (9 * MIB, damage_stored), (MIB, truncate), (MIB, delete)],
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

    damage(cluster, content)

    failed = cluster.wait(cluster.submit(*job), status=None)
    assert failed["state"] == "FAILED"
    assert_mentions(cluster.cli("why", failed["id"]).out, "owls/17.jpg", "repair", "add")
    assert not ran.exists()
    assert missing_on(cluster, [digest_of(content)]) == [digest_of(content)]
    assert cluster.nodes()["node-1"]["state"] == "READY"

    assert cluster.cli("data", "add", "birds", source).out == "birds@1\n"
    cluster.complete(*job)
    assert ran.read_text() == content


def test_lost_pack_with_a_folders_list_fails_its_job_and_is_repaired_by_adding_again(
    start_cluster, tmp_path
):
    cluster = start_cluster()
    files = {"one": noise(100), "two": noise(100)}
    source = write_tree(tmp_path / "source", files)
    cluster.cli("data", "add", "birds", source)
    run = ("run", "--input", "data=birds", "--", "cat", "data/one", "data/two")

    delete(cluster, files["one"])

    failed = cluster.cli(*run, status=None)
    assert (failed.status != 0, failed.out) == (True, "")
    assert_mentions(failed.err, "add")
    assert cluster.cli("data", "add", "birds", source).out == "birds@1\n"
    assert cluster.cli(*run).out == files["one"] + files["two"]


def test_damaged_blob_is_named_and_left_out_of_a_download(cluster, folder):
    content, output = noise(100), noise(100)
    dataset = add_files(cluster, {"owls/17.jpg": content})
    job = cluster.complete(*shell(f"printf {output} > outputs/model.pt"))

    for damaged in (content, output):
        damage_stored(cluster, damaged)

    refused = cluster.cli("data", "get", dataset, "--to", "got", status=1)
    assert_mentions(refused.err, "owls/17.jpg", "damaged")
    assert_mentions(cluster.cli("get", job, "--to", "got", status=1).err, "model.pt", "damaged")
    assert read_tree(folder) == {}
