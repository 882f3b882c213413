"""The recipe in examples/ray, on a cluster whose network has only loopback."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import REPOSITORY, Cluster, assert_mentions, eventually, unique
from hosts import SYSTEM_PATH

MEMORY_GIB = 2
# Describes its cluster, waits at the gate, runs a task on each node again, and fails.
FAILING_DRIVER = """\
import json, os, pathlib, subprocess, sys, time
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

@ray.remote(num_gpus=1)
def describe():
    session = pathlib.Path(os.environ["TMPDIR"], "ray/session_latest")
    log = session / "logs/dashboard_agent.log"
    while not (log.exists() and ("HTTP service" in (text := log.read_text()) or "routes." in text)):
        time.sleep(0.1)
    return os.environ["MUSTER_NODE"], {
        "gpus": os.environ["CUDA_VISIBLE_DEVICES"],
        "serves_http": "HTTP service will be disabled" not in text,
    }

def on_each_node():
    places = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in ray.nodes()]
    return dict(ray.get([describe.options(scheduling_strategy=one).remote() for one in places]))

def connect(token):
    code = "import os, ray; ray._raylet.GcsClient(os.environ['RAY_ADDRESS'])"
    env = os.environ | {"RAY_AUTH_TOKEN": token}
    ended = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    return ended.returncode, ended.stderr

ray.init()
seen = {"resources": ray.cluster_resources(), "before": on_each_node()}
seen |= {"own_token": connect(os.environ["RAY_AUTH_TOKEN"]), "other_token": connect("other")}
print("at the gate")
while os.path.exists(sys.argv[1]):
    time.sleep(0.05)
seen["after"] = on_each_node()
pathlib.Path(os.environ["MUSTER_OUTPUT_DIR"], "seen.json").write_text(json.dumps(seen))
sys.exit(7)
"""


class OfflineCluster(Cluster):
    """A local cluster in the network namespace of another process."""

    def __init__(self, home, folder, holder):
        super().__init__(home, folder)
        self._network = Path(f"/proc/{holder}/ns/net")

    def spawn(self, *argv, **options):
        enter = shutil.which("nsenter", path=SYSTEM_PATH)
        return super().spawn(enter, f"--net={self._network}", *argv, **options)

    def programs_from(self, prefix):
        """The names of the programs below `prefix` that run in this network."""
        names = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                program = (process / "exe").readlink()
                if (process / "ns/net").samefile(self._network) and program.is_relative_to(prefix):
                    names.append(program.name)
        return names


@pytest.fixture
def offline(launchers, client, tmp_path_factory, folder):
    """Two nodes with no route out, since Ray by default contacts servers on the internet."""
    tools = {"PATH": SYSTEM_PATH}
    probe = "unshare --net ip link set lo up && nsenter --version"
    if subprocess.run(["sh", "-c", probe], env=tools, capture_output=True, check=False).returncode:
        pytest.skip("needs root, ip and nsenter, to make a network namespace")
    hold = "ip link set lo up && echo ready && exec cat"
    holder = client.spawn("unshare", "--net", "sh", "-c", hold, env=tools, stdin=subprocess.PIPE)
    holder.wait_for_output(b"ready")

    home = tmp_path_factory.mktemp("home")
    with contextlib.closing(OfflineCluster(home, folder, holder.popen.pid)) as cluster:
        try:
            cluster.up("--nodes", 2, "--fake-gpus", 2, "--cpus", 2)
            yield cluster
        finally:
            cluster.down()


@pytest.fixture(autouse=True)
def _example(folder):
    shutil.copytree(REPOSITORY / "examples/ray", folder, dirs_exist_ok=True)


def test_two_ray_jobs_share_nodes_and_each_ends_with_its_driver(offline, launchers, folder, gate):
    env = {"PATH": f"{launchers}:{os.environ['PATH']}", "RAY_AUTH_TOKEN": unique("token")}
    job = ("job.yaml", "--cpus", 1, "--memory", f"{MEMORY_GIB}G")
    prefix = launchers.parent.resolve()
    (folder / "failing.py").write_text(FAILING_DRIVER)

    command = ("bash", "with-ray.sh", "python", "failing.py", gate.path)
    failing = offline.submit(*job, "--", *command, env=env)
    offline.start("logs", "--follow", failing).wait_for_output(b"at the gate")
    example = offline.cli("run", *job, env=env).out
    assert_mentions(example, "2 nodes, 2 CPUs, 2 GPUs", "pi is about 3.14")
    assert offline.programs_from(prefix).count("raylet") == 2

    gate.open()
    offline.wait(failing, status=7)
    eventually(lambda: not offline.programs_from(prefix), "Ray's processes to end", timeout=10)

    seen = json.loads(offline.outputs(failing)["seen.json"])
    resources = seen["resources"]
    assert (resources["CPU"], resources["GPU"]) == (2, 2)
    assert resources["object_store_memory"] + resources["memory"] == 2 * (MEMORY_GIB << 30)
    assert seen["before"] == seen["after"]
    assert seen["after"].keys() == offline.nodes().keys()
    for node in seen["after"].values():
        assert node["gpus"].isdigit()
        assert not node["serves_http"]
    assert seen["own_token"][0] == 0
    assert seen["other_token"][0] != 0
    assert_mentions(seen["other_token"][1], "authentication")


def test_ray_is_not_started_without_a_token(offline):
    refused = offline.cli("run", "--ports", 4, "--", "bash", "with-ray.sh", "true", status=2)
    assert_mentions(refused.out, "--secret RAY_AUTH_TOKEN")
