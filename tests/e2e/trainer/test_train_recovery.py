"""Training that is killed, stopped and resumed ends with the bytes of an undisturbed run."""

import filecmp
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from attempts import checkpoint_names, endings, paste_remedy, wait_for_job, wait_for_reason
from faults import replace_text
from harness import TRAINING_DEADLINE_S, Process, assert_mentions, eventually, shell
from training import MNIST, spawn_ranks, train

# No test lasts for this many epochs; `--max-steps` ends a run without changing its schedule.
CNN = ("--model", "cnn", "--batch", 16, "--epochs", 1000, "--device", "cpu")
MLP = ("--model", "mlp", "--batch", 500, "--epochs", 100_000, "--device", "cpu")
MLP_STEPS_PER_EPOCH = 12


def step_of(checkpoint_name):
    return int(re.fullmatch(r"step-(\d+)\.safetensors", checkpoint_name)[1])


def start_ranks(client, *options, nodes="aa", env=None):
    """Starts a rank without Muster for each letter of `nodes`, which names its node."""
    command = ("muster-train", "--data", MNIST, "--out", "alone", *options)
    return spawn_ranks(client, command, nodes, env)


class Training:
    """A two-rank `muster train` that cannot end until the test says at which step."""

    def __init__(self, cluster, scratch, recipe, *options):
        self._cluster, self._scratch, self._recipe = cluster, scratch, recipe
        self.end_at(10**9)
        wrapper = scratch / "bin/muster-train"
        wrapper.parent.mkdir()
        wrapper.write_text(
            f'#!/bin/sh\necho $$ "$MUSTER_EVENTS" > {scratch}/rank-$RANK\n'
            f'exec {shutil.which("muster-train")} "$@" --max-steps "$(cat {scratch}/end)"\n'
        )
        wrapper.chmod(0o755)
        line = ("train", "--data", MNIST, *recipe, "--gpus", 2, "--env", "OMP_NUM_THREADS=1")
        path = {"PATH": f"{wrapper.parent}:{os.environ['PATH']}"}
        self.job = int(cluster.cli(*line, *options, "--detach", env=path).out)

    def end_at(self, step):
        """Takes effect with the next attempt."""
        self.last_step = step
        replace_text(self._scratch / "end", str(step))

    def rank(self, number):
        return Process((self._scratch / f"rank-{number}").read_text().split()[0])

    def step(self):
        """The last step that the running attempt has reported, also without a scheduler."""
        events = Path((self._scratch / "rank-0").read_text().split()[1]).read_text()
        return max(map(int, re.findall(r'"step": (\d+),', events)), default=0)

    def wait_past(self, step):
        eventually(lambda: self.step() > step, f"a step after {step}")

    def wait_for_work_to_lose(self, attempt):
        """Waits until this attempt has stored a checkpoint, and has trained on from there."""
        shown = wait_for_job(
            self._cluster,
            self.job,
            lambda job: any(checkpoint["attempt"] == attempt for checkpoint in job["checkpoints"]),
            f"to store a checkpoint of attempt {attempt}",
        )
        self.wait_past(step_of(checkpoint_names(shown)[-1]))
        return shown

    def end_soon_after_checkpoint(self, shown):
        self.end_at(step_of(checkpoint_names(shown)[-1]) + 15)

    def assert_ends_as_if_undisturbed(self, job):
        cluster = self._cluster
        shown = cluster.wait(job)
        cluster.cli("get", job, "--to", "disturbed")
        for rank in start_ranks(cluster, *self._recipe, "--max-steps", self.last_step):
            rank.finish(timeout=TRAINING_DEADLINE_S)
        models = (cluster.folder / out / "model.safetensors" for out in ("disturbed", "alone"))
        assert filecmp.cmp(*models, shallow=False)
        return shown


def resumed_steps(cluster, shown):
    """The steps that attempts began after, by their own word, which must be the scheduler's."""
    steps = []
    for attempt in shown["attempts"]:
        if attempt["resumed_from"]:
            steps.append(step_of(attempt["resumed_from"]["name"]))
            log = cluster.logs(shown["id"], "--attempt", attempt["number"], "--rank", 0)
            assert f"Resumed after step {steps[-1]}." in log.decode()
    return steps


