"""`muster shell` and `muster exec`, in a real pseudo-terminal and without one."""

import os
import subprocess

import pytest

from attempts import endings
from harness import Process, assert_mentions, eventually, python, shell, unique
from terminal import Terminal

CTRL_C, CTRL_D = "\x03", "\x04"


def shell_job(terminal):
    return int(terminal.ask("$MUSTER_JOB_ID"))


@pytest.fixture
def running(cluster, gate):
    job = cluster.submit("--gpus", 1, "--env", "MODE=fast", *shell(f"touch made; {gate.shell}"))
    cluster.wait_until_running(job)
    return job


def test_shell_is_a_job_with_a_terminal_that_ends_with_its_status(cluster, folder):
    (folder / "code").write_text("snapshot")
    with Terminal(cluster, "shell", "--gpus", 1, env={"TERM": "vt220"}) as terminal:
        job = shell_job(terminal)
        assert terminal.ask("$(cat code) $TERM") == "snapshot vt220"
        assert terminal.ask("$CUDA_VISIBLE_DEVICES").isdigit()
        assert terminal.ask("$(tty)").startswith("/dev/pts/")
        assert cluster.show(job)["spec"]["time_limit"] == 4 * 3600

        terminal.press("echo kept > outputs/file; exit 7\n")

        terminal.finish(status=7)
        assert terminal.settings() == terminal.first_settings
    assert endings(cluster.wait(job, status=7)) == ["EXITED"]
    assert cluster.outputs(job) == {"file": "kept\n"}
    assert b"snapshot" not in cluster.logs(job)
    assert_mentions(cluster.cli("rerun", job, status=2).err, "muster shell")


def test_shell_is_the_users_own(cluster):
    with Terminal(cluster, "shell", env={"SHELL": "/bin/bash"}) as terminal:
        assert terminal.ask("$0").endswith("bash")


def test_shell_has_the_size_of_the_window_and_follows_it(cluster):
    with Terminal(cluster, "shell", size=(31, 113)) as terminal:
        assert terminal.ask("$(stty size)") == "31 113"

        terminal.resize(50, 200)

        eventually(lambda: terminal.ask("$(stty size)") == "50 200", "the new size")
        terminal.press(CTRL_D)
        terminal.finish()


def test_ctrl_c_in_a_shell_stops_its_program_and_not_the_shell(cluster):
    with Terminal(cluster, "shell") as terminal:
        job = shell_job(terminal)
        terminal.press("sh -c 'echo pid $$; exec sleep 600'\n")
        sleeper = Process(terminal.expect(r"pid (\d+)\s")[1])

        terminal.press(CTRL_C)

        sleeper.wait()
        assert terminal.ask("$?") == "130"
        assert cluster.show(job)["state"] == "RUNNING"


def test_shell_runs_a_given_command_and_shows_all_that_it_printed(cluster):
    with Terminal(cluster, "shell", "--", "seq", 100_000) as terminal:
        screen = terminal.finish()

    assert "".join(f"{n}\r\n" for n in range(1, 100_001)) in screen


def test_shell_whose_command_does_not_exist_says_so(cluster):
    with Terminal(cluster, "shell", "--", "no-such-shell") as terminal:
        assert_mentions(terminal.finish(status=127), "no-such-shell")


@pytest.mark.parametrize(
    "leave",
    [Terminal.hang_up, lambda terminal: terminal.popen.kill()],
    ids=["window closed", "client killed"],
)
def test_leaving_ends_the_job_and_all_its_processes(cluster, leave):
    with Terminal(cluster, "shell", "--gpus", 1, "--grace", "1s") as terminal:
        job = shell_job(terminal)
        terminal.press("trap '' HUP; sleep 600 &\n")
        stubborn = [Process(pid) for pid in terminal.ask("$$ $!").split()]

        leave(terminal)

        assert len(cluster.wait(job, status=None)["attempts"]) == 1
        assert not any(process.alive for process in stubborn)


@pytest.mark.parametrize("daemon", ["scheduler", "agent"])
def test_restart_ends_a_shell_for_good_and_gives_the_terminal_back(start_cluster, daemon):
    cluster = start_cluster()
    with Terminal(cluster, "shell", "--grace", "1s") as terminal:
        job = shell_job(terminal)

        getattr(cluster, daemon)().kill()
        cluster.up()

        terminal.finish(status=None)
        assert terminal.popen.returncode != 0
        assert terminal.settings() == terminal.first_settings
    assert len(cluster.wait(job, status=None)["attempts"]) == 1


def test_shell_ends_at_its_queues_time_limit(start_cluster):
    cluster = start_cluster()
    cluster.cli("queues", "set", "default", "--default-time-limit", "1s")

    with Terminal(cluster, "shell", "--grace", "1s") as terminal:
        assert_mentions(terminal.finish(status=124), "time limit")


def test_ctrl_c_while_a_shell_waits_cancels_it(cluster, gate):
    cluster.wait_until_running(cluster.submit("--gpus", 4, "--nodes", 2, *shell(gate.shell)))
    label = ("--experiment", unique("shell"))
    with Terminal(cluster, "shell", "--gpus", 1, *label) as terminal:
        [job] = eventually(lambda: cluster.job_ids(*label), "the job")
        terminal.expect("(?i)wait")

        terminal.press(CTRL_C)

        terminal.finish(status=None)
    assert cluster.wait(job, status=143)["attempts"] == []


