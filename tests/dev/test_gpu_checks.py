"""How trainer/check-gpu treats checks that fail, hang or leave processes, without a real build."""

import io
import os
import subprocess
import sys
import tarfile
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

BUILDER = """#!/bin/sh
echo built >>"$HOME/builds"
mkdir -p "$4/bin"
for name in muster-gpu-check muster-time-all-reduce muster-time-loader; do
  cp "${0%/*}/rank" "$4/bin/$name"
done
touch "${0%/*}/muster-train"
"""
# Runs the body of a step under the watchdog, with a short time limit.
ONE_STEP = """
import os, signal, subprocess, time
from checks import watchdog
from checks.machine import Machine
from checks.report import Report

def body(step):
{body}

watchdog.CLEAN_UP_SECONDS = watchdog.LINGER_SECONDS = 1
machine = Machine.inspect(os.environ)
watchdog.run_step("one", body, {seconds}, machine, Report(machine, ["one"]))
"""


class Machine:
    """Has stand-ins for PyTorch and for the archive's programs."""

    def __init__(self, home):
        self.home = home
        self.build = home / "build"
        self.archive = home / "muster.tar.gz"
        (home / "torch.py").write_text("__version__ = '2.11'")
        self.pack()

    def pack(self, rank="echo 'ok      sums'", source="old"):
        files = {
            "bin/muster": "#!/bin/sh\necho muster 1",
            "bin/muster-build-trainer": BUILDER,
            "bin/rank": f"#!/bin/sh\n{rank}",
            "source.cc": source,
        }
        with tarfile.open(self.archive, "w:gz") as archive:
            for name, text in files.items():
                entry = tarfile.TarInfo(f"muster-1/{name}")
                entry.size, entry.mode = len(text), 0o755
                archive.addfile(entry, io.BytesIO(text.encode()))

    def run(self, *command, **variables):
        usual = {
            "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
            "PYTHONPATH": f"{self.home}:{ROOT / 'trainer'}",
            "HOME": str(self.home),
            "ARCHIVE": str(self.archive),
            "BUILD": str(self.build),
            "DEVICE": "cpu",
        }
        return subprocess.run(
            command, env=usual | variables, check=False, capture_output=True, text=True, timeout=180
        )

    def check_gpu(self, *steps, **variables):
        return self.run(ROOT / "trainer/check-gpu", *steps, **variables)

    def run_step(self, body, seconds=120):
        script = ONE_STEP.format(body=textwrap.indent(textwrap.dedent(body), "  "), seconds=seconds)
        result = self.run(sys.executable, "-B", "-c", script)
        assert result.returncode == 0, result.stderr

    @property
    def report(self):
        return (self.build / "report.md").read_text()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_step_builds_only_if_it_finds_no_build_of_this_archive(machine):
    assert machine.check_gpu("trainer").returncode == 0
    assert machine.check_gpu("trainer").returncode == 0
    assert (machine.home / "builds").read_text() == "built\n"

    machine.pack(source="new")

    assert machine.check_gpu("trainer").returncode == 0
    assert (machine.home / "builds").read_text() == "built\n" * 2


def test_unpacking_again_gives_a_new_time_only_to_changed_files(machine):
    same, changed = (machine.build / "muster" / name for name in ("bin/muster", "source.cc"))
    machine.check_gpu("build")
    for path in (same, changed):
        os.utime(path, (1000, 1000))
    machine.pack(source="new")

    machine.check_gpu("build")

    assert same.stat().st_mtime == 1000 < changed.stat().st_mtime


def test_failed_line_fails_the_run_and_a_rerun_replaces_its_part(machine):
    machine.pack(rank="echo 'ok      sums'; echo 'FAILED  weights'; echo 'the cause' >&2; exit 1")

    assert machine.check_gpu("trainer", OUT=str(machine.home / "out")).returncode == 1

    for text in ("| ok | 1 rank: sums", "| FAILED | 2 ranks: weights", "the cause"):
        assert text in machine.report
    assert (machine.home / "out/report.md").read_text() == machine.report
    machine.pack()
    assert machine.check_gpu("trainer").returncode == 0
    assert "FAILED" not in machine.report


def test_programs_of_an_older_archive_are_not_checked_after_a_failed_build(machine):
    machine.check_gpu("build")
    machine.archive.write_text("damaged")

    assert machine.check_gpu("trainer").returncode == 1
    assert "| trainer | 2 skipped" in machine.report


def test_program_that_prints_no_result_does_not_pass(machine):
    machine.pack(rank="true")

    assert machine.check_gpu("trainer").returncode == 1
    assert "printed no results" in machine.report


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"ARCHIVE": "missing"}, "not a file"),
        ({"DEVICE": "tpu"}, "cuda"),
        ({"RANKS": "0"}, "RANKS"),
    ],
)
def test_bad_variable_is_named(machine, variables, words):
    result = machine.check_gpu(**variables)

    assert result.returncode == 1
    assert words in result.stderr


def test_checks_go_on_after_one_that_hangs_and_one_that_raises(machine):
    machine.run_step("""
        step.check("hangs", lambda: step.run("sleep", 600), seconds=0.2)
        step.check("raises", lambda: {}["key"])
        step.check("last", lambda: "reached")
    """)

    for text in ("| FAILED | hangs | gave up", "| FAILED | raises | KeyError", "| ok | last"):
        assert text in machine.report
    assert "leaves no process" not in machine.report


def test_detached_process_that_outlives_its_step_is_reported_and_killed(machine):
    machine.run_step("""step.run("sh", "-c", 'setsid sleep 600 & echo $! >"$HOME/pid"')""")

    assert "had to be killed: sleep" in machine.report
    assert not Path("/proc", (machine.home / "pid").read_text().strip()).exists()


def test_step_that_hangs_outside_a_check_is_stopped(machine):
    machine.run_step("time.sleep(600)", seconds=0.1)

    assert "| FAILED | the step ends in time" in machine.report
