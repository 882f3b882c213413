"""Valid inputs for each fuzz target to start from. A form feed parts an input's two halves."""

import gzip
import io
import json
import re
import struct
import textwrap
from pathlib import Path

import torch
from PIL import Image

from muster.v1 import file_pb2, job_pb2

REPOSITORY = Path(__file__).resolve().parents[2]


def _lines(text):
    return [line.strip().encode() for line in text.strip().splitlines()]


def _blocks(pattern, files):
    """The matches of `pattern` in the repository's own tests and manuals."""
    texts = (path.read_text() for name in files for path in sorted(REPOSITORY.glob(name)))
    return [found for text in texts for found in re.findall(pattern, text, re.DOTALL)]


def _job_files():
    blocks = _blocks(r"```(?:yaml|json)\n(.*?)```", ["docs/*.md"])
    blocks += _blocks(
        r'"""\\?\n(.*?)"""',
        [f"tests/e2e/*/test_{name}.py" for name in ("import_*", "pools", "sweeps")],
    )
    batch_ai = {
        "properties": {
            "nodeCount": 2,
            "stdOutErrPathPrefix": "$AZ_BATCHAI_MOUNT_ROOT/share",
            "tensorFlowSettings": {
                "pythonScriptFilePath": "a.py",
                "workerCount": 2,
                "parameterServerCount": 1,
            },
            "inputDirectories": [{"id": "DATA", "path": "$AZ_BATCHAI_MOUNT_ROOT/share/data"}],
            "outputDirectories": [{"id": "MODEL", "pathPrefix": "$AZ_BATCHAI_MOUNT_ROOT/share"}],
            "jobPreparation": {"commandLine": "true"},
        }
    }
    examples = [path.read_bytes() for path in sorted(REPOSITORY.glob("examples/**/*.yaml"))]
    return [textwrap.dedent(block).encode() for block in [*blocks, json.dumps(batch_ai)]] + examples


def _events():
    batch = {
        "run_id": "a1",
        "metrics": [{"key": "loss", "value": 0.5, "step": 1, "timestamp": 1}],
        "params": [{"key": "lr", "value": "0.1"}],
        "tags": [{"key": "k", "value": "v"}],
    }
    calls = ["runs/create", "runs/log-batch", "runs/update", "metrics/get-history", "logged-models"]
    return [
        b'{"step": 1, "metrics": {"loss": NaN, "a": -Infinity, "b": 1e3}}\n{"checkpoint": "a"}',
        b'\x1c\0\0\0\0\0\0\0{"w":{"data_offsets":[0,4]}}1234',
        b'{"params": {"lr": 0.01, "layers": [1, {"a": "\\u00e9"}]}}',
        b'runs/search\f{"filter": "metrics.`a b` > 1 and tags.k = \'v\'", "order_by": ["name"]}',
        *(f"{call}\f{json.dumps(batch)}".encode() for call in calls),
    ]


def _messages():
    entry = file_pb2.FileEntry(
        path=b"a/b", kind=file_pb2.FILE_KIND_REGULAR, digest="0" * 64, size_bytes=1, mode=0o644
    )
    spec = job_pb2.JobSpec(
        command=["a", "{lr}"], gpus=2, array="0-9%2", params={"lr": "1"}, env={"A": "b"}
    )
    spec.inputs["data"].dataset = "birds"
    sweep = job_pb2.JobSpec(command=["a"])
    sweep.sweep.SetInParent()
    audit = {
        "time": "2030-01-31T18:00:00Z",
        "user": "a",
        "action": "b",
        "subject": "",
        "result": "OK",
    }
    return [
        file_pb2.Manifest(format_version=1, entries=[entry]).SerializeToString(),
        spec.SerializeToString(),
        sweep.SerializeToString(),
        b"\0\0\0\0\2ab\0\0\0\0\0",
        b"browser.cookie.12-ab",
        json.dumps(audit).encode() + b"\n",
    ]


def _images():
    exif = Image.Exif()
    exif[0x0112] = 6
    kinds = {
        "BMP": ["1", "P", "RGB", "RGBA"],
        "PNG": ["P", "RGBA", "I;16"],
        "JPEG": ["L", "CMYK"],
        "WEBP": ["RGBA"],
    }
    images = []
    for kind, modes in kinds.items():
        for mode in modes:
            Image.linear_gradient("L").resize((9, 6)).convert(mode).save(
                file := io.BytesIO(), kind, exif=exif
            )
            images.append(file.getvalue())
    pixels = struct.pack(">4I", 0x803, 2, 3, 3) + bytes(18)
    labels = struct.pack(">2I", 0x801, 2) + b"\0\1"
    return [*images, pixels + b"\f" + labels, gzip.compress(pixels, mtime=0) + b"\f" + labels]


