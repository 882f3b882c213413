"""Schedulers, agents and supervisors that die, and newcomers that claim their place."""

import pytest

from faults import (
    assert_whole_count,
    attempt_stories,
    checkpoint_names,
    commit_checkpoint,
    count_until_open,
    wait_for_more_output,
    wait_for_node,
)
from harness import Process, assert_mentions, eventually, free_port, shell


@pytest.fixture
def cluster(start_cluster):
    """A cluster of the test's own, to be harmed: one node with one GPU."""
    return start_cluster("--nodes", 1, "--fake-gpus", 1, "--cpus", 8)


def kill(cluster, victims):
    for victim in victims.split(" and "):
        (cluster.scheduler() if victim == "scheduler" else cluster.agent()).kill()


@pytest.mark.parametrize("victims", ["scheduler", "agent", "scheduler and agent"])
def test_running_job_keeps_its_gpu_and_its_follower_through_a_restart(cluster, gate, victims):
    script = f"echo $MUSTER_JOB_ID; {gate.shell}; echo after; exit 7"
    run = cluster.start("run", "--gpus", 1, *shell(script))
    run.wait_for_output(b"\n")
    job, address = int(run.stdout), cluster.address
    waiting = cluster.submit("--gpus", 1, "--", "true")

    kill(cluster, victims)
    cluster.up()

    assert cluster.address == address
    assert [cluster.show(each)["state"] for each in (job, waiting)] == ["RUNNING", "QUEUED"]
    gate.open()
    assert run.finish(status=7).out == f"{job}\nafter\n"
    assert len(cluster.show(job)["attempts"]) == 1
    assert cluster.wait(waiting)["state"] == "SUCCEEDED"


@pytest.mark.parametrize("victims", ["scheduler", "agent", "scheduler and agent"])
def test_job_that_ends_during_an_outage_reports_everything_afterwards(
    cluster, gate, tmp_path, victims
):
    script = f"""
        echo $$
        {gate.shell}
        seq 100000
        echo weights > outputs/model
        echo '{{"step": 1, "metrics": {{"loss": 2}}}}' >> "$MUSTER_EVENTS"
        exit 7
    """
    job = cluster.submit(*shell(script))
    main = Process(cluster.wait_for_log(job, b"\n"))

    kill(cluster, victims)
    gate.open()
    main.wait()
    cluster.up()

    assert cluster.wait(job, status=7)["reason_code"] == "EXITED"
    assert [int(line) for line in cluster.logs(job).split()] == [main.pid, *range(1, 100_001)]
    assert cluster.json("metrics", job) == {"loss": [{"step": 1, "value": 2}]}
    cluster.cli("get", job, "--to", tmp_path / "fetched")
    assert (tmp_path / "fetched/model").read_text() == "weights\n"


def test_job_acknowledged_just_before_the_scheduler_dies_runs_once(cluster, tmp_path):
    jobs = []
    for _ in range(3):
        scheduler = cluster.scheduler()
        jobs.append(cluster.submit(*shell(f"echo $MUSTER_JOB_ID >> {tmp_path}/runs")))
        scheduler.kill()
        cluster.up()

    cluster.cli("wait", *jobs)

    assert len(set(jobs)) == 3
    assert sorted(int(job) for job in (tmp_path / "runs").read_text().split()) == jobs


def test_job_cancelled_while_its_agent_is_down_stops_when_the_agent_returns(cluster):
    job = cluster.submit(*shell("echo $$; exec sleep 600"))
    main = Process(cluster.wait_for_log(job, b"\n"))
    cluster.agent().kill()

    cluster.cli("cancel", job)
    assert cluster.show(job)["state"] == "STOPPING"
    cluster.up()

    assert cluster.wait(job, status=143)["state"] == "CANCELLED"
    assert not main.alive


def test_job_waits_for_an_offline_node_and_says_so(cluster):
    cluster.agent().kill()
    wait_for_node(cluster, "node-1", "OFFLINE")

    job = cluster.submit("--gpus", 1, "--", "true")

    assert cluster.show(job)["reason_code"] == "NO_SUITABLE_NODES"
    assert_mentions(cluster.cli("why", job).out, "offline")
    cluster.up()
    assert cluster.wait(job)["state"] == "SUCCEEDED"


