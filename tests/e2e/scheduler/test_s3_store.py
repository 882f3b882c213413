"""A cluster that keeps its files in a bucket. Only its scheduler has the keys."""

import contextlib
import http.client
import shutil
import time
from urllib.parse import urlsplit

import grpc
import pytest

from attempts import checkpointing
from harness import (
    DEADLINE_S,
    Cluster,
    assert_mentions,
    eventually,
    read_tree,
    report,
    shell,
    write_tree,
)
from muster.v1.blob_service_pb2 import CommitPackRequest, FindMissingBlobsRequest, SignPackRequest
from muster.v1.blob_service_pb2_grpc import BlobServiceStub
from stored import (
    MIB,
    add_files,
    assert_read,
    digest_of,
    noise,
    packed_bytes,
    start_reading,
    through,
)
from team import OTHER_ACCOUNT

SIZE = 24 * MIB
# Longer than any one request goes on trying.
OUTAGE_S = 5
RESULTS = checkpointing(f"""
    seq 50000; echo made > outputs/result; save model weights
    {report(step=1, metrics={"loss": 2})}
""")


@pytest.fixture
def files():
    return {"large": noise(SIZE), "empty": ""} | {f"small/{n}": noise(100) for n in range(50)}


@pytest.fixture
def bucket(s3):
    return s3.new_bucket()


class Store:
    """A cluster with one node. All reach the bucket over `link`."""

    def __init__(self, site, s3, bucket):
        self._site, self._s3 = site, s3
        self.link = site.link(s3.address)
        self._env = s3.env | {"AWS_ENDPOINT_URL": f"http://{self.link.address}"}
        site.start_scheduler(env=self._env, blobs=f"{bucket.url}/muster")
        self.link_to_head = site.link()
        self.node = site.add_node("node", link=self.link_to_head)

    def restart_scheduler(self, *, without_logs=False):
        self._site.scheduler().kill()
        if without_logs:
            shutil.rmtree(self._site.state / "logs")
        self._site.up(env=self._env)

    def go_away_for_a_while(self):
        self._s3.stop()
        self.link.break_connections()
        self.link.heal()
        time.sleep(OUTAGE_S)
        self._s3.start()


@pytest.fixture
def store(site, s3, bucket):
    return Store(site, s3, bucket)


def assert_has_results(cluster, job):
    assert [int(line) for line in cluster.logs(job).split()] == list(range(1, 50_001))
    assert cluster.curves(job) == {"loss": [(1, 2)]}
    assert cluster.outputs(job) == {"result": "made\n"}
    assert cluster.outputs(job, "--checkpoint") == {"model": "weights"}


def assert_has_dataset(cluster, name, files):
    cluster.cli("data", "get", name, "--to", target := cluster.home / noise(8))
    assert read_tree(target) == files


def test_bytes_go_between_the_bucket_and_the_clients_and_nodes(site, store, bucket, files, folder):
    link = site.link()
    client = {"env": through(link, site)}

    add_files(site, files, "birds", **client)
    job = site.complete("--input", "data=birds", *shell("tr 0-9 A-J < data/large > outputs/model"))
    site.cli("get", job, "--to", "got", **client)
    site.cli("data", "get", "birds", **client)

    assert read_tree(folder / "birds") == files
    expected = files["large"].translate(str.maketrans("0123456789", "ABCDEFGHIJ"))
    assert read_tree(folder / "got") == {"model": expected}
    for way in (link, store.link_to_head):
        assert way.bytes_to_target + way.bytes_from_target < MIB
    assert packed_bytes(site.state) == 0
    assert sum(bucket.sizes("muster/").values()) // MIB == 2 * SIZE // MIB
    assert site.json("storage")["bucket_url"].startswith(f"{bucket.url}/muster")


def test_logs_and_metrics_of_an_ended_job_outlast_the_schedulers_copy(site, store):
    job = site.complete(*RESULTS)

    store.restart_scheduler(without_logs=True)

    assert_has_results(site, job)


def test_cluster_with_files_moves_to_a_bucket_under_a_running_job(site, s3, bucket, files, gate):
    site.start_scheduler(retention="90d")
    site.add_node("node")
    add_files(site, files, "birds")
    ended = site.complete(*RESULTS)
    running = site.submit(*shell(f"echo before; {gate.shell}; echo after | tee outputs/result"))
    site.wait_for_log(running, b"before")

    site.scheduler().kill()
    site.start_scheduler(env=s3.env, blobs=bucket.url)

    assert not (site.state / "packs").exists()
    gate.open()
    assert len(site.wait(running)["attempts"]) == 1
    log = site.home / "local/scheduler.log"
    eventually(lambda: "logs are in the bucket" in log.read_text(), "the logs to follow")
    site.scheduler().kill()
    shutil.rmtree(site.state / "logs")
    site.up(env=s3.env)
    assert_has_results(site, ended)
    assert site.logs(running) == b"before\nafter\n"
    assert site.outputs(running) == {"result": "after\n"}
    assert_read(site, start_reading(site, "birds"), files)


