"""TensorFlow, torchrun and accelerate, inside jobs."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import REPOSITORY, assert_mentions, shell

SLOW_S = 300
SUM_OF_RANKS = """\
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
print(f"rank {dist.get_rank()} of {dist.get_world_size()} has {total.item()}")
dist.destroy_process_group()
"""
GATHERED_RANKS = """\
import torch
from accelerate import Accelerator

accelerator = Accelerator(cpu=True)
ranks = accelerator.gather(torch.tensor([accelerator.process_index]))
print(f"process {accelerator.process_index} sees {ranks.tolist()}")
accelerator.end_training()
"""


@pytest.fixture(scope="session")
def tensorflow_python():
    if not (prefix := os.environ.get("TENSORFLOW_ENVIRONMENT")):
        pytest.skip("needs ./dev test --all")
    return Path(prefix) / "bin/python"


def test_every_worker_finds_the_same_cluster_in_tf_config_and_its_own_place(cluster):
    flags = ["--nodes", 2, "--procs-per-node", 2, "--tensorflow"]
    job = cluster.complete(*flags, "--", "printenv", "TF_CONFIG")

    configs = [json.loads(cluster.logs(job, "--rank", rank)) for rank in range(4)]
    assert len(set(configs[0]["cluster"]["worker"])) == 4
    for rank, config in enumerate(configs):
        assert config["cluster"] == configs[0]["cluster"]
        assert config["task"] == {"type": "worker", "index": rank}


def test_tensorflow_trains_over_two_workers_and_logs_its_accuracy(
    tensorflow_python, cluster, folder
):
    shutil.copy(REPOSITORY / "examples/tensorflow/train.py", folder)
    flags = ["--nodes", 2, "--tensorflow", "--input", f"mnist={REPOSITORY / 'examples/mnist'}"]
    job = cluster.submit(*flags, "--", tensorflow_python, "train.py", "--epochs", 2)
    cluster.wait(job, timeout=SLOW_S)

    [_, (epoch, accuracy)] = cluster.curves(job)["accuracy"]
    assert epoch == 2
    assert accuracy > 0.85
    for rank in (0, 1):
        log = cluster.logs(job, "--rank", rank).decode()
        assert f"epoch 2 on 2 replicas: accuracy {accuracy:.3f}" in log


def test_torchrun_joins_two_nodes(cluster, folder):
    (folder / "train.py").write_text(SUM_OF_RANKS)
    launch = shell("""
        torchrun --nnodes $MUSTER_NUM_NODES --node-rank $NODE_RANK --nproc-per-node 1 \\
            --master-addr $MASTER_ADDR --master-port $MASTER_PORT train.py
    """)
    ran = cluster.cli("run", "--nodes", 2, *launch, timeout=SLOW_S)
    assert_mentions(ran.out, "rank 0 of 2 has 3", "rank 1 of 2 has 3")


def test_accelerate_launches_on_two_nodes(clients, cluster, folder):
    (folder / "train.py").write_text(GATHERED_RANKS)
    # Without GPUs it starts one process on each machine, which must be told its rank.
    launch = shell(f"""
        RANK=$NODE_RANK WORLD_SIZE=2 {clients}/accelerate launch --cpu --num_processes 2 \\
            --num_machines $MUSTER_NUM_NODES --machine_rank $NODE_RANK \\
            --main_process_ip $MASTER_ADDR --main_process_port $MASTER_PORT train.py
    """)
    ran = cluster.cli("run", "--nodes", 2, *launch, timeout=SLOW_S)
    assert_mentions(ran.out, "process 0 sees [0, 1]", "process 1 sees [0, 1]")
