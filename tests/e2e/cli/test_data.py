"""`muster data`, and the sources of a job's inputs."""

import contextlib
import os
import re

import pytest

from faults import Link
from harness import assert_mentions, eventually, read_tree, shell, unique, write_tree
from stored import MIB, add_files, noise, through
from terminal import Terminal


@pytest.fixture
def name():
    return unique("birds")


@pytest.fixture
def photos(tmp_path):
    return write_tree(tmp_path / "photos", {"a/1": "one\n", "a/2": "two\n", "labels": "ab\n"})


@pytest.fixture
def link(cluster):
    with contextlib.closing(Link(cluster.address)) as counted:
        yield counted


def versions(cluster, name):
    return [version["version"] for version in cluster.json("data show", name)["versions"]]


def listed(cluster, name):
    return [dataset for dataset in cluster.json("data list") if dataset["name"] == name]


def test_only_other_content_makes_a_new_version(cluster, name, photos):
    assert cluster.cli("data", "add", name, photos).out == f"{name}@1\n"
    (photos / "labels").touch()
    again = cluster.json("data add", name, photos)
    assert (again["dataset"]["version"], again["unchanged"]) == (1, True)
    assert add_files(cluster, read_tree(photos), name) == f"{name}@1"

    (photos / "a/2").rename(photos / "a/3")
    assert cluster.cli("data", "add", name, photos).out == f"{name}@2\n"
    (photos / "a/3").rename(photos / "a/2")
    back = cluster.json("data add", name, photos)

    assert (back["dataset"]["version"], back["unchanged"]) == (3, False)
    assert back["dataset"]["digest"] == again["dataset"]["digest"]


def test_list_has_the_latest_version_and_show_has_them_all(cluster, name, photos):
    add_files(cluster, {"old": "x"}, name)
    cluster.cli("data", "add", name, photos)

    [latest] = listed(cluster, name)
    assert (latest["version"], latest["files"], latest["size_bytes"]) == (2, 3, 11)
    shown = cluster.json("data show", name)
    assert (shown["dataset"], shown["nodes"]) == (latest, [])
    assert [tuple(map(part.get, ("name", "files", "size_bytes"))) for part in shown["parts"]] == [
        ("a/", 2, 8),
        ("labels", 1, 3),
    ]
    assert versions(cluster, name) == [1, 2]
    assert [part["name"] for part in cluster.json("data show", f"{name}@1")["parts"]] == ["old"]
    assert name in cluster.cli("data", "list").out
    assert_mentions(cluster.cli("data", "show", name).out, name, "a/", "labels")


def test_get_fetches_any_version_or_a_part_of_it(cluster, name, photos, folder):
    cluster.cli("data", "add", name, photos)
    add_files(cluster, {"labels": "new"}, name)

    cluster.cli("data", "get", name)
    cluster.cli("data", "get", f"{name}@1", "--to", "whole")
    cluster.cli("data", "get", f"{name}@1", "a", "--to", "part")

    assert read_tree(folder / name) == {"labels": "new"}
    assert read_tree(folder / "whole") == read_tree(photos)
    assert read_tree(folder / "part") == {"a/1": "one\n", "a/2": "two\n"}
    refused = cluster.cli("data", "get", name, "absent", "--to", "none", status=1)
    assert_mentions(refused.err, "absent", name)
    assert_mentions(cluster.cli("data", "get", name, status=2).err, "exists", "--to")


def test_folder_travels_whole_and_a_link_to_a_file_as_that_file(cluster, name, tmp_path, folder):
    files = {".gitignore": "*\n", ".musterignore": "*\n", "empty": "", "ein Bild/鳥.txt": "x"}
    source = write_tree(tmp_path / "source", files)
    (source / "hollow").mkdir()
    (tmp_path / "elsewhere").write_text("linked")
    (source / "link").symlink_to(tmp_path / "elsewhere")

    cluster.cli("data", "add", name, source)

    cluster.cli("data", "get", name)
    assert read_tree(folder / name) == files | {"link": "linked"}
    assert (folder / name / "hollow").is_dir()


