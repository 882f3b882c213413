"""packaging/muster-build-trainer, with a tiny trainer, a tiny libcurl and a stand-in for torch."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# It finds and installs things as trainer/CMakeLists.txt does.
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(Tiny LANGUAGES CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
find_library(CURL curl REQUIRED)
add_executable(muster-train main.cc)
target_link_libraries(muster-train ${CURL})
install(TARGETS muster-train COMPONENT trainer)
install(FILES trainer-kind DESTINATION share/muster COMPONENT trainer)
"""
MAIN = 'extern "C" int puts(const char*); int Tiny(); int main() { puts("%s"); return Tiny(); }'


def make_library(path, *needed):
    flags = ["-shared", "-fPIC", f"-Wl,-soname,{path.name},--no-as-needed", "-o", path, *needed]
    subprocess.run(["c++", *flags, "-xc++", "-"], input=b"int Tiny() { return 0; }", check=True)


class Unpacked:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "muster"
        self.sources = self.home / "share/muster/source/trainer"
        self.libraries = self.home / "lib/muster/trainer/lib"
        for each in (self.home / "bin", self.sources, self.libraries, folder / "torch"):
            each.mkdir(parents=True)
        shutil.copy(ROOT / "packaging/muster-build-trainer", self.home / "bin")
        (self.sources / "CMakeLists.txt").write_text(PROJECT)
        (self.sources / "trainer-kind").write_text("cpu\n")
        (self.sources / "main.cc").write_text(MAIN % "first")
        make_library(self.libraries / "libtiny.so")
        (self.libraries / "libcurl.so").symlink_to("libtiny.so")
        self.set_torch("2.11.0+cpu")

    def set_torch(self, version):
        text = f"__version__ = {version!r}\nclass version: cuda = None\n"
        (self.folder / "torch/__init__.py").write_text(text)

    def build(self, *arguments, **variables):
        return subprocess.run(
            [self.home / "bin/muster-build-trainer", "--python", sys.executable, *arguments],
            env={"PATH": os.environ["PATH"], "PYTHONPATH": str(self.folder), **variables},
            cwd=self.folder,
            umask=0o077,
            capture_output=True,
            text=True,
            check=False,
        )


@pytest.fixture
def unpacked(tmp_path):
    return Unpacked(tmp_path)


def says(program):
    return subprocess.check_output([program], env={}, text=True).strip()


def test_the_trainer_is_open_to_all_and_survives_a_move(unpacked):
    result = unpacked.build()

    assert result.returncode == 0, result.stderr
    assert "muster service restart" in result.stderr
    moved = unpacked.home.rename(unpacked.folder / "moved")
    trainer, kind = moved / "bin/muster-train", moved / "share/muster/trainer-kind"
    assert says(trainer) == "first"
    assert [file.stat().st_mode & 0o777 for file in (trainer, kind)] == [0o755, 0o644]
    dynamic = subprocess.check_output(["readelf", "--dynamic", trainer], text=True)
    assert dynamic.count("lib/muster/trainer") == 1, "it records where it was built"
    assert dynamic.count("$ORIGIN") == 1, "it takes the libstdc++ of the archive"


def test_a_rebuild_takes_sources_that_look_older_and_spares_the_running_file(unpacked):
    trainer = unpacked.home / "bin/muster-train"
    assert unpacked.build("--build", "kept").returncode == 0
    running = unpacked.folder / "muster/bin/running"
    running.hardlink_to(trainer)
    (unpacked.sources / "main.cc").write_text(MAIN % "second")
    os.utime(unpacked.sources / "main.cc", (1, 1))

    assert unpacked.build("--build", "kept").returncode == 0

    programs = (running, trainer, unpacked.folder / "kept/bin/muster-train")
    assert [says(program) for program in programs] == ["first", "second", "second"]


def test_the_archive_lends_its_libstdcxx_where_the_system_has_none_for_curl(unpacked):
    newer = unpacked.home / "lib/libstdc++.so.99"
    make_library(newer)
    make_library(unpacked.libraries / "libtiny.so", newer)

    result = unpacked.build()

    assert result.returncode == 0, result.stderr
    assert says(unpacked.home / "bin/muster-train") == "first"


def test_a_trainer_that_does_not_start_is_not_installed(unpacked):
    (unpacked.sources / "main.cc").write_text("int main() { return 127; }")
    result = unpacked.build()
    assert result.returncode == 1
    assert "does not start" in result.stderr
    assert [file.name for file in (unpacked.home / "bin").iterdir()] == ["muster-build-trainer"]


@pytest.mark.parametrize(
    ("torch", "arguments", "variables", "words"),
    [
        ("2.9.1", [], {}, "has PyTorch 2.9.1, and the trainer needs 2.10 or later; upgrade"),
        ("2.10.0", ["--require-cuda"], {}, "has no CUDA; install a CUDA build"),
        ("2.10.0", ["--python=absent"], {}, "absent was not found; name a Python"),
        ("2.10.0", ["--python", "false"], {}, "cannot import torch; install PyTorch"),
        ("2.10.0", [], {"CXX": "absent"}, "the compiler absent was not found; install"),
        ("2.10.0", ["--build", "."], {}, "is in use for something else; name a new folder"),
        ("2.10.0", ["--build"], {}, "--build needs a value"),
        ("2.10.0", ["--cuda"], {}, "unknown option --cuda"),
    ],
)
def test_a_refusal_names_its_cause_and_remedy(unpacked, torch, arguments, variables, words):
    unpacked.set_torch(torch)
    result = unpacked.build(*arguments, **variables)
    assert result.returncode != 0
    assert words in result.stderr
