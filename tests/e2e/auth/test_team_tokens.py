"""Tokens that expire or are revoked, users and nodes that are removed, and what is stored."""

import queue

import grpc
import pytest

import muster
from access_scene import blob
from faults import wait_for_node
from harness import DEADLINE_S, assert_mentions, eventually, shell
from muster.v1 import blob_service_pb2, blob_service_pb2_grpc, job_service_pb2, job_service_pb2_grpc
from team import token_in


def with_token(token):
    return {"env": {"MUSTER_TOKEN": token}}


def new_token(user, label, *flags):
    """Its secret and its id."""
    secret = user.cli("tokens", "create", "--label", label, *flags).out.strip()
    [listed] = user.tokens(label=label)
    return secret, listed["id"]


def start_gated_job(team, user, *flags):
    job = user.submit(*flags, *shell(f"echo started; {team.gate().shell}"))
    user.wait_until_running(job)
    return job


def start_following(team, user, job, **options):
    """`logs -f` and `exec`, once they are under way."""
    followers = [
        user.start("logs", "-f", job, **options),
        user.start("exec", job, *shell(f"echo started; {team.gate().shell}"), **options),
    ]
    for follower in followers:
        follower.wait_for_output(b"started")
    return followers


def test_revoked_token_ends_its_streams_and_its_browser_but_not_its_users_jobs(team):
    alice = team.add_user("alice")
    secret, token_id = new_token(alice, "laptop")
    job = start_gated_job(team, alice)
    waiter = alice.start("wait", job, **with_token(secret))
    followers = start_following(team, alice, job, **with_token(secret))
    browser = alice.browser()
    assert browser.sign_in(token=secret).status == 200

    alice.cli("tokens", "revoke", token_id)

    for program in (waiter, *followers):
        assert program.finish(status=None).status != 0
    assert_mentions(followers[0].err, "revoked")
    assert browser.call("JobService/ListJobs").status == 401
    assert alice.show(job)["state"] == "RUNNING"
    assert alice.tokens(label="laptop") == []


def test_revoked_token_ends_a_download_and_an_upload(team):
    size = 64 << 20  # Well over what a stream buffers.
    job = team.complete(*shell(f"head -c {size} /dev/zero > outputs/model"))
    secret, token_id = new_token(team, "laptop")
    requests = queue.SimpleQueue()

    def send(data):
        chunk = {"digest": blob(data)["digest"], "data": data, "last": True}
        requests.put(blob_service_pb2.UploadBlobsRequest(chunks=[chunk]))

    with muster.connect(team.address, secret, team.ca_file) as channel:
        send(b"before")
        upload = blob_service_pb2_grpc.BlobServiceStub(channel).UploadBlobs.future(
            iter(requests.get, None), timeout=DEADLINE_S
        )
        download = job_service_pb2_grpc.JobServiceStub(channel).ReadOutputs(
            job_service_pb2.ReadOutputsRequest(id=job), timeout=DEADLINE_S
        )
        next(download)

        team.cli("tokens", "revoke", token_id)

        send(b"after")
        requests.put(None)
        with pytest.raises(grpc.RpcError):
            list(download)
        assert upload.exception() is not None


def test_lost_rights_end_the_streams_that_needed_them(team):
    team.cli("queues", "set", "speech")
    alice, bob = team.add_user("alice"), team.add_user("bob", "--admin")
    followers = start_following(team, bob, start_gated_job(team, alice))

    team.cli("users", "set", "bob", "--no-admin", "--queues", "speech")

    for follower in followers:
        assert follower.finish(status=None).status != 0


def test_what_an_admin_issued_as_one_ends_with_their_being_one(team):
    bob = team.add_user("bob", "--admin")
    monitor, _ = new_token(bob, "prometheus", "--monitor")
    join_line = bob.cli("nodes", "invite").out

    def scrape():
        return team.browser().request("GET", "/metrics", Authorization=f"Bearer {monitor}").status

    assert scrape() == 200
    team.cli("users", "set", "bob", "--no-admin")
    assert scrape() in (401, 403)
    team.machine().join(join_line, "node-2", status=1)


