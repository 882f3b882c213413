"""The public API, through the Python stubs."""

import contextlib
import hashlib
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

import muster
from attempts import endings
from harness import DEADLINE_S, assert_mentions, eventually, shell
from muster.v1 import (
    blob_service_pb2,
    blob_service_pb2_grpc,
    file_pb2,
    job_pb2,
    job_service_pb2,
    job_service_pb2_grpc,
    node_service_pb2,
    node_service_pb2_grpc,
    sharing_service_pb2,
    sharing_service_pb2_grpc,
)


class Api:
    """Makes `api.GetJob(id=1)` of a stub's method and its request message."""

    def __init__(self, channel):
        self._blobs = blob_service_pb2_grpc.BlobServiceStub(channel)
        self._services = [
            (job_service_pb2_grpc.JobServiceStub(channel), job_service_pb2),
            (node_service_pb2_grpc.NodeServiceStub(channel), node_service_pb2),
            (sharing_service_pb2_grpc.SharingServiceStub(channel), sharing_service_pb2),
            (self._blobs, blob_service_pb2),
        ]

    def __getattr__(self, method):
        stub, messages = next(pair for pair in self._services if hasattr(pair[0], method))
        request = getattr(messages, f"{method}Request")
        return lambda **fields: getattr(stub, method)(request(**fields), timeout=DEADLINE_S)

    def submit(self, *command, request_id="", **spec):
        spec = job_pb2.JobSpec(command=command, **spec)
        return self.SubmitJob(spec=spec, request_id=request_id).job

    def upload(self, data, digest=None):
        chunk = file_pb2.BlobChunk(digest=digest or digest_of(data), data=data, last=True)
        request = blob_service_pb2.UploadBlobsRequest(chunks=[chunk])
        self._blobs.UploadBlobs(iter([request]), timeout=DEADLINE_S)
        return chunk.digest

    def upload_manifest(self, *entries):
        return self.upload(file_pb2.Manifest(format_version=1, entries=entries).SerializeToString())

    def pages(self, method, items, **fields):
        token = ""
        while True:
            reply = getattr(self, method)(page_token=token, **fields)
            yield list(getattr(reply, items))
            if not (token := reply.next_page_token):
                return


@contextlib.contextmanager
def connected(cluster):
    with muster.connect(address=cluster.address, token=cluster.token) as channel:
        yield Api(channel)


@pytest.fixture
def api(cluster):
    with connected(cluster) as connection:
        yield connection


@contextlib.contextmanager
def refused(code, *words):
    with pytest.raises(grpc.RpcError) as raised:
        yield
    assert raised.value.code().name == code, raised.value.details()
    assert_mentions(raised.value.details(), *words)


def digest_of(data):
    return hashlib.sha256(data).hexdigest()


def file_entry(path, data=b"content", mode=0o644):
    kind = file_pb2.FILE_KIND_REGULAR
    return file_pb2.FileEntry(
        path=path, kind=kind, mode=mode, size_bytes=len(data), digest=digest_of(data)
    )


def link_entry(path, target):
    return file_pb2.FileEntry(path=path, kind=file_pb2.FILE_KIND_LINK, link_target=target)


def test_watch_sends_the_job_now_and_at_each_change_until_it_ends(api, gate):
    blocker = api.submit("sleep", "600", gpus=4, nodes=2)
    job = api.submit("sh", "-c", f"{gate.shell}; exit 4", gpus=1)
    updates = (reply.job for reply in api.WatchJob(id=job.id))

    assert next(updates).state == job_pb2.JOB_STATE_QUEUED
    api.CancelJob(id=blocker.id, comment="make room")
    assert any(update.state == job_pb2.JOB_STATE_RUNNING for update in updates)
    gate.open()
    *_, last = updates

    assert (last.state, last.exit_code) == (job_pb2.JOB_STATE_FAILED, 4)
    assert [reply.job for reply in api.WatchJob(id=job.id)] == [last]
    assert "make room" in api.GetJob(id=blocker.id).job.reason


def test_log_stream_resumes_at_an_offset(api):
    job = api.submit("printf", "0123456789")
    assert b"".join(c.data for c in api.StreamLogs(id=job.id, follow=True)) == b"0123456789"

    [chunk] = api.StreamLogs(id=job.id, offsets={0: 4})

    assert (chunk.rank, chunk.offset, chunk.data, chunk.world_size) == (0, 4, b"456789", 1)


def test_repeated_request_id_makes_one_job_even_when_the_repeats_race(api):
    request_id = str(uuid.uuid4())

    def submit(_):
        return api.submit("true", experiment=request_id, request_id=request_id).id

    with ThreadPoolExecutor(8) as pool:
        [job] = set(pool.map(submit, range(8)))
    list(api.WatchJob(id=job))

    assert submit("after its end") == job
    assert [each.id for each in api.ListJobs(experiment=request_id).jobs] == [job]


