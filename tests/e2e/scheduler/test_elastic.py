"""Jobs with a range of GPUs, on a live cluster."""

import re
import time

import pytest

from harness import REPOSITORY, assert_mentions, eventually, shell

SLOW_S = 400
# On several ranks without GPUs, the Trainer loads onto "cpu:0", which PyTorch does not know.
ON_CPUS = """\
import runpy, torch
torch.serialization.register_package(0, lambda _: None, lambda storage, _: storage)
runpy.run_path("train.py")
"""


def sizes(cluster, job):
    attempts = cluster.show(job)["attempts"]
    return [sum(len(task["gpus"]) for task in attempt["tasks"]) for attempt in attempts]


def grow_shrink_and_grow(cluster, submit, has_worked):
    """Returns the job, which then runs on four GPUs in its fourth attempt."""
    blocker = cluster.submit("--gpus", 3, "--ddp", "--", "sleep", "999")
    job = submit()

    def reaches(*expected):
        def is_there():
            assert cluster.show(job)["state"] not in {"FAILED", "SUCCEEDED"}, cluster.logs(job)
            return sizes(cluster, job) == list(expected) and has_worked(job, len(expected))

        eventually(is_there, f"the sizes {expected}", SLOW_S)

    reaches(1)
    cluster.cli("cancel", blocker)
    reaches(1, 4)
    urgent = cluster.submit("--gpus", 2, "--priority", 1, "--", "sleep", "999")
    cluster.wait_until_running(urgent)
    reaches(1, 4, 2)
    assert "2 of 1-4" in cluster.cli("jobs").out
    cluster.cli("cancel", urgent)
    reaches(1, 4, 2, 4)
    assert_mentions(
        cluster.cli("why", job).out,
        "Attempt 1 on 1 GPU of",
        "stopped to grow into idle GPUs",
        f"stopped to shrink, since job {urgent} needs",
        "It has 4 GPUs, of the 1 to 4",
    )
    return job


def test_the_trainer_keeps_its_batch_and_repeats_no_step(cluster):
    def submit():
        flags = ["--gpus", "1-4", "--model", "mlp", "--epochs", 99999, "--detach"]
        return int(cluster.cli("train", "--data", REPOSITORY / "examples/mnist", *flags).out)

    def has_worked(job, attempt):
        return any(saved["attempt"] == attempt for saved in cluster.show(job)["checkpoints"])

    job = grow_shrink_and_grow(cluster, submit, has_worked)
    logs = [cluster.logs(job, "--attempt", each, "--rank", 0).decode() for each in (1, 2, 3, 4)]
    stopped_at = [re.findall(r"[Ss]topp.*step (\d+)", log)[-1] for log in logs[:-1]]
    resumed_at = [re.findall(r"[Rr]esum.*step (\d+)", log)[0] for log in logs[1:]]
    assert stopped_at == resumed_at
    assert len({re.findall(r"batch (?:of )?(\d+)", log)[0] for log in logs}) == 1


def test_a_hugging_face_script_goes_on_from_its_checkpoints_to_its_end(cluster, clients, folder):
    example = (REPOSITORY / "examples/interruptions/hugging_face.py").read_text()
    longer = example.replace("max_steps=20,", "max_steps=45, use_cpu=True,")
    (folder / "train.py").write_text(longer.replace("sleep(1.5)", "sleep(2.5)"))

    def submit():
        return cluster.submit("--gpus", "1-4", "--ddp", "--", clients / "python", "-c", ON_CPUS)

    def has_worked(job, attempt):
        return cluster.logs(job, "--attempt", attempt, "--rank", 0).count(b"finished") > 1

    job = grow_shrink_and_grow(cluster, submit, has_worked)
    cluster.wait(job, timeout=SLOW_S)
    done = 0
    for attempt in (1, 2, 3, 4):
        log = cluster.logs(job, "--attempt", attempt, "--rank", 0).decode()
        # It does not save on SIGTERM, so its last step may have been too new.
        assert int(re.findall(r"starting at (\d+)", log)[0]) in {done, done - 1}
        done = int(re.findall(r"finished (\d+)", log)[-1])
    assert done == 45


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["2-3", "--ddp"], "doubles its GPUs"),
        (["4-2", "--ddp"], "doubles its GPUs"),
        (["0.5-2", "--ddp"], "start at 1"),
        (["1-", "--ddp"], "write it like 2-8"),
        (["1-4"], "give --ddp"),
        (["1-4", "--ddp", "--no-requeue"], "leave out --no-requeue"),
        (["1-4", "--ddp", "--grace", "1h"], "at most 15m"),
    ],
)
def test_a_range_that_cannot_work_is_refused(cluster, flags, words):
    assert words in cluster.cli("submit", "--gpus", *flags, "--", "true", status=2).err


def test_a_range_survives_a_rerun_and_a_plain_number_replaces_it(cluster):
    job = cluster.complete("--gpus", "1-64", "--ddp", *shell("echo $WORLD_SIZE"))
    assert cluster.logs(job, "--rank", 0) == b"4\n"
    assert re.search(r"GPUs +1-64", cluster.cli("show", job).out)

    again = int(cluster.cli("rerun", job, "--hold").out)
    assert cluster.show(again)["spec"]["max_gpus"] == 64
    cluster.cli("change", again, "--gpus", 2)
    cluster.cli("release", again)
    cluster.wait(again)
    assert sizes(cluster, again) == [2]


def test_the_time_of_a_job_that_waits_again_is_that_of_its_last_attempt(cluster):
    job = cluster.submit("--", "sleep", "999")
    cluster.wait_until_running(job)
    cluster.cli("hold", job, "--now")
    eventually(lambda: cluster.show(job)["state"] == "QUEUED", "its stop")

    def run_time():
        return re.search(r"Run time +(.+)", cluster.cli("show", job).out)[1]

    before = run_time()
    time.sleep(1.5)
    assert run_time() == before
