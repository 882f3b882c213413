"""A user's own bucket as a data set or an input. Neither scheduler nor node starts with keys."""

import contextlib

import pytest
from google.protobuf import json_format

from harness import assert_mentions, held_port, shell
from muster.v1.file_pb2 import Manifest
from raw_api import RawApi
from stored import MIB, assert_read, noise, packed_bytes, start_reading
from team import OTHER_ACCOUNT

# Before any cluster starts.
pytestmark = pytest.mark.usefixtures("only_loopback")

FILES = {"top": "top\n", "a/one": "one\n", "a/two": "two\n"}


@pytest.fixture
def own(start_cluster):
    return start_cluster()


def fill(bucket, files):
    """Returns the URL of a prefix with these files, beside others that begin alike."""
    bucket.put({f"birds/{name}": content for name, content in files.items()})
    bucket.put({"birds-of-prey/hawk": "other\n", "birds.txt": "other\n"})
    return f"{bucket.url}/birds"


def test_objects_of_any_size_and_name_reach_the_node_and_not_the_head(site, s3):
    site.start_scheduler()
    link = site.link()
    site.add_node("node", link=link)
    odd = ("a b", "a+b", "100%", "%41", "é/鳥", "what?#&=", "~it's (1)*")
    files = {"large": noise(9 * MIB), "empty": ""} | {name: f"{name}\n" for name in odd}
    bucket = s3.new_bucket()
    url = fill(bucket, files)
    bucket.put({"birds/folder/": ""})

    assert_read(site, start_reading(site, url, env=s3.env), files)

    listed = site.cli("run", "--input", f"d={url}/", *shell("cd d; find . -type f"), env=s3.env)
    assert sorted(listed.out.splitlines()) == sorted(f"./{name}" for name in files)
    assert link.bytes_from_target < MIB
    assert packed_bytes(site.state) < MIB


def test_one_object_is_a_folder_with_that_file(own, s3):
    url = fill(s3.new_bucket(), FILES)

    ran = own.cli("run", "--input", f"d={url}/a/one", *shell("ls d/; cat d/one"), env=s3.env)

    assert ran.out == "one\none\n"


@pytest.mark.parametrize("versioned", [False, True], ids=["plain", "with versions"])
def test_more_objects_than_one_page_lists(own, s3, versioned):
    files = {f"{n % 7}/{n}": f"{n}\n" for n in range(1050)}

    own.cli("data", "add", "birds", fill(s3.new_bucket(versioned=versioned), files), env=s3.env)

    assert own.json("data show", "birds")["dataset"]["files"] == 1050
    assert_read(own, start_reading(own, "birds"), files)


def test_data_set_gets_a_version_when_its_objects_change(own, s3):
    bucket = s3.new_bucket()
    url = fill(bucket, FILES)

    def add():
        return own.cli("data", "add", "birds", url, env=s3.env).out

    assert [add(), add()] == ["birds@1\n"] * 2
    bucket.put({"birds/top": "TOP\n"})
    assert add() == "birds@2\n"

    assert_read(own, start_reading(own, "birds"), FILES | {"top": "TOP\n"})
    assert url in own.cli("data", "show", "birds").out
    refused = own.cli("data", "get", "birds", status=None)
    assert refused.status != 0
    assert_mentions(refused.err, url)


def overwrite(bucket):
    bucket.put({"birds/a/one": "ONE\n"})


def delete(bucket):
    bucket.delete("birds/a/one")


@pytest.mark.parametrize("change", [overwrite, delete])
def test_object_that_changes_after_submission_fails_the_job_by_name(own, s3, change):
    bucket = s3.new_bucket()
    job = start_reading(own, fill(bucket, FILES), "--hold", env=s3.env)

    change(bucket)

    own.cli("release", job)
    failed = own.wait(job, status=125)
    assert (len(failed["attempts"]), own.logs(job)) == (1, b"")
    assert_mentions(failed["reason"], "a/one", bucket.name)
    assert own.nodes()["node-1"]["state"] == "READY"


@pytest.mark.parametrize("change", [overwrite, delete])
def test_bucket_with_versions_gives_the_objects_as_they_were_at_submission(own, s3, change):
    bucket = s3.new_bucket(versioned=True)
    job = start_reading(own, fill(bucket, FILES), "--hold", env=s3.env)

    change(bucket)
    bucket.put({"birds/later": "later\n"})

    own.cli("gc", "--recent")
    own.scheduler().kill()
    own.up()
    own.cli("release", job)
    assert_read(own, job, FILES)


def test_rerun_has_the_same_bytes_and_a_new_submission_the_new_ones(own, s3):
    bucket = s3.new_bucket()
    url = fill(bucket, FILES)
    first = start_reading(own, url, env=s3.env)
    assert_read(own, first, FILES)

    overwrite(bucket)

    assert_read(own, int(own.cli("rerun", first).out), FILES)
    assert_read(own, start_reading(own, url, env=s3.env), FILES | {"a/one": "ONE\n"})


