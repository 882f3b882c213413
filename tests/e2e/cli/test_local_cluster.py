"""`muster up` and `muster down`."""

import contextlib
import shutil
import subprocess

import pytest

from faults import attempt_stories, wait_for_node
from harness import Cluster, Process, assert_mentions, free_port, held_port, shell


@pytest.fixture
def unstarted(client):
    """A home in which the test itself runs `up`."""
    with contextlib.closing(Cluster(client.home, client.folder)) as cluster:
        yield cluster
        cluster.down()


def test_up_returns_with_every_node_ready_on_the_port_asked_for(start_cluster):
    port = free_port()
    cluster = start_cluster("--nodes", 3, "--fake-gpus", 4, "--cpus", 5, "--port", port)

    nodes = cluster.nodes()

    assert cluster.address == f"127.0.0.1:{port}"
    assert {name: (n["state"], len(n["gpus"]), n["cpus"]) for name, n in nodes.items()} == {
        f"node-{number}": ("READY", 4, 5) for number in (1, 2, 3)
    }


def test_tokens_are_for_the_user_alone(unstarted):
    started = unstarted.up(umask=0)

    for name in ("client.json", "local/scheduler/admin.token", "local/scheduler/agent.token"):
        assert (unstarted.home / name).stat().st_mode & 0o777 == 0o600
    for token in (unstarted.token, unstarted.agent_token):
        assert token not in started.out + started.err
        for daemon in (unstarted.scheduler(), unstarted.agent()):
            assert token not in daemon.command_line()


def test_daemons_do_not_keep_the_pipes_of_up_open(unstarted):
    up = unstarted.start("up", stdout=subprocess.PIPE, stderr=subprocess.STDOUT).popen

    said, _ = up.communicate(timeout=60)

    assert up.returncode == 0
    assert unstarted.address in said.decode()


def test_up_again_leaves_a_healthy_cluster_alone(start_cluster):
    cluster = start_cluster("--nodes", 2, "--fake-gpus", 1)
    daemons = [cluster.scheduler(), cluster.agent(1), cluster.agent(2)]
    nodes = cluster.nodes()

    cluster.up()

    assert all(daemon.alive for daemon in daemons)
    assert cluster.nodes() == nodes


def test_down_stops_every_process_and_up_brings_back_the_history(start_cluster):
    cluster = start_cluster("--nodes", 2, "--fake-gpus", 1, "--cpus", 8)
    finished = cluster.wait(cluster.submit("--", "echo", "history"))
    script = "trap '' TERM; setsid sleep 600 & echo $PPID $$ $!; wait"
    running = cluster.submit("--grace", "1s", *shell(script))
    processes = [Process(pid) for pid in cluster.wait_for_log(running, b"\n").split()]
    processes += [cluster.scheduler(), cluster.agent(1), cluster.agent(2)]
    address, nodes = cluster.address, cluster.nodes()

    cluster.cli("down")

    assert [process for process in processes if process.alive] == []
    assert_mentions(cluster.cli("jobs", status=1).err, "muster up")
    cluster.cli("down")

    cluster.up()
    assert cluster.address == address
    assert [node["gpus"] for node in cluster.nodes().values()] == [
        node["gpus"] for node in nodes.values()
    ]
    assert cluster.show(finished["id"]) == finished
    assert cluster.logs(finished["id"]) == b"history\n"
    assert cluster.show(running)["state"] == "CANCELLED"
    assert cluster.submit("--", "true") > running


def test_down_stops_jobs_whose_scheduler_and_agent_have_died(start_cluster):
    cluster = start_cluster()
    job = cluster.submit(*shell("echo $PPID $$; exec sleep 600"))
    processes = [Process(pid) for pid in cluster.wait_for_log(job, b"\n").split()]
    cluster.agent().kill()
    cluster.scheduler().kill()

    cluster.cli("down")

    assert [process for process in processes if process.alive] == []


