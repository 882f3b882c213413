"""Nodes fetch from each other. A peer is never needed, and serves only those with a ticket."""

import contextlib
import signal
from types import SimpleNamespace

import pytest

from harness import eventually, free_port, shell
from raw_api import RawApi
from stored import (
    CHUNK,
    MIB,
    add_files,
    assert_read,
    cached_blob,
    digest_of,
    fingerprint,
    flip_a_bit,
    holders,
    noise,
    start_reading,
)
from team import Team

# A node asks its peers when 32 MiB are missing.
SIZE = 40 * MIB
FIND_PEERS = "muster.agent.v1.AgentService/FindPeers"


@pytest.fixture(scope="module")
def files():
    return {"large": noise(SIZE - 4 * MIB)} | {f"small/{n}": noise(MIB // 16) for n in range(64)}


class Swarm:
    """A cluster with the data set `birds`, whose nodes each have their own link to the head."""

    def __init__(self, site, files):
        self._site, self._files = site, files
        self.links, self.nodes = {}, {}
        site.start_scheduler(node_timeout="1h")
        add_files(site, files, "birds")

    def add_node(self, name, *flags):
        self.links[name] = self._site.link()
        self.nodes[name] = self._site.add_node(name, *flags, link=self.links[name])

    def start_on(self, name):
        return start_reading(self._site, "birds", "--only-node", name)

    def read_on(self, name):
        """Returns how much the head has sent that node."""
        assert_read(self._site, self.start_on(name), self._files)
        eventually(lambda: name in holders(self._site, "birds"), f"{name} to say what it holds")
        return self.links[name].bytes_from_target


@pytest.fixture
def swarm(site, files):
    return Swarm(site, files)


def test_node_gets_an_input_from_a_node_that_has_it_even_after_restarts(site, swarm):
    for name in "abc":
        swarm.add_node(name)
    assert swarm.read_on("a") > SIZE

    assert swarm.read_on("b") < SIZE / 4

    swarm.nodes["b"].die()
    swarm.nodes["a"].kill_agent()
    site.scheduler().kill()
    site.up()
    swarm.nodes["a"].start()
    eventually(lambda: "a" in holders(site, "birds"), "the node to say what it holds")
    assert swarm.read_on("c") < SIZE / 4


def test_nodes_of_a_gang_feed_each_other(site, swarm, files):
    for name in "abcd":
        swarm.add_node(name)

    job = start_reading(site, "birds", "--nodes", 4)

    site.wait(job)
    assert [site.logs(job, "--rank", rank) for rank in range(4)] == [fingerprint(files)] * 4
    assert sum(link.bytes_from_target for link in swarm.links.values()) < 2 * SIZE


def test_node_with_no_peers_neither_serves_nor_asks(swarm):
    swarm.add_node("shy", "--no-peers")
    swarm.add_node("usual")
    swarm.add_node("aloof", "--no-peers")

    assert [swarm.read_on(name) > SIZE for name in ("shy", "usual", "aloof")] == [True] * 3


def kill(swarm):
    # So the scheduler goes on naming it.
    swarm.links["a"].cut()
    swarm.nodes["a"].kill_agent()


def stop(swarm):
    swarm.nodes["a"].signal_agent(signal.SIGSTOP)


@pytest.mark.parametrize("harm", [kill, stop])
def test_peer_that_does_not_answer_costs_only_time(swarm, harm):
    for name in "ab":
        swarm.add_node(name)
    swarm.read_on("a")

    harm(swarm)

    assert swarm.read_on("b") > SIZE


@pytest.mark.parametrize("then", ["waits", "dies"])
def test_peer_that_gets_no_further_with_its_own_fetch_costs_only_time(site, swarm, files, then):
    for name in "ab":
        swarm.add_node(name)
    swarm.links["a"].cut_after_receiving(SIZE // 2)
    stalled = swarm.start_on("a")
    swarm.links["a"].wait_until_cut()
    second = swarm.start_on("b")
    du = ("du", "--summarize", "--block-size=1", swarm.nodes["b"].state / "cache")
    eventually(lambda: int(site.spawn(*du).finish(None).out.split()[0]) > CHUNK, "a first chunk")
    if then == "dies":
        swarm.nodes["a"].kill_agent()

    assert_read(site, second, files)

    assert swarm.links["b"].bytes_from_target < SIZE, "what the peer had passed on was kept"
    swarm.links["a"].heal()
    if then == "dies":
        swarm.nodes["a"].start()
    assert_read(site, stalled, files)


def test_wrong_bytes_in_a_peers_cache_reach_no_job(site, swarm, files):
    for name in "ab":
        swarm.add_node(name)
    swarm.read_on("a")

    for name, offset in (("large", 5), ("large", 5 * CHUNK), ("small/7", 5)):
        flip_a_bit(cached_blob(site, files[name], "a"), keep_mtime=True, offset=offset)

    assert swarm.read_on("b") > 2 * CHUNK
    assert [node["state"] for node in site.nodes().values()] == ["READY", "READY"]


class Tickets:
    """node-1 has the data sets `named` and `other`. A job that names the first runs on node-2."""

    def __init__(self, team):
        team.set_up()
        self.port = free_port()
        team.add_node("node-1").configure("agent", peer_port=self.port)
        team.add_node("node-2")
        team.wait_for_nodes()
        self.team, self.api = team, RawApi(team)
        self.named, self.other = self._add("named"), self._add("other")
        self.job = self.start_job("named", team.gate())

    def _add(self, name):
        content = noise(1000)
        add_files(self.team, {"file": content}, name)
        job = self.team.complete("--input", f"data={name}", "--only-node", "node-1", "--", "true")
        eventually(lambda: "node-1" in holders(self.team, name), "the node to say what it holds")
        digest = self.team.show(job)["spec"]["inputs"]["data"]["digest"]
        return SimpleNamespace(digest=digest, content=content)

    def start_job(self, name, gate):
        flags = ("--input", f"data={name}", "--only-node", "node-2")
        job = self.team.submit(*flags, *shell(gate.shell))
        self.team.wait_until_running(job)
        return job

    def find_peers(self, job, folder, node="node-2", caller="node-2"):
        request = {"node": node, "folder": {"job": job, "digest": folder.digest}}
        return self.api.by_grpc(self.team.agents[caller].agent_token, FIND_PEERS, request)

    @property
    def source(self):
        [source] = self.find_peers(self.job, self.named).reply.sources
        return source

    def fetch(self, folder, ticket, file_of, offset=0, size=1000):
        wanted = {"digest": digest_of(file_of.content), "offset": offset, "size_bytes": size}
        request = {"folder": folder.digest, "ticket": ticket, "ranges": [wanted]}
        return self.api.fetch_ranges(self.source, request)


@pytest.fixture(scope="module")
def tickets(tmp_path_factory):
    with (
        contextlib.closing(Team(tmp_path_factory.mktemp("work"))) as team,
        contextlib.closing((made := Tickets(team)).api),
    ):
        yield made


def test_peer_serves_a_folders_files_on_its_port_for_the_schedulers_ticket(tickets):
    source, named = tickets.source, tickets.named

    answer = tickets.fetch(named, source.ticket, named, offset=10, size=20)

    assert (source.node, source.address) == ("node-1", f"127.0.0.1:{tickets.port}")
    assert answer.code == "OK", answer
    assert answer.reply.data.decode() == named.content[10:30]


def test_peer_refuses_all_that_the_ticket_is_not_for(tickets):
    ticket, named, other = tickets.source.ticket, tickets.named, tickets.other

    answers = {
        "no ticket": tickets.fetch(named, "", named),
        "half a ticket": tickets.fetch(named, ticket[: len(ticket) // 2], named),
        "another folder's ticket": tickets.fetch(other, ticket, other),
        "a blob outside the folder": tickets.fetch(named, ticket, other),
    }

    codes = {case: answer.code for case, answer in answers.items()}
    assert codes == dict.fromkeys(answers, "PERMISSION_DENIED")


@pytest.mark.parametrize(("offset", "size"), [(-1, 10), (0, -1), (990, 20), (2**63 - 1, 2**62)])
def test_peer_refuses_a_range_outside_its_blob_and_serves_on(tickets, offset, size):
    ticket, named = tickets.source.ticket, tickets.named

    refused = tickets.fetch(named, ticket, named, offset, size)

    assert refused.code in ("INVALID_ARGUMENT", "NOT_FOUND", "OUT_OF_RANGE"), refused
    assert tickets.fetch(named, ticket, named).code == "OK"


def test_node_gets_a_ticket_only_for_what_a_job_of_its_own_names_now(tickets):
    team, job, named, other = tickets.team, tickets.job, tickets.named, tickets.other
    gate = team.gate()
    ended = tickets.start_job("other", gate)
    assert tickets.find_peers(ended, other).code == "OK"
    gate.open()
    team.wait(ended)
    held = team.submit("--hold", "--input", "data=other", "--", "true")

    answers = {
        "a folder that the job does not name": tickets.find_peers(job, other),
        "a job that has ended": tickets.find_peers(ended, other),
        "a job that is held": tickets.find_peers(held, other),
        "another node's job": tickets.find_peers(job, named, node="node-1", caller="node-1"),
        "in another node's name": tickets.find_peers(job, named, caller="node-1"),
    }

    codes = {case: answer.code for case, answer in answers.items()}
    assert codes == dict.fromkeys(answers, "PERMISSION_DENIED")
