"""A job runs what was submitted, wherever its Python and its links would have looked at home."""

import json
import os
import sys
import venv

import pytest

from harness import assert_mentions, shell, write_tree

IMPORT = ("--", "python", "-c", "import birds; print(birds.SONG)")
# As setuptools maps a package for `pip install -e`.
FINDER = """
import sys
from importlib.util import spec_from_file_location
MAPPING = {{"birds": {package!r}}}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in MAPPING:
            return spec_from_file_location(name, MAPPING[name] + "/__init__.py")
def install():
    sys.meta_path.append(Finder)
"""


def install_editable(tmp_path, project, kind):
    """Returns the variables of an active environment that has the project's `birds`."""
    venv.create(prefix := tmp_path / "venv", symlinks=True)
    origin = {"url": project.as_uri(), "dir_info": {"editable": True}}
    files = {"birds-1.dist-info/direct_url.json": json.dumps(origin)}
    if kind == "path":
        files["_birds.pth"] = f"{project}/src\n"
    elif kind == "links":
        write_tree(project, {".gitignore": "build/"})
        (links := project / "build/__editable__.birds-1/birds").mkdir(parents=True)
        (links / "__init__.py").symlink_to(project / "src/birds/__init__.py")
        files["__editable__.birds.pth"] = f"{links.parent}\n"
    else:
        files["__editable___birds_finder.py"] = FINDER.format(package=f"{project}/src/birds")
        files["__editable__.birds.pth"] = (
            "import __editable___birds_finder; __editable___birds_finder.install()\n"
        )
    write_tree(prefix / f"lib/python3.{sys.version_info.minor}/site-packages", files)
    return {"VIRTUAL_ENV": str(prefix), "PATH": f"{prefix}/bin:{os.environ['PATH']}"}


@pytest.mark.parametrize("kind", ["path", "finder", "links"])
@pytest.mark.parametrize("place", ["work", "library"])
def test_editable_install_is_imported_as_it_was_submitted(cluster, tmp_path, place, kind):
    project = write_tree(tmp_path / place, {"src/birds/__init__.py": "SONG = 'submitted'"})
    active = install_editable(tmp_path, project, kind)

    job = cluster.submit("--hold", *IMPORT, env=active)
    write_tree(project, {"src/birds/__init__.py": "SONG = 'edited later'"})
    cluster.cli("release", job)
    cluster.wait(job)

    assert cluster.logs(job) == b"submitted\n"
    assert cluster.cli("rerun", job, "-f").out == "submitted\n"
    assert cluster.cli("rerun", job, "-f", "--fresh-code", env=active).out == "edited later\n"


def test_projects_folder_in_pythonpath_means_the_snapshots(cluster, folder):
    write_tree(folder, {"src/birds.py": "SONG = 'submitted'"})
    job = cluster.submit("--hold", "--env", f"PYTHONPATH={folder}/src", *IMPORT)
    write_tree(folder, {"src/birds.py": "SONG = 'edited later'"})

    cluster.cli("release", job)
    cluster.wait(job)

    assert cluster.logs(job) == b"submitted\n"


def test_links_give_what_they_led_to_at_submission(cluster, folder, tmp_path):
    outside = write_tree(tmp_path / "outside", {"base.yaml": "a", "lib/x.py": "b", "id_rsa": "key"})
    write_tree(folder, {"own.txt": "c"})
    links = {
        "config.yaml": "../outside/base.yaml",
        "lib": outside / "lib",
        "absolute": folder / "own.txt",
        "key": outside / "id_rsa",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)

    submitted = cluster.cli("submit", "--hold", *shell("cat config.yaml lib/x.py absolute key"))
    outside.rename(tmp_path / "moved")
    (folder / "own.txt").write_text("edited")
    cluster.cli("release", job := int(submitted.out))
    cluster.wait(job, status=1)

    assert cluster.logs(job).startswith(b"abccat: key")
    assert_mentions(submitted.err, "config.yaml, lib", "without what they lead to: key")


def test_files_keep_their_times(cluster, folder):
    write_tree(folder, {"source": "same", "built": "same"})
    for times in ({"source": 1000, "built": 2000}, {"source": 3000, "built": 2000}):
        for name, time in times.items():
            os.utime(folder / name, (time, time))

        ran = cluster.cli("run", "--", "stat", "-c", "%Y", *times)

        assert [int(line) for line in ran.out.split()] == list(times.values())


def test_git_that_fails_refuses_the_job_with_its_reason(cluster, folder):
    cluster.spawn("git", "init", "--quiet").finish()
    write_tree(folder, {".git/index": "damaged"})

    assert_mentions(cluster.cli("submit", "--", "true", status=2).err, "git cannot tell", "index")


def test_azure_job_leaves_out_what_amlignore_names(cluster, folder):
    job = "code: src\ncommand: ls\ncompute: azureml:big\nenvironment: azureml:env:1\n"
    code = {"src/.amlignore": "*.csv\n", "src/patients.csv": "", "src/train.py": ""}
    write_tree(folder, {"job.yml": job, **code})

    assert cluster.cli("run", "job.yml").out.split() == ["outputs", "train.py"]