def test_training_killed_five_times_ends_with_the_same_bytes(site, tmp_path):
    site.start_scheduler()
    nodes = {name: site.add_node(name) for name in "ab"}
    training = Training(site, tmp_path, CNN, "--retries", 2)
    job = training.job

    def kill_node_of(rank, shown):
        node = nodes[shown["attempts"][-1]["tasks"][rank]["node"]]
        node.die()
        node.start()

    training.wait_for_work_to_lose(attempt=1)
    training.rank(1).kill()

    kill_node_of(0, training.wait_for_work_to_lose(attempt=2))

    training.wait_for_work_to_lose(attempt=3)
    site.scheduler().kill()
    training.wait_past(training.step())
    site.start_scheduler()

    training.wait_past(training.step())
    training.rank(0).kill()

    shown = training.wait_for_work_to_lose(attempt=4)
    site.cli("hold", job)  # Until the last attempt knows where to end.
    kill_node_of(1, shown)
    training.end_soon_after_checkpoint(wait_for_reason(site, job, "HELD"))
    site.cli("release", job)

    shown = training.assert_ends_as_if_undisturbed(job)
    assert endings(shown) == ["SIGNALLED", "NODE_LOST", "SIGNALLED", "NODE_LOST", "COMPLETED"]
    first, second, third, fourth = resumed_steps(site, shown)
    assert 0 < first < second < third < fourth
    steps = [point["step"] for point in site.json("metrics", job)["loss"]]
    assert steps == sorted(set(steps))


@pytest.mark.parametrize(("rank", "nodes"), [(0, 1), (1, 2)], ids=["one node", "two nodes"])
def test_sigterm_to_one_rank_requeues_at_that_step_without_a_retry(cluster, tmp_path, rank, nodes):
    training = Training(cluster, tmp_path, MLP, "--nodes", nodes, "--retries", 0)
    job = training.job
    cluster.wait_for_log(job, b"epoch 2/")
    cluster.cli("hold", job)

    os.kill(training.rank(rank).pid, signal.SIGTERM)

    training.end_soon_after_checkpoint(wait_for_reason(cluster, job, "HELD"))
    cluster.cli("release", job)
    shown = training.assert_ends_as_if_undisturbed(job)
    assert endings(shown) == ["ASKED_TO_RESUME", "COMPLETED"]
    [step] = resumed_steps(cluster, shown)
    assert step >= 2 * MLP_STEPS_PER_EPOCH
    log = cluster.logs(job, "--attempt", 1).decode()
    assert f"Stopped by SIGTERM after step {step}." in log
    assert cluster.logs(job, "--attempt", 1, "--rank", 1) == b""


def test_urgent_job_preempts_training_which_resumes_and_repeats_no_step(cluster, tmp_path, gate):
    training = Training(cluster, tmp_path, MLP, "--retries", 0)
    job = training.job
    cluster.wait_for_log(job, b"epoch 2/")

    urgent = cluster.submit("--gpus", 4, "--ddp", "--priority", 1, *shell(gate.shell))

    cluster.wait_until_running(urgent)
    training.end_soon_after_checkpoint(wait_for_reason(cluster, job, "WAITING_FOR_RESOURCES"))
    gate.open()
    shown = training.assert_ends_as_if_undisturbed(job)
    assert endings(shown) == ["PREEMPTED", "COMPLETED"]
    [step] = resumed_steps(cluster, shown)
    assert f"Stopped by SIGTERM after step {step}." in cluster.logs(job, "--attempt", 1).decode()


def test_cancelled_training_is_resumed_by_the_line_that_why_offers(cluster, tmp_path):
    training = Training(cluster, tmp_path, MLP)
    cluster.wait_for_log(training.job, b"epoch 2/")
    cluster.cli("cancel", training.job)
    training.end_soon_after_checkpoint(cluster.wait(training.job, status=143))

    line, printed = paste_remedy(cluster, training.job)

    assert line == ["muster", "rerun", str(training.job), "--resume"]
    [step] = resumed_steps(cluster, training.assert_ends_as_if_undisturbed(int(printed)))
    assert f"Stopped by SIGTERM after step {step}." in cluster.logs(training.job).decode()


