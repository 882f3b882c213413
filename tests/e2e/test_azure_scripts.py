"""The scripts of deploy/providers/azure, against a stand-in for `az`."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import az_stand_in
from az_stand_in import GROUP, QUOTA, Cloud, read_cloud_config
from harness import REPOSITORY, assert_mentions, eventually, shell

SCRIPTS = REPOSITORY / "deploy/providers/azure"
CLUSTER_ID = "0123456789abcdef"
TOKEN = "the-secret-of-a-node"
AUTHORITY = "-----BEGIN CERTIFICATE-----\nTUlJQg==\n-----END CERTIFICATE-----\n"
SETTINGS = {
    "resource_group": GROUP,
    "size": "Standard_NC24ads_A100_v4",
    "image": "muster-node",
    "subnet": "/subscriptions/0/resourceGroups/net/providers/Microsoft.Network"
    "/virtualNetworks/lab/subnets/gpus",
    "ssh_key": "ssh-rsa AAAAB3NzaC1yc2E= alice@laptop",
}
KINDS = ("vm", "disk", "nic")


class Azure(Cloud):
    """The stand-in's cloud, and the scripts as the scheduler calls them."""

    def __init__(self, state, client):
        super().__init__(state)
        self._client = client
        (state / "bin").mkdir(parents=True)
        self.path = f"{state / 'bin'}:{os.environ['PATH']}"
        stand_in = shlex.join([sys.executable, "-S", az_stand_in.__file__, str(state)])
        self.add_program("az", f'exec {stand_in} "$@"')

    def add_program(self, name, script):
        program = self.state / "bin" / name
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    def start(self, script, *arguments, settings=None, **variables):
        given = {"cluster_id": CLUSTER_ID, "pool": "gpu"}
        given |= {f"setting_{k}": v for k, v in (SETTINGS | (settings or {})).items() if v}
        if script == "create":
            given |= {"address": "head:7411", "node_token": TOKEN}
            given |= {"authority": AUTHORITY, "fake_gpus": "0"}
        env = {f"MUSTER_{name.upper()}": value for name, value in (given | variables).items()}
        return self._client.spawn(SCRIPTS / script, *arguments, env=env | {"PATH": self.path})

    def run(self, *arguments, status=0, **options):
        return self.start(*arguments, **options).finish(status)

    def listed(self, **options):
        return self.run("list", **options).out.splitlines()

    def resources(self):
        return {(kind, name) for kind in KINDS for name in self.names(kind)}

    def only_machine(self):
        [name] = self.names("vm")
        return self.get("vm", name)


@pytest.fixture
def azure(tmp_path, client):
    cloud = Azure(tmp_path / "azure", client)
    yield cloud
    for name in cloud.names("homes"):
        cloud.delete("vm", name)


def test_machines_are_made_at_once_listed_and_deleted(azure):
    assert azure.listed() == []
    for creation in [azure.start("create", f"gpu-{n}") for n in (1, 2, 12)]:
        creation.finish()
    assert sorted(azure.listed()) == ["gpu-1", "gpu-12", "gpu-2"]

    azure.run("delete", "gpu-1")
    assert sorted(azure.listed()) == ["gpu-12", "gpu-2"]
    assert len(azure.resources()) == 6


def test_deleting_succeeds_before_a_machine_exists_and_after(azure):
    azure.run("delete", "gpu-1")
    azure.run("create", "gpu-1")
    for _ in range(2):
        azure.run("delete", "gpu-1")
        assert azure.resources() == set()


def test_a_machine_is_private_and_tagged_and_takes_its_parts_with_it(azure):
    azure.run("create", "gpu-1")
    expected = {
        "size": SETTINGS["size"],
        "image": SETTINGS["image"],
        "subnet": SETTINGS["subnet"],
        "ssh_key_values": [SETTINGS["ssh_key"]],
        "public_ip_address": "",
        "nsg": "",
        "os_disk_delete_option": "Delete",
        "nic_delete_option": "Delete",
        "tags": [f"muster-cluster={CLUSTER_ID}", "muster-pool=gpu", "muster-node=gpu-1"],
        "priority": None,
        "location": None,
    }
    machine = azure.only_machine()
    assert {flag: machine[flag] for flag in expected} == expected


def test_optional_settings_reach_azure(azure):
    settings = {"tier": "low_priority", "location": "westus3", "disk_gb": "512"}
    azure.run("create", "gpu-1", settings=settings | {"programs": "/srv/my muster"})
    machine = azure.only_machine()
    flags = ("priority", "eviction_policy", "max_price", "location", "os_disk_size_gb")
    assert [machine[flag] for flag in flags] == ["Spot", "Delete", -1, "westus3", 512]
    _, commands = read_cloud_config(machine["custom_data"])
    assert commands[-1] == ["/srv/my muster/muster", "service", "start", "agent"]


@pytest.mark.parametrize("authority", [AUTHORITY, ""], ids=["private", "public"])
def test_the_agent_is_told_of_an_authority_only_if_there_is_one(azure, authority):
    azure.run("create", "gpu-1", authority=authority)
    files, _ = read_cloud_config(azure.only_machine()["custom_data"])
    _, settings = files["/etc/muster/agent.yaml"]
    assert ("ca_file: /etc/muster/ca.pem" in settings) == bool(authority)
    assert files["/etc/muster/ca.pem"] == (0o644, authority)


