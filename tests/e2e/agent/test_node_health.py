"""GPUs that are held or broken, seen through a stand-in driver, and nodes that fail every job."""

import getpass
import os
import shutil
from pathlib import Path

import pytest

from faults import attempt_stories, wait_for_attempt, wait_for_node
from gpu_driver import Driver
from harness import Process, assert_mentions, eventually, python, shell, write_tree

MIB = 1 << 20
GIB = 1 << 30
PRINT_GPUS = shell("echo $CUDA_VISIBLE_DEVICES")


@pytest.fixture
def driver(tmp_path):
    return Driver(tmp_path / "driver")


@pytest.fixture
def add_box(site, driver):
    """Starts the scheduler, and adds the node `box`, which has that driver."""
    site.start_scheduler()
    return lambda *flags, **options: site.add_node(
        "box", *flags, fake_gpus=0, env=driver.env, **options
    )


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


def process_named(site, tmp_path, name):
    (tmp_path / name).symlink_to(shutil.which("sleep"))
    return site.spawn(tmp_path / name, 600).popen.pid


def test_small_processes_of_a_desktop_hold_no_gpu_but_a_game_does(site, driver, add_box, tmp_path):
    sharer = process_named(site, tmp_path, "gnome-remote-desktop-daemon")
    browser, game = (process_named(site, tmp_path, name) for name in ("chrome", "game"))
    driver.report(
        f"process 0 {sharer} {250 * MIB}",
        *(f"process 0 {browser} {400 * MIB}", f"draws 0 {browser}"),
        *(f"process 1 {game} {6 * GIB}", f"draws 1 {game}"),
    )

    add_box()

    assert list(blocked_gpus(site)) == [1]
    assert site.cli("run", "--gpus", 1, *PRINT_GPUS).out == "0\n"


def test_mps_server_holds_no_gpu_but_its_clients_do(site, driver, add_box, tmp_path):
    server = process_named(site, tmp_path, "nvidia-cuda-mps-server")
    client = process_named(site, tmp_path, "simulation")
    servers = [f"process {gpu} {server} {30 * MIB}" for gpu in (0, 1)]
    driver.report(*servers, f"client 1 {client} {300 * MIB}")

    add_box()

    [(gpu, reason)] = blocked_gpus(site).items()
    assert gpu == 1
    assert_mentions(reason, "simulation")


def test_up_takes_a_tolerance_and_remembers_it(start_cluster, client, driver):
    driver.report(f"process 0 {client.spawn('sleep', 600).popen.pid} {GIB}")
    cluster = start_cluster(env=driver.env)
    assert len(cluster.nodes()["node-1"]["blocked_gpus"]) == 1

    cluster.up("--gpu-tolerance", "2G", env=driver.env)
    cluster.down()
    cluster.up(env=driver.env)

    assert cluster.cli("run", "--gpus", 2, *PRINT_GPUS).out == "0,1\n"


def test_mig_gpu_is_left_out_with_that_reason(start_cluster, driver):
    driver.report("mig 0 1")
    cluster = start_cluster(env=driver.env)

    [gpu] = cluster.nodes()["node-1"]["gpus"]

    assert gpu["index"] == 1
    assert cluster.cli("run", "--gpus", 1, *PRINT_GPUS).out == gpu["uuid"] + "\n"
    doctor = cluster.cli("doctor", "--no-all-reduce", status=None).out
    for said in (cluster.up(env=driver.env).err, doctor):
        assert_mentions(said, "GPU 0 is left out", "MIG mode", "-mig 0")


def test_node_without_its_fabric_manager_takes_jobs_once_that_runs(site, driver, add_box):
    driver.report("fabric 0 2", "fabric 1 2")
    box = add_box(state="SET_ASIDE")
    job = site.submit("--gpus", 2, *PRINT_GPUS)

    assert_mentions(site.nodes()[box.name]["reason"], "Fabric Manager", "802")
    assert_mentions(site.cli("why", job).out, "Fabric Manager")

    driver.report("fabric 0 3", "fabric 1 3")
    assert attempt_stories(site.wait(job)) == [("box", "COMPLETED")]


def test_agent_loads_the_module_that_a_container_cannot(site, driver, add_box, tmp_path):
    if Path("/dev/nvidia-uvm").exists():
        pytest.skip("it is loaded here")
    tools = write_tree(tmp_path / "tools", {"nvidia-modprobe": '#!/bin/sh\necho "$@" >"$0.args"'})
    (tools / "nvidia-modprobe").chmod(0o755)
    driver.env["PATH"] = f"{tools}:{os.environ['PATH']}"

    add_box()

    assert (tools / "nvidia-modprobe.args").read_text() == "-u -c=0\n"


def test_each_rank_runs_on_the_cpus_beside_its_gpu(site, driver, add_box, tmp_path):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs the CPUs 0 and 1")

    def part(kind, index, mask, within=""):
        names = ("cpuset", "complete_cpuset", "nodeset", "complete_nodeset")
        sets = " ".join(f'{name}="{mask:#x}"' for name in names)
        return f'<object type="{kind}" os_index="{index}" {sets}>{within}</object>'

    def socket(cpu, gpu):
        card = f'pci_busid="0000:{gpu}1:00.0" pci_type="0302 [10de:2330] [0000:0000] a1"'
        within = part("NUMANode", cpu, 1 << cpu) + part("PU", cpu, 1 << cpu)
        return part("Package", cpu, 1 << cpu, f'{within}<object type="PCIDev" {card}/>')

    machine = part("Machine", 0, 0b11, socket(cpu=0, gpu=1) + socket(cpu=1, gpu=0))
    (tmp_path / "machine.xml").write_text(f'<topology version="2.0">{machine}</topology>')
    driver.env["HWLOC_XMLFILE"] = str(tmp_path / "machine.xml")
    add_box("--cpus", 2)
    print_cpus = python("import os; print(sorted(os.sched_getaffinity(0)))")

    ranks = site.cli("run", "--gpus", 2, "--ddp", *print_cpus).out

    assert sorted(ranks.splitlines()) == ["[0] [1]", "[1] [0]"]
    assert site.cli("run", "--gpus", 1, *print_cpus).out == "[1]\n"
    greedy = site.cli("run", "--gpus", 1, "--cpus", 2, *print_cpus).out
    assert greedy == f"{sorted(os.sched_getaffinity(0))}\n"
    assert_mentions(site.cli("doctor", "--no-all-reduce", status=None).out, "nearest to their GPUs")


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        *(([f"xid 0 {xid}"], f"Xid {xid}") for xid in (46, 110, 136, 154, 155, 156, 158)),
        (["xid 0 109"] * 3, "Xid 109"),
        (["xid 0 109", "recovery 0 1"], "Xid 109"),
        (["recovery 0 2"], "needs a reset"),
        (["unreset 0 1"], "needs a reset"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[-1],
)
def test_gpu_that_needs_a_reset_is_broken(site, driver, add_box, facts, words):
    driver.report(*facts)

    add_box(state="SET_ASIDE")

    [(gpu, reason)] = blocked_gpus(site).items()
    assert gpu == 0
    assert_mentions(reason, words)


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
    xids = [f"xid 0 {xid}" for xid in (13, 31, 43, 109, 154)]
    driver.report(*xids, "recovery 0 0", f"process 1 {outsider.pid} {GIB}")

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
