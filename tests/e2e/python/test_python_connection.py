"""Signing in from Python, and outlasting the scheduler's absence."""

import contextlib
import json
import os
import signal
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import muster
from faults import Link, assert_whole_count, count_until_open, wait_for_more_output
from harness import DEADLINE_S, eventually, held_port, unique


@pytest.fixture
def settings(client, monkeypatch):
    """Where `client`, who has no cluster, and this process keep their settings."""
    monkeypatch.setenv("MUSTER_HOME", str(client.home))
    return client.home / "client.json"


def test_a_login_is_private_and_serves_the_cli_too(cluster, client, settings):
    muster.login(cluster.address, cluster.token).close()

    assert [stat.S_IMODE(path.stat().st_mode) for path in client.home.rglob("*.json")] == [
        0o600
    ] * 2
    assert client.nodes().keys() == cluster.nodes().keys()
    with muster.Client() as api:
        assert cluster.address in repr(api)
    with pytest.raises(muster.MusterError, match="closed"):
        api.jobs()


def test_a_login_that_fails_saves_nothing(cluster, settings):
    for token in ("wrong", cluster.agent_token):
        with pytest.raises(
            muster.AuthenticationError, match=f"{cluster.address} refused the token"
        ):
            muster.login(cluster.address, token)
    with held_port() as port, pytest.raises(muster.UnavailableError, match=f"{port}.*refused"):
        muster.login(f"127.0.0.1:{port}", "token")
    assert not settings.exists()


def test_a_login_replaces_another_clusters_settings_only_when_told_to(cluster, settings):
    own = json.loads((cluster.home / "client.json").read_text())
    settings.write_text(json.dumps(own))
    muster.login(cluster.address, cluster.token).close()
    assert json.loads(settings.read_text()) == own

    other = own | {"address": "other.invalid:7411"}
    settings.write_text(json.dumps(other))
    with pytest.raises(muster.SettingsError, match=r"local cluster at other.*replace=True"):
        muster.login(cluster.address, cluster.token)
    assert json.loads(settings.read_text()) == other
    muster.login(cluster.address, cluster.token, replace=True).close()
    name = cluster.address.replace(":", "-")
    assert json.loads(settings.read_text()) == own | {"local": False, "name": name}


def test_output_is_followed_through_restarts_with_no_gap_or_repeat(start_cluster, gate):
    cluster = start_cluster()
    follow = "import muster, sys; muster.Client().submit(sys.argv[1:]).wait(True, check=True)"
    follower = cluster.spawn(sys.executable, "-c", follow, *count_until_open(gate)[1:])
    follower.wait_for_output(b"3\n")

    for stop in (signal.SIGKILL, signal.SIGTERM):
        scheduler = cluster.scheduler()
        os.kill(scheduler.pid, stop)
        scheduler.wait()
        cluster.up()
        wait_for_more_output(follower)
    gate.open()

    followed = follower.finish()
    assert_whole_count(followed.stdout)
    assert "is unavailable" in followed.err


def test_a_wait_times_out_while_the_scheduler_is_away(start_cluster):
    cluster = start_cluster()
    with muster.Client(cluster.home / "client.json") as api:
        job = api.submit("true", folder=None, hold=True)
        cluster.scheduler().kill()
        with pytest.raises(muster.WaitTimeoutError):
            job.wait(timeout=0.5)
        cluster.up()
        assert job.release().wait().state == "SUCCEEDED"


def test_a_submission_whose_reply_is_lost_makes_one_job(cluster, settings):
    name = unique("once")
    with (
        ThreadPoolExecutor() as pool,
        contextlib.closing(Link(cluster.address)) as link,
        muster.Client(address=link.address, token=cluster.token) as api,
    ):
        link.lose_reply_to(name.encode())
        submitting = pool.submit(api.submit, "true", folder=None, experiment=name)
        accepted = eventually(lambda: cluster.job_ids("--all", "--experiment", name), "the job")
        link.break_connections()
        job = submitting.result(DEADLINE_S)
    assert cluster.job_ids("--all", "--experiment", name) == accepted == [job.id]


def test_an_interrupted_wait_leaves_the_job_running(cluster, gate):
    job = cluster.submit(*count_until_open(gate))
    wait = f"import muster; muster.Client().job({job}).wait(show_output=True)"
    # A test runner in the background would pass on that it ignores the signal.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    waiter = cluster.spawn(sys.executable, "-c", f"{listen}; {wait}")
    waiter.wait_for_output(b"0\n")
    waiter.popen.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in waiter.finish(-signal.SIGINT).err
    assert cluster.show(job)["state"] == "RUNNING"
