"""From Python's keywords, through the scheduler, to a JobSpec."""

import time
from datetime import UTC, datetime, timedelta
from pathlib import Path, PureWindowsPath

import numpy
import pytest

from harness import write_tree
from muster import InvalidRequestError
from muster._submit import submission
from muster._submit.draft import Draft
from muster.v1.job_pb2 import Input


@pytest.fixture
def spec_of(api):
    def drafted(*earlier, **options):
        draft = Draft()
        for each in (*earlier, options):
            draft.update(api._scheduler, each)
        return draft.spec

    return drafted


@pytest.fixture
def in_tokyo(api):
    """This process is, but not the scheduler."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "begin", ["2040-01-31T18:00", "2040-01-31T09:00:00Z", datetime(2040, 1, 31, 18)]
)
def test_a_time_without_a_zone_is_the_callers(spec_of, in_tokyo, begin):
    assert spec_of(begin=begin).begin_time.ToDatetime(UTC) == datetime(2040, 1, 31, 9, tzinfo=UTC)


@pytest.mark.parametrize("form", ["%H:%M", "%H:%M:00"])
@pytest.mark.parametrize(("offset", "hours_ahead"), [(2, 2), (-2, 22)])
def test_a_time_of_day_is_the_callers_next(spec_of, in_tokyo, form, offset, hours_ahead):
    now = datetime.now().astimezone().replace(second=0, microsecond=0)
    spec = spec_of(begin=f"{now + timedelta(hours=offset):{form}}")
    assert spec.begin_time.ToDatetime(UTC) == now + timedelta(hours=hours_ahead)


@pytest.mark.parametrize("limit", ["1h30m", "90M", "1.5 h", 5400, timedelta(minutes=90)])
def test_a_duration_is_text_seconds_or_a_timedelta(spec_of, limit):
    assert spec_of(time_limit=limit).time_limit.ToSeconds() == 5400


@pytest.mark.parametrize("size", ["1536M", "1.5g", "1.5 GiB", 3 << 29])
def test_a_size_is_text_or_bytes(spec_of, size):
    assert spec_of(memory=size).memory_bytes == 3 << 29


def test_zero_is_no_limit_but_a_real_grace_and_none_is_left_out(spec_of):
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
def test_a_command_gets_a_shell_only_if_it_needs_one(spec_of, command, words):
    assert spec_of(command=command).command == words


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("birds", Input(dataset="birds")),
        ("birds@2", Input(dataset="birds", version=2)),
        ("data:here", Input(dataset="here")),
        ("node:/mnt/a:b", Input(node_path="/mnt/a:b")),
        ("job:12/models/", Input(job=12, job_path="models")),
        ("job:last/models", Input(job_name="last", job_path="models")),
        *((folder, None) for folder in ("here", "./here", Path("here"))),
    ],
)
def test_an_inputs_source_is_read_as_the_cli_reads_it(api, folder, source, expected):
    (folder / "here").mkdir()
    draft = Draft()
    draft.update(api._scheduler, {"input": {"data": source}})
    assert draft.spec.inputs["data"] == (expected or Input())
    assert draft.local_inputs == ({} if expected else {"data": folder / "here"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_limit": "90"}, "time_limit: '90' is not a duration; write it with a unit"),
        ({"time_limit": float("inf")}, "time_limit: .*inf"),
        ({"memory": "16"}, "memory: '16' is not a size"),
        ({"gpus": "two"}, "gpus: 'two' is not a number"),
        ({"nodes": 1.5}, "nodes: '1.5' is not a whole number"),
        ({"nodes": 1 << 40}, "nodes: .*from 1 to"),
        ({"env": ["A=1"]}, "env: .* is not a dict"),
        ({"params": {"lr": [1]}}, r"params: lr: \[1\] is not text, a number or a path"),
        ({"after": -1}, "after: '-1' is not a job"),
        ({"env": {"A=B": 1}}, "env: 'A=B' cannot be a name"),
        ({"name": "\udcff"}, "name: "),
        ({"begin": "2040-13-01"}, "begin: '2040-13-01'"),
        ({"begin": "25:00"}, "begin: '25:00'"),
        ({"input": {"data": "gs://bucket/x"}}, "input: data: .*cannot read gs:// URLs.*; copy"),
        ({"private": "perhaps"}, "private: 'perhaps' is neither"),
        ({"conda": "absent.yml"}, "conda: cannot read absent.yml"),
        ({"rank_by": "first"}, "rank_by: 'first' is neither 'best' nor 'last'"),
        ({"array": range(0)}, "array: .* is empty"),
        ({"input": {"data": "./absent"}}, "input: data: .*absent does not exist"),
        ({"input": {"data": "birds@0"}}, "input: the version after @: '0'"),
        ({"maximize": "a", "minimize": "b"}, "one goal"),
        ({"parameters": {"lr": {"min": 1}}}, "parameters: lr: a range needs both"),
        ({"early_stopping": {"min_step": 1}}, "no option 'min_step'; write min_steps"),
    ],
)
def test_a_bad_value_is_named_with_its_option(spec_of, options, message):
    with pytest.raises(InvalidRequestError, match=message):
        spec_of(**options)


def test_an_empty_list_clears_an_earlier_one_except_for_secrets(spec_of):
    lists = {"only_node": "a", "avoid_node": ["b"], "no_retry_on": 3, "after_any": 1, "secret": "A"}
    spec = spec_of(lists, **{key: [] for key in lists})
    assert [field.name for field, _ in spec.ListFields()] == ["secrets"]


def test_secrets_add_up_and_are_named_once(spec_of):
    assert spec_of({"secret": "A"}, secret=("B", "A")).secrets == ["A", "B"]


@pytest.mark.parametrize("given", ["KEY=hunter2", ["hunter2!"], {"KEY": "hunter2"}, b"hunter2"])
def test_a_value_given_as_a_secret_is_refused_and_not_repeated(spec_of, given):
    with pytest.raises(InvalidRequestError, match="secret: give only a variable's name") as refusal:
        spec_of(secret=given)
    assert "hunter2" not in str(refusal.value)


def test_a_url_is_not_a_folder_for_a_data_set(api):
    with pytest.raises(InvalidRequestError, match="cannot read gs:// URLs"):
        api.data.add("birds", "gs://bucket/x")


def test_notices_take_one_value_or_a_list(spec_of):
    spec = spec_of(notify="a@example.org", notify_on=["start", "fail"])
    assert (spec.notify, spec.notify_on) == (["a@example.org"], ["start", "fail"])


@pytest.fixture
def sent_spec(api):
    """The spec as it would be submitted, since the nodes may lack the tool that it needs."""

    def sent(folder=".", **options):
        draft = Draft()
        draft.update(api._scheduler, {"command": "true", **options})
        submission.send_files(api._scheduler, [draft], folder)
        return draft.spec

    return sent


def test_a_conda_file_is_named_by_its_path_in_the_code(sent_spec, folder):
    write_tree(folder, {"project/env/dev.txt": "-r base.txt", "other/a": ""})
    (folder / "link").symlink_to("project")
    for place, expected in [
        ({}, "project/env/dev.txt"),
        ({"folder": "link"}, "env/dev.txt"),
        ({"folder": "other", "code": "project"}, "env/dev.txt"),
        ({"folder": "other"}, "dev.txt"),
        ({"folder": None}, "dev.txt"),
    ]:
        assert sent_spec(conda="project/env/dev.txt", **place).conda_file == expected


@pytest.mark.parametrize("tool", ["uv", "pixi"])
def test_a_locked_project_takes_nothing_of_the_callers_python(api, folder, tmp_path, tool):
    packages = "venv/lib/python3.12/site-packages"
    mine = {f"{packages}/a-1.dist-info/x": "", f"{packages}/b.egg-link": f"{tmp_path}/b", "b/c": ""}
    write_tree(tmp_path, mine)
    write_tree(folder, {f"{tool}.lock": ""})
    draft = Draft()
    draft.spec.python_environment = f"{tmp_path}/venv"
    draft.update(api._scheduler, {"command": [tmp_path / "venv/bin/python"], tool: True})
    submission.send_files(api._scheduler, [draft], ".")
    assert (draft.spec.python_environment, draft.spec.provenance.packages_digest) == ("", "")
    assert list(draft.spec.source_folders) == [str(folder)]


@pytest.mark.parametrize("tool", ["uv", "pixi"])
def test_a_project_without_its_lock_is_refused_before_any_upload(
    api, cluster, folder, monkeypatch, tool
):
    write_tree(folder, {f"inner/{tool}.lock": ""})
    monkeypatch.setattr(submission, "upload_files", None)
    words = cluster.cli("submit", f"--{tool}", "--", "true", status=None).err
    steps = {"a": {"command": "true", "code": "inner"}, "b": {"command": "true"}}
    for submit in (
        lambda: api.submit("true", **{tool: True}),
        lambda: api.submit("true", folder=None, **{tool: True}),
        lambda: api.pipeline(steps, **{tool: True}),
    ):
        with pytest.raises(InvalidRequestError, match=f"needs {tool}.lock") as refusal:
            submit()
        assert str(refusal.value) in words
