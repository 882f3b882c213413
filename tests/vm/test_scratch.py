"""Each task has a TMPDIR and a /dev/shm of its own, and its own GPUs."""

import errno
import re

import pytest

from harness import eventually, shell, unique
from lab import GPUS, python

GPU_MAJOR = 195
FILLED_MB = 200


def shared_megabytes(lab):
    return int(re.search(r"Shmem: +(\d+)", lab.root.read("/proc/meminfo"))[1]) >> 10


def test_tasks_see_neither_each_others_scratch_nor_the_hosts(lab):
    lab.bob.run("touch", f"/dev/shm/{unique('host')}")
    script = """
        set -e
        echo found $(find "$TMPDIR" /dev/shm -mindepth 1)
        touch "$TMPDIR/mine" /dev/shm/mine
        echo folder "$TMPDIR"
        exec sleep infinity
    """
    folders = []

    for _ in range(2):
        job = lab.bob.submit(*shell(script))
        folders += lab.wait_for_line(job, "folder")
        assert lab.wait_for_line(job, "found") == []

    assert len(set(folders)) == 2
    assert not lab.root.exists("/dev/shm/mine")
    for folder in folders:
        assert re.fullmatch(r"/tmp/muster-\w{8,}", folder)
        assert lab.root.run("stat", "-c", "%U %a", folder).out == "bob 700\n"


@pytest.mark.parametrize("end", ["exit", "cancel", "kill", "kill its supervisor"])
def test_scratch_goes_with_the_task(lab, end):
    gate = lab.gate()
    script = f"""
        set -e
        head -c {FILLED_MB}M /dev/zero > /dev/shm/big
        mkdir "$TMPDIR/closed"; touch "$TMPDIR/closed/file"; chmod 0 "$TMPDIR/closed"
        echo holding "$TMPDIR" $$ $PPID
        {gate.shell}
    """
    before = shared_megabytes(lab)
    job = lab.bob.submit("--no-requeue", *shell(script))
    folder, pid, supervisor = lab.wait_for_line(job, "holding")
    assert lab.root.exists(f"{folder}/closed/file")
    assert shared_megabytes(lab) > before + FILLED_MB * 0.9
    assert lab.root.run("readlink", f"/proc/{supervisor}/exe").out.endswith("muster-supervisor\n")

    if end == "exit":
        gate.open()
    elif end == "cancel":
        lab.bob.cli("cancel", job)
    else:
        lab.root.run("kill", "-KILL", pid if end == "kill" else supervisor)

    lab.bob.wait(job, status=0 if end == "exit" else None)
    eventually(lambda: not lab.root.exists(folder), "TMPDIR to go")
    eventually(lambda: shared_megabytes(lab) < before + FILLED_MB * 0.1, "/dev/shm to be freed")


def test_shared_memory_outlasts_its_owners_logout(lab):
    gate = lab.gate()
    script = f"""
        import os, time
        from multiprocessing.shared_memory import SharedMemory
        made = SharedMemory(create=True, size=5)
        made.buf[:] = b"batch"
        print("made")
        {gate.python}
        found = SharedMemory(made.name)
        print(bytes(found.buf).decode())
        made.unlink()
    """
    job = lab.bob.submit(*python(script))
    lab.wait_for_line(job, "made")
    decoy = f"/dev/shm/{unique('decoy')}"
    lab.bob.run("touch", decoy)

    session = lab.bob.shell("""
        ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
        cp ~/.ssh/id_ed25519.pub ~/.ssh/authorized_keys
        ssh -o BatchMode=yes -o StrictHostKeyChecking=accept-new 127.0.0.1 printenv XDG_SESSION_ID
    """)

    assert session.out.strip(), "logind did not see the login"
    eventually(lambda: not lab.root.exists(decoy), "RemoveIPC to act")
    gate.open()
    ended = lab.bob.wait(job, status=None)
    assert lab.bob.logs(job).decode() == "made\nbatch\n"
    assert ended["state"] == "SUCCEEDED"


def test_device_filter_works_beside_the_other_protections(lab):
    minors = {f"nvidia{index}": index for index in range(GPUS)} | {"nvidiactl": 255}
    for name, minor in minors.items():
        lab.root.run("mknod", "-m", "666", f"/dev/{name}", "c", GPU_MAJOR, minor)
    script = """
        import os, sys, time
        for name in sys.argv[1:]:
            try:
                open("/dev/" + name)
            except OSError as error:
                print(name, error.errno)
        print("looked", os.getpid(), os.environ["MUSTER_GPUS"].rpartition("-")[2])
        time.sleep(3600)
    """

    def look(*options):
        """A new job's pid and GPUs, and the files whose opening got as far as the absent driver."""
        job = lab.bob.submit(*options, *python(script, *minors))
        pid, *gpus = lab.wait_for_line(job, "looked")
        errors = dict(map(str.split, lab.bob.logs(job).decode().splitlines()[:-1]))
        assert errors.keys() == minors.keys()
        return pid, gpus, {name for name, number in errors.items() if int(number) != errno.EPERM}

    for options in (["--gpus", 1], ["--gpus", 1, "--memory", "64M"]):
        pid, [gpu], let_through = look(*options)
        assert let_through == {f"nvidia{int(gpu)}", "nvidiactl"}
    assert int(lab.root.read(lab.cgroup_of(pid) / "memory.max")) == 64 << 20
    devices = lab.root.run("stat", "-c", "%d", "/dev/shm", f"/proc/{pid}/root/dev/shm").out.split()
    assert len(set(devices)) == 2
    assert look()[2] == {"nvidiactl"}
