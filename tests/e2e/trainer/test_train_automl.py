"""Azure ML's AutoML files for image classification, which become `muster train --auto`."""

import json

import pytest

from harness import assert_mentions, write_tree
from training import COLOURS, write_photos

JOB = """\
type: automl
task: image_classification
experiment_name: colours
compute: azureml:gpu-cluster
target_column_name: kind
training_data: {type: mltable, path: data/training}
validation_data: {type: mltable, path: data/validation}
limits: {timeout_minutes: 5}
training_parameters: {number_of_epochs: 2}
"""
TABLE = "paths:\n- file: ./rows.jsonl\ntransformations:\n- read_json_lines: {encoding: utf8}\n"
STORE = "azureml://subscriptions/0/datastores/blobs/paths/LocalUpload/9f"


def rows(numbers):
    return "".join(
        json.dumps({"image_url": f"{STORE}/photos/{name}/{number}.png", "kind": f"is {name}"})
        + "\n"
        for name in COLOURS
        for number in numbers
    )


@pytest.fixture
def project(folder):
    write_photos(folder / "data/photos")
    tables = {"training": rows(range(6)), "validation": rows(range(6, 8))}
    for name, text in tables.items():
        write_tree(folder / "data" / name, {"MLTable": TABLE, "rows.jsonl": text})
    return write_tree(folder, {"job.yml": JOB})


def test_the_job_is_a_search_over_the_tables_images_and_labels(cluster, project):
    sweep = cluster.complete("job.yml", "--gpus", 0, "--", "--model", "small")

    cluster.cli("get", sweep, "--to", "results")

    report = json.loads((project / "results/report.json").read_text())
    assert [each["name"] for each in report["classes"]] == sorted(f"is {name}" for name in COLOURS)
    scored = (project / "results/predictions.csv").read_text().splitlines()[1:]
    # The other half of them chooses the epoch and the trial.
    assert (report["split"], len(scored)) == ("val", len(COLOURS))
    shown = cluster.show(sweep)
    assert (shown["name"], shown["experiment"], shown["elements"]["size"]) == ("job", "colours", 3)


def test_it_starts_from_pretrained_weights_and_takes_rows_as_windows_saves_them(client, project):
    text = "\ufeff" + rows(range(6)).replace("\n", "\r\n\r\n")
    (project / "data/training/rows.jsonl").write_bytes(text.encode())

    printed = client.cli("submit", "job.yml", "--dry-run")

    assert_mentions(printed.out, "muster-train", "--pretrained", "resnet50")
    assert_mentions(printed.err, f"{8 * len(COLOURS)} images")


def test_images_elsewhere_are_asked_for_by_a_flag(client, project, tmp_path):
    elsewhere = (project / "data/photos").rename(tmp_path / "copy")
    assert_mentions(client.cli("submit", "job.yml", status=2).err, STORE, "--input images=")

    found = client.cli("submit", "job.yml", "--input", f"images={elsewhere}", "--dry-run").err

    assert f"{8 * len(COLOURS)} images" in found


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ('{"image_url": "a.png", "kind": ["a", "b"]}', "several labels"),
        ('{"image_url": "a.png", "label": "a"}', "target_column_name"),
        ("a.png,a", "JSON"),
    ],
)
def test_a_bad_row_is_named_by_its_line(client, project, row, words):
    (project / "data/training/rows.jsonl").write_text(rows([0]) + row)
    refusal = client.cli("submit", "job.yml", status=2).err
    assert_mentions(refusal, f"rows.jsonl:{len(COLOURS) + 1}", words)
