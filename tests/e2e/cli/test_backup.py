"""`muster backup` and `muster restore`, and databases that must not be used."""

import contextlib
import os
import sqlite3
from pathlib import Path

import pytest

from faults import attempt_stories, checkpoint_names, commit_checkpoint
from harness import (
    Cluster,
    Gate,
    Process,
    assert_mentions,
    eventually,
    free_port,
    read_tree,
    shell,
    write_tree,
)
from stored import MIB, add_files, noise, pack_of

RESULTS = f"""
    [ -n "$MUSTER_RESUME_FROM" ] && exec cat "$MUSTER_RESUME_FROM" code
    seq 50000
    echo weights > outputs/model
    echo '{{"step": 1, "metrics": {{"loss": 2}}}}' >> "$MUSTER_EVENTS"
    {commit_checkpoint("final")}
"""


@pytest.fixture
def cluster(start_cluster):
    return start_cluster("--fake-gpus", 1, "--cpus", 8)


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup"


@pytest.fixture
def fresh(client):
    """A home that has never had a cluster."""
    with contextlib.closing(Cluster(client.home, client.folder)) as unstarted:
        yield unstarted
        unstarted.down()


@pytest.fixture
def finished(cluster, folder):
    """A job, as shown, that has left code, a log, an output, a metric and a checkpoint."""
    (folder / "code").write_text("as submitted\n")
    job = cluster.submit(*shell(RESULTS))
    (folder / "code").unlink()
    return cluster.wait(job)


def assert_is_whole(client, finished, tmp_path):
    job = finished["id"]
    assert client.show(job) == finished
    assert [int(line) for line in client.logs(job).split()] == list(range(1, 50_001))
    assert client.json("metrics", job) == {"loss": [{"step": 1, "value": 2}]}
    client.cli("get", job, "--to", tmp_path / "fetched")
    assert read_tree(tmp_path / "fetched") == {"model": "weights\n"}


def all_bytes(root):
    return {str(path): path.is_file() and path.read_bytes() for path in root.rglob("*")}


@pytest.mark.parametrize("home", ["same", "fresh", "another cluster's"])
def test_restore_brings_back_every_result_and_reuses_no_id(
    cluster, fresh, finished, backup, tmp_path, home
):
    cluster.cli("backup", backup)
    forgotten = cluster.submit("--", "true")
    cluster.cli("down")
    target = cluster if home == "same" else fresh
    if home == "another cluster's":
        target.up()
        target.cli("run", "--", "true")
        target.cli("down")

    target.cli("restore", backup)
    target.up()

    assert target.job_ids("--all") == [finished["id"]]
    assert_is_whole(target, finished, tmp_path)
    resumed = int(target.cli("rerun", finished["id"], "--resume").out)
    assert resumed > forgotten
    target.wait(resumed)
    assert target.logs(resumed) == b"final\nas submitted\n"
    kept_aside = list(target.home.glob("local/scheduler.before-*/muster.db"))
    assert len(kept_aside) == (0 if home == "fresh" else 1)


def test_restore_to_a_folder_serves_with_the_same_token(
    cluster, client, finished, backup, tmp_path, monkeypatch
):
    cluster.cli("backup", backup)
    state, address = tmp_path / "state", f"127.0.0.1:{free_port()}"

    client.cli("restore", backup, "--to", state)
    scheduler = client.spawn("muster-scheduler", "--state-dir", state, "--listen", address)
    eventually(lambda: "Serving" in scheduler.err, "the scheduler to serve")

    with monkeypatch.context() as patch:
        patch.setenv("MUSTER_ADDRESS", address)
        patch.setenv("MUSTER_TOKEN", cluster.token)
        assert_is_whole(client, finished, tmp_path)
    assert [path.stat().st_mode & 0o077 for path in (backup, state)] == [0, 0]


