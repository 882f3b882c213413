"""Pools that grow for waiting jobs and fall back to zero, and what goes wrong with providers."""

import textwrap

import pytest

from harness import TRAINING_DEADLINE_S, Process, assert_mentions, eventually, shell, write_tree
from team import ACCOUNT
from training import MNIST

# A machine is a folder of the cloud, with an agent unless the test has put a file in the way.
SCRIPTS = {
    "create": """
        cd "$MUSTER_SETTING_CLOUD"
        umask 022
        echo "$1" >> asked
        if [ -e quota ]; then cat quota >&2; echo "for $MUSTER_NODE_TOKEN" >&2; exit 1; fi
        while [ -e slow ]; do sleep 0.05; done
        mkdir "machines/$1" || exit 0
        cd "machines/$1"
        if [ -e ../../dead ]; then exit; fi
        printf %s "$MUSTER_NODE_TOKEN" > token
        printf %s "$MUSTER_AUTHORITY" > ca
        muster-agent --scheduler "$MUSTER_ADDRESS" --name "$1" --token-file token \
          ${MUSTER_AUTHORITY:+--ca-file ca} --state-dir state --address 127.0.0.1 > log 2>&1 &
        echo $! > pid
    """,
    "list": 'ls "$MUSTER_SETTING_CLOUD/machines"',
    "delete": """
        cd "$MUSTER_SETTING_CLOUD"
        if [ -e locked ]; then echo "the machine is locked" >&2; exit 1; fi
        if [ -e "machines/$1/pid" ]; then kill -9 "$(cat "machines/$1/pid")" || true; fi
        rm -rf "machines/$1"
    """,
}


class Cloud:
    def __init__(self, root):
        self.root = root
        (root / "machines").mkdir(parents=True)
        for name, script in SCRIPTS.items():
            (root / name).write_text(f"#!/bin/sh -e\n{textwrap.dedent(script)}\n")
            (root / name).chmod(0o755)
        self.flags = ("--scripts", root, "--setting", f"cloud={root}", "--idle", "0s")

    def machines(self):
        return sorted(path.name for path in (self.root / "machines").iterdir())

    def asked(self):
        return (self.root / "asked").read_text().split() if (self.root / "asked").exists() else []


@pytest.fixture
def cloud(tmp_path):
    yield (made := Cloud(tmp_path / "cloud"))
    for name in ("slow", "locked"):
        (made.root / name).unlink(missing_ok=True)


def wait_for_zero(client):
    eventually(lambda: not any(pool["machines"] for pool in client.json("pools")), "empty pools")
    assert client.nodes() == {}


def wait_for_reason(client, job, words):
    eventually(lambda: words in " ".join(client.cli("why", job).out.split()), f"{words!r} in why")


def test_four_nodes_start_for_a_training_and_the_pool_returns_to_zero(start_cluster):
    cluster = start_cluster("--nodes", 0)
    shape = ("--max-nodes", 6, "--fake-gpus", 1, "--idle", "1s", "--price", 2.5)
    cluster.cli("pools", "create", "gpu", "--provider", "local", *shape)
    assert cluster.nodes() == {}

    training = ("--data", MNIST, "--model", "mlp", "--epochs", 1, "--detach")
    submitted = cluster.cli("train", *training, "--nodes", 4, "--time-limit", "2h", "--retries", 1)
    assert_mentions(submitted.err, "10.00 an hour", "at most 40.00")
    job = cluster.wait(int(submitted.out), timeout=TRAINING_DEADLINE_S)

    [attempt] = job["attempts"]
    assert [task["node"] for task in attempt["tasks"]] == [f"gpu-{n}" for n in range(1, 5)]
    assert "accuracy" in cluster.outputs(job["id"], "report.json")["report.json"]
    wait_for_zero(cluster)
    assert (cluster.home / "local/scheduler.log").read_text().count("Starting gpu-") == 4


def test_down_deletes_even_the_minimum_and_up_brings_it_back(start_cluster):
    cluster = start_cluster("--nodes", 0)
    cluster.cli("pools", "create", "p", "--provider", "local", "--min-nodes", 1, "--max-nodes", 1)
    cluster.wait_until_running(cluster.submit("--", "sleep", 600))
    agent = Process((cluster.home / "local/scheduler/pools/p-1.pid").read_text())
    assert cluster.nodes()["p-1"]["labels"] == {"pool": "p"}

    cluster.cli("down")
    assert not agent.alive
    cluster.up()
    eventually(lambda: "p-1" in cluster.nodes(), "the minimum")


