"""Folders of images as people have them, from the command to the report."""

import contextlib
import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import TRAINING_DEADLINE_S, assert_mentions, write_tree
from training import COLOURS, QUICK, photo, refusal, save, spawn_ranks, train, write_photos


def predictions_of(trained):
    with (trained.folder / "predictions.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_24_photos_become_a_model_with_no_option_but_the_folder(cluster, folder):
    write_photos(folder / "photos")
    write_tree(folder / "photos", {"notes.txt": "private", "red/a.heic": "", "red/.DS_Store": ""})

    result = cluster.cli("train", "--data", "photos", "--gpus", 2, "--env", "OMP_NUM_THREADS=1")

    assert_mentions(result.out, "Defaults: --model small --size 32", "--pretrained", "% input")
    assert_mentions(result.err, "1 .heic file")
    [job] = cluster.job_ids("--all", "--limit", 1)
    cluster.cli("get", job, "--to", "results")
    names = {"model.onnx", "model.safetensors", "predictions.csv", "report.json"}
    assert {path.name for path in (folder / "results").iterdir()} == names
    report = json.loads((folder / "results/report.json").read_text())
    assert (report["accuracy"], report["training_images"]) == (1, 18)
    assert (report["split"], report["split_chose_epoch"]) == ("held-out", False)
    assert sum(report["time_shares"].values()) == pytest.approx(1)
    assert min(report["time_shares"].values()) > 0
    listing = cluster.cli("rerun", job, "--gpus", 1, "-f", "--", "find", "data/", "-type", "f").out
    assert len(listing.split()) == 24


def test_clutter_wrappers_and_links_change_nothing(client, folder):
    clean = write_photos(folder / "clean")
    untidy = shutil.copytree(clean, folder / "untidy/photos/photos")
    clutter = (".DS_Store", "red/Thumbs.db", "red/._0.png", "red/notes.txt", "docs/readme.md")
    write_tree(untidy, dict.fromkeys(clutter, "no image"))
    write_tree(folder / "untidy", {"__MACOSX/photos/red/0.png": "fork", ".git/x/1.png": ""})
    shutil.copytree(clean / "red", untidy / "blue/.ipynb_checkpoints")
    shutil.copy(clean / "red/0.png", untidy / "cover.png")
    shutil.rmtree(untidy / "green")
    (untidy / "green").symlink_to(clean / "green")
    (untidy / "red/loop").symlink_to("..")
    os.mkfifo(untidy / "red/pipe.png")

    trained = train(client, "untidy", *QUICK, out="second")

    assert trained.model_bytes == train(client, "clean", *QUICK).model_bytes
    assert trained.report["skipped"] == []
    assert_mentions(trained.log, "1 image outside", "cover.png", "no classes: docs")


def test_classes_of_any_name_stay_text_and_nested_folders_belong_to_them(client, folder):
    names = ["=SUM(A1)", 'Blue "Jay", adult', "train", "\x1b[31mred", "猫", os.fsdecode(b"caf\xe9")]
    for name in names:
        for number in range(4):
            save(
                photo("red", f"{name!r}{number}"),
                folder / "data" / name / f"day {number % 2}/x/{number}.png",
            )

    trained = train(client, "data", *QUICK)

    shown = sorted(os.fsencode(name).decode(errors="replace") for name in names)
    assert [each["name"] for each in trained.report["classes"]] == shown
    assert "\x1b" not in trained.log
    in_csv = {row["class"] for row in predictions_of(trained)}
    assert in_csv == {name.replace("=", "'=") for name in shown}


def test_seeded_split_keeps_each_classes_share(client, folder):
    for name, count in {"blue": 50, "green": 10, "red": 2, "lone": 1}.items():
        write_photos(folder / "data", count, {name: "grey"})

    def held_out(seed):
        trained = train(client, "data", *QUICK, "--seed", seed)
        assert [each["support"] for each in trained.report["classes"]] == [10, 2, 0, 1]
        assert trained.report["training_images"] == 50
        assert_mentions(trained.log, "without a held-out image: lone")
        return {row["image"] for row in predictions_of(trained)}

    assert held_out(1) == held_out(1) != held_out(2)


@pytest.mark.parametrize(
    ("splits", "scored", "trained_on", "support"),
    [
        ({"train": 10, "val": 3}, "val", 30, 3),
        ({"Train": 10, "Validation": 3, "TEST": 2}, "test", 30, 2),
        ({"train": 10, "test": 2}, "test", 27, 2),
        ({"seg_train/seg_train": 10, "seg_test/seg_test": 2}, "test", 27, 2),
        ({"training_set": 10, "eval": 3}, "val", 30, 3),
        ({"train": 10}, "held-out", 24, 2),
        ({"all": 1}, "train", 3, 1),
    ],
)
def test_report_says_which_split_it_scored(client, folder, splits, scored, trained_on, support):
    for split, each in splits.items():
        write_photos(folder / "data" / split, each)

    report = train(client, "data", *QUICK).report

    assert (report["split"], report["split_chose_epoch"]) == (scored, False)
    assert report["training_images"] == trained_on
    assert [(each["name"], each["support"]) for each in report["classes"]] == [
        (name, support) for name in COLOURS
    ]


@pytest.mark.parametrize("place", ["test", "test/test", "test/unknown"])
def test_unlabelled_test_images_are_passed_over(client, folder, place):
    write_photos(folder / "data/train")
    save(photo("red", 0), folder / "data" / place / "1.png")

    trained = train(client, "data", *QUICK)

    assert (trained.report["split"], len(trained.report["classes"])) == ("held-out", 3)
    assert_mentions(trained.log, f"{place}/1.png")


def test_mislabelled_images_are_the_worst_mistakes_and_the_most_confused(client, folder):
    write_photos(folder / "data/train", 20)
    write_photos(folder / "data/val", 5)
    for number, (colour, name) in enumerate([("red", "blue"), ("red", "blue"), ("blue", "green")]):
        save(photo(COLOURS[colour], number), folder / f"data/val/{name}/wrong-{number}.png")

    report = train(client, "data", *QUICK, "--epochs", 10).report

    assert report["most_confused"] == [
        {"class": "blue", "predicted": "red", "count": 2},
        {"class": "green", "predicted": "blue", "count": 1},
    ]
    assert {each["image"] for each in report["worst_mistakes"]} == {
        "val/blue/wrong-0.png",
        "val/blue/wrong-1.png",
        "val/green/wrong-2.png",
    }


def test_workers_and_cache_do_not_change_the_model_but_augmentation_does(client, folder):
    write_photos(folder / "data")

    def model(*options):
        return train(client, "data", *QUICK, "--batch", 4, *options).model_bytes

    usual = model()
    assert usual == model("--workers", 0, "--cache", 0) == model("--workers", 5, "--cache", "4K")
    assert len({usual, model("--no-flip"), model("--no-augment")}) == 3


@pytest.mark.parametrize("memory", ["1073741824", "4096"], ids=["in memory", "on disk"])
def test_ranks_of_a_node_read_each_photo_in_one_epoch_alone(client, folder, memory):
    data = write_photos(folder / "data", each=20)
    command = ("muster-train", "--data", data, "--out", "out", "--device", "cpu", *QUICK)
    options = ("--epochs", 10**6, "--workers", 0)
    env = {"MUSTER_MEMORY": memory, "MUSTER_CHECKPOINT_DIR": str(folder)}
    ranks = spawn_ranks(client, (*command, *options), "aa", env)
    ranks[0].wait_for_output(b"epoch 2/")

    def stores(rank):
        links = Path(f"/proc/{rank.popen.pid}/fd").iterdir()
        named = {}
        for link in links:
            with contextlib.suppress(FileNotFoundError):
                if "muster-photos" in (name := str(link.readlink())):
                    named[link.stat().st_ino] = "memfd" in name
        return named

    assert stores(ranks[0]) == stores(ranks[1])
    assert list(stores(ranks[0]).values()) == [memory != "4096"] * 2
    shutil.rmtree(data)
    epoch = ranks[0].stdout.count(b"\nepoch")
    ranks[0].wait_for_output(b"epoch %d/" % (epoch + 5))
    assert b"skipped" not in ranks[0].stdout


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (["notes.txt"], ["no JPEG", "cats/1.jpg"]),
        (["a/1.heic", "b/2.HEIC"], ["2 .heic files", "convert"]),
        (["1.png", "2.png"], ["no class's folder", "1.png"]),
        (["cats/1.png"], ["only the class cats"]),
        (["train/a/1.png", "train/b/1.png", "test1/1.png"], ["data/train", "val or test"]),
        (
            ["train/cat/1.png", "train/dog/1.png", "val/Cat/1.png"],
            ["val/Cat", "cat, dog", "same name"],
        ),
        (["a/1.png", "b/" + "deep/" * 40 + "1.png"], ["limit of 32"]),
        ([f"{number}/1.png" for number in range(5001)], ["5001 classes", "5000"]),
    ],
    ids=lambda value: value[0],
)
def test_folder_that_is_no_data_set_is_refused_without_a_cluster(client, folder, files, words):
    write_tree(folder / "data", dict.fromkeys(files, ""))
    assert_mentions(client.cli("train", "--data", "data", status=2).err, *words)


