"""The recipes' run requirements, against what the programs are built with."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = {
    "muster.yaml": [
        "muster",
        "muster-agent",
        "muster-scheduler",
        "muster-slurm",
        "muster-sshd",
        "muster-stacks",
        "muster-steps",
        "muster-supervisor",
        "muster-translate",
    ],
    "trainer.yaml": ["muster-train"],
}


def numbers(version):
    return [int(part) for part in version.split(".")]


def requirements(recipe):
    """Each one's name, least version and first version that is too new, if there is one."""
    text = (ROOT / "packaging" / recipe).read_text()
    return re.findall(r"- ([\w-]+) >=([\d.]+)(?:,<([\d.]+))?", text)


@pytest.fixture(scope="module")
def package_of():
    """The toolchain's package for each of its libraries."""
    records = Path(os.environ["CONDA_PREFIX"]).glob("conda-meta/*.json")
    return {
        Path(file).name: record["name"]
        for record in (json.loads(path.read_text()) for path in records)
        for file in record["files"]
        if Path(file).parent == Path("lib")
    }


@pytest.mark.parametrize("recipe", PROGRAMS)
def test_a_package_requires_every_library_that_its_programs_load(recipe, package_of):
    programs = [shutil.which(name) for name in PROGRAMS[recipe]]
    sections = subprocess.check_output(["readelf", "--dynamic", *programs], text=True)
    libraries = re.findall(r"\(NEEDED\).*\[(.+)\]", sections)
    loaded = {package_of[library] for library in libraries if library in package_of}
    assert "libstdcxx" in loaded
    assert loaded <= {name for name, _, _ in requirements(recipe)}
    assert ("libtorch" in loaded) == (recipe == "trainer.yaml")


@pytest.mark.parametrize("recipe", PROGRAMS)
@pytest.mark.parametrize("toolchain", ["environments/cpu.yml", "environments/cuda.yml"])
def test_a_requirement_starts_at_the_version_that_the_toolchain_pins(recipe, toolchain):
    pins = dict(re.findall(r"- ([\w-]+)=([\d.]*\d)", (ROOT / toolchain).read_text()))
    pins |= {"libzlib": pins["zlib"]}
    pinned = [each for each in requirements(recipe) if each[0] in pins]
    assert pinned
    for name, least, too_new in pinned:
        assert least == pins[name], name
        assert numbers(least) < numbers(too_new), name
