"""Chunks, signed requests and AWS keys, against mocks on loopback."""

import contextlib
import hashlib
import http.server
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

import muster
from harness import held_port
from muster import _bucket_keys
from muster._files import bucket, download, packs
from muster._files.tree import CHUNK_BYTES, Blob
from muster.v1.file_pb2 import FileEntry, FilePart, SignedUrl
from muster.v1.job_pb2 import JobSpec
from muster.v1.job_service_pb2 import ReadOutputsRequest, ReadOutputsResponse

MIB = 1 << 20
KEYS = {"AWS_ACCESS_KEY_ID": "made-up-id", "AWS_SECRET_ACCESS_KEY": "made-up-key"}


class Handler(http.server.BaseHTTPRequestHandler):
    """Answers with the server's next status for the path, and else with the path itself."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        self.server.seen.append(SimpleNamespace(port=self.client_address[1], body=body))
        statuses = self.server.statuses.get(path)
        answer = path.encode() if self.command == "GET" else b""
        self.send_response(statuses.pop(0) if statuses else 200)
        self.send_header("content-length", len(answer))
        self.end_headers()
        self.wfile.write(answer)

    def do_PUT(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(bucket, "_PAUSES_S", (0, 0))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.seen, mock.statuses = [], {}
        mock.origin = f"http://127.0.0.1:{mock.server_port}"
        mock.sign = lambda path: SignedUrl(url=f"{mock.origin}{path}?key=k", size_bytes=len(path))
        threading.Thread(target=mock.serve_forever, args=(0.01,)).start()
        yield mock
        mock.shutdown()


@pytest.fixture
def signed():
    with contextlib.closing(bucket.Bucket()) as requests:
        yield requests


@pytest.mark.parametrize("size", [0, CHUNK_BYTES, CHUNK_BYTES + 1, 2 * CHUNK_BYTES])
def test_only_a_blob_above_a_chunks_size_has_chunks(size):
    content = os.urandom(size)
    chunks = [content[start : start + CHUNK_BYTES] for start in range(0, size, CHUNK_BYTES)]
    digests = b"".join(hashlib.sha256(chunk).digest() for chunk in chunks if len(chunks) > 1)
    blob = Blob.of(content)
    assert (blob.digest, blob.chunks) == (hashlib.sha256(content).hexdigest(), digests)


def test_small_blobs_share_a_pack_and_others_have_their_own():
    batch = [packs.Range("", size, b"") for size in [0, 1, MIB, *[MIB - 1] * 5, CHUNK_BYTES, 1]]
    assert [len(pack) for pack in packs._packs(batch)] == [2, 1, 4, 1, 1, 1]


def test_requests_share_a_connection_and_outlast_a_busy_bucket(server, signed):
    body = os.urandom(MIB + 1)
    signed.put(server.sign("/a"), body)
    assert signed.get(server.sign("/a")) == b"/a"
    assert [each.body for each in server.seen] == [body, b""]
    assert len({each.port for each in server.seen}) == 1
    server.statuses["/a"] = [503, 500]
    assert signed.get(server.sign("/a")) == b"/a"


@pytest.mark.parametrize(("status", "tries"), [(403, 1), (307, 1), (503, 3)])
def test_a_refusal_is_named_without_the_url(server, signed, status, tries):
    server.statuses["/a"] = [status] * 5
    with pytest.raises(bucket.BucketError, match=rf"^it answered {status}$"):
        signed.get(server.sign("/a"))
    assert len(server.seen) == tries


@pytest.mark.parametrize("size", [1, 100])
def test_an_answer_of_another_length_is_refused(server, signed, size):
    with pytest.raises(bucket.BucketError, match=f"{size} bytes"):
        signed.get(SignedUrl(url=f"{server.origin}/long", size_bytes=size))
    assert signed.get(server.sign("/a")) == b"/a"


def test_a_failed_handshake_leaves_no_plain_connection(server, signed):
    url = SignedUrl(url=f"{server.origin.replace('http', 'https')}/a", size_bytes=2)
    for _ in range(2):
        with pytest.raises(bucket.BucketError):
            signed.get(url)
    assert not server.seen


def fetch(folder, content, urls):
    """Downloads a file between two small ones. Returns whether each request took URLs."""
    asked = []

    def part(path, data, **fields):
        digest = hashlib.sha256(data).hexdigest()
        entry = FileEntry(path=path, kind="FILE_KIND_REGULAR", mode=0o644, digest=digest)
        return FilePart(entry=entry, **fields or {"data": data})

    def read(_, request, consume):
        asked.append(request.takes_urls)
        by_url = [part(b"b", content, url=urls[0]), *(FilePart(url=url) for url in urls[1:])]
        large = by_url if request.takes_urls else [part(b"b", content)]
        consume(iter([ReadOutputsResponse(parts=[part(b"a", b"a"), *large, part(b"c", b"c")])]))

    download.download(SimpleNamespace(read=read), None, ReadOutputsRequest(), folder)
    assert [(folder / name).read_bytes() for name in "abc"] == [b"a", content, b"c"]
    assert len(list(folder.iterdir())) == 3
    return asked


def test_a_download_keeps_the_order_of_what_it_fetches_side_by_side(server, tmp_path):
    paths = [f"/{number}" for number in range(40)]
    server.statuses["/3"] = [503, 503]
    assert fetch(tmp_path, "".join(paths).encode(), list(map(server.sign, paths))) == [True]


def test_a_download_turns_to_the_scheduler_if_the_bucket_is_out_of_reach(tmp_path, capsys):
    with held_port() as port:
        url = SignedUrl(url=f"http://127.0.0.1:{port}/b", size_bytes=1)
        assert fetch(tmp_path, b"b", [url]) == [True, False]
    assert "through the scheduler" in capsys.readouterr().err


def test_a_download_turns_to_the_scheduler_after_wrong_bytes(server, tmp_path):
    assert fetch(tmp_path, b"right", [server.sign("/wrong")]) == [True, False]


@pytest.fixture
def aws(monkeypatch, tmp_path, server):
    """An account without AWS settings, on a machine whose role the mock server would give."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.origin)
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.origin)
    (tmp_path / ".aws").mkdir()
    yield tmp_path / ".aws"
    assert not server.seen


