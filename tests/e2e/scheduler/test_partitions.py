"""Networks that fall silent, schedulers that pause, and nodes that return too late."""

import contextlib
import os
import signal
import time

import pytest

from faults import (
    Site,
    assert_whole_count,
    attempt_stories,
    checkpoint_names,
    commit_checkpoint,
    count_until_open,
    wait_for_attempt,
    wait_for_more_output,
    wait_for_node,
    wait_until_connected,
)
from harness import Gate, Process, assert_mentions, eventually, read_tree, shell


@pytest.fixture
def other_site(tmp_path_factory, folder):
    with contextlib.closing(Site(tmp_path_factory.mktemp("home"), folder)) as unstarted:
        yield unstarted


class Audience:
    """A job that counts on a node of its own, with `run`, `wait` and `logs -f` following it."""

    def __init__(self, site, gate, link=None):
        self._site = site
        site.add_node("node", link=link)
        env = {"MUSTER_ADDRESS": (link or site).address, "MUSTER_TOKEN": site.token}
        self._run = site.start("run", *count_until_open(gate), env=env)
        self._run.wait_for_output(b"\n")
        (self._job,) = site.job_ids()
        self._wait = site.start("wait", self._job, env=env)
        self._logs = site.start("logs", "-f", self._job, env=env)
        wait_until_connected(self._wait)
        self.wait_for_more()
        self.wait_for_more()

    def wait_for_more(self):
        wait_for_more_output(self._run)
        wait_for_more_output(self._logs)

    def assert_missed_nothing(self):
        self._wait.finish()
        assert_whole_count(self._run.finish().stdout)
        assert self._logs.finish().stdout == self._run.stdout == self._site.logs(self._job)
        assert attempt_stories(self._site.show(self._job)) == [("node", "COMPLETED")]


def test_twenty_seconds_without_a_network_or_with_a_paused_scheduler_disturb_nothing(
    site, other_site, gate
):
    # Two clusters, so that both faults take the same twenty seconds.
    site.start_scheduler()
    other_site.start_scheduler()
    link, paused = site.link(), other_site.scheduler()
    audiences = [Audience(site, gate, link), Audience(other_site, gate)]

    link.cut()
    os.kill(paused.pid, signal.SIGSTOP)
    time.sleep(20)
    link.heal()
    os.kill(paused.pid, signal.SIGCONT)

    for audience in audiences:
        audience.wait_for_more()
    gate.open()
    for audience in audiences:
        audience.assert_missed_nothing()


def test_connections_that_break_again_and_again_disturb_nothing(site, gate):
    site.start_scheduler()
    link = site.link()
    audience = Audience(site, gate, link)

    for _ in range(3):
        link.break_connections()
        audience.wait_for_more()

    gate.open()
    audience.assert_missed_nothing()


def test_submission_whose_reply_is_lost_makes_one_job(site, tmp_path):
    site.start_scheduler()
    site.add_node("node")
    link = site.link()
    link.lose_reply_to(b"only-once")
    script = f"echo only-once >> {tmp_path}/runs"

    submit = site.start("submit", "--address", link.address, "--token", site.token, *shell(script))
    (job,) = eventually(lambda: site.job_ids("--all"), "the job to arrive")
    site.wait(job)
    assert submit.popen.poll() is None
    link.break_connections()

    assert int(submit.finish().out) == job
    assert site.job_ids("--all") == [job]
    assert (tmp_path / "runs").read_text() == "only-once\n"


def test_job_that_ends_behind_a_short_partition_keeps_its_status_and_its_log(site, gate):
    site.start_scheduler()
    link = site.link()
    site.add_node("far", link=link)
    job = site.submit(*shell(f"echo $$; {gate.shell}; echo last words; exit 7"))
    main = Process(site.wait_for_log(job, b"\n"))

    link.cut()
    gate.open()
    main.wait()
    link.break_connections()
    link.heal()

    assert attempt_stories(site.wait(job, status=7)) == [("far", "EXITED")]
    assert site.logs(job) == b"%d\nlast words\n" % main.pid


@pytest.mark.parametrize("ending", ["exec sleep 600", "exit 0", "exit 9"])
def test_nothing_counts_from_an_attempt_that_was_given_up(site, gate, tmp_path, ending):
    site.start_scheduler(node_timeout="3s")
    link, second_gate = site.link(), Gate(tmp_path / "second gate")
    far = site.add_node("far", link=link)
    script = f"""
        if [ $MUSTER_ATTEMPT = 2 ]; then
            cat "$MUSTER_RESUME_FROM"
            {second_gate.shell}
            echo current > outputs/model
            exit 0
        fi
        {commit_checkpoint("timely")}
        echo $$
        {gate.shell}
        echo stale | tee outputs/model outputs/extra
        echo '{{"step": 1, "metrics": {{"stale": 1}}}}' >> "$MUSTER_EVENTS"
        {commit_checkpoint("stale")}
        touch {tmp_path}/written
        {ending}
    """
    job = site.submit("--gpus", 1, *shell(script))
    stale = Process(site.wait_for_log(job, b"\n"))
    eventually(lambda: checkpoint_names(site, job), "the first checkpoint")
    site.add_node("near")

    link.cut()
    wait_for_attempt(site, job, 2)
    assert stale.alive
    gate.open()
    eventually((tmp_path / "written").exists, "the stale attempt to write")
    if ending.startswith("exit"):
        stale.wait()
    link.heal()
    far.wait_until_without_tasks()

    assert not stale.alive
    assert (site.show(job)["state"], checkpoint_names(site, job)) == ("RUNNING", ["timely"])
    second_gate.open()
    ended = site.wait(job)
    assert attempt_stories(ended) == [("far", "NODE_LOST"), ("near", "COMPLETED")]
    assert [attempt["incomplete"] for attempt in ended["attempts"]] == [True, False]
    assert site.logs(job, "--attempt", 1) == b"%d\n" % stale.pid
    assert site.logs(job, "--attempt", 2) == b"timely\n"
    assert site.json("metrics", job) == {}
    site.cli("get", job, "--to", tmp_path / "fetched")
    assert read_tree(tmp_path / "fetched") == {"model": "current\n"}


def test_returning_node_kills_its_stale_attempt_before_another_job_gets_the_gpu(site):
    site.start_scheduler(node_timeout="3s")
    link = site.link()
    site.add_node("far", link=link)
    site.add_node("witness", fake_gpus=0)
    stubborn = shell("trap '' TERM; echo $$; exec sleep 600")
    old = site.submit("--gpus", 1, "--no-requeue", "--grace", "1h", *stubborn)
    stale = Process(site.wait_for_log(old, b"\n"))

    link.cut()
    assert_mentions(wait_for_node(site, "far", "LOST")["reason"], "out of reach")
    failed = site.wait(old, status=125)
    new = site.submit("--gpus", 1, "--", "test", "!", "-e", f"/proc/{stale.pid}")
    assert stale.alive
    link.heal()

    assert attempt_stories(site.wait(new)) == [("far", "COMPLETED")]
    assert site.show(old) == failed
