"""The examples run as their instructions say."""

import re
import sys

from harness import REPOSITORY

EXAMPLES = REPOSITORY / "examples"


def test_python_example_submits_a_job_and_follows_it(cluster):
    example = cluster.spawn(sys.executable, EXAMPLES / "python/submit_and_follow.py")
    assert "hello from job" in example.finish().out


def test_ordinary_ddp_script_trains_over_two_nodes(start_cluster):
    cluster = start_cluster("--nodes", 2, "--fake-gpus", 1, "--cpus", 1)

    command = ["run", "--gpus", 2, "--ddp", "--", "python", "train.py"]
    ran = cluster.cli(*command, cwd=EXAMPLES / "ddp", timeout=300)

    losses = dict(re.findall(r"rank (\d) of 2: final loss (\S+)", ran.out))
    assert losses.keys() == {"0", "1"}
    assert losses["0"] == losses["1"]
    assert float(losses["0"]) < 1
    [job] = cluster.json("jobs", "--all")
    assert {task["node"] for task in job["attempts"][0]["tasks"]} == {"node-1", "node-2"}
