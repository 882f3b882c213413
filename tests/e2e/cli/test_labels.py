"""Tags, notes, names and pins; names for ids; and `muster diff`."""

import os
import re
import subprocess
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from harness import assert_mentions, report, shell, unique, write_tree


def labels(cluster, job):
    spec = cluster.show(job)["spec"]
    return spec["name"], spec["tags"], spec["note"], spec["pin"]


@pytest.mark.parametrize("state", ["queued", "running", "ended"])
def test_labels_change_at_any_time(cluster, gate, state):
    old, new = unique("old"), unique("new")
    flags = ["--hold"] * (state == "queued")
    job = cluster.submit(
        *flags, "--tag", old, "--tag", "kept", "--note", "first", *shell(gate.shell)
    )
    if state != "queued":
        cluster.wait_until_running(job)
    if state == "ended":
        gate.open()
        cluster.wait(job)
    before = cluster.show(job)["state"]
    assert cluster.job_ids("--tag", old) == [job]

    cluster.cli(
        "change", job, "--tag", new, "--untag", old, "--note", "é\n2", "--name", "b", "--pin"
    )

    assert labels(cluster, job) == ("b", ["kept", new], "é\n2", True)
    assert cluster.show(job)["state"] == before
    assert cluster.job_ids("--tag", new, "--tag", "kept") == [job]
    for other in (old, new.upper(), new[:-1]):
        assert cluster.job_ids("--tag", other) == []
    assert new in cluster.cli("jobs", "--tag", new).out


def test_a_refused_change_changes_nothing(cluster, gate):
    job = cluster.submit("--name", "a", *shell(gate.shell))
    cluster.wait_until_running(job)

    assert_mentions(cluster.cli("change", job, "--tag", "x", "--gpus", 1, status=1).err, "started")
    cluster.cli("change", job, "--time-limit", "1h", "--note", "x" * 5000, status=2)
    cluster.cli("change", job, "--tag", "two words", status=2)

    assert labels(cluster, job) == ("a", [], "", False)
    assert cluster.show(job)["spec"]["time_limit"] is None


def test_an_array_stands_for_its_elements_unless_one_has_its_own_labels(cluster):
    tag = unique("tag")
    array = cluster.complete("--array", "1-3", "--tag", tag, "--name", tag, "--", "true")
    assert cluster.job_ids("--tag", tag) == [array]

    cluster.cli("change", array + 2, "--note", "the best", "--name", f"{tag}-best")

    assert [labels(cluster, array + n)[2] for n in range(4)] == ["", "", "the best", ""]
    assert [cluster.show(name)["id"] for name in (tag, "last", f"{tag}-best")] == [
        array,
        array,
        array + 2,
    ]


def test_labels_outlive_a_restart_and_a_pin_outlives_retention(start_cluster):
    cluster = start_cluster()
    write = shell("echo said; echo $MUSTER_JOB_ID > model")
    pinned, array, plain = (cluster.complete(*flags, *write) for flags in ([], ["--array", 1], []))
    for job in (pinned, array):
        cluster.cli("change", job, "--pin")
    cluster.scheduler().kill()
    cluster.up()

    cluster.cli("gc", "--older-than", "0s", "--recent")

    for job in (pinned, array + 1):
        assert (cluster.outputs(job), cluster.logs(job)) == ({"model": f"{job}\n"}, b"said\n")
        assert_mentions(cluster.cli("remove", job, status=1).err, "pinned", "--no-pin")
    assert_mentions(cluster.cli("change", plain, "--pin", status=1).err, "too late", "expired")
    cluster.cli("change", pinned, "--no-pin")
    assert_mentions(cluster.cli("ls", pinned, status=1).err, "expired")


def test_a_rerun_keeps_the_name_and_tags_unless_they_are_a_pinned_jobs(cluster):
    cluster.complete("--tag", "t", "--note", "diverged", "--", "true")
    cluster.cli("rerun", "last")
    assert labels(cluster, "last") == ("true", ["t"], "", False)

    cluster.cli("change", "last", "--pin", "--name", "kept")
    cluster.cli("rerun", "last")
    assert labels(cluster, "last") == ("kept-again", [], "", False)


def test_an_element_keeps_its_own_labels_and_no_copy_of_its_arrays_pin(cluster):
    old, new = unique("old"), unique("new")
    array = cluster.submit("--array", "0-1", "--hold", "--pin", "--name", old, "--", "true")
    cluster.cli("change", array + 1, "--note", "mine", "--name", "own")

    cluster.cli("change", array, "--time-limit", "1h", "--no-pin", "--name", new)

    assert labels(cluster, array + 1) == ("own", [], "mine", False)
    assert cluster.show(new)["id"] == array
    cluster.cli("show", old, status=1)


