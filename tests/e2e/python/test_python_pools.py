"""Pools, cost and usage from Python, with the provider that starts agents on this machine."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import muster
from harness import DEADLINE_S, assert_mentions, eventually, held_port, write_tree


@pytest.fixture
def empty(start_cluster):
    return start_cluster("--nodes", 0)


@pytest.fixture
def api(empty):
    with muster.Client(empty.home / "client.json") as connected:
        yield connected


def test_a_pool_is_made_once_changed_and_removed(api, empty, capsys):
    wanted = {"provider": "local", "min_nodes": 1, "max_nodes": 2, "fake_gpus": 1, "idle": "1h"}
    wanted |= {"cpus": 2, "memory": "1G", "gpu_model": "T4", "labels": {"zone": "a", "rack": 1}}
    with ThreadPoolExecutor() as threads:
        [pool] = set(threads.map(lambda _: api.pools.get_or_create("gpu", **wanted), range(4)))

    assert pool.wait(timeout=DEADLINE_S).nodes == 1
    [machine] = pool.machines
    assert (machine.state, list(empty.nodes())) == ("JOINED", [machine.name])
    assert (pool.idle, pool.boot_timeout) == (timedelta(hours=1), timedelta(minutes=15))
    assert api.pools.get_or_create("gpu", **wanted) == pool
    assert not capsys.readouterr().err
    with pytest.raises(muster.AlreadyExistsError, match="gpu"):
        api.pools.create("gpu", **wanted)

    pool = api.pools.set(pool, min_nodes=0, memory="2G", labels={"rack": None})
    assert (pool.min_nodes, pool.max_nodes, pool.memory) == (0, 2, 2 << 30)
    assert pool.labels == {"zone": "a"}
    assert api.pools.list() == [pool]

    api.pools.remove(pool, wait=True, timeout=DEADLINE_S)
    assert (api.pools.list(), empty.nodes()) == ([], {})


def test_a_job_is_priced_and_shows_in_the_usage(api, capsys):
    pool = api.pools.create("gpu", provider="local", max_nodes=1, fake_gpus=1, price=12, idle=0.2)
    job = api.submit("true", folder=None, gpus=1, time_limit="2h", experiment="birds")
    assert "costs 12.00 an hour, and at most 24.00 within" in capsys.readouterr().err
    spent = job.wait(timeout=DEADLINE_S, check=True).cost.spent
    eventually(lambda: not pool.refresh().machines, "the idle node to be deleted")

    usage = api.usage("experiment", since="1d")
    [jobs], [paid] = usage.jobs, usage.pools
    assert (jobs.experiment, jobs.jobs, paid.pool) == ("birds", 1, "gpu")
    assert 0 < jobs.cost == pytest.approx(spent)
    assert paid.cost == pytest.approx(jobs.cost + paid.idle_cost)
    assert api.usage(experiment="other") == muster.Usage([], [])


def test_a_providers_failure_reaches_the_wait_and_the_submission(api, folder, capsys):
    refusal = "QuotaExceeded: 0 of 24 cores are left"
    scripts = {"create": f"echo '{refusal}' >&2; exit 1", "list": "", "delete": ""}
    write_tree(folder, {name: f"#!/bin/sh\n{line}\n" for name, line in scripts.items()})
    for name in scripts:
        (folder / name).chmod(0o755)
    pool = api.pools.create("cloud", scripts=folder, min_nodes=1, max_nodes=1, gpus=1)
    eventually(lambda: pool.refresh().retry_time, "the provider to fail")

    with pytest.raises(muster.WaitTimeoutError, match=refusal):
        pool.wait(timeout=0)
    capsys.readouterr()
    job = api.submit("true", folder=None, gpus=1)
    assert job.reason_code == "PROVIDER_FAILED"
    assert_mentions(capsys.readouterr().err, f"Job {job.id} is queued", refusal)
    api.pools.remove(pool, force=True)
    assert api.pools.list() == []


def test_a_login_with_several_addresses_serves_the_cli_too(cluster, client, monkeypatch):
    monkeypatch.setenv("MUSTER_HOME", str(client.home))
    with held_port() as standby:
        with muster.login(f"127.0.0.1:{standby},{cluster.address}", cluster.token) as api:
            assert api.pools.list() == []
        assert client.nodes().keys() == cluster.nodes().keys()