def test_down_cancels_held_jobs_and_those_of_a_drained_node(start_cluster):
    cluster = start_cluster()
    running = cluster.submit(*shell("echo $$; exec sleep 600"))
    main = Process(cluster.wait_for_log(running, b"\n"))
    held = cluster.submit("--hold", "--", "true")
    cluster.cli("nodes", "drain", "node-1")

    cluster.cli("down")

    assert not main.alive
    cluster.up()
    assert [cluster.show(job)["state"] for job in (running, held)] == ["CANCELLED"] * 2


def test_up_requeues_the_job_of_a_node_whose_state_is_gone(start_cluster):
    cluster = start_cluster()
    job = cluster.submit(*shell("[ $MUSTER_ATTEMPT = 2 ] && exit; echo $PPID $$; exec sleep 600"))
    task = [Process(pid) for pid in cluster.wait_for_log(job, b"\n").split()]
    for process in (cluster.agent(), *task):
        process.kill()
    wait_for_node(cluster, "node-1", "OFFLINE")
    shutil.rmtree(cluster.home / "local/node-1")

    cluster.up()

    assert attempt_stories(cluster.wait(job)) == [("node-1", "NODE_LOST"), ("node-1", "COMPLETED")]


def test_down_spares_a_stranger_that_a_stale_pid_file_names(start_cluster):
    cluster = start_cluster()
    cluster.agent().kill()
    stranger = cluster.spawn("sleep", 600).popen
    (cluster.home / "local/agent-1.pid").write_text(f"{stranger.pid}\n")

    cluster.cli("down")

    assert stranger.poll() is None


def test_two_homes_never_meet(start_cluster, cluster):
    cluster.submit("--", "true")
    other = start_cluster()

    assert other.job_ids("--all") == []
    assert_mentions(other.cli("jobs", "--token", cluster.token, status=1).err, "token")
    other.cli("down")
    assert cluster.cli("run", "--", "echo", "still up").out == "still up\n"


def test_up_on_a_port_in_use_says_so_and_can_be_tried_again(unstarted):
    with held_port(listening=True) as port:
        assert_mentions(unstarted.cli("up", "--port", port, status=1).err, port, "in use")

    unstarted.up("--port", port)
    assert unstarted.nodes()["node-1"]["state"] == "READY"


def test_up_with_a_bad_config_names_the_place_and_the_nearest_key(unstarted, folder):
    (folder / "cluster.yaml").write_text("\nlog_limt: 1M\n")

    refused = unstarted.cli("up", "--config", "cluster.yaml", status=None)

    assert refused.status in (1, 2)
    assert_mentions(refused.err, "cluster.yaml:2", "log_limt", "log_limit")


def test_up_applies_an_edited_config_and_goes_back_from_one_that_does_not_work(unstarted, folder):
    def whole_log_is_kept():
        return b"\n50000\n" in unstarted.logs(unstarted.complete("--", "seq", "1000000"))

    config = folder / "cluster.yaml"
    config.write_text("")
    unstarted.up("--config", config)
    assert whole_log_is_kept()

    config.write_text("log_limit: 256K\n")
    unstarted.up()
    assert not whole_log_is_kept()

    config.write_text("log_limt: 1G\n")
    assert_mentions(unstarted.cli("up", status=None).err, "log_limt", "earlier settings")
    assert not whole_log_is_kept()


def test_a_flag_that_does_not_work_leaves_the_cluster_as_it_was(start_cluster):
    cluster = start_cluster()
    address = cluster.address

    with held_port(listening=True) as port:
        cluster.cli("up", "--port", port, status=1)

    assert cluster.address == address
    assert cluster.cli("run", "--", "echo", "still up").out == "still up\n"


def test_down_leaves_the_settings_of_another_cluster_alone(start_cluster):
    cluster = start_cluster()
    settings = '{"version": 1, "address": "127.0.0.1:1", "token": "irreplaceable"}'
    (cluster.home / "client.json").write_text(settings)

    cluster.cli("down")

    assert (cluster.home / "client.json").read_text() == settings
