"""Makes the relocatable archive of a finished build, and prints its path.

`./dev archive` calls it, with cc, cmake, patchelf and xz on PATH. The archive's one folder holds:

    bin, libexec, share    what `cmake --install` leaves, without the trainer; and
                           py-spy and OpenSSH's sftp-server
    lib                    every library that those or the trainer load, but for glibc and LibTorch
    lib/muster/trainer     the prefix against which muster-build-trainer compiles
    share/muster/source    the trainer's sources
    share/licenses         the licences of other people's code
"""

import argparse
import json
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MAX_BYTES = 30_000_000

GLIBC = re.compile(r"(lib(c|m|mvec|dl|rt|pthread|resolv|util)|ld-linux-x86-64)\.so\.\d+")
# The trainer takes these from its own machine, as that machine's PyTorch does.
COMPILER_RUNTIME = {"libstdc++.so.6", "libgcc_s.so.1"}
# Nothing is loaded from these packages, but their code is compiled in.
HEADER_ONLY = ("cpp-httplib", "nlohmann_json")
# Other people's programs, by their packages.
BORROWED = {"py-spy": "bin/py-spy", "openssh": "libexec/sftp-server"}

# The libraries look for trusted authorities at these paths below the toolchain. OpenSSL tries both
# of its places, so one serves each family of systems.
SYSTEM_AUTHORITIES = {
    b"/ssl/certs": b"/etc/ssl/certs",  # Debian and Ubuntu
    b"/ssl/cert.pem": b"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # RHEL and its like
    b"/ssl/cacert.pem": b"/etc/ssl/certs/ca-certificates.crt",  # curl's
}
# For all else that they seek there: plugins and settings, which the system's own would not suit.
# Only root could make this folder.
NOWHERE = b"/nonexistent"


class ArchiveError(Exception):
    """Its text says what is wrong, and what to do."""


def run(*words: str | Path) -> str:
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    files: frozenset[str]


