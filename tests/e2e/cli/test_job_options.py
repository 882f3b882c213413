"""A job's options, as flags and in job files."""

import pytest

from harness import assert_mentions, write_tree

JOB_FILE = """\
# A comment.
command: [sh, -c, 'echo "$GREETING" $WORLD_SIZE; cat data/a.txt note']
name: from-file
priority: 2
procs_per_node: 1
memory: 64MiB
grace: 1m30s
env:
  GREETING: hello there
input:
  data: ../corpus
"""


def assert_refused(cluster, arguments, words):
    newest = cluster.job_ids("--all", "--limit", 1)

    refused = cluster.cli("submit", *arguments, status=2)

    assert refused.out == ""
    assert_mentions(refused.err, *words)
    assert cluster.job_ids("--all", "--limit", 1) == newest


@pytest.mark.parametrize(
    "content",
    [JOB_FILE, JOB_FILE.replace("\n", "\r\n"), "\ufeff" + JOB_FILE.replace("\n", "\r\n")],
    ids=["plain", "crlf", "bom"],
)
def test_job_file_runs_in_a_snapshot_of_the_current_folder(cluster, tmp_path, content):
    write_tree(tmp_path, {"corpus/a.txt": "input\n", "work/note": "code\n"})
    (tmp_path / "corpus/job.yaml").write_bytes(content.encode())

    job = cluster.wait(cluster.submit("../corpus/job.yaml"))

    assert cluster.logs(job["id"]) == b"hello there 1\ninput\ncode\n"
    assert job["name"] == "from-file"
    assert (job["spec"]["priority"], job["spec"]["memory_bytes"]) == (2, 64 << 20)


def test_flags_override_the_job_file_wherever_they_stand(cluster, folder):
    (folder / "job.yaml").write_text(
        "command: [sh, -c, 'echo $A $B']\nname: file\npriority: 1\nenv: {A: file, B: file}\n"
    )

    job = cluster.wait(cluster.submit("--name", "flag", "job.yaml", "--env", "B=flag"))

    assert (job["name"], job["spec"]["priority"]) == ("flag", 1)
    assert cluster.logs(job["id"]) == b"file flag\n"


def test_dry_run_prints_the_resolved_job_without_a_cluster(client, folder):
    (folder / "job.yaml").write_text("command: [python, fit.py]\ngpus: 2\nexperiment: digits\n")

    printed = client.cli("submit", "--dry-run", "--gpus", 37, "job.yaml").out

    assert_mentions(printed, "fit.py", "digits", "37", "15s")


RECOVERY_FILE = """\
command: [ls]
time_limit: 90m
hang_timeout: 5m
retries: 2
no_requeue: true
hold: true
"""
RECOVERY_SPEC = {
    "time_limit": 5400,
    "hang_timeout": 300,
    "retries": 2,
    "no_requeue": True,
    "hold": True,
}


def test_limits_and_retries_travel_from_flags_through_a_dry_run_into_a_job(cluster, folder):
    flags = ("--time-limit", "90m", "--hang-timeout", "5m", "--retries", 2, "--no-requeue")
    printed = cluster.cli("submit", "--dry-run", *flags, "--hold", "--", "ls").out
    (folder / "job.yaml").write_text(printed)

    job = cluster.submit("job.yaml")

    assert cluster.show(job)["spec"].items() >= RECOVERY_SPEC.items()
    assert_mentions(cluster.cli("show", job).out, "1h30m", "5m", "Retries", "muster release")


def test_zero_lifts_the_limits_and_retries_of_a_job_file(client, folder):
    (folder / "job.yaml").write_text(RECOVERY_FILE)
    zeros = ("--time-limit", 0, "--hang-timeout", 0, "--retries", 0)

    as_written = client.json("submit", "--dry-run", "job.yaml")
    lifted = client.json("submit", "--dry-run", "job.yaml", *zeros)

    assert as_written.items() >= RECOVERY_SPEC.items()
    assert lifted == as_written | {"time_limit": None, "hang_timeout": None, "retries": 0}


