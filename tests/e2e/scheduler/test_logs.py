"""What a job prints, as `run` and `logs` give it back."""

import signal
import subprocess

import pytest

from harness import SANITIZED, assert_mentions, eventually, python, shell

MIB = 1 << 20
HOSTILE_BYTES = bytes(range(256)) + b"\xff\xfe\x00\xc3\x28\xe2\x82"


def test_any_bytes_come_back_as_written(cluster, folder):
    (folder / "bytes").write_bytes(HOSTILE_BYTES)
    ran = cluster.cli("run", "--", "cat", "bytes")
    job = cluster.job_ids("--all", "--limit", 1)[0]

    assert ran.stdout == HOSTILE_BYTES
    assert cluster.logs(job) == HOSTILE_BYTES


def test_failed_job_with_binary_output_can_still_be_explained(cluster, folder):
    (folder / "bytes").write_bytes(HOSTILE_BYTES + b"\n\x1b[2Jlast words\n")
    job = cluster.submit(*shell("cat bytes; exit 1"))
    cluster.wait(job, status=1)

    why = cluster.cli("why", job).out
    assert "last words" in why
    assert "\x1b" not in why
    assert cluster.json("why", job)["reason_code"] == "EXITED"


def test_character_cut_between_two_chunks_is_whole_again(cluster, gate):
    run = cluster.start("run", *shell(rf"printf 'price \342\202'; {gate.shell}; printf '\254'"))
    run.wait_for_output(b"price \xe2\x82")
    gate.open()

    assert run.finish().out == "price €"


def test_both_streams_are_kept_in_the_order_written(cluster):
    ran = cluster.cli("run", *shell("echo one; echo two >&2; echo three"))
    assert ran.out == "one\ntwo\nthree\n"


def test_progress_bar_without_a_newline_shows_live(cluster, gate):
    run = cluster.start("run", *shell(rf"printf '\r10%%\r50%%'; {gate.shell}; printf '\r100%%'"))
    run.wait_for_output(b"\r50%")
    gate.open()

    assert run.finish().stdout == b"\r10%\r50%\r100%"


def test_progress_bar_of_one_rank_among_several_shows_live(cluster, gate):
    script = rf"[ $RANK = 0 ] || printf '\r10%%\r50%%'; {gate.shell}"
    run = cluster.start("run", "--procs-per-node", 2, *shell(script))
    run.wait_for_output(b"50%")
    gate.open()

    assert "[1] " in run.finish().out


def test_python_print_shows_before_any_buffer_fills(cluster, gate):
    run = cluster.start("run", *python(f"import os, time\nprint('epoch 1')\n{gate.python}"))
    run.wait_for_output(b"epoch 1\n")
    gate.open()

    assert run.finish().out == "epoch 1\n"


def test_burst_just_before_the_exit_arrives_to_the_last_byte(cluster, gate):
    expected = "".join(f"{line}\n" for line in range(200_000)).encode() + b"no newline"
    burst = f"echo 0; {gate.shell}; seq 199999; printf 'no newline'"
    run = cluster.start("run", *shell(burst))
    run.wait_for_output(b"0\n")
    job = cluster.job_ids("--state", "RUNNING")[0]
    follower = cluster.start("logs", "-f", job)
    follower.wait_for_output(b"0\n")

    gate.open()

    assert run.finish().stdout == expected
    assert follower.finish().stdout == expected
    assert cluster.logs(job) == expected
    assert cluster.logs(job, "-f") == expected


def test_lines_of_several_ranks_are_labelled_unless_one_rank_is_asked_for(cluster):
    job = cluster.submit("--gpus", 4, "--ddp", *shell('seq -f "rank $RANK line %g" 5000'))
    cluster.wait(job)

    lines = cluster.logs(job).decode().splitlines()
    assert len(lines) == 4 * 5000
    for rank in range(4):
        written = [f"rank {rank} line {line}" for line in range(1, 5001)]
        label = f"[{rank}] "
        assert [line.removeprefix(label) for line in lines if line.startswith(label)] == written
        assert cluster.logs(job, "--rank", rank).decode().splitlines() == written


