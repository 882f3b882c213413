"""Choosing the files that travel, and writing those that come back."""

import hashlib
import random
import subprocess

import pytest

from muster import DamagedFileError, InvalidRequestError, MusterError
from muster._files import download, selection, tree
from muster._files.last_digest import LastDigest
from muster.v1.file_pb2 import FileEntry, FilePart, Manifest

NAMES = ["a", "b", "ab", "a.py", "b.log", "x y", "#c", "!d", "e ", "7", "f\ng"]
GLOBS = [*NAMES[:-1], "*", "**", "a*", "*.log", "?", "[ab]", "[!a]*", "[[:digit:]]", "[z-y]"]
GLOBS += [r"\#c", r"\!d", "e\\ "]


def fill_randomly(rng, folder, depth=0):
    def pattern():
        body = "/".join(rng.choices(GLOBS, k=rng.choice([1, 1, 1, 2, 2, 3])))
        return rng.choice(["", "", "!", "/", "!/"]) + body + rng.choice(["", "", "/", "  ", "\r"])

    folder.mkdir()
    if depth == 0 or rng.random() < 0.3:
        (folder / ".gitignore").write_text("".join(f"{pattern()}\n" for _ in range(5)))
    for name in rng.sample(NAMES, 4):
        if depth < 2 and rng.random() < 0.5:
            fill_randomly(rng, folder / name, depth + 1)
        else:
            (folder / name).touch()


def snapshot(folder):
    files = selection.select_code(folder).selection.files
    return {file.path for file in files if not file.is_folder}


def test_outside_a_repository_a_snapshot_holds_what_git_would_add(tmp_path):
    for seed in range(400):
        fill_randomly(random.Random(seed), tmp_path / f"seed-{seed}")
    chosen = snapshot(tmp_path)
    git = "git init --quiet && git ls-files -z --others --exclude-per-directory=.gitignore"
    added = set(subprocess.check_output(git, shell=True, cwd=tmp_path, text=True).split("\0"))
    assert len(added) > 1000
    assert chosen == added - {""}


@pytest.mark.parametrize(
    ("content", "cause"), [(b"*.log\rsecret\r", "CR"), ("secret\n".encode("utf-16"), "UTF-16")]
)
def test_an_ignore_file_that_would_ignore_nothing_is_refused(tmp_path, content, cause):
    (tmp_path / ".gitignore").write_bytes(content)
    with pytest.raises(InvalidRequestError, match=rf"\.gitignore.*{cause}"):
        snapshot(tmp_path)


def test_without_git_the_ignore_files_from_the_top_down_count(tmp_path, monkeypatch, capsys):
    for name in (".git/info", "project"):
        (tmp_path / name).mkdir(parents=True)
    for name, rule in {".git/info/exclude": "a", ".gitignore": "b", ".musterignore": "c"}.items():
        (tmp_path / name).write_text(rule)
    for name in "abcd":
        (tmp_path / "project" / name).touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    assert snapshot(tmp_path / "project") == {"d"}
    assert "git is not installed" in capsys.readouterr().err


def test_a_git_that_fails_is_quoted(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    (tmp_path / ".git/index").write_text("damaged")
    with pytest.raises(InvalidRequestError, match=r"git cannot tell.*It says: .*index"):
        snapshot(tmp_path)


def test_a_huge_folder_is_refused_with_its_largest_parts(tmp_path):
    (tmp_path / "videos").mkdir()
    (tmp_path / "a.py").touch()
    with (tmp_path / "videos/long").open("wb") as sparse:
        sparse.truncate(3 << 30)
    with pytest.raises(InvalidRequestError, match=r"least: videos \(3 GiB.*\.musterignore"):
        snapshot(tmp_path)


def test_from_windows_only_scripts_are_executable(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "_WINDOWS", True)
    (tmp_path / "run").write_text("#!/bin/sh\n")
    (tmp_path / "text").touch(0o777)
    hashed = tree.hash_tree(selection.select_input(tmp_path).files, "it")
    entries = Manifest.FromString(hashed.manifest.source).entries
    assert {entry.path: entry.mode for entry in entries} == {b"run": 0o755, b"text": 0o644}


def test_a_remembered_file_is_read_again_once_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "_SETTLED_NS", -1)
    for content in (b"one", b"two"):
        (tmp_path / "draft").write_bytes(content)
        (tmp_path / "draft").replace(tmp_path / "file")
        [blob] = tree.hash_tree(selection.select_input(tmp_path).files, "it").files
        assert blob.digest == hashlib.sha256(content).hexdigest()


def test_a_folders_digest_is_remembered_only_while_nothing_in_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("MUSTER_HOME", str(tmp_path / "home"))
    (folder := tmp_path / "data").mkdir()
    (file := folder / "file").touch()

    def last():
        return LastDigest(selection.select_input(folder))

    monkeypatch.setattr(tree, "_SETTLED_NS", 1 << 62)
    last().write("a" * 64)
    assert last().read() is None
    monkeypatch.setattr(tree, "_SETTLED_NS", -(1 << 62))
    for change in (lambda: file.write_text("x"), lambda: file.chmod(0o700), file.unlink):
        last().write("a" * 64)
        assert last().read() == "a" * 64
        change()
        assert last().read() is None


def file_part(path, content=b"new"):
    digest = hashlib.sha256(content).hexdigest()
    entry = FileEntry(path=path, kind="FILE_KIND_REGULAR", mode=0o644, digest=digest)
    return FilePart(entry=entry, data=content)


def link_part(path, target):
    return FilePart(entry=FileEntry(path=path, kind="FILE_KIND_LINK", link_target=bytes(target)))


@pytest.mark.parametrize("path", [b"../out", b"a/../../out", b"{root}/out", b"", b"a\0"])
def test_a_path_that_leaves_the_folder_is_refused(tmp_path, path):
    with pytest.raises(MusterError, match="no plain path"):
        download.write_tree(tmp_path / "to", [file_part(path.replace(b"{root}", bytes(tmp_path)))])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", [rb"..\out", b"C:out", b".. /out"])
def test_what_windows_would_read_as_another_path_is_refused_there(tmp_path, monkeypatch, path):
    monkeypatch.setattr(download, "_WINDOWS", True)
    with pytest.raises(MusterError, match="no plain path"):
        download.write_tree(tmp_path, [file_part(path)])


def test_nothing_is_written_through_a_link(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "file").write_text("old")
    with pytest.raises(MusterError, match="it is a link"):
        download.write_tree(tmp_path / "to", [link_part(b"a", outside), file_part(b"a/file")])
    download.write_tree(tmp_path / "to", [link_part(b"b", outside / "file"), file_part(b"b")])
    assert (tmp_path / "to/b").read_text() == "new"
    assert (outside / "file").read_text() == "old"


def test_a_damaged_file_is_named_and_replaces_nothing(tmp_path):
    (tmp_path / "model").write_text("old")
    with pytest.raises(DamagedFileError, match="model was not written"):
        download.write_tree(tmp_path, [file_part(b"model"), FilePart(data=b"more")])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"model": "old"}
