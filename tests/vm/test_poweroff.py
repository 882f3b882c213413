"""A machine is powered off while two jobs run, and boots again. Each test looks at one result."""

from dataclasses import dataclass

import pytest

from attempts import checkpoint_names, endings
from lab import python
from machine import SPARE_DISKS
from protections import assert_new_jobs_are_protected

DISKS = {"in fstab": "/mnt/listed", "mounted by hand": "/mnt/by-hand"}
# Each job's grace, and for how many seconds it saves. systemd's own patience ends after 90.
SAVES = {"quick": ("60s", 20), "slow": ("3m", 100)}
HOLD_BACK = "/etc/systemd/system/muster-agent.service.d/hold-back.conf"

JOB = """
    import os, signal, sys, time
    from pathlib import Path
    name, seconds, *disks = sys.argv[1:]
    if resume := os.environ.get("MUSTER_RESUME_FROM"):
        print("resumed", Path(resume).read_text())
        sys.exit()

    def commit(checkpoint):
        Path(os.environ["MUSTER_CHECKPOINT_DIR"], checkpoint).write_text(checkpoint)
        with open(os.environ["MUSTER_EVENTS"], "a") as events:
            print('{"checkpoint": "%s"}' % checkpoint, file=events)

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    commit("early")
    print("started")
    signal.sigwait([signal.SIGTERM])
    for second in range(int(seconds)):
        time.sleep(1)
        # No file stays open, which would keep its disk mounted.
        for disk in filter(os.path.ismount, disks):
            with open(f"{disk}/{name}", "a") as file:
                print(second, file=file)
    commit("last")
    Path("outputs/result").write_text("saved")
    print("saved")
    sys.exit(75)
"""


@dataclass
class Stored:
    """What the scheduler had of a job after the boot, before any agent had called."""

    job: int
    checkpoints: list[str]
    log: bytes
    outputs: dict[str, str]


def mount_disks(lab):
    (listed_disk, other_disk), (listed, by_hand) = SPARE_DISKS, DISKS.values()
    lab.root.shell(f"""
        mkdir {listed} {by_hand}
        echo '{listed_disk} {listed} ext4 nofail 0 0' >> /etc/fstab
        systemctl daemon-reload
        systemctl start {listed}
        mount {other_disk} {by_hand}
        chown bob {listed} {by_hand}
    """)


def stored_of(lab, job):
    first = ("--attempt", 1)
    has_outputs = lab.bob.cli("get", job, *first, "--to", f"/tmp/{job}", status=None).status == 0
    outputs = lab.bob.outputs(job, *first) if has_outputs else {}
    return Stored(job, checkpoint_names(lab.bob.show(job)), lab.bob.logs(job, *first), outputs)


@pytest.fixture(scope="module")
def aftermath(bench, archive):
    """The lab after its next boot, and a Stored for each of SAVES."""
    lab = bench.lab_with(archive)
    mount_disks(lab)
    jobs = {
        name: lab.bob.submit("--grace", grace, *python(JOB, name, seconds, *DISKS.values()))
        for name, (grace, seconds) in SAVES.items()
    }
    for job in jobs.values():
        lab.wait_for_line(job, "started")
    # The next agent waits, or it could hand in what the last one should have.
    gate = lab.gate()
    settings = f"[Service]\nTimeoutStartSec=infinity\nExecStartPre=/bin/sh -c '{gate.shell}'\n"
    lab.root.run("sh", "-c", 'mkdir -p "${0%/*}"; printf %s "$1" > "$0"', HOLD_BACK, settings)

    lab.machine.power_off()
    lab.machine.boot()

    try:
        lab.wait_for_scheduler()
        stored = {name: stored_of(lab, job) for name, job in jobs.items()}
    finally:
        gate.open()
    lab.wait_for_node()
    lab.root.shell(f"""
        rm {HOLD_BACK}
        systemctl daemon-reload
        mount {SPARE_DISKS[1]} {DISKS["mounted by hand"]}
    """)
    yield lab, stored
    bench.tidy()


@pytest.mark.parametrize("disk", DISKS)
@pytest.mark.parametrize("name", SAVES)
def test_job_has_its_whole_grace_while_the_disk_is_mounted(aftermath, name, disk):
    lab, _ = aftermath
    _, seconds = SAVES[name]

    written = lab.bob.run("cat", f"{DISKS[disk]}/{name}", status=None).out

    assert written.split() == [str(second) for second in range(seconds)]


@pytest.mark.parametrize("name", SAVES)
def test_last_files_reach_the_scheduler_before_it_stops(aftermath, name):
    _, stored = aftermath

    assert "last" in stored[name].checkpoints
    assert stored[name].log.splitlines()[:2] == [b"started", b"saved"]
    assert stored[name].outputs == {"result": "saved"}


@pytest.mark.parametrize("name", SAVES)
def test_job_resumes_from_its_last_checkpoint_after_the_boot(aftermath, name):
    lab, stored = aftermath
    job = stored[name].job

    assert endings(lab.bob.wait(job))[1:] == ["COMPLETED"]
    assert lab.bob.logs(job, "--attempt", 2) == b"resumed last\n"


def test_jobs_are_protected_after_the_boot(aftermath):
    lab, _ = aftermath

    assert_new_jobs_are_protected(lab)
