"""Makes the root images that the virtual machines boot, and keeps them in Muster's cache."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

PACKAGES = "dbus linux-image-cloud-amd64 openssh-server procps python3 sudo xz-utils"
SYSTEMD_PACKAGES = "systemd systemd-sysv libpam-systemd libsystemd0"


@dataclass(frozen=True)
class Suite:
    root: str
    systemd: int


# Bullseye's own glibc is too old for Muster, so only its systemd is taken.
SUITES = {
    "bullseye": Suite("bookworm", 247),
    "bookworm": Suite("bookworm", 252),
    "trixie": Suite("trixie", 257),
}

# The kit is a disk that is made for each machine, so that its files can change without a new image.
FILES = {
    "etc/hostname": "head\n",
    "etc/hosts": "127.0.0.1 localhost\n127.0.1.1 head.example.org head\n",
    "etc/fstab": "/dev/vda / ext4 defaults 0 0\n/dev/vdb /kit ext4 ro 0 0\n",
    "etc/systemd/system/guest.service": """\
[Unit]
Description=Commands from the tests
RequiresMountsFor=/kit
After=systemd-user-sessions.service

[Service]
ExecStart=/usr/bin/python3 /kit/serve.py
Restart=always
OOMPolicy=continue
""",
}

# Those timers would take the one slow CPU in the middle of a test.
SETUP = """
mkdir /kit
cd /etc/systemd/system
ln -s ../guest.service multi-user.target.wants
for unit in apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer fstrim.timer; do
    ln -s /dev/null $unit
done
useradd --create-home --shell /bin/bash alice
useradd --create-home --shell /bin/bash bob
"""


@dataclass(frozen=True)
class Image:
    folder: Path

    @property
    def disk(self) -> Path:
        return self.folder / "root.img"

    @property
    def kernel(self) -> Path:
        return self.folder / "vmlinuz"

    @property
    def initrd(self) -> Path:
        return self.folder / "initrd.img"


def cache_folder() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("MUSTER_CACHE") or caches / "muster").absolute()


def make_disk(path: Path, size: str, content: Path | None = None) -> Path:
    """An ext4 file system with a copy of `content`. Making it needs no mount."""
    copy = ["-d", content] if content else []
    command = ["mke2fs", "-q", "-t", "ext4", *copy, path, size]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return path


def image_of(name: str) -> Image:
    """The suite's image, which is made if the cache has none from the present recipe."""
    options = _bootstrap_options(name)
    digest = hashlib.sha256(repr((options, FILES, SETUP)).encode()).hexdigest()[:12]
    image = Image(cache_folder() / f"vm-{name}-{digest}")
    if not image.folder.exists():
        if os.geteuid() != 0:
            raise SystemExit(f"Only root can make the image of {name}.")
        print(f"==> Making {image.folder}", flush=True)
        image.folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="vm-draft-", dir=image.folder.parent) as scratch:
            _make(options, Path(scratch)).folder.rename(image.folder)
    return image


def _bootstrap_options(name: str) -> list[str]:
    root = SUITES[name].root
    options = ["--mode=root", "--variant=important", f"--include={PACKAGES}"]
    if root == name:
        return [*options, f"--include={SYSTEMD_PACKAGES}", root]
    add_source = f"sed -i 'p; s/ {root} / {name} /; t; d' \"$1/etc/apt/sources.list\""
    pin = f"Package: src:systemd\\nPin: release n={name}\\nPin-Priority: 1001\\n"
    add_pin = f"printf '{pin}' > \"$1/etc/apt/preferences.d/systemd\""
    hooks = [f"--setup-hook={add_source}", f"--setup-hook={add_pin}"]
    return [*options, *hooks, f"--include={SYSTEMD_PACKAGES}", root]


def _make(options: list[str], scratch: Path) -> Image:
    root, draft = scratch / "root", Image(scratch / "image")
    # apt downloads as an account of its own.
    scratch.chmod(0o755)
    subprocess.run(["mmdebstrap", "--quiet", *options, root], check=True)
    for path, content in FILES.items():
        (root / path).write_text(content)
    plain = {"PATH": "/usr/sbin:/usr/bin"}
    subprocess.run(["chroot", root, "sh", "-ec", SETUP], check=True, env=plain)
    draft.folder.mkdir()
    shutil.copy(root / "vmlinuz", draft.kernel)
    shutil.copy(root / "initrd.img", draft.initrd)
    make_disk(draft.disk, "6G", root)
    return draft
