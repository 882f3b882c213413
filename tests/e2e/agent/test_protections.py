"""What keeps the jobs of one node from harming each other: scratch space, CPUs and memory."""

import contextlib
import os
import tempfile
from pathlib import Path

import pytest

from attempts import paste_remedy
from faults import attempt_stories
from harness import Process, assert_mentions, eventually, python, shell, unique

MIB = 1 << 20


def require(client, protection):
    checks = client.json("doctor", "--no-all-reduce", status=None)
    if {check["result"] for check in checks if check["check"] == protection} != {"ok"}:
        pytest.skip(f"the agent cannot give the protection '{protection}' here")


def cgroup_of(pid, controller):
    """The folder of a process's cgroup, of either version."""
    lines = (line.split(":", 2) for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines())
    paths = {name: path for _, names, path in lines for name in names.split(",")}
    if controller in paths:
        return Path(f"/sys/fs/cgroup/{controller}{paths[controller]}")
    return Path(f"/sys/fs/cgroup{paths['']}")


def start_sleeper(client, *flags, before=":"):
    """Returns the job, its process, and the words that `before` printed."""
    job = client.submit(*flags, *shell(f"echo $({before}) $$; exec sleep 600"))
    *words, pid = client.wait_for_log(job, b"\n").decode().split()
    return job, Process(pid), words


@pytest.mark.parametrize("killed", ["process", "supervisor"])
def test_tmpdir_is_the_tasks_own_and_goes_with_it(cluster, killed):
    litter = "mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a; echo $TMPDIR $PPID"
    job, process, (path, supervisor) = start_sleeper(cluster, "--no-requeue", before=litter)
    temporary = Path(path)

    assert temporary.stat().st_mode & 0o777 == 0o700
    assert cluster.cli("run", *shell("echo $TMPDIR; ls $TMPDIR")).out not in ("", f"{path}\n")
    (process if killed == "process" else Process(supervisor)).kill()

    assert cluster.wait(job, status=None)["state"] == "FAILED"
    assert not temporary.exists()


def test_tmpdir_leaves_room_for_the_longest_socket_that_ray_makes(cluster):
    script = """
        import os, socket
        folder = os.environ["TMPDIR"] + "/ray/session_2027-01-02_10-00-00_123456_1234567/sockets"
        os.makedirs(folder)
        socket.socket(socket.AF_UNIX).bind(folder + "/plasma_store")
    """
    cluster.cli("run", *python(script))


def test_tmpdir_that_the_job_names_is_left_alone(cluster, tmp_path):
    cluster.cli("run", "--env", f"TMPDIR={tmp_path}", *shell("echo kept > $TMPDIR/file"))

    assert (tmp_path / "file").read_text() == "kept\n"


def test_shared_memory_is_seen_by_one_task_alone(cluster):
    require(cluster, "scratch")
    name = unique("muster-test")
    job, _, _ = start_sleeper(cluster, before=f"touch /dev/shm/{name}")

    assert cluster.cli("exec", job, "--", "ls", "/dev/shm").out == f"{name}\n"
    assert cluster.cli("run", "--", "ls", "/dev/shm").out == ""
    assert not Path("/dev/shm", name).exists()


def test_input_that_lies_in_the_nodes_shared_memory_can_be_read(cluster):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as data:
        Path(data, "rows").write_text("quick\n")

        read = cluster.cli("run", "--input", f"data=node:{data}", "--", "cat", "data/rows")

    assert read.out == "quick\n"


def test_shared_memory_counts_towards_the_limit(cluster):
    require(cluster, "memory")
    require(cluster, "scratch")
    job = cluster.submit("--memory", "50M", *shell("head -c 400M /dev/zero > /dev/shm/large"))

    assert_mentions(cluster.wait(job, status=137)["reason"], "reached its limit of 50 MiB")


def test_weights_of_cpus_follow_the_reservations(cluster):
    require(cluster, "cpu")

    def weight(cpus):
        cgroup = cgroup_of(start_sleeper(cluster, "--cpus", cpus)[1].pid, "cpu")
        [file] = [file for name in ("cpu.weight", "cpu.shares") if (file := cgroup / name).exists()]
        return cgroup.parent, int(file.read_text())

    (parent, large), (same_parent, small) = weight(6), weight(1)

    assert parent == same_parent
    assert large == 6 * small


def test_cgroups_go_with_their_task(cluster):
    require(cluster, "memory")
    job, process, _ = start_sleeper(cluster)
    cgroup = cgroup_of(process.pid, "memory")
    assert f"job-{job}-" in cgroup.name

    cluster.cancel_all()

    assert not cgroup.exists()


def test_gloo_is_told_the_interface_of_the_nodes_address(cluster):
    told = cluster.cli("run", *shell("echo $GLOO_SOCKET_IFNAME ${NCCL_SOCKET_IFNAME-any}"))

    assert told.out == "lo any\n"


@pytest.mark.parametrize("flags", [[], ["--no-cgroups"]], ids=["cgroup", "watching"])
def test_job_comes_first_for_the_kernel_only_while_it_is_over_its_share(site, gate, flags):
    site.start_scheduler()
    site.add_node("box", "--memory", "128M", *flags, fake_gpus=2)
    script = f"""
        import os, time
        print(os.getpid(), os.environ["MUSTER_MEMORY"])
        hoard = b"x" * (80 << 20)
        {gate.python}
        del hoard
        time.sleep(600)
    """
    job = site.submit("--gpus", 1, *python(script))
    pid, share = site.wait_for_log(job, b"\n").split()
    score = Path(f"/proc/{int(pid)}/oom_score_adj")

    assert int(share) == 64 * MIB
    eventually(lambda: int(score.read_text()) == 1000, "its score to rise")
    gate.open()
    eventually(lambda: int(score.read_text()) < 1000, "its score to fall")


@pytest.fixture
def small_cgroup():
    """A cgroup of 400 MiB, which stands for a machine. `./dev vm` has real ones."""
    cgroup = cgroup_of(os.getpid(), "memory") / unique("muster-test")
    if not os.access(cgroup.parent / "memory.limit_in_bytes", os.W_OK):
        pytest.skip("needs root and cgroup v1")
    cgroup.mkdir()
    (cgroup / "memory.limit_in_bytes").write_text("400M")
    (cgroup / "memory.swappiness").write_text("0")
    yield cgroup

    def remove():
        with contextlib.suppress(OSError):
            for folder, _, _ in cgroup.walk(top_down=False):
                folder.rmdir()
        return not cgroup.exists()

    eventually(remove, "the cgroup to be empty")


def test_when_the_node_runs_out_the_job_over_its_share_dies_and_is_told_so(
    small_cgroup, site, gate
):
    site.start_scheduler()
    enter = ["sh", "-c", f'echo 0 > {small_cgroup}/cgroup.procs && exec "$0" "$@"']
    site.add_node("box", launcher=enter)
    hold = f"import os, time\nhoard = b'x' * (220 << 20)\nprint('holds')\n{gate.python}"
    within = site.submit("--memory", "250M", *python(hold))
    site.wait_for_log(within, b"holds")

    # Each of its processes is smaller than the other job's one.
    grab = "import os, time\nos.fork(); os.fork()\nhoard = b'x' * (60 << 20)\ntime.sleep(600)"
    over = site.submit(*python(grab))

    shown = site.wait(over, status=137)
    assert shown["reason_code"] == "OUT_OF_MEMORY"
    assert_mentions(shown["reason"], "the node ran out", "over its share")
    gate.open()
    assert attempt_stories(site.wait(within)) == [("box", "COMPLETED")]
    assert paste_remedy(site, over)[0][-2] == "--memory"
