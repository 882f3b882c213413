"""--every. The times themselves are tested in tests/common/jobs."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from harness import assert_mentions, eventually, shell, unique, write_tree
from schedules import assert_once_for_each_time, jobs_of, wait_for_jobs


def test_a_schedule_submits_its_job_until_it_is_cancelled(cluster, folder, tmp_path):
    write_tree(folder, {"code": "snapshot\n"})
    (tmp_path / "secrets").write_text("WORD=own-secret\n")
    flags = ("--every", "1s", "--secret-file", tmp_path / "secrets")
    schedule = cluster.submit(*flags, *shell("cat code; echo $WORD | rev"))

    first, *_ = wait_for_jobs(cluster, schedule, 2)
    assert cluster.show("last")["id"] == schedule
    cluster.cli("cancel", schedule)

    assert cluster.logs(first["id"]) == b"snapshot\nterces-nwo\n"
    shown = cluster.wait(schedule, status=143)
    assert (shown["attempts"], shown["schedule"]["next_time"]) == ([], None)
    time.sleep(0.5)
    count = len(jobs_of(cluster, schedule))
    time.sleep(1.5)
    assert len(jobs_of(cluster, schedule)) == count


def test_a_time_is_skipped_while_the_last_job_lives_or_the_schedule_is_held(cluster, gate):
    schedule = cluster.submit("--every", "1s", "--array", "1-2", *shell(gate.shell))
    [first] = wait_for_jobs(cluster, schedule, 1)

    eventually(
        lambda: f"job {first['id']} had not ended" in cluster.cli("why", schedule).out, "why"
    )
    cluster.cli("hold", schedule)
    eventually(lambda: "held" in cluster.show(schedule)["schedule"]["skipped"], "a skipped time")
    gate.open()
    cluster.wait(first["id"])
    assert len(jobs_of(cluster, schedule)) == 1

    cluster.cli("release", schedule)
    assert wait_for_jobs(cluster, schedule, 2)[1]["elements"]["size"] == 2
    cluster.cli("cancel", schedule)


def test_each_job_takes_the_latest_data_and_a_refusal_is_explained(cluster, tmp_path):
    name = unique("daily")
    cluster.cli("data", "add", name, write_tree(tmp_path / "data", {"x": "1"}))
    schedule = cluster.submit("--every", "1s", "--input", f"data={name}", "--", "true")
    cluster.cli("data", "add", name, write_tree(tmp_path / "data", {"x": "22"}))

    def versions():
        return [job["spec"]["inputs"]["data"]["version"] for job in jobs_of(cluster, schedule)]

    eventually(lambda: 2 in versions(), "a job with the new version")
    cluster.cli("data", "remove", name)
    eventually(lambda: "no data set" in cluster.cli("why", schedule).out, "the refusal")
    cluster.cli("cancel", schedule)


def test_a_schedule_fires_once_for_each_time_across_restarts(start_cluster):
    cluster = start_cluster()
    schedule = cluster.submit("--every", "2s", "--", "true")

    for count in (1, 2, 3):
        wait_for_jobs(cluster, schedule, count)
        cluster.scheduler().kill()
        cluster.up()
    cluster.cli("down")
    time.sleep(5)
    cluster.up()

    wait_for_jobs(cluster, schedule, len(jobs_of(cluster, schedule)) + 2)
    assert_once_for_each_time(cluster, schedule, interval_s=2)


def test_the_time_zone_is_the_submitters_unless_one_is_named(cluster):
    for flags, zone in [([], "Asia/Kolkata"), (["--time-zone", "Europe/Paris"], "Europe/Paris")]:
        words = ("run", "--every", "30 2 1 1 *", *flags, "--", "true")
        ran = cluster.cli(*words, env={"TZ": "Asia/Kolkata"})

        next_time = datetime.fromisoformat(cluster.show(int(ran.out))["schedule"]["next_time"])
        assert f"{next_time.astimezone(ZoneInfo(zone)):%m-%d %H:%M}" == "01-01 02:30"
        assert_mentions(ran.err, "01-01 02:30", "muster cancel")


def test_a_rerun_of_a_schedule_is_one_job_now(cluster):
    schedule = cluster.submit("--every", "@yearly", "--", "echo", "now")

    assert cluster.cli("rerun", schedule, "-f").out == "now\n"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--every", "nightly"], ["every", "0 2 * * *"]),
        (["--every", "0 25 * * *"], ["hour", "23"]),
        (["--every", "@daily", "--time-zone", "Mars/Base"], ["Mars/Base", "Europe/Paris"]),
        (["--time-zone", "UTC"], ["--every"]),
    ],
)
def test_a_bad_schedule_is_refused(client, flags, words):
    assert_mentions(client.cli("submit", *flags, "--", "true", status=2).err, *words)


def test_what_a_schedule_lacks_is_refused_and_its_beginning_can_be_moved(cluster):
    schedule = cluster.submit("--every", "1h", "--", "true")

    for words in (["logs", schedule, "-f"], ["ls", schedule], ["exec", schedule, "--", "true"]):
        assert_mentions(cluster.cli(*words, status=1).err, "is a schedule")
    refused = cluster.cli("submit", "--after", schedule, "--", "true", status=1)
    assert_mentions(refused.err, "is a schedule")

    cluster.cli("change", schedule, "--begin", "2099-01-01T00:00:00Z")
    assert cluster.show(schedule)["schedule"]["next_time"].startswith("2099-01-01T00:00:00")


def test_a_singleton_does_not_wait_for_a_schedule_of_its_name(cluster, folder):
    name = unique("nightly")
    cluster.submit("--every", "@yearly", "--name", name, "--", "true")
    (folder / "job.sbatch").write_text(f"#!/bin/sh\n#SBATCH -J {name} -d singleton\n")

    assert cluster.wait(cluster.submit("job.sbatch"))["state"] == "SUCCEEDED"