def test_only_an_offline_node_can_be_removed(cluster):
    assert_mentions(cluster.cli("nodes", "remove", "node-1", status=1).err, "node-1")
    cluster.agent().kill()
    wait_for_node(cluster, "node-1", "OFFLINE")

    cluster.cli("nodes", "remove", "node-1")

    assert cluster.nodes() == {}


@pytest.mark.parametrize("agent_is_down", [False, True], ids=["agent up", "agent down"])
def test_killed_supervisor_leaves_no_process_when_the_job_starts_again(
    cluster, tmp_path, agent_is_down
):
    script = f"""
        if [ $MUSTER_ATTEMPT = 2 ]; then
            for pid in $(cat {tmp_path}/pids); do grep -s '^State:.[^Z]' /proc/$pid/status; done
            exit 0
        fi
        trap '' TERM
        setsid sleep 600 &
        # With no parent, session or variable left to tell whose it is.
        stray=$(env -i setsid sh -c 'sleep 600 >/dev/null 2>&1 & echo $!')
        echo $$ $! $stray > {tmp_path}/pids
        echo $PPID $$ $! $stray
        wait
    """
    job = cluster.submit("--gpus", 1, "--grace", "1s", *shell(script))
    supervisor, *processes = map(Process, cluster.wait_for_log(job, b"\n").split())
    assert "muster-supervisor" in supervisor.command_line()

    if agent_is_down:
        cluster.agent().kill()
    supervisor.kill()
    cluster.up()

    ended = cluster.wait(job)
    assert attempt_stories(ended) == [("node-1", "NODE_LOST"), ("node-1", "COMPLETED")]
    assert_mentions(ended["attempts"][0]["reason"], "supervisor")
    assert cluster.logs(job, "--attempt", 2) == b""
    assert [process for process in processes if process.alive] == []


def test_killed_forker_disturbs_no_job_and_is_started_again(cluster):
    job = cluster.submit(*shell("cut -d' ' -f4 /proc/$PPID/stat; exec sleep 600"))
    forker = Process(cluster.wait_for_log(job, b"\n"))
    assert "--fork-for-agent" in forker.command_line()

    forker.kill()

    assert cluster.cli("run", "--", "echo", "again").out == "again\n"
    shown = cluster.show(job)
    assert (shown["state"], len(shown["attempts"])) == ("RUNNING", 1)


def test_killed_supervisor_fails_a_job_that_must_not_be_requeued(cluster):
    job = cluster.submit("--gpus", 1, "--no-requeue", *shell("echo $PPID $$; exec sleep 600"))
    supervisor, main = map(Process, cluster.wait_for_log(job, b"\n").split())

    supervisor.kill()

    assert attempt_stories(cluster.wait(job, status=125)) == [("node-1", "NODE_LOST")]
    assert not main.alive
    assert cluster.cli("run", "--gpus", 1, "--", "echo", "free again").out == "free again\n"


@pytest.mark.parametrize("victims", ["scheduler", "agent"])
def test_checkpoint_committed_during_an_outage_is_resumed_from(cluster, gate, victims):
    script = f"""
        [ $MUSTER_ATTEMPT = 2 ] && exec cat "$MUSTER_RESUME_FROM"
        echo $$
        {gate.shell}
        {commit_checkpoint("unseen")}
        exit 7
    """
    job = cluster.submit("--retries", 1, *shell(script))
    main = Process(cluster.wait_for_log(job, b"\n"))

    kill(cluster, victims)
    gate.open()
    main.wait()
    cluster.up()

    assert [attempt["exit_code"] for attempt in cluster.wait(job)["attempts"]] == [7, 0]
    assert cluster.logs(job, "--attempt", 2) == b"unseen\n"


