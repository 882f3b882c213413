"""Snapshots, inputs and data sets through the Python client."""

import contextlib
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import muster
from faults import Link
from harness import DEADLINE_S, assert_mentions, read_tree, unique, write_tree
from muster._files import tree, upload

MIB = 1 << 20


@pytest.fixture
def link(cluster):
    with contextlib.closing(Link(cluster.address)) as opened:
        yield opened


def test_odd_folders_get_the_same_digests_as_from_the_cli(api, cluster, folder, capsys):
    cluster.spawn("git", "init", "--quiet").finish()
    files = {
        ".git/info/exclude": "excluded\n",
        ".gitignore": "*.log\nbuild/\n",
        "project/.musterignore": "\ufeff!kept.log\r\n",
        "project/backup/admin.token": "",
        "project/backup/backup-access": "",
    }
    names = ["a/b", "a.b", "a b/é\n", "build/c", "excluded", "kept.log", "lost.log", "outputs/d"]
    names += ["data/e.log", "sub/outputs/f", "sub/.git/odd", os.fsdecode(b"\xff"), "\U0001f426"]
    project = write_tree(folder, files | {f"project/{name}": "x" for name in names}) / "project"
    (project / "a.b").chmod(0o751)
    (project / "empty").mkdir(0o700)
    (project / "link").symlink_to("./a//b")
    (project / "data/file-link").symlink_to("../a.b")
    (project / "data/folder-link").symlink_to("../a")
    (project / "data/loop").symlink_to("loop")
    os.mkfifo(project / "pipe")

    job = api.submit("true", folder=project, input={"data": project / "data"})

    from_cli = api.job(cluster.submit("--input", "data=./data", "--", "true", cwd=project))
    assert job.message.spec.code_digest == from_cli.message.spec.code_digest
    assert job.message.spec.inputs["data"] == from_cli.message.spec.inputs["data"]
    assert_mentions(capsys.readouterr().err, "build/", "outputs", "backup", "pipe")


def test_links_of_every_kind_arrive_as_from_the_cli(api, cluster, folder, tmp_path, capsys):
    outside = {"lib/a.py": "a", "lib/.env": "", "b": "b", "set/c": "c", ".ssh/config": ""}
    away = write_tree(tmp_path / "away", outside)
    write_tree(folder, {"sub/own": "own", ".gitignore": "named/\n"})
    with (away / "huge").open("wb") as sparse:
        sparse.truncate(2 << 30)
    targets = {
        "absolute": folder / "sub/own",
        "around": "../work/sub",
        "sub/top": "..",
        "lib": "../away/lib",
        "file": away / "b",
        "named": away / "set",
        "keys": "../away/.ssh",
        "huge": "../away/huge",
        "above": "..",
        "system": "/usr/lib",
        "nothing": "absent",
    }
    for name, target in targets.items():
        (folder / name).symlink_to(target)
    (away / "lib/back").symlink_to(folder / "sub")
    (away / "lib/further").symlink_to("../b")

    job = api.submit("cat absolute lib/a.py lib/back/own lib/further file", hold=True)
    notes = capsys.readouterr().err
    from_cli = api.job(cluster.submit("--hold", "--", "true")).message.spec
    assert job.message.spec.code_digest == from_cli.code_digest
    assert job.message.spec.source_folders == from_cli.source_folders
    assert_mentions(
        notes,
        "credentials: lib/.env",
        "outside the folder: file, lib, lib/further",
        "too large for a snapshot: huge",
        "without what they lead to: above, keys, named",
    )
    shutil.rmtree(away)
    shutil.rmtree(folder / "sub")
    assert job.release().wait().logs() == "ownaownbb"


def test_editable_projects_are_imported_as_they_were(api, cluster, folder, tmp_path, monkeypatch):
    venv = tmp_path / "venv"
    cluster.spawn("python", "-m", "venv", "--without-pip", venv).finish()
    [packages] = venv.glob("lib/python*/site-packages")
    projects = {"own": folder, "other": tmp_path / "other"}
    for name, project in projects.items():
        write_tree(project, {f"src/{name}.py": "print('submitted')"})
        origin = json.dumps({"url": project.as_uri(), "dir_info": {"editable": True}})
        records = {f"{name}.pth": f"{project}/src", f"{name}-1.dist-info/direct_url.json": origin}
        write_tree(packages, records)
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    command = [venv / "bin/python", "-c", "import own, other"]

    job = api.submit(command, hold=True)
    assert job.message.spec == api.job(cluster.submit("--hold", "--", *command)).message.spec
    for name, project in projects.items():
        write_tree(project, {f"src/{name}.py": "print('edited')"})
    assert job.release().wait().logs() == "submitted\n" * 2


def test_code_keeps_its_times_and_inputs_do_not(api, folder, tmp_path):
    data = write_tree(tmp_path / "data", {"a": "a"})
    os.utime(write_tree(folder, {"old": ""}) / "old", (0, 1234567890))
    job = api.submit("stat -c %Y old", input={"data": data})
    assert job.wait().logs() == "1234567890\n"
    os.utime(data / "a", (0, 1))
    assert api.data.add(unique("a"), data).digest == job.message.spec.inputs["data"].digest


def test_an_unchanged_folder_is_not_read_again(api, folder, monkeypatch):
    monkeypatch.setattr(tree, "_SETTLED_NS", -(1 << 62))
    write_tree(folder, {"a": "first"})
    api.submit("true")
    with monkeypatch.context() as patch:
        patch.setattr(upload, "hash_tree", None)
        assert api.submit("cat a").wait().logs() == "first"
    write_tree(folder, {"a": "changed"})
    assert api.submit("cat a").wait().logs() == "changed"


