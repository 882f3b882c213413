"""What chunks and packs save, and the state directories from before them."""

import contextlib
import hashlib
import sqlite3
import tarfile

import pytest

from harness import TEST_DATA, assert_mentions, read_tree, shell
from muster.v1 import file_pb2
from stored import (
    CHUNK,
    MIB,
    add_files,
    assert_read,
    flip_a_bit,
    is_stored,
    noise,
    packed_bytes,
    start_reading,
    through,
)


def with_one_byte_changed(content):
    return content[: 2 * CHUNK + 7] + "!" + content[2 * CHUNK + 8 :]


@pytest.mark.parametrize(
    "change", [with_one_byte_changed, lambda old: old + noise(CHUNK)], ids=["a byte", "appended"]
)
def test_change_to_a_large_file_sends_and_stores_one_chunk(site, folder, change):
    site.start_scheduler()
    old = noise(6 * CHUNK)
    new = change(old)
    add_files(site, {"file": old}, "birds")
    link, before = site.link(), packed_bytes(site.state)

    add_files(site, {"file": new}, "birds", env=through(link, site))

    assert link.bytes_to_target // MIB == CHUNK // MIB
    assert (packed_bytes(site.state) - before) // MIB == CHUNK // MIB
    site.cli("data", "remove", "birds@1")
    site.cli("gc", "--recent")
    assert packed_bytes(site.state) // MIB == len(new) // MIB
    site.cli("data", "get", "birds")
    assert read_tree(folder) == {"birds/file": new}


def test_node_fetches_only_the_chunk_that_has_changed(site):
    site.start_scheduler()
    link = site.link()
    site.add_node("node", link=link)
    old = {"file": noise(6 * CHUNK)}
    new = {"file": with_one_byte_changed(old["file"])}
    assert_read(site, start_reading(site, add_files(site, old, "birds")), old)
    before = link.bytes_from_target

    assert_read(site, start_reading(site, add_files(site, new, "birds")), new)

    assert (link.bytes_from_target - before) // MIB == CHUNK // MIB


def test_output_that_is_an_input_with_one_byte_changed_sends_one_chunk(site):
    site.start_scheduler()
    link = site.link()
    site.add_node("node", link=link)
    old = noise(6 * CHUNK)
    patch = f"printf ! | dd of=outputs/file bs=1 seek={2 * CHUNK + 7} conv=notrunc"
    script = shell(f"cat data/file > outputs/file; {patch}")

    job = site.complete("--input", f"data={add_files(site, {'file': old})}", *script)

    assert link.bytes_to_target // MIB == CHUNK // MIB
    assert site.outputs(job) == {"file": with_one_byte_changed(old)}


def disk_use(folder):
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))


def test_small_files_cost_about_their_size(site):
    site.start_scheduler()
    site.add_node("node")
    files = {f"{n % 10}/{n}": noise(100) for n in range(5000)}
    before = disk_use(site.state)

    dataset = add_files(site, files)

    # A file for each would take a block of 4,096 bytes.
    assert disk_use(site.state) - before < 400 * len(files)
    assert_read(site, start_reading(site, dataset), files)


