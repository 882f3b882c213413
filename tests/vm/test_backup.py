"""The manual's lines for a backup and a restore, as they are written."""

import re

import pytest

from harness import unique
from lab import steps_of

HOME_FILES = """
    cd ~muster
    find .azure -printf '%p %u:%g %m\\n' | sort
    cat .azure/*
"""


def steps_with(words):
    return [step for step in steps_of("docs/operations.md", "Backups\n") if words in step[1]]


@pytest.mark.parametrize("maker", ["alice", "root on the head"])
def test_backup_is_restored_and_the_accounts_credentials_stay(lab, maker):
    making = [step for step in steps_with("muster backup") if step[0] == maker]
    assert making, f"the manual makes no backup as {maker}"
    [restoring] = steps_with("muster restore")
    [named] = re.findall(r"muster restore (.+) --to", restoring[1])
    lab.root.shell(f"rm -rf {named}")
    kept = lab.bob.complete("--", "echo", "kept")

    [made] = re.findall(r"Backed up .* into (.+)\.", lab.follow(making))

    lab.alice.cli("users", "add", "later")
    sign_in = f"umask 077; mkdir -p ~/.azure; echo {unique('token')} > ~/.azure/tokens.json"
    lab.root.run("sudo", "-H", "-u", "muster", "sh", "-ec", sign_in)
    credentials = lab.root.shell(HOME_FILES).out
    assert ".azure/tokens.json muster:muster 600" in credentials
    # The reader brings the backup to where the manual's example has it.
    lab.root.shell(f"if [ {made} != {named} ]; then cp -a {made} {named}; fi")

    lab.follow([restoring])

    lab.wait_for_node()
    assert [user["name"] for user in lab.bob.json("users")] == ["alice", "bob"]
    assert lab.bob.logs(kept) == b"kept\n"
    assert lab.root.shell(HOME_FILES).out == credentials
    assert lab.root.shell("find ~muster ! -user muster").out == ""
    assert lab.bob.cli("run", "--", "whoami").out == "bob\n"
