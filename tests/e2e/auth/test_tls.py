"""Daemons started by hand, with certificates from files."""

import ssl
import subprocess

import pytest

import muster
from harness import assert_mentions, eventually, free_port, held_port, shell
from muster.v1 import node_service_pb2, node_service_pb2_grpc
from web_client import Browser


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Two authorities, and from `ca` a certificate for 127.0.0.1 and one for another host."""
    folder = tmp_path_factory.mktemp("certificates")

    def make(name, *options):
        new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        subprocess.run(
            ["openssl", "req", "-x509", *new_key, *files, *options], cwd=folder, check=True
        )

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("ca")
    make("other-ca")
    make("server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    make("misnamed", *signed, "-addext", "subjectAltName=DNS:elsewhere.invalid")
    return folder


@pytest.fixture
def start_scheduler(client, certificates, tmp_path):
    """Starts a scheduler with the named certificate, and returns its address and admin token."""

    def start(name):
        address, state = f"127.0.0.1:{free_port()}", tmp_path / "scheduler"
        scheduler = client.spawn(
            *("muster-scheduler", "--state-dir", state, "--listen", address),
            *(
                "--tls-cert",
                certificates / f"{name}.pem",
                "--tls-key",
                certificates / f"{name}.key",
            ),
        )
        eventually(lambda: address in scheduler.err, "the scheduler to say where it listens")
        return address, (state / "admin.token").read_text().strip()

    return start


def test_agent_cli_and_python_work_over_tls(client, certificates, start_scheduler, tmp_path):
    address, token = start_scheduler("server")
    authority = str(certificates / "ca.pem")
    client.spawn(
        *("muster-agent", "--scheduler", address, "--ca-file", authority),
        *("--token-file", tmp_path / "scheduler/agent.token", "--state-dir", tmp_path / "agent"),
        *("--name", "remote", "--address", "127.0.0.1", "--fake-gpus", 1, "--memory", "2G"),
    )
    flags = ["--address", address, "--token", token, "--ca-file", authority]
    variables = {"MUSTER_ADDRESS": address, "MUSTER_TOKEN": token, "MUSTER_CA_FILE": authority}
    eventually(lambda: client.nodes(*flags), "the agent to join")
    (client.folder / "note").write_text("encrypted\n")

    ran = client.cli("run", "--gpus", 1, *shell("echo $MUSTER_NODE; cat note"), env=variables)

    assert ran.out == "remote\nencrypted\n"
    with muster.connect(address=address, token=token, ca_file=authority) as channel:
        stub = node_service_pb2_grpc.NodeServiceStub(channel)
        [node] = stub.ListNodes(node_service_pb2.ListNodesRequest(), timeout=60).nodes
    assert (node.name, node.memory_bytes) == ("remote", 2 << 30)


@pytest.mark.parametrize(
    ("served", "trusted", "hint"),
    [
        ("server", None, "MUSTER_CA_FILE"),
        ("server", "other-ca", "certificate"),
        ("misnamed", "ca", "certificate"),
    ],
    ids=["no authority", "another authority", "another host"],
)
def test_cli_refuses_a_scheduler_that_it_cannot_verify(
    client, certificates, start_scheduler, served, trusted, hint
):
    address, token = start_scheduler(served)
    trust = ["--ca-file", certificates / f"{trusted}.pem"] if trusted else []

    refused = client.cli("nodes", "--address", address, "--token", token, *trust, status=1)

    assert_mentions(refused.err, address, hint)


def test_scheduler_refuses_to_listen_beyond_loopback_without_tls(client, tmp_path):
    # With the port taken, not even a scheduler that had lost this check could open it.
    with held_port(listening=True) as port:
        options = ["--state-dir", tmp_path / "state", "--listen", f"0.0.0.0:{port}"]
        refused = client.spawn("muster-scheduler", *options).finish(status=None)

    assert refused.status in (1, 2)
    assert_mentions(refused.err, "0.0.0.0", "--tls-cert")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ("--tls-cert server.pem", ["--tls-key"]),
        ("--tls-cert absent.pem --tls-key server.key", ["absent.pem"]),
        ("--tls-cert server.pem --tls-key misnamed.key", ["misnamed.key"]),
    ],
    ids=["no key", "missing file", "wrong key"],
)
def test_scheduler_names_what_is_wrong_with_its_certificate(
    client, certificates, tmp_path, files, words
):
    options = ["--state-dir", tmp_path / "state", "--listen", f"127.0.0.1:{free_port()}"]
    scheduler = client.spawn("muster-scheduler", *options, *files.split(), cwd=certificates)

    refused = scheduler.finish(status=None)

    assert refused.status in (1, 2)
    assert_mentions(refused.err, *words)


def test_web_page_has_the_same_certificate(client, certificates, start_scheduler):
    address, token = start_scheduler("server")
    authority = certificates / "ca.pem"
    link = client.cli(
        "web", "--url", "--address", address, "--token", token, "--ca-file", authority
    ).out
    assert link.startswith("https://127.0.0.1:")
    browser = Browser(link.strip(), ssl.create_default_context(cafile=authority))
    assert "Secure" in browser.sign_in().headers["Set-Cookie"]
    assert browser.call("JobService/ListJobs").messages()[1] == 0
