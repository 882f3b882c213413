"""Looks at the jobs that a schedule has submitted."""

from datetime import datetime

from harness import eventually


def jobs_of(user, schedule):
    """Oldest first, and without the elements of arrays."""
    jobs = reversed(user.json("jobs", "--all", "--limit", 500))
    return [j for j in jobs if j["spec"]["scheduled_by"] == schedule and j["array_id"] is None]


def wait_for_jobs(user, schedule, count):
    eventually(lambda: len(jobs_of(user, schedule)) >= count, f"{count} jobs of the schedule")
    return jobs_of(user, schedule)


def assert_once_for_each_time(user, schedule, interval_s):
    def seconds(text):
        return datetime.fromisoformat(text).timestamp()

    jobs = jobs_of(user, schedule)
    a_time = seconds(user.show(schedule)["schedule"]["next_time"])
    # The next time is worked out after a job's submission, so no two share an interval.
    intervals = [(seconds(job["submit_time"]) - a_time + 0.01) // interval_s for job in jobs]
    assert len(set(intervals)) == len(intervals), intervals
