"""Secrets reach their owner's jobs, and appear nowhere else."""

import hashlib
import subprocess

from harness import Process, assert_mentions, eventually, shell, unique
from muster.v1 import job_service_pb2

# In capitals, or it would be masked.
PRINT = shell('printf %s "$HF_TOKEN" | tr a-z A-Z')


def test_secret_reaches_the_job_and_no_listing_page_or_log(team):
    alice, gate, value = team.add_user("alice"), team.gate(), unique("hf")
    script = f'printf %s "$HF_TOKEN" | sha256sum; echo $PPID; {gate.shell}; exit 3'
    submitted = alice.cli("submit", "--secret", "HF_TOKEN", *shell(script), env={"HF_TOKEN": value})
    job = int(submitted.out)
    alice.wait_until_running(job)
    alice.wait_for_log(job, b"-\n")
    dry_run = alice.cli(
        "submit", "--dry-run", "--secret", "HF_TOKEN", *PRINT, env={"HF_TOKEN": value}
    )
    gate.open()
    alice.wait(job, status=3)
    assert alice.logs(job).decode().startswith(hashlib.sha256(value.encode()).hexdigest())

    shown = submitted.err + dry_run.out + dry_run.err
    for user in (alice, team):
        for verb in (["show", job], ["why", job], ["compare", job], ["jobs", "--all"], ["secrets"]):
            shown += user.cli(*verb).out + user.cli(*verb, "--json").out
    shown += team.cli("audit", "--limit", 0, "--json").out
    browser = alice.browser()
    browser.sign_in()
    replies = [
        browser.call("JobService/GetJob", job_service_pb2.GetJobRequest(id=job)),
        browser.call("JobService/ExplainJob", job_service_pb2.ExplainJobRequest(id=job)),
        browser.call("JobService/ListJobs"),
        browser.call("AccessService/ListSecrets"),
    ]
    assert [reply.messages()[1] for reply in replies] == [0] * len(replies)
    shown += "".join(reply.body.decode(errors="replace") for reply in replies)
    shown += team.head.log("scheduler") + team.agents["node-1"].log("agent")

    assert "HF_TOKEN" in alice.cli("show", job).out
    assert value not in shown


def test_secret_is_on_no_command_line_and_leaves_the_node_with_its_job(team):
    gate, value, node = team.gate(), unique("hf"), team.agents["node-1"]
    script = f"echo $$ $PPID; {gate.shell}"
    job = team.submit("--secret", "HF_TOKEN", *shell(script), env={"HF_TOKEN": value})
    processes = [Process(pid) for pid in team.wait_for_log(job, b"\n").split()]

    assert value not in "".join(process.command_line() for process in processes)
    gate.open()
    team.wait(job)

    def files_with_it():
        grep = ["grep", "-rlsF", "--devices=skip", value, node.home]
        return subprocess.run(grep, stdout=subprocess.PIPE, check=False).stdout

    eventually(lambda: not files_with_it(), "the secret to leave the node's disk")


def test_stored_secret_is_its_owners_alone(team, tmp_path):
    alice, bob = team.add_user("alice"), team.add_user("bob")
    (tmp_path / "typed").write_text("alice's\n")
    with (tmp_path / "typed").open() as typed:
        alice.cli("secrets", "set", "HF_TOKEN", stdin=typed)
    job = alice.complete("--secret", "HF_TOKEN", *PRINT)

    assert alice.logs(job) == b"ALICE'S"
    assert alice.cli("run", *PRINT).out == ""
    assert (alice.json("secrets"), bob.json("secrets")) == (["HF_TOKEN"], [])
    assert_mentions(bob.cli("rerun", job, status=2).err, "bob has no secret HF_TOKEN")
    bob.cli("secrets", "set", "HF_TOKEN", env={"HF_TOKEN": "bob's"})
    again = int(bob.cli("rerun", job).out)
    bob.wait(again)
    assert bob.logs(again) == b"BOB'S"


def test_job_whose_secret_was_removed_fails_by_itself_and_names_it(team):
    variables = {"HF_TOKEN": "x"}
    jobs = [team.submit("--hold", "--secret", "HF_TOKEN", *PRINT, env=variables) for _ in range(3)]
    team.cli("secrets", "remove", "HF_TOKEN")

    team.cli("release", *jobs)

    for job in jobs:
        failed = team.wait(job, status=None)
        assert (failed["state"], len(failed["attempts"])) == ("FAILED", 1)
        assert_mentions(failed["reason"], "HF_TOKEN")
    assert team.nodes()["node-1"]["state"] == "READY"


def test_value_that_is_typed_in_the_place_of_a_name_is_not_repeated(team):
    value = unique("hf")
    slip = f"HF_TOKEN={value}"
    refusals = [
        team.cli("submit", "--secret", slip, "--", "true", status=2),
        team.cli("secrets", "set", slip, status=2),
        team.cli("secrets", "remove", slip, status=None),
    ]
    said = "".join(refused.err for refused in refusals)
    assert value not in said + team.cli("audit", "--limit", 0, "--json").out
