"""The scripts of deploy/providers/azure, against a stand-in for `az`."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import az_stand_in
from az_stand_in import GROUP, MACHINES_IN_A_SET, QUOTA, SETS, Cloud, read_cloud_config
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
RDMA = {"size": "Standard_ND96isr_H100_v5"}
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

    def az(self, *arguments):
        call = self._client.spawn(self.state / "bin/az", *arguments, "--resource-group", GROUP)
        return call.finish(None)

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


def test_rdma_machines_that_are_made_at_once_share_a_set_that_outlasts_them(azure):
    nodes = [f"gpu-{n}" for n in range(1, 5)]
    for creation in [azure.start("create", node, settings=RDMA) for node in nodes]:
        creation.finish()
    [name] = azure.names(SETS)
    assert len(azure.members(name)) == 4
    assert azure.get(SETS, name)["domains"] == [1, 1]
    assert azure.get(SETS, name)["tags"] == [f"muster-cluster={CLUSTER_ID}", "muster-pool=gpu"]
    assert azure.listed(settings=RDMA) == nodes

    for node in nodes:
        azure.run("delete", node, settings=RDMA)
    assert azure.resources() == set()
    assert azure.listed(settings=RDMA) == []

    azure.set_faults(f"vm {SETS} create", ["signed out"] * 3)  # The set is not made again.
    azure.run("create", "gpu-1", settings=RDMA)
    assert azure.only_machine()["availability_set"] == name


@pytest.mark.parametrize(
    ("size", "infiniband", "in_a_set"),
    [
        ("Standard_NC24r", "", True),
        ("Standard_NC24r_Promo", "", True),
        ("Standard_H16mr", "", True),
        ("Standard_NC24rs_v3", "", True),
        ("Standard_ND96amsr_A100_v4", "", True),
        ("Standard_HB120-16rs_v3", "", True),
        ("STANDARD_ND96ASR_V4", "", True),
        ("Standard_NC24_Promo", "", False),
        ("Standard_NC80adis_H100_v5", "", False),
        ("Standard_NC128ds_xl_RTXPRO6000BSE_v6", "", False),
        ("Standard_M8-2ms_v2", "", False),
        ("Standard_A9", "yes", True),
        ("Standard_ND96asr_v4", "no", False),
    ],
)
def test_the_size_decides_on_a_set_unless_a_setting_does(azure, size, infiniband, in_a_set):
    azure.run("create", "gpu-1", settings={"size": size, "infiniband": infiniband})
    assert bool(azure.only_machine()["availability_set"]) == in_a_set
    assert bool(azure.names(SETS)) == in_a_set


def test_spot_machines_of_an_rdma_size_are_made_alone_unless_infiniband_is_asked_for(azure):
    spot = RDMA | {"tier": "low_priority"}
    error = azure.run("create", "gpu-1", settings=spot | {"infiniband": "yes"}, status=1).err
    remedies = ["muster pools set gpu --setting tier=dedicated", "--setting infiniband=no"]
    assert_mentions(error, RDMA["size"], "no InfiniBand", "availability set", *remedies)
    assert not (azure.state / "calls").exists()

    azure.run("create", "gpu-1", settings=spot)
    assert azure.only_machine()["priority"] == "Spot"


@pytest.mark.parametrize("tier", ["dedicated", "low_priority"])
def test_a_lone_rdma_machine_is_still_listed_and_deleted(azure, tier):
    settings = RDMA | {"tier": tier}
    azure.run("create", "gpu-1", settings=settings | {"infiniband": "no"})
    assert azure.listed(settings=settings) == ["gpu-1"]
    azure.run("delete", "gpu-1", settings=settings)
    assert azure.resources() == set()


def test_each_cluster_pool_and_region_has_its_own_set(azure):
    azure.run("create", "gpu-1", settings=RDMA | {"location": "westus3"})
    azure.run("create", "gpu-2", settings=RDMA | {"location": "West US 3"})
    azure.run("create", "gpu-3", settings=RDMA | {"location": "germanywestcentral"})
    azure.run("create", "gpu-4", settings=RDMA)
    azure.run("create", "gpu-1", settings=RDMA, cluster_id="f" * 16)
    azure.run("create", "GPU-1", settings=RDMA, pool="GPU")
    assert sorted(len(azure.members(name)) for name in azure.names(SETS)) == [1, 1, 1, 1, 2]


def test_making_the_set_is_tried_again_after_a_conflict(azure):
    azure.add_program("sleep", "true")
    azure.set_faults(f"vm {SETS} create", ["conflict"] * 2)
    azure.run("create", "gpu-1", settings=RDMA)
    assert [azure.only_machine()["availability_set"]] == azure.names(SETS)


@pytest.mark.parametrize("verb", ["list", "create"])
def test_no_rdma_machine_is_made_without_its_set(azure, verb):
    azure.add_program("sleep", "true")
    azure.set_faults(f"vm {SETS} {verb}", ["signed out"] * 3)
    error = azure.run("create", "gpu-1", settings=RDMA, status=1).err
    assert_mentions(error, f"az vm availability-set {verb}:", "az login")
    assert azure.resources() == set()


def test_no_rdma_machine_is_made_beside_a_full_set(azure):
    azure.run("create", "gpu-1", settings=RDMA)
    machine = azure.only_machine()
    for n in range(1, MACHINES_IN_A_SET):
        azure.put("vm", f"other-{n}", machine)
    assert_mentions(azure.run("create", "gpu-2", settings=RDMA, status=1).err, "200 machines")
    assert azure.listed() == ["gpu-1"]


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
    ("key", "value"),
    [*((key, "") for key in SETTINGS), ("tier", "cheap"), ("programs", "bin"), ("infiniband", "1")],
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
def test_the_stand_in_refuses_what_was_not_checked(azure, arguments, complaint):
    result = azure.az(*arguments)
    assert result.status != 0
    assert_mentions(result.err, complaint)


def test_the_stand_in_keeps_the_rules_of_availability_sets(azure):
    make_set = ["vm", SETS, "create", "--name", "set"]
    make_machine = ["vm", "create", "--image", "i", "--os-disk-name", "d", "--ssh-key-values", "k"]
    make_machine += ["--subnet", SETTINGS["subnet"], "--name", "new", "--availability-set", "set"]
    assert_mentions(azure.az(*make_machine).err, "does not exist")
    assert [azure.az(*make_set).status for _ in range(2)] == [0, 0]
    azure.put("vm", "lone", {})
    for arguments, complaint in [
        ([*make_set, "--platform-fault-domain-count", "1"], "only one update domain"),
        ([*make_set, "--platform-update-domain-count", "2"], "domains cannot change"),
        ([*make_set, "--location", "westus3"], "region cannot change"),
        ([*make_machine, "--priority", "Spot"], "no Spot machine"),
        ([*make_machine, "--location", "westus3"], "another region"),
        ([*make_machine, "--name", "lone"], "set cannot change"),
    ]:
        assert_mentions(azure.az(*arguments).err, complaint)


def test_a_pool_runs_a_job_returns_to_zero_and_explains_a_quota(start_cluster, azure):
    (azure.state / "homes").mkdir()
    cluster = start_cluster("--nodes", 0, env={"PATH": azure.path})
    settings = SETTINGS | {"programs": Path(shutil.which("muster")).parent}
    flags = ["--scripts", "azure", "--max-nodes", 1, "--fake-gpus", 2, "--idle", "1s"]
    flags += [word for key, value in settings.items() for word in ("--setting", f"{key}={value}")]
    cluster.cli("pools", "create", "gpu", *flags)
    assert azure.resources() == set()

    job = cluster.complete("--gpus", 2, *shell('echo "$MUSTER_TASK_DIR"'))
    assert cluster.logs(job).startswith(bytes(azure.state / "homes"))
    eventually(lambda: not azure.resources() and not cluster.nodes(), "the machine to go")

    azure.set_faults("vm create", ["quota midway"] * 100)
    job = cluster.submit("--gpus", 1, "--", "true")
    eventually(lambda: QUOTA in " ".join(cluster.cli("why", job).out.split()), "the quota's error")
    cluster.cli("cancel", job)
    eventually(lambda: not azure.resources(), "the half-made machine to go")
