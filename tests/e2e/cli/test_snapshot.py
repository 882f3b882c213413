"""The folder that a job starts in: a snapshot, its inputs, or the folder itself."""

import json
import os
import shutil
import socket

from harness import assert_mentions, python, shell, write_tree

LIST_FILES = shell("find . -type f | cut -c 3-")


def test_odd_files_survive_and_a_socket_is_skipped_with_a_note(cluster, folder, monkeypatch):
    names = ["two words/данные 数.txt".encode(), b"latin-\xe9", b"new\nline"]
    write_tree(folder, {"run.sh": "", "private": ""} | {os.fsdecode(name): "x" for name in names})
    (folder / "empty").mkdir()
    modes = {"run.sh": 0o755, "private": 0o600, "empty": 0o750}
    for name, mode in modes.items():
        (folder / name).chmod(mode)
    links = {"loop": "loop", "up": ".", "dangling": "/nowhere/at all", "alias": "run.sh"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "queue.fifo")
    monkeypatch.chdir(folder)  # A socket's path has to be short.
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("server.sock")

    ran = cluster.cli(
        "run",
        *python(f"""
            import json, os
            print(json.dumps({{
                "links": {{name: os.readlink(name) for name in {list(links)}}},
                "modes": {{name: os.stat(name).st_mode & 0o777 for name in {list(modes)}}},
                "texts": [open(name).read() for name in {names}],
                "special": [name for name in os.listdir() if name.endswith((".sock", ".fifo"))],
            }}))
        """),
    )

    expected = {"links": links, "modes": modes, "texts": ["x"] * 3, "special": []}
    assert json.loads(ran.out) == expected
    assert_mentions(ran.err, "server.sock", "queue.fifo")


def test_what_git_would_ignore_is_left_out_without_a_repository(cluster, folder):
    rules = {
        ".gitignore": "# comment\n*.log\n!keep.log\n/top.txt\ncache/\n!cache/back.txt\n"
        "docs/**/*.tmp\nshard[0-9].bin\n\\#draft\n",
        "sub/.gitignore": "!again.log\n/local.txt\n",
    }
    kept = [
        "main.py",
        "keep.log",
        "local.txt",
        "other.tmp",
        "shardX.bin",
        "sub/again.log",
        "sub/top.txt",
        "sub/cache",
        "sub/deep/local.txt",
    ]
    ignored = [
        "#draft",
        "again.log",
        "top.txt",
        "shard7.bin",
        "cache/back.txt",
        "docs/a.tmp",
        "docs/a/b/c.tmp",
        "sub/local.txt",
        "sub/deep/x.log",
        "sub/deep/cache/x",
        ".git/HEAD",
    ]
    write_tree(folder, rules | dict.fromkeys(kept + ignored, "x"))

    assert set(cluster.cli("run", *LIST_FILES).out.splitlines()) == {*rules, *kept}


def test_musterignore_leaves_out_more_and_a_note_names_the_folders(cluster, folder):
    rules = {".gitignore": "venv/\r\n", ".musterignore": "datasets/\n"}
    write_tree(folder, rules | {"main.py": "", "venv/lib.py": "", "datasets/big.bin": ""})

    ran = cluster.cli("run", *LIST_FILES)

    assert set(ran.out.splitlines()) == {*rules, "main.py"}
    assert_mentions(ran.err, "venv", "datasets")


def test_huge_folder_is_refused_with_its_largest_parts_and_the_ways_out(cluster, folder):
    write_tree(folder, {"main.py": "", "Videos/holiday.mov": "", "Downloads/system.iso": ""})
    os.truncate(folder / "Videos/holiday.mov", 40 << 30)
    os.truncate(folder / "Downloads/system.iso", 10 << 30)
    before = cluster.job_ids("--all", "--limit", 1)

    refused = cluster.cli("submit", "--", "true", status=2)

    assert_mentions(refused.err, "Videos", "Downloads", ".musterignore", "--in-place")
    assert cluster.job_ids("--all", "--limit", 1) == before

    assert cluster.cli("run", "--in-place", "--", "ls", "Videos").out == "holiday.mov\n"
    (folder / ".musterignore").write_text("Videos\nDownloads\n")
    assert cluster.cli("run", "--", "ls", "main.py").out == "main.py\n"


