"""What users see of each other's jobs and data, and what the audit log keeps."""

import pytest

from faults import commit_checkpoint
from harness import assert_mentions, eventually, report, shell, write_tree
from team import OTHER_ACCOUNT

PRIVATE = "private-words"


@pytest.fixture
def users(team):
    """alice and bob of the queue vision, and carol of speech."""
    for queue in ("vision", "speech"):
        team.cli("queues", "set", queue)
    return (
        team.add_user("alice", "--queues", "vision"),
        team.add_user("bob", "--queues", "vision", account=OTHER_ACCOUNT),
        team.add_user("carol", "--queues", "speech", account=OTHER_ACCOUNT),
    )


def test_user_submits_to_their_own_queues_only(team, users):
    alice, _, _ = users
    assert alice.show(alice.complete("--", "true"))["spec"]["queue"] == "vision"
    refused = alice.cli("submit", "--queue", "speech", "--", "true", status=1)
    assert_mentions(refused.err, "alice", "speech", "--queue vision")

    team.cli("users", "set", "alice", "--queues", "speech,vision")

    alice.complete("--queue", "speech", "--", "true")
    assert_mentions(alice.cli("submit", "--", "true", status=1).err, "speech or vision")
    assert_mentions(team.cli("users", "set", "alice", "--queues", "nlp", status=2).err, "nlp")


def test_removed_queue_takes_its_members_with_it(team, users):
    _, _, carol = users
    team.cli("queues", "remove", "speech")
    team.cli("queues", "set", "speech")
    carol.cli("submit", "--queue", "speech", "--", "true", status=1)


def test_everyone_sees_the_queue_and_only_its_members_what_is_in_a_job(team, users):
    alice, bob, carol = users
    script = f"echo {PRIVATE} | tee outputs/model; {report(step=1, metrics={'loss': 1})}; exit 3"
    flags = ("--name", "faces", "--gpus", 1, "--env", f"A={PRIVATE}", "--param", f"a={PRIVATE}")
    job = alice.complete(*flags, *shell(script), status=3)
    listings = [("jobs", "--all"), ("jobs", "--all", "--json"), ("show", job), ("experiments",)]
    contents = [("logs", job), ("why", job), ("metrics", job), ("compare", job)]

    seen = carol.show(job)
    assert (seen["name"], seen["owner"], seen["state"]) == ("faces", "alice", "FAILED")
    assert (seen["restricted"], seen["spec"]["gpus"], seen["exit_code"]) == (True, 1, 3)
    assert carol.job_ids("--all") == [job]
    carol.cli("wait", job, status=3)
    for verb in listings:
        assert PRIVATE not in carol.cli(*verb).out
    for verb in (*contents, ("get", job), ("rerun", job)):
        refused = carol.cli(*verb, status=1)
        assert_mentions(refused.err, "vision")
        assert PRIVATE not in refused.out + refused.err

    assert bob.show(job) == alice.show(job)
    for verb in contents:
        assert bob.cli(*verb).out == alice.cli(*verb).out
    assert bob.outputs(job) == {"model": f"{PRIVATE}\n"}
    team.cli("users", "set", "carol", "--queues", "vision")
    assert carol.logs(job) == f"{PRIVATE}\n".encode()


def test_only_the_owner_and_admins_change_a_job(team, users):
    alice, bob, _ = users
    job = alice.submit("--hold", "--", "true")
    before = alice.show(job)

    for verb, *flags in (["cancel"], ["hold"], ["release"], ["change", "--priority", 1]):
        assert_mentions(bob.cli(verb, job, *flags, status=1).err, "alice")

    assert alice.show(job) == before
    team.cli("cancel", job)
    assert_mentions(alice.show(job)["reason"], "cancelled by admin")


def test_colleague_reruns_and_resumes_a_job_as_their_own(users, folder):
    alice, bob, _ = users
    write_tree(folder, {"code": "code\n"})
    script = f"cat code $MUSTER_RESUME_FROM; {commit_checkpoint('final')}"
    job = alice.complete(*shell(script))
    (folder / "code").unlink()

    again = int(bob.cli("rerun", job, "--resume").out)

    assert bob.wait(again)["owner"] == "bob"
    assert bob.logs(again) == b"code\nfinal\n"


def test_public_data_set_is_for_all_to_use_and_for_its_owner_to_change(users, tmp_path):
    alice, _, carol = users
    alice.cli("data", "add", "faces", write_tree(tmp_path / "a", {"sample": "first"}), "--public")
    other = write_tree(tmp_path / "b", {"sample": "second"})

    assert_mentions(carol.cli("data", "add", "faces", other, status=1).err, "alice")
    assert_mentions(carol.cli("data", "remove", "faces", status=1).err, "alice")
    assert carol.cli("run", "--input", "in=data:faces", "--", "cat", "in/sample").out == "first"


def audit(admin):
    """The entries, oldest first."""
    entries = sorted(admin.json("audit", "--limit", 0), key=lambda entry: entry["time"])
    return [(e["user"], e["action"], e["subject"], e["result"]) for e in entries]


def test_audit_log_says_who_changed_what_and_outlives_the_scheduler(team):
    alice, bob = team.add_user("alice"), team.add_user("bob")
    set_up = audit(team)
    job = alice.submit("--hold", "--env", f"A={PRIVATE}", "--", "echo", PRIVATE)
    alice.cli("show", job)
    bob.cli("cancel", job, status=1)
    alice.cli("cancel", job)
    team.cli("nodes", "drain", "node-1")
    team.head.daemon("scheduler").kill()
    team.head.cli("service", "start")

    assert audit(team)[len(set_up) :] == [
        ("alice", "SubmitJob", f"id: {job}", "OK"),
        ("bob", "CancelJob", f"id: {job}", "PERMISSION_DENIED"),
        ("alice", "CancelJob", f"id: {job}", "OK"),
        ("admin", "DrainNode", 'name: "node-1"', "OK"),
    ]
    assert [(user, action) for user, action, _, _ in set_up[-2:]] == [
        ("admin", "CreateInvitation"),
        ("bob", "AcceptInvitation"),
    ]
    assert set_up[0][1] == "InviteAdmin"
    assert_mentions(team.cli("audit", "--limit", 1).out, "admin", "DrainNode", "node-1")
    assert_mentions(alice.cli("audit", status=1).err, "admin")


def test_audit_log_has_attempts_at_what_only_admins_may_do(team):
    team.add_user("alice").cli("users", "set", "alice", "--admin", status=1)
    user, action, _, result = audit(team)[-1]
    assert (user, action, result) == ("alice", "SetUser", "PERMISSION_DENIED")


def test_audit_log_has_an_admins_shell_in_a_job_while_it_is_open(team):
    alice, gate = team.add_user("alice"), team.gate()
    job = alice.submit(*shell(gate.shell))
    alice.wait_until_running(job)
    team.start("exec", job, *shell(f"echo {PRIVATE}; {gate.shell}")).wait_for_output(b"\n")

    [(user, _, subject, _)] = eventually(
        lambda: [entry for entry in audit(team) if entry[1] == "OpenTunnel"], "the entry"
    )

    assert user == "admin"
    assert f"job: {job}" in subject
    assert PRIVATE not in subject
