"""Metrics, the webhook, the daemons' logs, and backups of a team's cluster."""

import json
import os
import time
from datetime import datetime

import pytest

from harness import assert_mentions, eventually, held_port, shell, write_tree
from receivers import Hook, serving


def scraper(team):
    """Returns what reads /metrics with a monitor's token, as values by series."""
    browser, token = team.browser(), team.cli("tokens", "create", "--monitor").out.strip()

    def scrape():
        reply = browser.request("GET", "/metrics", Authorization=f"Bearer {token}")
        assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4"), reply.body
        samples = [line for line in reply.body.decode().splitlines() if not line.startswith("#")]
        return {series: float(value) for series, value in (line.split() for line in samples)}

    return scrape


def test_metrics_follow_the_cluster(team):
    scrape = scraper(team)
    team.complete("--", "true")
    team.complete("--", "false", status=1)
    team.wait_until_running(team.submit("--gpus", 1, *shell(team.gate().shell)))
    team.submit("--gpus", 2, "--", "true")
    team.cli("jobs", "--token", "wrong", status=1)

    metrics = scrape()

    expected = {
        'muster_nodes{state="ready"}': 1,
        'muster_nodes{state="lost"}': 0,
        "muster_gpus": 2,
        "muster_free_gpus": 1,
        'muster_queue_running_jobs{queue="default"}': 1,
        'muster_queue_waiting_gpus{queue="default"}': 2,
        'muster_ended_jobs_total{state="succeeded"}': 1,
        'muster_ended_jobs_total{state="failed"}': 1,
        'muster_calls_total{code="OK",method="SubmitJob"}': 4,
    }
    assert {series: metrics.get(series) for series in expected} == expected
    assert metrics['muster_refused_calls_total{code="UNAUTHENTICATED"}'] >= 1
    days = (metrics["muster_certificate_expiry_timestamp_seconds"] - time.time()) / 86400
    assert round(days) == 90


@pytest.fixture
def hook(team):
    with serving(Hook()) as server:
        team.restart_with(webhook=server.url)
        yield server


def test_webhook_hears_once_of_each_job_and_array(team, hook):
    alice = team.add_user("alice")
    failed = alice.complete("--name", "faces", *shell("echo private-words; exit 3"), status=3)
    array = alice.complete("--array", "1-3", "--", "true")
    cancelled = alice.submit("--hold", "--", "true")
    alice.cli("cancel", cancelled)

    posts = [hook.next_post() for _ in range(3)]

    assert [(post["id"], post["state"]) for post in posts] == [
        (failed, "FAILED"),
        (array, "SUCCEEDED"),
        (cancelled, "CANCELLED"),
    ]
    first = posts[0]
    assert (first["name"], first["owner"], first["exit_code"]) == ("faces", "alice", 3)
    assert first["url"] == f"https://{alice.browser().url.netloc}/jobs/{failed}"
    assert_mentions(first["text"], "faces", "alice", "failed", first["url"])
    assert "private-words" not in json.dumps(posts)


def test_webhook_is_tried_again_after_a_fault_but_not_after_a_refusal(team, hook):
    hook.statuses = [503, 200, 404]
    jobs = [team.complete("--", "true") for _ in range(3)]

    assert [hook.next_post()["id"] for _ in range(4)] == [jobs[0], *jobs]
    assert_mentions(team.head.log("scheduler"), f"job {jobs[1]}", "404")
    assert "hidden" not in team.head.log("scheduler")


@pytest.mark.parametrize("kind", ["scheduler", "agent"])
def test_daemon_logs_json(team, kind):
    machine = team.head if kind == "scheduler" else team.agents["node-1"]
    machine.cli("service", "stop", kind)
    (machine.state / f"{kind}.log").write_text("")
    machine.configure(kind, log_format="json")
    team.complete("--", "true")

    entries = [json.loads(line) for line in machine.log(kind).splitlines()]

    assert any("node-1" in entry["message"] for entry in entries)
    for entry in entries:
        assert entry["level"] in ("info", "warning", "error")
        assert datetime.fromisoformat(entry["time"]).tzinfo


def test_restored_cluster_knows_its_users_nodes_authority_and_secrets(team, tmp_path):
    alice = team.add_user("alice")
    write_tree(alice.folder, {"code": "code "})
    script = shell('cat code; printf %s "$KEY"')
    job = alice.complete("--secret", "KEY", *script, env={"KEY": "secret"})
    assert_mentions(alice.cli("backup", tmp_path / "refused", status=1).err, "admin")
    team.cli("backup", tmp_path / "backup")
    late = team.add_user("late")
    team.head.cli("service", "stop")
    state = team.head.state / "scheduler"
    state.rename(tmp_path / "lost")

    team.head.cli("restore", tmp_path / "backup", "--to", state)
    team.head.cli("service", "start")

    again = int(alice.cli("rerun", job).out)
    alice.wait(again)
    assert alice.logs(again) == alice.logs(job) == b"code ******"
    late.cli("jobs", status=1)
    subjects = [entry["subject"] for entry in team.json("audit", "--limit", 0)]
    assert {f"id: {job}", f"id: {again}"} <= set(subjects)
    team.add_node("node-2")


@pytest.mark.parametrize("is_journal", [True, False])
def test_lines_for_the_journal_have_their_priority(client, tmp_path, is_journal):
    (tmp_path / "token").write_text("0" * 48)
    with held_port() as port, (tmp_path / "log").open("w") as log:
        stream = os.fstat(log.fileno())
        client.spawn(
            *("muster-agent", "--scheduler", f"127.0.0.1:{port}", "--fake-gpus", 1),
            *("--token-file", tmp_path / "token"),
            env={"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino if is_journal else 0}"},
            stderr=log,
        )
        eventually(lambda: "No scheduler" in (tmp_path / "log").read_text(), "a warning")

    lines = (tmp_path / "log").read_text().splitlines()
    starts = {line[:4] if is_journal else line[0] for line in lines}
    assert starts == ({"<6>I", "<4>W"} if is_journal else {"I", "W"})


def test_head_makes_a_backup_without_signing_in_and_its_token_does_nothing_else(team, tmp_path):
    team.head.cli("backup", tmp_path / "backup")

    assert (tmp_path / "backup/muster.db").exists()
    assert team.json("audit", "--limit", 1)[0]["user"] == "unix:head"
    access = team.head.state / "scheduler/backup-access"
    assert access.stat().st_mode & 0o777 == 0o600
    assert not (tmp_path / "backup" / access.name).exists()
    token = access.read_text().splitlines()[1]
    for verb in (["jobs"], ["users", "add", "eve"], ["run", "--", "true"]):
        refused = team.cli(*verb, env={"MUSTER_TOKEN": token}, status=None)
        assert refused.status != 0
        assert_mentions(refused.err, "muster backup", "nothing else")


def test_restore_keeps_what_else_is_in_the_schedulers_home(team, tmp_path):
    team.cli("backup", tmp_path / "backup")
    later = team.complete("--", "echo", "later")
    home = team.head.state / "scheduler"
    write_tree(home, {".azure/tokens.json": "signed in", "service-account.json": "key"})
    team.head.cli("service", "stop")

    team.head.cli("restore", tmp_path / "backup", "--to", home)

    assert (home / ".azure/tokens.json").read_text() == "signed in"
    assert (home / "service-account.json").read_text() == "key"
    assert not list(home.glob(f"logs/{later}.*"))
