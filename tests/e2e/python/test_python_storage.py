"""Chunks, buckets and removal through the Python client."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

import muster
from faults import Link
from harness import DEADLINE_S, assert_mentions, eventually, held_port, unique, write_tree
from muster._files import bucket, upload

MIB = 1 << 20


def fill(folder):
    """Gives it a file of each kind that travels differently, and returns their contents."""
    sizes = {"empty": 0, "alone": 2 * MIB, "one-chunk": 4 * MIB, "large": 9 * MIB}
    sizes |= {f"small-{number}": 30_000 for number in range(200)}
    files = {name: os.urandom(size) for name, size in sizes.items()}
    files["repeats"] = files["one-chunk"] * 2 + files["alone"]
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return files


def holds(folder, files):
    return {path.name: path.read_bytes() for path in folder.iterdir()} == files


@contextlib.contextmanager
def watched(cluster):
    """A client, and the link that counts what passes between it and the scheduler."""
    with (
        contextlib.closing(Link(cluster.address)) as link,
        muster.Client(address=link.address, token=cluster.token) as api,
    ):
        yield api, link


@pytest.fixture
def in_bucket(s3, start_cluster, tmp_path):
    """A cluster that keeps its files in a bucket."""
    (config := tmp_path / "scheduler.yaml").write_text(f"blobs: {s3.new_bucket().url}/muster\n")
    return start_cluster("--config", config, env=s3.env)


def test_one_changed_byte_sends_one_chunk(cluster, folder, tmp_path):
    content = bytearray(os.urandom(21 * MIB))
    (folder / "large").write_bytes(content)
    with watched(cluster) as (api, link):
        name = api.data.add(unique("large"), folder).name
        content[9 * MIB] ^= 1
        (folder / "large").write_bytes(content)
        before = link.bytes_to_target
        dataset = api.data.add(name, folder)
        assert 4 * MIB < link.bytes_to_target - before < 5 * MIB
        assert api.data.download(dataset, "large", tmp_path).read_bytes() == content


def test_a_user_sends_chunks_and_is_refused_before_too_many(team, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("MUSTER_HOME", str(tmp_path / "home"))
    invitation = team.cli("users", "add", "alice").out.split()[2:]
    files = fill(folder)
    with muster.login(*invitation) as api:
        assert holds(api.data.download(api.data.add("birds", folder), to=tmp_path / "to"), files)
        assert [each.user for each in api.storage().users] == ["alice"]
        with pytest.raises(muster.LimitError):
            upload._upload(api._scheduler, [upload.Blob("0" * 64, 1 << 50, b"", b"")], "too much")


def test_with_a_bucket_the_bytes_pass_the_scheduler_by(in_bucket, folder, tmp_path, capsys):
    files = fill(folder)
    with watched(in_bucket) as (api, link):
        dataset = api.data.add("birds", folder)
        assert link.bytes_to_target < MIB
        assert holds(api.data.download(dataset, to=tmp_path / "to"), files)
        assert link.bytes_from_target < 7 * MIB  # The small files.

        command = "cp data/large outputs"
        job = api.submit(command, folder=None, input={"data": dataset}).wait(check=True)
        assert job.download("large", tmp_path).read_bytes() == files["large"]
        assert link.bytes_from_target < 7 * MIB
        assert api.storage().bucket_url.startswith("s3://")
    assert "through the scheduler" not in capsys.readouterr().err


def test_a_client_that_cannot_reach_the_bucket_uses_the_scheduler(
    in_bucket, folder, tmp_path, monkeypatch, capsys
):
    files = fill(folder)
    with held_port() as port, watched(in_bucket) as (api, _):
        refusing = f"127.0.0.1:{port}"
        monkeypatch.setattr(bucket, "urlsplit", lambda url: urlsplit(url)._replace(netloc=refusing))
        assert holds(api.data.download(api.data.add("birds", folder), to=tmp_path / "to"), files)
    assert capsys.readouterr().err.count("through the scheduler") == 2


def test_an_upload_waits_for_a_bucket_that_is_away_but_not_for_ever(
    s3, in_bucket, folder, tmp_path, monkeypatch, capsys
):
    with watched(in_bucket) as (api, _), ThreadPoolExecutor() as pool:
        api.data.add("before", write_tree(tmp_path / "before", {"a": "a" * 2 * MIB}))
        files = fill(folder)
        s3.stop()
        with monkeypatch.context() as patch:
            patch.setattr(upload, "_STALL_S", 0)
            with pytest.raises(muster.UnavailableError, match="cannot store birds"):
                api.data.add("birds", folder)
        adding = pool.submit(api.data.add, "birds", folder)
        eventually(lambda: "still trying" in capsys.readouterr().err, "the upload to fail once")
        s3.start()
        assert holds(api.data.download(adding.result(DEADLINE_S), to=tmp_path / "to"), files)


def test_a_file_that_changes_on_its_way_to_the_bucket_is_named(in_bucket, folder, monkeypatch):
    hash_tree = upload.hash_tree

    def hash_and_change(*arguments):
        hashed = hash_tree(*arguments)
        (folder / name).write_bytes(os.urandom(len(files[name])))
        return hashed

    monkeypatch.setattr(upload, "hash_tree", hash_and_change)
    with watched(in_bucket) as (api, _):
        for name in ("small-7", "large"):
            files = fill(folder)
            with pytest.raises(muster.MusterError, match=f"{name} changed while"):
                api.data.add("birds", folder)


def test_a_bucket_is_an_input_or_a_data_set(s3, api, cluster, monkeypatch):
    own = s3.new_bucket(versioned=True)
    own.put({"birds/a": "first"})
    url = f"{own.url}/birds"
    with monkeypatch.context() as patch:
        for name, value in s3.env.items():
            patch.setenv(name, value)
        job = api.submit("cat data/a", input={"data": url}, hold=True)
    assert job.message.spec.inputs["data"].bucket_url == url
    assert own.secret_name in cluster.cli("secrets").out
    assert s3.secret_key not in str(job.message)

    dataset = api.data.add(unique("birds"), url)  # With the stored keys.
    assert (dataset.bucket_url, dataset.files) == (url, 1)
    assert url in repr(api.data.list())
    own.put({"birds/a": "second"})
    assert job.release().wait().logs() == job.rerun().wait().logs() == "first"
    both = api.submit("cat old/a new/a", input={"old": dataset, "new": url})
    assert both.wait().logs() == "firstsecond"


def test_a_bucket_that_cannot_be_read_is_refused_with_the_cause(s3, api, monkeypatch):
    own = s3.new_bucket()
    own.put({"a": "a"})
    for name, value in (s3.env | {"AWS_SECRET_ACCESS_KEY": "wrong"}).items():
        monkeypatch.setenv(name, value)
    for url, cause in {own.url: "check your keys", "s3://": "s3://BUCKET"}.items():
        with pytest.raises(muster.InvalidRequestError, match=cause):
            api.submit("true", input={"data": url})
        with pytest.raises(muster.InvalidRequestError, match=cause):
            api.data.add("refused", url)


def test_storage_names_the_largest_job_and_remove_frees_it(start_cluster, folder, gate):
    with watched(start_cluster()) as (api, _):
        api.data.add("birds", write_tree(folder, {"a": "a" * 1000}))
        command = f"head -c {6 * MIB} /dev/urandom > outputs/model; echo done; {gate.shell}"
        job = api.submit(command, folder=None, name="heavy")
        with pytest.raises(muster.MusterError, match="has not ended"):
            job.remove()
        gate.open()
        job.wait(check=True)

        before = api.storage()
        [user] = before.users
        assert user.job_bytes >= 6 * MIB > user.dataset_bytes >= 1000
        assert [(each.job, each.name) for each in before.largest] == [
            (job.id, "heavy"),
            (None, "birds@1"),
        ]
        assert_mentions(repr(before), "6 MiB", "free", "heavy", "birds@1")

        assert job.remove() >= 6 * MIB
        assert job.remove() == 0
        assert api.storage().stored_bytes < MIB
        assert job.refresh().state == "SUCCEEDED"
        for read in (job.logs, job.download, job.metrics):
            with pytest.raises(muster.MusterError, match="was removed"):
                read()
