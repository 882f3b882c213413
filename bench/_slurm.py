"""A throwaway Slurm of one node, tuned to start jobs quickly.

It authenticates nobody, and srun listens on every address, so it belongs in a private network.
"""

import contextlib
import os
import pwd
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from _cluster import wait_until

# Where Debian puts them. PATH may lead to Muster's stand-ins instead.
CLIENTS = Path("/usr/bin")
DAEMONS = Path("/usr/sbin")
STOP_SECONDS = 10
MEMORY_FOLDER = Path("/dev/shm")

CONFIGURATION = """\
ClusterName=bench
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation={state}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MaxJobCount=1000000
MinJobAge=3600

ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node-1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs={slots}
PartitionName=main Nodes=node-1 Default=YES

# The tuning. An epilog gives most of the gain, as its end wakes the scheduler.
Epilog=/bin/true
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
AuthType=auth/none
CredType=cred/none
"""


def installed_version() -> str:
    """Ends the benchmark if there is no Slurm."""
    if not all(p.exists() for p in (DAEMONS / "slurmctld", DAEMONS / "slurmd", CLIENTS / "sbatch")):
        sys.exit("Slurm is missing; run `sudo apt-get install slurm-wlm`, or pass --no-slurm")
    return subprocess.check_output([DAEMONS / "slurmd", "-V"], text=True).split()[-1]


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


@contextlib.contextmanager
def slurm_folder(slots: int, state_in_memory: bool) -> Iterator[Path]:
    """Writes a slurm.conf, and makes this process's environment name it and nothing else.

    Slurm keeps a folder and two files for each job. Deleting those of a long queue can take
    minutes, which `state_in_memory` spares a measure that the disk has no part in.
    """
    fits = MEMORY_FOLDER.is_dir() and shutil.disk_usage(MEMORY_FOLDER).free > 2**30
    state_parent = MEMORY_FOLDER if state_in_memory and fits else None
    with (
        tempfile.TemporaryDirectory(prefix="slurm-bench.") as scratch,
        tempfile.TemporaryDirectory(prefix="slurm-bench.", dir=state_parent) as state,
    ):
        folder = Path(scratch)
        for name in ("spool", "output"):
            (folder / name).mkdir()
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(
                folder=folder,
                host=socket.gethostname().partition(".")[0],
                ports=free_ports(2),
                slots=slots,
                state=state,
                user=pwd.getpwuid(os.geteuid()).pw_name,
            )
        )
        for name in list(os.environ):
            if name.startswith(("SLURM", "SBATCH_", "SRUN_", "SQUEUE_", "SINFO_", "SCANCEL_")):
                del os.environ[name]
        os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
        yield folder


