"""Fixtures for the end-to-end tests. A test's `client` and clusters all work in its `folder`."""

import contextlib
import os
import shutil
import textwrap
from pathlib import Path

import pytest

import muster
from faults import Site
from harness import Client, Cluster, Gate, held_port
from postgres import Postgres
from s3 import S3
from team import Team


@pytest.fixture(scope="session", autouse=True)
def _clean_environment():
    """Keeps the caller's own cluster, cloud keys and proxies away from the tests."""
    assert shutil.which("muster"), "muster is not on PATH; run the tests with ./dev test"
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("MUSTER_", "AWS_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture(scope="session")
def clients():
    """The `bin` folder of environments/clients.yml: MLflow, Lightning, Optuna, Jupyter and R."""
    if not (prefix := os.environ.get("CLIENTS_ENVIRONMENT")):
        pytest.skip("needs ./dev test --all")
    return Path(prefix) / "bin"


@pytest.fixture(scope="session")
def launchers():
    """The `bin` folder of environments/launchers.yml: Open MPI, mpi4py and Ray."""
    if not (prefix := os.environ.get("LAUNCHERS_ENVIRONMENT")):
        pytest.skip("needs ./dev test --all")
    return Path(prefix) / "bin"


@pytest.fixture
def script(clients, folder):
    """Makes the end of a `submit` line whose job is this script, with MLflow at hand."""

    def end_of_line(text):
        (folder / "script.py").write_text("import os, time, mlflow\n" + textwrap.dedent(text))
        quiet = ("--env", "MLFLOW_DISABLE_TELEMETRY=true", "--env", "DO_NOT_TRACK=true")
        return [*quiet, "--", clients / "python", "script.py"]

    return end_of_line


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """A server from environments/postgres.yml, on which a worker's tests take turns."""
    if not (prefix := os.environ.get("POSTGRES_ENVIRONMENT")):
        pytest.skip("needs ./dev test --all")
    folder = tmp_path_factory.mktemp("postgres")
    with contextlib.closing(Postgres(Path(prefix) / "bin", folder)) as server:
        yield server


@pytest.fixture(scope="session")
def _s3_server(tmp_path_factory):
    if not (prefix := os.environ.get("S3_ENVIRONMENT")):
        pytest.skip("needs ./dev test --all")
    with contextlib.closing(S3(Path(prefix) / "bin", tmp_path_factory.mktemp("s3"))) as server:
        yield server


@pytest.fixture
def only_loopback(monkeypatch):
    """A request to S3 that has lost its endpoint goes to a closed port, and not to Amazon."""
    with held_port() as port:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
        yield


@pytest.fixture
def s3(_s3_server, only_loopback):
    """A running server from environments/s3.yml, on which a worker's tests take turns."""
    _s3_server.start()
    return _s3_server


@pytest.fixture
def folder(tmp_path):
    """The empty folder in which commands run, and which jobs get a snapshot of."""
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def client(tmp_path_factory, folder):
    """A user with an empty home, and so with no cluster."""
    with contextlib.closing(Client(tmp_path_factory.mktemp("home"), folder)) as user:
        yield user


@contextlib.contextmanager
def _running_cluster(home, folder, *flags, **options):
    with contextlib.closing(Cluster(home, folder)) as cluster:
        try:
            cluster.up(*flags, **options)
            yield cluster
        finally:
            cluster.down()


@pytest.fixture
def start_cluster(tmp_path_factory, folder):
    """Starts clusters of the test's own: `start_cluster("--nodes", 2, env={...})`."""
    with contextlib.ExitStack() as clusters:

        def start(*flags, **options):
            home = tmp_path_factory.mktemp("home")
            return clusters.enter_context(_running_cluster(home, folder, *flags, **options))

        yield start


@pytest.fixture
def site(tmp_path_factory, folder):
    """A cluster to be harmed, whose scheduler and nodes the test has yet to start."""
    with contextlib.closing(Site(tmp_path_factory.mktemp("home"), folder)) as unstarted:
        yield unstarted


@pytest.fixture
def new_team(folder):
    """A team that has yet to run `muster init`."""
    with contextlib.closing(Team(folder)) as unstarted:
        yield unstarted


@pytest.fixture
def team(new_team):
    """The admin of a team's cluster of the test's own, whose one node has 2 fake GPUs."""
    new_team.set_up()
    new_team.add_node("node-1", "--fake-gpus", 2)
    return new_team


@pytest.fixture(scope="session")
def _shared_home(request, tmp_path_factory):
    home, folder = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("work")
    flags = ["--nodes", 2, "--fake-gpus", 2, "--cpus", 64]
    if os.environ.get("TEST_ON_POSTGRES"):
        url = request.getfixturevalue("postgres").new_database()
        (config := home / "scheduler.yaml").write_text(f"database: {url}\nlease: 1m\n")
        flags += ["--config", config]
    with _running_cluster(home, folder, *flags):
        yield home


@pytest.fixture
def cluster(_shared_home, folder):
    """An idle cluster of two nodes, each with 2 fake GPUs and 64 CPUs.

    A worker's tests take turns on it, so it has their jobs in its history.
    """
    with contextlib.closing(Cluster(_shared_home, folder)) as shared:
        yield shared
        shared.cancel_all()


@pytest.fixture
def api(cluster, folder, monkeypatch):
    """The Python client of `cluster`, working in `folder`."""
    monkeypatch.setenv("MUSTER_HOME", str(cluster.home))
    monkeypatch.chdir(folder)
    with muster.Client() as connected:
        yield connected


@pytest.fixture
def gate(tmp_path):
    """A closed gate, which is opened after the test so that no job waits at it for ever."""
    closed = Gate(tmp_path / "gate")
    yield closed
    closed.open()
