"""A team's cluster on loopback, set up with `muster init`, `join` and `login`."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import shutil
import ssl
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import muster
from harness import ENDED, Client, Gate, Process, eventually, free_port, unique
from web_client import Browser

IS_ROOT = os.geteuid() == 0
# Every system has these two, and an agent that is root runs no job as root.
ACCOUNT, OTHER_ACCOUNT = "nobody", "daemon"


def arguments_of(line: str, verb: str) -> list[str]:
    """The address and the invitation of a printed `muster join` or `muster login` line."""
    program, printed_verb, *arguments = shlex.split(line)
    assert (program, printed_verb, len(arguments)) == ("muster", verb, 2), line
    return arguments


def token_in(line: str) -> str:
    """What a line's invitation is to the scheduler: without the authority's pin."""
    return line.split()[-1].partition(".")[0]


class Member(Client):
    """Someone who signs in with `muster login`."""

    def login(self, line: str, *flags: object, **options: Any):
        __tracebackhide__ = True
        return self.cli("login", *arguments_of(line, "login"), *flags, **options)

    def _settings(self) -> dict[str, Any]:
        return json.loads((self.home / "client.json").read_text())

    @property
    def address(self) -> str:
        return self._settings()["address"]

    @property
    def token(self) -> str:
        return self._settings()["token"]

    @property
    def ca_file(self) -> Path:
        return self.home / self._settings()["ca_file"]

    def tokens(self, **wanted: object) -> list[dict[str, Any]]:
        """The listed tokens that have these values, such as `kind="NODE"`."""
        return [token for token in self.json("tokens") if wanted.items() <= token.items()]

    def connect(self):
        """A gRPC channel on which every call is theirs."""
        return muster.connect(self.address, self.token, self.ca_file)

    def browser(self) -> Browser:
        """A browser that trusts the cluster's authority, and has yet to sign in."""
        link = self.cli("web", "--url").out.strip()
        return Browser(link, ssl.create_default_context(cafile=self.ca_file))


class Machine(Client):
    """A home in which `muster init` or `muster join` keeps its daemons."""

    @property
    def state(self) -> Path:
        return self.home / "team"

    def join(self, line: str, name: str, *flags: object, **options: Any):
        __tracebackhide__ = True
        usual = ("--name", name, "--address", "127.0.0.1", "--cpus", 64)
        return self.cli("join", *arguments_of(line, "join"), *usual, *flags, **options)

    @property
    def agent_token(self) -> str:
        return (self.state / "agent.token").read_text().strip()

    def daemon(self, kind: str) -> Process | None:
        # A stale file may name a stranger by now.
        with contextlib.suppress(OSError, ValueError, AssertionError):
            daemon = Process((self.state / f"{kind}.pid").read_text())
            if str(self.home) in daemon.command_line():
                return daemon
        return None

    def log(self, kind: str) -> str:
        return (self.state / f"{kind}.log").read_text(errors="backslashreplace")

    def configure(self, kind: str, env: Mapping[str, str] | None = None, **settings: object):
        """Adds keys to a daemon's settings, and restarts it."""
        with (self.state / f"{kind}.yaml").open("a") as file:
            file.writelines(f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
        self.cli("service", "restart", kind, env=env)

    def close(self) -> None:
        super().close()
        for kind in ("agent", "scheduler"):
            if daemon := self.daemon(kind):
                daemon.kill()


class Team(Member):
    """The first admin, who is called admin, with the cluster's machines and users."""

    def __init__(self, folder: Path) -> None:
        # Not among pytest's folders, which are closed to the jobs' accounts.
        self.root = Path(tempfile.mkdtemp(prefix="muster-team-"))
        self.root.chmod(0o755)
        self._others: list[Client] = []
        self._gates: list[Gate] = []
        super().__init__(self._new_home("admin"), folder)
        self.head = self.machine()
        self.port = free_port()
        self.join_line = ""
        self.agents: dict[str, Machine] = {}

    def _new_home(self, stem: str) -> Path:
        home = self.root / unique(stem)
        home.mkdir()
        home.chmod(0o755)
        return home

    def machine(self) -> Machine:
        """A machine that has not joined."""
        self._others.append(machine := Machine(self._new_home("machine"), self.folder))
        return machine

    def newcomer(self) -> Member:
        """Someone who has not signed in."""
        self._others.append(member := Member(self._new_home("user"), self.folder))
        return member

    def gate(self) -> Gate:
        """A closed gate that every account can see."""
        self._gates.append(Gate(self.root / unique("gate")))
        return self._gates[-1]

    def init(self, *flags: object, **options: Any) -> str:
        """Runs `muster init`, keeps its line for nodes, and returns its line for the admin."""
        usual = ("--hosts", "127.0.0.1", "--port", self.port, "--admin", "admin")
        self.join_line, login_line = self.head.cli(
            "init", *usual, *flags, **options
        ).out.splitlines()
        return login_line

    def set_up(self, *init_flags: object, **options: Any) -> None:
        """Makes a cluster without nodes, and signs the admin in."""
        self.login(self.init(*init_flags, **options))
        self.cli("users", "set", "admin", "--account", ACCOUNT)

    def add_node(self, name: str, *flags: object, **options: Any) -> Machine:
        self.agents[name] = self.machine()
        self.agents[name].join(self.join_line, name, *flags, **options)
        return self.agents[name]

    def add_user(self, name: str, *flags: object, account: str = ACCOUNT) -> Member:
        user = self.newcomer()
        user.login(self.cli("users", "add", name, "--account", account, *flags).out)
        return user

    def restart_with(self, env: Mapping[str, str] | None = None, **settings: object) -> None:
        """Restarts the scheduler with more settings, and waits for its nodes to be back."""
        self.head.configure("scheduler", env, **settings)
        self.wait_for_nodes()

    def wait_for_nodes(self) -> None:
        eventually(
            lambda: all(node["state"] == "READY" for node in self.nodes().values()),
            "the nodes to be ready",
        )

    def _end_jobs(self) -> None:
        # Their processes would outlive the agents.
        listed = self.cli("jobs", "--json", "--limit", 0, status=None)
        jobs = json.loads(listed.out) if listed.status == 0 else []
        if unended := [job["id"] for job in jobs if job["state"] not in ENDED]:
            self.cli("cancel", *unended, status=None)
            self.cli("wait", *unended, "--timeout", "5s", status=None)

    def close(self) -> None:
        with contextlib.ExitStack() as endings:
            endings.callback(shutil.rmtree, self.root, ignore_errors=True)
            for client in self._others:
                endings.callback(client.close)
            endings.callback(super().close)
            for gate in self._gates:
                gate.open()
            if self.agents and self.head.daemon("scheduler"):
                self._end_jobs()
