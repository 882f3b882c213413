"""What scripts log with TensorBoard, Lightning and W&B, mostly with the real writers."""

import json
import math
import textwrap

import pytest

from faults import wait_for_attempt
from harness import assert_mentions, eventually, report, shell, write_tree

# TensorBoard's own reader. Of a step that a resumed run repeats, the later value counts.
READ_WITH_TENSORBOARD = """
import json, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events = EventAccumulator(sys.argv[1], size_guidance={"scalars": 0}).Reload()
tags = events.Tags()["scalars"]
print(json.dumps({t: [(e.step, e.value) for e in events.Scalars(t)] for t in tags}))
"""
# It starts far sooner than PyTorch's, which is built on it.
WRITER = """
import os, time
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.event_file_writer import EventFileWriter
def log(writer, step, **values):
    event = Event(step=step)
    for tag, value in values.items():
        event.summary.value.add(tag=tag, simple_value=value)
    writer.add_event(event)
    writer.flush()
"""


@pytest.fixture
def program(clients, folder):
    def end_of_line(*texts):
        (folder / "train.py").write_text("".join(map(textwrap.dedent, texts)))
        return ["--env", "HF_HUB_OFFLINE=1", "--", clients / "python", "train.py"]

    return end_of_line


@pytest.fixture
def tensorboards_curves(clients, tmp_path):
    def read(user, job, pattern):
        user.cli("get", job, "--to", tmp_path / "got")
        [folder] = (tmp_path / "got").glob(pattern)
        ran = user.spawn(clients / "python", "-c", READ_WITH_TENSORBOARD, folder).finish()
        return {tag: list(map(tuple, points)) for tag, points in json.loads(ran.out).items()}

    return read


def test_pytorchs_writer_gives_tensorboards_own_curves_across_a_resume(
    cluster, program, gate, tensorboards_curves
):
    script = f"""
        import os, time, torch
        from torch.utils.tensorboard import SummaryWriter
        start = 30 if os.path.exists("last.pt") else 0
        writer = SummaryWriter("runs/a", purge_step=start or None)
        for step in range(start, 50 if start == 0 else 80):
            writer.add_scalar("train/loss", 1 / (step + 1) + start, step)
            writer.add_histogram("weights", torch.randn(9), step)
        writer.add_image("sample", torch.rand(3, 800, 800), 0)
        writer.add_scalar("score", 0.25, start)
        writer.flush()
        torch.save(0, "last.pt")
        if start == 0:
            {gate.python}
        writer.close()
    """
    job = cluster.submit(*program(script))
    eventually(lambda: "score" in cluster.curves(job), "the curves, while it runs")
    eventually(lambda: "last.pt" in cluster.cli("ls", job, status=None).out, "a save")

    cluster.cli("hold", job, "--now")
    eventually(lambda: cluster.show(job)["state"] == "QUEUED", "the stop")
    cluster.cli("release", job)
    cluster.wait(job)

    curves = cluster.curves(job)
    assert curves == tensorboards_curves(cluster, job, "runs/a")
    assert [step for step, _ in curves["train/loss"]] == list(range(80))


def test_scalars_of_every_style_and_hyperparameters(cluster, program):
    script = """
        from torch.utils.tensorboard import SummaryWriter
        with SummaryWriter() as writer:
            writer.add_scalar("new", 0.5, 1, new_style=True)
            writer.add_scalar("exact", 0.1, 2, new_style=True, double_precision=True)
            writer.add_scalar("diverged", float("nan"), 3)
            writer.add_scalars("loss", {"train": 1, "val": 2}, 4)
            writer.add_hparams({"lr": 0.01, "layers": 3, "act": "relu", "bias": True}, {"best": 9})
    """
    job = cluster.complete(*program(script))

    assert cluster.curves(job) == {
        "new": [(1, 0.5)],
        "exact": [(2, 0.1)],
        "diverged": [(3, "NaN")],
        "loss/train": [(4, 1)],
        "loss/val": [(4, 2)],
        "best": [(0, 9)],
    }
    assert cluster.params(job) == {"lr": 0.01, "layers": 3, "act": "relu", "bias": True}