def test_jobs_that_had_not_ended_run_again_only_when_released(cluster, backup, gate, tmp_path):
    script = f"""
        [ -n "$MUSTER_RESUME_FROM" ] && exec cat "$MUSTER_RESUME_FROM"
        echo so far
        {commit_checkpoint("halfway")}
        {gate.shell}
    """
    running = cluster.submit("--gpus", 1, *shell(script))
    waiting = cluster.submit("--gpus", 1, *shell(f"echo ran >> {tmp_path}/runs"))
    cluster.wait_for_log(running, b"so far")
    eventually(lambda: checkpoint_names(cluster, running), "the checkpoint")

    cluster.cli("backup", backup)
    gate.open()
    assert attempt_stories(cluster.wait(running)) == [("node-1", "COMPLETED")]
    cluster.wait(waiting)
    cluster.cli("down")
    cluster.cli("restore", backup)
    cluster.up()

    cluster.cli("run", "--gpus", 1, "--", "true")
    for job in (running, waiting):
        assert cluster.show(job)["reason_code"] == "HELD"
        assert_mentions(cluster.cli("why", job).out, "backup", f"muster release {job}")
    assert (tmp_path / "runs").read_text() == "ran\n"
    assert cluster.logs(running, "--attempt", 1) == b"so far\n"
    cluster.cli("release", "--all")
    cluster.cli("wait", running, waiting)
    assert cluster.logs(running, "--attempt", 2) == b"halfway\n"


def test_restored_scheduler_adopts_a_job_that_it_knows_and_stops_one_that_it_does_not(
    cluster, backup, gate, tmp_path
):
    later_gate = Gate(tmp_path / "later gate")
    known = cluster.submit(
        *shell(f"echo one; {gate.shell}; echo two; {later_gate.shell}; echo three")
    )
    cluster.wait_for_log(known, b"one")
    cluster.cli("backup", backup)
    gate.open()
    cluster.wait_for_log(known, b"two")
    unknown = cluster.submit(*shell("echo $$; exec sleep 600"))
    stray = Process(cluster.wait_for_log(unknown, b"\n"))

    cluster.scheduler().kill()
    cluster.cli("restore", backup)
    cluster.up()

    stray.wait()
    later_gate.open()
    assert attempt_stories(cluster.wait(known)) == [("node-1", "COMPLETED")]
    assert cluster.logs(known) == b"one\ntwo\nthree\n"


def test_backup_amid_a_stream_of_checkpoints_holds_the_one_that_it_names(cluster, fresh, backup):
    script = """
        [ -n "$MUSTER_RESUME_FROM" ] && exec cat "$MUSTER_RESUME_FROM"
        for step in $(seq 10000); do
            echo $step > "$MUSTER_CHECKPOINT_DIR/$step"
            echo '{"checkpoint": "'$step'"}' >> "$MUSTER_EVENTS"
            echo $step
            sleep 0.02
        done
    """
    job = cluster.submit(*shell(script))
    seen = int(eventually(lambda: checkpoint_names(cluster, job), "a checkpoint")[-1])

    cluster.cli("backup", backup)
    cluster.cli("down")
    fresh.cli("restore", backup)
    fresh.up()

    newest = checkpoint_names(fresh, job)[-1]
    assert int(newest) >= seen
    fresh.cli("release", job)
    fresh.wait(job)
    assert fresh.logs(job, "--attempt", 2).decode() == f"{newest}\n"


def test_backup_says_what_the_cluster_has_lost_and_has_the_rest(cluster, fresh, backup, folder):
    lost = noise(MIB)
    add_files(cluster, {"file": lost}, "bees")
    add_files(cluster, {"file": "kept"}, "birds")
    pack_of(cluster, lost).unlink()

    assert_mentions(cluster.cli("backup", backup).err, "lacks 1 MiB", "older backups")

    fresh.cli("restore", backup)
    fresh.up()
    fresh.cli("data", "get", "birds")
    assert read_tree(folder) == {"birds/file": "kept"}


