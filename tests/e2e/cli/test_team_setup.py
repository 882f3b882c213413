"""`muster init`, `join`, `login`, `clusters`, `service` and `completion`."""

import re
import shutil
import time
from datetime import datetime

import pytest

from faults import wait_for_node
from harness import assert_mentions, eventually, held_port, shell
from team import IS_ROOT, arguments_of, token_in


def wait_until_expired(admin, kind):
    """Waits for the end of the shortest-lived token of this kind."""
    ends = [token["expire_time"] for token in admin.tokens(kind=kind)]
    end = min(datetime.fromisoformat(end).timestamp() for end in ends if end)
    eventually(lambda: time.time() > end, "the invitation to expire")


def with_another_pin(line):
    return line.strip()[:-4] + ("aaaa" if not line.strip().endswith("aaaa") else "bbbb")


def test_three_commands_make_a_cluster_that_runs_a_job_over_tls(new_team):
    login_line = new_team.init()
    joined = new_team.head.join(new_team.join_line, "head")
    new_team.login(login_line)
    alice = new_team.add_user("alice")

    assert alice.cli("run", *shell("echo $MUSTER_NODE")).out == "head\n"
    assert arguments_of(login_line, "login")[0] == f"127.0.0.1:{new_team.port}"
    assert_mentions(joined.err, "owner" if IS_ROOT else "account")
    in_plain_text = ("--address", alice.address, "--token", alice.token)
    new_team.newcomer().cli("nodes", *in_plain_text, status=1)


def test_files_with_credentials_are_closed_to_others(team):
    head, node = team.head.state, team.agents["node-1"].state
    files = [head / "scheduler/tls/ca.key", head / "scheduler/muster.db", node / "agent.token"]
    files += team.home.rglob("*.json")
    assert {str(path): oct(path.stat().st_mode & 0o077) for path in files} == {
        str(path): "0o0" for path in files
    }


def test_init_again_keeps_everything_and_lets_a_locked_out_admin_back_in(team):
    alice, gate = team.add_user("alice"), team.gate()
    job = alice.submit(*shell(gate.shell))
    alice.wait_until_running(job)
    authority = team.ca_file.read_text()
    team.head.configure("scheduler", user_jobs=1)
    [own] = team.tokens(kind="USER", holder="admin")
    team.cli("tokens", "revoke", own["id"])
    team.cli("jobs", status=1)

    team.login(team.init())

    assert team.ca_file.read_text() == authority
    assert [user["name"] for user in team.json("users")] == ["admin", "alice"]
    assert_mentions(alice.cli("submit", "--", "true", status=1).err, "limit of 1 ")
    gate.open()
    assert len(alice.wait(job)["attempts"]) == 1


def test_init_on_a_port_that_is_taken_says_so_and_prints_no_lines(new_team):
    with held_port(listening=True) as port:
        refused = new_team.head.cli("init", "--hosts", "127.0.0.1", "--port", port, status=1)
    assert_mentions(refused.err, port, "in use")
    assert refused.out == ""
    new_team.set_up()


def test_users_invitation_works_once(team):
    line = team.cli("users", "add", "alice").out
    first, second = team.newcomer(), team.newcomer()
    first.login(line)

    assert_mentions(second.login(line, status=1).err, "used", "muster users invite")
    assert not (second.home / "client.json").exists()
    second.login(team.cli("users", "invite", "alice").out)
    assert first.token != second.token
    assert first.json("tokens") == second.json("tokens")


def test_expired_invitations_are_refused(team):
    login_line = team.cli("users", "invite", "admin", "--expires", "1s").out
    join_line = team.cli("nodes", "invite", "--expires", "1s").out
    wait_until_expired(team, "NODE_INVITATION")
    wait_until_expired(team, "USER_INVITATION")

    assert_mentions(team.newcomer().login(login_line, status=1).err, "expired")
    machine = team.machine()
    assert_mentions(machine.join(join_line, "late", status=1).err, "expired")
    assert machine.daemon("agent") is None
    assert list(team.nodes()) == ["node-1"]


def test_invitation_is_not_shown_to_a_scheduler_with_another_authority(team):
    line, user, machine = team.cli("users", "add", "alice").out, team.newcomer(), team.machine()

    refusals = [
        user.login(with_another_pin(line), status=1),
        machine.join(with_another_pin(team.join_line), "node-2", status=1),
    ]

    for refused in refusals:
        assert_mentions(refused.err, "authority")
    # Without a pin, only a public authority would do.
    user.cli("login", team.address, token_in(line), status=1)
    assert [entry["action"] for entry in team.json("audit", "--limit", 1)] == ["CreateInvitation"]
    user.login(line)


def test_invitation_that_is_cut_off_or_in_the_addresses_place_is_not_sent_or_shown(client):
    secret = "a" * 48
    whole = f"{secret}.{'b' * 64}"
    for words in (["127.0.0.1:1", whole[:-1]], ["127.0.0.1:1", secret[:9]], [whole, "127.0.0.1:1"]):
        refusal = client.cli("login", *words, status=2).err
        assert_mentions(refusal, "no whole invitation")
        assert secret[:9] not in refusal


