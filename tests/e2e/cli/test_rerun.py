"""`muster rerun`."""

import pytest

from attempts import checkpointing, paste_remedy, wait_for_checkpoint
from harness import assert_mentions, shell, write_tree

SAVE_OR_RESUME = checkpointing("""
    if [ -n "$MUSTER_RESUME_FROM" ]; then exec cat "$MUSTER_RESUME_FROM"; fi
    echo 'from the beginning'; save model weights; exit 3
""")


def ended(cluster, *arguments, status=0):
    return cluster.wait(cluster.submit(*arguments), status)["id"]


def rerun(cluster, *arguments, **options):
    return int(cluster.cli("rerun", *arguments, **options).out)


@pytest.fixture
def edited_job(cluster, tmp_path):
    """A job that printed its code and its input, both of which have changed since."""
    write_tree(tmp_path, {"work/code": "old code\n", "corpus/text": "old input\n"})
    job = ended(cluster, "--input", "data=../corpus", *shell("cat code data/text"))
    write_tree(tmp_path, {"work/code": "new code\n", "corpus/text": "new input\n"})
    return job


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ((), "old code\nold input\n"),
        (("--fresh-code",), "new code\nold input\n"),
        (("--input", "data=../corpus"), "old code\nnew input\n"),
        (("--", "cat", "data/text", "code"), "old input\nold code\n"),
    ],
    ids=["nothing", "code", "input", "command"],
)
def test_rerun_renews_only_what_it_is_told_to(cluster, edited_job, options, expected):
    assert cluster.cli("rerun", edited_job, "--follow", *options).out == expected


def test_options_are_inherited_unless_overridden_and_the_old_job_is_untouched(cluster):
    options = ("--name", "fit", "--gpus", 1, "--retries", 2, "--time-limit", "1h")
    variables = ("--env", "A=old", "--env", "B=old")
    old = cluster.wait(cluster.submit(*options, *variables, *shell("echo $A $B")))

    overrides = ("--gpus", 2, "--time-limit", 0, "--env", "B=new")
    new = cluster.wait(rerun(cluster, old["id"], *overrides))

    changes = {"gpus": 2, "time_limit": None, "env": {"A": "old", "B": "new"}}
    assert new["spec"] == old["spec"] | changes
    assert cluster.logs(new["id"]) == b"old new\n"
    assert cluster.show(old["id"]) == old


def test_hold_is_not_inherited(cluster):
    old = cluster.submit("--hold", "--", "true")

    cluster.wait(rerun(cluster, old))

    assert cluster.show(old)["state"] == "QUEUED"


def test_job_in_place_is_rerun_in_its_own_folder(cluster, folder, tmp_path):
    old = ended(cluster, "--in-place", *shell("echo ran >> runs"))

    cluster.wait(rerun(cluster, old, cwd=tmp_path))

    assert (folder / "runs").read_text() == "ran\nran\n"


def test_only_resume_starts_from_the_checkpoint(cluster):
    old = ended(cluster, *SAVE_OR_RESUME, status=3)

    afresh = cluster.cli("rerun", old)
    resumed = cluster.wait(rerun(cluster, old, "--resume"))

    assert_mentions(afresh.err, "from the beginning", "--resume", "model")
    cluster.wait(int(afresh.out), status=3)
    assert cluster.logs(resumed["id"]) == b"weights"
    assert resumed["attempts"][0]["resumed_from"]["job"] == old
    # Nor is --resume inherited.
    assert cluster.cli("rerun", resumed["id"], "-f", status=3).out == "from the beginning\n"


def test_checkpoint_passes_through_a_rerun_that_committed_none(cluster):
    first = ended(cluster, *SAVE_OR_RESUME, status=3)
    second = rerun(cluster, first, "--resume", "--", "false")
    cluster.wait(second, status=1)

    assert cluster.cli("rerun", second, "--resume", "-f", *SAVE_OR_RESUME).out == "weights"


def test_checkpoints_of_a_rerun_do_not_displace_the_old_jobs(cluster):
    old = ended(cluster, *SAVE_OR_RESUME, status=3)
    saver = checkpointing('save model "$MUSTER_ATTEMPT"; [ "$MUSTER_ATTEMPT" = 4 ] || exit 75')
    cluster.wait(rerun(cluster, old, "--resume", *saver))

    assert cluster.cli("rerun", old, "--resume", "-f").out == "weights"


