"""Naming, labelling, scheduling and diffing jobs with the Python client."""

from datetime import UTC, datetime, timedelta

import pytest

import muster
from harness import assert_mentions, eventually, unique, write_tree


def test_the_labels_of_a_job_change_in_every_state(api):
    job = api.submit("sleep 99", tag=["a", "b"], note="first", pin=True, hold=True)
    assert (job.tags, job.note, job.pinned) == (("a", "b"), "first", True)
    assert (job.wandb_url, job.schedule, job.scheduled_by) == (None, None, None)

    assert job.change(tag=["c", "a"], priority=-1).tags == ("a", "b", "c")
    job.release()
    eventually(lambda: job.refresh().state == "RUNNING", "its start")
    assert job.change(untag="a", note="second").tags == ("b", "c")
    job.cancel().wait()
    with pytest.raises(muster.MusterError, match="is pinned"):
        job.remove()
    assert job.change(tag=[]).tags == ("b", "c")
    assert_mentions(job._repr_html_(), "<td>b, c</td>", "<td>second</td>")

    job.change(name="kept", tag="d", untag=["b", "c", "absent"], note="", pin=False)
    assert (job.name, job.tags, job.note, job.pinned) == ("kept", ("d",), "", False)
    assert job.change(untag="d").tags == job.refresh().tags == ()
    with pytest.raises(muster.InvalidRequestError, match="tag: "):
        job.change(tag="two words")


def test_a_change_of_tags_keeps_those_that_were_added_elsewhere(api, cluster):
    job = api.submit("true", hold=True)
    cluster.cli("change", job.id, "--tag", "theirs")
    assert job.change(tag="mine").tags == ("theirs", "mine")


def test_jobs_are_listed_by_their_tags(api):
    red, round_ = unique("red"), unique("round")
    one, both = (api.submit("true", tag=tags, hold=True) for tags in (red, [red, round_]))
    assert api.jobs(tag=red) == [both, one]
    assert api.jobs(tag=[red, round_]) == [both]
    assert round_ in repr(api.jobs(tag=red))


def test_a_name_or_last_stands_for_an_id(api):
    name, many = unique("prepare"), unique("many")
    first = api.submit("mkdir outputs/m; echo 7 > outputs/m/a", name=name).wait(check=True)
    assert api.job(name) == api.job("last") == api.job(f"{first.id}\n") == first

    second = api.submit("cat in/a", after="last", input={"in": f"job:{name}/m"})
    assert second.wait(check=True).logs() == "7\n"
    assert {link.job for link in second.message.spec.after} == {first.id}
    assert [row.job for row in api.compare(name, ["last"])] == [first, second]
    assert api.data.add(unique("made"), f"job:{name}/m").job == first.id
    array = api.submit("true", name=many, array=range(2)).wait()
    assert api.jobs(array=many) == api.jobs(array=array) != []


def test_a_name_that_means_no_one_job_is_refused(api):
    name = unique("twin")
    with pytest.raises(muster.NotFoundError, match=name):
        api.job(name)
    with pytest.raises(muster.InvalidRequestError, match=f"after: .*{name}"):
        api.submit("true", after=name)
    twins = [api.submit("true", name=name, hold=True) for _ in range(2)]
    with pytest.raises(muster.MusterError, match=f"{twins[0].id}.*{twins[1].id}; give an id"):
        api.job(name)
    for bad in ("", "0", "-1", 1.5, None, "\udcff"):
        with pytest.raises(muster.InvalidRequestError):
            api.job(bad)
    with pytest.raises(muster.InvalidRequestError, match=f"the pipeline has no job '{name}'"):
        api.pipeline({"train": {"command": "true", "after": name}})


def test_a_schedule_submits_jobs_and_cannot_be_waited_for(api, gate):
    job = api.submit(gate.shell, every="1s")
    eventually(lambda: job.refresh().schedule.skipped, "a time at which its job still runs")
    latest = api.job(job.schedule.last_job)
    assert (latest.scheduled_by, latest.schedule) == (job.id, None)
    for show_output in (False, True):
        with pytest.raises(muster.InvalidRequestError, match=rf"client.job\({latest.id}\).wait"):
            job.wait(show_output)

    api.job(job).cancel()
    assert job.wait(show_output=True).state == "CANCELLED"
    assert job.schedule.next_time is None


def test_a_schedule_follows_the_callers_zone_unless_it_names_one(api, monkeypatch, capsys):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    job = api.submit("true", every="0 2 1 1 *")
    assert_mentions(capsys.readouterr().err, f"Job {job.id} is a schedule", "cancel()")
    assert (job.schedule.time_zone, job.schedule.next_time.hour) == ("Asia/Tokyo", 17)
    assert timedelta() < job.schedule.next_time - datetime.now(UTC) < timedelta(days=367)
    assert (job.schedule.last_job, job.schedule.skipped) == (None, None)
    with pytest.raises(muster.InvalidRequestError, match="no job yet"):
        job.wait()
    assert job.rerun().wait(check=True).schedule is None
    assert job.rerun(every="0 2 1 1 *", time_zone="UTC").schedule.next_time.hour == 2


def test_a_diff_has_each_kind_of_difference(api, folder):
    write_tree(folder, {"train.py": "a = 1\n\tb = '<i>'\n", "old.txt": "gone\n"})
    name, long = unique("baseline"), "x" * 200
    a = api.submit(f"echo {long} {{lr}}", name=name, params={"lr": 1}, hold=True)
    write_tree(folder, {"train.py": "a = 2\x1b\n\tb = '<i>'\n"})
    (folder / "old.txt").unlink()
    b = a.rerun(folder=".", name="other", params={"lr": 2}, time_limit="1h", hold=True)

    diff = api.diff(name, "last")

    assert (diff.a, diff.b, diff.notes) == (a.id, b.id, ())
    found = {(each.section, each.name): each for each in diff.differences}
    assert found["parameters", "lr"] == muster.Difference("parameters", "lr", "1", "2")
    assert (found["options", "time-limit"].a, found["code", "old.txt"].b) == (None, None)
    assert "-a = 1\n" in found["code", "train.py"].patch
    header = f"--- job-{a.id}/old.txt\n+++ /dev/null\n"
    assert_mentions(str(diff), f"{long} 2", "time-limit", header, "+a = 2\\x1b\n \tb")
    assert_mentions(diff._repr_html_(), "<td>lr</td>", "&lt;i&gt;", "-a = 1</span>")
    assert str(api.diff(a, a.id)) == f"Jobs {a.id} and {a.id} do not differ."
    assert "ran in place" in str(api.diff(a, api.submit("true", in_place=True, hold=True)))
