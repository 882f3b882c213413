"""A team's certificate: its own or the authority's, renewed while a job runs."""

import socket
import ssl
import subprocess
import time

import pytest

from faults import built_aid, replace_text
from harness import DEADLINE_S, assert_mentions, eventually, shell

DAY = 24 * 3600


def served(user, port):
    """The certificate on a port, verified as the user's programs would."""
    context = ssl.create_default_context(cafile=user.ca_file)
    context.set_alpn_protocols(["h2", "http/1.1"])
    with (
        socket.create_connection(("127.0.0.1", port), DEADLINE_S) as plain,
        context.wrap_socket(plain, server_hostname="127.0.0.1") as connection,
    ):
        return connection.getpeercert()


def days_left(team):
    """Of the certificates on the scheduler's port and on the page's."""
    ends = [served(team, port)["notAfter"] for port in (team.port, team.browser().url.port)]
    return [round((ssl.cert_time_to_seconds(end) - time.time()) / DAY) for end in ends]


def assert_renews_under_a_job(team, renew, days_before, days_after):
    gate = team.gate()
    job = team.submit(*shell(f"echo before; {gate.shell}; echo after"))
    follower = team.start("logs", "-f", job)
    follower.wait_for_output(b"before")
    scheduler = team.head.daemon("scheduler")
    assert days_left(team) == [days_before] * 2

    renew()

    eventually(lambda: days_left(team) == [days_after] * 2, "the new certificate")
    team.add_node("late")
    team.add_user("alice").cli("nodes")
    gate.open()
    assert follower.finish().out == "before\nafter\n"
    assert len(team.wait(job)["attempts"]) == 1
    assert scheduler.alive


def test_authority_renews_the_certificate_by_itself(team, tmp_path):
    clock = tmp_path / "clock"
    replace_text(clock, str(-61 * DAY))
    aid = built_aid("libclock_jump.so")
    team.restart_with(env={"LD_PRELOAD": str(aid), "CLOCK_JUMP_FILE": str(clock)})

    assert_renews_under_a_job(team, lambda: replace_text(clock, "0"), 29, 90)


@pytest.fixture
def sign(tmp_path):
    """Has a site's authority sign chain.pem for server.key, for so many days."""

    def openssl(*arguments):
        words = [str(argument) for argument in arguments]
        subprocess.run(["openssl", *words], cwd=tmp_path, check=True, capture_output=True)

    for name in ("ca", "server"):
        curve = ("-algorithm", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")
        openssl("genpkey", *curve, "-out", f"{name}.key")
    usage = ("-addext", "keyUsage=keyCertSign")
    openssl("req", "-x509", "-key", "ca.key", "-out", "ca.pem", "-subj", "/CN=site", *usage)

    def sign_for(days):
        openssl(
            *("req", "-x509", "-key", "server.key", "-out", "server.pem", "-subj", "/CN=head"),
            *("-CA", "ca.pem", "-CAkey", "ca.key", "-days", days),
            *("-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"),
        )
        parts = [(tmp_path / name).read_text() for name in ("server.pem", "ca.pem")]
        replace_text(tmp_path / "chain.pem", "".join(parts))

    return sign_for


def test_own_certificate_is_pinned_and_read_again(new_team, sign, tmp_path):
    sign(5)
    # Relative, as they are typed.
    new_team.set_up("--tls-cert", "chain.pem", "--tls-key", "server.key", cwd=tmp_path)
    new_team.add_node("node-1")

    assert new_team.ca_file.read_text() == (tmp_path / "ca.pem").read_text()
    assert not (new_team.head.state / "scheduler/tls/ca.key").exists()
    assert_renews_under_a_job(new_team, lambda: sign(25), 5, 25)


def test_init_refuses_a_key_of_another_certificate(new_team, sign, tmp_path):
    sign(5)
    flags = ("--hosts", "127.0.0.1", "--port", new_team.port, "--tls-cert", tmp_path / "chain.pem")
    refused = new_team.head.cli("init", *flags, "--tls-key", tmp_path / "ca.key", status=None)
    assert (refused.status != 0, refused.out) == (True, "")
    assert_mentions(refused.err, "ca.key", "does not belong")


def test_job_can_read_the_authority(team):
    assert team.cli("run", *shell('cat "$MUSTER_CA_FILE"')).out == team.ca_file.read_text()


@pytest.mark.parametrize(
    ("name", "status"), [("IP:127.0.0.1", 0), ("DNS:bank.example", 2), ("IP:192.0.2.1", 2)]
)
def test_authoritys_key_cannot_pose_as_another_site(new_team, name, status):
    new_team.set_up()
    authority = new_team.head.state / "scheduler/tls"
    forge = ("req", "-x509", "-newkey", "ed25519", "-noenc", "-keyout", "key", "-out", "leaf")
    signer = ("-CA", authority / "ca.pem", "-CAkey", authority / "ca.key")
    names = ("-subj", "/CN=a site", "-addext", f"subjectAltName={name}")
    new_team.spawn("openssl", *forge, *signer, *names).finish()

    new_team.spawn("openssl", "verify", "-CAfile", new_team.ca_file, "leaf").finish(status)
