"""Random ignore files over random trees: a snapshot holds what git would add."""

import random

import pytest

from harness import assert_mentions, shell, write_tree

NAMES = ["a", "b", "ab", "a.py", "b.log", "x y", "#c", "!d"]
GLOBS = [*NAMES, "*", "**", "a*", "*.log", "?", "[ab]", "[!a]*", r"\#c", r"\!d"]


def random_pattern(rng):
    body = "/".join(rng.choices(GLOBS, k=rng.choice([1, 1, 1, 2, 2, 3])))
    return rng.choice(["", "", "!", "/", "!/"]) + body + rng.choice(["", "", "/", "  ", "\r"])


def random_folder(rng, prefix, depth):
    files = {}
    if depth == 0 or rng.random() < 0.3:
        patterns = [random_pattern(rng) for _ in range(rng.randint(1, 5))]
        files[f"{prefix}/.gitignore"] = "\n".join(patterns) + "\n"
    for name in rng.sample(NAMES, 3):
        if depth < 2 and rng.random() < 0.5:
            files |= random_folder(rng, f"{prefix}/{name}", depth + 1)
        else:
            files[f"{prefix}/{name}"] = ""
    return files


def test_a_snapshot_holds_exactly_what_git_would_add(cluster, folder):
    files = {}
    for seed in range(200):
        files |= random_folder(random.Random(seed), f"seed-{seed}", 0)
    write_tree(folder, files)
    sent = set(cluster.cli("run", *shell("find . -type f -printf '%P\\n'")).out.splitlines())

    cluster.spawn("git", "init", "--quiet").finish()
    listing = ("ls-files", "-z", "--others", "--exclude-per-directory=.gitignore")
    added = set(cluster.spawn("git", *listing).finish().out.split("\0")) - {""}
    assert 0.2 < len(added) / len(files) < 0.9
    assert sent == added


@pytest.mark.parametrize(
    ("content", "cause"), [(b"*.log\rsecret\r", "CR"), ("secret\n".encode("utf-16"), "UTF-16")]
)
def test_an_ignore_file_that_would_ignore_nothing_is_refused(client, folder, content, cause):
    (folder / ".gitignore").write_bytes(content)
    assert_mentions(client.cli("submit", "--", "true", status=2).err, ".gitignore", cause)
