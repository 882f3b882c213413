"""submit, run, wait, cancel, show, jobs and nodes: what they print, and how they exit."""

import re
import signal

import pytest

from harness import assert_mentions, shell

NO_SUCH_JOB = 987654


def test_submit_prints_the_id_and_nothing_else(cluster):
    first, second = (cluster.cli("submit", "--", "true").out for _ in range(2))

    assert re.fullmatch(r"[1-9]\d*\n", first)
    assert int(second) > int(first)


def test_run_says_what_was_granted_apart_from_the_jobs_output(cluster):
    ran = cluster.cli("run", "--gpus", 1, *shell("echo $MUSTER_JOB_ID $MUSTER_NODE"))

    job, node = ran.out.split()
    assert_mentions(ran.err, job, node, "GPU", "fake")
    assert "\x1b" not in ran.err


def test_run_exits_with_the_jobs_status_and_says_why(cluster):
    failed = cluster.cli("run", *shell("echo partial; exit 42"), status=42)
    assert failed.out == "partial\n"
    assert_mentions(failed.err, "42")
    assert_mentions(cluster.cli("run", "--", "no-such-program", status=127).err, "no-such-program")


def test_ctrl_c_in_run_leaves_the_job_running_and_says_how_to_go_on(cluster, gate):
    run = cluster.start("run", *shell(f"echo $MUSTER_JOB_ID; {gate.shell}; echo finished"))
    run.wait_for_output(b"\n")
    job = int(run.stdout)

    run.popen.send_signal(signal.SIGINT)

    assert_mentions(run.finish(status=130).err, f"muster cancel {job}", f"muster logs -f {job}")
    gate.open()
    assert cluster.wait(job)["state"] == "SUCCEEDED"
    assert cluster.logs(job).endswith(b"finished\n")


def test_run_exits_with_143_when_someone_cancels_its_job(cluster, gate):
    run = cluster.start("run", *shell(f"echo $MUSTER_JOB_ID; {gate.shell}"))
    run.wait_for_output(b"\n")

    cluster.cli("cancel", int(run.stdout))

    assert_mentions(run.finish(status=143).err, "cancelled")


def test_wait_for_several_jobs_outlasts_a_failure_and_exits_with_it(cluster, gate):
    failing, slow = cluster.submit(*shell("exit 5")), cluster.submit(*shell(gate.shell))
    waiting = cluster.start("wait", failing, slow)
    cluster.wait(failing, status=5)
    cluster.wait_until_running(slow)
    assert waiting.popen.poll() is None

    gate.open()

    waiting.finish(status=5)
    assert cluster.show(slow)["state"] == "SUCCEEDED"


def test_wait_gives_up_at_its_timeout_and_leaves_the_job_alone(cluster, gate):
    job = cluster.submit(*shell(gate.shell))
    cluster.wait_until_running(job)

    assert_mentions(cluster.cli("wait", job, "--timeout", "1s", status=1).err, job)
    assert cluster.show(job)["state"] == "RUNNING"


def test_cancel_takes_running_and_waiting_jobs_at_once(cluster, gate):
    running = cluster.submit("--gpus", 4, "--nodes", 2, *shell(gate.shell))
    waiting = cluster.submit("--gpus", 1, "--", "true")
    cluster.wait_until_running(running)

    cluster.cli("cancel", waiting, running)

    for job in (running, waiting):
        ended = cluster.wait(job, status=143)
        assert (ended["state"], ended["reason_code"]) == ("CANCELLED", "CANCELLED")
        assert ended["exit_code"] is None
        assert_mentions(cluster.cli("why", job).out, "cancelled")
    assert cluster.show(waiting)["attempts"] == []


def test_cancel_leaves_an_ended_job_as_it_is(cluster):
    ended = cluster.wait(cluster.submit("--", "true"))

    cluster.cli("cancel", ended["id"])

    assert cluster.show(ended["id"]) == ended


def test_cancel_goes_on_past_an_unknown_id(cluster, gate):
    job = cluster.submit(*shell(gate.shell))

    assert_mentions(cluster.cli("cancel", NO_SUCH_JOB, job, status=1).err, NO_SUCH_JOB)
    assert cluster.wait(job, status=143)["state"] == "CANCELLED"


@pytest.mark.parametrize(
    "verb", ["show", "logs", "logs -f", "wait", "cancel", "why", "metrics", "get --to out"]
)
def test_unknown_job_fails_with_its_id(cluster, verb):
    failed = cluster.cli(*verb.split(), NO_SUCH_JOB, status=1)

    assert failed.out == ""
    assert_mentions(failed.err, NO_SUCH_JOB)