def test_a_removed_pool_lets_its_job_end(start_cluster, gate):
    cluster = start_cluster("--nodes", 0)
    cluster.cli("pools", "create", "p", "--provider", "local", "--max-nodes", 1)
    cluster.wait_until_running(job := cluster.submit(*shell(gate.shell)))

    assert_mentions(cluster.cli("pools", "remove", "p").err, "once the jobs")
    assert cluster.nodes()["p-1"]["state"] == "DRAINING"
    gate.open()
    assert len(cluster.wait(job)["attempts"]) == 1
    eventually(lambda: cluster.json("pools") == [], "the pool to go")


def test_a_providers_error_is_in_why_word_for_word(start_cluster, cloud):
    words = "QuotaExceeded: standardNCSv3Family has a limit of 0 in 'westeurope' <50%>"
    (cloud.root / "quota").write_text(words + "\r\n")
    cluster = start_cluster("--nodes", 0)
    cluster.cli("pools", "create", "p", "--max-nodes", 1, *cloud.flags)
    job = cluster.submit("--", "true")

    wait_for_reason(cluster, job, words)
    assert cluster.agent_token not in cluster.cli("why", job).out
    assert words in cluster.cli("pools").out
    assert_mentions(cluster.cli("doctor", "--no-all-reduce", status=1).out, "QuotaExceeded")
    (cloud.root / "quota").unlink()
    cluster.wait(job)
    assert cluster.json("pools")[0]["error"] == ""


def test_a_machine_that_never_joins_is_deleted_and_another_is_tried(start_cluster, cloud):
    (cloud.root / "dead").touch()
    cluster = start_cluster("--nodes", 0)
    cluster.cli("pools", "create", "p", "--max-nodes", 2, "--boot-timeout", "1s", *cloud.flags)
    job = cluster.submit("--", "true")

    wait_for_reason(cluster, job, "did not join within 1s")
    eventually(lambda: cloud.asked()[:2] == ["p-1", "p-2"], "another try")
    (cloud.root / "dead").unlink()
    cluster.cli("pools", "set", "p", "--boot-timeout", "5s")
    cluster.wait(job)
    wait_for_zero(cluster)
    assert cloud.machines() == []


def test_a_scheduler_killed_while_it_creates_or_deletes_leaks_no_machine(start_cluster, cloud):
    (cloud.root / "slow").touch()
    cluster = start_cluster("--nodes", 0)
    cluster.cli("pools", "create", "p", "--max-nodes", 2, *cloud.flags)
    job = cluster.submit("--nodes", 2, "--", "true")
    eventually(lambda: len(cloud.asked()) == 2, "both to be asked for")
    cluster.scheduler().kill()
    (cloud.root / "locked").touch()
    (cloud.root / "slow").unlink()
    eventually(lambda: len(cloud.machines()) == 2, "the orphaned scripts to finish")

    cluster.up()
    cluster.wait(job)
    assert len(cloud.asked()) == 2, "the machines that exist are not asked for again"
    eventually(lambda: "locked" in cluster.json("pools")[0]["error"], "a deletion to fail")
    cluster.cli("pools", "set", "p", "--setting", "cloud=/elsewhere", status=1)
    cluster.scheduler().kill()
    (cloud.root / "locked").unlink()
    # As a script leaves it that finishes after the scheduler has given it up.
    (cloud.root / "machines/p-9").mkdir()
    (cloud.root / "machines/someone-elses").mkdir()

    cluster.up()
    eventually(lambda: cloud.machines() == ["someone-elses"], "every machine to be deleted")
    wait_for_zero(cluster)


