"""Tests Muster's archive under real systemd and cgroup v2, in virtual machines.

Other arguments go to pytest, as in `-k memory`.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from images import SUITES, image_of

HERE = Path(__file__).resolve().parent
DIST = HERE.parents[1] / "dist"
DEFAULT_SUITES = ["bookworm", "trixie"]
DEBIAN_PACKAGES = {
    "qemu-system-x86_64": "qemu-system-x86",
    "qemu-img": "qemu-utils",
    "mmdebstrap": "mmdebstrap",
    "mke2fs": "e2fsprogs",
}


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text).absolute()


def main() -> None:
    parser = argparse.ArgumentParser("./dev vm", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--suite",
        action="append",
        choices=SUITES,
        help=f"the Debian release; may be repeated (default: {' and '.join(DEFAULT_SUITES)})",
    )
    parser.add_argument(
        "--archive", type=existing_file, metavar="FILE", help="default: the newest in dist"
    )
    parser.add_argument(
        "--upgrade-from", type=existing_file, metavar="ARCHIVE", help="test an upgrade from it too"
    )
    options, for_pytest = parser.parse_known_args()

    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if missing := [package for tool, package in DEBIAN_PACKAGES.items() if not shutil.which(tool)]:
        parser.error(f"some tools are missing; on Debian: apt-get install {' '.join(missing)}")
    built = sorted(DIST.glob("muster-*.tar.xz"), key=lambda path: path.stat().st_mtime)
    if not (options.archive or built):
        parser.error(f"{DIST} has no archive; run ./dev archive, or give --archive")

    arguments = [f"--archive={options.archive or built[-1]}"]
    if options.upgrade_from:
        arguments.append(f"--upgrade-from={options.upgrade_from}")
    for suite in dict.fromkeys(options.suite or DEFAULT_SUITES):
        # Here, since pytest would hide how it goes.
        image_of(suite)
        arguments.append(f"--suite={suite}")
    os.chdir(HERE)
    pytest = [sys.executable, "-m", "pytest", "--verbose"]
    os.execv(sys.executable, [*pytest, *arguments, *for_pytest])


if __name__ == "__main__":
    main()
