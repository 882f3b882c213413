"""`muster storage` says who stores what, and `muster remove` deletes a job's files."""

import pytest

from attempts import checkpointing
from harness import assert_mentions, read_tree, report, shell
from stored import MIB, add_files, noise, packed_bytes
from team import OTHER_ACCOUNT


@pytest.fixture
def own(start_cluster):
    return start_cluster("--cpus", 4)


def leaving(megabytes):
    return shell(f"head -c {megabytes}M /dev/urandom | tr -c a-z . > outputs/model")


def test_removed_job_loses_its_files_logs_and_metrics_and_keeps_its_record(own, folder):
    code, output, weights, line = (noise(40) for _ in range(4))
    (folder / "code").write_text(code)
    script = f"""
        echo {line}; printf {output} > outputs/result; save model {weights}
        {report(step=3, metrics={"telltale": 0.5})}
    """
    job = own.complete(*checkpointing(script))
    (folder / "code").unlink()
    other = own.complete(*shell("echo kept | tee outputs/result"))

    own.cli("remove", job)

    traces = [text.encode() for text in (code, output, weights, line, "telltale")]
    stored = [path for path in own.home.glob("local/scheduler/*/**/*") if path.is_file()]
    assert [path for path in stored if any(t in path.read_bytes() for t in traces)] == []
    own.scheduler().kill()
    own.up()
    assert own.show(job)["state"] == "SUCCEEDED"
    for words in (
        ("get", job),
        ("get", job, "--code"),
        ("get", job, "--checkpoint"),
        ("logs", job),
        ("metrics", job),
        ("rerun", job),
        ("submit", "--input", f"d=job:{job}", "--", "true"),
    ):
        refused = own.cli(*words, status=None)
        assert (refused.status != 0, refused.out) == (True, ""), words
        assert_mentions(refused.err, "removed")
    assert (own.logs(other), own.outputs(other)) == (b"kept\n", {"result": "kept\n"})
    own.cli("remove", job)


def test_what_others_use_of_a_removed_job_stays(own, folder):
    (folder / "code").write_text("shared\n")
    model, result = noise(40), noise(40)
    published = own.complete(*shell(f"printf {model} > outputs/model"))
    own.cli("data", "add", "birds", f"job:{published}")
    maker = own.complete(*shell(f"printf {result} > outputs/result"))
    waiting = own.submit("--hold", "--input", f"in=job:{maker}", "--", "cat", "code", "in/result")

    own.cli("remove", published, maker)

    own.cli("data", "get", "birds")
    assert read_tree(folder / "birds") == {"model": model}
    own.cli("release", waiting)
    own.wait(waiting)
    assert own.logs(waiting).decode() == f"shared\n{result}"


def test_array_is_removed_with_all_its_elements(own):
    array = own.complete("--array", "1-3", *leaving(1))

    said = own.cli("remove", array)

    assert_mentions(said.out + said.err, "freed", "3 MiB")
    assert packed_bytes(own.home / "local/scheduler") < MIB
    assert_mentions(own.cli("get", array + 2, status=None).err, "removed")


def test_nothing_is_removed_if_one_job_is_unknown_or_has_not_ended(own):
    ended, held = own.complete(*shell("echo kept")), own.submit("--hold", "--", "true")

    unended = own.cli("remove", ended, held, status=None)
    unknown = own.cli("remove", ended, 999, status=None)

    assert 0 not in (unended.status, unknown.status)
    assert_mentions(unended.err, f"muster cancel {held}")
    assert_mentions(unknown.err, 999)
    assert own.logs(ended) == b"kept\n"
    own.cli("remove", status=2)


def megabytes_by_user(user):
    kinds = ("dataset_bytes", "job_bytes", "log_bytes")
    rows = user.json("storage")["users"]
    return [(row["name"], *(row[kind] // MIB for kind in kinds)) for row in rows]


def test_users_see_and_remove_their_own_and_an_admin_everyones(team):
    alice, bob = team.add_user("alice"), team.add_user("bob", account=OTHER_ACCOUNT)
    add_files(alice, {"file": noise(2 * MIB)}, "birds")
    of_alice = alice.complete("--name", "giant", "--input", "d=birds", *leaving(5))
    of_bob = bob.complete(*shell(f"yes | head -c {MIB}"))

    assert megabytes_by_user(team) == [("alice", 2, 5, 0), ("bob", 0, 0, 1)]
    assert megabytes_by_user(bob) == [("bob", 0, 0, 1)]
    whole = team.json("storage")
    assert [(item["job"], item["owner"]) for item in whole["largest"]] == [
        (of_alice, "alice"),
        (0, "alice"),
        (of_bob, "bob"),
    ]
    assert (whole["stored_bytes"] // MIB, whole["free_bytes"] > 0) == (7, True)
    assert_mentions(team.cli("storage").out, "alice", "bob", "giant", "birds@1")
    assert "alice" not in bob.cli("storage").out

    assert_mentions(bob.cli("remove", of_bob, of_alice, status=1).err, "alice")
    assert len(bob.logs(of_bob)) == MIB
    alice.cli("remove", of_alice)
    team.cli("remove", of_bob)

    assert megabytes_by_user(team) == [("alice", 2, 0, 0)]
    assert team.json("storage")["stored_bytes"] // MIB == 2
    assert_mentions(bob.cli("logs", of_bob, status=None).err, "removed", "admin")


def test_user_over_the_storage_limit_gets_under_it_by_removing_a_job(team):
    alice = team.add_user("alice")
    team.restart_with(user_storage="1M")
    job = alice.complete(*leaving(2))
    assert_mentions(alice.cli("submit", "--", "true", status=1).err, "--user-storage")

    alice.cli("remove", job)

    alice.complete("--", "true")
