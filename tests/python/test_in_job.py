"""muster.log() and muster.checkpoint(), in processes that have a job's variables or none."""

import json
import math
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import muster


class Script:
    """Runs Python in a folder, by default with nothing but the standard library."""

    def __init__(self, folder, **variables):
        self.folder = folder
        self.variables = {"PYTHONPATH": str(Path(muster.__file__).parents[1]), **variables}

    def run(self, code, *, site=False, status=0, **variables):
        source = "import muster\n" + textwrap.dedent(code)
        result = subprocess.run(
            [sys.executable, *([] if site else ["-S"]), "-c", source],
            cwd=self.folder,
            env=self.variables | variables,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert result.returncode == status, result.stderr
        return result

    def events(self, name="events"):
        return [json.loads(line) for line in (self.folder / name).read_text().splitlines()]


@pytest.fixture
def job(tmp_path):
    (tmp_path / "events").touch()
    (tmp_path / "saved").mkdir()
    files = {"MUSTER_EVENTS": tmp_path / "events", "MUSTER_CHECKPOINT_DIR": tmp_path / "saved"}
    return Script(tmp_path, **files)


def test_importing_loads_no_other_package(job):
    loaded = job.run("import sys; print(*sys.modules)", site=True).stdout.split()
    assert not {"grpc", "google.protobuf", "pathspec", "muster.v1"} & set(loaded)


def test_the_client_says_what_a_bare_python_lacks(job):
    assert "install grpcio, protobuf and pathspec" in job.run("muster.Client", status=1).stderr


def test_every_public_name_exists():
    assert all(getattr(muster, name).__name__ == name for name in muster.__all__)


def test_each_call_is_one_event(job):
    job.run("""
        import pathlib
        muster.log(loss=0.5, step=10)
        muster.log({'a"\\né': 1, "step": 2}, b=True)
        muster.log(params={"lr": 0.1, "data": pathlib.Path("/d")})
        muster.log({}, step=3)
        muster.log(low=float("-inf"), high=float("inf"), odd=float("nan"))
    """)
    *events, last = job.events()
    assert events == [
        {"step": 10, "metrics": {"loss": 0.5}},
        {"metrics": {'a"\né': 1, "step": 2, "b": 1}},
        {"params": {"lr": 0.1, "data": "/d"}},
    ]
    assert math.isnan(last["metrics"].pop("odd"))
    assert last == {"metrics": {"low": -math.inf, "high": math.inf}}


def test_numpy_and_torch_scalars_are_numbers(job):
    script = """
        import numpy, torch
        loss = torch.tensor([0.25], requires_grad=True) * 2
        muster.log(a=loss, b=numpy.float32(1.5), step=numpy.int64(7))
        muster.log(params={"sizes": numpy.array([1, 2]), "lr": torch.tensor(0.5)})
    """
    assert job.run(script, site=True).stderr == ""
    assert job.events() == [
        {"step": 7, "metrics": {"a": 0.5, "b": 1.5}},
        {"params": {"sizes": [1, 2], "lr": 0.5}},
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("loss=[1, 2]", "'loss' is [1, 2], not one number"),
        ("optimizer='adam'", "report it in params="),
        ("loss=1, step=0.5", "step 0.5 is not a whole number"),
    ],
)
def test_what_is_no_metric_is_refused_and_not_written(job, arguments, message):
    assert message in job.run(f"muster.log({arguments})", status=1).stderr
    assert job.events() == []


