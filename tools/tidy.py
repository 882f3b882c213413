"""Runs clang-tidy on the project's C++ in parallel, skipping what it has found clean before.

A clean result is remembered under a digest of all that could change it, with the checkout's own
path left out, so that every clone on a machine shares the results.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"


@dataclass(frozen=True)
class Unit:
    """A file that the build compiles, and how. In a unity build it includes several sources."""

    source: Path
    members: tuple[Path, ...]
    compiler: str
    flags: tuple[str, ...]
    # Every file that the compiler read. Empty if it has not been compiled.
    inputs: frozenset[Path]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def from_build(path: str) -> Path:
    return (BUILD / path).resolve()


def read_inputs() -> dict[Path, set[Path]]:
    """Maps each object file to the files that it was compiled from."""
    inputs: dict[Path, set[Path]] = {}
    current: set[Path] = set()
    for line in output_of("ninja", "-C", str(BUILD), "-t", "deps").splitlines():
        if line.startswith(" "):
            current.add(from_build(line.strip()))
        elif line:
            current = inputs[from_build(line.rpartition(": #deps")[0])] = set()
    return inputs


def members_of(source: Path) -> tuple[Path, ...]:
    """Returns the project's own source files that make up a translation unit."""
    files = [source]
    if source.parent.name == "Unity":
        names = re.findall(r'^#include "(.+)"$', source.read_text(), re.MULTILINE)
        files = [
            next(
                path for folder in (source.parent, ROOT, BUILD) if (path := folder / name).exists()
            )
            for name in names
        ]
    paths = (file.resolve() for file in files)
    return tuple(p for p in paths if p.is_relative_to(ROOT) and not p.is_relative_to(BUILD))


def read_units() -> dict[Path, Unit]:
    """Maps each of the project's source files to its translation unit."""
    inputs = read_inputs()
    units = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = from_build(entry["file"])
        members = members_of(source)
        if not members:
            continue
        read = inputs.get(from_build(entry["output"]), set())
        words = iter(shlex.split(entry["command"]))
        compiler = next(words)
        flags = []
        for word in words:
            if word in {"-o", "-c"}:
                next(words)
            elif word == "-include":
                header = next(words)
                if not header.endswith("cmake_pch.hxx"):
                    flags += [word, header]
                elif read:
                    # Clang cannot load GCC's precompiled header, so it does without. GCC lists the
                    # headers within it only once, for the precompiled header itself.
                    read = read | inputs.get(from_build(header + ".gch"), set())
            else:
                flags.append(word)
        unit = Unit(source, members, compiler, tuple(flags), frozenset(read))
        units.update(dict.fromkeys(members, unit))
    return units


@functools.cache
def system_header_flags(compiler: str) -> tuple[str, ...]:
    """Points clang at the compiler's libstdc++ and sysroot instead of the machine's."""
    report = subprocess.run(
        [compiler, "-xc++", "-E", "-v", os.devnull],
        check=True,
        capture_output=True,
        text=True,
        env={**os.environ, "LC_ALL": "C"},
    ).stderr
    listing = report.partition("<...> search starts here:\n")[2].partition("End of search list")[0]
    intrinsics = Path(output_of(compiler, "-print-file-name=include").strip()).resolve()
    flags = ["-nostdlibinc"]
    for line in listing.splitlines():
        folder = Path(line.strip()).resolve()
        # Clang brings its own intrinsics, which belong between the C++ library and the C library.
        if folder not in {intrinsics, intrinsics.with_name("include-fixed")}:
            flags += ["-isystem" if "c++" in folder.parts else "-idirafter", str(folder)]
    return tuple(flags)


def tidy_command(unit: Unit) -> list[str]:
    return [
        *("clang-tidy", "--quiet", str(unit.source), "--"),
        *unit.flags,
        *system_header_flags(unit.compiler),
        # Some of the flags are GCC's alone.
        *("-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument"),
    ]


def without_root(text: str) -> str:
    return text.replace(str(ROOT), "<root>")


@functools.cache
def content_digest(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except FileNotFoundError:
        return "absent"


def result_key(unit: Unit, version: str) -> str:
    settings = {folder / ".clang-tidy" for folder in unit.source.parents}
    # The toolchain's headers need no digest: the flags name its folder, which is keyed by content.
    files = sorted(
        (str(path.relative_to(ROOT)), content_digest(path))
        for path in {unit.source, *unit.inputs, *settings}
        if path.is_relative_to(ROOT) and not path.name.startswith("cmake_pch.")
    )
    command = [without_root(word) for word in tidy_command(unit)]
    return hashlib.sha256(json.dumps([version, command, files]).encode()).hexdigest()


def cache_directory() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("MUSTER_CACHE") or caches / "muster") / "tidy"


def check(unit: Unit, marker: Path) -> str | None:
    """Returns clang-tidy's findings, or leaves the marker of a clean result and returns None."""
    result = subprocess.run(
        tidy_command(unit), check=False, cwd=BUILD, capture_output=True, text=True, errors="replace"
    )
    if result.returncode != 0:
        return result.stdout or result.stderr or f"clang-tidy ended with {result.returncode}\n"
    if unit.inputs:  # Otherwise the key knows nothing of the headers.
        marker.touch()
    return None


def check_all(units: list[Unit], jobs: int) -> bool:
    cache = cache_directory()
    cache.mkdir(parents=True, exist_ok=True)
    # Later lines name the machine's CPU.
    version = output_of("clang-tidy", "--version").partition("Host CPU")[0]
    markers = {unit: cache / result_key(unit, version) for unit in units}
    pending = [unit for unit in units if not markers[unit].exists()]
    # The slowest go first, so that no core idles at the end.
    pending.sort(key=lambda unit: len(unit.inputs), reverse=True)
    print(f"{len(pending)} to check, {len(units) - len(pending)} known to be clean", flush=True)

    failures = 0
    pool = ThreadPoolExecutor(jobs)
    try:
        checks = {pool.submit(check, unit, markers[unit]): unit for unit in pending}
        for count, done in enumerate(as_completed(checks), start=1):
            findings = done.result()
            failures += findings is not None
            first, *others = checks[done].members
            name = f"{first.relative_to(ROOT)}{f' and {len(others)} more' if others else ''}"
            print(f"[{count}/{len(pending)}] {name}\n{findings or ''}", end="", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)  # For Ctrl-C.
    if failures:
        print(f"clang-tidy has findings in {failures} of {len(units)} units", file=sys.stderr)
    return failures == 0


def default_jobs() -> int:
    """One a core, as far as memory allows: a file that includes LibTorch takes up to 2 GB."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(len(os.sched_getaffinity(0)), memory // 2_000_000_000))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="source files (default: all)")
    parser.add_argument("-j", "--jobs", type=int, default=default_jobs(), help="files at a time")
    arguments = parser.parse_args()

    if not (BUILD / "compile_commands.json").exists():
        sys.exit(f"{BUILD} has no compile_commands.json; `./dev lint` builds first")
    try:
        units = read_units()
        sources = [file.resolve() for file in arguments.files] or list(units)
        for source in sources:
            if source not in units:
                print(f"Not checked, as this build does not compile it: {source}", file=sys.stderr)
        chosen = list(dict.fromkeys(units[source] for source in sources if source in units))
        if not chosen:
            sys.exit("There is nothing to check; name .cc files that the build compiles")
        return 0 if check_all(chosen, max(1, arguments.jobs)) else 1
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        sys.exit(f"A tool is missing or failed ({error}); `./dev lint` provides the tools")


if __name__ == "__main__":
    sys.exit(main())