def test_token_expires_and_makes_none_that_outlasts_it(team):
    alice = team.newcomer()
    alice.login(team.cli("users", "add", "alice").out, "--expires", "1h")
    new_token(alice, "child")
    brief, _ = new_token(alice, "brief", "--expires", "1s")

    ends = {token["label"]: token["expire_time"] for token in alice.tokens()}
    ends.pop("brief")
    assert len(ends) == 2
    assert len(set(ends.values()) - {None}) == 1
    assert ends["child"] is not None
    assert_mentions(alice.cli("users", "invite", "alice", status=1).err, "expires")
    eventually(
        lambda: "expired" in alice.cli("jobs", status=None, **with_token(brief)).err,
        "the token to expire",
    )


def test_removed_user_loses_tokens_secrets_and_with_force_jobs(team):
    alice = team.add_user("alice")
    alice.cli("secrets", "set", "KEY", env={"KEY": "x"})
    invitation = team.cli("users", "invite", "alice").out
    job = start_gated_job(team, alice)

    assert_mentions(team.cli("users", "remove", "alice", status=1).err, "1 job", "--force")
    team.cli("users", "remove", "alice", "--force")

    assert team.wait(job, status=None)["state"] == "CANCELLED"
    namesake = team.add_user("alice")
    alice.cli("jobs", status=1)
    team.newcomer().login(invitation, status=1)
    assert namesake.json("secrets") == []


def test_last_admin_stays(team):
    for change in (("remove", "admin"), ("set", "admin", "--no-admin")):
        assert_mentions(team.cli("users", *change, status=1).err, "only admin")


@pytest.mark.parametrize("account", ["root", "muster"])
def test_no_user_gets_an_account_that_owns_the_cluster(team, account):
    for change in (("add", account), ("set", "admin", "--account", account)):
        assert_mentions(team.cli("users", *change, status=2).err, "account")


@pytest.mark.parametrize("verb", ["tokens revoke", "nodes remove"])
def test_revoked_node_is_cut_off_at_once_and_may_join_again(team, verb):
    node = team.add_node("node-2")
    old_token = node.agent_token

    if verb == "tokens revoke":
        team.cli("tokens", "revoke", team.tokens(holder="node-2")[0]["id"])
        wait_for_node(team, "node-2", "OFFLINE")
    else:
        team.cli("nodes", "remove", "node-2", "--force")
        assert list(team.nodes()) == ["node-1"]

    eventually(lambda: "revoked" in node.log("agent"), "the agent to hear of it")
    assert [token["holder"] for token in team.tokens(kind="NODE")] == ["node-1"]
    assert team.nodes()["node-1"]["state"] == "READY"
    node.join(team.cli("nodes", "invite").out, "node-2")
    assert node.agent_token != old_token
    wait_for_node(team, "node-2", "READY")


def test_scheduler_stores_no_token_and_still_knows_each_after_a_crash(team):
    monitor, _ = new_token(team, "prometheus", "--monitor")
    revoked, revoked_id = new_token(team, "lost")
    team.cli("tokens", "revoke", revoked_id)
    browser = team.browser()
    browser.sign_in()
    secrets = [
        *(team.token, monitor, revoked, team.agents["node-1"].agent_token),
        *(token_in(team.join_line), token_in(team.cli("users", "invite", "admin").out)),
        browser.headers["Cookie"].partition("=")[2],
    ]
    listings = team.cli("tokens").stdout + team.cli("tokens", "--json").stdout
    team.head.daemon("scheduler").kill()

    files = [path for path in team.head.home.rglob("*") if path.is_file()]
    stored = listings + b"".join(path.read_bytes() for path in files)
    assert revoked_id.encode() in stored
    assert [secret for secret in secrets if secret.encode() in stored] == []
    team.head.cli("service", "start")
    team.wait_for_nodes()
    team.cli("jobs", status=1, **with_token(revoked))