def test_node_fetches_each_object_once_and_then_needs_no_bucket(site, s3):
    site.start_scheduler()
    node, link, bucket = site.add_node("node"), site.link(s3.address), s3.new_bucket()
    env = s3.env | {"AWS_ENDPOINT_URL": f"http://{link.address}"}
    files = {"old": noise(3 * MIB)}

    def megabytes_fetched():
        before = link.bytes_from_target
        site.cli("data", "add", "birds", fill(bucket, files), env=env)
        assert_read(site, start_reading(site, "birds"), files)
        return (link.bytes_from_target - before) // MIB

    assert [megabytes_fetched(), megabytes_fetched()] == [3, 0]
    files["new"] = noise(MIB)
    assert megabytes_fetched() == 1

    s3.stop()
    node.kill_agent()
    node.start()
    assert_read(site, start_reading(site, "birds"), files)


def test_what_cannot_be_read_is_refused_at_once_with_a_remedy(own, s3):
    bucket = s3.new_bucket()
    url = fill(bucket, FILES)

    def refusals(source, **variables):
        """What both verbs say."""
        env = s3.env | variables
        added = own.cli("data", "add", "birds", source, env=env, status=2)
        submitted = own.cli("submit", "--input", f"d={source}", "--", "true", env=env, status=2)
        assert "hunter2" not in added.err + submitted.err
        return added.err, submitted.err

    with held_port() as closed:
        nowhere = f"http://127.0.0.1:{closed}"
        no_keys = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
        cases = [
            (refusals(url, **no_keys), [url, "no keys", "AWS_ACCESS_KEY_ID"]),
            (refusals(url, AWS_SECRET_ACCESS_KEY="hunter2"), [url, "AWS_SECRET_ACCESS_KEY"]),
            (refusals(url, AWS_ENDPOINT_URL=nowhere), [url, "AWS_ENDPOINT_URL", nowhere]),
            (refusals("s3://absent/birds"), ["s3://absent", "name"]),
            (refusals(f"{bucket.url}/bees"), ["bees", "no objects"]),
            (refusals(f"{url}/*.jpg"), ["no objects", "wildcard"]),
            (refusals(f"{bucket.url}/../birds"), ["s3://BUCKET/PREFIX"]),
        ]

    for messages, words in cases:
        for message in messages:
            assert_mentions(message, *words)
    assert (own.json("data list"), own.job_ids("--all")) == ([], [])


def test_keys_that_do_not_work_replace_none_and_are_not_kept(own, s3):
    bucket = s3.new_bucket()
    url = fill(bucket, FILES)
    own.cli("data", "add", "birds", url, env=s3.env)
    secrets = own.json("secrets")

    wrong = s3.env | {"AWS_SECRET_ACCESS_KEY": "hunter2"}
    own.cli("data", "add", "bees", url, env=wrong, status=2)
    own.cli("data", "add", "bees", "s3://absent/bees", env=s3.env, status=2)

    assert own.json("secrets") == secrets
    assert_read(own, start_reading(own, "birds"), FILES)


def test_keys_are_their_users_secret_and_others_need_their_own(team, s3):
    alice, bob = team.add_user("alice"), team.add_user("bob", account=OTHER_ACCOUNT)
    bucket = s3.new_bucket()
    url = fill(bucket, FILES)

    alice.cli("data", "add", "birds", url, env=s3.env)

    assert (alice.json("secrets"), bob.json("secrets")) == ([bucket.secret_name], [])
    job = alice.complete("--input", f"data={url}", *shell("cat data/top; env | rev"))
    assert alice.logs(job).startswith(b"top\n")
    assert s3.secret_key[::-1].encode() not in alice.logs(job)
    shown = [bob.cli("data", "show", "birds", "--json").out, team.cli("show", job, "--json").out]
    logs = [team.head.log("scheduler"), team.agents["node-1"].log("agent")]
    audit = (team.head.state / "scheduler/audit.jsonl").read_text()
    assert [text for text in (*shown, *logs, audit) if s3.secret_key in text] == []

    # The node has the objects by now, but not for him.
    refused = bob.cli("submit", "--input", "data=birds", "--", "true", status=2)
    assert_mentions(refused.err, bucket.name, "secrets set AWS_ACCESS_KEY_ID")
    assert_read(bob, start_reading(bob, url, env=s3.env), FILES)
    assert_read(bob, start_reading(bob, "birds"), FILES)


def test_node_gets_requests_signed_only_for_the_objects_that_were_listed(team, s3):
    bucket = s3.new_bucket()
    url = fill(bucket, FILES)
    job = team.submit("--input", f"data={url}", *shell(team.gate().shell), env=s3.env)
    digest = team.wait_until_running(job)["spec"]["inputs"]["data"]["digest"]
    bucket.put({"birds/later": "later\n"})
    token = team.agents["node-1"].agent_token

    with contextlib.closing(RawApi(team)) as api:

        def call(method, **request):
            return api.by_grpc(token, f"muster.agent.v1.AgentService/{method}", request)

        def sign(entry):
            ranges = [{"entry": json_format.MessageToDict(entry), "size_bytes": 1}]
            folder = {"job": job, "digest": digest}
            return call("SignObjects", node="node-1", folder=folder, ranges=ranges).code

        entry = Manifest.FromString(call("FetchBlobs", digests=[digest]).reply.data).entries[0]
        assert sign(entry) == "OK"
        entry.path = b"later"
        assert sign(entry) == "PERMISSION_DENIED"