def test_sigterm_to_one_rank_ends_all_with_status_75_under_any_launcher(client, folder):
    ranks = start_ranks(client, *MLP, nodes="aab", env={"MUSTER_CHECKPOINT_DIR": "saved"})
    ranks[0].wait_for_output(b"epoch 1/")

    ranks[2].popen.terminate()

    results = [rank.finish(75) for rank in ranks]
    step = re.search(r"Stopped by SIGTERM after step (\d+)", results[0].out)[1]
    assert (folder / f"saved/step-{step}.safetensors").is_file()


@pytest.mark.parametrize("nodes", ["aa", "ab"], ids=["shared memory", "tcp"])
@pytest.mark.parametrize("dead", [0, 1])
def test_dead_peer_ends_the_survivor_with_an_error(client, nodes, dead):
    ranks = start_ranks(client, *MLP, nodes=nodes)
    ranks[0].wait_for_output(b"epoch 1/")

    ranks[dead].popen.kill()

    assert_mentions(ranks[1 - dead].finish(1).err, f"lost the connection to rank {dead}")


def test_checkpoint_that_does_not_fit_is_refused_with_the_way_out(client, folder):
    def train(status, *options, **env):
        [rank] = start_ranks(client, *options, "--max-steps", 1, nodes="a", env=env)
        return rank.finish(status)

    train(0, *MLP, MUSTER_CHECKPOINT_DIR="saved")
    whole = (folder / "saved/step-1.safetensors").read_bytes()
    (folder / "alone/model.safetensors").rename(folder / "weights-only")
    (folder / "whole").write_bytes(whole)
    (folder / "cut").write_bytes(whole[:-1])
    (folder / "empty").touch()

    for name, recipe in [("whole", CNN), ("cut", MLP), ("empty", MLP), ("weights-only", MLP)]:
        refused = train(2, *recipe, MUSTER_RESUME_FROM=name)
        assert_mentions(refused.err, f"checkpoint {name}", "damaged", "--model", "--resume")
    absent = train(2, *MLP, MUSTER_RESUME_FROM="absent")
    assert_mentions(absent.err, "absent", "MUSTER_RESUME_FROM", "no such file")
    assert not (folder / "alone/model.safetensors").exists()
    train(0, *MLP, MUSTER_RESUME_FROM="whole")
    assert filecmp.cmp(folder / "alone/model.safetensors", folder / "weights-only", shallow=False)


def test_resumed_run_takes_the_batch_and_rate_that_more_gpus_had_given_it(client, folder):
    def run(out, *options, **env):
        recipe = ("--model", "mlp", "--max-steps", 8, *options)
        return train(client, MNIST, *recipe, out=out, env=env)

    as_on_four_gpus = ("--batch", 4 * 64, "--lr", 2 * 0.05)
    run("first", *as_on_four_gpus, "--max-steps", 4, MUSTER_CHECKPOINT_DIR=str(folder))

    resumed = run("resumed", MUSTER_RESUME_FROM=str(folder / "step-4.safetensors"))

    assert_mentions(resumed.log, "--batch 256", "--lr 0.1", "Resumed after step 4")
    assert resumed.model_bytes == run("unbroken", *as_on_four_gpus).model_bytes


def test_trainer_in_a_job_deletes_the_checkpoints_of_earlier_attempts(cluster):
    script = f"""
        cd "$MUSTER_CHECKPOINT_DIR"; touch step-1.safetensors step-2.safetensors
        muster-train --data {MNIST} --out "$TMPDIR" --model mlp --device cpu --max-steps 400 >&2
        ls step-1.safetensors
    """
    job = cluster.complete(*shell(script), status=2)

    assert checkpoint_names(cluster.show(job))
    assert_mentions(cluster.logs(job).decode(), "No such file")
