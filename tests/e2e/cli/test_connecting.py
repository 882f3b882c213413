"""How the CLI finds its scheduler, and what it says when it cannot."""

import pytest

from harness import assert_mentions, held_port

VERBS = ["jobs", "nodes", "submit -- true", "run -- true", "wait 1", "logs -f 1"]


@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_unreachable_scheduler_is_reported_with_its_address_and_what_to_do(client, listening):
    with held_port(listening=listening) as port:
        settings = {"MUSTER_ADDRESS": f"127.0.0.1:{port}", "MUSTER_TOKEN": "any"}
        commands = [client.start(*verb.split(), env=settings) for verb in VERBS]
        results = [command.finish(status=1) for command in commands]

    for result in results:
        assert result.out == ""
        assert_mentions(result.err, f"127.0.0.1:{port}", "muster up")


def test_variables_reach_a_cluster_from_an_empty_home(cluster, client):
    settings = {"MUSTER_ADDRESS": cluster.address, "MUSTER_TOKEN": cluster.token}
    assert client.cli("run", "--", "echo", "reached", env=settings).out == "reached\n"


def test_variables_override_the_settings_and_flags_override_both(cluster):
    with held_port() as port:
        wrong = {"MUSTER_ADDRESS": f"127.0.0.1:{port}", "MUSTER_TOKEN": "wrong"}
        flags = ["--address", cluster.address, "--token", cluster.token]

        assert_mentions(cluster.cli("nodes", env=wrong, status=1).err, port)
        assert "node-1" in cluster.cli("nodes", *flags, env=wrong).out


def test_wrong_token_is_refused_and_not_echoed(cluster):
    refused = cluster.cli("jobs", env={"MUSTER_TOKEN": "almost-the-secret"}, status=1)

    assert_mentions(refused.err, "token")
    assert "almost-the-secret" not in refused.err


def test_damaged_settings_are_named(client):
    (client.home / "client.json").write_text('{"address": ')
    refused = client.cli("jobs", status=None)

    assert refused.status in (1, 2)
    assert_mentions(refused.err, client.home / "client.json")


def test_empty_home_says_how_to_get_a_cluster(client):
    assert_mentions(client.cli("jobs", status=1).err, "muster up", "MUSTER_ADDRESS")
