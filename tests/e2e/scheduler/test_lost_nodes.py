"""Nodes that die with their jobs, and nodes that an admin closes."""

import pytest

from faults import (
    attempt_stories,
    checkpoint_names,
    commit_checkpoint,
    wait_for_attempt,
    wait_for_node,
)
from harness import Process, assert_mentions, eventually, python, shell


def test_job_of_a_dead_node_resumes_on_another_and_its_follower_goes_along(site):
    site.start_scheduler(node_timeout="3s")
    doomed = site.add_node("doomed")
    script = f"""
        [ $MUSTER_ATTEMPT = 2 ] && exec cat "$MUSTER_RESUME_FROM"
        echo started
        {commit_checkpoint("epoch-8")}
        exec sleep 600
    """
    run = site.start("run", "--gpus", 1, *shell(script))
    run.wait_for_output(b"started")
    (job,) = site.job_ids()
    eventually(lambda: checkpoint_names(site, job), "the checkpoint")
    site.add_node("spare")

    doomed.die()

    assert run.finish().out == "started\nepoch-8\n"
    assert attempt_stories(site.show(job)) == [("doomed", "NODE_LOST"), ("spare", "COMPLETED")]
    assert_mentions(site.cli("why", job).out, "doomed", "out of reach")
    assert site.nodes()["doomed"]["state"] == "LOST"
    assert doomed.start()["jobs"] == []


def test_gang_whose_node_dies_is_requeued_whole_although_its_peer_failed_first(site):
    site.start_scheduler(node_timeout="3s")
    nodes = {name: site.add_node(name) for name in ("a", "b")}
    # The second attempt fails by itself, to show that the one retry was still there.
    script = """
        import os, signal, socket, sys, time
        attempt, rank = int(os.environ["MUSTER_ATTEMPT"]), int(os.environ["RANK"])
        if attempt > 1:
            sys.exit(3 if attempt == 2 else 0)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        address = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
        if rank == 0:
            peer, _ = socket.create_server(address).accept()
        else:
            while (peer := socket.socket()).connect_ex(address):
                time.sleep(0.05)
        print("connected")
        peer.recv(1)
        sys.exit("connection broken")
    """
    job = site.submit("--gpus", 2, "--ddp", "--retries", 1, *python(script))
    site.wait_for_log(job, b"connected", "--rank", 0)
    survivor, victim = (task["node"] for task in site.show(job)["attempts"][0]["tasks"])
    site.add_node("spare")

    nodes[victim].die()

    ended = site.wait(job)
    assert attempt_stories(ended) == [
        ("a b", "NODE_LOST"),
        (f"{survivor} spare", "EXITED"),
        (f"{survivor} spare", "COMPLETED"),
    ]
    assert_mentions(ended["attempts"][0]["reason"], f"lost on node {victim}")
    assert site.logs(job, "--attempt", 1, "--rank", 0) == b"connected\nconnection broken\n"


def test_no_requeue_fails_a_gang_with_the_lost_node_and_stops_its_peer(site):
    site.start_scheduler(node_timeout="3s")
    nodes = {name: site.add_node(name) for name in ("a", "b")}
    job = site.submit("--gpus", 2, "--ddp", "--no-requeue", *shell("echo $$; exec sleep 600"))
    ranks = [Process(site.wait_for_log(job, b"\n", "--rank", rank)) for rank in (0, 1)]

    nodes["b"].die()

    ended = site.wait(job, status=125)
    assert (ended["state"], ended["incomplete"]) == ("FAILED", True)
    assert attempt_stories(ended) == [("a b", "NODE_LOST")]
    assert [rank for rank in ranks if rank.alive] == []
    assert_mentions(site.cli("why", job).out, "lost on node b", f"muster rerun {job}")


def test_node_that_dies_while_the_scheduler_is_down_is_still_missed(site):
    site.start_scheduler(node_timeout="3s")
    doomed = site.add_node("doomed")
    job = site.submit(*shell("[ $MUSTER_ATTEMPT = 2 ] || exec sleep 600"))
    site.wait_until_running(job)
    site.add_node("spare")

    site.scheduler().kill()
    doomed.die()
    site.up()

    assert attempt_stories(site.wait(job)) == [("doomed", "NODE_LOST"), ("spare", "COMPLETED")]


def test_job_of_a_node_that_crashes_and_returns_starts_again_without_a_timeout(site):
    site.start_scheduler(node_timeout="1h")
    node = site.add_node("node")
    job = site.submit(*shell("echo attempt; [ $MUSTER_ATTEMPT = 2 ] || exec sleep 600"))
    site.wait_for_log(job, b"attempt")

    node.die()
    wait_for_node(site, "node", "OFFLINE")
    node.start()

    assert attempt_stories(site.wait(job)) == [("node", "NODE_LOST"), ("node", "COMPLETED")]


