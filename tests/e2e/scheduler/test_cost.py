"""`muster usage`, against sums that the test does itself."""

import csv
from datetime import UTC, datetime, timedelta

import pytest

from harness import assert_mentions, shell

PRICE = 7200
# JSON cuts times to the microsecond, so a sum is off by up to one for each GPU of each attempt,
# however short the attempt was. The attempts below hold 12.5 GPUs in all.
ROUNDING_GPU_HOURS = 12.5e-6 / 3600


def hours(start, end):
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)) / timedelta(hours=1)


def near(gpu_hours):
    return pytest.approx(gpu_hours, abs=ROUNDING_GPU_HOURS)


def near_price_of(gpu_hours):
    return pytest.approx(gpu_hours * PRICE / 4, abs=ROUNDING_GPU_HOURS * PRICE / 4)


def test_usage_adds_up_every_attempt_and_shows_idle_time_apart(start_cluster, gate):
    cluster = start_cluster("--nodes", 0)
    cluster.cli("queues", "set", "vision")
    shape = ("--max-nodes", 1, "--fake-gpus", 4, "--price", PRICE, "--idle", "1h")
    cluster.cli("pools", "create", "gpu", "--provider", "local", *shape)

    second_try = shell('sleep 0.2; [ "$MUSTER_ATTEMPT" = 2 ]')
    retried = cluster.complete("--gpus", 1, "--retries", 1, "--experiment", "=a,b", *second_try)
    victim = cluster.submit("--gpus", 3, "--preemptible", "--queue", "vision", *shell(gate.shell))
    cluster.wait_until_running(victim)
    urgent = cluster.complete("--gpus", 4, "--priority", 9, "--queue", "vision", "--", "true")
    gate.open()
    cluster.wait(victim)
    share = cluster.complete("--gpus", 0.5, "--", "sleep", 0.2)
    [machine] = cluster.json("pools")[0]["machines"]
    before_removal = datetime.now(UTC).isoformat()
    cluster.cli("pools", "remove", "gpu")
    after_removal = datetime.now(UTC).isoformat()

    gpu_hours = {}
    for job, gpus, attempts in ((retried, 1, 2), (victim, 3, 2), (urgent, 4, 1), (share, 0.5, 1)):
        shown = cluster.show(job)
        assert len(shown["attempts"]) == attempts
        stays = [(one["place_time"], one["tasks"][0]["release_time"]) for one in shown["attempts"]]
        for attempt, (_, released) in zip(shown["attempts"], stays, strict=True):
            assert hours(attempt["start_time"], released) >= 0
            assert hours(released, attempt["end_time"]) >= 0
        gpu_hours[job] = gpus * sum(hours(*stay) for stay in stays)
        assert shown["cost"]["spent"] == near_price_of(gpu_hours[job])
    total = sum(gpu_hours.values())

    usage = cluster.json("usage", "--by", "queue")
    assert [
        (row["queue"], row["jobs"], row["gpu_hours"], row["cost"]) for row in usage["jobs"]
    ] == [
        (queue, 2, near(held), near_price_of(held))
        for queue, held in (
            ("default", gpu_hours[retried] + gpu_hours[share]),
            ("vision", gpu_hours[victim] + gpu_hours[urgent]),
        )
    ]
    [pool] = usage["pools"]
    start = machine["start_time"]
    assert hours(start, before_removal) <= pool["node_hours"] <= hours(start, after_removal)
    assert pool["cost"] == pytest.approx(pool["node_hours"] * PRICE)
    assert pool["idle_gpu_hours"] == near(4 * pool["node_hours"] - total)
    assert pool["idle_cost"] == near_price_of(4 * pool["node_hours"] - total)

    lines = cluster.cli("usage", "--csv", "--by", "experiment,day").out.splitlines()
    rows = list(csv.DictReader(lines))
    rounding = len(rows) * 1e-6  # A cell has six decimals.
    assert sum(float(row["cost"]) for row in rows) == pytest.approx(pool["cost"], abs=rounding)
    assert {row["experiment"] for row in rows} == {"", "'=a,b"}
    assert min(row["period"] for row in rows) == start[:10]
    only = cluster.json("usage", "--experiment", "=a,b")
    assert ([row["gpu_hours"] for row in only["jobs"]], only["pools"]) == (
        [near(gpu_hours[retried])],
        [],
    )
    assert cluster.json("usage", "--since", "0s") == {"jobs": [], "pools": []}
    assert cluster.json("usage", "--until", "2020-01-01") == {"jobs": [], "pools": []}
    assert_mentions(cluster.cli("usage").out, "GPU hours", "paid idle")


def test_an_array_is_quoted_for_all_its_elements(start_cluster):
    cluster = start_cluster("--nodes", 0)
    shape = ("--max-nodes", 1, "--fake-gpus", 4, "--price", 12)
    cluster.cli("pools", "create", "gpu", "--provider", "local", *shape)
    held = ("submit", "--hold", "--gpus", 2)

    array = cluster.cli(*held, "--array", "1-10", "--time-limit", "30m", "--", "true")
    assert_mentions(array.err, "each element", "6.00 an hour", "at most 30.00")
    assert_mentions(cluster.cli(*held, "--", "true").err, "6.00 an hour", "--time-limit")
    assert cluster.json("pools")[0]["machines"] == []


def test_nodes_without_a_price_cost_nothing(cluster):
    submitted = cluster.cli("submit", "--gpus", 1, "--", "true")
    assert "cost" not in submitted.err
    assert cluster.wait(int(submitted.out))["cost"] is None
    assert "GPU HOURS" in cluster.cli("usage").out
    assert "COST" not in cluster.cli("usage").out
    assert_mentions(cluster.cli("usage", "--by", "day,week", status=2).err, "week", "one of")
    assert_mentions(cluster.cli("usage", "--since", "March", status=2).err, "2026-03-01")
