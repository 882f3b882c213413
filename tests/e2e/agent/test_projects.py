"""--uv and --pixi, with the real programs, on packages that are made here."""

import os
import shutil
from pathlib import Path

import pytest

from harness import assert_mentions, shell, write_tree
from packages import make_channel, make_wheel, project_files


@pytest.fixture
def tools(clients, tmp_path):
    """Variables for whoever runs uv or pixi."""
    (tmp_path / "bin").mkdir()
    for name in ("uv", "pixi"):
        (tmp_path / "bin" / name).symlink_to(clients / name)
    return {
        "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}",
        "UV_OFFLINE": "1",
        "UV_CACHE_DIR": str(tmp_path / "uv-cache"),
        "PIXI_CACHE_DIR": str(tmp_path / "pixi-cache"),
    }


@pytest.fixture
def node(start_cluster, tools):
    return start_cluster("--cpus", 8, env=tools)


@pytest.fixture
def uv_project(node, tools, folder):
    """Writes and locks a project that needs a wheel, and a library of its own folder."""
    make_wheel(folder / "wheels")
    write_tree(folder / "lib", project_files("hum", "hum"))
    more = (
        'dependencies = ["birdsong", "hum"]\n'
        '[tool.uv]\nno-index = true\nfind-links = ["wheels"]\n'
        '[tool.uv.sources]\nhum = { path = "lib" }\n'
    )
    write_tree(folder, {**project_files("old", more=more), "src/sing/extra.py": ""})
    node.spawn("uv", "lock", env=tools).finish()


def run(node, *words, **options):
    """What the job printed, and whether it built an environment."""
    ran = node.cli("run", *words, **options)
    return ran.out.split(), "does once" in ran.err


@pytest.mark.usefixtures("uv_project")
def test_uv_builds_once_and_runs_each_jobs_own_code(node, folder, tools):
    line = ("--uv", *shell("python -m birdsong; cd /; sing; hum"))
    assert run(node, *line) == (["tweet", "old", "hum"], True)

    (folder / "src/sing/__init__.py").write_text("def main(): print('new')\n")
    (folder / "src/sing/extra.py").unlink()

    assert run(node, *line) == (["tweet", "new", "hum"], False)
    assert run(node, "--uv", "--", "uv", "run", "sing", env=tools) == (["new"], False)
    assert node.show("last")["name"] == "sing"
    assert node.outputs("last") == {}
    gone = node.cli("run", "--uv", "--", "python", "-c", "import sing.extra", status=1)
    assert_mentions(gone.out, "No module named 'sing.extra'")


@pytest.mark.usefixtures("uv_project")
def test_uv_builds_again_when_the_lock_or_a_copied_library_changes(node, folder, tools):
    assert run(node, "--uv", "--", "hum") == (["hum"], True)

    write_tree(folder / "lib", project_files("buzz", "hum"))
    assert [run(node, "--uv", "--", "hum") for _ in "ab"] == [(["buzz"], True), (["buzz"], False)]

    node.spawn("uv", "remove", "--no-sync", "birdsong", env=tools).finish()
    lacking = node.cli("run", "--uv", "--", "python", "-m", "birdsong", status=1)
    assert_mentions(lacking.out, "No module named birdsong")


@pytest.mark.usefixtures("uv_project")
def test_a_node_that_lacks_the_submitters_environment_names_the_flag(node):
    failed = node.cli("run", "--", "python", "-V", env={"VIRTUAL_ENV": "/not/here"}, status=125)

    assert_mentions(failed.err, "/not/here", "--uv", "uv.lock")


@pytest.mark.usefixtures("uv_project")
def test_jupyter_is_the_projects_own_or_none(node, clients):
    env = {"PATH": f"{os.environ['PATH']}:{clients}"}
    refused = node.cli("jupyter", "--uv", env=env, status=None)
    assert_mentions(refused.out + refused.err, "has no Jupyter")


def test_pixi_builds_once_and_activates_with_each_jobs_own_folder(node, folder, tools, tmp_path):
    files = {
        "bin/chirp": '#!/bin/sh\necho "chirp $ACTIVATED"\n',
        "etc/conda/activate.d/chirp.sh": "echo noise\nexport ACTIVATED=activated\n",
    }
    make_channel(tmp_path / "channel", {("chirp", "1.0"): files})
    manifest = f"""
        [workspace]
        channels = ["{(tmp_path / "channel").as_uri()}"]
        platforms = ["linux-64"]
        [dependencies]
        chirp = "*"
        [activation]
        scripts = ["setup.sh"]
        env = {{ SONG_FILE = "$PIXI_PROJECT_ROOT/song" }}
        [tasks]
        sing = "chirp"
    """
    write_tree(folder, {"pixi.toml": manifest, "song": "old", "setup.sh": "export SET=one"})
    node.spawn("pixi", "lock", env=tools).finish()
    line = ("--pixi", *shell("chirp; echo $SET; cat $SONG_FILE"))
    assert run(node, *line) == (["chirp", "activated", "one", "old"], True)

    write_tree(folder, {"song": "new", "setup.sh": "export SET=two"})

    assert run(node, *line) == (["chirp", "activated", "two", "new"], False)
    task, built = run(node, "--pixi", "--", "pixi", "run", "--quiet", "sing", env=tools)
    assert (task[-2:], built) == (["chirp", "activated"], False)
    assert node.outputs("last") == {}


@pytest.mark.parametrize("tool", ["uv", "pixi"])
def test_what_a_project_or_the_nodes_lack_is_named(start_cluster, folder, tool):
    cluster = start_cluster(env={"PATH": str(Path(shutil.which("muster")).parent)})
    muster = ("submit", f"--{tool}", "--", "true")
    assert_mentions(cluster.cli(*muster, status=2).err, f"`{tool} lock`")

    (folder / f"{tool}.lock").write_text("")

    assert_mentions(cluster.cli(*muster, status=2).err, f"with {tool}")
    assert_mentions(cluster.cli("submit", "--in-place", *muster[1:], status=2).err, f"{tool} run")


def test_an_account_without_a_home_has_caches_that_last_and_are_its_own(team):
    alice, bob = team.add_user("alice"), team.add_user("bob", account="daemon")
    count = shell(
        'cd "${XDG_CACHE_HOME:-${TRITON_CACHE_DIR%/*}}" && echo x >> uses && wc -l < uses'
    )

    counts = [user.cli("run", *count).out for user in (alice, alice, bob)]

    assert counts == ["1\n", "2\n", "1\n" if os.geteuid() == 0 else "3\n"]
