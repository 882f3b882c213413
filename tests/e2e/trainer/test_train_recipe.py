"""Early stopping, the best model, budgets, and resuming on another number of ranks."""

import json
import math
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import REPOSITORY, SANITIZED, assert_mentions
from training import (
    COLOURS,
    MNIST,
    QUICK,
    largest_difference,
    refusal,
    spawn_ranks,
    train,
    write_photos,
)


@pytest.fixture
def misleading(folder):
    """Its val split has the labels of two classes swapped, so training makes it worse."""
    write_photos(folder / "data/train")
    write_photos(folder / "data/val", 4, COLOURS | {"red": COLOURS["blue"], "blue": COLOURS["red"]})
    return "data"


def resumed(client, data, *options, steps, nodes):
    """Trains in two parts, on the first `nodes` and then on the second."""
    env = {"MUSTER_CHECKPOINT_DIR": "saved"}
    train(client, data, *options, "--max-steps", steps, nodes=nodes[0], env=env, out="part")
    env["MUSTER_RESUME_FROM"] = f"saved/step-{steps}.safetensors"
    return train(client, data, *options, nodes=nodes[1], env=env, out="resumed")


def test_best_epoch_is_kept_and_patience_ends_the_run(client, folder, misleading):
    options = (*QUICK, "--epochs", 50, "--batch", 8)

    trained = train(client, misleading, *options, "--patience", 4, env={"MUSTER_EVENTS": "events"})

    events = [json.loads(line) for line in (folder / "events").read_text().splitlines()]
    scores = [e["metrics"] for e in events if "val_loss" in e.get("metrics", {})]
    best = max(scores, key=lambda each: (each["accuracy"], -each["val_loss"]))
    report = trained.report
    assert report["epoch_kept"] == scores.index(best) + 1 == len(scores) - 4
    assert {"kept_accuracy": best["accuracy"]} in [event.get("metrics") for event in events]
    assert (report["steps"], report["split_chose_epoch"]) == (3 * len(scores), False)
    assert report["last_epoch_accuracy"] == scores[-1]["accuracy"]
    assert_mentions(trained.log, "stopped early")
    until_best = ("--keep-best", "--max-steps", 3 * report["epoch_kept"])
    assert (
        trained.model_bytes == train(client, misleading, *options, *until_best, out="b").model_bytes
    )


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_resumed_run_on_photos_ends_with_the_same_bytes(client, misleading, precision):
    options = ("--model", "small", "--size", 16, "--epochs", 6, "--batch", 7, "--patience", 4)
    options += ("--optimizer", "adamw", "--clip", 1, "--accumulate", 2, "--precision", precision)

    again = resumed(client, misleading, *options, steps=9, nodes=("aa", "ab"))

    undisturbed = train(client, misleading, *options, nodes="aa")
    assert again.model_bytes == undisturbed.model_bytes
    for key in ("steps", "epoch_kept", "last_epoch_accuracy", "worst_mistakes", "dtype"):
        assert again.report[key] == undisturbed.report[key]


@pytest.mark.parametrize("nodes", [("aa", "aab"), ("aaaa", "a")], ids="-".join)
def test_resuming_on_other_ranks_skips_and_repeats_no_sample(client, folder, nodes):
    # Each sample moves the weights far more than rounding does, by its own random crop.
    write_photos(folder / "data", 20)
    options = (*QUICK, "--epochs", 3, "--batch", 10)

    again = resumed(client, "data", *options, steps=7, nodes=nodes)

    undisturbed = train(client, "data", *options)
    assert again.report["epoch_kept"] == undisturbed.report["epoch_kept"] == 3
    assert largest_difference(again.weights, undisturbed.weights) <= 1e-6
    (folder / "data/red/0.png").write_bytes((folder / "data/red/1.png").read_bytes())
    (folder / "data/red/2.png").write_bytes((folder / "data/red/3.png").read_bytes())
    assert largest_difference(again.weights, train(client, "data", *options).weights) > 1e-5