def test_adopted_job_has_its_save_stored_and_can_be_cancelled(cluster, gate, tmp_path):
    script = f"""
        echo $$
        {gate.shell}
        {commit_checkpoint("unseen")}
        touch {tmp_path}/committed
        exec sleep 600
    """
    job = cluster.submit(*shell(script))
    main = Process(cluster.wait_for_log(job, b"\n"))
    cluster.agent().kill()
    gate.open()
    eventually((tmp_path / "committed").exists, "the job to commit")

    cluster.up()

    assert eventually(lambda: checkpoint_names(cluster, job), "a checkpoint") == ["unseen"]
    assert main.alive
    cluster.cli("cancel", job)
    assert attempt_stories(cluster.wait(job, status=143)) == [("node-1", "CANCELLED")]
    assert not main.alive


def test_log_is_whole_although_the_daemons_die_while_it_flows(cluster, gate):
    job = cluster.submit(*count_until_open(gate))
    follower = cluster.start("logs", "-f", job)

    for victims in ("agent", "scheduler", "scheduler and agent", "agent"):
        wait_for_more_output(follower)
        kill(cluster, victims)
        cluster.up()
    gate.open()

    assert len(cluster.wait(job)["attempts"]) == 1
    assert_whole_count(follower.finish().stdout)
    assert cluster.logs(job) == follower.stdout


@pytest.mark.parametrize("shared", ["state", "port"])
def test_second_scheduler_on_the_same_state_or_port_is_refused(cluster, tmp_path, shared):
    state = cluster.home / "local/scheduler" if shared == "state" else tmp_path / "state"
    address = cluster.address if shared == "port" else f"127.0.0.1:{free_port()}"

    second = cluster.spawn("muster-scheduler", "--state-dir", state, "--listen", address)

    assert_mentions(second.finish(status=1).err, state if shared == "state" else address)
    assert cluster.cli("run", "--", "echo", "unharmed").out == "unharmed\n"


def start_agent(cluster, state, name, token_file=None):
    return cluster.spawn(
        "muster-agent",
        *("--scheduler", cluster.address, "--token-file", token_file or cluster.agent_token_file),
        *("--state-dir", state, "--name", name, "--address", "127.0.0.1", "--fake-gpus", 1),
    )


def test_second_agent_with_the_same_name_or_state_is_refused(cluster, tmp_path, gate):
    job = cluster.submit(*shell(gate.shell))
    cluster.wait_until_running(job)
    state = cluster.home / "local/node-1"

    same_name = start_agent(cluster, tmp_path / "state", "node-1").finish(status=1)
    same_state = start_agent(cluster, state, "other").finish(status=1)

    assert_mentions(same_name.err, "node-1", "--name")
    assert_mentions(same_state.err, state)
    gate.open()
    assert cluster.wait(job)["state"] == "SUCCEEDED"
    assert list(cluster.nodes()) == ["node-1"]


def test_agent_with_a_wrong_token_is_refused(cluster, tmp_path):
    (tmp_path / "wrong").write_text("guess\n")

    agent = start_agent(cluster, tmp_path / "state", "intruder", tmp_path / "wrong")

    assert_mentions(agent.finish(status=1).err, "token")
    assert list(cluster.nodes()) == ["node-1"]


def test_agent_refuses_a_scheduler_of_another_cluster(cluster, start_cluster):
    other = start_cluster("--nodes", 0)
    cluster.agent().kill()

    agent = start_agent(other, cluster.home / "local/node-1", "node-1")

    assert_mentions(agent.finish(status=1).err, "cluster")


def test_a_node_that_was_removed_clears_its_gpu_before_it_is_used_again(cluster, tmp_path):
    script = f"""
        [ $MUSTER_ATTEMPT = 2 ] && exec test ! -e /proc/$(cat {tmp_path}/pid)
        trap '' TERM
        echo $$ | tee {tmp_path}/pid
        exec sleep 600
    """
    job = cluster.submit("--gpus", 1, "--grace", "1s", *shell(script))
    cluster.wait_for_log(job, b"\n")
    cluster.agent().kill()
    wait_for_node(cluster, "node-1", "OFFLINE")

    assert_mentions(cluster.cli("nodes", "remove", "node-1", status=1).err, job, "--force")
    cluster.cli("nodes", "remove", "node-1", "--force")
    assert cluster.show(job)["state"] == "QUEUED"
    cluster.up()

    assert_mentions(cluster.wait(job)["attempts"][0]["reason"], "lost", "removed")
