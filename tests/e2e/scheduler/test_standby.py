"""Two schedulers on one database. bench/failover.py times the takeover."""

import contextlib
import json
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import muster
from faults import Node, assert_whole_count, count_until_open, wait_for_more_output, wait_for_node
from harness import Client, assert_mentions, eventually, free_port, report, shell, unique
from muster.v1 import job_service_pb2, job_service_pb2_grpc
from postgres import Head
from schedules import assert_once_for_each_time, jobs_of, wait_for_jobs
from stored import MIB, add_files, assert_read, noise, start_reading


class Pair(Client):
    """A user of a cluster with a leader, a standby and one node."""

    def __init__(self, home, folder, url, s3=None):
        """With `s3` the schedulers share a bucket there, and no folder."""
        super().__init__(home, folder)
        self.url, self.shared = url, home / ("a" if s3 else "shared")
        files = ("--blobs", s3.new_bucket().url) if s3 else ("--shared-dir", self.shared)
        self.leader, self.standby = (
            Head(self, name, free_port(), "--database", url, *files, env=s3 and s3.env)
            for name in "ab"
        )
        self.node = None

    def start_all(self):
        self.leader.start()
        self.leader.wait_for_words("Serving")
        self.standby.start()
        self.standby.wait_for_words("Standing by")
        # The standby first, so that nothing rests on the order.
        self.address = f"{self.standby.address},{self.leader.address}"
        self.token = (self.shared / "admin.token").read_text().strip()
        settings = {"address": self.address, "token": self.token}
        (self.home / "client.json").write_text(json.dumps(settings))
        agent = ("muster-agent", "--scheduler", self.address, "--cpus", 64)
        token_file = shutil.copy(self.shared / "agent.token", self.home)
        self.node = Node(self, "n", [*agent, "--token-file", token_file], None)
        self.node.start()

    def close(self):
        if self.node:
            self.node.die()
        super().close()


@pytest.fixture
def pair(postgres, tmp_path_factory, folder):
    home = tmp_path_factory.mktemp("home")
    with contextlib.closing(Pair(home, folder, postgres.new_database())) as made:
        made.start_all()
        yield made


class Load:
    """Three clients that submit all the while. `ids` are those acknowledged so far."""

    def __init__(self, pair):
        self.ids, self.experiment = [], unique("load")
        self._over, self._pool = threading.Event(), ThreadPoolExecutor(3)
        self._clients = [self._pool.submit(self._submit, pair) for _ in range(3)]

    def _submit(self, pair):
        with muster.Client(address=pair.address, token=pair.token) as api:
            while not self._over.wait(0.05):
                self.ids.append(api.submit(["true"], experiment=self.experiment, folder=None).id)

    def wait_for_more(self):
        wanted = len(self.ids) + 20
        eventually(
            lambda: len(self.ids) > wanted or any(client.done() for client in self._clients),
            "more submissions",
        )
        assert not [client.result() for client in self._clients if client.done()]

    def close(self):
        self._over.set()
        for client in self._clients:
            client.result()
        self._pool.shutdown()


