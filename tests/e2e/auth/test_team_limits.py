"""Past a limit, a user gets a refusal that names it, and the others work on."""

import contextlib
import hashlib
import queue
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import muster
from harness import DEADLINE_S, assert_mentions, eventually, shell, write_tree
from muster.v1 import (
    access_service_pb2,
    access_service_pb2_grpc,
    blob_service_pb2,
    blob_service_pb2_grpc,
    job_service_pb2,
    job_service_pb2_grpc,
    tunnel_service_pb2,
    tunnel_service_pb2_grpc,
    web_service_pb2,
    web_service_pb2_grpc,
)
from stored import MIB, noise, packed_bytes


@pytest.fixture
def alice(team):
    return team.add_user("alice")


@pytest.fixture
def bob(team):
    return team.add_user("bob")


def assert_works(user):
    assert user.cli("run", "--", "echo", "done").out == "done\n"


def refusal(call):
    """The words with which a limit refuses the call, or None if it succeeds."""
    try:
        call()
    except grpc.RpcError as error:
        if error.code() != grpc.StatusCode.RESOURCE_EXHAUSTED:
            raise
        return error.details()
    return None


def test_jobs(team, alice, bob):
    jobs = [alice.submit("--hold", *flags, "--", "true") for flags in ([], ["--array", "1-9"])]
    team.restart_with(user_jobs=2)

    assert_mentions(alice.cli("submit", "--", "true", status=1).err, "alice", "limit of 2 jobs")
    assert_works(bob)
    alice.cli("cancel", jobs[0])
    assert_works(alice)
    assert_works(alice)


def add_data(user, name, folder, size, **options):
    write_tree(folder / name, {"part": noise(size)})
    return user.cli("data", "add", name, folder / name, **options)


def test_storage(team, alice, bob, tmp_path):
    add_data(alice, "first", tmp_path, 2 * MIB)
    team.restart_with(user_storage="3M")

    refused = add_data(alice, "second", tmp_path, 2 * MIB, status=1)

    assert_mentions(refused.err, "alice", "limit of 3", "--user-storage")
    add_data(bob, "third", tmp_path, 2 * MIB)
    assert_works(bob)
    alice.cli("data", "remove", "first", "--purge")
    team.cli("gc", "--recent")
    alice.cli("data", "add", "second", tmp_path / "second")


def test_outputs_past_the_storage_limit_are_kept_and_stop_the_next_job(team, alice, bob):
    team.restart_with(user_storage="1M")
    job = alice.complete(*shell(f"yes | head -c {2 * MIB} > outputs/model"))

    assert len(alice.outputs(job)["model"]) == 2 * MIB
    assert_mentions(alice.cli("submit", "--", "true", status=1).err, "--user-storage")
    assert_works(bob)


def upload(channel, *chunks):
    requests = [blob_service_pb2.UploadBlobsRequest(chunks=[chunk]) for chunk in chunks]
    blob_service_pb2_grpc.BlobServiceStub(channel).UploadBlobs(iter(requests), timeout=DEADLINE_S)


def test_unfinished_uploads_take_no_more_than_the_storage_limit(team, alice):
    team.restart_with(user_storage="10M")
    with alice.connect() as channel:
        for _ in range(8):
            # Each has a whole chunk, which is kept so that the upload can carry on.
            digest = noise(64)
            pieces = [{"digest": digest, "data": noise(MIB).encode()} for _ in range(5)]
            with pytest.raises(grpc.RpcError):
                upload(channel, *pieces)

    assert 0 < packed_bytes(team.head.state / "scheduler") <= 10 * MIB


def test_false_offset_wins_no_storage(team, alice, tmp_path):
    team.restart_with(user_storage="1M")
    digest = hashlib.sha256(b"ab").hexdigest()
    with alice.connect() as channel, contextlib.suppress(grpc.RpcError):
        last = {"digest": digest, "data": b"b", "last": True, "offset": 2**63 - 1}
        upload(channel, {"digest": digest, "data": b"a"}, last)

    assert_mentions(add_data(alice, "large", tmp_path, 2 * MIB, status=1).err, "--user-storage")


