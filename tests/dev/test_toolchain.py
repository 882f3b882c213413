"""tools/toolchain.sh, on a machine made of stand-ins."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
UTILITIES = ["basename", "cut", "flock", "mkdir", "rm", "sha256sum", "touch"]

# Notes how it was called, and makes the folder that follows --prefix.
INSTALLER = """
echo "${0##*/} $*" >>"$HOME/calls"
echo "Solving"
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"
"""


class Machine:
    """A home, a checkout, and a PATH that holds only the basic utilities."""

    def __init__(self, home):
        self.home = home
        self.bin = home / "bin"
        self.checkout = home / "checkout"
        self.bin.mkdir()
        self.checkout.mkdir()
        for name in UTILITIES:
            (self.bin / name).symlink_to(shutil.which(name))
        shutil.copytree(ROOT / "environments", self.checkout / "environments")
        self.add("uname", "echo Linux x86_64")

    def add(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def run(self, commands, **variables):
        script = f'set -euo pipefail; root=$1; source "$2"; {commands}'
        return subprocess.run(
            [shutil.which("bash"), "-c", script, "dev", self.checkout, ROOT / "tools/toolchain.sh"],
            env={"HOME": str(self.home), "PATH": str(self.bin), **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )

    def output(self, commands, **variables):
        result = self.run(commands, **variables)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def choice(self, **variables):
        return self.output('choose_toolchain; echo "$toolchain: $toolchain_reason"', **variables)

    def installer_calls(self):
        calls = self.home / "calls"
        return calls.read_text().splitlines() if calls.exists() else []


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize(
    "cards", ["550.54.15, 9.0", "525.60.13, 7.0", "580.65, 12.0", "550.54, 8.0\n550.54, 8.6"]
)
def test_a_supported_card_gets_the_cuda_set(machine, cards):
    machine.add("nvidia-smi", f"echo '{cards}'")
    assert machine.choice().startswith("cuda: ")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (None, "there is no nvidia-smi"),
        ("echo '520.61.05, 8.0'", "version 520.61.05, and CUDA 12.9 needs 525"),
        ("echo '550.54, 6.1'", "compute capability 6.1"),
        ("echo '550.54, 8.0'; echo '550.54, 5.2'", "compute capability 5.2"),
        ("echo '550.54, [N/A]'", "[N/A]"),
        ("echo 'Driver/library version mismatch' >&2; exit 18", "Driver/library version mismatch"),
        ("true", "no usable GPU"),
    ],
)
def test_any_other_machine_gets_the_cpu_set_and_the_reason(machine, script, reason):
    if script:
        machine.add("nvidia-smi", script)
    choice = machine.choice()
    assert choice.startswith("cpu: ")
    assert reason in choice


def test_the_variable_overrides_the_choice(machine):
    assert machine.choice(MUSTER_TOOLCHAIN="cuda").startswith("cuda: ")
    machine.add("nvidia-smi", "echo '550.54, 9.0'")
    assert machine.choice(MUSTER_TOOLCHAIN="cpu").startswith("cpu: ")
    result = machine.run("choose_toolchain", MUSTER_TOOLCHAIN="gpu")
    assert result.returncode == 1
    assert "'gpu'; set it to cpu or cuda" in result.stderr


def test_without_an_installer_it_says_how_to_get_one_and_then_finds_it(machine):
    result = machine.run("enter_environment cpu; echo entered")
    assert (result.returncode, result.stdout) == (1, "")
    assert "curl -fL -o ~/.local/bin/micromamba https://" in result.stderr
    assert "chmod +x ~/.local/bin/micromamba" in result.stderr

    machine.add("micromamba", INSTALLER)
    (machine.home / ".local/bin").mkdir(parents=True)
    (machine.bin / "micromamba").rename(machine.home / ".local/bin/micromamba")
    assert machine.output("enter_environment cpu; echo entered") == "entered"


@pytest.mark.parametrize(
    ("installers", "call"),
    [
        (["micromamba", "mamba", "conda"], "micromamba env create --yes"),
        (["mamba", "conda"], "mamba env create --yes"),
        (["conda"], "conda env create"),
    ],
)
def test_the_quickest_installer_present_is_called_once(machine, installers, call):
    for name in installers:
        machine.add(name, INSTALLER)
    prefix = machine.output("environment cpu")
    assert Path(prefix).parent == machine.home / ".cache/muster"
    assert machine.output("environment cpu") == prefix
    file = machine.checkout / "environments/cpu.yml"
    assert machine.installer_calls() == [f"{call} --prefix {prefix} --file {file}"]


def test_an_edited_file_gets_a_new_environment(machine):
    machine.add("micromamba", INSTALLER)
    before = machine.output("environment cuda")
    with (machine.checkout / "environments/cuda.yml").open("a") as file:
        file.write("  - zstd\n")
    assert machine.output("environment cuda") != before


def test_a_failed_installation_is_reported_and_begun_afresh(machine):
    machine.add("micromamba", INSTALLER + 'touch "$2/leftover"; exit 1')
    result = machine.run("enter_environment cpu; echo entered")
    assert (result.returncode, result.stdout) == (1, "")
    assert "micromamba could not install" in result.stderr

    machine.add("micromamba", INSTALLER)
    assert not (Path(machine.output("environment cpu")) / "leftover").exists()
    assert len(machine.installer_calls()) == 2


def test_entering_puts_the_environment_first_on_the_path(machine):
    machine.add("micromamba", INSTALLER)
    cache = machine.home / "a cache"
    path = machine.output('enter_environment cpu; echo "$PATH"', MUSTER_CACHE=str(cache))
    first, rest = path.split(":")
    assert (Path(first).parents[1], rest) == (cache, str(machine.bin))


def test_another_platform_is_told_how_to_build(machine):
    machine.add("uname", "echo Darwin arm64")
    result = machine.run("enter_environment cpu")
    assert result.returncode == 1
    assert "Darwin arm64; bazel-free-build.md" in result.stderr


def test_the_cpu_and_cuda_sets_share_their_common_part():
    def common_part(name):
        return (
            (ROOT / name).read_text().partition("# From here on, the same as")[2].splitlines()[1:]
        )

    assert common_part("environments/cpu.yml")
    assert common_part("environments/cpu.yml") == common_part("environments/cuda.yml")