class Toolchain:
    """The conda environment that a build was made with."""

    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        records = (json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json"))
        self.packages = {
            one["name"]: Package(
                one["name"], one["version"], one.get("license", ""), frozenset(one["files"])
            )
            for one in records
        }
        if not self.packages:
            raise ArchiveError(f"{prefix} is not a toolchain of ./dev; run ./dev archive")

    def owner(self, library: str) -> Package:
        return next(one for one in self.packages.values() if f"lib/{library}" in one.files)

    def loaded_by(self, binaries: Iterable[Path]) -> set[str]:
        """The names of the libraries that they load, directly or not, apart from glibc."""
        found: set[str] = set()
        waiting = list(binaries)
        while waiting:
            binary = waiting.pop()
            for name in run("patchelf", "--print-needed", binary).split():
                if name in found or GLIBC.fullmatch(name):
                    continue
                if not (self.prefix / "lib" / name).exists():
                    raise ArchiveError(
                        f"{binary.name} loads {name}, which the toolchain lacks; "
                        "add its package to the environment files"
                    )
                found.add(name)
                waiting.append(self.prefix / "lib" / name)
        return found

    def licence_files(self, package: Package) -> list[Path]:
        """tools/toolchain.sh keeps them, since an installer does not."""
        kept = self.prefix / ".licenses" / package.name
        files = [path for path in kept.rglob("*") if path.is_file()]
        files += [self.prefix / one for one in package.files if one.startswith("share/licenses/")]
        if "GCC-exception" in package.licence:  # These packages hold the exception alone.
            files.append(self.prefix / "share/man/man7/gpl.7")
        if not files and package.licence != "blessing":  # SQLite is in the public domain.
            raise ArchiveError(
                f"the licence of {package.name} is not in {kept}; "
                f"delete {self.prefix}, so that ./dev installs it again"
            )
        return files


def without_prefix(library: bytes, prefix: bytes) -> bytes:
    """Rewrites the C strings into which the installer put `prefix`, and moves nothing else.

    The installer left each of them padded with zeros, which gives a longer path its room.
    """

    def rewrite(match: re.Match[bytes]) -> bytes:
        text = SYSTEM_AUTHORITIES.get(match[1]) or NOWHERE + match[1].replace(prefix, NOWHERE)
        if len(text) >= len(match[0]):
            raise ArchiveError(f"a library has no room for {text!r}; shorten MUSTER_CACHE's path")
        return text.ljust(len(match[0]), b"\0")

    return re.sub(re.escape(prefix) + rb"([^\0]*)\0+", rewrite, library)


def without_source_folders(program: bytes, folders: Iterable[bytes]) -> bytes:
    """Makes the names from __FILE__ relative. Their lengths stay, since those are compiled in."""
    for folder in folders:
        source_file = re.escape(folder) + rb"(?=/[\w/.+-]+\.(?:cc|h|hpp|inc)\0)"
        program = re.sub(source_file, b".".ljust(len(folder), b"/"), program)
    return program


def write_empty_icu_data(library: Path) -> None:
    """Makes `library`, such as libicudata.so.78, with an empty table of contents.

    SQLite, libxml2 and libpsl load ICU. Muster reaches only its case mapping, which is compiled
    in, and the tables of locales and encodings would be a third of the archive.
    """
    header = struct.pack("<HBBH4xBx4sB15x", 32, 0xDA, 0x27, 20, 2, b"CmnD", 1)  # See udata.h.
    symbol = f"icudt{library.suffix[1:]}_dat"
    source = f"_Alignas(16) const unsigned char {symbol}[48] = {{{','.join(map(str, header))}}};"
    command = ["cc", "-shared", "-nostdlib", f"-Wl,-soname,{library.name}", "-xc", "-"]
    subprocess.run([*command, "-o", library], input=source, text=True, check=True)


class Archive:
    """The folder that is to be packed, as it is filled."""

    def __init__(self, build: Path, scratch: Path) -> None:
        cache = build / "CMakeCache.txt"
        if not cache.exists():
            raise ArchiveError(f"{build} is not a build folder; ./dev archive makes one")
        self.build = build
        self.settings = dict(re.findall(r"(?m)^(\w+):\w+=(.*)$", cache.read_text()))
        self.toolchain = Toolchain(Path(self.settings.get("CMAKE_PREFIX_PATH", "")))
        self.folder = scratch / f"muster-{self.settings['CMAKE_PROJECT_VERSION']}-linux-x86_64"
        self.libraries: set[str] = set()

    def add_programs(self) -> None:
        run(ROOT / "tools/stage.sh", self.build, self.folder)
        for name in BORROWED.values():
            copy(self.toolchain.prefix / name, self.folder / name)
        programs = [*(self.folder / "bin").iterdir(), *self.folder.glob("lib/*.so")]
        programs.append(self.folder / BORROWED["openssh"])
        self.libraries |= self.toolchain.loaded_by(programs)
        folders = [bytes(self.toolchain.prefix), self.settings["CMAKE_HOME_DIRECTORY"].encode()]
        for program in programs:
            self._strip_and_point(program, "$ORIGIN/../lib")
            program.write_bytes(without_source_folders(program.read_bytes(), folders))
            self._refuse_mention(folders[1] + b"/", [program])
        # Its default PATH ends with the toolchain's.
        sftp = programs[-1]
        sftp.write_bytes(without_prefix(sftp.read_bytes(), bytes(self.toolchain.prefix)))

    def add_trainer_kit(self) -> None:
        sources = self.folder / "share/muster/source/trainer"
        shutil.copytree(ROOT / "trainer", sources, ignore=shutil.ignore_patterns("__pycache__"))
        scanner = "common/base/csv_scanner.h"
        copy(ROOT / scanner, sources.parent / scanner)
        copy(ROOT / "packaging/muster-build-trainer", self.folder / "bin/muster-build-trainer")

        # What trainer/cmake/libraries.cmake found.
        linked = [Path(v) for k, v in self.settings.items() if k.startswith("MUSTER_LIBRARY_")]
        if not linked or not all(library.exists() for library in linked):
            raise ArchiveError(f"{self.build} has no trainer that reads photos; run ./dev archive")
        sonames = {one.name: run("patchelf", "--print-soname", one).strip() for one in linked}
        loaded = self.toolchain.loaded_by(linked) | set(sonames.values())
        self.libraries |= loaded

        # A folder of links, so that the trainer's RPATH reaches these and none of the others.
        kit = self.folder / "lib/muster/trainer"
        (kit / "lib").mkdir(parents=True)
        for link, name in (sonames | {name: name for name in loaded - COMPILER_RUNTIME}).items():
            (kit / "lib" / link).symlink_to(f"../../../{name}")
        packages = {self.toolchain.owner(name) for name in sonames.values()}
        for package in packages | {self.toolchain.packages["nlohmann_json"]}:
            for file in package.files:
                if file.startswith(("include/", "share/cmake/")):
                    copy(self.toolchain.prefix / file, kit / file)

    def add_libraries(self) -> None:
        for name in self.libraries:
            library = self.folder / "lib" / name
            if name.startswith("libicudata."):
                write_empty_icu_data(library)
            else:
                copy(self.toolchain.prefix / "lib" / name, library)
            self._strip_and_point(library, "$ORIGIN")
            library.write_bytes(without_prefix(library.read_bytes(), bytes(self.toolchain.prefix)))

    def add_licences(self) -> None:
        folder = self.folder / "share/licenses"
        rows = []
        packages = {self.toolchain.owner(name) for name in self.libraries}
        for package in packages | {
            self.toolchain.packages[name] for name in (*HEADER_ONLY, *BORROWED)
        }:
            rows.append(f"{package.name} {package.version}: {package.licence}\n")
            for file in self.toolchain.licence_files(package):
                copy(file, folder / package.name / file.name)
        lock = json.loads((ROOT / "web/package-lock.json").read_text())
        for place, module in lock["packages"].items():
            if not place or module.get("dev"):
                continue
            name = place.rpartition("node_modules/")[2]
            rows.append(f"web/{name} {module['version']}: {module['license']}\n")
            files = list((ROOT / "web" / place).glob("LICEN[CS]E*"))
            if not files and "Apache-2.0" in module["license"]:  # Its text is the same for all.
                files = list((folder / "libabseil").iterdir())
            if not files:
                raise ArchiveError(f"web/{place} has no licence file; run ./dev archive")
            for file in files:
                copy(file, folder / "web" / name / file.name)
        (folder / "README").write_text(
            "Muster's archive holds the following software, under these licences. The libraries\n"
            "are conda-forge's builds, whose recipes name their sources. They have been stripped,\n"
            "and their search paths changed. ICU's data is left out. The web page holds those\n"
            "that begin with web/.\n\n" + "".join(sorted(rows))
        )

    def pack(self, destination: Path) -> Path:
        files = [path for path in self.folder.rglob("*") if path.is_file()]
        self._refuse_mention(bytes(self.toolchain.prefix), files)
        tar = self.folder.parent / f"{self.folder.name}.tar"
        # Root's tar restores both, and jobs of every account must read the files.
        ownership = ["--owner=0", "--group=0", "--numeric-owner", "--mode=u=rwX,go=rX"]
        run("tar", "-cf", tar, "--sort=name", *ownership, "-C", tar.parent, self.folder.name)
        run("xz", "--threads=0", "--block-size=48MiB", "--x86", "--lzma2=preset=6,dict=16MiB", tar)
        packed = tar.with_suffix(".tar.xz")
        if (size := packed.stat().st_size) > MAX_BYTES:
            largest = sorted(self.folder.glob("lib/*.so*"), key=lambda one: -one.stat().st_size)
            raise ArchiveError(
                f"the archive has {size:,} bytes, and the limit is {MAX_BYTES:,}; link fewer "
                f"libraries (the largest are {', '.join(one.name for one in largest[:5])})"
            )
        # By a rename, since someone may be reading the last one.
        partial = destination / f".{packed.name}.partial"
        copy(packed, partial)
        archive = partial.replace(destination / packed.name)
        for other in set(destination.glob("muster-*-linux-x86_64.tar.xz")) - {archive}:
            other.unlink()
        return archive

    def _strip_and_point(self, binary: Path, rpath: str) -> None:
        binary.chmod(0o755)
        run(self.settings["CMAKE_STRIP"], "--strip-unneeded", binary)
        # Unlike a RUNPATH, an RPATH comes before the user's LD_LIBRARY_PATH.
        run("patchelf", "--force-rpath", "--set-rpath", rpath, binary)

    def _refuse_mention(self, path: bytes, files: Iterable[Path]) -> None:
        for file in files:
            if path in file.read_bytes():
                raise ArchiveError(
                    f"{file.relative_to(self.folder)} names {path.decode()}, a folder of this "
                    "machine; make it find that at run time"
                )


def main() -> None:
    parser = argparse.ArgumentParser(description="Makes the relocatable archive of a build.")
    parser.add_argument("build", type=Path, help="a build folder of ./dev")
    parser.add_argument("--to", type=Path, default=ROOT / "dist", help="default: dist")
    arguments = parser.parse_args()
    os.umask(0o022)
    try:
        with tempfile.TemporaryDirectory(prefix="muster-archive.") as scratch:
            archive = Archive(arguments.build, Path(scratch))
            archive.add_programs()
            archive.add_trainer_kit()
            archive.add_libraries()
            archive.add_licences()
            print(archive.pack(arguments.to))
    except (ArchiveError, subprocess.CalledProcessError) as error:
        sys.exit(f"archive: {error}")


if __name__ == "__main__":
    main()
