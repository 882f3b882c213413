"""The times of a log's lines, and its last lines alone."""

import time
from datetime import datetime

from harness import shell


def test_each_line_has_the_second_in_which_it_began(cluster):
    script = "for i in 1 2 3; do printf 'at '; date +%s; printf 'slow '; sleep 1.1; echo end; done"
    before = int(time.time())
    job = cluster.complete("--procs-per-node", 2, *shell(script))

    lines = cluster.logs(job, "--timestamps").decode().splitlines()
    assert len(lines) == 12
    times = [datetime.fromisoformat(line[:19]).timestamp() for line in lines]
    assert [line[20:24] for line in lines] == ["[0] "] * 6 + ["[1] "] * 6
    for first in (0, 6):
        printed = [int(line.split()[-1]) for line in lines[first : first + 6 : 2]]
        assert before <= times[first] < times[first + 4]
        # A line is stamped when its first byte is read, which is before the next is written.
        assert times[first + 1] <= printed[1]
        assert printed[0] <= times[first + 1]


def test_tail_gives_the_last_lines_of_each_rank(cluster):
    job = cluster.complete("--procs-per-node", 2, *shell("seq 100000; printf open"))
    shown = cluster.cli("logs", job, "--tail", 2)
    assert (shown.out, shown.err) == ("[0] 100000\n[0] open\n[1] 100000\n[1] open", "")
    assert cluster.logs(job, "--rank", 1, "--tail", 50001).startswith(b"50001\n")
    assert cluster.logs(job, "--rank", 1, "--tail", 999999).startswith(b"1\n2\n")
    assert cluster.logs(job, "--tail", 0) == b""


def test_tail_follows(cluster, gate):
    job = cluster.submit(*shell(f"seq 5; {gate.shell}; echo 6"))
    cluster.wait_for_log(job, b"5")
    follower = cluster.start("logs", job, "-f", "--tail", 1)
    follower.wait_for_output(b"5")
    gate.open()
    assert follower.finish().out == "5\n6\n"


def test_a_running_jobs_last_line_has_its_own_time(cluster):
    job = cluster.submit(*shell("echo a; sleep 1.1; echo b; sleep 1.1; echo c; sleep 99"))
    cluster.wait_for_log(job, b"c")
    times = [line[:19] for line in cluster.logs(job, "-t").splitlines()]
    assert times[0] < times[1] < times[2]