def test_number_of_a_removed_version_is_never_reused(cluster, name):
    for content in "123":
        add_files(cluster, {"file": content}, name)

    cluster.cli("data", "remove", f"{name}@3")
    assert versions(cluster, name) == [1, 2]
    assert cluster.cli("run", "--input", f"d={name}", "--", "cat", "d/file").out == "2"
    assert add_files(cluster, {"file": "3"}, name) == f"{name}@4"

    cluster.cli("data", "remove", name)
    assert listed(cluster, name) == []
    assert add_files(cluster, {"file": "1"}, name) == f"{name}@5"


@pytest.mark.parametrize("bad", ["a/b", "a b", "a@1", "x" * 65, ""])
def test_bad_name_is_refused_with_the_rule(cluster, photos, bad):
    assert_mentions(cluster.cli("data", "add", bad, photos, status=2).err, "name", "letters")


def test_what_does_not_exist_is_named(cluster, name, photos):
    for verb in ("show", "get", "remove"):
        assert_mentions(cluster.cli("data", verb, name, status=1).err, name, "no data set")
    assert_mentions(cluster.cli("data", "add", name, "absent", status=2).err, "absent")
    assert listed(cluster, name) == []

    cluster.cli("data", "add", name, photos)
    assert_mentions(cluster.cli("data", "show", f"{name}@7", status=1).err, name, 7)
    for source in (f"{name}@7", f"data:{name}x", f"{name}x"):
        refused = cluster.cli("submit", "--input", f"d={source}", "--", "true", status=2)
        assert_mentions(refused.err, name)


def test_only_content_that_the_scheduler_lacks_travels(cluster, name, link):
    def sent_by_adding(files, name):
        before = link.bytes_to_target
        add_files(cluster, files, name, env=through(link, cluster))
        return (link.bytes_to_target - before) // MIB

    old, new = noise(3 * MIB), noise(MIB)

    assert sent_by_adding({"a": old, "twin": old}, name) == 3
    assert sent_by_adding({"renamed": old, "b": new}, name) == 1
    assert sent_by_adding({"c": old, "d": new}, unique("other")) == 0


