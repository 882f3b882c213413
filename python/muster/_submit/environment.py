"""What a job takes and records of the submitter's surroundings."""

import contextlib
import json
import os
import re
import sys
from pathlib import Path
from urllib.parse import unquote

from muster._display.console import in_notebook
from muster._files.local_file import real_path
from muster.v1.job_pb2 import JobSpec

_LINUX = sys.platform == "linux"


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


def brings_environment(spec: JobSpec) -> bool:
    """Whether the nodes make the job's software, so that it needs none of the submitter's."""
    return bool(spec.image or spec.conda_text or spec.uv or spec.pixi)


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


def editable_projects(spec: JobSpec) -> list[str]:
    """The folders of the projects that the job's Python would import from where they lie."""
    if not _LINUX or brings_environment(spec):
        return []
    environment = Path(spec.python_environment or Path.home() / ".local")
    if "/bin/" in spec.command[0]:
        environment = Path(spec.command[0]).parent.parent
    sources = (
        _editable_source(record)
        for record in environment.glob("lib/python*/site-packages/*")
        # The node gives every job Muster's own package.
        if record.suffix in (".dist-info", ".egg-link") and not record.name.startswith("muster-")
    )
    return sorted({real_path(each) for each in sources if each[:1] == "/" and os.path.isdir(each)})  # noqa: PTH112


def _editable_source(record: Path) -> str:
    """As PEP 610 records it, or as setuptools did before. Otherwise it is empty."""
    try:
        if record.suffix == ".egg-link":
            return os.fsdecode(record.read_bytes().partition(b"\n")[0])
        match json.loads((record / "direct_url.json").read_bytes()):
            case {"url": str(url), "dir_info": {"editable": True}}:
                return unquote(url.removeprefix("file://"), errors="surrogateescape")
    except (OSError, ValueError, RecursionError):
        pass
    return ""


def set_umask(spec: JobSpec) -> None:
    """On a shared file system, the job's files should be as private as the user's own."""
    # os.umask() would change it for a moment, for every thread.
    with contextlib.suppress(OSError):
        if found := re.search(rb"^Umask:\s*([0-7]+)", Path("/proc/self/status").read_bytes(), re.M):
            spec.umask = int(found[1], 8)