@pytest.mark.parametrize(
    ("variables", "speaks"),
    [
        ({"RANK": "0", "NODE_RANK": "0"}, True),
        ({"RANK": "1", "NODE_RANK": "0"}, False),
        ({"NODE_RANK": "1"}, False),
        ({"NODE_RANK": "0", "LOCAL_RANK": "1"}, False),
    ],
)
def test_only_rank_0_speaks_unless_asked(job, variables, speaks):
    script = """
        muster.log(a=1)
        with muster.checkpoint() as folder:
            (folder / "state").touch()
        muster.log(b=1, any_rank=True)
    """
    job.run(script, **variables)
    first = [{"metrics": {"a": 1}}, {"checkpoint": "checkpoint-1"}] if speaks else []
    *events, last = job.events()
    assert (events, last["metrics"], last["rank"] == 0) == (first, {"b": 1}, speaks)
    assert len(list((job.folder / "saved").iterdir())) == speaks


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ({"RANK": "5", "LOCAL_RANK": "1", "NODE_RANK": "1"}, 5),
        ({"NODE_RANK": "1", "LOCAL_RANK": "2", "WORLD_SIZE": "8", "MUSTER_NUM_NODES": "2"}, 6),
        ({"NODE_RANK": "3", "MUSTER_NUM_NODES": "4"}, 3),
    ],
)
def test_every_line_that_any_rank_logs_names_its_rank(job, variables, rank):
    job.run("muster.log(dict.fromkeys(range(300), 1), any_rank=True)", **variables)
    assert [event["rank"] for event in job.events()] == [rank, rank]


def test_processes_that_log_at_once_tear_no_line(job):
    job.run("""
        import os
        muster.log(start=1)
        child = os.fork()
        for step in range(5000):
            muster.log({"parent" if child else "child": step}, step=step)
        if child:
            os.wait()
    """)
    for name in ("parent", "child"):
        steps = [event["step"] for event in job.events() if name in event["metrics"]]
        assert steps == list(range(5000))


def test_a_written_checkpoint_is_committed_by_name_or_path(job):
    job.run("""
        for name in ("a.pt", "b.pt"):
            (muster.checkpoint_dir() / name).touch()
        muster.checkpoint("a.pt")
        muster.checkpoint(muster.checkpoint_dir() / "b.pt")
    """)
    assert job.events() == [{"checkpoint": "a.pt"}, {"checkpoint": "b.pt"}]


@pytest.mark.parametrize("name", ["absent.pt", "../events", ""])
def test_what_is_not_in_the_checkpoint_folder_is_refused(job, name):
    assert "checkpoint_dir() first" in job.run(f"muster.checkpoint({name!r})", status=1).stderr
    assert job.events() == []


def test_blocks_commit_only_what_is_whole_and_keep_the_last_two(job):
    script = """
        for _ in range(3):
            with muster.checkpoint() as folder:
                (folder / "state").touch()
        with muster.checkpoint():
            pass
        with muster.checkpoint() as folder:
            (folder / "half").touch()
            raise SystemExit(3)
    """
    job.run(script, status=3, MUSTER_RESUME_FROM="/elsewhere/checkpoint-8")
    assert job.events() == [{"checkpoint": f"checkpoint-{n}"} for n in (9, 10, 11)]
    assert {path.name for path in (job.folder / "saved").iterdir()} == {
        "checkpoint-10",
        "checkpoint-11",
    }


def test_outside_a_job_a_script_resumes_from_a_local_folder_that_git_ignores(tmp_path):
    laptop = Script(tmp_path)
    script = """
        last = muster.resume_from()
        count = int((last / "count").read_text()) + 1 if last else 1
        muster.log(count=count)
        with muster.checkpoint() as folder:
            (folder / "count").write_text(str(count))
        print(count)
    """
    first, second = laptop.run(script), laptop.run(script)

    assert (first.stdout, second.stdout) == ("1\n", "2\n")
    assert "events.jsonl" in first.stderr
    assert "Resuming from" in second.stderr
    assert laptop.events(".muster/events.jsonl") == [{"metrics": {"count": n}} for n in (1, 2)]
    git = "git init --quiet && git status --porcelain"
    assert subprocess.check_output(git, shell=True, cwd=tmp_path) == b""
    shutil.rmtree(tmp_path / ".muster")
    assert laptop.run(script).stdout == "1\n"
