"""OpenSSH, scp, rsync, git and Jupyter, into running jobs."""

import json
import os
import signal
import socket
import subprocess
import urllib.error
import urllib.request

import pytest

from harness import Process, assert_mentions, eventually, free_port, read_tree, shell, write_tree
from team import OTHER_ACCOUNT
from terminal import Terminal


def settings_of(user, tmp_path):
    path = tmp_path / f"{user.home.name}.config"
    path.write_text(user.cli("ssh-config").out)
    return path


@pytest.fixture
def job(cluster, folder, gate):
    (folder / "code").write_text("snapshot")
    submitted = cluster.submit("--gpus", 1, "--env", "MODE=fast", *shell(gate.shell))
    cluster.wait_until_running(submitted)
    return submitted


@pytest.fixture
def config(cluster, tmp_path):
    return settings_of(cluster, tmp_path)


def run(*words, **options):
    """As an editor would, without Muster's variables."""
    words = [str(word) for word in words]
    return subprocess.run(words, capture_output=True, check=True, timeout=180, **options).stdout


def test_a_command_has_the_jobs_folder_variables_and_gpus(cluster, job):
    [gpu] = cluster.show(job)["attempts"][0]["tasks"][0]["gpus"]

    ran = cluster.cli(
        "ssh", job, "--", "echo $(cat code) $MODE $MUSTER_GPUS; echo e >&2; exit 7", status=7
    )

    assert (ran.out.split(), ran.err) == (["snapshot", "fast", gpu["uuid"]], "e\n")
    assert cluster.cli("ssh", "last", "--", "printf", "%s|", "a b", "$c").out == "a b|$c|"


def test_a_terminal_has_its_size_and_its_keys(cluster, job):
    with Terminal(cluster, "ssh", job, size=(31, 113), env={"TERM": "vt220"}) as terminal:
        assert terminal.ask("$(stty size) $TERM $MODE") == "31 113 vt220 fast"
        terminal.resize(50, 200)
        eventually(lambda: terminal.ask("$(stty size)") == "50 200", "the new size")
        terminal.press("sh -c 'echo pid $$; exec sleep 600'\n")
        sleeper = Process(terminal.expect(r"pid (\d+)\s")[1])
        terminal.press("\x03")
        sleeper.wait()

        terminal.press("sleep 600 & exit 4\n")

        terminal.finish(status=4)


@pytest.mark.parametrize("protocol", [[], ["-O"]], ids=["sftp", "scp"])
def test_scp_copies_both_ways(job, config, tmp_path, protocol):
    data = os.urandom(30 << 20)
    (tmp_path / "sent").write_bytes(data)

    run("scp", "-F", config, *protocol, tmp_path / "sent", f"muster-{job}:outputs/big")
    run("scp", "-F", config, *protocol, f"muster-{job}:outputs/big", tmp_path / "back")

    assert ((tmp_path / "back").read_bytes() == data) is True


def test_a_slow_reader_gets_every_byte_of_its_input(job, config):
    data = os.urandom(20 << 20)

    echoed = run("ssh", "-F", config, f"muster-{job}", "sleep 1; cat", input=data)

    assert (len(echoed), echoed == data) == (len(data), True)


def test_rsync_and_git_work_on_the_jobs_folder(clients, cluster, job, config, tmp_path):
    files = {"a.py": "a", "deep/b.py": "b"}
    source = write_tree(tmp_path / "source", files)
    rsync = clients / "rsync"
    run(
        rsync, "-ae", f"ssh -F {config}", f"--rsync-path={rsync}", f"{source}/", f"muster-{job}:new"
    )
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm x"
    cluster.cli("ssh", job, "--", f"cd new && {commit}")

    run(
        "git",
        "-c",
        f"core.sshCommand=ssh -F {config}",
        "clone",
        f"muster-{job}:new",
        tmp_path / "c",
    )

    assert {name: (tmp_path / "c" / name).read_text() for name in files} == read_tree(source)


