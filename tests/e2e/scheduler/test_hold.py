"""`--hold`, `muster hold` and `muster release`."""

import pytest

from attempts import checkpointing, endings, paste_remedy, wait_for_reason
from harness import assert_mentions, shell

WHOLE_CLUSTER = ("--gpus", 4, "--nodes", 2)


def test_job_submitted_on_hold_lets_others_pass_until_it_is_released(cluster):
    job = cluster.submit("--hold", *WHOLE_CLUSTER, "--", "true")
    cluster.cli("run", *WHOLE_CLUSTER, "--", "true")

    shown = cluster.show(job)
    assert (shown["state"], shown["reason_code"], shown["attempts"]) == ("QUEUED", "HELD", [])
    assert_mentions(cluster.cli("jobs").out, "held")

    assert paste_remedy(cluster, job)[0] == ["muster", "release", str(job)]
    assert not cluster.wait(job)["held"]


def test_held_job_is_passed_over_and_a_released_one_has_kept_its_place(cluster, gate):
    cluster.wait_until_running(cluster.submit(*WHOLE_CLUSTER, *shell(gate.shell)))
    held, released, last = (cluster.submit(*WHOLE_CLUSTER, "--", "true") for _ in range(3))

    cluster.cli("hold", held, released)
    cluster.cli("release", released)
    gate.open()

    first, second = (cluster.wait(job)["attempts"][0]["place_time"] for job in (released, last))
    assert first < second
    assert cluster.show(held)["attempts"] == []


def test_hold_lets_a_running_job_run_on_but_keeps_back_its_retry(cluster, gate):
    job = cluster.submit("--retries", 1, *shell(f'{gate.shell}; [ "$MUSTER_ATTEMPT" = 2 ]'))
    cluster.wait_until_running(job)

    assert_mentions(cluster.cli("hold", job).err, "runs on", f"muster hold --now {job}")
    assert cluster.show(job)["state"] == "RUNNING"
    gate.open()

    assert endings(wait_for_reason(cluster, job, "HELD")) == ["EXITED"]
    cluster.cli("release", job)
    assert endings(cluster.wait(job)) == ["EXITED", "COMPLETED"]


def test_held_job_that_runs_to_its_end_succeeds(cluster, gate):
    job = cluster.submit(*shell(gate.shell))
    cluster.wait_until_running(job)

    cluster.cli("hold", job)
    gate.open()

    assert endings(cluster.wait(job)) == ["COMPLETED"]


@pytest.mark.parametrize("options", [(), ("--no-requeue",)], ids=["plain", "no-requeue"])
def test_hold_now_stops_a_job_which_resumes_from_what_it_saved_in_its_grace(cluster, gate, options):
    script = f"""
        if [ -n "$MUSTER_RESUME_FROM" ]; then exec cat "$MUSTER_RESUME_FROM"; fi
        trap 'save last "saved at SIGTERM"; exit 0' TERM
        echo ready; {gate.shell}
    """
    job = cluster.submit("--gpus", 2, *options, *checkpointing(script))
    cluster.wait_for_log(job, b"ready")

    cluster.cli("hold", "--now", job)

    assert endings(wait_for_reason(cluster, job, "HELD")) == ["HELD"]
    assert [node["free_gpus"] for node in cluster.nodes().values()] == [2, 2]
    cluster.cli("release", job)
    cluster.wait(job)
    assert cluster.logs(job) == b"saved at SIGTERM"


def test_release_all_starts_every_held_job(cluster):
    jobs = [cluster.submit("--hold", "--", "true") for _ in range(3)]

    cluster.cli("release", "--all")

    cluster.cli("wait", *jobs)
    assert_mentions(cluster.cli("release", "--all").err, "no job is held")


def test_held_job_can_be_cancelled_and_a_release_does_not_revive_it(cluster):
    job = cluster.submit("--hold", "--", "true")

    cluster.cli("cancel", job)

    assert_mentions(cluster.cli("release", job, status=None).err, "ended")
    assert cluster.wait(job, status=143)["attempts"] == []


def test_hold_and_release_go_on_past_jobs_that_they_cannot_change(cluster, gate):
    ended = cluster.wait(cluster.submit("--", "true"))["id"]
    job = cluster.submit(*shell(gate.shell))

    assert_mentions(cluster.cli("hold", 999999, ended, job, status=1).err, 999999, "ended")
    assert cluster.show(job)["held"]
    assert_mentions(cluster.cli("release", 999999, job, status=1).err, 999999)
    assert not cluster.show(job)["held"]
