"""Help, and wrong use of the command line."""

import pytest

from harness import assert_mentions


@pytest.mark.parametrize("daemon", ["muster-scheduler", "muster-agent"])
def test_daemons_have_help(client, daemon):
    assert "--state-dir" in client.spawn(daemon, "--help").finish().out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sumbit", ["sumbit", "submit"]),
        ("show", ["which job"]),
        ("show 1 2", ["2"]),
        ("show 0", ["0"]),
        ("cancel", ["which job"]),
        ("hold", ["which job"]),
        ("release", ["which job"]),
        ("release --all 7", ["7"]),
        ("rerun", ["which job"]),
        ("rerun 1 --in-place", ["--in-place"]),
        ("logs 1 --folow", ["--folow", "--follow"]),
        ("logs 1 --rank", ["--rank", "value"]),
        ("wait 1 --timeout soon", ["--timeout", "soon"]),
        ("jobs --state RUNING", ["RUNING", "RUNNING"]),
        ("jobs --limit -1", ["--limit", "-1"]),
        ("up --nodes many", ["--nodes", "many"]),
        ("up --port 70000", ["--port", "70000"]),
    ],
)
def test_wrong_usage_exits_with_2_and_names_the_mistake(cluster, line, words):
    refused = cluster.cli(*line.split(), status=2)

    assert refused.out == ""
    assert_mentions(refused.err, *words)