def stored_for(*urls, job=None, before=()):
    secrets = {}
    access = SimpleNamespace(
        ListSecrets=lambda _: SimpleNamespace(names=before),
        SetSecret=lambda request: secrets.update({request.name: request.value}),
    )
    scheduler = SimpleNamespace(access=access, call=lambda method, request: method(request))
    _bucket_keys.send_bucket_keys(scheduler, urls, job)
    return secrets


def test_an_endpoint_alone_does_not_replace_stored_keys(aws, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "a")
    stored = stored_for("s3://old", "s3://new", before=["S3_OLD"])
    assert stored == {"S3_NEW": "AWS_ENDPOINT_URL='a'\n"}


def test_a_jobs_own_variables_go_first(aws, monkeypatch, capsys):
    for name, value in (KEYS | {"AWS_SESSION_TOKEN": "other", "AWS_REGION": "eu"}).items():
        monkeypatch.setenv(name, value)
    job = JobSpec(env={"AWS_ENDPOINT_URL": "a"})
    job.own_secrets.files.add(
        content=b"export AWS_ACCESS_KEY_ID = 'id' # mine\r\nAWS_SECRET_ACCESS_KEY=k/+=\r\n"
        b"# AWS_REGION=us\nAWS_REGION=${X}\nAWS_ENDPOINT_URL=b"
    )
    assert stored_for("s3://lab", job=job)["S3_LAB"] == (
        "AWS_ENDPOINT_URL='a'\nAWS_REGION='eu'\n"
        "AWS_ACCESS_KEY_ID='id'\nAWS_SECRET_ACCESS_KEY='k/+='\n"
    )
    assert "your secret S3_LAB" in capsys.readouterr().err


def test_keys_in_variables_become_a_secret_for_each_bucket(aws, monkeypatch):
    assert stored_for("s3://lab") == {}
    others = {"AWS_ENDPOINT_URL": "a", "AWS_ENDPOINT_URL_S3": "b", "AWS_DEFAULT_REGION": "c"}
    for name, value in (KEYS | others).items():
        monkeypatch.setenv(name, value)
    text = (
        "AWS_ENDPOINT_URL='b'\nAWS_REGION='c'\n"
        "AWS_ACCESS_KEY_ID='made-up-id'\nAWS_SECRET_ACCESS_KEY='made-up-key'\n"
    )
    urls = "s3://lab", "s3://my-data.eu/a", "s3://Upper", "s3://", ""
    assert stored_for(*urls) == {"S3_LAB": text, "S3_MY_DATA_EU": text}

    monkeypatch.setenv("AWS_SESSION_TOKEN", "made-up\n")
    with pytest.raises(muster.InvalidRequestError, match="AWS_SESSION_TOKEN has") as refusal:
        stored_for("s3://lab")
    assert "made-up" not in str(refusal.value)


def test_botocore_gives_a_profiles_keys_and_never_the_machines(aws, monkeypatch):
    pytest.importorskip("botocore")
    (aws / "config").write_text(
        "[profile lab]\nregion = eu\n"
        "[profile role]\nrole_arn = made-up\ncredential_source = Ec2InstanceMetadata\n"
    )
    (aws / "credentials").write_text(
        "[lab]\n" + "".join(f"{name.lower()} = {value}\n" for name, value in KEYS.items())
    )
    assert _bucket_keys.find_access({}) == {}
    monkeypatch.setenv("AWS_PROFILE", "role")
    assert _bucket_keys.find_access({}) == {}
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert _bucket_keys.find_access({}) == KEYS | {"AWS_REGION": "eu"}
    monkeypatch.setenv("AWS_PROFILE", "absent")
    with pytest.raises(muster.InvalidRequestError, match="absent"):
        _bucket_keys.find_access({})


def test_the_client_loads_nothing_for_buckets_until_it_needs_them():
    script = "import muster, sys; muster.Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"http.client", "botocore", "muster._storage"} & set(loaded)
