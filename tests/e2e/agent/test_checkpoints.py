"""Checkpoints: how a job commits them, and what its next attempt finds."""

import pytest

from attempts import checkpoint_names, checkpointing, endings, wait_for_checkpoint
from harness import assert_mentions, eventually, python, read_tree, shell, unique
from stored import is_stored

SHOW_RESUMED = 'cat "${MUSTER_RESUME_FROM-/dev/null}"'


def two_attempts(first, second=SHOW_RESUMED):
    """A job whose first attempt is killed at the end of `first`."""
    script = f'if [ "$MUSTER_ATTEMPT" = 1 ]; then\n{first}\nkill -KILL $$\nfi\n{second}'
    return ["--retries", 1, *checkpointing(script)]


def resumed_output(cluster, job):
    assert endings(cluster.wait(job)) == ["SIGNALLED", "COMPLETED"]
    return cluster.logs(job).decode()


def notes(job):
    return "\n".join(note for task in job["attempts"][0]["tasks"] for note in task["notes"])


def test_job_without_a_checkpoint_has_nothing_to_resume_from(cluster):
    look = 'echo "${MUSTER_RESUME_FROM-unset}"'
    job = cluster.submit(*two_attempts(f'{look}; touch "$dir/uncommitted"', look))

    assert resumed_output(cluster, job) == "unset\n"
    assert cluster.logs(job, "--attempt", 1) == b"unset\n"
    assert_mentions(cluster.cli("get", job, "--checkpoint", status=1).err, "no checkpoint")


WAYS_TO_COMMIT = {
    "file": ("save step-1.pt weights", "step-1.pt"),
    "odd name": ("save 'époque 1.pt' weights", "époque 1.pt"),
    "nested name": ('mkdir -p "$dir/a/b"; save a/b/model weights', "a/b/model"),
    "absolute path": ('printf weights > "$dir/model"; commit "$dir/model"', "model"),
    "no newline": (
        """printf weights > "$dir/model"; printf '{"checkpoint": "model"}' >> "$MUSTER_EVENTS" """,
        "model",
    ),
    "newest of many": ("for n in 1 2 3 4 5; do save $n old; done; save 6 weights", "6"),
    "link, which stands for its target": (
        'printf weights > "$dir/step-1"; ln -s step-1 "$dir/latest"; commit latest',
        "step-1",
    ),
}


@pytest.mark.parametrize(("script", "name"), WAYS_TO_COMMIT.values(), ids=WAYS_TO_COMMIT)
def test_file_committed_just_before_a_kill_is_there_under_its_name(cluster, script, name):
    look = f'echo "${{MUSTER_RESUME_FROM#"$dir"/}}"; {SHOW_RESUMED}'
    job = cluster.submit(*two_attempts(script, look))

    assert resumed_output(cluster, job) == f"{name}\nweights"
    assert notes(cluster.show(job)) == ""


def test_folder_comes_back_with_its_links_and_modes_and_what_was_written_before_it(cluster):
    first = """
        cd "$dir"; mkdir -p step-1/shards step-1/empty; touch neighbour
        printf weights > step-1/shards/0; chmod +x step-1/shards/0
        ln -s shards/0 step-1/first; ln -s /nowhere step-1/dangling
        commit step-1/
    """
    second = """
        ls "$dir"; cd "$MUSTER_RESUME_FROM"
        test -d empty && test -x shards/0 && readlink first dangling && cat first
    """
    job = cluster.submit(*two_attempts(first, second))

    assert resumed_output(cluster, job) == "neighbour\nstep-1\nshards/0\n/nowhere\nweights"


def test_link_to_a_file_outside_is_never_read(cluster, folder, tmp_path):
    (tmp_path / "private").write_text("not the job's")
    script = f'mkdir "$dir/step"; ln -s {tmp_path}/private "$dir/step/link"; commit step'
    job = cluster.submit(*checkpointing(script))
    cluster.wait(job)

    cluster.cli("get", job, "--checkpoint", "--to", "got")

    assert (folder / "got/step/link").readlink() == tmp_path / "private"


@pytest.mark.parametrize("name", ["absent", "", "../outside", "$PWD/outputs", "link-out"])
def test_name_that_is_not_in_the_folder_is_noted_and_the_last_good_one_stays(cluster, gate, name):
    first = f"""
        save good weights; {gate.shell}
        touch "$dir/../outside"; ln -s ../outside "$dir/link-out"; commit "{name}"
    """
    job = cluster.submit(*two_attempts(first))
    wait_for_checkpoint(cluster, job, "good")
    gate.open()

    assert resumed_output(cluster, job) == "weights"
    assert_mentions(notes(cluster.show(job)), "discarded", "MUSTER_CHECKPOINT_DIR")


