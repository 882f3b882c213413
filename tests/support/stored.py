"""What the tests of data sets, caches and garbage share."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

import muster
from harness import DEADLINE_S, shell, unique, write_tree
from muster.v1.blob_service_pb2 import FindMissingBlobsRequest
from muster.v1.blob_service_pb2_grpc import BlobServiceStub

MIB = 1 << 20
# A larger file is stored in parts of this size. From 1 MiB on, each has a pack to itself.
CHUNK = 4 * MIB

# A job that prints the `fingerprint` of its input `data`.
PRINT_FINGERPRINT = shell(
    "cd data && find . -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | sha256sum"
)


def noise(size):
    """Text of this many bytes that no cluster has seen."""
    return os.urandom(size // 2).hex()


def digest_of(content):
    return hashlib.sha256(content.encode()).hexdigest()


def fingerprint(files):
    return f"{digest_of(''.join(files[name] for name in sorted(files)))}  -\n".encode()


def add_files(client, files, name=None, **options):
    """Adds a folder with these files as a data set, and returns its NAME@VERSION."""
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(Path(scratch), files)
        return client.cli("data", "add", name or unique("set"), scratch, **options).out.strip()


def start_reading(client, source, *flags, **options):
    """Submits a job that prints the `fingerprint` of this input."""
    return client.submit("--input", f"data={source}", *flags, *PRINT_FINGERPRINT, **options)


def assert_read(client, job, files):
    """Waits for such a job, which must have got these files at its first attempt."""
    __tracebackhide__ = True
    assert len(client.wait(job)["attempts"]) == 1
    assert client.logs(job) == fingerprint(files)


def holders(client, dataset):
    return client.json("data show", dataset)["nodes"]


def through(link, cluster):
    """The variables that make a command reach the cluster over this link."""
    return {"MUSTER_ADDRESS": link.address, "MUSTER_TOKEN": cluster.token}


def missing_on(cluster, digests):
    """Those of the blobs that the scheduler would have a client send."""
    request = FindMissingBlobsRequest(digests=digests)
    with muster.connect(cluster.address, cluster.token) as channel:
        return list(BlobServiceStub(channel).FindMissingBlobs(request, timeout=DEADLINE_S).digests)


def _packs(state):
    for path in state.glob("packs/*/*"):
        with contextlib.suppress(FileNotFoundError):  # It has been collected since.
            yield path, path.read_bytes()


def packed_bytes(state):
    """The size of all packs in a scheduler's state directory."""
    return sum(len(pack) for _, pack in _packs(state))


def _packs_with(cluster, content):
    start = content.encode()[:CHUNK]
    return [path for path, pack in _packs(cluster.home / "local/scheduler") if start in pack]


def is_stored(cluster, content):
    """Whether the scheduler's disk has these bytes, or their first chunk."""
    return bool(_packs_with(cluster, content))


def pack_of(cluster, content):
    [path] = _packs_with(cluster, content)
    return path


def damage_stored(cluster, content):
    """Flips one bit of this content on the scheduler's disk, and none of its neighbours."""
    pack, start = pack_of(cluster, content), content.encode()[:CHUNK]
    flip_a_bit(pack, offset=pack.read_bytes().index(start) + len(start) // 2)


def cached_blob(cluster, content, node="local/node-1"):
    digest = digest_of(content)
    return cluster.home / node / "cache/blobs" / digest[:2] / digest


def flip_a_bit(path, keep_mtime=False, offset=None):
    """Damages a file in place, and leaves its size and mode as they were."""
    before = path.stat()
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if offset is None else offset] ^= 1
    path.chmod(0o600)
    with path.open("r+b") as file:
        file.write(content)
    path.chmod(before.st_mode)
    if keep_mtime:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