def test_dry_run_submits_nothing(cluster):
    newest = cluster.job_ids("--all", "--limit", 1)

    cluster.cli("submit", "--dry-run", "--", "true")

    assert cluster.job_ids("--all", "--limit", 1) == newest


def test_dry_run_refuses_what_the_scheduler_would(client):
    refused = client.cli("submit", "--dry-run", "--gpus", 3, "--nodes", 4, "--", "true", status=2)
    assert_mentions(refused.err, "gpus", "nodes")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--gpsu 1 -- true", ["--gpsu", "--gpus"]),
        ("--gpus two -- true", ["--gpus", "two"]),
        ("--gpus -1 -- true", ["--gpus", "-1"]),
        ("--gpus 1.5 -- true", ["gpus", "whole"]),
        ("--cpus nan -- true", ["--cpus", "nan"]),
        ("--memory 16 -- true", ["--memory", "16", "unit"]),
        ("--grace 30 -- true", ["--grace", "30", "unit"]),
        ("--time-limit 30 -- true", ["--time-limit", "30", "unit"]),
        ("--time-limit -1h -- true", ["--time-limit", "-1h"]),
        ("--hang-timeout soon -- true", ["--hang-timeout", "soon"]),
        ("--retries -1 -- true", ["--retries", "-1"]),
        ("--priority 99999999999 -- true", ["--priority", "99999999999"]),
        ("--env =value -- true", ["env"]),
        ("--input data -- true", ["--input", "data"]),
        ("--input ../up=. -- true", ["../up"]),
        ("--gpus 1 --nodes 2 -- true", ["gpus", "nodes"]),
        ("--gpus 1", ["command"]),
        ("--", ["command"]),
        ("python train.py", ["--"]),
        ("absent.yaml", ["absent.yaml"]),
    ],
)
def test_bad_option_is_named_and_nothing_is_submitted(cluster, line, words):
    assert_refused(cluster, line.split(), words)


def test_argument_that_is_not_utf8_is_refused_in_words(cluster):
    assert_refused(cluster, ["--", "echo", "caf\udce9"], ["UTF-8"])


BAD_FILES = {
    "misspelt key": ("command: [ls]\n\nprioirty: 1\n", ["job.yaml:3", "prioirty", "'priority'"]),
    "bad value": ("command: [ls]\nmemory: lots\n", ["job.yaml:2", "memory", "lots"]),
    "bad switch": ("command: [ls]\nhold: maybe\n", ["job.yaml:2", "hold", "maybe"]),
    "list for a value": ("command: [ls]\ngpus: [1, 2]\n", ["job.yaml:2", "gpus"]),
    "key twice": ("gpus: 1\ncommand: [ls]\ngpus: 2\n", ["job.yaml:3", "gpus", "twice"]),
    "nested command": ("command: [ls, [a]]\n", ["job.yaml:1", "command"]),
    "broken yaml": ("name: x\ncommand: [ls\ngpus: }\n", ["job.yaml:3", "YAML"]),
    "stray comma": ("# train\n, command: [ls]\n", ["job.yaml:2", "comma"]),
    "comma at the end": ("{command: [ls]},\n", ["job.yaml:1", "comma"]),
    "tabs": ("command: [ls]\nenv:\n\tA: b\n", ["job.yaml:3", "tab"]),
    "shell script": ("#!/bin/sh\npython train.py\n", ["job.yaml:2", "key"]),
    "no command": ("gpus: 1\n", ["job.yaml", "command"]),
    "empty": ("", ["job.yaml", "command"]),
}


@pytest.mark.parametrize(("content", "words"), BAD_FILES.values(), ids=BAD_FILES)
def test_bad_job_file_is_refused_with_the_place_and_the_cause(cluster, folder, content, words):
    (folder / "job.yaml").write_text(content)
    assert_refused(cluster, ["job.yaml"], words)
