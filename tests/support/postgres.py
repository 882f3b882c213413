"""A real PostgreSQL server on loopback, and schedulers that share one of its databases."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path

from harness import Client, Program, eventually, free_port, unique


class Postgres:
    def __init__(self, programs: Path, folder: Path) -> None:
        self._programs, self._data = programs, folder / "data"
        self._port = free_port()
        self._server: subprocess.Popen | None = None
        self.url = f"postgresql://muster@127.0.0.1:{self._port}"
        # Unlike SQLite's, this locale sorts "a" before "B".
        locale = ("--locale-provider=icu", "--icu-locale=en", "--locale=C", "--encoding=UTF8")
        self._run("initdb", self._data, "--no-sync", "--auth=trust", "--username=muster", *locale)
        self.start()

    def _command(self, program: str, *arguments: object) -> list[str]:
        # It refuses to be root, and in a namespace it is not.
        disguise = ["unshare", "--map-user=1", "--map-group=1"] if os.geteuid() == 0 else []
        return [*disguise, str(self._programs / program), *map(str, arguments)]

    def _run(self, program: str, *arguments: object) -> str:
        ended = subprocess.run(
            self._command(program, *arguments), capture_output=True, text=True, check=False
        )
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    def start(self) -> None:
        options = ("-h", "127.0.0.1", "-p", self._port, "-k", "", "-c", "shared_buffers=16MB")
        with (self._data / "log").open("ab") as log:
            self._server = subprocess.Popen(
                self._command("postgres", "-D", self._data, *options), stderr=log
            )
        ready = self._command("pg_isready", "--quiet", "--dbname", f"{self.url}/postgres")
        eventually(lambda: subprocess.run(ready, check=False).returncode == 0, "PostgreSQL")

    def crash(self) -> None:
        """Ends it with nothing written out, so that it starts again from its log."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()

    def sql(self, url: str, statement: str) -> str:
        return self._run("psql", "--no-psqlrc", "-Atc", statement, url).strip()

    def new_database(self, like: str = "template1") -> str:
        name, template = unique("muster").replace("-", "_"), like.rpartition("/")[2]
        self.sql(f"{self.url}/postgres", f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{self.url}/{name}"

    def close(self) -> None:
        self.crash()
        shutil.rmtree(self._data)


class Head:
    """One of a cluster's schedulers."""

    def __init__(
        self,
        owner: Client,
        name: str,
        port: int,
        *flags: object,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.address = f"127.0.0.1:{port}"
        self._owner, self._env = owner, env
        self._argv = [
            *("muster-scheduler", "--state-dir", owner.home / name, "--listen", self.address),
            *("--web-listen", "127.0.0.1:0", *flags),
        ]
        self.program: Program | None = None

    def start(self) -> None:
        self.program = self._owner.spawn(*self._argv, env=self._env)

    def signal(self, number: int) -> None:
        self.program.popen.send_signal(number)

    def wait_for_words(self, words: str, times: int = 1) -> None:
        def has_said() -> bool:
            assert self.program.popen.poll() is None, self.program.err
            return self.program.err.count(words) >= times

        eventually(has_said, f"the scheduler at {self.address} to say {words!r}")
