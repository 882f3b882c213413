"""Generates muster.v1 from the public protos: `./dev stubs`. Give a folder to write elsewhere.

The stubs are committed, so that installing the package takes no protoc.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message_factory import GetMessages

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
# By an option's format, or else by its field's type.
TYPES = {
    "FORMAT_SIZE": "Size",
    "FORMAT_INDICES": "str | range",
    "Dependency": "JobReference",
    "Duration": "Duration",
    "Timestamp": "Duration | datetime",
}
SCALARS = {Field.TYPE_BOOL: "bool", Field.TYPE_STRING: "str"}
SCALARS |= dict.fromkeys((Field.TYPE_DOUBLE, Field.TYPE_FLOAT), "float")


def type_of(field: Any, format_name: str) -> str:
    """What spell() in muster/_submit/spelling.py takes for the field."""
    kind = field.message_type
    if kind and kind.GetOptions().map_entry:
        return "Mapping[str, object]"
    one = TYPES.get(format_name) or (TYPES[kind.name] if kind else SCALARS.get(field.type, "int"))
    return f"{one} | Iterable[{one}]" if field.is_repeated else one


def keywords(descriptors: bytes) -> str:
    """A TypedDict with a key for each field of JobSpec that is an option."""
    classes: dict[str, Any] = GetMessages(FileDescriptorSet.FromString(descriptors).file)
    spec = classes["muster.v1.JobSpec"].DESCRIPTOR
    extension = spec.file.pool.FindExtensionByName("muster.v1.job_option")
    formats = extension.message_type.enum_types_by_name["Format"].values_by_number
    text = KEYWORDS
    for field in spec.fields:
        given = field.GetOptions().SerializeToString()
        option = classes["google.protobuf.FieldOptions"].FromString(given).Extensions[extension]
        # An input may be a local file, so JobOptions has its type.
        if option.ByteSize() and field.name != "inputs":
            kind = type_of(field, formats[option.format].name)
            text += f"    {option.name or field.name}: {kind}\n"
    return text


def generate(root: Path) -> None:
    # The agent protocol stays out: it is not for users.
    protos = sorted(str(path.relative_to(PROTOS)) for path in PROTOS.glob("muster/v1/*.proto"))
    services = [name for name in protos if name.endswith("_service.proto")]
    plugin = shutil.which("grpc_python_plugin")
    if not plugin:
        sys.exit("grpc_python_plugin is not on PATH; run this as ./dev stubs")

    def protoc(*arguments: str) -> bytes:
        return subprocess.check_output(["protoc", "-I.", *arguments], cwd=PROTOS)

    protoc(f"--python_out={root}", f"--pyi_out={root}", *protos)
    protoc(
        f"--plugin=protoc-gen-grpc={plugin}",
        f"--grpc_out={root}",
        f"--mypy_grpc_out=quiet:{root}",
        *services,
    )
    job = protoc("--descriptor_set_out=/dev/stdout", "--include_imports", "muster/v1/job.proto")
    (root / "muster/v1/job_pb2_options.py").write_text(keywords(job))
    for stub in root.glob("muster/v1/*_pb2*"):
        if f"muster/v1/{stub.name.partition('_pb2')[0]}.proto" not in protos:
            stub.unlink()


if __name__ == "__main__":
    generate(Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else HERE)
