"""Stalls, stacks and stragglers, with real PyTorch on four ranks over two nodes."""

import os
import re
import signal
import sys
import textwrap
import time

import pytest

from harness import REPOSITORY, Process, assert_mentions, eventually, python, shell

SLOW_S = 240
TRAIN = """\
import os, sys, time
import torch
import torch.distributed as dist

fault = sys.argv[1]
dist.init_process_group("gloo")
rank = dist.get_rank()


class Numbers(torch.utils.data.Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        if fault == "loader" and rank == 3 and index == 20:
            signal_that_never_comes = os.read(os.pipe()[0], 1)  # the loader
        return torch.ones(4)


model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 4))
for step, batch in enumerate(torch.utils.data.DataLoader(Numbers(), num_workers=1)):
    time.sleep(0.15 if fault == "slow" and rank == 2 else 0.05)  # the work
    model(batch).sum().backward()  # the gradients
    if fault == "mismatch" and rank == 1 and step == 20:
        dist.broadcast(torch.ones(9), 0)  # the wrong collective
    else:
        dist.all_reduce(torch.ones(1))  # the right collective
    if rank == 0:
        print("step", step)
"""


def line_of(comment):
    lines = TRAIN.splitlines()
    return f"train.py:{next(i for i, line in enumerate(lines, 1) if line.endswith(comment))}"


@pytest.fixture
def train(cluster, folder):
    def submit(fault, *flags):
        (folder / "train.py").write_text(TRAIN)
        job = cluster.submit("--gpus", 4, "--ddp", *flags, "--", sys.executable, "train.py", fault)
        eventually(lambda: b"step 19" in cluster.logs(job), "its twentieth step", SLOW_S)
        return job

    return submit


def test_a_deadlocked_loader_is_marked_and_named_and_the_job_runs_on(cluster, train):
    job = train("loader")
    eventually(lambda: cluster.show(job)["reason_code"] == "STALLED", "the mark", SLOW_S)

    assert_mentions(cluster.cli("jobs").out, "RUNNING", "stalled: no output or event for")
    why = cluster.json("why", job)
    assert why["summary"] == (
        f"rank 3 is in __getitem__ at {line_of('the loader')}; "
        f"3 ranks wait in backward at {line_of('the gradients')}"
    )
    assert (why["rank"], why["state"]) == (3, "RUNNING")
    shown = cluster.cli("stacks", job, "--all").out
    assert_mentions(shown, "(0-2)", "torch/utils/data/_utils/fetch.py", "_worker_loop")

    # Those of the stall outlast the job, from both nodes.
    cluster.cli("cancel", job)
    cluster.wait(job, status=None)
    assert cluster.json("stacks", job)["summary"] == why["summary"]


@pytest.mark.parametrize("limit", [("--hang-timeout", "18s"), ("--time-limit", "10m")])
def test_a_mismatched_collective_is_named_after_the_kill(cluster, train, limit):
    submitted = time.monotonic()
    job = train("mismatch", "--no-requeue", *limit)
    if limit[0] == "--time-limit":
        ran = time.monotonic() - submitted
        cluster.cli("change", job, "--time-limit", f"{ran + 15:.0f}s")
    cluster.wait(job, status=124, timeout=SLOW_S)

    why = cluster.json("why", job)
    assert why["summary"].startswith(
        f"rank 1 waits in broadcast at {line_of('the wrong collective')}; "
        f"3 ranks wait in all_reduce at {line_of('the right collective')}; it "
    )
    assert (why["rank"], why["remedy"]) == (1, f"muster rerun {job}")


def test_a_rank_that_is_three_times_as_slow_is_named(cluster, train):
    job = train("slow")
    why = cluster.json("why", job)
    assert why["summary"].startswith(f"rank 2 holds the others up: it was at {line_of('the work')}")
    assert why["rank"] == 2
    assert b"deprecated" not in cluster.logs(job)

    [first, second] = cluster.show(job)["attempts"][0]["tasks"]
    used = first["usage"]["ranks"] + second["usage"]["ranks"]
    assert [each["rank"] for each in used] == [0, 1, 2, 3]
    assert all(each["cpu_seconds"] > 0.1 and each["peak_memory_bytes"] > 2**25 for each in used)


def test_ranks_that_work_alike_have_no_straggler(cluster):
    job = cluster.submit("--gpus", 4, "--ddp", *python("import time; print('up'); time.sleep(99)"))
    eventually(lambda: cluster.logs(job).count(b"up") == 4, "every rank's start")
    assert cluster.json("why", job)["summary"].startswith("it has run for")


def test_the_workers_of_torchrun_are_the_ranks(cluster, folder):
    (folder / "train.py").write_text(TRAIN)
    launch = "torchrun --nproc-per-node 2 --master-port $MASTER_PORT train.py mismatch"
    job = cluster.submit("--gpus", 2, *shell(launch))
    eventually(lambda: b"step 19" in cluster.logs(job), "its twentieth step", SLOW_S)
    expected = [
        f"rank 0 waits in all_reduce at {line_of('the right collective')}",
        f"rank 1 waits in broadcast at {line_of('the wrong collective')}",
    ]
    eventually(lambda: cluster.json("stacks", job)["summary"] == "; ".join(expected), "the hang")


