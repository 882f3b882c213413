"""`muster shell`, `attach` and `exec`, in a real pseudo-terminal and without one."""

import os
import re
import signal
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


def start_counting(terminal):
    """Has the shell's foreground program print numbers, and returns that program."""
    terminal.press("sh -c 'echo pid $$; i=0; while i=$((i+1)); do echo n$i; sleep 0.02; done'\n")
    return Process(terminal.expect(r"pid (\d+)\s")[1])


def numbers_on(terminal):
    return [int(number) for number in re.findall(r"(?m)^n(\d+)\r+$", terminal.screen)]


def wait_for_numbers(terminal):
    before = len(numbers_on(terminal))
    eventually(lambda: len(numbers_on(terminal)) > before + 20, "more numbers")


@pytest.mark.parametrize(
    "leave",
    [Terminal.hang_up, lambda terminal: terminal.popen.kill(), lambda t: t.press("\r~d")],
    ids=["window closed", "client killed", "detached"],
)
def test_a_shell_outlives_its_terminal_and_attach_returns_to_it(cluster, leave):
    with Terminal(cluster, "shell", "--gpus", 1) as terminal:
        job = shell_job(terminal)
        counter = start_counting(terminal)
        leave(terminal)
        terminal.popen.wait()

    with Terminal(cluster, "attach", job, size=(40, 90)) as terminal:
        terminal.expect(f"pid {counter.pid}")
        wait_for_numbers(terminal)
        numbers = numbers_on(terminal)
        assert numbers == list(range(1, len(numbers) + 1))
        terminal.press(CTRL_C)
        counter.wait()
        assert terminal.ask("$(stty size)") == "40 90"
        terminal.press("exit 3\n")
        terminal.finish(status=3)
    assert endings(cluster.show(job)) == ["EXITED"]


def test_a_shell_keeps_its_program_and_its_output_through_breaks_and_restarts(site):
    site.start_scheduler()
    node = site.add_node("a")
    link = site.link()
    env = {"MUSTER_ADDRESS": link.address, "MUSTER_TOKEN": site.token}
    with Terminal(site, "shell", env=env) as terminal:
        counter = start_counting(terminal)
        wait_for_numbers(terminal)

        link.break_connections()
        terminal.expect("broke")
        wait_for_numbers(terminal)
        site.scheduler().kill()
        node.kill_agent()
        site.start_scheduler()
        node.start()
        wait_for_numbers(terminal)

        assert counter.alive
        # A note may have cut a line in two.
        text = re.sub(r"\r\n[^\r]*(broke|unavailable)[^\r]*\r\n", "", terminal.screen)
        numbers = [int(number) for number in re.findall(r"n(\d+)\r", text)]
        assert numbers == list(range(1, len(numbers) + 1))
        terminal.press(CTRL_C)
        counter.wait()
        terminal.press("exit 0\n")
        terminal.finish()
        assert terminal.settings() == terminal.first_settings


def test_attach_takes_a_shell_from_another_window(cluster):
    with Terminal(cluster, "shell") as first:
        job = shell_job(first)
        first.press("KEPT=yes\n")
        first.ask("$KEPT")

        with Terminal(cluster, "attach", job) as second:
            assert_mentions(first.finish(status=1), "another terminal")
            second.expect(r"\[\[yes")
            assert second.ask("again $KEPT") == "again yes"


def test_a_terminal_that_reads_nothing_does_not_stop_the_shells_program(cluster, tmp_path):
    with Terminal(cluster, "shell") as terminal:
        terminal.ask("")
        terminal.press(f"echo go$?; sleep 1; head -c 50000000 /dev/zero; touch {tmp_path}/done\n")
        terminal.expect("go0")

        terminal.popen.send_signal(signal.SIGSTOP)

        eventually((tmp_path / "done").exists, "the program's end")


def test_attach_does_not_replay_questions_that_the_terminal_would_answer(cluster):
    with Terminal(cluster, "shell") as terminal:
        terminal.press("printf 'a\\033[6nb\\033]11;?\\007c\\033[1md\\n'\n")
        terminal.expect("1md\r")

    with Terminal(cluster, "attach", "last") as terminal:
        terminal.expect("\x1b\\[1md")
        assert "abc\x1b[1md" in terminal.screen.replace("\0", "")


def test_a_tilde_reaches_the_shell(cluster):
    with Terminal(cluster, "shell") as terminal:
        terminal.ask("")
        terminal.press("~")
        terminal.press("/nothing-here\n")
        terminal.expect("/nothing-here: ")


def test_cancelling_a_shell_ends_all_its_processes(cluster):
    with Terminal(cluster, "shell", "--gpus", 1, "--grace", "1s") as terminal:
        job = shell_job(terminal)
        terminal.press("trap '' HUP TERM; sleep 600 &\n")
        stubborn = [Process(pid) for pid in terminal.ask("$$ $!").split()]

        cluster.cli("cancel", job)

        assert_mentions(terminal.finish(status=143), "cancelled")
    assert not any(process.alive for process in stubborn)


def test_a_shell_without_a_terminal_ends_with_its_client(cluster):
    piped = cluster.start("shell", *shell("echo $MUSTER_JOB_ID; sleep 600"), stdin=subprocess.PIPE)
    piped.wait_for_output(b"\n")

    piped.popen.send_signal(signal.SIGHUP)

    assert "cancelled" not in cluster.wait(int(piped.stdout), status=None)["reason"]


def test_attach_says_what_to_do_instead(cluster, running):
    with Terminal(cluster, "attach", running) as terminal:
        assert_mentions(terminal.finish(status=1), "not a shell", f"muster ssh {running}")


def test_a_terminal_that_is_closed_while_its_shell_waits_is_not_blamed_on_its_owner(cluster, gate):
    cluster.wait_until_running(cluster.submit("--gpus", 4, "--nodes", 2, *shell(gate.shell)))
    with Terminal(cluster, "shell", "--gpus", 1) as terminal:
        terminal.expect("(?i)queued")

    reason = cluster.wait("last", status=143)["reason"]
    assert "terminal" in reason
    assert "cancelled by" not in reason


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


def test_exec_has_the_node_and_the_variables_of_a_rank(cluster, gate):
    job = cluster.submit("--gpus", 4, "--ddp", *shell(gate.shell))
    cluster.wait_until_running(job)
    where = shell("echo $RANK $LOCAL_RANK $NODE_RANK")

    assert cluster.cli("exec", job, "--rank", 3, *where).out == "3 1 1\n"
    assert cluster.cli("exec", job, "--rank", 1, *where).out == "1 1 0\n"
    assert_mentions(cluster.cli("exec", job, "--rank", 4, *where, status=1).err, "0 to 3")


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
