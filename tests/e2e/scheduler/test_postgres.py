"""A cluster on PostgreSQL, and moving one there and back."""

import pytest

from faults import (
    assert_whole_count,
    built_aid,
    count_until_open,
    wait_for_more_output,
    wait_for_node,
)
from harness import assert_mentions, eventually, report, shell
from stored import add_files


def settings_file(path, **settings):
    path.write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))
    return path


def test_the_stores_own_tests_pass_on_postgresql(postgres, client):
    suite = (built_aid("scheduler_test"), "--gtest_filter=*Postgres*")
    printed = client.spawn(*suite, env={"POSTGRES_SERVER": postgres.url}).finish().out
    assert "OK ] StoreTest" in printed
    assert "SKIPPED" not in printed


@pytest.mark.parametrize("lease", ["1s", "1m"], ids=["past the lease", "within the lease"])
def test_a_crash_of_postgresql_loses_nothing(postgres, start_cluster, tmp_path, gate, lease):
    config = settings_file(tmp_path / "pg.yaml", database=postgres.new_database(), lease=lease)
    cluster = start_cluster("--config", config)
    running = cluster.submit(*count_until_open(gate))
    follower = cluster.start("logs", "-f", running)
    wait_for_more_output(follower)
    held = [cluster.submit("--hold", "--", "true") for _ in range(5)]

    postgres.crash()
    if lease == "1s":
        log = cluster.home / "local/scheduler.log"
        eventually(lambda: "Waiting, since the database" in log.read_text(), "it to step down")
    postgres.start()

    cluster.up()
    assert cluster.submit("--hold", "--", "true") == held[-1] + 1
    cluster.cli("release", *held)
    gate.open()
    cluster.cli("wait", running, *held)
    assert len(cluster.show(running)["attempts"]) == 1
    assert_whole_count(follower.finish().stdout)


def test_a_cluster_moves_to_postgresql_and_back_under_a_running_job(
    postgres, start_cluster, tmp_path, gate
):
    config = settings_file(tmp_path / "scheduler.yaml", retention="90d")
    cluster = start_cluster("--config", config)
    state, url = cluster.home / "local/scheduler", postgres.new_database()
    cluster.cli("queues", "set", "vision", "--max-gpus", 3)
    cluster.cli("pools", "create", "spare", "--provider", "local", "--max-nodes", 0)
    add_files(cluster, {"a": "b"}, "birds")
    script = f"echo kept | tee outputs/model; {report(step=1, metrics={'loss': 2})}"
    ended = cluster.complete("--experiment", "first", *shell(script))
    cluster.submit("--hold", "--array", "1-50", "--", "true")
    running = cluster.submit(*count_until_open(gate))
    cluster.wait_until_running(running)

    def everything():
        wait_for_node(cluster, "node-1", "READY")
        lists = ("queues", "pools", "data list", "experiments")
        return [cluster.json("jobs", "--all"), *map(cluster.json, lists), cluster.outputs(ended)]

    def move(*flags, status=0):
        return cluster.spawn("muster-scheduler", "--state-dir", state, *flags).finish(status).err

    before = everything()
    assert_mentions(move("--move-to", url, status=1), "in use")
    cluster.scheduler().kill()
    assert_mentions(move("--database", url, status=1), "muster.db", "--move-to")
    move("--move-to", url)
    assert_mentions(cluster.cli("up", status=1).err, "is in PostgreSQL", "--database")
    settings_file(config, database=url)
    cluster.up()
    assert everything() == before
    on_postgres = cluster.complete("--", "true")
    assert on_postgres == running + 1

    before = everything()
    cluster.scheduler().kill()
    move("--database", url, "--move-to", "sqlite")
    settings_file(config, retention="90d")
    cluster.up()
    assert everything() == before
    gate.open()
    assert len(cluster.wait(running)["attempts"]) == 1
    assert_whole_count(cluster.logs(running))


def test_a_backup_of_postgresql_is_restored_on_sqlite(postgres, start_cluster, client, tmp_path):
    url = postgres.new_database()
    cluster = start_cluster("--config", settings_file(tmp_path / "pg.yaml", database=url))
    job = cluster.complete(*shell("echo kept > outputs/model"))
    cluster.cli("backup", tmp_path / "backup")

    other = start_cluster()
    other.cli("down")
    other.cli("restore", tmp_path / "backup")
    other.up()
    assert other.outputs(job) == {"model": "kept\n"}

    other.cli("down")
    cluster.cli("down")
    moving = ("--state-dir", other.home / "local/scheduler", "--move-to", url)
    assert_mentions(client.spawn("muster-scheduler", *moving).finish(1).err, "holds a cluster")


def test_a_wrong_database_is_named_and_its_password_is_not(postgres, client, tmp_path):
    def refusal(url, status):
        words = ("muster-scheduler", "--state-dir", tmp_path / "state", "--database", url)
        message = client.spawn(*words).finish(status).err
        assert "hunter2" not in message
        return message

    missing = postgres.url.replace("@", ":hunter2@") + "/missing"
    assert_mentions(refusal(missing, 1), "missing", "does not exist", "--database")
    assert_mentions(refusal("mysql://me:hunter2@db/x", 2), "postgresql://")