def test_follower_of_a_waiting_job_gets_its_output_once_it_runs(cluster, gate):
    cluster.submit("--gpus", 4, "--nodes", 2, *shell(gate.shell))
    job = cluster.submit("--gpus", 1, "--", "echo", "at last")
    follower = cluster.start("logs", "-f", job)
    assert cluster.logs(job) == b""

    gate.open()

    assert follower.finish().out == "at last\n"


@pytest.mark.parametrize("option", ["--rank", "--attempt"])
def test_log_of_a_rank_or_attempt_that_never_existed_is_an_error(cluster, option):
    job = cluster.submit("--", "echo", "only one")
    cluster.wait(job)

    assert cluster.logs(job, "--attempt", 1, "--rank", 0) == b"only one\n"
    refused = cluster.cli("logs", job, option, 7, status=None)
    assert refused.status in (1, 2)
    assert_mentions(refused.err, option.removeprefix("--"), 7)


def test_follower_that_stops_reading_holds_nobody_up(start_cluster, gate):
    cluster = start_cluster("--cpus", 64)
    size = 128 * MIB
    job = cluster.submit(*shell(f"echo start; {gate.shell}; yes 0123456789 | head -c {size}"))
    stalled = cluster.start("logs", "-f", job, stdout=subprocess.PIPE).popen
    assert stalled.stdout.read(6) == b"start\n"
    daemons = [cluster.scheduler(), cluster.agent()]
    before = [daemon.resident_bytes() for daemon in daemons]

    gate.open()
    cluster.wait(job)

    assert cluster.cli("run", "--", "echo", "unaffected").out == "unaffected\n"
    if not SANITIZED:  # AddressSanitizer holds on to what is freed.
        for daemon, resident in zip(daemons, before, strict=True):
            assert daemon.resident_bytes() - resident < size / 2
    assert sum(map(len, iter(lambda: stalled.stdout.read(MIB), b""))) == size


@pytest.fixture
def capped_cluster(start_cluster, tmp_path):
    (tmp_path / "cluster.yaml").write_text("log_limit: 1M\n")
    return start_cluster("--cpus", 64, "--config", tmp_path / "cluster.yaml")


def test_log_above_the_limit_keeps_its_start_and_its_end(capped_cluster):
    written = "".join(f"{line}\n" for line in range(1, 2_000_001)).encode()
    job = capped_cluster.submit("--", "seq", 2_000_000)
    capped_cluster.wait(job)

    logs = capped_cluster.cli("logs", job)

    start, end = logs.stdout[: MIB * 3 // 4], logs.stdout[MIB * 3 // 4 :]
    assert written.startswith(start)
    assert written.endswith(end)
    assert MIB / 8 <= len(end) <= MIB / 2
    assert_mentions(logs.err, "left out", "MiB")


def test_job_that_prints_without_end_fills_no_disk_and_can_be_cancelled(capped_cluster):
    flood = "while :; do yes | head -c 50000000; touch flooded; done"
    job = capped_cluster.submit("--in-place", *shell(flood))
    eventually((capped_cluster.folder / "flooded").exists, "50 MB of output")

    assert capped_cluster.cli("run", "--", "echo", "unaffected").out == "unaffected\n"
    capped_cluster.cli("cancel", job)
    capped_cluster.wait(job, status=143)
    capped_cluster.down()

    assert sum(path.lstat().st_size for path in capped_cluster.home.rglob("*")) < 20 * MIB


@pytest.mark.parametrize("follow", [[], ["-f"]])
def test_logs_exits_quietly_when_its_reader_has_had_enough(cluster, follow):
    job = cluster.submit("--", "seq", 500_000)
    cluster.wait(job)
    logs = cluster.start("logs", job, *follow, stdout=subprocess.PIPE)

    assert logs.popen.stdout.readline() == b"1\n"
    logs.popen.stdout.close()

    ended = logs.finish(status=None)
    assert ended.err == ""
    assert ended.status in (0, -signal.SIGPIPE, 128 + signal.SIGPIPE)
