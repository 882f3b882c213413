"""Hosts that are set up, upgraded and restored with the very commands of the manual."""

import contextlib
import json
import re
import sys
from pathlib import Path

import pytest

from faults import attempt_stories, wait_for_node
from harness import REPOSITORY, TRAINING_DEADLINE_S, Program, assert_mentions
from hosts import PREFIX, Account, Network

NODES = ["node-1", "node-2"]
DAEMONS = {"head": "muster-scheduler", "node-1": "muster-agent", "node-2": "muster-agent"}


def steps_of(page: str, heading: str) -> list[tuple[str, str]]:
    """The blocks of shell under the matching headings that say who runs them: `# as WHO`."""
    sections = (REPOSITORY / page).read_text().split("\n## ")
    text = "".join(section for section in sections if re.match(heading, section))
    steps = re.findall(r"^```sh\n# as (.+?)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert steps, f"{page} has no steps under {heading}"
    return steps


class Lab:
    """Three bare hosts with the accounts that the deploy page asks for, and a reader of it."""

    def __init__(self, network: Network) -> None:
        self.hosts = {name: network.add_host(name) for name in DAEMONS}
        accounts = {}
        for host in self.hosts.values():
            host.receive_archive()
            accounts[host.name] = [host.add_account(name) for name in ("alice", "bob")]
        self.head = self.hosts["head"]
        # So that both an admin and a user call the scheduler from afar.
        self.alice, self.bob = accounts["node-1"][0], accounts["node-2"][1]
        self.invitations: dict[str, str] = {}
        self.printed = ""

    def who(self, words: str) -> list[Account]:
        return {
            "root on every machine": [host.root for host in self.hosts.values()],
            "root on the head": [self.head.root],
            "root on each node": [self.hosts[name].root for name in NODES],
            "alice": [self.alice],
            "bob": [self.bob],
        }[words]

    def start(self, account: Account, commands: str) -> Program:
        """Each INVITATION is that of the last line that was printed with the same words."""
        filled = re.sub(r"(?m)^(.*) INVITATION$", lambda line: self.invitations[line[1]], commands)
        return account.start_shell(filled)

    def follow(self, steps: list[tuple[str, str]]) -> None:
        for who, commands in steps:
            for account in self.who(who):
                out = self.start(account, commands).finish().out
                self.printed += out
                for line in re.finditer(r"(?m)^(muster (?:join|login) \S+) \S+$", out):
                    self.invitations[line[1]] = line[0]

    def daemons(self) -> dict[str, dict[int, str]]:
        return {name: self.hosts[name].processes(daemon) for name, daemon in DAEMONS.items()}


@pytest.fixture(scope="module")
def lab():
    with contextlib.closing(Network()) as network:
        made = Lab(network)
        made.follow(steps_of("deploy/README.md", r"[1-5]\. "))
        yield made


def test_steps_give_two_users_two_nodes(lab):
    assert {name: node["state"] for name, node in lab.bob.nodes().items()} == dict.fromkeys(
        NODES, "READY"
    )
    users = lab.bob.json("users")
    assert {user["name"]: user["admin"] for user in users} == {"alice": True, "bob": False}
    assert lab.printed.endswith(("[0] bob\n[1] bob\n", "[1] bob\n[0] bob\n"))
    accounts = {name: list(processes.values()) for name, processes in lab.daemons().items()}
    assert accounts == {"head": ["muster"], "node-1": ["root"], "node-2": ["root"]}


def test_training_across_two_nodes_outlasts_an_upgrade_of_every_daemon(lab):
    lab.bob.copy_in(REPOSITORY / "examples/mnist")
    [(who, commands)] = steps_of("deploy/README.md", r"6\. ")
    [user] = lab.who(who)
    training = lab.start(user, commands)
    training.wait_for_output(b"epoch 1")
    # One rank is paused, and the other waits for it, so that the job cannot end meanwhile.
    paused = lab.hosts["node-2"]
    [rank] = paused.processes("muster-train")
    paused.root.shell(f"kill -STOP {rank}")
    [job] = user.job_ids("--limit", 1)
    ranks = [lab.hosts[name].processes("muster-train") for name in NODES]
    assert [list(processes.values()) for processes in ranks] == [["bob"], ["bob"]]
    before = lab.daemons()
    upgrade = steps_of("deploy/README.md", "Upgrade\n")
    [rebuild] = [index for index, (_, commands) in enumerate(upgrade) if "trainer" in commands]

    lab.follow(upgrade[:rebuild])

    # The daemons run on from their old files, and the trainer that was built here is kept.
    assert lab.daemons() == before
    for name, [pid] in before.items():
        assert_mentions(lab.hosts[name].root.shell(f"readlink /proc/{pid}/exe").out, "deleted")
    assert paused.root.shell(f"readlink /proc/{rank}/exe").out == f"{PREFIX}/bin/muster-train\n"
    assert paused.root.shell(f"find {PREFIX} ! -user root -o ! -perm -o=r").out == ""

    lab.follow(upgrade[rebuild:])

    for name, processes in lab.daemons().items():
        [pid] = processes
        assert pid not in before[name]
        program = lab.hosts[name].root.shell(f"readlink /proc/{pid}/exe").out
        assert program == f"{PREFIX}/bin/{DAEMONS[name]}\n"
    assert_mentions(paused.root.shell(f"readlink /proc/{rank}/exe").out, "deleted")
    assert [lab.hosts[name].processes("muster-train") for name in NODES] == ranks
    assert user.show(job)["state"] == "RUNNING"
    paused.root.shell(f"kill -CONT {rank}")
    log = training.finish(timeout=TRAINING_DEADLINE_S).out
    assert attempt_stories(user.show(job)) == [("node-1 node-2", "COMPLETED")]
    report = json.loads(user.outputs(job, "report.json")["report.json"])
    assert report["ranks"] == 2
    assert report["accuracy"] > 0.9
    scored = re.findall(r"epoch (\d+)/.*accuracy", log)
    assert scored == [str(number + 1) for number in range(report["epochs"])]


def test_doctor_runs_an_all_reduce_between_the_nodes(lab):
    checks = lab.alice.json("doctor")

    [all_reduce] = [check for check in checks if check["check"] == "all-reduce"]
    assert all_reduce["result"] == "ok"
    [job] = lab.alice.json("jobs", "--all", "--limit", 1)
    assert attempt_stories(lab.alice.show(job["id"])) == [("node-1 node-2", "COMPLETED")]


def test_plain_text_is_refused_beyond_loopback(lab):
    script = """
        import grpc, ssl, sys, urllib.request
        authority, token = sys.argv[1:]

        def call(channel):
            list_nodes = channel.unary_unary("/muster.v1.NodeService/ListNodes")
            list_nodes(b"", metadata=[("authorization", "Bearer " + token)], timeout=30)

        def load(scheme):
            context = ssl.create_default_context(cafile=authority)
            urllib.request.urlopen(scheme + "://head.example.org:7412/", context=context)

        trust = grpc.ssl_channel_credentials(open(authority, "rb").read())
        for attempt in (
            lambda: call(grpc.secure_channel("head.example.org:7411", trust)),
            lambda: call(grpc.insecure_channel("head.example.org:7411")),
            lambda: load("https"),
            lambda: load("http"),
        ):
            try:
                attempt()
                print("served")
            except (grpc.RpcError, OSError):
                print("refused")
    """
    token = lab.bob.cli("tokens", "create").out.strip()
    run = 'exec "$0" -c "$(printf "if True:%s" "$1")" ~/.config/muster/clusters/*.pem "$2"'

    tried = lab.bob.spawn("sh", "-c", run, sys.executable, script, token).finish()

    assert tried.out.split() == ["served", "refused", "served", "refused"]
    bare = [f"{PREFIX}/bin/muster-scheduler", "--state-dir", "/tmp/bare", "--listen", "0.0.0.0:80"]
    assert_mentions(lab.head.root.spawn(*bare).finish(2).err, "TLS", "plain text")


def test_backup_is_restored_with_its_users_and_nodes(lab):
    kept = lab.bob.complete("--in-place", "--", "echo", "kept", cwd=Path("/tmp"))
    *backing_up, restoring = steps_of("docs/operations.md", "Backups\n")
    lab.follow(backing_up)
    lab.alice.cli("users", "add", "later")

    lab.follow([restoring])

    assert lab.bob.logs(kept) == b"kept\n"
    assert [user["name"] for user in lab.bob.json("users")] == ["alice", "bob"]
    for name in NODES:
        wait_for_node(lab.bob, name, "READY")
