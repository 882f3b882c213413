"""Jobs of several attempts: retries, the pauses between them, and what each attempt left."""

from datetime import datetime
from itertools import pairwise

import pytest

from attempts import endings, paste_remedy, wait_for_job
from harness import assert_mentions, read_tree, shell

SECOND_TIME_LUCKY = shell("""
    echo "attempt $MUSTER_ATTEMPT"
    printf "$MUSTER_ATTEMPT" | tee outputs/number > "outputs/only-$MUSTER_ATTEMPT"
    [ "$MUSTER_ATTEMPT" = 2 ] || exit 3
""")


def pauses(job):
    """The seconds from each attempt's end to the placing of the next."""
    time = datetime.fromisoformat
    return [
        (time(later["place_time"]) - time(earlier["end_time"])).total_seconds()
        for earlier, later in pairwise(job["attempts"])
    ]


def wait_for_long_pause(cluster, job):
    """Ends the first pauses of a job that always fails, up to one that lasts over two minutes."""

    def pauses_after(count):
        return lambda shown: len(shown["attempts"]) >= count and shown["state"] == "QUEUED"

    shown = wait_for_job(cluster, job, pauses_after(2), "to pause")
    while (count := len(shown["attempts"])) < 8:
        cluster.cli("release", job)
        shown = wait_for_job(cluster, job, pauses_after(count + 1), "to pause again")
    return shown


def test_job_is_not_retried_unless_it_asks(cluster):
    assert endings(cluster.wait(cluster.submit(*SECOND_TIME_LUCKY), status=3)) == ["EXITED"]


def test_retries_stop_at_the_first_success(cluster):
    job = cluster.wait(cluster.submit("--retries", 5, *SECOND_TIME_LUCKY))

    assert (job["state"], job["exit_code"]) == ("SUCCEEDED", 0)
    assert [attempt["exit_code"] for attempt in job["attempts"]] == [3, 0]


def test_job_out_of_retries_fails_as_its_last_attempt_did_and_paused_before_that(cluster):
    job = cluster.submit("--retries", 2, *shell('exit "$((10 + MUSTER_ATTEMPT))"'))

    shown = cluster.wait(job, status=13)

    assert shown["state"] == "FAILED"
    assert [attempt["exit_code"] for attempt in shown["attempts"]] == [11, 12, 13]
    first, second = pauses(shown)
    assert first == 0  # Placed in the very commit that ended the attempt before.
    assert second >= 1.9


def test_pause_doubles_frees_the_gpus_and_ends_at_a_release(cluster):
    job = cluster.submit("--gpus", 4, "--ddp", "--retries", 8, *shell('[ "$MUSTER_ATTEMPT" = 9 ]'))

    shown = wait_for_long_pause(cluster, job)

    assert shown["reason_code"] == "WAITING_TO_RETRY"
    assert_mentions(cluster.cli("why", job).out, "pausing for 2m", "attempt 9", "retry 8 of 8")
    cluster.cli("run", "--gpus", 4, "--ddp", "--", "true")
    assert cluster.show(job)["state"] == "QUEUED"
    assert paste_remedy(cluster, job)[0] == ["muster", "release", str(job)]
    assert endings(cluster.wait(job)) == ["EXITED"] * 8 + ["COMPLETED"]


def test_cancel_ends_a_job_that_pauses(cluster):
    job = cluster.submit("--retries", 20, "--", "false")
    wait_for_long_pause(cluster, job)

    cluster.cli("cancel", job)

    assert endings(cluster.wait(job, status=143)) == ["EXITED"] * 8


def test_cancelled_job_is_not_retried_although_it_exits_with_an_error(cluster, gate):
    job = cluster.submit("--retries", 3, *shell(f"trap 'exit 1' TERM; echo ready; {gate.shell}"))
    cluster.wait_for_log(job, b"ready")

    cluster.cli("cancel", job)

    assert endings(cluster.wait(job, status=143)) == ["CANCELLED"]


def test_each_attempt_that_starts_over_has_a_fresh_snapshot(cluster, folder):
    (folder / "note").write_text("as submitted\n")
    script = "cat note; ls . outputs; echo spoilt | tee note stray outputs/half; exit 1"
    job = cluster.submit("--start-over", "--retries", 1, *shell(script))
    cluster.wait(job, status=1)

    assert cluster.logs(job, "--attempt", 1).startswith(b"as submitted\n")
    assert cluster.logs(job, "--attempt", 2) == cluster.logs(job, "--attempt", 1)