@pytest.mark.parametrize(
    "option", ["--nodes=2", "--procs-per-node=2", "--retries=1", "--array=1-2"]
)
def test_shell_of_several_processes_or_attempts_is_refused(cluster, option):
    with Terminal(cluster, "shell", *option.split("=")) as terminal:
        assert_mentions(terminal.finish(status=2), option.partition("=")[0].lstrip("-"))


def test_exec_has_the_jobs_folder_variables_and_gpus(cluster, running):
    [gpu] = cluster.show(running)["attempts"][0]["tasks"][0]["gpus"]
    script = "until [ -e made ]; do sleep 0.05; done; echo $MUSTER_JOB_ID $MODE $MUSTER_GPUS $MINE"

    ran = cluster.cli("exec", running, *shell(script), env={"MINE": "travelled"})

    assert ran.out.split() == [str(running), "fast", gpu["uuid"]]


def test_exec_keeps_its_streams_apart_and_its_failure_to_itself(cluster, running, gate):
    ran = cluster.cli("exec", running, *shell("echo out; echo err >&2; exit 9"), status=9)
    assert (ran.out, ran.err) == ("out\n", "err\n")
    cluster.cli("exec", running, *shell("kill -KILL $$"), status=137)
    assert_mentions(cluster.cli("exec", running, "--", "absent", status=127).err, "absent")

    gate.open()

    assert endings(cluster.wait(running)) == ["COMPLETED"]
    assert cluster.logs(running) == b""


def test_exec_carries_any_bytes_both_ways_to_the_end_of_its_input(cluster, running, tmp_path):
    data = os.urandom(20 << 20)
    (tmp_path / "data").write_bytes(data)

    with (tmp_path / "data").open("rb") as file:
        echoed = cluster.cli("exec", running, "--", "cat", stdin=file).stdout

    assert (len(echoed), echoed == data) == (len(data), True)


def test_exec_gets_a_terminal_when_it_has_one_unless_told_not_to(cluster, running):
    with Terminal(cluster, "exec", running, "--", "sh", size=(40, 100)) as terminal:
        assert terminal.ask("$(stty size)") == "40 100"
        terminal.press("exit 5\n")
        terminal.finish(status=5)

    probe = shell("[ -t 0 ] || [ -t 1 ] || echo plain")
    with Terminal(cluster, "exec", running, "--no-tty", *probe) as terminal:
        assert "plain" in terminal.finish()
    assert cluster.cli("exec", running, *probe).out == "plain\n"


def test_exec_reaches_the_node_that_it_names(cluster, gate):
    job = cluster.submit("--nodes", 2, *shell(gate.shell))
    nodes = [task["node"] for task in cluster.wait_until_running(job)["attempts"][0]["tasks"]]
    where = ("--", "printenv", "MUSTER_NODE")

    assert cluster.cli("exec", job, *where).out.strip() == nodes[0]
    assert cluster.cli("exec", job, "--node-rank", 1, *where).out.strip() == nodes[1]
    assert_mentions(cluster.cli("exec", job, "--node-rank", 2, *where, status=None).err, "rank 2")


def test_exec_is_held_to_the_jobs_memory_limit(cluster, gate):
    job = cluster.submit("--memory", "64M", *shell(gate.shell))
    cluster.wait_until_running(job)
    hog = python("import time; held = b'x' * (256 << 20); time.sleep(600)")

    assert cluster.cli("exec", job, *hog, status=None).status != 0


def test_command_gets_sighup_when_its_client_leaves(cluster, running, tmp_path):
    script = f"trap 'touch {tmp_path}/hung-up' HUP; echo ready; sleep 600 & wait"
    entered = cluster.start("exec", running, *shell(script), stdin=subprocess.PIPE)
    entered.wait_for_output(b"ready")

    entered.popen.kill()

    eventually((tmp_path / "hung-up").exists, "SIGHUP")
    assert cluster.show(running)["state"] == "RUNNING"


def test_command_is_stopped_when_the_job_ends(cluster, running, gate):
    entered = cluster.start("exec", running, *shell("trap '' HUP TERM; echo $$; exec sleep 600"))
    entered.wait_for_output(b"\n")
    command = Process(entered.stdout)

    gate.open()

    cluster.wait(running)
    assert not command.alive
    assert entered.finish(status=None).status != 0


def test_exec_works_in_a_job_that_a_new_agent_has_adopted(start_cluster, gate):
    cluster = start_cluster()
    job = cluster.submit("--env", "MODE=fast", *shell(gate.shell))
    cluster.wait_until_running(job)

    cluster.agent().kill()
    cluster.up()

    assert cluster.cli("exec", job, "--", "printenv", "MODE").out == "fast\n"


def test_exec_says_why_it_cannot_enter(cluster):
    ended = cluster.complete("--", "true")

    assert_mentions(cluster.cli("exec", ended, "--", "true", status=1).err, ended, "ended")
    assert_mentions(cluster.cli("exec", 999_999, "--", "true", status=1).err, 999_999)
    assert_mentions(cluster.cli("exec", ended, status=2).err, "command")