def test_a_copy_restored_from_a_backup_leaves_the_machines_alone(start_cluster, cloud, tmp_path):
    cluster, copy = start_cluster("--nodes", 0), start_cluster("--nodes", 0)
    cluster.cli("pools", "create", "p", "--max-nodes", 2, *cloud.flags)
    cluster.cli("backup", tmp_path / "backup")
    cluster.cli("pools", "set", "p", "--min-nodes", 1)
    eventually(cluster.nodes, "a node")
    moved = ("pools", "set", "p", "--setting", "cloud=/elsewhere")
    assert_mentions(cluster.cli(*moved, status=1).err, "--max-nodes 0")

    copy.cli("down")
    copy.cli("restore", tmp_path / "backup")
    copy.up()
    wait_for_reason(copy, copy.submit("--", "true"), "a backup was restored")
    assert (cloud.asked(), cloud.machines()) == (["p-1"], ["p-1"])

    cluster.scheduler().kill()
    cluster.cli("down")
    assert cloud.machines() == []


def test_a_teams_machine_gets_a_token_of_its_own_that_ends_with_it(new_team):
    team, cloud = new_team, Cloud(new_team.root / "cloud")
    team.set_up()
    local = ("pools", "create", "p", "--provider", "local", "--max-nodes", 1)
    assert_mentions(team.cli(*local, status=1).err, "scheduler's account")
    create = ("pools", "create", "p", "--max-nodes", 1, *cloud.flags)
    cloud.root.chmod(0o777)
    assert_mentions(team.cli(*create, status=2).err, cloud.root, "go-w")
    cloud.root.chmod(0o755)
    team.cli(*create)
    user, gate = team.add_user("ada", account=ACCOUNT), team.gate()
    assert user.json("pools")[0]["settings"] == {}

    user.wait_until_running(job := user.submit(*shell(gate.shell)))
    assert [token["holder"] for token in team.tokens(kind="NODE")] == ["p-1"]
    gate.open()
    user.wait(job)
    team.cli("pools", "remove", "p")
    assert (team.tokens(kind="NODE"), cloud.machines()) == ([], [])


COMPUTE = """\
$schema: https://azuremlschemas.azureedge.net/latest/amlCompute.schema.json
name: trainers
type: amlcompute
size: STANDARD_NC12S_V3
max_instances: 3
idle_time_before_scale_down: 600
tier: low_priority
ssh_public_access_enabled: true
"""


def test_an_azure_compute_file_is_a_pool_and_flags_override_it(start_cluster, folder, cloud):
    cluster = start_cluster("--nodes", 0)
    (folder / "compute.yml").write_bytes(b"\xef\xbb\xbf" + COMPUTE.replace("\n", "\r\n").encode())
    flags = ("--scripts", cloud.root, "--setting", f"Cloud={cloud.root}", "--max-nodes", 5)
    created = cluster.cli("pools", "create", "compute.yml", *flags)
    assert "ssh_public_access_enabled" in created.err

    [pool] = cluster.json("pools")
    wanted = {"name": "trainers", "max_nodes": 5, "idle": 600, "gpus": 2, "gpu_model": "V100"}
    assert wanted.items() <= pool.items()
    settings = {"size": "Standard_NC12s_v3", "tier": "low_priority", "cloud": str(cloud.root)}
    assert pool["settings"] == settings
    cluster.cli("pools", "set", "trainers", "--setting", "tier=", "--setting", "zone=2")
    assert cluster.json("pools")[0]["settings"].keys() == {"size", "cloud", "zone"}
    assert_mentions(cluster.cli("submit", "--gpus", 3, "--", "true", status=2).err, "trainers")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("p --provider local", ["--max-nodes"]),
        ("p --max-nodes 1", ["provider", "local"]),
        ("p --provider local --max-nodes 1 --min-nodes 2", ["minimum", "--max-nodes"]),
        ("p --provider local --max-nodes 1 --price -1", ["--price"]),
        ("p --provider local --max-nodes 1 --setting a.b=1", ["a.b"]),
        ("p --max-nodes 1 --scripts ./empty", ["empty/create"]),
        ("job.yml", ["job.yml", "amlcompute"]),
        ("odd.yml", ["size", "--gpus"]),
    ],
)
def test_a_bad_pool_is_refused_with_its_cause(cluster, folder, arguments, words):
    odd = COMPUTE.replace("NC12S_V3", "ND999")
    write_tree(folder, {"empty/readme": "", "job.yml": "command: ls", "odd.yml": odd})
    assert_mentions(cluster.cli("pools", "create", *arguments.split(), status=2).err, *words)
    assert cluster.json("pools") == []