def test_rate(team, alice, bob):
    team.restart_with(user_rate=30)
    refusals, stop = queue.SimpleQueue(), threading.Event()

    def flood(stub):
        request = job_service_pb2.ListJobsRequest()
        while not stop.wait(0.002):
            if words := refusal(lambda: stub.ListJobs(request, timeout=DEADLINE_S)):
                refusals.put(words)

    with alice.connect() as channel, ThreadPoolExecutor() as pool:
        flooding = pool.submit(flood, job_service_pb2_grpc.JobServiceStub(channel))
        try:
            words = refusals.get(timeout=DEADLINE_S)
            assert_works(bob)
        finally:
            stop.set()
        flooding.result()

    assert_mentions(words, "alice", "limit of 30 calls a second")
    eventually(lambda: alice.cli("jobs", status=None).status == 0, "alice to be served again")


def test_open_calls(team, alice, bob):
    job = alice.submit("--hold", "--", "true")
    team.restart_with(user_calls=8)

    with alice.connect() as channel:
        stub = job_service_pb2_grpc.JobServiceStub(channel)
        request = job_service_pb2.WatchJobRequest(id=job)

        def watch(count):
            """Opens so many watches at once, and returns them with their refusals."""
            watches = [stub.WatchJob(request, timeout=DEADLINE_S) for _ in range(count)]
            return [(one, refusal(lambda one=one: next(one))) for one in watches]

        opened = watch(200)
        assert sum(words is None for _, words in opened) <= 8
        opened += [pair for _ in range(9) for pair in watch(1)]
        assert sum(words is None for _, words in opened) == 8
        assert_mentions(opened[-1][1], "alice", "limit of 8 open calls")
        assert_works(bob)

    eventually(lambda: alice.cli("jobs", status=None).status == 0, "alice's calls to close")


def test_tunnels(team, alice, bob):
    jobs = {user: user.submit(*shell(team.gate().shell)) for user in (alice, bob)}
    for user, job in jobs.items():
        user.wait_until_running(job)

    with socket.create_server(("127.0.0.1", 0), backlog=256) as silent, alice.connect() as channel:
        stub = tunnel_service_pb2_grpc.TunnelServiceStub(channel)
        target = {"job": jobs[alice], "port": silent.getsockname()[1]}
        request = tunnel_service_pb2.OpenTunnelRequest(target=target)
        tunnels = [stub.OpenTunnel(iter([request]), timeout=DEADLINE_S) for _ in range(129)]

        [ended] = eventually(lambda: [one for one in tunnels if one.done()], "a refusal")
        assert_mentions(refusal(lambda: next(ended)), "limit of 128")
        assert bob.cli("exec", jobs[bob], "--", "echo", "inside").out == "inside\n"


def test_size_of_secrets(alice):
    def store(name, size, **options):
        return alice.cli("secrets", "set", name, env={name: "x" * size}, **options)

    assert_mentions(store("A", 65 << 10, status=2).err, "64 KiB")
    for name in "ABCDA":
        store(name, 64 << 10)
    assert_mentions(store("E", 1, status=1).err, "alice", "limit of 256 KiB")


def test_tokens_and_secrets(alice, bob):
    with alice.connect() as channel:
        stub = access_service_pb2_grpc.AccessServiceStub(channel)

        def make_token():
            stub.CreateToken(access_service_pb2.CreateTokenRequest(), timeout=DEADLINE_S)

        def set_secret():
            request = access_service_pb2.SetSecretRequest(name=f"KEY_{noise(8)}", value="x")
            stub.SetSecret(request, timeout=DEADLINE_S)

        for call, limit in ((make_token, "100 tokens"), (set_secret, "100 secrets")):
            assert_mentions([refusal(call) for _ in range(101)][-1], "alice", f"limit of {limit}")

    bob.cli("tokens", "create")
    bob.cli("secrets", "set", "KEY", env={"KEY": "x"})


def test_flood_of_sign_in_codes_voids_nobody_elses(alice, bob):
    browser = bob.browser()
    with alice.connect() as channel:
        stub = web_service_pb2_grpc.WebServiceStub(channel)
        request = web_service_pb2.CreateSignInCodeRequest()
        for _ in range(1100):
            refusal(lambda: stub.CreateSignInCode(request, timeout=DEADLINE_S))

    assert browser.sign_in().status == 200


def test_callers_without_a_token_are_limited_and_users_are_not(alice):
    def guess(stub):
        with pytest.raises(grpc.RpcError) as refused:
            stub.GetCaller(access_service_pb2.GetCallerRequest())
        return refused.value.code()

    with muster.connect(alice.address, "guessed", alice.ca_file) as channel:
        stub = access_service_pb2_grpc.AccessServiceStub(channel)
        assert guess(stub) == grpc.StatusCode.UNAUTHENTICATED
        assert grpc.StatusCode.RESOURCE_EXHAUSTED in (guess(stub) for _ in range(20_000))
        assert_works(alice)
