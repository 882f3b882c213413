"""What a job takes and records of the submitter's surroundings."""

import json
import sys

import pytest

from muster._schedule import local_zone_name
from muster._submit import environment
from muster.v1.job_pb2 import JobSpec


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


def test_editable_projects_are_found_in_the_environment_of_the_jobs_python(tmp_path):
    packages = tmp_path / "venv/lib/python3.12/site-packages"
    for name, editable in [("new one", True), ("copied", False), ("muster", True), ("gone", True)]:
        (packages / f"{name}-1.dist-info").mkdir(parents=True)
        origin = {"url": (tmp_path / name).as_uri(), "dir_info": {"editable": editable}}
        (packages / f"{name}-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    (packages / "old.egg-link").write_text(f"{tmp_path}/old\n.")
    for name in ("new one", "copied", "muster", "old"):
        (tmp_path / name).mkdir()

    def found(program="python", **fields):
        return environment.editable_projects(JobSpec(command=[program], **fields))

    expected = [f"{tmp_path}/new one", f"{tmp_path}/old"]
    assert found(python_environment=f"{tmp_path}/venv") == expected
    assert found(f"{tmp_path}/venv/bin/python", python_environment="/another") == expected
    assert found(python_environment=f"{tmp_path}/venv", image="python:3.12") == []


@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ("Europe/Paris", "Europe/Paris"),
        (":Europe/Paris", "Europe/Paris"),
        ("/usr/share/zoneinfo/Asia/Tokyo", "Asia/Tokyo"),
        ("{folder}/link", "America/Lima"),
        ("{folder}/copy", ""),
        ("JST-9", ""),
        ("Europe", ""),
    ],
)
def test_the_time_zone_is_named_only_if_it_has_a_name(monkeypatch, tmp_path, setting, name):
    (tmp_path / "link").symlink_to("../usr/share/zoneinfo/America/Lima")
    (tmp_path / "copy").touch()
    monkeypatch.setenv("TZ", setting.format(folder=tmp_path))
    assert local_zone_name() == name
