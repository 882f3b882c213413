"""--notify, and Slurm's --mail-user."""

import contextlib

import pytest

from harness import assert_mentions, held_port, shell
from receivers import Hook, MailServer, serving


@pytest.fixture
def told(start_cluster, tmp_path):
    """A cluster that may post to its `hook` and to a `silent` port, and send `mail`."""
    with contextlib.ExitStack() as stack:
        hook, mail = (stack.enter_context(serving(kind())) for kind in (Hook, MailServer))
        silent = stack.enter_context(held_port(listening=True))
        (tmp_path / "scheduler.yaml").write_text(
            f"smtp: {mail.url}\nmail_from: muster@lab.invalid\n"
            f"notify_hosts: 127.0.0.1:{hook.server_port},127.0.0.1:{silent}\n"
        )
        cluster = start_cluster("--config", tmp_path / "scheduler.yaml")
        cluster.hook, cluster.mail, cluster.silent = hook, mail, silent
        yield cluster


def test_mail_and_webhook_hear_how_a_job_ended(told):
    name = "naïve <@all>\r\nBcc: x@y"
    addresses = [f"http://127.0.0.1:{told.silent}/x", told.hook.url, "ada@lab.invalid"]
    flags = [word for address in addresses for word in ("--notify", address)]

    job = told.complete("--name", name, *flags, *shell("exit 3"), status=3)

    post = told.hook.next_post()
    assert (post["event"], post["id"], post["state"]) == ("end", job, "FAILED")
    assert_mentions(post["text"], "status 3", f"/jobs/{job}")
    assert "<@" not in post["text"]
    recipient, mail = told.mail.next_mail()
    assert (recipient, mail["To"], mail["Bcc"]) == ("ada@lab.invalid", "ada@lab.invalid", None)
    assert_mentions(mail["Subject"], f"Job {job}", "naïve", "failed")
    assert_mentions(mail.get_content(), "status 3", f"muster why {job}")


def test_only_the_events_that_were_asked_for_are_told_and_an_array_once(told):
    def complete(events, *flags, status=0):
        words = [word for event in events for word in ("--notify-on", event)]
        command = shell(f"exit {status}")
        return told.complete("--notify", told.hook.url, *words, *flags, *command, status=status)

    complete(["fail"])
    failed = complete(["fail"], status=1)
    array = complete(["start", "end"], "--array", "1-3")
    last = complete([])

    posts = [told.hook.next_post() for _ in range(4)]
    assert [(post["id"], post["event"]) for post in posts] == [
        (failed, "end"),
        (array, "start"),
        (array, "end"),
        (last, "end"),
    ]


def test_a_stall_is_told_while_the_job_runs(told, gate):
    chatter = "for i in $(seq 40); do echo $i; sleep 0.05; done"
    job = told.submit("--notify", told.hook.url, *shell(f"{chatter}; {gate.shell}"))

    post = told.hook.next_post()

    assert (post["id"], post["event"], post["state"]) == (job, "stall", "RUNNING")
    gate.open()
    assert told.hook.next_post()["event"] == "end"


def test_only_the_admins_hosts_are_allowed(told, cluster):
    allowed = f"127.0.0.1:{told.hook.server_port}"
    for url in ("http://127.0.0.1:1/x", f"http://{allowed}@127.0.0.1:1/", f"http://{allowed}0/x"):
        assert_mentions(told.cli("submit", "--notify", url, "--", "true", status=2).err, "notify")
    for address, word in [(told.hook.url, "notify_hosts"), ("a@b", "smtp"), ("ada", "address")]:
        assert_mentions(
            cluster.cli("submit", "--notify", address, "--", "true", status=2).err, word
        )


def test_slurms_mail_options(told, cluster):
    def sbatch(user, *flags):
        program = user.cli("slurm-path").out.strip() + "/sbatch"
        words = ("--parsable", "--wait", "--mail-user=ada@lab.invalid", *flags, "--wrap=true")
        return user.spawn(program, *words).finish()

    sbatch(told, "--mail-type=NONE")
    sbatch(told, "--mail-type=FAIL")
    job = int(sbatch(told, "--mail-type=BEGIN,END").out)

    for event in ("started", "succeeded"):
        assert_mentions(told.mail.next_mail()[1]["Subject"], f"Job {job} ", event)
    assert_mentions(sbatch(cluster, "--mail-type=END").err, "warning", "sends no mail")
