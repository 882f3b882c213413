"""The Python client on a team's cluster: invitations, rights, limits and secrets."""

import contextlib
import json

import pytest

import muster
from harness import DEADLINE_S, Client, free_port, read_tree, unique, write_tree
from muster.v1.access_service_pb2 import GetCallerRequest
from muster.v1.access_service_pb2_grpc import AccessServiceStub
from team import ACCOUNT


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    """The admin of a team that has the queue `vision` too, and no nodes."""
    home, folder = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("work")
    with contextlib.closing(Client(home, folder)) as user:
        try:
            lines = user.cli("init", "--hosts", "127.0.0.1", "--port", free_port()).out
            user.cli(*lines.splitlines()[1].split()[1:])
            user.cli("queues", "set", "vision")
            yield user
        finally:
            user.cli("service", "stop")


@pytest.fixture
def invite(admin, client, monkeypatch):
    """Adds a user, and returns their address and invitation. This process is `client`."""
    monkeypatch.setenv("MUSTER_HOME", str(client.home))
    return lambda name, *flags: admin.cli("users", "add", name, *flags).out.split()[2:]


def test_an_invitation_signs_in_once_for_python_and_the_cli(invite, client):
    name = unique("alice")
    address, invitation = invite(name)
    muster.login(address, invitation, name="lab").close()

    with muster.connect(cluster="lab") as channel:
        caller = AccessServiceStub(channel).GetCaller(GetCallerRequest(), timeout=20)
    assert caller.user.name == name
    job = client.submit("--cluster", "lab", "--hold", "--", "true")
    with muster.Client(cluster="lab") as api:
        assert api.job(job).message.owner == name
    with pytest.raises(muster.AuthenticationError):
        muster.login(address, invitation)


def test_a_login_that_is_refused_does_not_use_the_invitation_up(invite, client):
    address, invitation = invite(unique("alice"))
    with pytest.raises(muster.AuthenticationError, match="does not show the authority"):
        muster.login(address, f"{invitation.partition('.')[0]}.{'0' * 64}")
    assert not list(client.home.iterdir())

    (client.home / "client.json").write_text(json.dumps({"address": "other.invalid"}))
    with pytest.raises(muster.SettingsError, match="replace=True"):
        muster.login(address, invitation)
    muster.login(address, invitation, replace=True).close()


def test_a_user_submits_to_their_queue_and_is_told_what_they_may_not_do(admin, invite):
    others = admin.submit("--hold", "--", "true")
    with muster.login(*invite(unique("bob"), "--queues", "vision")) as api:
        assert api.submit("true", folder=None, hold=True).message.spec.queue == "vision"
        with pytest.raises(muster.PermissionDeniedError, match="not belong to the queue default"):
            api.submit("true", folder=None, queue="default", hold=True)
        job = api.job(others)
        for action in (job.cancel, job.logs, job.rerun):
            with pytest.raises(muster.PermissionDeniedError, match=f"job {others} is"):
                action()


def test_private_jobs_and_data_sets_are_closed_to_the_queue(invite, folder):
    name = unique("birds")
    write_tree(folder, {"a": "a"})
    with (
        muster.login(*invite(unique("alice"))) as alice,
        muster.login(*invite(unique("bob"))) as bob,
        muster.login(*invite(unique("carol"), "--queues", "vision")) as carol,
    ):
        job = alice.submit("true", folder=None, hold=True, private=True)
        assert bob.job(job).message.restricted
        with pytest.raises(muster.PermissionDeniedError):
            bob.job(job).rerun()

        def state(dataset):
            seen = [name in [each.name for each in api.data.list()] for api in (alice, bob, carol)]
            return str(dataset.readers), seen

        assert state(alice.data.add(name, folder)) == ("default", [True, True, False])
        assert state(alice.data.share(name, public=True)) == ("public", [True, True, True])
        assert state(alice.data.share(name, queue="vision")) == ("vision", [True, False, True])
        assert state(alice.data.add(name, folder, private=True)) == (
            "private",
            [True, False, False],
        )
        for choice in ({}, {"private": True, "public": True}):
            with pytest.raises(muster.InvalidRequestError, match="private="):
                alice.data.share(name, **choice)


def test_files_that_hold_a_secret_are_withheld_from_others(team, folder, monkeypatch, capsys):
    monkeypatch.setenv("MUSTER_HOME", str(folder / "home"))
    write_tree(folder, {"keys": "KEY=made-up-value\n"})
    alice, bob = (
        team.cli("users", "add", name, "--account", ACCOUNT).out.split()[2:]
        for name in ("alice", "bob")
    )
    with muster.login(*alice) as owner, muster.login(*bob) as other:
        command = "echo $KEY > outputs/config; echo model > outputs/model"
        job = owner.submit(command, folder=None, secret_file=folder / "keys")
        job.wait(check=True, timeout=DEADLINE_S)
        assert read_tree(other.job(job).download(to=folder / "got")) == {"model": "model\n"}
    assert "hold a secret of the job: config" in capsys.readouterr().err


def test_a_limit_is_named(invite, monkeypatch):
    names = [f"KEY_{number}" for number in range(200)]
    for name in names:
        monkeypatch.setenv(name, "value")
    with (
        muster.login(*invite(unique("alice"))) as api,
        pytest.raises(muster.LimitError, match=r"limit of \d+ secrets"),
    ):
        api.submit("true", folder=None, secret=names)


def test_a_secret_is_sent_if_it_is_set_and_else_the_stored_one_serves(api, monkeypatch):
    name = unique("KEY").replace("-", "_")
    command = f"printenv {name} | tr a-z A-Z"
    with pytest.raises(muster.InvalidRequestError, match=f"no secret {name}"):
        api.submit(command, secret=name)

    monkeypatch.setenv(name, "first value")
    job = api.submit(command, secret=name).wait(check=True)
    assert job.logs() == "FIRST VALUE\n"
    assert "first value" not in str(job.message)

    monkeypatch.setenv(name, "second value")
    step = api.pipeline({"step": {"command": command, "secret": [name]}})["step"]
    assert step.wait(check=True).logs() == "SECOND VALUE\n"

    monkeypatch.setenv(name, "")
    assert job.rerun().wait(check=True).logs() == "SECOND VALUE\n"