def test_restart_with_a_mistake_in_the_settings_leaves_the_daemon_running(team):
    node = team.add_node("node-2")
    agent = node.daemon("agent")
    with (node.state / "agent.yaml").open("a") as settings:
        settings.write("cpuz: 2\n")

    assert_mentions(node.cli("service", "restart", status=2).err, "agent.yaml", "cpuz")

    assert agent.alive


def test_invitation_of_the_other_kind_names_its_verb(team):
    line = team.cli("users", "invite", "admin").out
    as_login = team.newcomer().login(team.join_line.replace("join", "login", 1), status=None)
    as_join = team.machine().join(line.replace("login", "join", 1), "node-2", status=None)

    assert as_login.status == as_join.status != 0
    assert_mentions(as_login.err, "muster join")
    assert_mentions(as_join.err, "muster login")


def test_nodes_share_an_invitation_but_no_name_and_no_token(team):
    second = team.add_node("node-2", "--label", "room=lab", "--fake-gpus", 1)
    taken = team.machine().join(team.join_line, "node-1", status=1)

    assert_mentions(taken.err, "node-1", "--name")
    assert second.agent_token != team.agents["node-1"].agent_token
    node = team.nodes()["node-2"]
    assert (node["state"], node["labels"], len(node["gpus"])) == ("READY", {"room": "lab"}, 1)


def test_one_client_knows_several_clusters(team, start_cluster):
    user = start_cluster("--nodes", 2)
    line = team.cli("users", "add", "alice").out

    def count_nodes(*flags, **variables):
        return len(user.nodes(*flags) if flags else user.json("nodes", env=variables))

    user.cli("login", *arguments_of(line, "login"), "--name", "lab")

    assert {cluster["name"] for cluster in user.json("clusters")} == {"lab", "local"}
    assert user.token not in user.cli("clusters", "--json").out + user.cli("clusters").out
    assert (count_nodes(), count_nodes("--cluster", "local")) == (1, 2)
    assert count_nodes(MUSTER_CLUSTER="local") == 2
    assert len(user.json("nodes", "--cluster", "lab", env={"MUSTER_CLUSTER": "local"})) == 1
    assert_mentions(user.cli("nodes", "--cluster", "attic", status=None).err, "attic")
    user.cli("clusters", "use", "local")
    assert (count_nodes(), count_nodes("--cluster", "lab")) == (2, 1)
    user.cli("clusters", "remove", "lab")
    assert [cluster["name"] for cluster in user.json("clusters")] == ["local"]
    assert count_nodes() == 2


def test_one_person_cluster_has_no_users_to_add(cluster):
    assert_mentions(cluster.cli("users", "add", "alice", status=1).err, "muster init")


def test_service_stops_and_starts_daemons_while_a_job_runs_on(team):
    node, gate = team.agents["node-1"], team.gate()
    job = team.submit(*shell(f"echo before; {gate.shell}; echo after"))
    team.wait_for_log(job, b"before")
    scheduler, agent = team.head.daemon("scheduler"), node.daemon("agent")

    def running():
        return {daemon["name"]: daemon["running"] for daemon in node.json("service")}

    assert running() == {"agent": True}
    node.cli("service", "stop")
    assert not agent.alive
    assert running() == {"agent": False}
    wait_for_node(team, "node-1", "OFFLINE")
    team.head.cli("service", "restart")
    assert not scheduler.alive
    node.cli("service", "start", "agent")
    started = node.daemon("agent")
    node.cli("service", "start")
    assert started.alive

    gate.open()
    assert len(team.wait(job)["attempts"]) == 1
    assert team.logs(job) == b"before\nafter\n"


def test_service_names_what_keeps_a_daemon_from_starting(team):
    with (team.head.state / "scheduler.yaml").open("a") as file:
        file.write("user_jobz: 3\n")
    refused = team.head.cli("service", "restart", status=None)
    assert refused.status != 0
    assert_mentions(refused.err, "user_jobz")


def test_service_on_a_machine_without_daemons_says_how_to_get_some(client):
    assert_mentions(client.cli("service", "start", status=1).err, "muster init", "muster join")


def complete(client, *words):
    """What bash offers for the last of the words."""
    script = """
        source <(muster completion bash)
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
        COMP_POINT=${#COMP_LINE}
        completer=$(complete -p muster | sed 's/.*-F \\([^ ]*\\).*/\\1/')
        "$completer" muster "${@: -1}" "${@: -2:1}"
        echo "${COMPREPLY[@]}"
    """
    return client.spawn("bash", "-c", script, "bash", "muster", *words).finish().out.split()


def test_bash_completes_verbs_and_their_flags(client):
    assert sorted(complete(client, "log")) == ["login", "logs"]
    assert complete(client, "submit", "--secr") == ["--secret", "--secret-file"]
    assert complete(client, "init", "--ho") == ["--hosts"]


@pytest.mark.parametrize("name", ["bash", "zsh", "fish"])
def test_completion_is_valid_in_its_shell(client, name):
    script = client.cli("completion", name).out
    assert re.search(r"\b(complete|compdef)\b.*\bmuster\b", script)
    if shutil.which(name):
        (client.folder / "script").write_text(script)
        client.spawn(name, "-n", "script").finish()