def test_run_follows_every_attempt_and_tells_them_apart(cluster):
    ran = cluster.cli("run", "--retries", 1, *SECOND_TIME_LUCKY)

    assert ran.out == "attempt 1\nattempt 2\n"
    assert_mentions(ran.err, "Attempt 1", "status 3", "starts again", "SUCCEEDED")


@pytest.mark.parametrize(
    ("options", "expected"),
    [((), "attempt 1\nattempt 2\n"), (("--attempt", 1), "attempt 1\n")],
    ids=["all", "one"],
)
def test_logs_follows_into_the_next_attempt_unless_one_is_named(cluster, gate, options, expected):
    script = f'echo "attempt $MUSTER_ATTEMPT"; {gate.shell}; [ "$MUSTER_ATTEMPT" = 2 ]'
    job = cluster.submit("--retries", 1, *shell(script))
    cluster.wait_until_running(job)
    follower = cluster.start("logs", "-f", job, *options)
    follower.wait_for_output(b"attempt 1\n")

    gate.open()

    assert follower.finish().out == expected


def test_logs_and_get_give_the_last_attempt_or_the_one_named(cluster, folder):
    job = cluster.submit("--retries", 1, *SECOND_TIME_LUCKY)
    cluster.wait(job)

    cluster.cli("get", job, "--to", "last")
    cluster.cli("get", job, "--to", "first", "--attempt", 1)

    assert cluster.logs(job) == b"attempt 2\n"
    assert cluster.logs(job, "--attempt", 1) == b"attempt 1\n"
    assert read_tree(folder / "last") == {"number": "2", "only-1": "1", "only-2": "2"}
    assert read_tree(folder / "first") == {"number": "1", "only-1": "1"}
    for verb in ("logs", "get"):
        assert_mentions(cluster.cli(verb, job, "--attempt", 3, status=1).err, "attempt 3")


def test_failed_attempt_can_be_examined_while_the_next_one_runs(cluster, folder, gate):
    script = f"""
        if [ "$MUSTER_ATTEMPT" = 1 ]; then echo 'bad batch' | tee outputs/dump; exit 3; fi
        echo again; {gate.shell}
    """
    job = cluster.submit("--retries", 1, *shell(script))
    cluster.wait_for_log(job, b"again")

    cluster.cli("get", job, "--attempt", 1, "--to", "first")

    assert read_tree(folder / "first") == {"dump": "bad batch\n"}
    assert_mentions(cluster.cli("why", job).out, "status 3", "bad batch", "--attempt 1")


def test_why_tells_each_attempts_story_and_the_first_cause_of_the_last(cluster, tmp_path):
    # The other ranks fail too, but only once Muster stops them.
    script = f"""
        trap 'echo only a victim; exit 9' TERM
        touch "{tmp_path}/$MUSTER_ATTEMPT-$RANK"
        for rank in 0 1 2 3; do
            until [ -e "{tmp_path}/$MUSTER_ATTEMPT-$rank" ]; do sleep 0.05; done
        done
        case $MUSTER_ATTEMPT-$RANK in
            1-1) kill -KILL $$ ;;
            2-3) seq -f 'line %g.' 30; exit 5 ;;
        esac
        while :; do sleep 0.05; done
    """
    job = cluster.submit("--gpus", 4, "--ddp", "--retries", 1, *shell(script))
    first, second = cluster.wait(job, status=5)["attempts"]
    killed_on, failed_on = first["tasks"][0]["node"], second["tasks"][1]["node"]

    why = cluster.json("why", job)
    text = cluster.cli("why", job).out

    assert (why["attempt"], why["rank"], why["node"]) == (2, 3, failed_on)
    assert why["last_lines"].splitlines() == [f"line {number}." for number in range(21, 31)]
    killed, failed = why["history"]
    assert_mentions(killed, "Attempt 1", f"rank 1 on {killed_on}", "SIGKILL", "retry 1 of 1")
    assert_mentions(failed, "Attempt 2", f"rank 3 on {failed_on}", "status 5")
    assert_mentions(text.splitlines()[0], "FAILED", f"rank 3 on {failed_on}", "status 5")
    assert_mentions(text, killed, failed, "line 30.", f"muster logs {job} --rank 3 --attempt 2")
    assert "victim" not in text


def test_status_that_is_named_gets_no_retry(cluster):
    job = cluster.submit("--retries", 5, "--no-retry-on", 2, *shell("exit $MUSTER_ATTEMPT"))
    shown = cluster.wait(job, status=2)
    assert (len(shown["attempts"]), shown["spec"]["no_retry_on"]) == (2, [2])