def test_show_tells_what_was_asked_what_was_granted_and_how_it_ended(cluster):
    options = ["--name", "baseline", "--experiment", "ablation", "--priority", 3, "--gpus", 1]
    job = cluster.submit(*options, "--cpus", 2.5, "--memory", "64m", *shell("exit 9"))

    shown = cluster.wait(job, status=9)

    expected = {"id": job, "name": "baseline", "experiment": "ablation", "exit_code": 9}
    assert {key: shown[key] for key in expected} == expected
    assert (shown["spec"]["priority"], shown["spec"]["command"]) == (3, ["sh", "-c", "exit 9"])
    [attempt] = shown["attempts"]
    [task] = attempt["tasks"]
    assert (attempt["number"], task["cpus"], task["memory_bytes"]) == (1, 2.5, 64 << 20)
    assert [gpu["fake"] for gpu in task["gpus"]] == [True]
    assert_mentions(
        cluster.cli("show", job).out, "baseline", "FAILED", shown["reason"], task["node"], "fake"
    )


def test_running_job_has_no_exit_code_or_end_time(cluster, gate):
    shown = cluster.wait_until_running(cluster.submit(*shell(gate.shell)))

    assert (shown["exit_code"], shown["end_time"]) == (None, None)


def test_jobs_lists_the_newest_first_and_filters(cluster, gate):
    experiment = ["--experiment", "listing"]
    succeeded = cluster.submit(*experiment, "--", "true")
    failed = cluster.submit(*experiment, "--", "false")
    running = cluster.submit(*experiment, *shell(gate.shell))
    unrelated = cluster.submit(*shell(gate.shell))
    cluster.cli("wait", succeeded, failed, status=1)
    cluster.wait_until_running(running)

    assert cluster.job_ids()[:2] == [unrelated, running]
    assert cluster.job_ids(*experiment, "--all") == [running, failed, succeeded]
    assert cluster.job_ids(*experiment, "--all", "--limit", 2) == [running, failed]
    assert cluster.job_ids(*experiment, "--state", "FAILED") == [failed]
    assert cluster.job_ids(*experiment, "--state", "running") == [running]
    assert cluster.job_ids("--all", "--experiment", "never-used") == []


def test_jobs_table_is_aligned(cluster):
    names = ["a", "a-much-longer-name"]
    jobs = [cluster.submit("--experiment", "table", "--name", name, "--", "true") for name in names]
    cluster.cli("wait", *jobs)

    header, *rows = cluster.cli("jobs", "--all", "--experiment", "table").out.splitlines()

    assert [row.split()[0] for row in rows] == [str(job) for job in reversed(jobs)]
    assert {row.index("SUCCEEDED") for row in rows} == {header.index("STATE")}


def test_control_characters_cannot_steer_the_terminal(cluster, folder):
    hostile = "red\x1b[31m\x07\r\nforged\x9b"
    (folder / "events").write_text('{"step": 1, "metrics": {"loss\\u001b[2J": 1}}\n')
    reporter = cluster.submit(*shell('cat events >> "$MUSTER_EVENTS"'))
    options = ["--experiment", "hostile", "--name", hostile, "--env", f"A={hostile}"]
    missing = cluster.submit(*options, "--", hostile)
    cluster.cli("wait", reporter, missing, status=127)

    table = cluster.cli("jobs", "--all", "--experiment", "hostile").out
    shown, why = cluster.cli("show", missing).out, cluster.cli("why", missing).out
    metrics = cluster.cli("metrics", reporter).out

    assert table.count("\n") == 2
    for text, word in [(table, "red"), (shown, "forged"), (why, "forged"), (metrics, "loss")]:
        assert word in text
        assert text.replace("\n", "").isprintable()
    assert cluster.show(missing)["spec"]["command"] == [hostile]


def test_nodes_shows_what_is_free_and_that_the_gpus_are_fake(cluster, gate):
    job = cluster.submit("--gpus", 1, *shell(gate.shell))
    busy = cluster.wait_until_running(job)["attempts"][0]["tasks"][0]["node"]

    nodes = cluster.nodes()

    assert list(nodes) == ["node-1", "node-2"]
    assert len({gpu["uuid"] for node in nodes.values() for gpu in node["gpus"]}) == 4
    for name, node in nodes.items():
        assert (node["state"], node["cpus"]) == ("READY", 64)
        usage = (node["free_gpus"], node["free_cpus"], node["jobs"])
        assert usage == ((1, 32, [job]) if name == busy else (2, 64, []))
    _, *rows = cluster.cli("nodes").out.splitlines()
    for name, row in zip(nodes, rows, strict=True):
        assert_mentions(row, name, "READY", "fake")