def test_move_that_is_cut_short_by_a_kill_goes_on_at_the_next_start(site, s3, bucket, files):
    site.start_scheduler(retention="90d")
    add_files(site, files, "birds")
    site.scheduler().kill()
    link = site.link(s3.address)
    link.cut_after(SIZE // 2)
    flags = ("--state-dir", site.state, "--listen", site.address, "--blobs", bucket.url)
    env = s3.env | {"AWS_ENDPOINT_URL": f"http://{link.address}"}
    moving = site.spawn("muster-scheduler", *flags, env=env)
    link.wait_until_cut()

    moving.popen.kill()
    moving.finish(None)
    link.break_connections()
    site.start_scheduler(env=s3.env, blobs=bucket.url)

    assert_has_dataset(site, "birds", files)
    assert sum(bucket.sizes().values()) // MIB == SIZE // MIB


def test_wrong_settings_are_explained_and_move_nothing(site, s3, bucket):
    site.start_scheduler(retention="90d")
    add_files(site, {"file": "kept"}, "birds")
    site.scheduler().kill()

    def refusal(*flags, status=1, **variables):
        argv = ("muster-scheduler", "--state-dir", site.state, "--listen", site.address, *flags)
        return site.spawn(*argv, env=s3.env | variables).finish(status).err

    assert_mentions(refusal("--blobs", "/mnt/files", status=2), "s3://BUCKET/PREFIX")
    assert_mentions(refusal("--blobs", "s3://absent"), "s3://absent", "exists")
    denied = refusal("--blobs", bucket.url, AWS_SECRET_ACCESS_KEY="hunter2")
    assert_mentions(denied, bucket.url, "AWS_SECRET_ACCESS_KEY")
    assert "hunter2" not in denied
    site.up()
    assert_has_dataset(site, "birds", {"file": "kept"})

    site.scheduler().kill()
    site.start_scheduler(env=s3.env, blobs=f"{bucket.url}/one")
    site.scheduler().kill()
    for flags in ((), ("--blobs", f"{bucket.url}/other")):
        assert_mentions(refusal(*flags), f"{bucket.url}/one", "--blobs")


def test_gc_and_remove_delete_the_clusters_objects_and_no_others(site, store, s3, bucket):
    foreign = {"thesis": "mine", "muster/notes": "mine too"}
    bucket.put(foreign)
    dropped, kept, output, line = noise(MIB), noise(100), noise(40), noise(40)
    add_files(site, {"dropped": dropped, "kept": kept}, "birds")
    add_files(site, {"kept": kept}, "birds")
    job = site.complete(*shell(f"echo {line}; printf {output} > outputs/result"))
    assert [bucket.holds(content) for content in (dropped, output, line)] == [True] * 3

    site.cli("data", "remove", "birds@1")
    assert site.json("gc", "--recent")["freed_bytes"] // MIB == 1
    assert [bucket.holds(content) for content in (dropped, output, line)] == [False, True, True]
    site.cli("remove", job)

    assert [bucket.holds(content) for content in (output, line)] == [False, False]
    assert {key: bucket.get(key).decode() for key in foreign} == foreign
    assert_has_dataset(site, "birds", {"kept": kept})


def test_backup_needs_no_bucket(site, store, s3, client, files, tmp_path):
    add_files(site, files, "birds")
    job = site.complete(*RESULTS)
    store.restart_scheduler(without_logs=True)

    site.cli("backup", tmp_path / "backup")

    s3.stop()
    with contextlib.closing(Cluster(client.home, client.folder)) as restored:
        try:
            restored.cli("restore", tmp_path / "backup")
            restored.up()
            assert_has_results(restored, job)
            assert_read(restored, start_reading(restored, "birds"), files)
        finally:
            restored.down()


def test_copy_that_is_restored_to_the_same_bucket_deletes_nothing_of_the_original(
    site, store, s3, bucket, client, files, tmp_path
):
    add_files(site, files, "birds")
    site.cli("backup", tmp_path / "backup")
    config = write_tree(tmp_path, {"s3.yaml": f"blobs: {bucket.url}/muster\n"}) / "s3.yaml"

    with contextlib.closing(Cluster(client.home, client.folder)) as copy:
        try:
            copy.cli("restore", tmp_path / "backup")
            copy.up("--nodes", 0, "--config", config, env=s3.env)
            assert_has_dataset(copy, "birds", files)
            copy.cli("data", "remove", "birds")
            assert copy.json("gc", "--recent")["freed_bytes"] >= SIZE
        finally:
            copy.down()

    assert_has_dataset(site, "birds", files)


def test_up_moves_to_the_bucket_of_an_edited_config_and_keeps_keys_that_work(
    client, s3, bucket, files, tmp_path
):
    config = write_tree(tmp_path, {"cluster.yaml": ""}) / "cluster.yaml"
    keyless = {name: value for name, value in s3.env.items() if "KEY" not in name}
    with contextlib.closing(Cluster(client.home, client.folder)) as local:
        try:
            local.up("--nodes", 0, "--config", config)
            add_files(local, files, "birds")
            config.write_text(f"blobs: {bucket.url}\n")

            local.up(env=s3.env)
            wrong = s3.env | {"AWS_SECRET_ACCESS_KEY": "hunter2"}
            refused = local.cli("up", "--config", config, env=wrong, status=1)
            local.down()
            local.up("--config", config, env=keyless)

            assert_mentions(refused.err, bucket.url, "AWS")
            assert bucket.holds(files["small/7"])
            assert_has_dataset(local, "birds", files)
        finally:
            local.down()


def test_why_names_the_bucket_for_which_a_job_waits(site, store, s3):
    job = site.submit("--hold", *shell("echo made > outputs/result"))
    s3.stop()

    site.cli("release", job)

    eventually(lambda: "Transfers wait" in site.cli("why", job).out, "the cause")
    s3.start()
    site.wait(job)


def start_adding(site, store, files):
    """Returns a `data add` that has sent half of its bytes, and waits on the link."""
    source = write_tree(site.home / "source", files)
    store.link.cut_after(SIZE // 2)
    adding = site.start("data", "add", "birds", source)
    store.link.wait_until_cut()
    return adding


def start_fetching(site, store, files):
    """Returns a job whose node has half of its input, and waits on the link."""
    add_files(site, files, "birds")
    store.link.cut_after_receiving(SIZE // 2)
    job = start_reading(site, "birds")
    store.link.wait_until_cut()
    return job


def start_handing_in(site, store, files):
    """Returns a job whose node has sent half of its outputs, and waits on the link."""
    source = write_tree(site.home / "source", files)
    store.link.cut_after(SIZE // 2)
    job = site.submit(*shell(f"echo done; cp -r {source}/* outputs"))
    store.link.wait_until_cut()
    return job


def away(store):
    store.go_away_for_a_while()


def scheduler_killed(store):
    store.restart_scheduler()
    store.link.heal()


def agent_killed(store):
    store.node.kill_agent()
    store.link.break_connections()
    store.link.heal()
    store.node.start()


@pytest.mark.parametrize("harm", [away, scheduler_killed])
def test_upload_of_a_client_goes_on(site, store, bucket, files, harm):
    adding = start_adding(site, store, files)

    harm(store)

    assert adding.finish().out == "birds@1\n"
    site.cli("gc", "--recent")
    assert_has_dataset(site, "birds", files)


@pytest.mark.parametrize("harm", [away, scheduler_killed, agent_killed])
def test_fetch_of_a_node_goes_on(site, store, files, harm):
    job = start_fetching(site, store, files)

    harm(store)

    assert_read(site, job, files)


@pytest.mark.parametrize("harm", [away, scheduler_killed, agent_killed])
def test_upload_of_a_node_goes_on(site, store, files, harm):
    job = start_handing_in(site, store, files)

    harm(store)

    assert len(site.wait(job)["attempts"]) == 1
    site.cli("gc", "--recent")
    assert (site.logs(job), site.outputs(job)) == (b"done\n", files)


def test_job_that_waits_for_its_input_can_be_cancelled(site, store, files):
    job = start_fetching(site, store, files)

    site.cli("cancel", job)

    assert site.wait(job, status=None)["state"] == "CANCELLED"


def doctors_verdict(site):
    found = site.json("doctor", "--no-all-reduce", status=None)
    [result] = [row["result"] for row in found if row["check"] == "bucket"]
    return result


def test_doctor_says_when_the_bucket_is_silent(site, store):
    store.link.cut()

    assert doctors_verdict(site) == "failed"


def test_doctor_says_when_the_bucket_is_away_and_the_scheduler_starts_without_it(site, store, s3):
    held = site.submit("--hold", *RESULTS)
    assert doctors_verdict(site) == "ok"

    s3.stop()
    store.restart_scheduler()

    assert doctors_verdict(site) == "failed"
    site.cli("release", held)
    s3.start()
    site.wait(held)
    assert_has_results(site, held)
    assert doctors_verdict(site) == "ok"


def test_damaged_object_is_named_reaches_no_job_and_is_repaired_by_adding_again(
    site, store, bucket
):
    files = {"owls/17.jpg": noise(2 * MIB)}
    source = write_tree(site.home / "source", files)
    site.cli("data", "add", "birds", source)
    [key] = [key for key, size in bucket.sizes().items() if size == 2 * MIB]

    bucket.put({key: noise(2 * MIB)})

    failed = site.wait(start_reading(site, "birds"), status=None)
    assert failed["state"] == "FAILED"
    assert_mentions(site.cli("why", failed["id"]).out, "owls/17.jpg", "repair")
    site.cli("data", "add", "birds", source)
    assert_read(site, start_reading(site, "birds"), files)


@pytest.fixture
def team(new_team, s3, bucket):
    new_team.set_up("--blobs", bucket.url, env=s3.env)
    return new_team


def test_team_keeps_its_files_in_a_bucket_whose_keys_stay_on_the_head(team, s3, bucket, files):
    node, alice = team.add_node("node-1"), team.add_user("alice")
    add_files(alice, files, "birds")

    job = alice.complete("--input", "data=birds", *shell("env; rev data/small/1 > outputs/back"))

    assert alice.outputs(job)["back"].strip() == files["small/1"][::-1]
    assert bucket.holds(files["small/1"][::-1])
    assert packed_bytes(team.head.state / "scheduler") == 0
    secret = s3.secret_key.encode()
    assert secret not in alice.logs(job)
    everything = [path for home in (node.home, alice.home) for path in home.rglob("*")]
    assert [path for path in everything if path.is_file() and secret in path.read_bytes()] == []
    # As after a restart of the machine, when no shell has the variables.
    team.restart_with(env={"AWS_ENDPOINT_URL": s3.env["AWS_ENDPOINT_URL"]})
    assert_read(alice, start_reading(alice, "birds"), files)


def put(signed, body):
    url = urlsplit(signed.url)
    with contextlib.closing(http.client.HTTPConnection(url.netloc, timeout=DEADLINE_S)) as server:
        server.request("PUT", f"{url.path}?{url.query}", body.encode(), dict(signed.headers))
        return server.getresponse().status


def test_user_cannot_pass_other_bytes_off_as_anothers_file_in_a_pack(team):
    alice, bob = team.add_user("alice"), team.add_user("bob", account=OTHER_ACCOUNT)
    content, own, forged = noise(100), noise(100), noise(100)
    add_files(alice, {"file": content}, "birds")

    with bob.connect() as channel:
        stub = BlobServiceStub(channel)

        def send(claimed, signed_for, body):
            blobs = [{"digest": digest_of(each), "size_bytes": len(each)} for each in claimed]
            signed = stub.SignPack(SignPackRequest(blobs=blobs, digest=digest_of(signed_for)))
            status = put(signed.url, body)
            commit = stub.CommitPack.future(CommitPackRequest(pack=signed.pack))
            return status, commit.code()

        assert send([content], content, forged) == (400, grpc.StatusCode.UNAVAILABLE)
        assert send([own, content], own + forged, own + forged) == (200, grpc.StatusCode.DATA_LOSS)
        assert send([own, forged], own + forged, own + forged) == (200, grpc.StatusCode.OK)
        asked = FindMissingBlobsRequest(digests=[digest_of(own), digest_of(content)])
        assert stub.FindMissingBlobs(asked).digests == [digest_of(content)]

    assert_has_dataset(alice, "birds", {"file": content})


def test_user_who_commits_no_packs_gets_no_more_signed_and_can_still_upload(team, bucket):
    alice, bob = team.add_user("alice"), team.add_user("bob", account=OTHER_ACCOUNT)

    def sign(user, count):
        with user.connect() as channel:
            codes = []
            for digest in (noise(64) for _ in range(count)):
                request = SignPackRequest(blobs=[{"digest": digest}], digest=digest)
                codes.append(BlobServiceStub(channel).SignPack.future(request).code().name)
            return codes

    assert sign(bob, 129) == ["OK"] * 128 + ["FAILED_PRECONDITION"]

    assert sign(alice, 1) == ["OK"]
    content = noise(2 * MIB)
    add_files(bob, {"file": content})
    assert bucket.holds(content)