def test_a_job_in_place_has_the_callers_umask(api):
    before = os.umask(0o027)
    try:
        job = api.submit("umask", in_place=True)
    finally:
        os.umask(before)
    assert job.wait().logs() == job.rerun().wait().logs() == "0027\n"


def test_one_file_or_a_jobs_outputs_become_a_data_set_or_an_input(api, folder, tmp_path):
    table = write_tree(tmp_path, {"labels.csv": "a,b", "admin.token": ""}) / "labels.csv"
    one = api.data.add(unique("table"), table)
    command = "mkdir outputs/m; cat one/labels.csv two/labels.csv | tee outputs/m/a > outputs/b"
    job = api.submit(command, input={"one": one, "two": table}).wait(check=True)

    whole = api.data.add(unique("whole"), job)
    part = api.data.add(unique("part"), f"job:{job.id}/m/")
    assert (one.job, whole.job, part.job) == (None, job.id, job.id)
    assert read_tree(api.data.download(whole)) == {"m/a": "a,ba,b", "b": "a,ba,b"}
    assert read_tree(api.data.download(part)) == {"a": "a,ba,b"}
    (folder / "empty").mkdir()
    refused = {"job:0": "not a job", "empty": "is empty", tmp_path / "admin.token": "token"}
    for source, cause in refused.items():
        with pytest.raises(muster.InvalidRequestError, match=cause):
            api.data.add("refused", source)


def test_no_token_travels_in_a_snapshot(cluster, folder, monkeypatch):
    write_tree(folder, {"train.py": "", "home/local/secret": ""})
    shutil.copy(cluster.home / "client.json", folder / "team.json")
    monkeypatch.setenv("MUSTER_HOME", str(folder / "home"))
    with muster.Client(folder / "team.json") as api:
        assert api.submit("ls -A", folder=folder).wait().logs() == "outputs\ntrain.py\n"


def test_a_data_set_is_versioned_used_fetched_and_removed(api, folder, tmp_path):
    name = unique("birds")
    source = write_tree(tmp_path / "source", {"a/1": "one", "empty": ""})
    first = api.data.add(name, source)
    assert api.data.add(name, source) == first
    second = api.data.add(name, write_tree(source, {"a/1": "uno", "a/2": "dos"}))

    assert (str(second), second.files, second.size_bytes) == (f"{name}@2", 3, 6)
    assert api.data.versions(name) == [first, second]
    assert second in api.data.list()
    job = api.submit("cat old/a/1 new/a/1", input={"old": first, "new": name})
    assert job.wait().logs() == "oneuno"
    assert read_tree(api.data.download(name)) == read_tree(folder / name) == read_tree(source)
    assert api.data.download(first, "a/1", to="old").read_text() == "one"

    assert api.data.remove(second) == [second]
    assert api.data.get(name) == first
    assert api.data.remove(name) == [first]
    with pytest.raises(muster.NotFoundError, match=name):
        api.data.get(name)
    assert job.rerun().wait().logs() == "oneuno"


def test_a_folder_on_the_nodes_is_named_without_copying(api, tmp_path):
    source = write_tree(tmp_path / "source", {"a": "before"})
    dataset = api.data.add(unique("shared"), source, on_nodes=True)
    write_tree(source, {"a": "after"})
    assert api.submit("cat data/a", input={"data": dataset}).wait().logs() == "after"


def test_many_files_go_there_and_back_and_only_new_ones_travel_again(cluster, link, tmp_path):
    files = {f"{number % 7}/{number}": unique("content") * 50 for number in range(5000)}
    source = write_tree(tmp_path / "source", files | {"large": os.urandom(3 * MIB).hex()})
    with muster.Client(address=link.address, token=cluster.token) as api:
        name = api.data.add(unique("many"), source).name
        sent = link.bytes_to_target
        api.data.add(name, write_tree(source, {"new": "new"}))
        assert link.bytes_to_target - sent < MIB
        assert read_tree(api.data.download(name, to=tmp_path / "back")) == read_tree(source)


def test_an_upload_that_is_cut_carries_on_within_a_file(cluster, link, folder, tmp_path):
    content = os.urandom(48 * MIB)
    (folder / "large").write_bytes(content)
    link.cut_after(40 * MIB)
    with (
        ThreadPoolExecutor() as pool,
        muster.Client(address=link.address, token=cluster.token) as api,
    ):
        adding = pool.submit(api.data.add, unique("cut"), folder)
        link.wait_until_cut()
        link.break_connections()
        link.heal()
        dataset = adding.result(DEADLINE_S)
        assert link.bytes_to_target < 72 * MIB
        assert api.data.download(dataset, "large", tmp_path).read_bytes() == content


@pytest.mark.parametrize("change", [str.upper, lambda text: text[:5]], ids=["edited", "shortened"])
def test_a_file_that_changes_on_the_way_is_named(api, folder, monkeypatch, change):
    content = unique("content")
    write_tree(folder, {"busy": content})
    hash_tree = upload.hash_tree

    def hash_and_change(*arguments):
        hashed = hash_tree(*arguments)
        (folder / "draft").write_text(change(content))
        (folder / "draft").replace(folder / "busy")
        return hashed

    monkeypatch.setattr(upload, "hash_tree", hash_and_change)
    with pytest.raises(muster.MusterError, match="busy changed while it was being sent"):
        api.submit("true")


def test_download_of_a_data_set_spares_the_folder_that_it_came_from(api, folder):
    name = unique("birds")
    api.data.add(name, write_tree(folder / name, {"a": "added"}))
    (folder / name / "a").write_text("edited")

    with pytest.raises(muster.InvalidRequestError, match="exists"):
        api.data.download(name)

    assert (folder / name / "a").read_text() == "edited"