def test_bad_name_right_after_a_good_one_does_not_take_it_along(cluster):
    lines = '{"checkpoint": "good"}\\n{"checkpoint": "absent"}\\n'
    first = f"""printf weights > "$dir/good"; printf '{lines}' >> "$MUSTER_EVENTS" """
    job = cluster.submit(*two_attempts(first))

    assert resumed_output(cluster, job) == "weights"


@pytest.mark.parametrize("name", ["step-2", "step-1"], ids=["new name", "same name"])
def test_kill_halfway_through_writing_leaves_the_last_committed_one_intact(cluster, gate, name):
    first = f'save step-1 whole; {gate.shell}; printf ha > "$dir/{name}"'
    job = cluster.submit(*two_attempts(first, f'ls "$dir"; {SHOW_RESUMED}'))
    wait_for_checkpoint(cluster, job, "step-1")
    gate.open()

    assert resumed_output(cluster, job) == "step-1\nwhole"


@pytest.mark.parametrize(
    "change",
    ['rm "$dir/model"', 'printf ha > "$dir/new"; mv "$dir/new" "$dir/model"'],
    ids=["deleted", "replaced"],
)
def test_stored_checkpoint_outlives_its_file(cluster, gate, change):
    job = cluster.submit(*two_attempts(f"save model whole; {gate.shell}; {change}"))
    wait_for_checkpoint(cluster, job, "model")
    gate.open()

    assert resumed_output(cluster, job) == "whole"


@pytest.mark.parametrize(
    "change",
    ["model.write_text('ha')", "model.unlink()", "half.write_text('ha'); half.replace(model)"],
    ids=["overwritten", "deleted", "replaced"],
)
def test_change_right_after_the_commit_never_yields_a_spoilt_checkpoint(cluster, gate, change):
    script = f"""
        import os, pathlib, time
        if resume_from := os.environ.get("MUSTER_RESUME_FROM"):
            print(pathlib.Path(resume_from).read_text(), end="")
            raise SystemExit
        model = pathlib.Path(os.environ["MUSTER_CHECKPOINT_DIR"], "model")
        half = model.with_name("half")
        events = open(os.environ["MUSTER_EVENTS"], "ab", buffering=0)
        model.write_text("older")
        events.write(b'{{"checkpoint": "model"}}\\n')
        {gate.python}
        model.write_text("newer" * 1000000)
        events.write(b'{{"checkpoint": "model"}}\\n')
        {change}
        os.kill(os.getpid(), 9)
    """
    job = cluster.submit("--retries", 1, *python(script))
    wait_for_checkpoint(cluster, job, "model")
    gate.open()

    # The supervisor may win the race for the newer one, or must say that it lost.
    if (resumed := resumed_output(cluster, job)) != "newer" * 1000000:
        assert resumed[:20] == "older"
        assert_mentions(notes(cluster.show(job)), "'model' was discarded")


def test_next_attempt_finds_the_checkpoint_on_another_node(start_cluster, gate):
    cluster = start_cluster("--nodes", 2)
    first = f'head -c 5M /dev/urandom | tee "$dir/big" | cksum; commit big; {gate.shell}'
    job = cluster.submit(*two_attempts(first, f"{SHOW_RESUMED} | cksum"))
    [task] = wait_for_checkpoint(cluster, job, "big")["attempts"][0]["tasks"]

    cluster.cli("nodes", "drain", task["node"])
    gate.open()

    assert resumed_output(cluster, job) == cluster.logs(job, "--attempt", 1).decode()
    assert cluster.show(job)["attempts"][1]["tasks"][0]["node"] != task["node"]


def test_every_node_of_a_gang_gets_the_checkpoint_of_the_first(cluster):
    script = f"""
        if [ "$MUSTER_ATTEMPT" = 2 ]; then exec {SHOW_RESUMED}; fi
        if [ "$NODE_RANK" = 0 ]; then save model weights; exit 1; fi
        sleep 600
    """
    job = cluster.submit("--nodes", 2, "--retries", 1, *checkpointing(script))
    cluster.wait(job)

    assert [cluster.logs(job, "--rank", rank) for rank in (0, 1)] == [b"weights"] * 2