def _weights():
    files = []
    for zipped in (True, False):
        state = {"state_dict": torch.nn.Linear(2, 1).state_dict(), "epoch": 3}
        torch.save(state, file := io.BytesIO(), _use_new_zipfile_serialization=zipped)
        files.append(file.getvalue())
    header = json.dumps(
        {"__metadata__": {"a": "1"}, "w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}
    ).encode()
    return [*files, struct.pack("<Q", len(header)) + header + bytes(8)]


def _trace():
    jobs, cluster = (
        (REPOSITORY / "examples/trace" / name).read_bytes() for name in ("jobs.csv", "cluster.csv")
    )
    return [b"\n".join(jobs.splitlines()[:5]) + b"\n\f" + cluster]


SEEDS = {
    "values": lambda: _lines("""
        2h30m
        1.5GiB
        export KEY="a\\n${B:-c}" # note
        [::1]:7411
        1,3,10-20:2%4
        */15 2-4,7 1 jan-mar mon
        cd a && uv run --with b python -m c.d
        https://example.org:8443/hook?a=b
        --gpus 0.5 --env A=b --param lr=1 --input data=job:3/a --begin 2030-01-31T18:00 -- a {lr}
        --data d --out o --model resnet18 --epochs 3 --batch 64 --lr 0.1 --budget 10m
    """),
    "slurm-values": lambda: _lines("""
        1-02:03:00
        gpu[01-03,7],head
        now+1hour
        %.10i %j
        jobid:.12,name%-20
        out-%5j-%x.log
        12,13_[1,3]
        [(a|b)&c*2]
        /data:/mnt:ro
        -x -oA=b -p 22 me@host -n -- cd a; b
        -S -f 1024 -w a,b echo %n %h
        --container-image=me@nvcr.io#a/b:1 --container-mounts=.:/a:ro+x,/b --gres=nvme:1 true
        -n 4 --gpu-bind=per_task:2 --distribution=cyclic:block --ntasks-per-gpu 2 true
    """),
    "ignore-rules": lambda: [b"*.py[cod]\n!keep\n/build/\na/**/b\n\\#x\n[[:alpha:]]?\fsrc/a/x/b"],
    "job-file": _job_files,
    "slurm-script": lambda: [
        script.encode()
        for script in _blocks(r"<<'JOB'\n(.*?)JOB\n", ["tests/support/data/slurm_cases/*.case"])
    ],
    "trace": _trace,
    "events": _events,
    "messages": _messages,
    "curves": lambda: [
        b"\x10\x03\x2a\x0d\x0a\x0b\x0a\x04loss\x15\x00\x00\x80\x3f",
        b'epoch,"a,b",step\r\n0,,1\r\n,nan,2\r\n',
        b"lr: 0.1\nmodel: &a {depth: 2, sizes: [1, '2']}\nagain: *a\n",
        b"wandb: View run at \x1b[4mhttps://a/b/runs/c\x1b[6n\x1b]11;?\x07\n",
    ],
    "requirements": lambda: [
        b"-r base.txt # a\n- '-e .[dev]'\n./lib ; x\n\f-rbase.txt\n--editable=lib"
    ],
    "stacks": lambda: [
        b'{"processes":[{"isMain":true,"threads":[{"frames":[{"file":"a.py","line":3}]}],'
        b'"samples":[{"count":9,"frames":[{"function":"Mesh::"}]}]},'
        b'{"rank":1,"isMain":true,"samples":[{"count":9,"frames":[{"function":"f"}]}]}]}',
    ],
    "images": _images,
    "labels": lambda: [
        b'Title\r\nid;Label;split\r\n1;cat;train\r\n2;"d;og";train\r\n3;cat;val\r\n',
        b"file,cat,dog\ntrain/1.jpg,1,0\n2.png,0,1\n",
        b",image,age,kind\n0,1.jpg,3,a\n1,2.png,4,b\n\fkind",
    ],
    "weights": _weights,
}
