"""The examples run as their instructions say. test_manual.py runs the sweep."""

import re
import sys

from attempts import endings
from harness import REPOSITORY, TRAINING_DEADLINE_S, Process, eventually, python

EXAMPLES = REPOSITORY / "examples"


def test_python_example_submits_a_job_and_follows_it(cluster):
    example = cluster.spawn(sys.executable, EXAMPLES / "python/submit_and_follow.py")
    assert "hello from job" in example.finish().out


def test_job_file_example_is_valid(client):
    spec = client.json("submit", "--dry-run", "job.yaml", cwd=EXAMPLES)
    assert (EXAMPLES / spec["command"][1]).is_file()


def test_checkpoint_example_goes_on_where_it_was_killed(cluster):
    # Its sleep is replaced, so that it is quick and cannot get past step 7 before the kill.
    launcher = """
        import os, runpy, time
        pauses, sleep = iter(range(1, 100)), time.sleep
        def work(seconds):
            if next(pauses) == 8 and os.environ["MUSTER_ATTEMPT"] == "1":
                print("pid", os.getpid())
                sleep(600)
        time.sleep = work
        runpy.run_path("count.py")
    """
    job = cluster.submit("--retries", 3, *python(launcher), cwd=EXAMPLES / "checkpoint")
    pid = eventually(lambda: re.search(rb"pid (\d+)\n", cluster.logs(job)), "the pid")[1]

    Process(pid).kill()

    assert endings(cluster.wait(job)) == ["SIGNALLED", "COMPLETED"]
    assert cluster.logs(job).decode().splitlines() == [f"step {n}" for n in range(8, 21)]


def test_ordinary_ddp_script_trains_over_two_nodes(start_cluster):
    cluster = start_cluster("--nodes", 2, "--fake-gpus", 1, "--cpus", 1)

    command = ["run", "--gpus", 2, "--ddp", "--", "python", "train.py"]
    ran = cluster.cli(*command, cwd=EXAMPLES / "ddp", timeout=TRAINING_DEADLINE_S)

    losses = dict(re.findall(r"rank (\d) of 2: final loss (\S+)", ran.out))
    assert losses.keys() == {"0", "1"}
    assert losses["0"] == losses["1"]
    assert float(losses["0"]) < 1
    [job] = cluster.json("jobs", "--all")
    assert {task["node"] for task in job["attempts"][0]["tasks"]} == {"node-1", "node-2"}


def test_r_example_logs_its_accuracy(cluster, clients):
    job = cluster.complete("--", clients / "Rscript", "accuracy.R", cwd=EXAMPLES / "r")

    [(_, accuracy)] = cluster.curves(job)["accuracy"]
    assert 0.8 < accuracy <= 1
    assert cluster.params(job) == {"training_flowers": 67}


def test_pipeline_example_prepares_trains_and_evaluates(cluster):
    line = ("pipeline", "pipeline.yaml", "-f")
    followed = cluster.cli(*line, cwd=EXAMPLES / "pipeline", timeout=TRAINING_DEADLINE_S)

    assert "Training mlp on 5500 images" in followed.out
    *_, evaluate = cluster.json("compare", "--experiment", "mnist-pipeline")
    assert evaluate["metrics"]["test_accuracy"] > 0.9
