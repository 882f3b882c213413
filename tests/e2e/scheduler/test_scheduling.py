"""Who goes next, and where. The cluster has two nodes of 2 GPUs and 64 CPUs."""

import pytest

from harness import assert_mentions, shell

WHOLE_CLUSTER = ["--gpus", 4, "--nodes", 2]


def nodes_of(job):
    return [task["node"] for task in job["attempts"][0]["tasks"]]


def test_higher_priority_goes_first_and_then_earlier_arrival(cluster, folder, gate):
    cluster.submit(*WHOLE_CLUSTER, *shell(gate.shell))
    record = shell(f"[ $NODE_RANK = 1 ] || echo $MUSTER_JOB_ID >> {folder}/order")
    low, early, high, late, also_high = (
        cluster.submit(*WHOLE_CLUSTER, "--priority", priority, *record)
        for priority in (-1, 0, 5, 0, 5)
    )

    gate.open()
    cluster.cli("wait", low, early, high, late, also_high)

    order = [int(job) for job in (folder / "order").read_text().split()]
    assert order == [high, also_high, early, late, low]


def test_gang_holds_nothing_until_all_its_nodes_are_free(cluster, gate):
    blocker = cluster.submit("--gpus", 1, *shell(gate.shell))
    cluster.wait_until_running(blocker)
    gang = cluster.submit("--gpus", 4, "--ddp", "--", "true")

    waiting = cluster.show(gang)
    assert (waiting["state"], waiting["attempts"]) == ("QUEUED", [])
    assert sorted(node["free_gpus"] for node in cluster.nodes().values()) == [1, 2]

    gate.open()
    assert sorted(nodes_of(cluster.wait(gang))) == ["node-1", "node-2"]


def test_small_jobs_share_a_node_and_leave_the_other_whole(cluster, gate):
    jobs = [cluster.submit("--gpus", gpus, *shell(gate.shell)) for gpus in (1, 1, 2)]

    first, second, whole = (nodes_of(cluster.wait_until_running(job)) for job in jobs)

    assert first == second != whole


def test_ddp_takes_as_few_nodes_as_fit_unless_told_how_many(cluster):
    packed = cluster.wait(cluster.submit("--gpus", 2, "--ddp", "--", "true"))
    spread = cluster.wait(cluster.submit("--gpus", 2, "--ddp", "--nodes", 2, "--", "true"))

    assert len(nodes_of(packed)) == 1
    assert sorted(nodes_of(spread)) == ["node-1", "node-2"]


@pytest.mark.parametrize("resource", ["cpus", "memory"])
def test_cpus_and_memory_are_reserved(cluster, gate, resource):
    memory = cluster.nodes()["node-1"]["memory_bytes"]
    most = [f"--{resource}", 40 if resource == "cpus" else f"{memory * 2 // 3 >> 20}M"]
    cluster.submit("--nodes", 2, *most, *shell(gate.shell))
    job = cluster.submit(*most, "--", "true")

    assert cluster.show(job)["reason_code"] == "WAITING_FOR_RESOURCES"
    assert_mentions(cluster.cli("why", job).out, resource.removesuffix("s"))
    gate.open()
    assert cluster.wait(job)["state"] == "SUCCEEDED"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--gpus 3", ["3 GPUs", "2 GPUs"]),
        ("--gpus 16 --ddp", ["16 GPUs", "2 GPUs"]),
        ("--cpus 65", ["65 CPUs", "64 CPUs"]),
        ("--memory 900T", ["900 TiB"]),
        ("--nodes 3", ["3 nodes", "2"]),
    ],
)
def test_job_larger_than_the_cluster_is_refused_with_what_there_is(cluster, options, words):
    newest = cluster.job_ids("--all", "--limit", 1)

    refused = cluster.cli("submit", *options.split(), "--", "true", status=2)

    assert_mentions(refused.err, *words)
    assert cluster.job_ids("--all", "--limit", 1) == newest


def test_why_tells_waiting_for_room_from_waiting_for_ones_turn(cluster, gate):
    cluster.submit(*WHOLE_CLUSTER, *shell(gate.shell))
    first, second = (cluster.submit("--gpus", 2, "--", "true") for _ in range(2))

    explained = cluster.json("why", first)
    assert (explained["state"], explained["reason_code"]) == ("QUEUED", "WAITING_FOR_RESOURCES")
    assert_mentions(cluster.cli("why", first).out, explained["summary"], "2 GPUs")
    assert cluster.json("why", second)["reason_code"] == "WAITING_ITS_TURN"
    assert_mentions(cluster.cli("why", second).out, f"job {first}")


def test_cancelling_a_waiting_job_lets_the_next_one_in(cluster, gate):
    cluster.submit("--gpus", 1, *shell(gate.shell))
    gang = cluster.submit(*WHOLE_CLUSTER, "--", "true")
    small = cluster.submit("--gpus", 1, "--", "true")
    assert cluster.show(small)["reason_code"] == "WAITING_ITS_TURN"

    cluster.cli("cancel", gang)

    assert cluster.wait(small)["state"] == "SUCCEEDED"
