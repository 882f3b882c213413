"""A node fetches the large inputs of the job that is next in line, while its GPUs are busy."""

import pytest

from harness import eventually, shell
from stored import MIB, add_files, assert_read, cached_blob, noise, start_reading

SIZE = 10 * MIB


@pytest.fixture
def link(site, gate):
    """The link of a node whose one GPU is taken until the gate opens."""
    site.start_scheduler()
    link = site.link()
    site.add_node("busy", link=link)
    site.wait_until_running(site.submit("--gpus", 1, *shell(gate.shell)))
    return link


def queue_behind(site, *flags):
    """Returns a job with an input of its own, and that input's files."""
    files = {"file": noise(SIZE)}
    return start_reading(site, add_files(site, files), "--gpus", 1, *flags), files


def wait_until_cached(site, files):
    eventually(cached_blob(site, files["file"], "busy").exists, "the node to fetch ahead")


def test_input_is_there_before_the_gpu_is_free_and_travels_once(site, link, gate):
    queue_behind(site, "--hold")
    job, files = queue_behind(site)

    wait_until_cached(site, files)

    assert site.show(job)["state"] == "QUEUED"
    gate.open()
    assert_read(site, job, files)
    assert link.bytes_from_target // MIB == SIZE // MIB, "and none of the held job's"


def test_job_that_moves_up_when_another_is_cancelled_is_staged_too(site, link, gate):
    first, files_of_first = queue_behind(site)
    second, files = queue_behind(site)
    wait_until_cached(site, files_of_first)

    site.cli("cancel", first)

    wait_until_cached(site, files)
    gate.open()
    assert_read(site, second, files)


def test_job_that_starts_amid_the_fetch_gets_its_whole_input(site, link, gate):
    link.cut_after_receiving(SIZE // 2)
    job, files = queue_behind(site)
    link.wait_until_cut()

    gate.open()
    link.heal()

    assert_read(site, job, files)
    assert link.bytes_from_target < 2 * SIZE
