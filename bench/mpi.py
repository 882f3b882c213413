"""Times an MPI program as a job over two nodes, beside mpirun alone on this machine."""

import argparse
import os
import shlex
import statistics
import time
from pathlib import Path

from _cluster import Cluster, local_cluster

RANKS = 4
RESULT = f"of {RANKS}: sum"
SOURCE = Path(__file__).parents[1] / "tests/support/data/all_reduce.c"


def seconds_to_result(cluster: Cluster, *command: str) -> float:
    """Until every rank has printed its sum."""
    start = time.perf_counter()
    with cluster.background(*command) as process:
        assert process.stdout
        sums = (line for line in process.stdout if RESULT in line)
        for _ in range(RANKS):
            next(sums)
        taken = time.perf_counter() - start
        process.wait()
    return taken


def compare(cluster: Cluster, program: list[str], rounds: int) -> None:
    script = cluster.scratch / "job.sbatch"
    script.write_text(f"#!/bin/sh\n#SBATCH -N2 --ntasks-per-node=2\nmpirun {shlex.join(program)}\n")
    alone = ["--allow-run-as-root", "--bind-to", "none", "--host", f"localhost:{RANKS}"]
    shape = ["--nodes", "2", "--procs-per-node", "2"]
    ways = {
        "mpirun alone": ["mpirun", *alone, *program],
        "muster run --mpi": ["muster", "run", "--mpi", *shape, "--", "mpirun", *program],
        "a Slurm script": ["muster", "run", str(script)],
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds):
        for name, command in ways.items():
            times[name].append(seconds_to_result(cluster, *command))
    least = statistics.median(times["mpirun alone"])
    for name, samples in times.items():
        median = statistics.median(samples)
        print(f"{Path(program[0]).name}, {name}: {median * 1000:.0f} ms, {median / least:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    prefix = Path(os.environ["LAUNCHERS_ENVIRONMENT"])
    os.environ["PATH"] += f":{prefix}/bin"
    with local_cluster("--nodes", "2", "--cpus", "4") as cluster:
        program = str(cluster.scratch / "all-reduce")
        flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi"]
        cluster.spawn("cc", str(SOURCE), "-o", program, *flags)
        compare(cluster, [program], rounds)
        compare(cluster, ["echo", RESULT], rounds)


if __name__ == "__main__":
    main()