def test_the_token_is_only_in_a_file_for_root(azure):
    # Every program that the script starts notes its arguments.
    noted = azure.state / "arguments"
    for name in ("base64", "cat", "dirname", "sed", "sha256sum"):
        azure.add_program(name, f'echo {name} "$@" >> {noted}; exec {shutil.which(name)} "$@"')
    azure.set_faults("vm create", ["quota midway"])
    failed = azure.run("create", "gpu-1", status=1)
    made = azure.run("create", "gpu-1")

    files, _ = read_cloud_config(azure.only_machine()["custom_data"])
    assert files["/etc/muster/agent.token"] == (0o600, f"{TOKEN}\n")
    calls = (azure.state / "calls").read_text()
    assert_mentions(noted.read_text(), "base64")
    for text in (noted.read_text(), calls, failed.out, failed.err, made.out, made.err):
        assert TOKEN not in text
        assert "write_files" not in text


@pytest.mark.parametrize(
    "other",
    [{"cluster_id": "f" * 16}, {"pool": "GPU"}, {"pool": "gpu-1"}, {"pool": "a_b.C" + "d" * 43}],
    ids=["cluster", "letter case", "longer name", "name that Azure forbids"],
)
def test_the_machines_of_other_clusters_and_pools_are_left_alone(azure, other):
    node = f"{other.get('pool', 'gpu')}-1"
    azure.run("create", node, **other)
    azure.put("vm", "gpu-1", {})
    theirs = azure.resources()
    assert azure.listed() == []

    azure.run("create", "gpu-1")
    assert len({name.lower() for name in azure.names("vm")}) == 3  # Azure ignores letter case.
    assert azure.listed(**other) == [node]
    azure.run("delete", "gpu-1")
    assert azure.resources() == theirs


def test_a_name_from_another_pool_is_refused(azure):
    azure.run("create", "gpu-1")
    assert_mentions(azure.run("delete", "cpu-1", status=1).err, "cpu-1", "no node of the pool gpu")
    assert azure.listed() == ["gpu-1"]


@pytest.mark.parametrize("left", ["disk", "nic"])
def test_a_leftover_part_is_listed_and_deleted(azure, left):
    azure.run("create", "gpu-3")
    for kind, name in azure.resources():
        if kind != left:
            azure.remove(kind, name)
    assert azure.listed() == ["gpu-3"]
    azure.run("delete", "gpu-3")
    assert azure.resources() == set()


def test_deleting_waits_for_the_interface_of_a_machine_that_was_not_made(azure):
    azure.add_program("sleep", "true")
    azure.set_faults("vm create", ["quota midway"])
    azure.run("create", "gpu-1", status=1)
    azure.set_faults("network nic delete", ["reserved"] * 20)

    assert_mentions(azure.run("delete", "gpu-1", status=1).err, "reserved")
    assert azure.listed() == ["gpu-1"]
    azure.run("delete", "gpu-1")
    assert azure.resources() == set()


@pytest.mark.parametrize("kind", ["vm", "disk", "network nic"])
@pytest.mark.parametrize("call", [["list"], ["delete", "gpu-1"]], ids=["list", "delete"])
def test_a_script_fails_if_any_of_its_calls_does(azure, kind, call):
    azure.run("create", "gpu-1")
    azure.set_faults(f"{kind} {call[0]}", ["signed out"])
    result = azure.run(*call, status=1)
    assert result.out == ""
    assert_mentions(result.err, f"az {kind} {call[0]}:", "az login")


def test_listing_fails_for_a_mistyped_resource_group(azure):
    result = azure.run("list", settings={"resource_group": "nodse"}, status=1)
    assert result.err == "az vm list: Resource group 'nodse' could not be found.\n"


@pytest.mark.parametrize("fault", ["quota", "quota in a traceback", "quota midway"])
def test_an_exhausted_quota_is_all_that_the_error_says(azure, fault):
    azure.set_faults("vm create", [fault])
    assert azure.run("create", "gpu-1", status=1).err == f"az vm create: {QUOTA}\n"


@pytest.mark.parametrize(
    ("key", "value"), [*((key, "") for key in SETTINGS), ("tier", "cheap"), ("programs", "bin")]
)
def test_a_missing_or_wrong_setting_says_how_to_set_it(azure, key, value):
    result = azure.run("create", "gpu-1", settings={key: value}, status=1)
    assert_mentions(result.err, f"muster pools set gpu --setting {key}=")
    assert not (azure.state / "calls").exists()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["vm", "destroy"], "not recognized"),
        (["network", "nic", "delete", "--name", "x", "--yes"], "unrecognized arguments: --yes"),
        (["vm", "list", "--query", "[].id"], "invalid choice"),
    ],
)
def test_the_stand_in_refuses_what_was_not_checked(azure, client, arguments, complaint):
    result = client.spawn(azure.state / "bin/az", *arguments, "--resource-group", GROUP).finish(
        None
    )
    assert result.status != 0
    assert_mentions(result.err, complaint)


def test_a_pool_runs_a_job_returns_to_zero_and_explains_a_quota(start_cluster, azure):
    (azure.state / "homes").mkdir()
    cluster = start_cluster("--nodes", 0, env={"PATH": azure.path})
    settings = SETTINGS | {"programs": Path(shutil.which("muster")).parent}
    flags = ["--scripts", "azure", "--max-nodes", 1, "--fake-gpus", 2, "--idle", "1s"]
    flags += [word for key, value in settings.items() for word in ("--setting", f"{key}={value}")]
    cluster.cli("pools", "create", "gpu", *flags)
    assert azure.resources() == set()

    job = cluster.complete("--gpus", 2, *shell('echo "$PWD"'))
    assert cluster.logs(job).startswith(bytes(azure.state / "homes"))
    eventually(lambda: not azure.resources() and not cluster.nodes(), "the machine to go")

    azure.set_faults("vm create", ["quota midway"] * 100)
    job = cluster.submit("--gpus", 1, "--", "true")
    eventually(lambda: QUOTA in " ".join(cluster.cli("why", job).out.split()), "the quota's error")
    cluster.cli("cancel", job)
    eventually(lambda: not azure.resources(), "the half-made machine to go")