def test_request_id_is_remembered_across_a_restart(start_cluster):
    cluster = start_cluster()
    with connected(cluster) as api:
        job = api.submit("true", request_id="once").id
    cluster.scheduler().kill()
    cluster.up()

    with connected(cluster) as api:
        assert api.submit("true", request_id="once").id == job
        assert api.submit("true", request_id="another").id > job


def test_job_pages_neither_skip_nor_repeat_while_jobs_arrive(api):
    jobs = [api.submit("true", experiment="paged").id for _ in range(5)]

    pages = []
    for page in api.pages("ListJobs", "jobs", page_size=2, experiment="paged"):
        pages.append([job.id for job in page])
        api.submit("true", experiment="paged")

    assert max(map(len, pages)) == 2
    assert [job for page in pages for job in page] == jobs[::-1]


def test_cli_lists_more_jobs_than_one_page_holds(start_cluster):
    cluster = start_cluster("--cpus", 1)
    with connected(cluster) as api, ThreadPoolExecutor(16) as pool:
        jobs = list(pool.map(lambda _: api.submit("sleep", "600").id, range(1010)))
        assert len(api.ListJobs().jobs) == 100
        assert len(api.ListJobs(page_size=5000).jobs) <= 1000

    assert cluster.job_ids("--limit", 0) == sorted(jobs, reverse=True)


def test_nodes_and_outputs_come_in_pages(api):
    job = api.submit("touch", "outputs/c", "outputs/a", "outputs/b")
    list(api.WatchJob(id=job.id))

    nodes = api.pages("ListNodes", "nodes", page_size=1)
    outputs = api.pages("ListOutputs", "entries", id=job.id, page_size=2)

    assert [[node.name for node in page] for page in nodes] == [["node-1"], ["node-2"]]
    assert [[entry.path for entry in page] for page in outputs] == [[b"a", b"b"], [b"c"]]


def test_bad_requests_get_the_documented_codes(api):
    with refused("NOT_FOUND", 987654):
        api.GetJob(id=987654)
    with refused("NOT_FOUND", 987654):
        list(api.WatchJob(id=987654))
    with refused("INVALID_ARGUMENT", "page_token"):
        api.ListJobs(page_token="made up")
    with refused("INVALID_ARGUMENT", "request_id"):
        api.submit("true", request_id="x" * 129)
    with refused("OUT_OF_RANGE"):
        api.submit("true", gpus=64)
    with refused("FAILED_PRECONDITION", "node-1"):
        api.DeleteNode(name="node-1")


@pytest.mark.parametrize(
    "spec",
    [
        {"command": []},
        {"command": ["echo", "a\0b"]},
        {"gpus": -1},
        {"gpus": float("nan")},
        {"cpus": float("inf")},
        {"nodes": -1},
        {"procs_per_node": 2**31 - 1},
        {"memory_bytes": -1},
        {"grace": {"seconds": -1}},
        {"env": {"A=B": "c"}},
        {"in_place_directory": "relative"},
        {"code_digest": "../admin.token"},
    ],
    ids=str,
)
def test_spec_that_makes_no_sense_is_refused(api, spec):
    with refused("INVALID_ARGUMENT"):
        api.SubmitJob(spec={"command": ["true"]} | spec)


def test_job_runs_in_a_folder_uploaded_as_blobs(api):
    script = f"#!/bin/sh\necho uploaded # {uuid.uuid4()}\n".encode()
    assert api.FindMissingBlobs(digests=[digest_of(script)]).digests == [digest_of(script)]
    assert api.FindMissingBlobs(digests=[api.upload(script)]).digests == []

    code = api.upload_manifest(file_entry(b"bin/job", script, mode=0o755))
    job = api.submit("bin/job", code_digest=code)

    assert b"".join(c.data for c in api.StreamLogs(id=job.id, follow=True)) == b"uploaded\n"


def test_blob_that_does_not_match_its_digest_is_not_stored(api):
    digest = digest_of(b"promised")
    with refused("DATA_LOSS"):
        api.upload(b"delivered", digest)
    assert api.FindMissingBlobs(digests=[digest]).digests == [digest]


def test_manifest_that_names_a_blob_never_uploaded_is_refused(api):
    code = api.upload_manifest(file_entry(b"lost", b"never uploaded"))
    with pytest.raises(grpc.RpcError) as raised:
        api.submit("true", code_digest=code)
    assert raised.value.code().name in ("INVALID_ARGUMENT", "FAILED_PRECONDITION")