def test_folder_of_too_many_files_is_refused_with_the_place_that_holds_them(cluster, folder):
    (crowd := folder / "thumbnails").mkdir()
    for number in range(100_001):
        os.mknod(f"{crowd}/{number}")

    refused = cluster.cli("submit", "--", "true", status=2)

    shutil.rmtree(crowd)
    assert_mentions(refused.err, "thumbnails", "files", ".musterignore", "--in-place")


def test_waiting_job_runs_the_files_as_they_were_submitted(cluster, folder, gate):
    cluster.submit("--gpus", 4, "--nodes", 2, *shell(gate.shell))
    write_tree(folder, {"job.sh": "echo first; cat note", "note": "kept\n"})
    first = cluster.submit("--gpus", 1, "--", "sh", "job.sh")
    assert cluster.show(first)["state"] == "QUEUED"

    (folder / "job.sh").write_text("echo later; cat note")
    second = cluster.submit("--gpus", 1, "--", "sh", "job.sh")
    (folder / "note").unlink()
    gate.open()

    cluster.cli("wait", first, second)
    assert cluster.logs(first) == b"first\nkept\n"
    assert cluster.logs(second) == b"later\nkept\n"


def test_job_that_edits_its_snapshot_changes_nothing_for_others(cluster, folder):
    write_tree(folder, {"config": "original\n", "twin": "original\n"})
    edit = shell("cat config; echo edited >> config; cat twin")

    for _ in range(2):
        assert cluster.cli("run", *edit).out == "original\noriginal\n"
    assert (folder / "config").read_text() == "original\n"


def test_large_and_many_files_arrive_intact_on_every_node(cluster, folder):
    write_tree(folder, {f"many/{number}": str(number) for number in range(1000)})
    (folder / "large").write_bytes(os.urandom(9 << 20))
    checksum = "cat large many/* | sha256sum"
    expected = cluster.spawn("sh", "-c", checksum).finish().out

    ran = cluster.cli("run", "--nodes", 2, *shell(checksum))

    assert sorted(ran.out.splitlines(keepends=True)) == [f"[0] {expected}", f"[1] {expected}"]


def test_input_is_a_read_only_folder_under_its_name_and_its_variable(cluster, tmp_path):
    data = write_tree(tmp_path / "corpus", {"train/a.txt": "digits\n"})
    script = """
        cat data/train/a.txt "$MUSTER_INPUT_DATA/train/a.txt"
        echo writable: $(find "$MUSTER_INPUT_DATA/" -perm /222)
    """

    ran = cluster.cli("run", "--input", f"data={data}", *shell(script))

    assert ran.out == "digits\ndigits\nwritable:\n"


def test_ignored_folder_can_be_given_as_an_input_of_the_same_name(cluster, folder):
    write_tree(folder, {".gitignore": "data/\n", "data/a.txt": "digits\n"})
    assert cluster.cli("run", "--input", "data=data", "--", "cat", "data/a.txt").out == "digits\n"


def test_input_may_be_one_file_and_must_exist(cluster, folder):
    (folder / "plain.txt").write_text("one")
    assert cluster.cli("run", "--input", "in=plain.txt", "--", "cat", "in/plain.txt").out == "one"
    refused = cluster.cli("submit", "--input", "data=missing", "--", "true", status=2)
    assert_mentions(refused.err, "missing")


def test_in_place_job_works_in_the_submitters_own_folder(cluster, folder):
    write_tree(folder, {".gitignore": "ignored\n", "ignored": "seen\n"})

    ran = cluster.cli("run", "--in-place", *shell("pwd -P; cat ignored; echo made > result"))

    assert ran.out == f"{folder.resolve()}\nseen\n"
    assert (folder / "result").read_text() == "made\n"