def test_remedy_for_a_failure_resumes(cluster):
    old = ended(cluster, *SAVE_OR_RESUME, status=3)

    _, printed = paste_remedy(cluster, old)

    cluster.wait(int(printed))
    assert cluster.logs(int(printed)) == b"weights"


def test_refused_rerun_says_why_and_submits_nothing(cluster, gate):
    plain = ended(cluster, "--gpus", 1, "--", "true")
    running = cluster.submit(*checkpointing(f"save model weights; {gate.shell}"))
    refusals = [
        ((999999,), 1, ["999999"]),
        ((plain, "--resume"), 1, ["no checkpoint", "without --resume"]),
        ((running, "--resume"), 1, ["not ended", f"muster cancel {running}"]),
        ((plain, "--nodes", 2), 2, ["gpus", "nodes"]),
        ((plain, "--input", "data=absent"), 2, ["absent"]),
        ((plain, "--"), 2, ["command"]),
    ]

    for arguments, status, words in refusals:
        refused = cluster.cli("rerun", *arguments, status=status)
        assert refused.out == ""
        assert_mentions(refused.err, *words)
    assert cluster.job_ids("--all", "--limit", 1) == [running]


def test_words_that_begin_with_a_dash_are_added_to_the_command(cluster):
    job = ended(cluster, "--", "printf", "%s,", "old")

    assert cluster.cli("rerun", job, "-f", "--", "--epochs", 9).out == "old,--epochs,9,"


def test_an_earlier_checkpoint_can_be_resumed_from_and_fetched(cluster, gate, tmp_path):
    script = f"""
        if [ -n "$MUSTER_RESUME_FROM" ]; then exec cat "$MUSTER_RESUME_FROM"; fi
        save early sound; {gate.shell}; save late diverged
    """
    job = cluster.submit(*checkpointing(script))
    wait_for_checkpoint(cluster, job, "early")
    gate.open()
    cluster.wait(job)

    assert cluster.cli("rerun", job, "-f", "--checkpoint", "early").out == "sound"
    cluster.cli("get", job, "early", "--checkpoint", "--to", tmp_path / "fetched")
    assert (tmp_path / "fetched/early").read_text() == "sound"
    refused = cluster.cli("rerun", job, "--checkpoint", "absent", status=1)
    assert_mentions(refused.err, "absent", "late, early")


def test_changes_that_would_not_reach_the_command_are_pointed_out(cluster):
    job = cluster.complete("--param", "lr=1", "--", "sh", "-c", "echo {lr} | cat")

    assert_mentions(cluster.cli("rerun", job, "--", "--lr", 2, status=2).err, "whole command")
    assert_mentions(cluster.cli("rerun", job, "--param", "rate=2").err, "no {rate}")


@pytest.mark.parametrize(
    ("command", "change", "recorded"),
    [
        (["--lr", "{lr}"], ["--", "--lr", "0.1"], 0.1),
        (["--lr", "0.01"], ["--", "--lr=0.1"], 0.1),
        (["--lr", "0.01"], ["--param", "lr=0.1"], 0.1),
        (["--rate", "{lr}"], ["--", "--rate", "0.1"], 0.1),
        (["optim.lr={lr}"], ["--", "echo", "optim.lr=0.1"], 0.1),
        (["optim.lr={lr}"], ["--", "optim.lr=0.1"], 0.1),
        (["--learning-rate", "0.01"], ["--", "--learning-rate", "0.1"], 0.1),
        (["--lr", "{lr}"], ["--", "echo", "other"], None),
    ],
)
def test_rerun_records_the_value_that_it_runs_with(cluster, command, change, recorded):
    first = cluster.complete("--param", "lr=0.01", "--", "echo", *command)

    cluster.wait(second := int(cluster.cli("rerun", first, *change).out))

    assert cluster.params(second).get("lr") == recorded
    assert cluster.logs(second).endswith(b"0.1\n" if recorded else b"other\n")
