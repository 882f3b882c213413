"""One machine that is head and node, set up with the very commands of the deploy page."""

import re
import textwrap
from pathlib import Path

from attempts import wait_for_job
from harness import ENDED, REPOSITORY, eventually, unique
from machine import DEADLINE_S, Account, Machine

DEPLOY_PAGE = "deploy/README.md"
NODE = "head"
GPUS = 4
CPUS = 8
DAEMONS = ("muster-scheduler", "muster-agent")
GATES = "/srv/gates"


def steps_of(page: str, heading: str) -> list[tuple[str, str]]:
    """The `# as WHO` blocks under the matching headings, but for those that build a trainer."""
    sections = (REPOSITORY / page).read_text().split("\n## ")
    text = "".join(section for section in sections if re.match(heading, section))
    steps = re.findall(r"^```sh\n# as (.+?)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert steps, f"{page} has no steps under {heading}"
    return [(who, commands) for who, commands in steps if "muster-build-trainer" not in commands]


def python(script: str, *arguments: object) -> list[object]:
    """The end of a `submit` or `run` line whose job is a script for the guest's Python."""
    return ["--", "python3", "-S", "-c", textwrap.dedent(script), *arguments]


class Gate:
    """Holds a job at one point of its script until the test lets it pass."""

    def __init__(self, root: Account) -> None:
        self._root = root
        self._path = f"{GATES}/{unique('gate')}"
        self.shell = f"until [ -e {self._path} ]; do sleep 0.5; done"
        self.python = f"while not os.path.exists({self._path!r}): time.sleep(0.5)"

    def open(self) -> None:
        self._root.shell(f"mkdir -p {GATES}; touch {self._path}")


class Lab:
    """alice is the admin, and bob a user."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.root, self.alice, self.bob = (Account(machine, n) for n in ("root", "alice", "bob"))
        self._invitations: dict[str, str] = {}
        for user in (self.alice, self.bob):
            # A home has files that would go into each job's snapshot.
            user.run("mkdir", "work")
            user.folder = user.home / "work"

    def deploy(self, archive: Path) -> None:
        self.hand_over(archive)
        self.follow(steps_of(DEPLOY_PAGE, r"[1-5]\. "))

    def hand_over(self, archive: Path) -> None:
        self.root.shell("rm -f muster-*.tar.xz")
        self.root.run("cp", self.machine.files[archive], archive.name)

    def follow(self, steps: list[tuple[str, str]]) -> str:
        """Returns all that the steps printed."""
        printed = ""
        for who, commands in steps:
            account = {"root": self.root, "alice": self.alice, "bob": self.bob}[who.split()[0]]
            result = account.shell(self._fill(commands))
            printed += result.out + result.err
            for line in re.finditer(r"(?m)^(muster (?:join|login) \S+) \S+$", result.out):
                self._invitations[line[1]] = line[0]
        return printed

    def _fill(self, commands: str) -> str:
        """Puts in the invitations that were printed, and fits the page to one small machine."""
        commands = re.sub(r"(?m)^(.*) INVITATION$", lambda m: self._invitations[m[1]], commands)
        commands = re.sub(
            r"(?m)^muster join .*", rf"\g<0> --fake-gpus {GPUS} --cpus {CPUS}", commands
        )
        return commands.replace("--nodes 2", "--nodes 1")

    def gate(self) -> Gate:
        return Gate(self.root)

    def property_of(self, unit: str, name: str) -> str:
        return self.root.run("systemctl", "show", "--value", "-p", name, unit).out.strip()

    def daemon_pids(self) -> dict[str, int]:
        pids = {unit: int(self.property_of(unit, "MainPID")) for unit in DAEMONS}
        assert all(pids.values()), f"a daemon does not run: {pids}"
        return pids

    def cgroup_of(self, pid: int) -> Path:
        return Path("/sys/fs/cgroup" + self.root.read(f"/proc/{pid}/cgroup").split("::")[1].strip())

    def journal(self, *filters: object) -> str:
        return self.root.run("journalctl", "--quiet", "--no-pager", *filters).out

    def wait_for_scheduler(self) -> None:
        def answers() -> bool:
            return self.alice.cli("nodes", status=None).status == 0

        eventually(answers, "the scheduler", DEADLINE_S)

    def wait_for_node(self) -> None:
        self.wait_for_scheduler()
        eventually(lambda: self.alice.nodes()[NODE]["state"] == "READY", "the node", DEADLINE_S)

    def wait_for_line(self, job: int, start: str) -> list[str]:
        """The other words of the job's first line that has this start. Fails if none can come."""

        def find() -> re.Match | None:
            return re.search(rf"(?m)^{start}(.*)\n", self.alice.logs(job).decode())

        wait_for_job(
            self.alice, job, lambda now: now["state"] in ENDED or find(), f"to say {start}"
        )
        line = find()
        assert line, f"job {job} never said {start}:\n{self.alice.cli('why', job).out}"
        return line[1].split()

    def tidy(self) -> None:
        """Leaves an idle cluster, whatever a test has stopped or left running."""
        self.root.run("systemctl", "start", *DAEMONS)
        self.wait_for_node()
        jobs = self.alice.json("jobs", "--all", "--limit", 0)
        if unended := [job["id"] for job in jobs if job["state"] not in ENDED]:
            self.alice.cli("cancel", *unended)
            self.alice.cli("wait", *unended, status=None)
