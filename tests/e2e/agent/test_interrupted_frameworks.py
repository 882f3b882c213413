"""The manual's recipes, which know nothing of Muster, through each kind of interruption."""

import re
import shutil

import pytest

from faults import attempt_stories, wait_for_attempt
from harness import REPOSITORY, eventually

RECIPES = REPOSITORY / "examples/interruptions"
SLOW_S = 300


def numbers_after(words, log):
    return [int(number) for number in re.findall(rf"{words} (\d+)".encode(), log)]


def wait_for_new_work(site, job, attempt):
    """Returns the nodes of the attempt, once it has saved a checkpoint of its own."""
    wait_for_attempt(site, job, attempt)

    def finished():
        return len(numbers_after("finished", site.logs(job, "--rank", 0, "--attempt", attempt)))

    eventually(lambda: finished() >= 3, f"attempt {attempt} to get on", SLOW_S)
    eventually(lambda: (site.show(job)["save"] or {}).get("attempt") == attempt, "a save", SLOW_S)
    return [task["node"] for task in site.show(job)["attempts"][-1]["tasks"]]


@pytest.mark.parametrize(
    ("recipe", "nodes"),
    [("plain.py", 1), ("hugging_face.py", 1), ("lightning_best.py", 1), ("fsdp.py", 2)],
)
def test_recipe_ends_as_if_it_had_not_been_interrupted(clients, site, folder, recipe, nodes):
    shutil.copy(RECIPES / recipe, folder)
    site.start_scheduler(node_timeout="3s")
    machines = {name: site.add_node(name) for name in "abcde"[: 2 * nodes + 1]}
    shape = ["--gpus", nodes, "--nodes", nodes, "--cpus", 1, *(["--ddp"] if nodes > 1 else [])]
    command = ["--", clients / "python", recipe]
    undisturbed = site.submit(*shape, *command)
    job = site.submit(*shape, "--preemptible", "--retries", 1, *command)

    first, *_ = wait_for_new_work(site, job, 1)
    site.complete("--gpus", 1, "--only-node", first, "--priority", 10, "--", "true")
    *_, last = wait_for_new_work(site, job, 2)
    [rank] = [p for p in machines[last].task_processes() if recipe in p.command_line()]
    rank.kill()
    *_, last = wait_for_new_work(site, job, 3)
    machines[last].die()

    shown = site.wait(job, timeout=SLOW_S)
    site.wait(undisturbed, timeout=SLOW_S)
    endings = [reason for _, reason in attempt_stories(shown)]
    assert endings == ["PREEMPTED", "SIGNALLED", "NODE_LOST", "COMPLETED"]
    logs = [site.logs(job, "--rank", 0, "--attempt", number) for number in (1, 2, 3, 4)]
    starts = [numbers_after("starting at", log)[0] for log in logs]
    assert starts[0] == 0 < starts[1] < starts[2] < starts[3]
    expected = re.search(rb"result .*", site.logs(undisturbed, "--rank", 0))[0]
    assert expected in logs[-1]