def test_folder_of_which_nothing_can_be_read_is_refused_with_an_example(client, folder):
    write_tree(folder / "data", {"cats/1.jpg": "<html>", "dogs/1.jpg": "<html>"})
    assert_mentions(refusal(client, "data"), "2 files failed", "cats/1.jpg", "not JPEG")


def test_auto_sweeps_the_model_and_the_rate_and_gives_the_best(cluster, folder):
    write_photos(folder / "photos")
    options = ("--size", 8, "--epochs", 2, "--env", "OMP_NUM_THREADS=1")

    command = ("train", "--data", "photos", "--auto", "--budget", "10m", *options)
    result = cluster.cli(*command, timeout=TRAINING_DEADLINE_S)

    assert_mentions(result.err, "6 trials", "4 at a time")
    sweep = re.search(r"muster get (\d+)", result.err)[1]
    trials = cluster.json("compare", sweep)
    tried = {(trial["params"]["model"], trial["params"]["lr"]) for trial in trials}
    assert tried == {(model, lr) for model in ("small", "resnet18") for lr in (0.015, 0.05, 0.15)}
    cluster.cli("get", sweep, "--to", "best")
    report = json.loads((folder / "best/report.json").read_text())
    [best] = [trial["metrics"] for trial in trials if trial["is_best"]]
    assert best["kept_accuracy"] == max(trial["metrics"]["kept_accuracy"] for trial in trials)
    assert report["accuracy"] == best["test_accuracy"]
    assert sum(each["support"] for each in report["classes"]) == 3  # The other 3 chose it.
    assert (folder / "best/model.onnx").exists()
    for line, cause in [
        (("--budget", "3s"), "too short"),
        (("--model", "cnn", "--lr", 1), "leave"),
    ]:
        refused = cluster.cli("train", "--data", "photos", "--auto", *line, status=2)
        assert_mentions(refused.err, cause)


def test_folder_that_vanishes_ends_the_run(client, folder):
    write_photos(folder / "data")
    options = ("--data", "data", "--out", "out", *QUICK, "--epochs", 10**6, "--cache", 0)
    run = client.spawn("muster-train", *options, "--device", "cpu", env={"OMP_NUM_THREADS": "1"})
    run.wait_for_output(b"epoch 2/")

    (folder / "data").rename(folder / "elsewhere")

    assert_mentions(run.finish(1).err, "images in data", "mount")
