"""How a job's processes start, end and are stopped."""

import json
import os
import signal

import pytest

from harness import Process, assert_mentions, python, shell

# Leaves three children that a kill of the process group or a hang-up would miss, of which the
# first and the last ignore SIGTERM. Prints their pids once all are in place.
ESCAPING_CHILDREN = """
    setsid sh -c 'trap "" TERM; echo $$ > a.pid; exec sleep 600' &
    ( (sh -c 'echo $$ > b.pid; exec env -i sleep 600' &) & )
    nohup sh -c 'trap "" TERM; echo $$ > c.pid; exec sleep 600' > /dev/null 2>&1 &
    until [ -s a.pid ] && [ -s b.pid ] && [ -s c.pid ]; do sleep 0.02; done
    echo $(cat a.pid b.pid c.pid) ready
"""


@pytest.mark.parametrize("ending", ["cancel", "exit"])
def test_escaped_children_are_dead_before_the_job_ends_or_its_gpus_are_reused(
    cluster, gate, ending
):
    both_nodes_full = ["--gpus", 4, "--nodes", 2]
    job = cluster.submit(*both_nodes_full, "--grace", "1s", *shell(ESCAPING_CHILDREN + gate.shell))
    logs = [cluster.wait_for_log(job, b"ready", "--rank", rank) for rank in (0, 1)]
    children = [Process(pid) for log in logs for pid in log.split()[:3]]
    pids = " ".join(str(child.pid) for child in children)
    successor = cluster.submit(
        *both_nodes_full, *shell(f"for p in {pids}; do test ! -e /proc/$p || echo $p; done")
    )

    if ending == "cancel":
        cluster.cli("cancel", job)
    else:
        gate.open()
    cluster.cli("wait", job, status=143 if ending == "cancel" else 0)

    assert [child for child in children if child.alive] == []
    cluster.wait(successor)
    assert cluster.logs(successor) == b""


def test_job_ends_although_a_background_child_holds_its_output_open(cluster):
    assert cluster.cli("run", *shell("sleep 600 & echo done")).out == "done\n"


def test_cancelled_job_may_clean_up_within_its_grace(cluster, gate):
    job = cluster.submit(
        "--grace",
        "10m",
        *python(f"""
            import os, signal, time
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
            print("ready")
            signal.sigwait([signal.SIGTERM])
            print("terminated")
            {gate.python}
            print("saved")
        """),
    )
    cluster.wait_for_log(job, b"ready")

    cluster.cli("cancel", job)
    cluster.wait_for_log(job, b"terminated")
    assert cluster.show(job)["state"] == "STOPPING"
    gate.open()

    assert cluster.wait(job, status=143)["state"] == "CANCELLED"
    assert cluster.logs(job) == b"ready\nterminated\nsaved\n"


def test_one_failing_rank_stops_the_gang_and_is_named_as_the_cause(cluster, gate):
    script = f"""
        [ $RANK = 3 ] && trap '' TERM
        echo $$ waiting in a collective
        [ $RANK = 2 ] || exec sleep 600
        {gate.shell}
        for line in $(seq 50); do echo step $line; done
        echo the tensor has the wrong shape >&2
        exit 3
    """
    job = cluster.submit("--gpus", 4, "--ddp", "--grace", "1s", *shell(script))
    logs = [cluster.wait_for_log(job, b"waiting", "--rank", rank) for rank in range(4)]
    ranks = [Process(log.split()[0]) for log in logs]

    gate.open()
    ended = cluster.wait(job, status=3)

    assert [rank for rank in ranks if rank.alive] == []
    assert (ended["state"], ended["reason_code"], ended["exit_code"]) == ("FAILED", "EXITED", 3)
    node = ended["attempts"][0]["tasks"][1]["node"]
    why = cluster.cli("why", job).out
    assert_mentions(why, "rank 2", node, "step 50", "the tensor has the wrong shape")
    assert "waiting in a collective" not in why
    explained = cluster.json("why", job)
    assert (explained["rank"], explained["node"]) == (2, node)


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("no-such-program", 127, "not found"),
        ("./missing.sh", 127, "not found"),
        ("./plain.sh", 126, "executable"),
    ],
)
def test_command_that_cannot_start_fails_with_its_name_and_the_cause(
    cluster, folder, command, status, cause
):
    (folder / "plain.sh").write_text("#!/bin/sh\n")

    job = cluster.wait(cluster.submit("--", command), status=status)

    assert (job["state"], job["reason_code"]) == ("FAILED", "START_FAILED")
    assert job["exit_code"] == status
    assert_mentions(job["reason"], command, cause)


@pytest.mark.parametrize("first_line", [b"#!/bin/sh", b"#!/usr/bin/env sh"])
def test_script_with_windows_line_endings_is_explained(cluster, folder, first_line):
    (folder / "train.sh").write_bytes(first_line + b"\r\necho hello\r\n")
    (folder / "train.sh").chmod(0o755)

    job = cluster.wait(cluster.submit("--", "./train.sh"), status=None)

    assert (job["state"], job["reason_code"]) == ("FAILED", "START_FAILED")
    assert_mentions(job["reason"], "train.sh", "carriage return")


