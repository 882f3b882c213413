"""The environment that a job's processes find."""

import os
import pwd
import shutil
from pathlib import Path

import pytest

from harness import shell, write_tree

RANK_VARIABLES = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")


def run_env(cluster, *options, **keywords):
    """Returns the ended job, and the environment of each of its ranks."""
    job = cluster.wait(cluster.submit(*options, "--", "env", "-0", **keywords))
    ranks = range(sum(task["processes"] for task in job["attempts"][0]["tasks"]))
    logs = [cluster.logs(job["id"], "--rank", rank).decode() for rank in ranks]
    return job, [dict(entry.split("=", 1) for entry in log.split("\0")[:-1]) for log in logs]


def test_plain_job_finds_its_identity_and_defaults_but_no_rank(cluster):
    job, [found] = run_env(cluster)

    node = job["attempts"][0]["tasks"][0]["node"]
    account = pwd.getpwuid(os.getuid())
    expected = {
        "MUSTER_JOB_ID": str(job["id"]),
        "MUSTER_ATTEMPT": "1",
        "MUSTER_NODE": node,
        "MUSTER_NUM_NODES": "1",
        "NODE_RANK": "0",
        "MASTER_ADDR": cluster.nodes()[node]["address"],
        "CUDA_VISIBLE_DEVICES": "",
        "OMP_NUM_THREADS": "1",
        "PYTHONUNBUFFERED": "1",
        "HOME": account.pw_dir,
        "USER": account.pw_name,
    }
    assert {name: found.get(name) for name in expected} == expected
    assert 1024 <= int(found["MASTER_PORT"]) <= 65535
    assert found["LANG"]
    assert not found.keys() & {*RANK_VARIABLES, "MUSTER_RESUME_FROM"}


def test_ddp_ranks_find_what_pytorch_expects(cluster):
    job, ranks = run_env(cluster, "--gpus", 4, "--ddp")

    tasks = job["attempts"][0]["tasks"]
    assert len(ranks) == 4
    for rank, found in enumerate(ranks):
        task = tasks[rank // 2]
        expected = {
            "RANK": str(rank),
            "WORLD_SIZE": "4",
            "LOCAL_RANK": str(rank % 2),
            "LOCAL_WORLD_SIZE": "2",
            "NODE_RANK": str(rank // 2),
            "MUSTER_NUM_NODES": "2",
            "MUSTER_NODE": task["node"],
            "MASTER_ADDR": cluster.nodes()[tasks[0]["node"]]["address"],
            "MASTER_PORT": ranks[0]["MASTER_PORT"],
            "CUDA_VISIBLE_DEVICES": "0,1",
            "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
            "MUSTER_GPUS": ",".join(gpu["uuid"] for gpu in task["gpus"]),
            "MUSTER_FAKE_GPUS": "1",
        }
        assert {name: found.get(name) for name in expected} == expected


def test_procs_per_node_gives_ranks_without_gpus(cluster):
    _, ranks = run_env(cluster, "--nodes", 2, "--procs-per-node", 3)

    assert [[int(found[name]) for name in RANK_VARIABLES] for found in ranks] == [
        [rank, 6, rank % 3, 3] for rank in range(6)
    ]


def test_job_on_two_nodes_without_ddp_gets_one_process_each_and_no_rank(cluster):
    _, nodes = run_env(cluster, "--gpus", 4, "--nodes", 2)

    assert [found["NODE_RANK"] for found in nodes] == ["0", "1"]
    assert [found.keys() & RANK_VARIABLES for found in nodes] == [set(), set()]


def test_only_variables_given_with_env_travel(cluster):
    given = {"OMP_NUM_THREADS": "7", "PYTHONUNBUFFERED": "", "FLAGS": "a=b, $c\nd"}
    options = [word for name, value in given.items() for word in ("--env", f"{name}={value}")]

    _, [found] = run_env(cluster, *options, env={"CLOUD_PASSWORD": "hunter2"})

    assert {name: found.get(name) for name in given} == given
    assert "CLOUD_PASSWORD" not in found


def test_path_is_the_submitters_and_then_musters_own_programs(cluster, tmp_path):
    tools = write_tree(tmp_path / "tools", {"my-tool": '#!/bin/sh\necho "$PATH"\n'})
    (tools / "my-tool").chmod(0o755)
    muster = Path(shutil.which("muster")).resolve()
    path = f"{tools}:{os.defpath}"

    ran = cluster.spawn(muster, "run", "--", "my-tool", env={"PATH": path}).finish()

    assert ran.out == f"{path}:{muster.parent}\n"


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX"])
def test_python_environment_missing_on_the_node_is_not_replaced_silently(
    cluster, tmp_path, gate, variable
):
    environment = write_tree(tmp_path / "my-environment", {"bin/python": "#!/bin/sh\n"})
    (environment / "bin/python").chmod(0o755)
    active = {"VIRTUAL_ENV": "", "CONDA_PREFIX": "", variable: str(environment)}
    active["PATH"] = f"{environment}/bin:{os.environ['PATH']}"
    cluster.submit("--gpus", 4, "--nodes", 2, *shell(gate.shell))
    job = cluster.submit("--gpus", 1, "--", "python", "-c", "pass", env=active)

    shutil.rmtree(environment)
    gate.open()

    ended = cluster.wait(job, status=None)
    assert ended["state"] == "FAILED"
    assert str(environment) in ended["reason"]


def test_output_folder_is_outputs_in_the_snapshot(cluster):
    ran = cluster.cli("run", *shell('pwd -P; cd "$MUSTER_OUTPUT_DIR" && pwd -P'))

    snapshot, outputs = ran.out.splitlines()
    assert outputs == f"{snapshot}/outputs"
