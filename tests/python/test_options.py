"""From keywords to a JobSpec."""

import sys
from datetime import timedelta
from pathlib import Path, PureWindowsPath

import numpy
import pytest

from muster import InvalidRequestError
from muster._submit import environment
from muster._submit.draft import Draft
from muster.v1.job_pb2 import Input, JobSpec


def spec_of(**options):
    draft = Draft()
    draft.update(options)
    return draft.spec


@pytest.mark.parametrize("limit", ["1h30m", "90M", "1.5 h", 5400, timedelta(minutes=90)])
def test_a_duration_is_text_seconds_or_a_timedelta(limit):
    assert spec_of(time_limit=limit).time_limit.ToSeconds() == 5400


@pytest.mark.parametrize("size", ["1536M", "1.5g", "1.5 GiB", 3 << 29])
def test_a_size_is_text_or_bytes(size):
    assert spec_of(memory=size).memory_bytes == 3 << 29


def test_zero_is_no_limit_but_a_real_grace_and_none_is_left_out():
    spec = spec_of(time_limit="0", grace=0, gpus=None)
    assert [field.name for field, _ in spec.ListFields()] == ["grace"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("python  train.py --lr {lr}", ["python", "train.py", "--lr", "{lr}"]),
        ("echo ${HOME}", ["sh", "-c", "echo ${HOME}"]),
        ("A=1 env", ["sh", "-c", "A=1 env"]),
        ("exit 3", ["sh", "-c", "exit 3"]),
        ([PureWindowsPath(r"a\b.py"), 1, numpy.float64(0.5)], ["a/b.py", "1", "0.5"]),
    ],
)
def test_a_command_gets_a_shell_only_if_it_needs_one(command, words):
    assert spec_of(command=command).command == words


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("birds", Input(dataset="birds")),
        ("birds@2", Input(dataset="birds", version=2)),
        ("data:here", Input(dataset="here")),
        ("node:/mnt/a:b", Input(node_path="/mnt/a:b")),
        ("job:12/models/", Input(job=12, job_path="models")),
        *((folder, None) for folder in ("here", "./here", Path("here"))),
    ],
)
def test_an_inputs_source_is_read_as_the_cli_reads_it(tmp_path, monkeypatch, source, expected):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "here").mkdir()
    draft = Draft()
    draft.update({"input": {"data": source}})
    assert draft.spec.inputs["data"] == (expected or Input())
    assert draft.input_folders == ({} if expected else {"data": tmp_path / "here"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_limit": "90"}, "time_limit: '90' is not a duration; write it with a unit"),
        ({"time_limit": float("inf")}, "time_limit: .*infinity"),
        ({"memory": "16"}, "memory: '16' is not a size"),
        ({"gpus": "two"}, "gpus: 'two' is not a number"),
        ({"nodes": 1.5}, "nodes: 1.5 is not a whole number"),
        ({"nodes": 1 << 40}, "nodes: .*out of range"),
        ({"env": ["A=1"]}, "env: .* is not a dict"),
        ({"params": {"lr": [1]}}, r"params: lr: \[1\] is not text, a number or a path"),
        ({"after": -1}, "after: -1 is no job"),
        ({"array": range(0)}, "array: .* is empty"),
        ({"input": {"data": "./absent"}}, "input: data: .*absent does not exist"),
        ({"input": {"data": "birds@0"}}, "input: data: 'birds@0' names no version"),
        ({"maximize": "a", "minimize": "b"}, "one goal"),
        ({"parameters": {"lr": {"min": 1}}}, "parameters: lr: a range needs both"),
        ({"early_stopping": {"min_step": 1}}, "no option 'min_step'; write min_steps"),
    ],
)
def test_a_bad_value_is_named_with_its_option(options, message):
    with pytest.raises(InvalidRequestError, match=message):
        spec_of(**options)


def test_secrets_add_up_and_are_named_once():
    draft = Draft()
    draft.update({"secret": "A"})
    draft.update({"secret": ("B", "A")})
    assert draft.spec.secrets == ["A", "B"]


@pytest.mark.parametrize("given", ["KEY=hunter2", ["hunter2!"], {"KEY": "hunter2"}, b"hunter2"])
def test_a_value_given_as_a_secret_is_refused_and_not_repeated(given):
    with pytest.raises(InvalidRequestError, match="secret: give only a variable's name") as refusal:
        spec_of(secret=given)
    assert "hunter2" not in str(refusal.value)


def test_packages_are_listed_by_their_file_names_and_conda_wins(tmp_path):
    for name in (
        "conda-meta/typing_extensions-4.1-py_0.json",
        "conda-meta/ld-impl-2.4-h1_2.json",
        "conda-meta/history",
        "lib/python3.12/site-packages/typing_extensions-4.0.dist-info",
        "lib/python3.12/site-packages/PyYAML-6.0.dist-info",
    ):
        (tmp_path / name).mkdir(parents=True)
    assert environment.list_packages(str(tmp_path)) == [
        "ld-impl==2.4",
        "pyyaml==6.0",
        "typing-extensions==4.1",
    ]


def test_python_is_the_shells_the_kernels_or_the_nodes(monkeypatch):
    def chosen():
        environment.set_python(spec := JobSpec())
        return spec.search_path, spec.python_environment

    monkeypatch.setenv("PATH", "/shell/bin")
    monkeypatch.setenv("VIRTUAL_ENV", "/shell")
    assert chosen() == ("/shell/bin", "/shell")

    monkeypatch.setattr(environment, "in_notebook", lambda: True)
    monkeypatch.setattr(sys, "executable", "/kernel/bin/python")
    monkeypatch.setattr(sys, "prefix", "/kernel")
    assert chosen() == ("/kernel/bin:/shell/bin", "/kernel")

    monkeypatch.setattr(environment, "_LINUX", False)
    assert chosen() == ("", "")