def test_resuming_with_another_batch_or_split_is_refused(client, misleading):
    train(client, misleading, *QUICK, "--max-steps", 1, env={"MUSTER_CHECKPOINT_DIR": "saved"})
    env = {"MUSTER_RESUME_FROM": "saved/step-1.safetensors"}
    for change in ("--batch 5", "--seed 1"):
        said = refusal(client, misleading, *QUICK, *change.split(), env=env)
        assert_mentions(said, "--batch 24, --seed 0 and 24 training images", change)


def test_rank_with_one_image_or_none_leaves_the_batch_norms_sound(client, folder):
    options = ("--model", "resnet18", "--size", 32, "--batch", 2, "--max-steps", 2)
    weights = train(client, write_photos(folder / "data"), *options, nodes="aaa").weights
    assert all(0 < value.min() < 10 for name, value in weights.items() if "running_var" in name)


def test_bfloat16_rounds_the_steps_but_not_the_weights(client):
    options = ("--model", "cnn", "--no-dropout", "--max-steps", 3, "--warmup", 0)
    exact = train(client, MNIST, *options).weights
    rounded = train(client, MNIST, *options, "--precision", "bfloat16").weights
    assert 1e-6 < largest_difference(exact, rounded) < 1e-2
    assert rounded["fc1.weight"].dtype == "float32"


def test_bfloat16_is_sound_where_an_image_shrinks_to_one_pixel(client, folder):
    options = (write_photos(folder / "data"), "--model", "resnet18", "--size", 8, "--max-steps", 1)
    # Fresh memory then holds huge numbers, so that none is read unwritten unnoticed.
    env = {"MALLOC_PERTURB_": "1"}
    exact = train(client, *options, "--precision", "float32", env=env).weights
    rounded = train(client, *options, "--precision", "bfloat16", env=env).weights
    name = "layer4.0.conv1.weight"
    assert abs(exact[name] - rounded[name]).max() < 1e-2


def test_budget_shortens_the_schedule_of_all_ranks_also_after_a_resume(client, folder):
    options = ("--model", "mlp", "--epochs", 1_000_000, "--budget", "2s", "--warmup", 0)
    env = {"MUSTER_CHECKPOINT_DIR": "saved"}

    trained = train(client, MNIST, *options, nodes="aa", env=env)

    steps = trained.report["steps"]
    assert_mentions(trained.log, f"budget allowed {steps} steps")
    env = {"MUSTER_RESUME_FROM": f"saved/step-{steps}.safetensors", "MUSTER_EVENTS": "events"}
    train(client, MNIST, *options, env=env)
    first = json.loads((folder / "events").read_text().splitlines()[1])["metrics"]
    assert first["lr"] == pytest.approx(0.05 * (1 + math.cos(math.pi * steps / (steps + 2))) / 2)


@pytest.mark.skipif(SANITIZED, reason="the example's compiler cannot link sanitized libraries")
def test_example_builds_outside_the_tree_and_trains_on_two_ranks(client, folder):
    build = Path(shutil.which("muster-train")).parents[1]
    shutil.copytree(REPOSITORY / "examples/library", folder / "example")
    for command in (
        ("--install", build, "--component", "trainer", "--prefix", "installed"),
        ("-S", "example", "-B", "built", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={folder}/installed"),
        ("--build", "built"),
    ):
        subprocess.run(["cmake", *command], cwd=folder, check=True)
    assert str(REPOSITORY) not in (folder / "built/build.ninja").read_text()

    env = {"MUSTER_FAKE_GPUS": "1"}
    for rank in spawn_ranks(client, [folder / "built/spirals"], "aa", env):
        rank.finish()

    report = json.loads((folder / "outputs/report.json").read_text())
    assert (report["ranks"], report["model"]) == (2, "custom")
    assert report["accuracy"] > 0.95
