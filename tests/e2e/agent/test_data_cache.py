"""The agents' caches: what they share, what they drop, and that no job can spoil them."""

import hashlib
import os
from pathlib import Path

import pytest

from harness import assert_mentions, eventually, python, read_tree, shell
from stored import MIB, add_files, cached_blob, flip_a_bit, holders, noise

FILES = {"top": "top\n", "a/one": "one\n", "a/two": "two\n"}
LIST_INPUT = shell("cd data && grep -r . | sort")
LISTING = "a/one:one\na/two:two\ntop:top\n"


def use(cluster, dataset, *command):
    return cluster.complete("--input", f"data={dataset}", *(command or ("--", "true")))


def task_of(cluster, job):
    [attempt] = cluster.show(job)["attempts"]
    return attempt["tasks"][0]


def cache_bytes(cluster):
    """A file with several names counts once."""
    line = ("du", "--summarize", "--bytes", cluster.home / "local/node-1/cache")
    return int(cluster.spawn(*line).finish(status=None).out.split()[0])


def test_node_fetches_each_content_once_even_across_versions_and_restarts(site):
    site.start_scheduler()
    link = site.link()
    node = site.add_node("box", link=link)
    old, new = noise(3 * MIB), noise(MIB)

    def fetched_for(files):
        before = link.bytes_from_target
        job = use(site, add_files(site, files, "birds"), *shell("cat data/* | sha256sum"))
        whole = "".join(files.values()).encode()
        assert site.logs(job).split()[0].decode() == hashlib.sha256(whole).hexdigest()
        return (link.bytes_from_target - before) // MIB

    assert fetched_for({"a": old}) == 3
    assert fetched_for({"a": old}) == 0
    assert fetched_for({"b": old, "c": new}) == 1
    node.kill_agent()
    node.start()
    assert fetched_for({"b": old, "c": new}) == 0


def test_jobs_that_start_together_all_get_the_whole_input(cluster):
    files = {f"{n % 7}/{n}": noise(2000) for n in range(500)}
    count = shell("find data/ -type f -exec cat {} + | wc -c")

    array = use(cluster, add_files(cluster, files), "--array", "1-8", *count)

    assert cluster.logs(array).split() == [b"1000000"] * 8


def test_job_goes_to_the_node_that_holds_its_largest_input(start_cluster, gate):
    cluster = start_cluster("--nodes", 2, "--fake-gpus", 1)
    small, large = (add_files(cluster, {"file": noise(size)}) for size in (MIB, 4 * MIB))
    for node, dataset in (("node-1", small), ("node-2", large)):
        cluster.cli("nodes", "label", node, f"is={node}")
        use(cluster, dataset, "--node-label", f"is={node}", "--", "true")
    eventually(
        lambda: [holders(cluster, small), holders(cluster, large)] == [["node-1"], ["node-2"]],
        "the nodes to say what they hold",
    )
    assert "node-2" in cluster.cli("data", "show", large).out

    def node_for(dataset, *more):
        return task_of(cluster, use(cluster, dataset, "--gpus", 1, *more, "--", "true"))["node"]

    assert [node_for(large), node_for(small), node_for(large)] == ["node-2", "node-1", "node-2"]
    assert node_for(small, "--input", f"more={large}") == "node-2"

    # It is a preference, which nobody waits for.
    blocker = cluster.submit("--gpus", 1, "--node-label", "is=node-2", *shell(gate.shell))
    cluster.wait_until_running(blocker)
    assert node_for(large) == "node-1"


def test_cache_stays_within_its_budget_by_dropping_what_was_used_longest_ago(start_cluster):
    cluster = start_cluster("--cache-size", "5M")
    contents = {name: noise(2 * MIB) for name in "abc"}
    for name, content in contents.items():
        add_files(cluster, {"file": content}, name)

    for name in "abac":
        use(cluster, name)

    eventually(lambda: cache_bytes(cluster) <= 5 * MIB, "the cache to shrink")
    assert [name for name in "abc" if cached_blob(cluster, contents[name]).exists()] == ["a", "c"]
    eventually(lambda: not holders(cluster, "b"), "the node to say that it dropped b")
    assert cluster.logs(use(cluster, "b", "--", "cat", "data/file")).decode() == contents["b"]


def test_input_of_a_running_job_is_kept_beyond_the_budget_even_by_a_new_agent(start_cluster, gate):
    cluster = start_cluster("--cache-size", "1M", "--cpus", 4)
    content = noise(4 * MIB)
    dataset = add_files(cluster, {"file": content})
    job = cluster.submit("--input", f"data={dataset}", *shell(f"{gate.shell}; cat data/file"))
    cluster.wait_until_running(job)

    use(cluster, add_files(cluster, {"file": noise(2 * MIB)}))
    cluster.agent().kill()
    cluster.up()
    use(cluster, add_files(cluster, {"file": noise(2 * MIB)}))

    gate.open()
    cluster.wait(job)
    assert cluster.logs(job).decode() == content
    eventually(lambda: cache_bytes(cluster) <= MIB, "the cache to shrink")


