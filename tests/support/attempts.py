"""What the tests of retries, limits and checkpoints share."""

import shlex

from harness import eventually, shell

# Defines `commit NAME` and `save NAME CONTENT`, and $dir.
CHECKPOINT_FUNCTIONS = """
dir=$MUSTER_CHECKPOINT_DIR
commit() { printf '{"checkpoint": "%s"}\\n' "$1" >> "$MUSTER_EVENTS"; }
save() { printf %s "$2" > "$dir/$1" && commit "$1"; }
"""


def checkpointing(script):
    """Like `shell`, for a script that uses CHECKPOINT_FUNCTIONS."""
    return shell(CHECKPOINT_FUNCTIONS + script)


def endings(job):
    """Why each attempt ended, for a job as `show` has it."""
    return [attempt["reason_code"] for attempt in job["attempts"]]


def checkpoint_names(job):
    return [checkpoint["name"] for checkpoint in job["checkpoints"]]


def wait_for_job(cluster, job, condition, what):
    """Waits until `condition` holds for the job as `show` has it, and returns that."""

    def shown_if_so():
        shown = cluster.show(job)
        return shown if condition(shown) else None

    return eventually(shown_if_so, f"job {job} {what}")


def wait_for_reason(cluster, job, code):
    """Waits until the job is queued for this reason."""
    return wait_for_job(
        cluster,
        job,
        lambda shown: (shown["state"], shown["reason_code"]) == ("QUEUED", code),
        f"to be {code}",
    )


def wait_for_checkpoint(cluster, job, name):
    return wait_for_job(
        cluster, job, lambda shown: name in checkpoint_names(shown), f"to store {name}"
    )


def paste_remedy(cluster, job):
    """Has a shell run the line that `why` offers, and returns the line and what it printed."""
    _, heading, line = cluster.cli("why", job).out.partition("What may help:\n")
    assert heading, f"`why` offers no remedy for job {job}"
    return shlex.split(line), cluster.spawn("sh", "-c", line).finish().out