def test_last_three_are_kept_and_the_blobs_of_older_ones_are_removed(cluster):
    mark = unique("weights")
    script = f"""
        rm -f "$dir"/*; yes {mark} $MUSTER_ATTEMPT | head -c 1M > "$dir/step-$MUSTER_ATTEMPT"
        commit "step-$MUSTER_ATTEMPT"
        [ "$MUSTER_ATTEMPT" = 5 ]
    """
    job = cluster.submit("--retries", 4, *checkpointing(script))

    assert checkpoint_names(cluster.wait(job)) == ["step-3", "step-4", "step-5"]
    eventually(
        lambda: [n for n in range(1, 6) if is_stored(cluster, f"{mark} {n}\n")] == [3, 4, 5],
        "the others to go",
    )


def test_attempt_that_commits_nothing_passes_the_checkpoint_on_unspoilt(cluster):
    script = f"""
        case $MUSTER_ATTEMPT in
            1) save model weights; exit 1 ;;
            2) printf spoilt > "$MUSTER_RESUME_FROM" && exit 1 ;;
        esac
        {SHOW_RESUMED}
    """
    job = cluster.submit("--retries", 2, *checkpointing(script))

    assert endings(cluster.wait(job)) == ["EXITED", "EXITED", "COMPLETED"]
    assert cluster.logs(job) == b"weights"


def test_get_fetches_the_last_checkpoint_while_the_job_runs_and_afterwards(cluster, folder, gate):
    script = f"""
        save first one; {gate.shell}
        mkdir "$dir/last"; echo two > "$dir/last/a"; commit last
    """
    job = cluster.submit(*checkpointing(script))
    wait_for_checkpoint(cluster, job, "first")

    cluster.cli("get", job, "--checkpoint", "--to", "during")
    gate.open()
    cluster.wait(job)
    cluster.cli("get", job, "--checkpoint", "--to", "after")

    assert read_tree(folder / "during") == {"first": "one"}
    assert read_tree(folder / "after") == {"last/a": "two\n"}


def test_checkpoint_written_in_the_grace_of_a_cancel_is_kept(cluster, folder, gate):
    script = f"trap 'sleep 0.3; save last words; exit' TERM; echo ready; {gate.shell}"
    job = cluster.submit(*checkpointing(script))
    cluster.wait_for_log(job, b"ready")

    cluster.cli("cancel", job)
    cluster.wait(job, status=143)

    cluster.cli("get", job, "--checkpoint", "--to", "got")
    assert read_tree(folder / "got") == {"last": "words"}


def test_status_75_with_a_checkpoint_asks_for_another_attempt_and_uses_no_retry(cluster):
    script = f"""
        count=$({SHOW_RESUMED})x
        save "$count" "$count"; echo "$count"
        [ "$count" = xxx ] || exit 75
    """
    ran = cluster.cli("run", *checkpointing(script))

    assert ran.out == "x\nxx\nxxx\n"
    assert_mentions(ran.err, "asked to be resumed", "from the checkpoint xx")


def test_status_75_is_a_failure_without_a_checkpoint_or_with_no_requeue(cluster):
    without = cluster.submit(*shell("exit 75"))
    refused = cluster.submit("--no-requeue", *checkpointing("save model weights; exit 75"))

    assert endings(cluster.wait(without, status=75)) == ["EXITED"]
    assert endings(cluster.wait(refused, status=75)) == ["ASKED_TO_RESUME"]


def test_job_that_asks_to_be_resumed_without_ever_advancing_is_given_up(cluster):
    script = '[ -n "$MUSTER_RESUME_FROM" ] || save model weights; exit 75'

    shown = cluster.wait(cluster.submit(*checkpointing(script)), status=75)

    assert_mentions(shown["reason"], "given up", "without a new checkpoint")


def test_why_tells_of_a_discarded_checkpoint_while_the_job_runs(cluster, gate):
    job = cluster.submit(*checkpointing(f"commit absent; {gate.shell}"))

    eventually(lambda: "'absent' was discarded" in cluster.cli("why", job).out, "the note")
    assert cluster.show(job)["state"] == "RUNNING"


def test_commit_whose_quotes_the_shell_ate_gets_a_note(cluster):
    run = cluster.cli("run", "--", "sh", "-c", 'echo {"checkpoint": "last"} >> "$MUSTER_EVENTS"')

    assert_mentions(run.err, "commits no checkpoint", "JSON", "{checkpoint: last}")