def test_hugging_faces_trainer(cluster, program, tensorboards_curves):
    script = """
        import torch, transformers
        config = transformers.GPT2Config(
            vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1)
        texts = [{"input_ids": row, "labels": row} for row in torch.randint(16, (32, 8))]
        arguments = transformers.TrainingArguments(
            "out", max_steps=6, learning_rate=0.01, logging_steps=2, report_to="tensorboard")
        model = transformers.GPT2LMHeadModel(config)
        transformers.Trainer(model, arguments, train_dataset=texts).train()
    """
    job = cluster.complete(*program(script))

    curves = cluster.curves(job)
    assert curves == tensorboards_curves(cluster, job, "out/runs/*")
    assert [step for step, _ in curves["train/loss"]] == [2, 4, 6]
    assert cluster.params(job)["learning_rate"] == 0.01


@pytest.mark.parametrize("loggers", ["CSVLogger('.')", "[CSVLogger('c'), TensorBoardLogger('t')]"])
def test_lightnings_loggers_give_each_point_once(cluster, program, loggers):
    script = f"""
        import lightning, torch
        from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger
        class Line(lightning.LightningModule):
            def __init__(self, lr, shape):
                super().__init__()
                self.save_hyperparameters()
                self.slope = torch.nn.Parameter(torch.zeros(()))
            def training_step(self, x):
                self.log("loss", float(self.global_step))
                return (self.slope * x).sum()
            def validation_step(self, x):
                self.log("error", 0.5)
            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), lr=self.hparams.lr)
        data = torch.utils.data.DataLoader(torch.ones(2))
        trainer = lightning.Trainer(max_epochs=3, logger={loggers}, log_every_n_steps=1)
        trainer.fit(Line(0.1, {{"depth": 2}}), data, data)
    """
    job = cluster.complete(*program(script))

    curves = cluster.curves(job)
    assert curves["loss"] == [(step, step) for step in range(6)]
    assert curves["error"] == [(1, 0.5), (3, 0.5), (5, 0.5)]
    assert {"lr": 0.1, "shape.depth": 2}.items() <= cluster.params(job).items()


def test_a_half_written_record_waits_for_its_rest(cluster, program, gate):
    script = f"""
        writer = EventFileWriter(os.environ["TMPDIR"] + "/whole")
        for step in range(3):
            log(writer, step, loss=step)
        [whole] = os.scandir(os.environ["TMPDIR"] + "/whole")
        data = open(whole, "rb").read()
        with open(whole.name, "wb", buffering=0) as file:
            file.write(data[:-7])
            {gate.python}
            file.write(data[-7:] + data[-40:-20])
    """
    job = cluster.submit(*program(WRITER, script))
    assert eventually(lambda: cluster.curves(job), "the whole records") == {
        "loss": [(0, 0), (1, 1)]
    }

    gate.open()

    cluster.wait(job)
    assert cluster.curves(job) == {"loss": [(0, 0), (1, 1), (2, 2)]}
    assert cluster.cli("metrics", job).err == ""


def test_a_new_agent_repeats_no_point(site, program, gate):
    site.start_scheduler()
    node = site.add_node("a")
    script = f"""
        writer = EventFileWriter("logs")
        with open("metrics.csv", "w", buffering=1) as rows:
            log(writer, 0, loss=5)
            rows.write("score,step\\n1,0\\n")
            {gate.python}
            log(writer, 1, loss=4)
            rows.write("2,1\\n")
    """
    job = site.submit(*program(WRITER, script))
    wait_for_attempt(site, job, 1)
    eventually(lambda: len(site.curves(job)) == 2, "the first points")

    node.kill_agent()
    gate.open()
    node.start()

    site.wait(job)
    assert site.curves(job) == {"loss": [(0, 5), (1, 4)], "score": [(0, 1), (1, 2)]}


