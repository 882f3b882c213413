"""What one user of a team's cluster can find of another's keys, jobs and data sets."""

import pytest

from harness import assert_mentions, report, shell, unique, write_tree
from team import IS_ROOT, OTHER_ACCOUNT, arguments_of

# It shows its key in all the ways that scripts do, and then fails with it.
LEAKY = """#!/bin/sh
#SBATCH --job-name leaky
echo "key: $API_KEY"
printf %s "${API_KEY%????????}"; sleep 0.3; echo "${API_KEY#${API_KEY%????????}}"
cat .env
env > outputs/env.txt
echo model > outputs/model
printf '{"params": {"key": "%s"}, "metrics": {"loss": 1}}\\n' "$API_KEY" >> "$MUSTER_EVENTS"
echo "Error: 401 for $API_KEY" >&2
exit 1
"""


@pytest.fixture
def alice(team):
    return team.add_user("alice")


@pytest.fixture
def bob(team):
    return team.add_user("bob", account=OTHER_ACCOUNT)


def use_agent_that_is_not_root(team):
    """Only this account may be able to load the libraries of a checkout's `muster-slurm`."""
    if IS_ROOT:
        team.cli("nodes", "drain", "node-1")
        join = ("muster", "join", *arguments_of(team.join_line, "join"), "--address", "127.0.0.1")
        team.machine().spawn("unshare", "--map-user=1", "--map-group=1", *join).finish()


def all_readable(user, job, scratch):
    """All that the verbs give this user of a job."""
    found = b""
    for verb in ("show", "why", "logs", "ls", "metrics", "compare", "runs"):
        for form in ([], ["--json"]):
            result = user.cli(verb, job, *form, status=None)
            found += result.stdout + result.err.encode()
    found += user.cli("jobs", "--all", "--json").stdout
    for part in ([], ["--code"], ["--checkpoint"]):
        user.cli("get", job, *part, "--to", scratch / unique("got"), status=None)
    user.cli("data", "add", name := unique("copy"), f"job:{job}", status=None)
    user.cli("data", "get", name, "--to", scratch / name, status=None)
    reading = ("--input", f"theirs=job:{job}", *shell("grep -r '' theirs/"))
    found += user.cli("run", "--code", scratch, *reading, status=None).stdout
    found += user.cli("rerun", job, "-f", status=None).stdout
    return found + b"".join(path.read_bytes() for path in scratch.rglob("*") if path.is_file())


@pytest.mark.parametrize("way", ["secret-file", "secret", "env", "sbatch"])
def test_key_is_nowhere_that_a_colleague_can_read(team, alice, bob, folder, tmp_path, way):
    key = unique("sk-made-up")
    write_tree(folder, {".env": f"API_KEY={key}\n", "job.sh": LEAKY})
    env = {"API_KEY": key, "MUSTER_TOKEN": alice.token}
    if way == "sbatch":
        use_agent_that_is_not_root(team)
        job = int(alice.cli("submit", "job.sh", "--snapshot", env=env).out)
    else:
        value = {"secret-file": ".env", "secret": "API_KEY", "env": f"API_KEY={key}"}[way]
        job = alice.submit(f"--{way}", value, "--", "sh", "job.sh", env=env)
    alice.wait(job, status=1)
    (scratch := tmp_path / "bobs").mkdir()

    found = all_readable(bob, job, scratch)

    assert b"key: " + b"*" * len(key) in found
    assert b"model\n" in found
    assert key[:-8].encode() not in found
    assert alice.token.encode() not in found
    assert f"API_KEY={key}" in alice.outputs(job)["env.txt"]


def test_secret_file_is_read_as_dotenv_reads_it_and_stays_with_its_job(alice, bob, folder):
    text = "\ufeff# keys\r\nexport A = \"two\\nlines\" # note\r\nB='${A}'\r\n\r\nC=${A}#1\r\n"
    (folder / "keys").write_bytes(text.encode())
    check = shell(
        """[ "$A|$B|$C" = "$(printf 'two\\nlines|${A}|two\\nlines#1')" ] && [ ! -e keys ]"""
    )

    job = alice.complete("--secret-file", "keys", *check)
    (folder / "keys").write_text("A=1\nno value here\n")

    alice.cli("rerun", job, "-f", "--fresh-code")
    assert alice.json("secrets") == []
    assert_mentions(bob.cli("rerun", job, status=2).err, "secret")
    refused = alice.cli("submit", "--secret-file", "keys", *check, status=2).err
    assert_mentions(refused, "keys", "line 2", "NAME=VALUE")
    assert "no value here" not in refused


