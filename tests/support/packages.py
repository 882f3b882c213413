"""Images, conda channels and wheels that are made on the spot."""

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path


def archive(files, mode="w"):
    """A tar file of executables, by name."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            tar.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def make_image(path, greeting="hello"):
    """Saves, as `docker save` would, an image of this machine's shell and a `greet` of its own."""
    files = {"opt/tools/greet": f"#!/bin/sh\necho {greeting} from the image\n".encode()}
    for name in ("sh", "cat", "id", "sleep"):
        program = shutil.which(name, path=os.defpath)
        libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", program], text=True))
        for place, source in [(f"/bin/{name}", program), *((each, each) for each in libraries)]:
            files[place[1:]] = Path(source).read_bytes()
    layer = archive(files)
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {
            "Env": [
                "PATH=/opt/tools:/bin",
                "KEPT=image",
                "WORDS=image",
                "PYTHONPATH=/app",
                "HF_HOME=/read-only",
            ]
        },
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": ["tiny:1"], "Layers": ["layer.tar"]}]
    texts = {"config.json": config, "manifest.json": manifest}
    parts = {name: json.dumps(value).encode() for name, value in texts.items()}
    path.write_bytes(archive({"layer.tar": layer, **parts}))
    return f"docker-archive:{path}"


def make_channel(folder, packages):
    """A conda channel of {(name, version): {path: text}}."""
    (folder / "noarch").mkdir(parents=True)
    (folder / "noarch/repodata.json").write_text('{"packages": {}}')
    (folder / "linux-64").mkdir()
    records = {}
    for (name, version), files in packages.items():
        index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": []}
        index["subdir"] = "linux-64"
        texts = {**files, "info/index.json": json.dumps(index), "info/files": "\n".join(files)}
        package = archive({path: text.encode() for path, text in texts.items()}, "w:bz2")
        file_name = f"{name}-{version}-0.tar.bz2"
        (folder / "linux-64" / file_name).write_bytes(package)
        digest = hashlib.sha256(package).hexdigest()
        records[file_name] = {**index, "size": len(package), "sha256": digest}
    (folder / "linux-64/repodata.json").write_text(json.dumps({"packages": records}))


def make_wheel(folder):
    folder.mkdir()
    info = "birdsong-1.0.dist-info"
    with zipfile.ZipFile(folder / "birdsong-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("birdsong.py", "print('tweet')\n")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: birdsong\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")


# A build backend, since none can be downloaded. An editable install is a .pth file, as usual.
BACKEND = """
import os, pathlib, zipfile
NAME = os.listdir("src")[0]
def build(folder, files):
    info = f"{NAME}-1.0.dist-info"
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\\nName: {NAME}\\nVersion: 1.0\\n"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n"
    files[f"{info}/entry_points.txt"] = f"[console_scripts]\\n{NAME} = {NAME}:main\\n"
    with zipfile.ZipFile(f"{folder}/{NAME}-1.0-py3-none-any.whl", "w") as wheel:
        for name, text in {**files, f"{info}/RECORD": ""}.items():
            wheel.writestr(name, text)
    return f"{NAME}-1.0-py3-none-any.whl"
def build_editable(folder, *_, **__):
    return build(folder, {f"{NAME}.pth": os.path.abspath("src")})
def build_wheel(folder, *_, **__):
    return build(folder, {f"{NAME}.py": pathlib.Path(f"src/{NAME}/__init__.py").read_text()})
"""


def project_files(song, name="sing", more=""):
    """A project whose program `name` prints `song`. `more` goes on with its [project] table."""
    return {
        "pyproject.toml": (
            '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
            f'[project]\nname = "{name}"\nversion = "1.0"\nrequires-python = ">=3.9"\n{more}'
        ),
        "backend.py": BACKEND,
        f"src/{name}/__init__.py": f"def main():\n    print({song!r})\n",
    }