def test_backup_overwrites_nothing(cluster, backup):
    cluster.cli("backup", backup)
    before = all_bytes(backup.parent)

    assert_mentions(cluster.cli("backup", backup, status=2).err, backup, "exists")

    assert all_bytes(backup.parent) == before


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def cut_in_half(path):
    os.truncate(path, path.stat().st_size // 2)


def test_damaged_backup_is_refused_and_nothing_changes(cluster, finished, backup):
    cluster.cli("backup", backup)
    cluster.cli("down")
    before = all_bytes(cluster.home)
    log, blob = (
        max(filter(Path.is_file, (backup / name).rglob("*")), key=lambda path: path.stat().st_size)
        for name in ("logs", "packs")
    )

    for path in (backup / "muster.db", backup / "backup.manifest", log, blob):
        sound = path.read_bytes()
        for damage in (flip_a_bit, cut_in_half, Path.unlink):
            damage(path)
            refused = cluster.cli("restore", backup, status=None)
            assert refused.status in (1, 2), (path, damage)
            assert_mentions(refused.err, path.name)
            assert all_bytes(cluster.home) == before
            path.write_bytes(sound)

    cluster.up()
    assert cluster.show(finished["id"]) == finished


def test_restore_spares_a_running_scheduler_and_a_folder_of_other_things(cluster, backup, tmp_path):
    cluster.cli("backup", backup)
    job, scheduler = cluster.wait(cluster.submit("--", "true")), cluster.scheduler()
    thesis = write_tree(tmp_path / "thesis", {"chapter": "irreplaceable"})

    running = cluster.cli("restore", backup, status=1)
    mistaken = cluster.cli("restore", backup, "--to", thesis, status=2)

    assert_mentions(running.err, "running", "muster down")
    assert scheduler.alive
    assert cluster.show(job["id"]) == job
    assert list(cluster.home.glob("local/scheduler.*-*")) == []
    assert_mentions(mistaken.err, thesis)
    assert read_tree(thesis) == {"chapter": "irreplaceable"}


def overwrite(offset, count):
    def damage(database):
        with database.open("r+b") as file:
            file.seek(offset)
            file.write(b"\xa5" * count)

    return damage


def mark_as_newer(database):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 999")


def fold_in_write_ahead_log(database):
    """Makes the main file the only copy of its pages, so that damage to it matters."""
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def database_bytes(state):
    # The -shm file is an index that any reader may rebuild.
    files = (state / "muster.db", state / "muster.db-wal")
    return [path.read_bytes() if path.exists() else b"" for path in files]


@pytest.mark.parametrize(
    ("folded", "damage", "words"),
    [
        pytest.param(True, overwrite(0, 100), ["damaged", "muster restore"], id="header"),
        pytest.param(True, overwrite(3 * 4096, 4096), ["damaged", "muster restore"], id="page"),
        pytest.param(True, cut_in_half, ["damaged", "muster restore"], id="cut"),
        pytest.param(True, lambda path: os.truncate(path, 0), ["muster restore"], id="empty"),
        pytest.param(True, Path.unlink, ["gone", "muster restore"], id="missing"),
        pytest.param(False, Path.unlink, ["gone", "muster restore"], id="only its log left"),
        pytest.param(True, mark_as_newer, ["999", "newer"], id="newer"),
    ],
)
def test_unusable_database_is_refused_and_left_as_it_is(cluster, backup, folded, damage, words):
    job = cluster.wait(cluster.submit("--", "echo", "history"))
    cluster.cli("backup", backup)
    cluster.cli("down")
    state = cluster.home / "local/scheduler"
    if folded:
        fold_in_write_ahead_log(state / "muster.db")
    damage(state / "muster.db")
    before = database_bytes(state), all_bytes(state / "logs")

    assert_mentions(cluster.cli("up", status=1).err, state / "muster.db", *words)

    assert (database_bytes(state), all_bytes(state / "logs")) == before
    cluster.cli("restore", backup)
    cluster.up()
    assert cluster.show(job["id"]) == job


def test_backup_in_the_folder_of_the_code_does_not_travel_with_a_job(cluster, folder):
    cluster.cli("backup", folder / "monday")

    run = cluster.cli("run", "--", "find", ".", "-name", "*.token")

    assert run.out == ""
    assert_mentions(run.err, "monday", "tokens")


def test_log_that_is_newer_than_the_backups_database_is_not_taken_for_a_later_run(cluster, backup):
    job = cluster.submit("--hold", "--", "echo", "the run that counts")
    # As if the job had started while the backup was still copying files.
    write_tree(cluster.home / "local/scheduler/logs", {f"{job}.1/rank-0": "a forgotten run\n"})
    cluster.cli("backup", backup)
    cluster.down()

    cluster.cli("restore", backup)
    cluster.up()
    cluster.cli("release", job)

    cluster.wait(job)
    assert cluster.logs(job) == b"the run that counts\n"