def test_job_that_tries_hard_to_damage_its_input_spoils_nothing_for_the_next(start_cluster):
    cluster = start_cluster()
    dataset = add_files(cluster, FILES)
    vandal = """
        import contextlib, os, pathlib
        data = pathlib.Path(os.environ["MUSTER_INPUT_DATA"])
        def overwrite(path):
            before = path.stat()
            path.chmod(0o666)
            path.write_text("BAD\\n")
            path.chmod(before.st_mode)
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        for attempt in (
            lambda: data.chmod(0o777),
            lambda: (data / "a").chmod(0o777),
            lambda: overwrite(data / "top"),
            lambda: os.link(data / "a/one", "alias"),
            lambda: overwrite(pathlib.Path("alias")),
            lambda: (data / "a/two").unlink(),
            lambda: (data / "planted").write_text("BAD\\n"),
            lambda: (data / "a").rename(data / "b"),
        ):
            with contextlib.suppress(OSError):
                attempt()
    """

    use(cluster, dataset, *python(vandal))

    assert cluster.cli("run", "--input", f"data={dataset}", *LIST_INPUT).out == LISTING
    sharing_files = add_files(cluster, FILES | {"empty": ""})
    assert cluster.cli("run", "--input", f"data={sharing_files}", *LIST_INPUT).out == LISTING


def test_job_that_edits_its_code_spoils_nothing_for_the_next(start_cluster, folder):
    cluster = start_cluster()
    (folder / "code").write_text("top\n")
    dataset = add_files(cluster, FILES)
    script = shell("cat code; echo BAD > code; cat data/top")

    for _ in range(2):
        assert cluster.logs(use(cluster, dataset, *script)) == b"top\ntop\n"


def test_agent_that_runs_as_root_mounts_the_input_read_only(cluster):
    if os.geteuid() != 0 or cluster.spawn("unshare", "--mount", "true").finish(None).status != 0:
        pytest.skip("needs root, with the right to mount")
    script = shell("echo BAD > data/top; cat data/top")

    log = cluster.logs(use(cluster, add_files(cluster, FILES), *script)).decode()

    assert_mentions(log, "read-only file system")
    assert log.endswith("top\n")


@pytest.mark.parametrize("keep_mtime", [False, True], ids=["plainly", "with its mtime restored"])
def test_damaged_file_in_the_cache_is_named_and_fetched_again(start_cluster, keep_mtime):
    cluster = start_cluster()
    dataset = add_files(cluster, FILES)
    use(cluster, dataset)

    flip_a_bit(cached_blob(cluster, FILES["a/two"]), keep_mtime)

    job = use(cluster, dataset, *LIST_INPUT)
    assert cluster.logs(job).decode() == LISTING
    [note] = task_of(cluster, job)["notes"]
    assert_mentions(note, "a/two", "damaged")
    assert task_of(cluster, use(cluster, dataset))["notes"] == []


@pytest.mark.parametrize("role", ["another version", "code"])
def test_damaged_file_in_the_cache_is_not_reused_while_the_agent_was_away(
    start_cluster, folder, role
):
    cluster = start_cluster()
    use(cluster, add_files(cluster, FILES))
    cluster.agent().kill()

    flip_a_bit(cached_blob(cluster, FILES["top"]), keep_mtime=True)

    cluster.up()
    if role == "code":
        (folder / "copy").write_text(FILES["top"])
        job = cluster.complete("--", "cat", "copy")
    else:
        job = use(cluster, add_files(cluster, {"copy": FILES["top"]}), "--", "cat", "data/copy")
    assert cluster.logs(job).decode() == FILES["top"]


@pytest.mark.parametrize("change", ["added", "removed", "replaced"])
def test_file_that_was_added_removed_or_replaced_in_the_cache_is_put_right(start_cluster, change):
    cluster = start_cluster()
    dataset = add_files(cluster, FILES)
    kept = Path(cluster.logs(use(cluster, dataset, "--", "realpath", "data/a")).decode().strip())
    assert kept.is_relative_to(cluster.home.resolve())
    assert read_tree(kept) == {"one": "one\n", "two": "two\n"}

    before = kept.stat()
    kept.chmod(0o755)
    if change != "added":
        (kept / "two").unlink()
    if change != "removed":
        (kept / ("three" if change == "added" else "two")).write_text("BAD\n")
    kept.chmod(before.st_mode)
    os.utime(kept, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert cluster.logs(use(cluster, dataset, *LIST_INPUT)).decode() == LISTING


def test_bad_cache_size_is_refused(client):
    assert_mentions(client.cli("up", "--cache-size", "lots", status=2).err, "--cache-size", "lots")
