"""What a job takes and records of the submitter's surroundings."""

import os
import subprocess
import sys
from pathlib import Path

from muster._display.console import in_notebook
from muster.v1.job_pb2 import JobSpec, Provenance

_LINUX = sys.platform == "linux"
_GIT_TIMEOUT_S = 10


def set_python(spec: JobSpec) -> None:
    """Decides what `python` means in the job."""
    if not _LINUX:
        return  # The nodes are Linux, and have none of this machine's folders.
    search_path = os.environ.get("PATH", "")
    # A virtual environment is activated on top of a conda one, not below it.
    environment = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX", "")
    if in_notebook():
        # A kernel has its server's variables, which may be those of another environment.
        search_path = os.pathsep.join(filter(None, [str(Path(sys.executable).parent), search_path]))
        is_environment = sys.prefix != sys.base_prefix or Path(sys.prefix, "conda-meta").is_dir()
        environment = sys.prefix if is_environment else ""
    spec.search_path = search_path
    spec.python_environment = environment


def list_packages(environment: str) -> list[str]:
    """Sorted `name==version` lines. They come from file names, so no Python has to start."""
    if not environment:
        return []
    pip = Path(environment).glob("lib/python*/site-packages/*.dist-info")
    conda = Path(environment).glob("conda-meta/*.json")
    found = [path.stem.rsplit("-", 1) for path in sorted(pip)]
    found += [path.stem.rsplit("-", 2)[:-1] for path in sorted(conda)]  # Later ones win.
    versions = {each[0].lower().replace("_", "-"): each[1] for each in found if len(each) == 2}
    return sorted(f"{name}=={version}" for name, version in versions.items())


def git_state(folder: Path) -> Provenance:
    """It is empty outside a repository, and without git."""
    # Without the lock, git cannot get in the way of the user's own commands.
    status = "git --no-optional-locks status --porcelain=v2 --branch --untracked-files=no"
    try:
        output = subprocess.run(
            status.split(),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_TIMEOUT_S,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return Provenance()
    state = Provenance()
    for line in output.decode(errors="replace").splitlines():
        match line.split(" "):
            case ["#", "branch.oid", commit] if commit != "(initial)":
                state.git_commit = commit
            case ["#", "branch.head", branch] if branch != "(detached)":
                state.git_branch = branch
            case [kind, *_] if kind != "#":
                state.git_dirty = True
    return state
