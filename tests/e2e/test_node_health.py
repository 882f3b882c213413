"""GPUs that are held or broken, seen through a stand-in driver, and nodes that fail every job."""

import getpass

import pytest

from faults import attempt_stories, built_aid, replace_text, wait_for_attempt, wait_for_node
from harness import Process, assert_mentions, eventually, shell

GIB = 1 << 30
PRINT_GPUS = shell("echo $CUDA_VISIBLE_DEVICES")


class Driver:
    """What the stand-in for NVIDIA's driver reports: at first, two sound and idle GPUs."""

    def __init__(self, path):
        self._path = path
        self.env = {
            "LD_LIBRARY_PATH": str(built_aid("nvml")),
            "NVML_STAND_IN_STATE": str(path),
            "CUDA_VISIBLE_DEVICES": "0,1",
        }
        self.report()

    def report(self, *facts):
        replace_text(self._path, "\n".join(["count 2", *facts, ""]))


@pytest.fixture
def driver(tmp_path):
    return Driver(tmp_path / "driver")


@pytest.fixture
def add_box(site, driver):
    """Starts the scheduler, and adds the node `box`, which has that driver."""
    site.start_scheduler()
    return lambda *flags: site.add_node("box", *flags, fake_gpus=0, env=driver.env)


def blocked_gpus(site):
    return {gpu["index"]: gpu["reason"] for gpu in site.nodes()["box"]["blocked_gpus"]}


def test_gpu_held_from_outside_is_named_and_given_out_once_its_holder_ends(site, driver, add_box):
    holder = site.spawn("sleep", 600).popen
    driver.report(f"process 0 {holder.pid} {3 * GIB}")
    add_box()

    assert site.cli("run", "--gpus", 1, *PRINT_GPUS).out == "1\n"
    job = site.submit("--gpus", 2, *PRINT_GPUS)

    assert site.show(job)["state"] == "QUEUED"
    for said in (site.cli("nodes"), site.cli("why", job)):
        assert_mentions(said.out, "GPU 0", getpass.getuser(), "sleep", f"pid {holder.pid}", "3 GiB")
    holder.kill()
    holder.wait()
    assert attempt_stories(site.wait(job)) == [("box", "COMPLETED")]
    assert site.logs(job) == b"0,1\n"


def test_gpu_that_was_taken_a_moment_ago_is_not_run_on(site, driver, add_box):
    add_box()
    holder = site.spawn("sleep", 600).popen

    driver.report(f"process 0 {holder.pid} {GIB}")

    assert site.cli("run", "--gpus", 1, *PRINT_GPUS).out == "1\n"


def test_holder_in_another_container_blocks_its_gpu_too(site, driver, add_box):
    driver.report(f"hidden 1 {1 << 30} {GIB}")

    add_box()

    assert_mentions(blocked_gpus(site)[1], "cannot see")


def test_process_of_a_job_is_no_outsider_even_to_a_new_agent(site, driver, add_box, gate):
    box = add_box()
    job = site.submit("--gpus", 1, *shell(f"setsid sleep 600 & echo $!; {gate.shell}"))
    own = Process(site.wait_for_log(job, b"\n"))
    outsider = site.spawn("sleep", 600).popen

    driver.report(f"process 0 {own.pid} {GIB}", f"process 1 {outsider.pid} {GIB}")

    assert list(eventually(lambda: blocked_gpus(site), "the outsider to be seen")) == [1]
    box.kill_agent()
    wait_for_node(site, "box", "OFFLINE")
    assert [gpu["index"] for gpu in box.start()["blocked_gpus"]] == [1]
    gate.open()
    assert attempt_stories(site.wait(job)) == [("box", "COMPLETED")]


def test_tolerance_lets_a_small_holder_be_and_counts_holders_together(site, driver, add_box):
    desktop, browser = (site.spawn("sleep", 600).popen.pid for _ in range(2))
    driver.report(
        f"process 0 {desktop} {GIB}", f"process 0 {browser} {GIB}", f"process 1 {desktop} {GIB}"
    )

    add_box("--gpu-tolerance", "1G")

    assert list(blocked_gpus(site)) == [0]
    assert site.cli("run", "--gpus", 1, *PRINT_GPUS).out == "1\n"


