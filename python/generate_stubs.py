"""Generates muster.v1 from the public protos: `./dev stubs`. Give a folder to write elsewhere.

The stubs are committed, so that installing the package takes no protoc.
"""

import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROTOS = HERE.parent / "proto"


def generate(root: Path) -> None:
    # The agent protocol stays out: it is not for users.
    protos = sorted(str(path.relative_to(PROTOS)) for path in PROTOS.glob("muster/v1/*.proto"))
    services = [name for name in protos if name.endswith("_service.proto")]
    plugin = shutil.which("grpc_python_plugin")
    if not plugin:
        sys.exit("grpc_python_plugin is not on PATH; run this as ./dev stubs")

    def protoc(*arguments: str) -> None:
        subprocess.run(["protoc", "-I.", *arguments], cwd=PROTOS, check=True)

    protoc(f"--python_out={root}", f"--pyi_out={root}", *protos)
    protoc(
        f"--plugin=protoc-gen-grpc={plugin}",
        f"--grpc_out={root}",
        f"--mypy_grpc_out=quiet:{root}",
        *services,
    )
    for stub in root.glob("muster/v1/*_pb2*"):
        if f"muster/v1/{stub.name.partition('_pb2')[0]}.proto" not in protos:
            stub.unlink()


if __name__ == "__main__":
    generate(Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else HERE)
