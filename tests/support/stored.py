"""What the tests of data sets, caches and garbage share."""

import hashlib
import os
import tempfile
from pathlib import Path

from harness import unique, write_tree

MIB = 1 << 20


def noise(size):
    """Text of this many bytes that no cluster has seen."""
    return os.urandom(size // 2).hex()


def add_files(client, files, name=None, **options):
    """Adds a folder with these files as a data set, and returns its NAME@VERSION."""
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(Path(scratch), files)
        return client.cli("data", "add", name or unique("set"), scratch, **options).out.strip()


def through(link, cluster):
    """The variables that make a command reach the cluster over this link."""
    return {"MUSTER_ADDRESS": link.address, "MUSTER_TOKEN": cluster.token}


def _blob(folder, content):
    digest = hashlib.sha256(content.encode()).hexdigest()
    return folder / "blobs" / digest[:2] / digest


def scheduler_blob(cluster, content):
    return _blob(cluster.home / "local/scheduler", content)


def cached_blob(cluster, content):
    return _blob(cluster.home / "local/node-1/cache", content)


def flip_a_bit(path, keep_mtime=False):
    """Damages a file in place, and leaves its size and mode as they were."""
    before = path.stat()
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.chmod(0o600)
    with path.open("r+b") as file:
        file.write(content)
    path.chmod(before.st_mode)
    if keep_mtime:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