def test_plain_settings_of_a_secret_file_spoil_no_parameter_or_file(alice, bob, folder):
    write_tree(folder, {".env": "MODEL=resnet50\nSALT=a1b2c3d4e5f6g7\n"})
    params = report(params={"model": "resnet50"})
    script = f"echo $MODEL | tee outputs/model; echo $SALT > outputs/salt; {params}"

    job = alice.complete("--secret-file", ".env", *shell(script))

    assert (bob.params(job), bob.outputs(job)) == ({"model": "resnet50"}, {"model": "resnet50\n"})
    assert bob.logs(job) == b"********\n"
    refused = bob.cli("run", "--input", f"in=job:{job}", "--", "true", status=1)
    assert_mentions(refused.err, "'salt' holds a secret", f"job:{job}/PATH")
    bob.complete("--input", f"in=job:{job}/model", "--", "cat", "in/model")
    assert_mentions(alice.cli("data", "add", "kept", f"job:{job}").err, "secret of the job: salt")


def test_secrets_and_privacy_follow_a_jobs_files(alice, bob):
    key = unique("sk-made-up")
    job = alice.complete("--secret", "KEY", *shell("echo $KEY > outputs/key"), env={"KEY": key})
    passes_on = shell("cat in/key | tee outputs/key")

    for _ in range(2):
        job = alice.complete("--input", f"in=job:{job}", *passes_on)
        assert (bob.logs(job).decode(), bob.outputs(job)) == ("*" * len(key) + "\n", {})

    private = alice.complete("--private", "--input", f"in=job:{job}", *passes_on)
    bob.cli("logs", alice.complete("--input", f"in=job:{private}", *passes_on), status=1)


def test_jupyters_token_is_for_the_jobs_owner(alice, bob):
    link = "http://127.0.0.1:8888/lab?token=" + "0123abcd" * 6
    job = alice.complete("--env", "DIGITS=0123abcd", *shell(f"echo {link[:-48]}{'$DIGITS' * 6}"))

    assert link.encode() in alice.logs(job)
    assert bob.logs(job) == f"{link[:-48]}{'*' * 48}\n".encode()


def test_private_job_is_closed_to_its_queue(team, alice, bob, folder, tmp_path):
    words = unique("unpublished")
    write_tree(folder, {"code": words})
    script = f"echo {words} | tee outputs/model; {report(params={'idea': words})}"
    job = alice.complete("--private", "--experiment", "plans", *shell(script))
    alice.cli("data", "add", "model", f"job:{job}")
    (scratch := tmp_path / "bobs").mkdir()

    assert words.encode() not in all_readable(bob, job, scratch)
    assert bob.json("data list") == []
    alice.cli("data", "add", "open", "code", "--public")
    assert_mentions(alice.cli("data", "add", "open", f"job:{job}", status=1).err, "private")
    assert_mentions(bob.cli("logs", job, status=1).err, "private")
    assert words.encode() in team.logs(job)
    assert alice.show(int(alice.cli("rerun", job).out))["spec"]["private"]


def test_data_set_is_for_its_owners_queues_until_it_is_shared(team, folder):
    for queue in ("vision", "speech"):
        team.cli("queues", "set", queue)
    alice, bob, carol = (
        team.add_user(name, "--queues", queue)
        for name, queue in {"alice": "vision", "bob": "vision", "carol": "speech"}.items()
    )
    write_tree(folder, {"scans/1": "first"})
    alice.cli("data", "add", "scans", "scans")

    def readers():
        can = set()
        for name, user in {"admin": team, "bob": bob, "carol": carol}.items():
            uses = ("submit", "--hold", "--input", "in=data:scans@1", "--", "true")
            answers = {
                bool(user.json("data list")),
                user.cli("data", "show", "scans@1", status=None).status == 0,
                user.cli("data", "get", "scans", "--to", unique("to"), status=None).status == 0,
                user.cli(*uses, status=None).status == 0,
            }
            assert len(answers) == 1, name
            can |= {name} if answers.pop() else set()
        return can

    assert readers() == {"admin", "bob"}
    write_tree(folder, {"scans/1": "second"})
    alice.cli("data", "add", "scans", "scans", "--private")
    assert readers() == {"admin"}
    alice.cli("data", "share", "scans", "--queue", "speech")
    assert readers() == {"admin", "carol"}
    carol.cli("data", "share", "scans", "--public", status=1)
    alice.cli("data", "share", "scans", "--public")
    team.restart_with()
    assert readers() == {"admin", "bob", "carol"}
