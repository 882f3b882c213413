"""The generated part of the package, and the example that uses it, against a mock scheduler."""

import importlib
import os
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

import muster
from muster.v1 import job_pb2, job_service_pb2, job_service_pb2_grpc

ROOT = Path(__file__).resolve().parents[2]


def test_the_package_has_the_public_api_with_types_and_not_the_agent_protocol():
    package = Path(muster.__file__).parent
    for proto in (ROOT / "proto/muster/v1").glob("*.proto"):
        importlib.import_module(f"muster.v1.{proto.stem}_pb2")
        assert (package / f"v1/{proto.stem}_pb2.pyi").is_file()
        if "\nservice " in proto.read_text():
            importlib.import_module(f"muster.v1.{proto.stem}_pb2_grpc")
    assert (package / "py.typed").is_file()
    assert not (package / "agent").exists()


def test_the_committed_stubs_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "python/generate_stubs.py", tmp_path], check=True)

    def stubs(root):
        return {(path.name, path.read_text()) for path in root.glob("muster/v1/*_pb2*")}

    stale = {name for name, _ in stubs(tmp_path) ^ stubs(ROOT / "python")}
    assert not stale, "run ./dev stubs"


def test_the_package_states_the_products_version_and_the_protobuf_that_its_stubs_need():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert f"Muster VERSION {project['version']} " in (ROOT / "CMakeLists.txt").read_text()
    needed = re.search(r"Protobuf Python Version: (\S+)", Path(job_pb2.__file__).read_text())[1]
    assert f"protobuf>={needed}" in project["dependencies"]


class MockJobs(job_service_pb2_grpc.JobServiceServicer):
    def __init__(self, ending):
        self.ending = ending
        self.submitted = None

    def SubmitJob(self, request, context):
        self.submitted = request
        return job_service_pb2.SubmitJobResponse(job=job_pb2.Job(id=7))

    def StreamLogs(self, request, context):
        for piece in (b"caf\xc3", b"\xa9\n"):
            yield job_service_pb2.StreamLogsResponse(data=piece)

    def WatchJob(self, request, context):
        if self.ending is None:
            context.abort(grpc.StatusCode.UNAVAILABLE, "shutting down")
        for fields in ({"state": "JOB_STATE_RUNNING"}, self.ending):
            yield job_service_pb2.WatchJobResponse(job=job_pb2.Job(id=7, **fields))


@pytest.mark.parametrize(
    ("ending", "status", "note"),
    [
        ({"state": "JOB_STATE_SUCCEEDED", "exit_code": 0}, 0, "Job 7 is SUCCEEDED"),
        ({"state": "JOB_STATE_FAILED", "exit_code": 3, "reason": "why"}, 3, "FAILED: why"),
        ({"state": "JOB_STATE_CANCELLED"}, 1, "Job 7 is CANCELLED"),
        (None, 1, "UNAVAILABLE: shutting down"),
    ],
)
def test_the_example_follows_a_job_and_exits_with_its_status(tmp_path, ending, status, note):
    jobs = MockJobs(ending)
    server = grpc.server(ThreadPoolExecutor(2))
    job_service_pb2_grpc.add_JobServiceServicer_to_server(jobs, server)
    port = server.add_insecure_port("127.0.0.1:0")
    settings = {
        "MUSTER_HOME": str(tmp_path),
        "MUSTER_ADDRESS": f"127.0.0.1:{port}",
        "MUSTER_TOKEN": "secret",
        "MUSTER_CA_FILE": "",
    }
    server.start()
    try:
        result = subprocess.run(
            [sys.executable, ROOT / "examples/python/submit_and_follow.py", "echo", "café"],
            env=os.environ | settings,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=60,
            check=False,
        )
    finally:
        server.stop(0).wait()

    assert result.returncode == status, result.stderr
    assert note in result.stderr
    assert jobs.submitted.spec.command == ["echo", "café"]
    assert jobs.submitted.request_id
    if ending:
        assert result.stdout == "café\n"
