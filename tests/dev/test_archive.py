"""How tools/archive.py rids binaries of this machine's paths, and of ICU's data."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
spec = importlib.util.spec_from_file_location("archive", ROOT / "tools/archive.py")
archive = importlib.util.module_from_spec(spec)
spec.loader.exec_module(archive)

PREFIX = b"/home/ann/cpu-1"


def installed(text):
    """A library with that string, padded as an installer leaves it, between two others."""
    return b"before\0" + text.ljust(256, b"\0") + b"after\0"


@pytest.mark.parametrize(
    ("text", "rewritten"),
    [
        (b"%s/ssl/certs", b"/etc/ssl/certs"),
        (b"%s/ssl/cert.pem", b"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"),
        (b"%s/ssl", b"/nonexistent/ssl"),
        (b"/etc/krb5.conf:%s/etc/krb5.conf", b"/etc/krb5.conf:/nonexistent/etc/krb5.conf"),
        (b"-I%s/include -L%s/lib", b"-I/nonexistent/include -L/nonexistent/lib"),
    ],
)
def test_a_library_keeps_its_layout_and_loses_the_prefix(text, rewritten):
    library = installed(text.replace(b"%s", PREFIX))
    assert archive.without_prefix(library, PREFIX) == installed(rewritten)


def test_a_longer_path_never_runs_into_the_next_string():
    with pytest.raises(archive.ArchiveError, match="no room"):
        archive.without_prefix(PREFIX + b"/ssl/cert.pem\0after\0", PREFIX)


def test_only_names_of_source_files_are_made_relative():
    program = b"/src/common/digest.cc\0/src/build/data\0"
    assert (
        archive.without_source_folders(program, [b"/src"])
        == b".////common/digest.cc\0/src/build/data\0"
    )


def test_sqlite_folds_case_without_the_data_of_icu(tmp_path):
    real = next(Path(sys.prefix).glob("lib/libicudata.so.??"))
    archive.write_empty_icu_data(tmp_path / real.name)
    script = """
import sqlite3
rows = sqlite3.connect(":memory:").execute("SELECT lower('ÉA'), 'É' LIKE 'é'")
assert rows.fetchone() == ("éa", 1)
print(open("/proc/self/maps").read())
"""
    environment = {**os.environ, "LD_PRELOAD": str(tmp_path / real.name)}
    maps = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert "libicuuc" in maps
    assert str(real) not in maps