def test_native_ranks_are_unwound_and_a_stopped_one_stays_stopped(cluster):
    data = REPOSITORY / "examples/mnist"
    started = cluster.cli("train", "--data", data, "--gpus", 2, "--epochs", 9999, "--detach")
    job = int(started.out)
    eventually(lambda: cluster.show(job)["checkpoints"], "its first checkpoint", SLOW_S)

    def process_of(number):
        listing = f"grep -l -z -x RANK={number} /proc/[0-9]*/environ 2>&- | xargs grep -l -z -x "
        line = shell(f"{listing} MUSTER_TASK_DIR=$MUSTER_TASK_DIR")
        found = cluster.cli("exec", job, "--rank", 1 - number, *line)
        return Process(found.out.split("/")[2])

    def stacks_once_it_waits(number):
        stacks = cluster.json("stacks", job)
        return stacks if f"rank {number} waits in" in stacks["summary"] else None

    # MKL's kernels cannot be unwound, so rank 1 is stopped while it waits.
    other, rank = process_of(0), process_of(1)
    os.kill(other.pid, signal.SIGSTOP)
    eventually(lambda: stacks_once_it_waits(1), "rank 1's wait")
    os.kill(rank.pid, signal.SIGSTOP)
    os.kill(other.pid, signal.SIGCONT)

    stacks = eventually(lambda: stacks_once_it_waits(0), "rank 0's wait")
    assert stacks["summary"].startswith("rank 1 is stopped by a signal")
    assert "main" in [frame["function"] for frame in stacks["groups"][0]["frames"]]
    assert "rank 1 is stopped" in cluster.json("stacks", job)["summary"]
    saved = cluster.show(job)["checkpoints"]
    os.kill(rank.pid, signal.SIGCONT)
    eventually(lambda: cluster.show(job)["checkpoints"] != saved, "its next checkpoint")


def test_a_limit_has_the_flight_recorder_dumped_into_the_outputs(cluster):
    # As PyTorch's NCCL backend does, which needs a GPU.
    recorder = textwrap.dedent("""
        import os, time
        assert int(os.environ["TORCH_NCCL_TRACE_BUFFER_SIZE"]) > 0
        os.mkfifo(pipe := os.environ["TORCH_NCCL_DEBUG_INFO_PIPE_FILE"] + "0.pipe")
        asked = os.read(os.open(pipe, os.O_RDWR), 128)
        with open(os.environ["TORCH_NCCL_DEBUG_INFO_TEMP_FILE"] + "0", "w") as dump:
            dump.write("dumped")
        time.sleep(99)
    """)
    flags = ["--gpus", 1, "--time-limit", "9s", "--hang-timeout", "1h"]
    job = cluster.complete(*flags, "--", sys.executable, "-c", recorder, status=124)
    assert cluster.outputs(job) == {"nccl_trace_rank_0": "dumped"}
    assert cluster.json("why", job)["remedy"].endswith("--time-limit 18s")


def test_a_job_that_never_stalled_has_no_stacks_after_its_end(cluster):
    job = cluster.complete("--", "true")
    assert_mentions(cluster.cli("stacks", job, status=None).err, "does not run", f"why {job}")


@pytest.mark.parametrize(
    ("message", "cause", "advice"),
    [
        ("torch.OutOfMemoryError: CUDA out of memory.", "GPU ran out of memory", "--gpu-memory"),
        ("It is possible that dataloader's workers are out of shared memory.", "shm", "workers"),
        ("[Rank 0] Watchdog caught collective operation timeout", "timed out", "nccl_trace"),
    ],
)
def test_a_usual_error_gets_advice(cluster, message, cause, advice):
    job = cluster.complete(*shell(f'echo "{message}"; seq 200; exit 1'), status=1)
    why = cluster.json("why", job)
    assert cause in why["summary"]
    assert advice in " ".join(why["details"])


@pytest.mark.parametrize("flags", [("--nodes", 2), ("--nodes", 1)])
def test_a_rank_that_left_early_is_named_beside_its_victim(cluster, flags):
    script = '[ $RANK = 1 ] && exit; sleep 2; echo "Connection closed by peer"; exit 1'
    job = cluster.complete("--gpus", 2, "--ddp", *flags, *shell(script), status=1)
    assert re.search("rank 1 (had )?exited with status 0", cluster.cli("why", job).out)


def test_a_leak_is_traced_to_its_rank(cluster):
    leaky = python("""
        import os, time
        kept = []
        while True:
            kept.append(b"x" * 2**21 * int(os.environ["RANK"]))
            time.sleep(0.1)
    """)
    job = cluster.submit("--procs-per-node", 2, "--memory", "300M", *leaky)
    cluster.wait(job, status=137, timeout=SLOW_S)
    assert_mentions(cluster.cli("why", job).out, "The memory of rank 1 grew steadily", "leak")
