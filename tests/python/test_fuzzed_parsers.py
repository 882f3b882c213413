"""Feeds the package's parsers text made of their own tokens. It is read, or refused with a reason.

A few seeded inputs run as tests. `./dev fuzz python` sets FUZZ_SECONDS, and takes new ones.
"""

import contextlib
import itertools
import json
import os
import random
import time

from muster._connection.address import Addresses
from muster._errors import InvalidRequestError, SettingsError
from muster._files.credentials import is_credential_file
from muster._files.git import read_status
from muster._files.ignore import IgnoreRules
from muster._logs import LogReader
from muster._metrics import decode_params
from muster._submit.environment import editable_projects
from muster._submit.spelling import spell
from muster._submit.values import at
from muster._units import parse_duration, parse_size
from muster.v1.job_pb2 import JobSpec
from muster.v1.job_service_pb2 import StreamLogsRequest, StreamLogsResponse

TOKENS = [
    *"0179.,:-_/\\@[]{}*?!#^\"' \n\r\tdhmsGB\0é٣²😀",
    *[
        "ms",
        "KiB",
        "**",
        "[:alpha:]",
        "a-z",
        "z-a",
        "::1",
        "job:",
        "data:",
        "node:",
        "2030-01-31",
        "T18:00",
        "9999-12-31",
        "Z",
        "# branch.oid ",
        "# branch.head ",
        "file://",
        "%00",
    ],
    *("9" * digits for digits in (12, 400, 5000)),
    "[" * 20_000,
]


def read_options(text, _folder):
    for read in (parse_duration, parse_size, lambda value: spell("begin", value)):
        with contextlib.suppress(InvalidRequestError), at("option"):
            assert read(text) is not None


def read_git_status(text, _folder):
    if view := read_status(text, "/top", "/top/a"):
        assert all(path.startswith("/top") for path in view.ignored | view.untracked)
        assert (view.commit + view.branch).isprintable()


def read_editable_install(text, folder):
    record = folder / "lib/python3/site-packages/a-1.dist-info"
    record.mkdir(parents=True, exist_ok=True)
    record.with_suffix(".egg-link").write_text(f"{folder}/{text}")
    origin = {"url": f"file://{folder}/{text}", "dir_info": {"editable": True}}
    for content in (text, json.dumps(origin)):
        (record / "direct_url.json").write_text(content)
        projects = editable_projects(JobSpec(command=["python"], python_environment=str(folder)))
        assert all(map(os.path.isdir, projects))


def read_file_name(text, _folder):
    assert is_credential_file(f"/{text}/.env")
    assert not is_credential_file(f"/.env/{text}.py")


def read_address(text, _folder):
    with contextlib.suppress(SettingsError):
        address = Addresses.parse(text, "test")
        assert Addresses.parse(str(address), "test") == address


def read_parameter(text, _folder):
    assert list(decode_params({"name": text})) == ["name"]


def read_ignore_file(text, folder):
    (folder / ".gitignore").write_text(text[:200])
    with contextlib.suppress(InvalidRequestError):
        (rules := IgnoreRules()).read(folder / ".gitignore", "/top")
        assert rules.ignores("/top/a/d1/7.m", is_folder=False) in (True, False, None)
        assert rules.ignores("/other/a", is_folder=False) is None


def read_log(text, _folder):
    def shown(*chunks):
        pieces, offsets = [], itertools.accumulate(map(len, chunks), initial=0)
        LogReader(StreamLogsRequest(), pieces.append).read(
            StreamLogsResponse(world_size=2, offset=offset, data=data)
            for offset, data in zip(offsets, chunks, strict=False)
        )
        return "".join(pieces)

    data = text.encode()
    assert shown(data[: len(data) // 2], data[len(data) // 2 :]) == shown(data)


READERS = [
    read_options,
    read_git_status,
    read_editable_install,
    read_file_name,
    read_address,
    read_parameter,
    read_ignore_file,
    read_log,
]


def test_any_text_is_read_or_refused(tmp_path):
    seconds = float(os.environ.get("FUZZ_SECONDS", "0"))
    end = time.monotonic() + seconds
    chance = random.Random(None if seconds else 1)
    count = 0
    while count < 1000 or time.monotonic() < end:
        text = "".join(chance.choices(TOKENS, k=chance.randint(0, chance.choice([3, 12]))))
        for read in READERS:
            try:
                read(text, tmp_path)
            except Exception as error:
                error.add_note(f"{read.__name__} was given {text!r}")
                raise
        count += 1
    print(f"number_of_executed_units: {count}")