class FirstRelease:
    """That release's state directory, with a file for each blob, and the data set `birds` added.

    Its job 1 wrote outputs/result and stray, committed step-2/state, and exited with 3.
    """

    def __init__(self, state):
        self._state = state
        with tarfile.open(TEST_DATA / "first-release.tar.gz") as archive:
            archive.extractall(state, filter="data")
        self.files = {"empty": "", "large": noise(9 * MIB)}
        self.files |= {f"small/{n:03}": noise(100) for n in range(300)}
        self.blobs = {name: self._add_blob(text.encode()) for name, text in self.files.items()}
        entries = [
            entry_of(name, text.encode(), mode=0o644) for name, text in sorted(self.files.items())
        ]
        self.manifest = self._add_blob(manifest_of(entries))
        self._add_dataset(self.manifest.name)

    def _add_blob(self, content):
        digest = hashlib.sha256(content).hexdigest()
        path = self._state / "blobs" / digest[:2] / digest
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o400)
        return path

    def _add_dataset(self, digest):
        # A store.v1.Dataset with its name, version, digest, and the state of being present.
        record = b"\x0a\x05birds" + b"\x10\x01" + b"\x1a\x40" + digest.encode() + b"\x48\x01"
        record += f"{crc32c(record):08x}".encode()
        with contextlib.closing(sqlite3.connect(self._state / "muster.db")) as database, database:
            database.execute("INSERT INTO datasets VALUES ('birds', 1, 1, ?)", [record])

    def become_backup(self):
        paths = sorted(path for path in self._state.rglob("*") if path.is_file())
        listed = manifest_of(
            entry_of(str(path.relative_to(self._state)), path.read_bytes(), mode=0o600)
            for path in paths
        )
        digest = hashlib.sha256(listed).hexdigest()
        (self._state / "backup.manifest").write_bytes(f"{digest}\n".encode() + listed)

    def assert_is_whole_on(self, site):
        assert site.outputs(1) == {"result": "kept\n", "stray": "too\n"}
        assert site.outputs(1, "--checkpoint") == {"step-2/state": "two\n"}
        assert_read(site, start_reading(site, "birds"), self.files)


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 * (crc & 1))
    return crc ^ 0xFFFFFFFF


def entry_of(path, content, mode):
    return file_pb2.FileEntry(
        path=path.encode(),
        kind=file_pb2.FILE_KIND_REGULAR,
        mode=mode,
        size_bytes=len(content),
        digest=hashlib.sha256(content).hexdigest(),
    )


def manifest_of(entries):
    return file_pb2.Manifest(format_version=1, entries=entries).SerializeToString()


@pytest.mark.parametrize("source", ["state directory", "backup"])
def test_loose_blobs_of_the_first_release_are_packed_and_all_kept(site, tmp_path, source):
    old = FirstRelease(tmp_path / "backup" if source == "backup" else site.state)
    if source == "backup":
        old.become_backup()
        site.cli("restore", tmp_path / "backup")
    else:
        (site.state / "blobs/incoming/broken-off.part").write_text("half")

    site.start_scheduler()

    assert [name for name in ("blobs", "checkpoints") if (site.state / name).exists()] == []
    assert site.json("gc", "--recent")["freed_bytes"] == 0
    site.scheduler().kill()
    site.up()
    site.add_node("new")
    old.assert_is_whole_on(site)


def test_loose_blobs_of_the_first_release_move_straight_to_a_bucket(site, s3):
    old, bucket = FirstRelease(site.state), s3.new_bucket()

    site.start_scheduler(env=s3.env, blobs=bucket.url)

    assert bucket.holds(old.files["small/007"])
    assert packed_bytes(site.state) == 0
    site.add_node("new")
    old.assert_is_whole_on(site)


def test_damaged_loose_blob_is_set_aside_and_costs_no_other(site, folder):
    old = FirstRelease(site.state)
    flip_a_bit(old.blobs["small/007"])

    site.start_scheduler()

    assert [path.name for path in (site.state / "damaged").iterdir()] == [
        old.blobs["small/007"].name
    ]
    assert_mentions(site.cli("data", "get", "birds", status=1).err, "small/007")
    assert site.outputs(1) == {"result": "kept\n", "stray": "too\n"}
    add_files(site, {"again": old.files["small/007"]})
    site.cli("data", "get", "birds", "--to", "repaired")
    assert read_tree(folder / "repaired") == old.files


def test_files_of_a_damaged_loose_manifest_are_not_collected(site):
    old = FirstRelease(site.state)
    flip_a_bit(old.manifest)
    site.start_scheduler()

    refused = site.cli("gc", "--recent", status=1)

    assert_mentions(refused.err, "birds@1", "damaged")
    assert is_stored(site, old.files["small/007"])
