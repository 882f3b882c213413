"""Libraries that were written for Slurm, on its stand-ins: Lightning, submitit and torchrun."""

import json
import os
import textwrap

import pytest

from harness import eventually, free_port, write_tree

SLOW_S = 300

LIGHTNING_MODEL = """\
import json, os, pathlib, time
import lightning, torch

class Line(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, x):
        return (self.layer(x) - 2 * x).square().mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)

def fit(model, **options):
    quiet = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False)
    trainer = lightning.Trainer(accelerator="cpu", **quiet, **options)
    trainer.fit(model, torch.utils.data.DataLoader(torch.linspace(-1, 1, 8).reshape(8, 1)))
    return trainer
"""


@pytest.fixture
def slurm(clients, start_cluster):
    """Starts a program as a Slurm user would, with the libraries' Python, on two nodes."""
    cluster = start_cluster("--nodes", 2, "--fake-gpus", 2, "--cpus", 4)
    stand_ins = cluster.cli("slurm-path").out.strip()
    env = {
        "PATH": f"{stand_ins}:{clients}:{os.environ['PATH']}",
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    return lambda *argv: cluster.spawn(*argv, env=env)


def write_job(folder, script, program, preamble=""):
    header = "#!/bin/bash\n#SBATCH --output=log.txt --open-mode=append\n"
    files = {
        "job.sbatch": header + textwrap.dedent(script),
        "train.py": preamble + textwrap.dedent(program),
    }
    write_tree(folder, files)


def assert_succeeds(sbatch, folder):
    ended = sbatch.finish(status=None, timeout=SLOW_S)
    assert ended.status == 0, ended.err + "".join(log.read_text() for log in folder.glob("log.txt"))


def read_json(folder, pattern):
    return [json.loads(path.read_text()) for path in sorted(folder.glob(pattern))]


def test_lightning_finds_its_ranks_over_two_nodes(slurm, folder):
    # Lightning's own choice of port follows the job's id, which other tests' clusters share.
    script = f"""\
        #SBATCH --nodes=2 --ntasks-per-node=1
        MASTER_PORT={free_port()} srun python train.py
        """
    program = """
        model = Line()
        trainer = fit(model, strategy="ddp", num_nodes=2, devices=1, max_epochs=2)
        found = {
            "by": type(trainer.strategy.cluster_environment).__name__,
            "place": [trainer.node_rank, trainer.local_rank, trainer.world_size],
            "weight": model.layer.weight.item(),
        }
        pathlib.Path(f"rank{trainer.global_rank}.json").write_text(json.dumps(found))
        # Lightning leaves Gloo's threads running, and one that frees its last tensor while
        # Python shuts down aborts the process. This joins them.
        torch.distributed.destroy_process_group()
        """
    write_job(folder, script, program, LIGHTNING_MODEL)

    assert_succeeds(slurm("sbatch", "--wait", "job.sbatch"), folder)

    first, second = read_json(folder, "rank*.json")
    assert first["by"] == second["by"] == "SLURMEnvironment"
    assert (first["place"], second["place"]) == ([0, 0, 2], [1, 0, 2])
    assert first["weight"] == second["weight"]


def test_lightning_requeues_on_its_signal_and_resumes(slurm, folder):
    script = """\
        #SBATCH --signal=SIGUSR1@90 --time=60
        srun python train.py
        """
    program = """
        restarts = int(os.environ.get("SLURM_RESTART_COUNT", 0))

        class Interrupted(Line):
            def on_train_start(self):
                start = {"job": os.environ["SLURM_JOB_ID"], "step": self.global_step}
                pathlib.Path(f"start{restarts}.json").write_text(json.dumps(start))

            def on_train_epoch_start(self):
                while self.current_epoch == 1 and not (restarts or self.trainer.received_sigterm):
                    pathlib.Path("midway").touch()
                    time.sleep(0.05)

        fit(Interrupted(), max_epochs=3)
        """
    write_job(folder, script, program, LIGHTNING_MODEL)
    sbatch = slurm("sbatch", "--wait", "job.sbatch")
    eventually(
        lambda: (folder / "midway").exists() or sbatch.popen.poll() is not None,
        "the first epoch",
        SLOW_S,
    )
    assert (folder / "midway").exists(), sbatch.err + (folder / "log.txt").read_text()
    [first] = read_json(folder, "start*.json")

    # The signal that the time limit would bring.
    slurm("scancel", "--signal=USR1", first["job"]).finish()

    assert_succeeds(sbatch, folder)
    assert read_json(folder, "start*.json") == [
        {"job": first["job"], "step": 0},
        {"job": first["job"], "step": 8},
    ]


def test_submitit_runs_a_function_and_a_map(slurm):
    program = """
        import operator, submitit

        def place():
            job = submitit.JobEnvironment()
            return job.global_rank, job.node, job.num_tasks, len(job.hostnames)

        executor = submitit.AutoExecutor(folder="logs")
        print(executor.cluster)
        executor.update_parameters(timeout_min=5, nodes=2, tasks_per_node=1, gpus_per_node=1)
        print(executor.submit(place).results())
        executor.update_parameters(nodes=1, slurm_array_parallelism=2)
        jobs = executor.map_array(operator.mul, [1, 2, 3], [4, 5, 6])
        print([job.result() for job in jobs], [job.job_id.split("_")[1] for job in jobs])
        """

    ran = slurm("python", "-c", textwrap.dedent(program)).finish(timeout=SLOW_S)

    assert ran.out.splitlines() == [
        "slurm",
        "[(0, 0, 2, 2), (1, 1, 2, 2)]",
        "[4, 10, 18] ['0', '1', '2']",
    ]


def test_srun_torchrun_trains_with_a_host_from_scontrol(slurm, folder):
    script = f"""\
        #SBATCH --nodes=2 --ntasks-per-node=1
        head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
        srun bash -c 'torchrun --nnodes="$SLURM_NNODES" --node-rank="$SLURM_NODEID" "$@"' - \\
            --nproc-per-node=1 --master-addr="$head" --master-port={free_port()} train.py
        """
    program = """
        import json, pathlib
        import torch, torch.distributed as dist

        dist.init_process_group("gloo")
        layer = torch.nn.Linear(1, 1, bias=False)
        model = torch.nn.parallel.DistributedDataParallel(layer)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.25)
        # The ranks pull towards 1 and 3, so only shared gradients lead to 2.
        target = 1 + 2 * dist.get_rank()
        for _ in range(20):
            optimizer.zero_grad()
            (model(torch.ones(1)) - target).square().sum().backward()
            optimizer.step()
        pathlib.Path(f"rank{dist.get_rank()}.json").write_text(json.dumps(layer.weight.item()))
        dist.barrier()
        dist.destroy_process_group()
        """
    write_job(folder, script, program)

    assert_succeeds(slurm("sbatch", "--wait", "job.sbatch"), folder)

    assert read_json(folder, "rank*.json") == pytest.approx([2, 2], abs=0.001)