def test_a_server_that_a_session_leaves_is_reached_and_ends_with_the_job(
    cluster, job, config, gate
):
    """An editor starts its server over one connection, and reaches it through SOCKS."""
    port, socks = free_port(), free_port()
    serve = f"setsid python3 -m http.server -b 127.0.0.1 {port} >/dev/null 2>&1 & echo $!"
    server = Process(run("ssh", "-F", config, "-T", f"muster-{job}", "sh", input=serve.encode()))
    cluster.spawn("ssh", "-F", config, "-N", "-D", socks, f"muster-{job}")

    def fetch():
        try:
            with socket.create_connection(("127.0.0.1", socks)) as through:
                through.sendall(b"\4\1" + port.to_bytes(2) + b"\x7f\0\0\1\0")
                through.recv(8)
                through.sendall(b"GET /code HTTP/1.0\r\n\r\n")
                return through.makefile("rb").read().endswith(b"snapshot")
        except OSError:
            return False

    eventually(fetch, "the job's server")
    gate.open()
    cluster.wait(job)
    assert not server.alive


def test_the_users_ssh_agent_can_be_forwarded(cluster, job, config, tmp_path_factory):
    keys = tmp_path_factory.mktemp("k")
    env = {**os.environ, "SSH_AUTH_SOCK": str(keys / "s")}
    cluster.spawn("ssh-agent", "-D", "-a", keys / "s")
    eventually((keys / "s").exists, "the agent")
    run("ssh-keygen", "-t", "ed25519", "-N", "", "-C", "laptop-key", "-f", keys / "key")
    run("ssh-add", keys / "key", env=env)

    assert b"laptop-key" in run("ssh", "-F", config, "-A", f"muster-{job}", "ssh-add -l", env=env)
    assert run("ssh", "-F", config, f"muster-{job}", "echo $SSH_AUTH_SOCK", env=env) == b"\n"


def test_ssh_says_why_it_cannot_enter(cluster, config):
    ended = cluster.complete("--", "true")

    assert_mentions(cluster.cli("ssh", ended, status=1).err, ended, "ended")
    refused = cluster.spawn("ssh", "-F", config, "muster-nothing").finish(status=255)
    assert_mentions(refused.err, "no job named 'nothing'")


def test_only_its_owner_can_enter_a_job(team, tmp_path):
    alice, bob = team.add_user("alice"), team.add_user("bob", account=OTHER_ACCOUNT)
    with Terminal(alice, "shell") as terminal:
        job = int(terminal.ask("$MUSTER_JOB_ID"))

        attempts = [
            bob.cli("ssh", job, "--", "true", status=255).err,
            bob.spawn("scp", "-F", settings_of(bob, tmp_path), f"muster-{job}:x", tmp_path)
            .finish(status=255)
            .err,
            bob.cli("jupyter", job, status=1).err,
        ]
        with Terminal(bob, "attach", job) as intruder:
            attempts.append(intruder.finish(status=1))

        for attempt in attempts:
            assert_mentions(attempt, "alice's")
        assert terminal.ask("still mine") == "still mine"


def test_jupyter_prints_a_link_that_works_and_that_no_log_has(clients, cluster, folder, tmp_path):
    (folder / "notes.txt").write_text("")
    env = {"PATH": f"{os.environ['PATH']}:{clients}"}
    own_home = ("--env", f"HOME={tmp_path}")
    served = cluster.start("jupyter", "--gpus", 1, *own_home, env=env)
    served.wait_for_output(b"\n")
    address, _, token = served.stdout.decode().strip().partition("/?token=")

    with urllib.request.urlopen(f"{address}/api/contents?token={token}") as answer:
        assert "notes.txt" in [entry["name"] for entry in json.load(answer)["content"]]
    with pytest.raises(urllib.error.HTTPError, match="403") as refusal:
        urllib.request.urlopen(f"{address}/api/contents")
    refusal.value.close()

    served.popen.send_signal(signal.SIGINT)
    assert_mentions(served.finish(status=130).err, "muster jupyter")
    again = cluster.start("jupyter", "last")
    again.wait_for_output(token.encode())
    assert token.encode() not in cluster.wait_for_log("last", b"is running at")
    assert token not in cluster.cli("show", "last", "--json").out
    assert token not in (cluster.home / "local/scheduler.log").read_text()


def test_jupyter_says_so_if_the_environment_has_none(cluster):
    failed = cluster.cli("jupyter", "--env", "PATH=/bin", status=127)

    assert_mentions(failed.err, "no Jupyter", "jupyterlab")