def test_drained_node_finishes_its_job_and_takes_no_more_until_it_is_resumed(start_cluster, gate):
    cluster = start_cluster("--cpus", 8)
    running = cluster.submit(*shell(gate.shell))
    cluster.wait_until_running(running)

    cluster.cli("nodes", "drain", "node-1", "--reason", "new driver")
    waiting = cluster.submit("--", "true")

    assert cluster.nodes()["node-1"]["state"] == "DRAINING"
    gate.open()
    assert attempt_stories(cluster.wait(running)) == [("node-1", "COMPLETED")]
    cluster.scheduler().kill()
    cluster.agent().kill()
    cluster.up()
    assert cluster.nodes()["node-1"]["state"] == "DRAINED"
    assert cluster.show(waiting)["state"] == "QUEUED"
    assert_mentions(cluster.cli("nodes").out, "new driver")
    assert_mentions(cluster.cli("why", waiting).out, "node-1", "drained", "new driver")

    cluster.cli("nodes", "resume", "node-1")

    cluster.wait(waiting)
    cluster.scheduler().kill()
    cluster.up()
    assert cluster.nodes()["node-1"]["state"] == "READY"


def test_drain_now_moves_a_job_with_the_checkpoint_of_its_grace(site, gate):
    site.start_scheduler()
    site.add_node("old")
    script = f"""
        [ $MUSTER_ATTEMPT = 2 ] && cat "$MUSTER_RESUME_FROM" && {gate.shell} && exit 0
        save() {{ {commit_checkpoint("parting")}; exit 0; }}
        trap save TERM
        echo ready
        sleep 600 & wait
    """
    job = site.submit(*shell(script))
    pinned = site.submit("--no-requeue", "--", "sleep", 600)
    site.wait_for_log(job, b"ready")
    site.wait_until_running(pinned)
    site.add_node("new")

    site.cli("nodes", "drain", "old", "--now", "--reason", "smoke")

    assert_mentions(site.wait(pinned, status=125)["reason"], "old", "drained", "smoke")
    wait_for_attempt(site, job, 2)
    assert site.nodes()["old"]["state"] == "DRAINED"
    gate.open()
    assert attempt_stories(site.wait(job)) == [("old", "EVICTED"), ("new", "COMPLETED")]
    assert site.logs(job, "--attempt", 2) == b"parting\n"


def test_withheld_gpus_are_passed_over_until_they_are_offered(start_cluster):
    cluster = start_cluster("--fake-gpus", 3)
    print_gpus = shell("echo $CUDA_VISIBLE_DEVICES")

    cluster.cli("nodes", "withhold", "node-1", 0, 2, "--reason", "for a demo")
    cluster.scheduler().kill()
    cluster.up()

    node = cluster.nodes()["node-1"]
    assert (node["free_gpus"], [gpu["index"] for gpu in node["blocked_gpus"]]) == (1, [0, 2])
    assert cluster.cli("run", "--gpus", 1, *print_gpus).out == "1\n"
    job = cluster.submit("--gpus", 2, *print_gpus)
    assert cluster.show(job)["state"] == "QUEUED"
    assert_mentions(cluster.cli("why", job).out, "GPU 0", "GPU 2", "withheld", "for a demo")

    cluster.cli("nodes", "offer", "node-1", 2)

    cluster.wait(job)
    assert cluster.logs(job) == b"1,2\n"


def test_withholding_every_gpu_spares_the_job_that_has_one(start_cluster, gate):
    cluster = start_cluster("--fake-gpus", 2, "--cpus", 8)
    running = cluster.submit("--gpus", 1, *shell(gate.shell))
    cluster.wait_until_running(running)

    cluster.cli("nodes", "withhold", "node-1")
    waiting = cluster.submit("--gpus", 1, "--", "true")
    gate.open()

    assert attempt_stories(cluster.wait(running)) == [("node-1", "COMPLETED")]
    cluster.cli("run", "--", "true")
    assert cluster.show(waiting)["state"] == "QUEUED"
    cluster.cli("nodes", "offer", "node-1")
    cluster.wait(waiting)
    assert cluster.nodes()["node-1"]["free_gpus"] == 2


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["drain", "node-9"], 1, ["node-9", "muster nodes"]),
        (["withhold", "node-1", 0, 7], 1, ["no GPU 7", "0 to 1"]),
        (["withhold", "node-1", "first"], 2, ["index"]),
        (["drain"], 2, ["which node"]),
        (["resume", "node-1", "--now"], 2, ["--now", "drain"]),
    ],
)
def test_mistaken_order_about_a_node_is_explained_and_changes_nothing(
    cluster, arguments, status, words
):
    before = cluster.nodes()

    assert_mentions(cluster.cli("nodes", *arguments, status=status).err, *words)

    assert cluster.nodes() == before