@pytest.mark.parametrize("harm", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_the_standby_takes_over_under_load_and_no_job_notices(pair, gate, harm):
    running = pair.submit(*count_until_open(gate))
    follower = pair.start("logs", "-f", running)
    wait_for_more_output(follower)

    with contextlib.closing(Load(pair)) as load:
        load.wait_for_more()
        pair.leader.signal(harm)
        pair.standby.wait_for_words("Serving")
        load.wait_for_more()
        if harm == signal.SIGSTOP:
            pair.leader.signal(signal.SIGCONT)
            pair.leader.wait_for_words("Standing by")
            load.wait_for_more()

    gate.open()
    pair.cli("wait", running, *load.ids)
    jobs = pair.json("jobs", "--all", "--limit", 0, "--experiment", load.experiment)
    assert sorted(job["id"] for job in jobs) == sorted(load.ids), "each once, and none lost"
    assert {len(job["attempts"]) for job in [*jobs, pair.show(running)]} == {1}
    assert_whole_count(follower.finish().stdout)


def test_a_schedule_fires_once_for_each_time_across_a_takeover(pair):
    schedule = pair.submit("--every", "2s", "--tag", "nightly", "--", "true")
    wait_for_jobs(pair, schedule, 2)

    pair.leader.signal(signal.SIGSTOP)
    pair.standby.wait_for_words("Serving")
    pair.leader.signal(signal.SIGCONT)
    pair.leader.wait_for_words("Standing by")

    jobs = wait_for_jobs(pair, schedule, len(jobs_of(pair, schedule)) + 2)
    assert_once_for_each_time(pair, schedule, interval_s=2)
    assert {job["id"] for job in jobs} < set(pair.job_ids("--tag", "nightly"))


def test_a_leader_that_wakes_after_its_lease_commits_and_orders_nothing(pair, tmp_path):
    held = pair.submit("--hold", *shell(f"touch {tmp_path}/ran"))
    only_leader = {"MUSTER_ADDRESS": pair.leader.address}
    with muster.connect(pair.leader.address, pair.token) as channel:
        stub = job_service_pb2_grpc.JobServiceStub(channel)
        stub.GetJob(job_service_pb2.GetJobRequest(id=held))
        pair.leader.signal(signal.SIGSTOP)
        # It finds this in its socket when it wakes, and by its memory the job would start.
        release = stub.ReleaseJob.future(job_service_pb2.ReleaseJobRequest(id=held))
        pair.standby.wait_for_words("Serving")
        pair.cli("cancel", held)
        pair.leader.signal(signal.SIGCONT)
        assert release.exception().code().name == "UNAVAILABLE"

    pair.leader.wait_for_words("No longer the leader")
    pair.leader.wait_for_words("Standing by")
    pair.cli("jobs", env=only_leader, status=1)
    pair.complete("--", "true")
    assert (pair.show(held)["state"], pair.show(held)["attempts"]) == ("CANCELLED", [])
    assert not (tmp_path / "ran").exists()

    pair.standby.signal(signal.SIGKILL)
    wait_for_node(pair, "n", "READY")
    pair.complete("--", "true", env=only_leader)


def test_an_agent_takes_no_order_from_an_older_epoch(pair, postgres, tmp_path):
    # Two copies of the database make two leaders, which no lease would allow.
    for head in (pair.standby, pair.leader):
        head.signal(signal.SIGTERM)
        head.program.finish()
    copy = postgres.new_database(like=pair.url)
    postgres.sql(pair.url, "UPDATE lease SET epoch = epoch * 2")
    pair.leader.start()
    pair.complete("--", "true")
    pair.leader.signal(signal.SIGKILL)

    port = pair.standby.address.rpartition(":")[2]
    stale = Head(pair, "b", port, "--database", copy, "--shared-dir", pair.shared)
    stale.start()
    job = pair.submit(*shell(f"touch {tmp_path}/ran"))
    eventually(lambda: pair.show(job)["attempts"], "it to order the job")
    stale.wait_for_words("An agent of n left", times=stale.program.err.count("n left") + 2)
    assert pair.show(job)["state"] == "STARTING"
    assert not (tmp_path / "ran").exists()


def test_a_standby_without_the_shared_files_is_refused_and_one_with_them_stops(pair, tmp_path):
    stranger = ("muster-scheduler", "--state-dir", tmp_path / "c", "--database", pair.url)
    assert_mentions(pair.spawn(*stranger).finish(1).err, "--shared-dir")
    pair.standby.signal(signal.SIGTERM)
    pair.standby.program.finish(0)


def test_with_a_bucket_the_standby_needs_nothing_of_the_leaders_disk(
    postgres, s3, tmp_path_factory, folder, gate
):
    home = tmp_path_factory.mktemp("home")
    with contextlib.closing(Pair(home, folder, postgres.new_database(), s3)) as pair:
        pair.start_all()
        files = {"large": noise(5 * MIB), "small": noise(100)}
        dataset = add_files(pair, files)
        script = f"echo kept | tee outputs/model; {report(step=1, metrics={'loss': 2})}"
        ended = pair.complete(*shell(script))
        running = pair.submit(*count_until_open(gate))
        pair.wait_for_log(running, b"\n10\n")

        pair.leader.signal(signal.SIGKILL)
        pair.leader.program.finish(None)
        shutil.rmtree(pair.shared)

        pair.standby.wait_for_words("Serving")
        assert (pair.logs(ended), pair.outputs(ended)) == (b"kept\n", {"model": "kept\n"})
        assert pair.curves(ended) == {"loss": [(1, 2)]}
        assert_read(pair, start_reading(pair, dataset), files)
        gate.open()
        assert len(pair.wait(running)["attempts"]) == 1
        assert_whole_count(pair.logs(running))


def test_a_team_sets_up_a_standby_and_its_users_and_nodes_follow(postgres, new_team):
    team, second, port = new_team, new_team.machine(), free_port()
    heads = f"127.0.0.1:{team.port},localhost:{port}"
    shared = ("--database", postgres.new_database(), "--shared-dir", team.root / "shared")
    team.set_up(*shared, "--heads", heads)
    own = ("--hosts", "localhost", "--port", port, *shared, "--heads", heads)
    assert_mentions(second.cli("init", *own, status=1).err, "leads", "--standby")
    second.cli("init", "--standby", *own)
    team.add_node("node-1")
    job = team.complete(*shell("echo kept > outputs/model"))

    team.head.daemon("scheduler").kill()

    assert team.outputs(job) == {"model": "kept\n"}
    team.complete("--", "true")
    team.add_user("late").complete("--", "true")
    assert team.cli("web", "--url").out.startswith(f"https://localhost:{port + 1}/")