def test_names_stand_for_ids(cluster, gate):
    name = unique("prepare")
    cluster.complete("--name", name, *shell("echo old > file"))
    newer = cluster.complete("--name", name, *shell("echo new > file"))
    assert cluster.show(name)["id"] == cluster.show("last")["id"] == newer

    reads = cluster.cli("run", "--after", "last", "--input", f"x=job:{name}", "--", "cat", "x/file")
    assert reads.out == "new\n"
    assert cluster.json("data add", unique("model"), f"job:{name}")["dataset"]["job"] == newer

    live = [cluster.submit("--name", name, *shell(gate.shell)) for _ in range(2)]
    assert_mentions(cluster.cli("cancel", name, status=1).err, *live, "give an id")
    cluster.cli("cancel", live[1])
    cluster.wait(live[1], status=None)
    assert cluster.show(name)["id"] == live[0]
    assert_mentions(cluster.cli("logs", "no-such", status=1).err, "no job named 'no-such'")
    assert_mentions(
        cluster.cli("submit", "--after", "no-such", "--", "true", status=2).err, "after"
    )


def test_names_and_last_are_the_users_own(team):
    alice, bob = team.add_user("alice"), team.add_user("bob")
    hers = alice.submit("--hold", "--name", "train", "--", "true")
    assert_mentions(bob.cli("show", "last", status=1).err, "no job yet")
    his = bob.submit("--hold", "--name", "train", "--", "true")

    assert [user.show(word)["id"] for word in ("last", "train") for user in (alice, bob)] == [
        hers,
        his,
    ] * 2
    assert_mentions(bob.cli("change", hers, "--tag", "x", status=1).err, "alice's")


@pytest.mark.parametrize("hours", [1, -1])
def test_begin_takes_the_next_such_time_of_day(client, hours):
    wanted = datetime.now(ZoneInfo("Asia/Kolkata")).replace(second=0, microsecond=0)
    wanted += timedelta(hours=hours)
    flags = ("--dry-run", "--begin", f"{wanted:%H:%M}", "--", "true")

    spec = client.json("submit", *flags, env={"TZ": "Asia/Kolkata"})

    assert datetime.fromisoformat(spec["begin_time"]) == wanted + timedelta(days=hours < 0)


def test_diff_shows_each_kind_of_difference(cluster, folder, tmp_path):
    def submit(version, *flags):
        packages = tmp_path / f"env/lib/python3.12/site-packages/numpy-{version}.dist-info"
        for old in packages.parent.glob("*"):
            old.rmdir()
        packages.mkdir(parents=True)
        write_tree(tmp_path / "data", {"x": version})
        flags += ("--input", f"data={tmp_path / 'data'}", "--env", "SAME=1")
        command = shell(report(params={"seed": version}) + " # {lr}")
        return cluster.complete(*flags, *command, env={"VIRTUAL_ENV": str(tmp_path / "env")})

    lines = [f"line {n}\n" for n in range(30)]
    write_tree(folder, {"train.py": "".join(lines), "gone.py": "x\n", "same.py": "s"})
    (folder / "weights").write_bytes(b"\0one")
    a = submit("1.0", "--param", "lr=0.1")
    cluster.cli("get", a, "--code", "--to", before := tmp_path / "before")
    lines[3], lines[20:22] = "changed\tline\n", []
    write_tree(folder, {"train.py": "".join(lines) + "no end", "new/file.py": "y\n"})
    (folder / "gone.py").unlink()
    (folder / "weights").write_bytes(b"\0two")
    b = submit("2.0", "--param", "lr=0.2", "--gpus", 1)

    found = {(d["section"], d["name"]): d for d in cluster.json("diff", a, b)["differences"]}

    assert list(found) == [
        ("COMMAND", "command"),
        ("OPTIONS", "gpus"),
        ("PARAMETERS", "lr"),
        ("PARAMETERS", "seed"),
        ("PACKAGES", "numpy"),
        ("DATA", "data"),
        *(("CODE", path) for path in ("gone.py", "new/file.py", "train.py", "weights")),
    ]
    assert [found["PACKAGES", "numpy"][side] for side in "ab"] == ["1.0", "2.0"]
    text = cluster.cli("diff", a, "last").out
    assert re.search(r"lr +0.1 +0.2", text)
    env = {**os.environ, "GIT_CEILING_DIRECTORIES": str(tmp_path)}
    subprocess.run(["git", "apply"], input=text.encode(), cwd=before, env=env, check=True)
    assert (before / "train.py").read_text() == (folder / "train.py").read_text()
    assert_mentions(cluster.cli("diff", a, a).err, "do not differ")


def test_diff_keeps_what_the_reader_may_not_see(team):
    team.restart_with(notify_hosts="chat.invalid")
    alice, bob = team.add_user("alice"), team.add_user("bob")
    secrets = ("--env", "API_TOKEN=very-secret", "--notify", "https://chat.invalid/very-secret")
    open_job = alice.submit("--hold", "--notify-on", "start", *secrets, "--", "true")
    private = alice.submit("--hold", "--private", "--", "true")
    own = bob.submit("--hold", "--", "true")

    assert "very-secret" not in bob.cli("diff", own, open_job).out + str(bob.show(open_job))
    assert_mentions(bob.cli("diff", own, private, status=1).err, "private")
    assert (
        bob.show(int(bob.cli("rerun", open_job, "--hold", "--env", "API_TOKEN=x").out))["spec"][
            "notify"
        ]
        == []
    )
