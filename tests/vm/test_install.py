"""What the deploy page leaves behind."""

from images import SUITES
from lab import DAEMONS, NODE


def test_guest_has_the_suites_systemd_and_only_cgroup_v2(lab, suite):
    version = lab.root.run("systemctl", "--version").out.split()[1]

    assert int(version) == SUITES[suite].systemd
    assert lab.root.run("stat", "-fc", "%T", "/sys/fs/cgroup").out == "cgroup2fs\n"


def test_deploy_page_gives_two_users_a_node_under_systemd(lab):
    assert {name: node["state"] for name, node in lab.bob.nodes().items()} == {NODE: "READY"}
    users = lab.bob.json("users")
    assert {user["name"]: user["admin"] for user in users} == {"alice": True, "bob": False}
    assert lab.bob.cli("run", "--", "whoami").out == "bob\n"
    for unit in (*DAEMONS, "muster-jobs"):
        assert lab.property_of(unit, "ActiveState") == "active", unit
        assert lab.property_of(unit, "NRestarts") == "0", unit


def test_doctor_says_that_the_protections_are_in_force(lab):
    checks = lab.alice.json("doctor", "--no-all-reduce", status=None)

    results = {check["check"]: check["result"] for check in checks if check["subject"] == NODE}
    assert [results.get(name) for name in ("memory", "cpu", "scratch")] == ["ok"] * 3, checks