def test_unchanged_file_is_not_read_again_but_a_disguised_edit_is_seen(cluster, name, tmp_path):
    large = write_tree(tmp_path / "source", {"large": noise(16 * MIB)}) / "large"

    def bytes_read_by_adding():
        script = 'muster data add "$@" && cat /proc/$$/io'
        counts = cluster.spawn("sh", "-c", script, "sh", name, large.parent).finish().out
        return int(re.search(r"rchar: (\d+)", counts)[1])

    assert bytes_read_by_adding() >= 16 * MIB
    # The times of a file that was written a moment ago prove nothing yet.
    eventually(lambda: bytes_read_by_adding() < 8 * MIB, "an addition that skips the file")

    before = large.stat()
    with large.open("r+") as file:
        file.write("edited")
    os.utime(large, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cluster.cli("data", "add", name, large.parent).out == f"{name}@2\n"


def test_progress_with_rate_and_time_left_shows_on_a_terminal_only(cluster, name, link, tmp_path):
    source = write_tree(tmp_path / "source", {"large": noise(64 * MIB)})
    link.cut_after(16 * MIB)

    with Terminal(cluster, "data", "add", name, source, env=through(link, cluster)) as terminal:
        terminal.expect(r"\r[^\r\n]*B/s[^\r\n]*left")
        link.heal()
        assert f"{name}@1" in terminal.finish()

    write_tree(source, {"large": noise(64 * MIB)})
    assert not re.search("[\r\x1b]", cluster.cli("data", "add", name, source).err)


def test_job_gets_the_version_that_it_names_or_else_the_latest(cluster, name):
    for content in ("first\n", "second\n"):
        add_files(cluster, {"file": content}, name)
    inputs = (f"a={name}", f"b={name}@1", f"c=data:{name}", f"d=data:{name}@1")
    flags = [word for source in inputs for word in ("--input", source)]

    ran = cluster.cli("run", *flags, *shell('cat a/file b/file c/file "$MUSTER_INPUT_D/file"'))

    assert ran.out.split() == ["second", "first", "second", "first"]


def test_waiting_job_keeps_the_version_of_its_submission(cluster, name):
    add_files(cluster, {"file": "first"}, name)
    job = cluster.submit("--hold", "--input", f"data={name}", "--", "cat", "data/file")
    add_files(cluster, {"file": "second"}, name)

    cluster.cli("release", job)

    assert cluster.wait(job)["spec"]["inputs"]["data"]["version"] == 1
    assert cluster.logs(job) == b"first"
    assert f"{name}@1" in cluster.cli("show", job).out


def test_folder_here_goes_before_a_data_set_of_its_name_with_a_note(cluster, name, folder):
    add_files(cluster, {"file": "the data set"}, name)
    write_tree(folder, {f"{name}/file": "the folder"})

    bare = cluster.cli("run", "--input", f"d={name}", "--", "cat", "d/file")
    prefixed = cluster.cli("run", "--input", f"d=data:{name}", "--", "cat", "d/file")

    assert (bare.out, prefixed.out) == ("the folder", "the data set")
    assert_mentions(bare.err, f"data:{name}")


def test_input_takes_the_place_of_what_the_snapshot_has_by_that_name(cluster, folder):
    write_tree(folder, {"data/stale": "x"})
    dataset = add_files(cluster, {"fresh": "y"})

    assert cluster.cli("run", "--input", f"data={dataset}", "--", "ls", "data/").out == "fresh\n"


def test_job_in_place_finds_its_input_by_the_variable_alone(cluster, folder):
    dataset = add_files(cluster, {"file": "content"})
    script = shell('cat "$MUSTER_INPUT_DATA/file"')

    assert cluster.cli("run", "--in-place", "--input", f"data={dataset}", *script).out == "content"
    assert list(folder.iterdir()) == []


def test_folder_on_the_nodes_is_named_without_a_copy(cluster, name, photos):
    added = cluster.json("data add", name, photos, "--on-nodes")["dataset"]
    (photos / "labels").write_text("changed since\n")

    for source in (name, f"node:{photos}"):
        ran = cluster.cli("run", "--input", f"d={source}", *shell("cat d/labels; realpath d"))
        assert ran.out == f"changed since\n{photos.resolve()}\n"
    assert (added["node_path"], added["digest"]) == (str(photos), "")
    assert_mentions(cluster.cli("data", "get", name, status=1).err, photos, "nodes")
    cluster.cli("data", "remove", name, "--purge")
    assert len(read_tree(photos)) == 3


def test_job_fails_to_start_on_a_node_that_lacks_its_folder(start_cluster, tmp_path):
    cluster = start_cluster()
    absent = tmp_path / "unmounted"

    job = cluster.submit("--input", f"d=node:{absent}", "--", "echo", "ran")

    assert cluster.wait(job, status=None)["state"] == "FAILED"
    assert_mentions(cluster.cli("why", job).out, absent, "node-1")
    assert b"ran" not in cluster.logs(job).split()
    assert cluster.nodes()["node-1"]["state"] == "READY"


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("outputs=.", ["outputs"]),
        ("my-data=.", ["my-data", "underscores"]),
        ("d=node:relative", ["relative", "absolute"]),
        ("d=job:twelve", ["twelve"]),
        ("d=data:birds@0", ["version", "'0'"]),
    ],
)
def test_input_that_makes_no_sense_is_refused(cluster, given, words):
    assert_mentions(cluster.cli("submit", "--input", given, "--", "true", status=2).err, *words)


def test_trainer_takes_a_data_set_by_name(cluster, name, pytestconfig):
    cluster.cli("data", "add", name, pytestconfig.rootpath / "examples/mnist")

    job = int(cluster.cli("train", "--data", name, "--model", "mlp", "--epochs", 1, "--detach").out)

    [given] = cluster.wait(job)["spec"]["inputs"].values()
    assert (given["dataset"], given["version"]) == (name, 1)
    assert cluster.curves(job)["accuracy"][-1][1] > 0.8
