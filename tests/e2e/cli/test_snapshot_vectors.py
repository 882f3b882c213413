"""The CLI and the Python client agree with the shared vectors, and with git itself."""

import itertools
import json
import os
import random
import subprocess

import pytest
from google.protobuf.json_format import MessageToDict

import muster
from harness import REPOSITORY, read_tree, unique, write_tree

SNAPSHOTS = json.loads((REPOSITORY / "tests/vectors/snapshots.json").read_text())
DRAFTS = json.loads((REPOSITORY / "tests/vectors/drafts.json").read_text())
NAMES = ["a", "b", "ab", "a.py", "b.log", "x y", "#c", "!d", "é", "f\ng"]
GLOBS = [*NAMES[:-1], "*", "**", "a*", "*.log", "?", "[ab]", "[!a]*", r"\#c", r"\!d"]

both_clients = pytest.mark.parametrize("way", ["cli", "python"])


@pytest.fixture(autouse=True)
def global_excludes(tmp_path, monkeypatch):
    """The user's own ignore file, which git settings of the test's own name."""
    settings = f"[user]\nname=a\nemail=a@b\n[core]\nexcludesFile={tmp_path}/excludes\n"
    write_tree(tmp_path, {"gitconfig": settings + '[protocol "file"]\nallow=always\n'})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return tmp_path / "excludes"


def git(folder, *words):
    command = ["git", "--literal-pathspecs", "-C", folder, *words]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, f"{command}: {result.stderr}"
    return result.stdout


@both_clients
@pytest.mark.parametrize("case", SNAPSHOTS, ids=lambda case: case["name"])
def test_the_files_of_a_vector_are_sent(api, cluster, folder, tmp_path, case, way):
    if "tracked" in case:
        git(folder, "init")
    write_tree(folder, case["files"])
    if "tracked" in case:
        git(folder, "add", "--force", *case["tracked"])
    inputs = dict.fromkeys(case.get("inputs", []), write_tree(tmp_path / "input", {"a": ""}))
    secret_files = case.get("secret_files", [])

    if case.get("is_input"):
        name = unique("vector")
        cluster.cli("data", "add", name, ".") if way == "cli" else api.data.add(name, ".")
        arrived = api.data.download(name, to=tmp_path / "arrived")
    else:
        if way == "cli":
            flags = [f"--input={name}={path}" for name, path in inputs.items()]
            flags += [f"--secret-file={path}" for path in secret_files]
            job = api.job(cluster.submit("--hold", *flags, "--", "true"))
        else:
            job = api.submit("true", hold=True, input=inputs, secret_file=secret_files)
        arrived = job.download(to=tmp_path / "arrived", code=True)
    assert sorted(read_tree(arrived)) == sorted(case["sent"])


@both_clients
@pytest.mark.parametrize("case", DRAFTS["commands"], ids=lambda case: case["line"])
def test_a_line_becomes_the_words_of_its_vector(api, cluster, folder, case, way):
    if way == "cli":
        write_tree(folder, {"job.yaml": json.dumps({"command": case["line"], "hold": True})})
        job = api.job(cluster.submit("job.yaml"))
    else:
        job = api.submit(case["line"], hold=True)
    assert job.message.spec.command == case["command"]


@both_clients
@pytest.mark.parametrize("case", DRAFTS["options"], ids=lambda case: case["value"])
def test_an_option_is_read_or_refused_as_its_vector_says(api, cluster, case, way):
    option, value = case["option"], case["value"]
    line = ["submit", "--hold", f"--{option}", value, "--", "true"]
    keywords = {option.replace("-", "_"): dict([value.split("=", 1)]) if option == "env" else value}

    if "refused" not in case:
        if way == "cli":
            job = api.job(int(cluster.cli(*line).out))
        else:
            job = api.submit("true", hold=True, **keywords)
        spec = MessageToDict(job.message.spec, preserving_proto_field_name=True)
        assert {name: spec[name] for name in case["spec"]} == case["spec"]
    elif way == "cli":
        assert case["refused"] in cluster.cli(*line, status=2).err
    else:
        with pytest.raises(muster.InvalidRequestError, match=case["refused"]):
            api.submit("true", hold=True, **keywords)


def random_rules(rng, count):
    def rule():
        body = "/".join(rng.choices(GLOBS, k=rng.choice([1, 1, 1, 2, 2, 3])))
        return rng.choice(["", "", "", "!", "/", "!/"]) + body + rng.choice(["", "", "/", "  "])

    return "".join(f"{rule()}\n" for _ in range(count))


def fill(rng, folder, depth=0):
    """Adds files, rules, and links that stay within the folder. Returns their paths."""
    folder.mkdir(exist_ok=True)
    made = []
    if rng.random() < 0.6 and not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(random_rules(rng, 3))
        made.append(folder / ".gitignore")
    for path in (folder / name for name in rng.sample(NAMES, 5)):
        if path.is_symlink() or path.is_file():
            continue
        if path.exists() or (depth < 2 and rng.random() < 0.4):
            made += fill(rng, path, depth + 1)
            continue
        path.symlink_to(rng.choice(NAMES)) if rng.random() < 0.15 else path.touch()
        made.append(path)
    return made


def make_repository(rng, folder, depth=0):
    """Half of its files are tracked, whatever the rules say. It may have a submodule."""
    made = fill(rng, folder)
    git(folder, "init")
    git(folder, "add", "--force", *rng.sample(made, (len(made) + 1) // 2))
    if depth < 2 and rng.random() < 0.6:
        origin = folder.with_name(f"{folder.name}-module")
        make_repository(rng, origin, depth + 1)
        git(folder, "submodule", "add", "--force", origin, rng.choice(["lib", "vendor/a.log"]))
    git(folder, "commit", "--message", "first")
    write_tree(folder, {".git/info/exclude": random_rules(rng, 1)})


def files_that_git_sees(folder):
    seen = set()
    for name in git(folder, "ls-files", "-z", "-co", "--exclude-standard").split("\0")[:-1]:
        path = folder / name
        if path.is_dir() and not path.is_symlink():
            seen |= {f"{name.rstrip('/')}/{each}" for each in files_that_git_sees(path)}
        elif os.path.lexists(path):
            seen.add(name)
    return seen


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_REPOSITORIES", "24"))))
def test_a_random_repositorys_snapshot_is_gits_own_list(
    api, cluster, tmp_path, global_excludes, seed
):
    rng = random.Random(seed)
    make_repository(rng, top := tmp_path / "repository")
    if seed % 3 == 0:
        git(top, "worktree", "add", top := tmp_path / "worktree")
    git(top, "submodule", "update", "--init", "--recursive")
    global_excludes.write_text(random_rules(rng, 1))
    for marker in sorted(top.rglob(".git")):
        fill(rng, marker.parent)
    if rng.random() < 0.3:
        make_repository(rng, top / "unregistered", depth=2)
    if files := [name for name in sorted(files_that_git_sees(top)) if name != ".gitmodules"]:
        (top / rng.choice(files)).unlink()

    job = api.submit("true", folder=top, hold=True)
    from_cli = api.job(cluster.submit("--hold", "--", "true", cwd=top))
    for way, each in {"python": job, "cli": from_cli}.items():
        arrived = each.download(to=tmp_path / way, code=True)
        paths = itertools.chain.from_iterable(
            (place / name for name in names) for place, _, names in arrived.walk()
        )
        assert {str(path.relative_to(arrived)) for path in paths} == files_that_git_sees(top), way
    assert job.message.spec == from_cli.message.spec