@pytest.mark.parametrize("killer", [signal.SIGSEGV, signal.SIGKILL, signal.SIGTERM])
def test_death_by_a_signal_is_told_apart_from_an_exit_with_the_same_status(cluster, killer):
    status = 128 + killer
    killed = cluster.wait(cluster.submit(*shell(f"ulimit -c 0; kill -{killer:d} $$")), status)
    exited = cluster.wait(cluster.submit(*shell(f"exit {status}")), status)

    assert (killed["state"], killed["reason_code"]) == ("FAILED", "SIGNALLED")
    assert_mentions(killed["reason"], killer.name)
    assert (exited["state"], exited["reason_code"]) == ("FAILED", "EXITED")
    assert_mentions(exited["reason"], status)


def test_jobs_on_one_node_see_only_their_own_gpus(start_cluster, gate):
    cluster = start_cluster("--fake-gpus", 2, "--cpus", 64, env={"CUDA_VISIBLE_DEVICES": "0,1"})
    report = shell(f'echo "${{CUDA_VISIBLE_DEVICES-unset}}/$MUSTER_GPUS/"; {gate.shell}')
    jobs = [cluster.submit("--gpus", gpus, "--cpus", 1, *report) for gpus in (1, 1, 0)]

    first, second, third = (cluster.wait_for_log(job, b"\n").decode() for job in jobs)

    gpus = cluster.nodes()["node-1"]["gpus"]
    assert {first, second} == {f"{gpu['index']}/{gpu['uuid']}/\n" for gpu in gpus}
    assert third == "//\n"


def test_twenty_distributed_jobs_on_one_node_get_different_ports(start_cluster, gate):
    cluster = start_cluster("--nodes", 1, "--cpus", 64)
    report = shell(f"echo $MASTER_PORT; [ $RANK = 1 ] || {gate.shell}")
    submissions = [cluster.start("submit", "--procs-per-node", 2, *report) for _ in range(20)]
    jobs = [int(submission.finish().out) for submission in submissions]

    ports = {int(cluster.wait_for_log(job, b"\n", "--rank", 0)) for job in jobs}

    assert len(ports) == 20


def test_arguments_arrive_unchanged(cluster):
    arguments = ["two words", "'", '"', "$(echo x)", "$HOME", "a\nb", "", "*", "--gpus", "--", "é"]
    echo = python("import json, sys; print(json.dumps(sys.argv[1:]))")

    assert json.loads(cluster.cli("run", *echo, *arguments).out) == arguments


def test_standard_input_is_at_its_end(cluster, tmp_path):
    (tmp_path / "typed").write_text("meant for the terminal\n")
    with (tmp_path / "typed").open() as typed:
        assert cluster.cli("run", "--", "wc", "-c", stdin=typed).out == "0\n"


def test_job_inherits_nothing_from_the_agent(start_cluster, tmp_path):
    def ignore_and_block_signals():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    with (tmp_path / "left-open").open("w") as left_open:
        cluster = start_cluster(
            env={"AGENT_ONLY": "1"},
            pass_fds=[left_open.fileno()],
            preexec_fn=ignore_and_block_signals,
        )

    open_files = python("""
        import os
        print(*(number for number in range(1024) if os.path.exists(f"/proc/self/fd/{number}")))
    """)
    assert cluster.cli("run", *open_files).out == "0 1 2\n"
    masks = cluster.cli("run", "--", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status").out
    assert [int(mask, 16) for mask in masks.split()[1::2]] == [0, 0]
    environment = cluster.cli("run", "--", "env").out
    assert "MUSTER_JOB_ID=" in environment
    for private in ("AGENT_ONLY", "MUSTER_HOME", "agent.token", cluster.agent_token, cluster.token):
        assert private not in environment


def test_job_runs_as_the_user_who_started_the_cluster(cluster):
    assert int(cluster.cli("run", "--", "id", "-u").out) == os.getuid()


def test_every_one_of_many_ports_stays_claimed_while_the_job_runs(cluster):
    script = (
        "for i in $(seq 0 20); do grep -c @muster-port-$((MASTER_PORT + i))$ /proc/net/unix; done"
    )

    assert cluster.cli("run", "--ports", 20, *shell(script)).out == "1\n" * 21


def test_a_job_can_ask_its_supervisor_for_steps_and_for_nothing_else(cluster, gate):
    script = f"""
import os, socket, time
os.chdir(os.environ["MUSTER_TASK_DIR"])
def connect():
    connection = socket.socket(socket.AF_UNIX)
    connection.connect("steps")
    return connection
for message in (b"S", b"A", b"T"):
    connection = connect()
    connection.send(message)
    assert connection.recv(1) == b""
silent = [connect() for _ in range(100)]
assert silent[0].recv(1) == b""
print(oct(os.stat("steps").st_mode & 0o777), flush=True)
{gate.python}
"""
    job = cluster.submit(*python(script))

    assert cluster.wait_for_log(job, b"\n") == b"0o600\n"
    gate.open()
    assert cluster.wait(job)["state"] == "SUCCEEDED"
