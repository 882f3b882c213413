"""Generates muster.v1 from the public protos: `./dev stubs`. Give a folder to write elsewhere.

The stubs are committed, so that installing the package takes no protoc.
"""

import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROTOS = HERE.parent / "proto"

KEYWORDS = """\
# Generated from the options of JobSpec in muster/v1/job.proto by ./dev stubs. DO NOT EDIT!
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TypedDict

from muster._job_ids import JobReference
from muster._units import Duration, Size


class SpecOptions(TypedDict, total=False):
"""
# By the kinds of kind_of(). Any other is a whole number.
TYPES = {
    "bool": "bool",
    "string": "str",
    "double": "float",
    "float": "float",
    "map": "Mapping[str, object]",
    "size": "Size",
    "name": "str",
    "secret_name": "str",
    "indices": "str | range",
    "dependency": "JobReference",
    "duration": "Duration",
    "timestamp": "Duration | datetime",
}


def keywords() -> str:
    # Only now, so that it has the stubs that were just written beside this file.
    from muster._submit.spelling import FIELDS, kind_of, range_end_of

    text = KEYWORDS
    for name, field in FIELDS.items():
        one = TYPES.get(kind_of(field), "int")
        if range_end_of(field):
            one += " | str | tuple[int, int]"
        is_list = field.is_repeated and kind_of(field) != "map"
        if name != "input":  # It may name a local file, so JobOptions has its type.
            text += f"    {name}: {one}{f' | Iterable[{one}]' if is_list else ''}\n"
    return text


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
    (root / "muster/v1/job_pb2_options.py").write_text(keywords())
    for stub in root.glob("muster/v1/*_pb2*"):
        if f"muster/v1/{stub.name.partition('_pb2')[0]}.proto" not in protos:
            stub.unlink()


if __name__ == "__main__":
    generate(Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else HERE)
