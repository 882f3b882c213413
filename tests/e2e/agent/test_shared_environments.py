"""One node builds an environment for the cluster, and every node evicts those that it has."""

import os

import pytest

from faults import SmallDisk
from harness import Gate, eventually, shell, write_tree

# Stands in for micromamba. Like a real environment, what it makes works only at its own path.
INSTALLER = """#!/bin/sh -e
    prefix=$4 name=$(sed -n 's/^name: //p' "$6")
    echo "$name" >> {builds}
    {gate}
    mkdir -p "$prefix"; cd "$prefix"; mkdir bin lib conda-meta empty
    echo '{{}}' > "conda-meta/$name-1.0-0.json"
    head -c 2M /dev/urandom > lib/libsong.so.1
    ln -s libsong.so.1 lib/libsong.so
    printf '#!/bin/sh -e\\ncd %s/empty; cksum < ../lib/libsong.so\\n' "$prefix" > bin/chirp
    chmod +x bin/chirp
"""


class Aviary:
    """A cluster whose nodes have that installer. It waits while `gate` is closed."""

    def __init__(self, site, tmp_path):
        self._site, self._builds = site, tmp_path / "builds"
        self._builds.touch()
        self.gate = Gate(tmp_path / "installing")
        self.gate.open()
        installer = INSTALLER.format(builds=self._builds, gate=self.gate.shell)
        tools = write_tree(tmp_path / "tools", {"micromamba": installer})
        (tools / "micromamba").chmod(0o755)
        self._env = {"PATH": f"{tools}:{os.environ['PATH']}"}
        site.start_scheduler()

    def add_node(self, name, *flags):
        return self._site.add_node(name, *flags, env=self._env)

    def add_twins(self, *names):
        """Nodes that each have a disk of their own, at the same path."""
        for name in names:
            disk = SmallDisk(self._site, self._site.home / "agent", megabytes=64)
            self._site.add_node(name, disk=disk, env=self._env)

    def submit(self, environment, *flags, script="chirp"):
        text = f"name: {environment}\ndependencies: [{environment}]\n"
        write_tree(self._site.folder, {"environment.yml": text})
        return self._site.submit("--conda", "environment.yml", *flags, *shell(script))

    def run(self, environment, *flags):
        job = self.submit(environment, *flags)
        self._site.wait(job)
        return job

    def builds(self):
        return self._builds.read_text().split()


@pytest.fixture
def aviary(site, tmp_path):
    made = Aviary(site, tmp_path)
    yield made
    made.gate.open()


def notes(site, job):
    attempts = site.show(job)["attempts"]
    return " ".join(note for each in attempts for task in each["tasks"] for note in task["notes"])


def test_node_fetches_what_a_node_with_the_same_path_has_built_even_after_restarts(site, aviary):
    aviary.add_twins("a", "b")
    built = aviary.run("owls", "--only-node", "a")
    site.cli("gc", "--recent")
    site.scheduler().kill()
    site.up()

    fetched = aviary.run("owls", "--only-node", "b")

    assert aviary.builds() == ["owls"]
    assert site.logs(fetched) == site.logs(built)
    assert ["fetched" in notes(site, job) for job in (built, fetched)] == [False, True]


def test_one_node_of_a_gang_builds_for_all(site, aviary):
    aviary.add_twins("a", "b", "c")

    job = aviary.run("owls", "--nodes", 3)

    assert aviary.builds() == ["owls"]
    assert len({site.logs(job, "--rank", rank) for rank in range(3)}) == 1


def test_node_with_another_path_builds_its_own(site, aviary):
    aviary.add_twins("a", "b")
    aviary.add_node("odd")

    jobs = [aviary.run("owls", "--only-node", node) for node in ("a", "odd")]

    assert aviary.builds() == ["owls", "owls"]
    assert site.logs(jobs[0]) != site.logs(jobs[1])


def test_node_that_waits_for_a_build_takes_over_when_that_is_cancelled(site, aviary):
    aviary.add_twins("a", "b")
    aviary.gate.path.touch()
    first = aviary.submit("owls", "--only-node", "a")
    eventually(aviary.builds, "the first build")
    second = aviary.submit("owls", "--only-node", "b")
    eventually(lambda: notes(site, second), "the second job to say that it waits")
    assert aviary.builds() == ["owls"]

    site.cli("cancel", first)
    site.wait(first, status=None)
    aviary.gate.open()

    assert len(site.wait(second)["attempts"]) == 1
    assert aviary.builds() == ["owls", "owls"]


def test_node_builds_for_itself_if_the_shared_files_are_lost(site, aviary):
    aviary.add_twins("a", "b")
    aviary.run("owls", "--only-node", "a")
    max(site.state.glob("packs/*/*"), key=lambda pack: pack.stat().st_size).unlink()

    job = aviary.run("owls", "--only-node", "b")

    assert (len(site.show(job)["attempts"]), aviary.builds()) == (1, ["owls", "owls"])


def kept(node):
    """The names of the environments on a node's disk."""
    # This walk does not mind a folder that vanishes.
    names = [name for _, _, files in os.walk(node.state / "environments") for name in files]
    return sorted(name.partition("-")[0] for name in names if name.endswith("-1.0-0.json"))


def test_environment_that_was_used_longest_ago_is_evicted_and_built_again(aviary):
    node = aviary.add_node("only", "--cache-size", "5M")

    for environment in ("owls", "larks", "owls", "wrens"):
        aviary.run(environment)

    eventually(lambda: len(kept(node)) < 3, "the cache to shrink")
    assert kept(node) == ["owls", "wrens"]
    aviary.run("larks")
    assert aviary.builds() == ["owls", "larks", "wrens", "larks"]


def test_environment_of_a_running_job_is_kept_beyond_the_budget_even_by_a_new_agent(
    site, aviary, gate
):
    node = aviary.add_node("only", "--cache-size", "1M")
    job = aviary.submit("owls", script=f"chirp; {gate.shell}; chirp")
    before = site.wait_for_log(job, b"\n")

    node.kill_agent()
    node.start()
    aviary.run("larks")

    eventually(lambda: "larks" not in kept(node), "the unused one to go")
    gate.open()
    site.wait(job)
    assert site.logs(job) == before * 2
    eventually(lambda: not kept(node), "the other to go")