class Slurm:
    """The daemons of a slurm_folder(), and what the measures do with them; see System."""

    name = "Slurm"

    def __init__(self, folder: Path, spawn: Callable[..., str]) -> None:
        """`spawn` runs a command in the environment that slurm_folder() made."""
        self._folder = folder
        self._spawn = spawn
        self._daemons: dict[str, subprocess.Popen[bytes]] = {}

    def start(self) -> None:
        self._start_controller()
        self._start_daemon("slurmd", "-N", "node-1")
        self._await(lambda: self._call("sinfo", "-h", "-o", "%T") == "idle\n", "Slurm's node")

    def stop(self) -> None:
        """Leaves what it cannot end in good order to private_network()."""
        try:
            if len(self._daemons) == 2 and all(d.poll() is None for d in self._daemons.values()):
                self._call("scontrol", "update", "PartitionName=main", "State=DOWN")
                self._call("scancel", "--state=RUNNING", "--partition=main")
                self._await(lambda: not self._states("--states=R,CG"), "Slurm's jobs to stop")
        finally:
            for daemon in self._daemons.values():
                daemon.terminate()
            for daemon in self._daemons.values():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    daemon.wait(STOP_SECONDS)
                daemon.kill()
                daemon.wait()

    def run(self, *command: str) -> str:
        return self._call("srun", "--cpus-per-task=1", *command)

    def submit(self, command: Sequence[str], cpus: int = 1) -> int:
        return self._sbatch(command, f"--cpus-per-task={cpus}", "%j")

    def occupy(self, cpus: int) -> int:
        job = self.submit(("sleep", "infinity"), cpus)
        self._await(self._output_file(job).exists, "a job to start")
        return job

    def cancel(self, job: int) -> None:
        self._call("scancel", str(job))

    def outputs(self, jobs: Sequence[int]) -> list[str]:
        self._await_end(jobs[-1])
        self._check_completed(",".join(map(str, jobs)), len(jobs))
        return [self._output_file(job).read_text() for job in jobs]

    def run_array(self, command: Sequence[str], size: int) -> int:
        array = self._sbatch(command, "--cpus-per-task=1", "%A_%a", f"--array=1-{size}")
        self._await_end(f"{array}_{size}")
        return array

    def check_array(self, array: int, size: int) -> None:
        self._check_completed(str(array), size)

    def listing(self) -> str:
        return self._call("squeue")

    def waiting(self) -> set[int]:
        return set(map(int, self._call("squeue", "-h", "--states=PD", "-o", "%A").split()))

    def known(self) -> set[int]:
        return set(map(int, self._call("squeue", "-h", "--states=all", "-o", "%A").split()))

    def server_pid(self) -> int:
        return self._daemons["slurmctld"].pid

    def crash_and_restart(self) -> None:
        self._daemons["slurmctld"].kill()
        self._daemons["slurmctld"].wait()
        self._start_controller()

    def _call(self, client: str, *arguments: str) -> str:
        return self._spawn(str(CLIENTS / client), *arguments)

    def _sbatch(self, command: Sequence[str], cpus: str, output: str, *options: str) -> int:
        # A batch job is a shell script already, so it is spared a second shell.
        is_script = tuple(command[:2]) == ("sh", "-c")
        script = command[2] if is_script else f"exec {shlex.join(command)}"
        # Not into the current folder, of which Muster's jobs take a snapshot.
        options += (cpus, f"--output={self._output_file(output)}", f"--wrap={script}")
        return int(self._call("sbatch", "--parsable", *options))

    def _output_file(self, job: int | str) -> Path:
        return self._folder / "output" / str(job)

    def _states(self, *filters: str) -> Counter[str]:
        return Counter(self._call("squeue", "-h", "--array", "-o", "%T", *filters).split())

    def _await_end(self, last_job: int | str) -> None:
        # `sbatch --wait` asks only every few seconds, and squeue in a loop would slow Slurm down.
        # So that begins only when the last job has started, which its output file shows.
        self._await(self._output_file(last_job).exists, "the last job to start")
        self._await(lambda: not self._states("--states=PD,R"), "Slurm's jobs to end")

    def _check_completed(self, jobs: str, count: int) -> None:
        self._await(lambda: not self._states("--states=CG"), "Slurm's epilogs to end")
        states = self._states("--states=all", f"--jobs={jobs}")
        if states != {"COMPLETED": count}:
            sys.exit(f"Slurm should have completed {count} jobs, but lists {dict(states)}")

    def _start_daemon(self, name: str, *options: str) -> None:
        with (self._folder / f"{name}.log").open("a") as log:
            self._daemons[name] = subprocess.Popen(
                [DAEMONS / name, "-D", *options],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C must leave it to stop its jobs.
            )

    def _start_controller(self) -> None:
        self._start_daemon("slurmctld")
        ping = [str(CLIENTS / "scontrol"), "ping"]
        self._await(
            lambda: b" is UP" in subprocess.run(ping, check=False, capture_output=True).stdout,
            "slurmctld to answer",
        )

    def _await(self, condition: Callable[[], object], what: str) -> None:
        def holds() -> object:
            for name, daemon in self._daemons.items():
                if daemon.poll() is not None:
                    log = (self._folder / f"{name}.log").read_text(errors="replace")
                    sys.exit(f"{name} exited with {daemon.returncode}\n{log[-2000:]}")
            return condition()

        wait_until(holds, what)
