"""Fixtures for the tests in virtual machines. run.py starts them, and gives the options."""

from pathlib import Path

import pytest

from images import image_of
from lab import Lab
from machine import Machine


def pytest_addoption(parser):
    parser.addoption("--suite", action="append", default=[])
    parser.addoption("--archive", type=Path)
    parser.addoption("--upgrade-from", type=Path)


def pytest_generate_tests(metafunc):
    metafunc.parametrize(
        "suite", metafunc.config.getoption("suite"), indirect=True, scope="session"
    )


@pytest.fixture(scope="session")
def suite(request):
    return request.param


class Bench:
    """Holds the one machine that runs at a time. Tests take turns on it while it answers."""

    def __init__(self, suite, folders):
        self._suite = suite
        self._folders = folders
        self._failed = set()
        self._installed = None
        self.machine = None

    def lab_with(self, archive, *later_archives):
        wanted = (archive, *later_archives)
        assert wanted not in self._failed, "the deploy page has failed in an earlier test"
        if self._installed != wanted or not self.machine.usable:
            self.close()
            self._failed.add(wanted)
            self.machine = Machine(image_of(self._suite), self._folders.mktemp(self._suite), wanted)
            self.machine.boot()
            self._lab = Lab(self.machine)
            self._lab.deploy(archive)
            self._failed.remove(wanted)
            self._installed = wanted
        return self._lab

    def tidy(self):
        """If that fails, the next test gets a new machine."""
        installed, self._installed = self._installed, None
        if self.machine.usable:
            self._lab.tidy()
            self._installed = installed

    def close(self):
        if self.machine:
            self.machine.close()
        self.machine = self._installed = None


BENCH = pytest.StashKey[Bench]()


@pytest.fixture(scope="session")
def bench(suite, tmp_path_factory, pytestconfig):
    made = pytestconfig.stash[BENCH] = Bench(suite, tmp_path_factory)
    yield made
    made.close()


@pytest.fixture(scope="session")
def archive(pytestconfig):
    return pytestconfig.getoption("archive")


@pytest.fixture
def lab(bench, archive):
    """An idle cluster that was installed from the archive."""
    yield bench.lab_with(archive)
    bench.tidy()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Adds the journal to a failure, since the machine is gone by the time that anyone reads it."""
    report = yield
    bench = item.config.stash.get(BENCH, None)
    if report.failed and bench and bench.machine and bench.machine.usable:
        journal = bench.machine.run(["journalctl", "--lines=80"], "root", Path("/"), 60)
        report.sections.append(("the guest's journal", journal.out))
    return report