def test_ranks_and_folders_keep_their_curves_apart(cluster, program, gate):
    script = f"""
        rank = int(os.environ["RANK"])
        log(EventFileWriter("runs"), 1, loss=rank)
        for name in ["fold-1", "fold-2", "keras/train", "keras/validation"] * (rank == 0):
            log(EventFileWriter(name), 1, score=len(name))
        {gate.python}
    """
    job = cluster.submit("--procs-per-node", 2, *program(WRITER, script))
    eventually(lambda: len(cluster.curves(job)) == 7, "all curves")

    assert {name: value for name, [(_, value)] in cluster.curves(job).items()} == {
        "loss": 0.5,
        "loss/rank-0": 0,
        "loss/rank-1": 1,
        "score": 6,
        "fold-2/score": 6,
        "train/score": 11,
        "validation/score": 16,
    }


def test_a_job_in_place_takes_only_its_own_files(cluster, program, gate):
    script = f"""
        log(EventFileWriter("runs"), 0, loss=float(os.environ["MUSTER_JOB_ID"]))
        {gate.python}
    """
    jobs = [cluster.submit("--in-place", *program(WRITER, script)) for _ in range(2)]
    for job in jobs:
        eventually(lambda job=job: cluster.curves(job), "its curve")

    gate.open()

    cluster.cli("wait", *jobs)
    assert [cluster.curves(job) for job in jobs] == [{"loss": [(0, job)]} for job in jobs]


def test_a_sweep_ranks_and_stops_its_trials_by_their_event_files(cluster, folder, program):
    script = """
        writer = EventFileWriter("runs")
        quality = float(os.environ["MUSTER_PARAM_Q"])
        for step in range(1, 5):
            log(writer, step, loss=quality)
            time.sleep(600 if quality > 1 and step == 2 else 0)
    """
    *_, python, file = program(WRITER, script)
    sweep = {
        "command": [str(python), file],
        "parameters": {"q": [1, 5]},
        "minimize": "loss",
        "max_concurrent": 1,
        "early_stopping": {"min_steps": 1, "factor": 2, "max_steps": 4},
    }
    (folder / "sweep.yaml").write_text(json.dumps(sweep))

    shown = cluster.wait(int(cluster.cli("sweep", "sweep.yaml").out))

    assert (shown["elements"]["stopped_early"], shown["elements"]["best_value"]) == (1, 1)


def test_a_csv_log_that_gains_a_column_is_not_counted_twice(cluster, gate):
    first = r"printf 'loss,step\r\n3,0\r\n2,1\r\n1.' > metrics.csv"
    second = r"printf 'acc,loss,step\r\n,3,0\r\n,2,1\r\nnan,1.5,2\r\nword,,3\r\n' > metrics.csv"
    job = cluster.submit(*shell(f"{first}; {gate.shell}; {second}"))
    assert eventually(lambda: cluster.curves(job), "whole rows") == {"loss": [(0, 3), (1, 2)]}

    gate.open()

    cluster.wait(job)
    assert cluster.curves(job) == {"loss": [(0, 3), (1, 2), (2, 1.5)], "acc": [(2, "NaN")]}


def test_logs_of_the_snapshot_and_of_what_the_job_reports_itself_are_left_out(cluster, folder):
    write_tree(folder, {"old/metrics.csv": "old,step\n1,0\n", "old/hparams.yaml": "old: 1\n"})
    rows = r"printf 'loss,lr,step\n9,0.5,0\n' > metrics.csv"

    job = cluster.complete(*shell(f"{rows}; {report(step=0, metrics={'loss': math.e})}"))

    assert cluster.curves(job) == {"loss": [(0, math.e)], "lr": [(0, 0.5)]}
    assert cluster.params(job) == {}


def test_the_link_of_a_wandb_run_is_on_its_job(cluster):
    url = "https://wandb.example/lab/birds/runs/x7k2"
    lines = [
        "wandb: View project at https://wandb.example/lab/birds",
        f"\033[34m\033[1mwandb\033[0m: 🚀 View run at \033[34m\033[4m{url}?apiKey=k\033[0m",
    ]

    job = cluster.complete("--", "printf", r"%s\n", *lines)

    assert cluster.show(job)["wandb_url"] == url
    assert_mentions(cluster.cli("show", job).out, url)