@pytest.mark.parametrize(
    ("fault", "words"),
    [("xid 0 79", ["GPU 0", "Xid 79", "off the bus"]), ("lost 0", ["GPU 0", "lost"])],
    ids=["fatal Xid", "lost GPU"],
)
def test_broken_gpu_sets_its_node_aside_and_moves_only_its_own_job(
    site, driver, add_box, gate, fault, words
):
    add_box()
    struck, neighbour = (site.submit("--gpus", 1, *shell(gate.shell)) for _ in range(2))
    site.wait_until_running(struck)
    site.wait_until_running(neighbour)
    site.add_node("spare")

    driver.report(fault)

    assert_mentions(wait_for_node(site, "box", "SET_ASIDE")["reason"], *words)
    wait_for_attempt(site, struck, 2)
    gate.open()
    assert attempt_stories(site.wait(struck)) == [("box", "NODE_FAULT"), ("spare", "COMPLETED")]
    assert attempt_stories(site.wait(neighbour)) == [("box", "COMPLETED")]
    assert_mentions(site.cli("why", struck).out, *words)

    site.scheduler().kill()
    site.up()
    wait_for_node(site, "box", "SET_ASIDE")
    site.cli("nodes", "resume", "box")
    assert site.nodes()["box"]["state"] == "READY"
    assert list(blocked_gpus(site)) == [0]


def test_xid_that_is_a_jobs_own_doing_harms_nothing(site, driver, add_box, gate):
    add_box()
    job = site.submit("--gpus", 1, *shell(gate.shell))
    site.wait_until_running(job)
    outsider = site.spawn("sleep", 600).popen

    # The outsider shows when the agent has read the rest.
    driver.report("xid 0 13", "xid 0 31", "xid 0 43", f"process 1 {outsider.pid} {GIB}")

    assert list(eventually(lambda: blocked_gpus(site), "the outsider to be seen")) == [1]
    assert site.nodes()["box"]["state"] == "READY"
    gate.open()
    assert attempt_stories(site.wait(job)) == [("box", "COMPLETED")]


def test_node_that_returns_with_fewer_gpus_is_set_aside_until_it_is_resumed(site, driver, add_box):
    box = add_box()
    box.kill_agent()
    driver.report("count 1")

    assert_mentions(box.start("SET_ASIDE")["reason"], "had 2 GPUs", "shows 1")

    job = site.submit("--gpus", 1, *PRINT_GPUS)
    assert_mentions(site.cli("why", job).out, "box", "had 2 GPUs")
    site.cli("nodes", "resume", "box")
    site.wait(job)


@pytest.fixture
def pair(site):
    site.start_scheduler()
    site.add_node("bad")
    site.add_node("good")
    return site


def test_node_that_fails_every_job_is_set_aside_rather_than_eating_the_queue(pair, gate):
    job = ["--gpus", 1, *shell(f"[ $MUSTER_NODE = bad ] && exit 1; {gate.shell}")]
    pair.cli("nodes", "drain", "bad")
    witness = pair.submit(*job)
    pair.wait_until_running(witness)
    pair.cli("nodes", "resume", "bad")
    failed = []

    # Five are enough, once the witness has clearly outlasted each of them.
    def fail_one_more():
        failed.append(pair.wait(pair.submit(*job), status=1)["id"])
        return pair.nodes()["bad"]["state"] == "SET_ASIDE"

    eventually(fail_one_more, "the node to be set aside")

    reason = pair.nodes()["bad"]["reason"]
    assert len(failed) >= 5
    assert_mentions(reason, ", ".join(map(str, failed[-5:])), f"job {witness}", "good")
    queue = [pair.submit(*job) for _ in range(3)]
    assert_mentions(pair.cli("why", queue[0]).out, reason)
    gate.open()
    pair.cli("wait", *queue)
    pair.cli("nodes", "resume", "bad")
    assert pair.nodes()["bad"]["state"] == "READY"


def test_script_that_fails_everywhere_sets_no_node_aside(pair):
    jobs = [pair.submit("--gpus", 1, "--hold", "--", "false") for _ in range(16)]

    pair.cli("release", *jobs)
    pair.cli("wait", *jobs, status=1)

    assert len(pair.job_ids("--state", "FAILED")) == len(jobs)
    assert [node["state"] for node in pair.nodes().values()] == ["READY", "READY"]


def test_node_that_cannot_start_jobs_fails_none_and_is_tried_again_after_its_probation(site):
    site.start_scheduler(node_probation="3s")
    tasks = site.add_node("bad").state / "tasks"
    jobs = [site.submit("--hold", "--", "true") for _ in range(3)]
    tasks.rmdir()
    tasks.touch()

    site.cli("release", *jobs)

    assert_mentions(wait_for_node(site, "bad", "SET_ASIDE")["reason"], "could not start", tasks)
    tasks.unlink()
    tasks.mkdir()
    for job in jobs:
        stories = attempt_stories(site.wait(job))
        assert (stories[0], stories[-1]) == (("bad", "NODE_FAULT"), ("bad", "COMPLETED"))
