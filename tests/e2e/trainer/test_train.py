"""Training: its numbers against PyTorch's, and its results as a job."""

import gzip
import json
import math

import numpy as np
import pytest
from safetensors.numpy import load_file

import training
from faults import built_aid
from harness import TRAINING_DEADLINE_S, assert_mentions, free_port, shell
from training import MNIST, largest_difference

TEN_STEPS = ("--max-steps", 10, "--no-dropout", "--no-shuffle", "--epochs", 1)
# It does not divide by 4, so the ranks' shares differ.
BATCH = 30


def read_idx(name, header_bytes):
    return np.frombuffer(gzip.decompress((MNIST / name).read_bytes())[header_bytes:], np.uint8)


def train(client, out, nodes, *options):
    trained = training.train(client, MNIST, *options, out=out, nodes=nodes)
    return trained.weights, trained.report


def ten_steps_in_pytorch(model, first_weights, adamw=False, clip=math.inf, warm_up=None):
    """The recipe of docs/trainer.md, written out in plain PyTorch."""
    import torch
    from torch.nn import functional

    torch.set_num_threads(1)
    weights = {name: torch.tensor(value) for name, value in first_weights.items()}
    images = torch.tensor(read_idx("train-images-idx3-ubyte.gz", 16)).view(-1, 1, 28, 28) / 255
    images = (images - images.mean()) / images.std(correction=0)
    labels = torch.tensor(read_idx("train-labels-idx1-ubyte.gz", 8)).long()

    def layer(kind, name, x):
        return kind(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def forward(x):
        if model == "mlp":
            x = layer(functional.linear, "fc1", x.flatten(1)).relu()
            return layer(functional.linear, "fc3", layer(functional.linear, "fc2", x).relu())
        x = layer(functional.conv2d, "conv2", layer(functional.conv2d, "conv1", x).relu()).relu()
        x = layer(functional.linear, "fc1", functional.max_pool2d(x, 2).flatten(1)).relu()
        return layer(functional.linear, "fc2", x)

    trained = [value.requires_grad_() for value in weights.values()]
    optimizer = torch.optim.SGD(trained, momentum=0.9, nesterov=True, weight_decay=1e-4)
    if adamw:
        optimizer = torch.optim.AdamW(trained, weight_decay=0.05)
    steps = math.ceil(len(labels) / BATCH)
    for step in range(10):
        rise = min(1, (step + 1) / (warm_up or steps // 20))
        optimizer.param_groups[0]["lr"] = 0.01 * rise * (1 + math.cos(math.pi * step / steps)) / 2
        batch = slice(step * BATCH, (step + 1) * BATCH)
        optimizer.zero_grad()
        functional.cross_entropy(forward(images[batch]), labels[batch]).backward()
        torch.nn.utils.clip_grad_norm_(trained, clip)
        optimizer.step()
    return {name: value.detach().numpy() for name, value in weights.items()}


@pytest.mark.parametrize("model", ["mlp", "cnn"])
def test_one_two_and_four_ranks_agree_with_each_other_and_with_pytorch(client, model):
    options = ("--model", model, "--batch", BATCH, "--lr", 0.01, *TEN_STEPS)
    first_weights, _ = train(client, "first", "a", *options, "--max-steps", 0)
    results = {"pytorch": ten_steps_in_pytorch(model, first_weights)}
    assert largest_difference(first_weights, results["pytorch"]) > 1e-3

    for nodes in ("a", "aa", "aabb"):
        weights, report = train(client, nodes, nodes, *options)
        assert report["weight_checksums"] == report["weight_checksums"][:1] * len(nodes)
        for name, other in results.items():
            difference = largest_difference(weights, other)
            print(f"{model}: {nodes} against {name}: {difference:.1e}")
            assert difference <= 1e-5, f"{nodes} against {name}"
        results[nodes] = weights


@pytest.mark.parametrize(
    ("options", "recipe", "tolerance"),
    [
        (("--accumulate", 4), {}, 1e-5),
        (("--clip", 0.3, "--warmup", 2), {"clip": 0.3, "warm_up": 2}, 1e-5),
        # AdamW turns the rounding of a gradient near 0 into a step of its own.
        (("--optimizer", "adamw", "--clip", 0.3), {"adamw": True, "clip": 0.3}, 2e-4),
    ],
    ids=["accumulation", "clipping", "adamw"],
)
def test_each_recipe_agrees_with_pytorch(client, options, recipe, tolerance):
    options = ("--model", "mlp", "--batch", BATCH, "--lr", 0.01, *TEN_STEPS, *options)
    first_weights, _ = train(client, "first", "a", *options, "--max-steps", 0)
    expected = ten_steps_in_pytorch("mlp", first_weights, **recipe)

    weights, _ = train(client, "out", "aa", *options)

    assert largest_difference(weights, expected) <= tolerance
    assert largest_difference(first_weights, expected) > 20 * tolerance


def test_threads_change_only_the_rounding(client):
    one, three = (
        training.train(client, MNIST, "--max-steps", 5, env={"OMP_NUM_THREADS": threads}).weights
        for threads in "13"
    )
    assert largest_difference(one, three) <= 1e-5


def test_the_seed_alone_decides_the_bytes_whatever_the_transport(client, folder):
    for out, nodes, seed in [("shared", "aa", 1), ("tcp", "ab", 1), ("other", "aa", 2)]:
        train(client, out, nodes, "--max-steps", 4, "--seed", seed)
    shared, tcp, other = (
        (folder / out / "model.safetensors").read_bytes() for out in ("shared", "tcp", "other")
    )
    assert shared == tcp
    assert shared != other


def test_every_image_counts_once_when_nothing_divides_evenly(client):
    # 1,000 held-out images over 3 ranks, and a batch that leaves one rank without an image.
    options = ("--model", "mlp", "--batch", 2, "--lr", 0.01, *TEN_STEPS)
    alone, _ = train(client, "alone", "a", *options)
    weights, report = train(client, "three", "aab", *options)
    assert largest_difference(weights, alone) <= 1e-5
    supports = np.bincount(read_idx("t10k-labels-idx1-ubyte.gz", 8)).tolist()
    assert [sum(row) for row in report["confusion"]] == supports


def test_train_runs_over_two_nodes_and_leaves_a_true_report(cluster, folder):
    options = ("--model", "mlp", "--epochs", 2, "--gpus", 2, "--nodes", 2)
    job = int(cluster.cli("train", "--data", MNIST, *options, "--detach").out)
    cluster.wait(job)
    assert_mentions(cluster.logs(job).decode(), "2 ranks", "TCP", "fake")
    cluster.cli("get", job, "--to", "results")

    report = json.loads((folder / "results/report.json").read_text())
    confusion = np.array(report["confusion"])
    hits, supports, predictions = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    assert report["accuracy"] == hits.sum() / 1000 > 0.9
    assert report["macro_f1"] == pytest.approx((2 * hits / (supports + predictions)).mean())
    assert report["images_per_second"] > 0
    assert report["classes"][7] == {
        "name": "7",
        "precision": hits[7] / predictions[7],
        "recall": hits[7] / supports[7],
        "f1": 2 * hits[7] / (supports[7] + predictions[7]),
        "support": supports[7],
    }
    assert cluster.json("metrics", job)["accuracy"][-1]["value"] == report["accuracy"]
    assert load_file(folder / "results/model.safetensors")["fc1.weight"].shape == (300, 784)


def test_train_takes_one_gpu_by_default_where_there_are_any(cluster):
    cluster.cli("train", "--data", MNIST, "--model", "mlp", "--max-steps", 1)
    assert cluster.json("jobs", "--all", "--limit", 1)[0]["spec"]["gpus"] == 1


def test_a_real_gpu_that_the_trainer_cannot_use_is_an_error(client, folder):
    env = {"MUSTER_GPUS": "GPU-1234", "CUDA_VISIBLE_DEVICES": ""}
    result = client.spawn("muster-train", "--data", MNIST, "--out", "out", env=env).finish(1)
    assert_mentions(result.err, "real GPU", "--device cpu")
    assert not (folder / "out").exists()


def test_a_loss_that_is_no_number_stops_the_job_with_advice_and_no_retry(cluster):
    result = cluster.cli("train", "--data", MNIST, "--model", "mlp", "--lr", 1e6, status=2)
    assert_mentions(result.out, "loss", "--lr, such as 0.01")
    assert len(cluster.json("jobs", "--all", "--limit", 1)[0]["attempts"]) == 1


def test_the_agent_offers_the_gpus_that_nvml_reports(start_cluster):
    stand_in = {"LD_LIBRARY_PATH": str(built_aid("nvml"))}
    cluster = start_cluster(env=stand_in | {"CUDA_VISIBLE_DEVICES": "1,2,3"})
    assert [gpu["index"] for gpu in cluster.nodes()["node-1"]["gpus"]] == [1, 3]
    script = 'echo "$CUDA_VISIBLE_DEVICES $MUSTER_GPUS ${MUSTER_FAKE_GPUS-real}"'
    seen = cluster.cli("run", "--gpus", 2, *shell(script)).out
    assert seen == "1,3 GPU-10000000-stand-in,GPU-30000000-stand-in real\n"


def test_the_gpu_checks_pass_on_the_cpu_backend(client):
    shared = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    ranks = [
        client.spawn(
            "muster-gpu-check", MNIST, "cpu", env=shared | {"RANK": rank, "OMP_NUM_THREADS": "1"}
        )
        for rank in "01"
    ]
    first, _ = (program.finish(timeout=TRAINING_DEADLINE_S) for program in ranks)
    assert_mentions(first.out, "ok      all-reduce", "identical weights", "ok      photos")