@pytest.mark.parametrize("role", ["code", "input"])
@pytest.mark.parametrize("route", ["parent", "inner parent", "absolute", "link"])
def test_manifest_that_leads_outside_its_folder_is_refused(api, tmp_path, role, route):
    entries = {
        "parent": [file_entry(b"../escaped")],
        "inner parent": [file_entry(b"a/../../escaped")],
        "absolute": [file_entry(bytes(tmp_path / "escaped"))],
        "link": [link_entry(b"door", bytes(tmp_path)), file_entry(b"door/escaped")],
    }[route]
    api.upload(b"content")
    digest = api.upload_manifest(*entries)
    spec = {"code_digest": digest} if role == "code" else {"inputs": {"data": {"digest": digest}}}

    with refused("INVALID_ARGUMENT", entries[-1].path.decode()):
        api.submit("true", **spec)


def test_links_in_a_snapshot_cannot_redirect_outputs_or_inputs(api, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    api.upload(b"content")
    code = api.upload_manifest(
        *(link_entry(name, bytes(outside)) for name in (b"data", b"outputs"))
    )
    data = api.upload_manifest(file_entry(b"staged"))

    # Refusing the job, failing it and replacing the links are all safe.
    with contextlib.suppress(grpc.RpcError):
        job = api.submit(
            "touch", "outputs/made", code_digest=code, inputs={"data": {"digest": data}}
        )
        list(api.WatchJob(id=job.id))

    assert list(outside.iterdir()) == []
    assert len(api.ListNodes().nodes) == 2


def test_update_takes_the_fields_that_it_has_or_that_its_mask_names(start_cluster):
    with connected(start_cluster()) as api:
        api.SetQueue(queue={"name": "q", "gpus": 0, "max_gpus": 4})
        queue = api.SetQueue(queue={"name": "q", "max_gpus": 8, "used_gpus": 5}).queue
        assert (queue.HasField("gpus"), queue.max_gpus, queue.used_gpus) == (True, 8, 0)
        queue = api.SetQueue(queue={"name": "q"}, update_mask={"paths": ["gpus"]}).queue
        assert (queue.HasField("gpus"), queue.max_gpus) == (False, 8)
        pages = api.pages("ListQueues", "queues", page_size=1)
        assert [[queue.name for queue in page] for page in pages] == [["default"], ["q"]]

        job = api.submit("true", hold=True, priority=3)
        spec = api.UpdateJob(id=job.id, spec={"queue": "q"}).job.spec
        assert (spec.queue, spec.priority) == ("q", 3)
        with pytest.raises(grpc.RpcError, match="'command' is none of"):
            api.UpdateJob(id=job.id, update_mask={"paths": ["command"]})


def test_update_takes_back_a_whole_spec_and_refuses_what_it_cannot_change(api):
    job = api.submit("true", hold=True, env={"A": "1", "B": "2"})
    job.spec.name = "renamed"
    assert api.UpdateJob(id=job.id, spec=job.spec).job.spec == job.spec

    with pytest.raises(grpc.RpcError, match="command: cannot be changed"):
        api.UpdateJob(id=job.id, spec={"name": "again", "command": ["false"]})

    assert api.CancelJob(id=job.id).job.spec == job.spec


def test_repeated_requeue_leaves_the_next_attempt_alone(cluster, api, gate):
    job = api.submit("sh", "-c", gate.shell).id
    eventually(lambda: api.GetJob(id=job).job.attempts, "the first attempt")
    requeue = {"id": job, "stop": True, "release": True, "up_to_attempt": 1}
    api.HoldJob(**requeue)
    eventually(lambda: len(api.GetJob(id=job).job.attempts) == 2, "the second attempt")

    api.HoldJob(**requeue)

    gate.open()
    assert endings(cluster.wait(job)) == ["HELD", "COMPLETED"]


def test_followers_hold_no_thread_and_each_gets_the_end(start_cluster, gate):
    cluster = start_cluster()
    job = cluster.submit(*shell(f"echo first; {gate.shell}; echo last"))
    pid = int((cluster.home / "local/scheduler.pid").read_text().split()[0])
    with connected(cluster) as api:
        logs = [api.StreamLogs(id=job, follow=True) for _ in range(300)]
        watches = [api.WatchJob(id=job) for _ in range(300)]
        assert {next(log).data for log in logs} == {b"first\n"}
        assert {next(watch).job.id for watch in watches} == {job}

        assert len(list(Path(f"/proc/{pid}/task").iterdir())) < 150

        gate.open()
        assert {b"".join(chunk.data for chunk in log) for log in logs} == {b"last\n"}
        assert {list(watch)[-1].job.state for watch in watches} == {job_pb2.JOB_STATE_SUCCEEDED}
