"""Time limits, hang timeouts and memory limits."""

from datetime import datetime

import pytest

from attempts import checkpoint_names, checkpointing, endings, paste_remedy
from harness import assert_mentions, eventually, python, shell

FOR_EVER = "while :; do sleep 0.05; done"
STAY = "time.sleep(600)"


def run_time(attempt):
    time = datetime.fromisoformat
    return (time(attempt["end_time"]) - time(attempt["place_time"])).total_seconds()


def hoarding(mebibytes, then=""):
    """A Python script that touches this much memory."""
    return f"import os, time\nhoard = b'x' * ({mebibytes} << 20)\n{then}\n"


def test_time_limit_leaves_the_grace_to_save_and_is_not_retried(cluster):
    script = f"trap 'sleep 0.3; save last words; exit 0' TERM; {FOR_EVER}"
    job = cluster.submit("--time-limit", "1s", "--retries", 2, *checkpointing(script))

    shown = cluster.wait(job, status=124)

    assert (shown["state"], endings(shown)) == ("FAILED", ["TIME_LIMIT"])
    assert checkpoint_names(shown) == ["last"]


def test_job_that_ignores_sigterm_is_killed_after_its_time_limit_and_grace(cluster):
    options = ("--time-limit", "1s", "--grace", "1s", "--gpus", 2, "--nodes", 2)
    job = cluster.submit(*options, *shell(f"trap '' TERM; {FOR_EVER}"))

    shown = cluster.wait(job, status=124)

    assert endings(shown) == ["TIME_LIMIT"]
    assert run_time(shown["attempts"][0]) >= 2


def test_time_in_the_queue_does_not_count_against_the_limit(cluster):
    job = cluster.submit("--hold", "--time-limit", "1s", "--", "sleep", 600)
    cluster.cli("wait", job, "--timeout", "1s", status=1)

    cluster.cli("release", job)

    assert run_time(cluster.wait(job, status=124)["attempts"][0]) >= 1


def test_remedy_for_a_time_limit_resumes_with_more_time(cluster):
    script = f"""
        if [ -n "$MUSTER_RESUME_FROM" ]; then exec cat "$MUSTER_RESUME_FROM"; fi
        save half 'half way'; {FOR_EVER}
    """
    job = cluster.submit("--time-limit", "2s", *checkpointing(script))
    cluster.wait(job, status=124)

    line, printed = paste_remedy(cluster, job)

    assert line == ["muster", "rerun", str(job), "--resume", "--time-limit", "4s"]
    assert cluster.wait(int(printed))["spec"]["time_limit"] == 4
    assert cluster.logs(int(printed)) == b"half way"


def test_signal_time_limit_and_memory_are_three_reasons(cluster):
    cases = {
        "SIGNALLED": (137, "SIGKILL", shell("kill -KILL $$")),
        "TIME_LIMIT": (124, "time limit", ["--time-limit", "1s", "--", "sleep", 600]),
        "OUT_OF_MEMORY": (137, "memory", ["--memory", "32M", *python(hoarding(128, STAY))]),
    }
    jobs = {code: cluster.submit(*arguments) for code, (_, _, arguments) in cases.items()}

    for code, (status, _, _) in cases.items():
        shown = cluster.wait(jobs[code], status)
        assert shown["reason_code"] == code
        assert [other for other in cases if cases[other][1] in shown["reason"]] == [code]
        assert shown["reason"] in cluster.cli("why", jobs[code]).out


def test_silent_job_is_restarted_from_its_checkpoint_without_a_retry(cluster):
    script = """
        if [ -n "$MUSTER_RESUME_FROM" ]; then exec cat "$MUSTER_RESUME_FROM"; fi
        save before 'before the hang'; kill -STOP $$
    """
    job = cluster.submit("--hang-timeout", "2s", "--grace", "0s", *checkpointing(script))

    assert endings(cluster.wait(job)) == ["HUNG", "COMPLETED"]
    assert cluster.logs(job) == b"before the hang"
    assert_mentions(cluster.cli("why", job).out, "no progress for 2s", "uses no retry")


def test_output_and_events_both_count_as_progress_and_only_the_first_node_needs_any(cluster):
    def for_three_seconds(action):
        return shell(f'for i in $(seq 30); do [ "$NODE_RANK" = 0 ] && {action}; sleep 0.1; done')

    event = """echo '{"metrics": {"n": 1}}' >> "$MUSTER_EVENTS" """
    options = ("--hang-timeout", "2s", "--no-requeue", "--nodes", 2)
    talking, reporting, silent = (
        cluster.submit(*options, *for_three_seconds(action))
        for action in ("printf .", event, "sleep 1")
    )

    assert endings(cluster.wait(talking)) == ["COMPLETED"]
    assert endings(cluster.wait(reporting)) == ["COMPLETED"]
    assert endings(cluster.wait(silent, status=124)) == ["HUNG"]


def test_job_that_always_hangs_is_given_up_and_the_remedy_waits_longer(cluster, gate):
    job = cluster.submit("--hang-timeout", "1s", *shell(f"echo loading; {gate.shell}"))

    assert endings(cluster.wait(job, status=124)) == ["HUNG"] * 3
    assert_mentions(cluster.cli("why", job).out, "given up", "Attempt 3", "loading")

    gate.open()
    _, printed = paste_remedy(cluster, job)
    assert cluster.wait(int(printed))["spec"]["hang_timeout"] == 2


@pytest.fixture(params=["cgroup", "watching"])
def limiting_cluster(request, start_cluster, tmp_path):
    """A cluster whose one node enforces memory limits in one of the two ways."""
    by_cgroup = request.param == "cgroup"
    cluster = start_cluster("--nodes", 0)
    agent = cluster.spawn(
        "muster-agent",
        *("--scheduler", cluster.address, "--token-file", cluster.agent_token_file),
        *("--name", "node", "--state-dir", tmp_path / "node", "--memory", "256M"),
        *("--fake-gpus", 8, *([] if by_cgroup else ["--no-cgroups"])),
    )
    eventually(cluster.nodes, "the node to join")
    if by_cgroup and "enforced by cgroups" not in agent.err:
        pytest.skip("the agent may not make cgroups here")
    assert_mentions(agent.err, f"enforced by {request.param}")
    cluster.breach_words = "reached its limit" if by_cgroup else "above its limit"
    yield cluster
    cluster.cancel_all()


HOARDERS = {
    "itself": hoarding(128, STAY),
    "child": f"import os, time\nif os.fork() == 0: hoard = b'x' * (128 << 20)\n{STAY}",
    "together": "import os\nos.fork(); os.fork()\n" + hoarding(24, STAY),
}


@pytest.mark.parametrize("script", HOARDERS.values(), ids=HOARDERS)
def test_job_above_its_memory_limit_is_killed_without_a_grace(limiting_cluster, script):
    deaf = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
    job = limiting_cluster.submit("--memory", "64M", "--grace", "10m", *python(deaf + script))

    shown = limiting_cluster.wait(job, status=137)

    assert shown["reason_code"] == "OUT_OF_MEMORY"
    assert_mentions(shown["reason"], limiting_cluster.breach_words, "64 MiB")


def test_pages_that_forked_workers_share_count_once(limiting_cluster):
    workers = "os.fork(); os.fork(); time.sleep(1)"
    limiting_cluster.cli("run", "--memory", "128M", *python(hoarding(64, workers)))


def test_job_without_memory_may_use_more_than_its_share(limiting_cluster):
    job = limiting_cluster.submit("--gpus", 1, *python(hoarding(96, "time.sleep(1)")))

    [task] = limiting_cluster.wait(job)["attempts"][0]["tasks"]

    assert task["memory_bytes"] == 32 << 20


def test_remedy_for_running_out_of_memory_gives_enough(cluster, gate):
    job = cluster.submit("--memory", "64M", *python(hoarding(80, gate.python)))
    cluster.wait(job, status=137)
    gate.open()

    line, printed = paste_remedy(cluster, job)

    assert line == ["muster", "rerun", str(job), "--memory", "128M"]
    cluster.wait(int(printed))


def test_memory_in_which_no_process_could_start_is_refused(client):
    refused = client.cli("submit", "--dry-run", "--memory", "16K", "--", "true", status=2)

    assert_mentions(refused.err, "memory", "4M", "unit")


def test_job_that_commits_without_pause_still_meets_its_time_limit(cluster):
    script = (
        'cd "$dir"; mkdir many; (cd many; seq 2000 | xargs touch); while :; do commit many; done'
    )
    job = cluster.submit("--time-limit", "1s", "--grace", "0s", *checkpointing(script))

    assert endings(cluster.wait(job, status=124)) == ["TIME_LIMIT"]
