"""Checks what the agent learns from the driver: its GPUs, their use, and who else holds them."""

import math
from collections.abc import Callable
from contextlib import ExitStack

from .cluster import Cluster
from .drivers import GIB, Driver
from .step import expect

# CUDA leaves out the memory that the driver keeps for itself.
MEMORY_TOLERANCE = 0.1
BUSY = 0.5


def check_discovery(driver: Driver, cluster: Cluster) -> str:
    found = {gpu["uuid"]: gpu for gpu in cluster.node()["gpus"]}
    views = driver.views()
    for witness, gpus in views.items():
        uuids = sorted(gpu.uuid for gpu in gpus)
        expect(sorted(found) == uuids, f"Muster has {sorted(found)}, and {witness} has {uuids}")
        for gpu in gpus:
            ours = found[gpu.uuid]
            expect(
                ours["model"] == gpu.model
                and math.isclose(ours["memory_bytes"], gpu.memory_bytes, rel_tol=MEMORY_TOLERANCE),
                f"Muster has {ours}, and {witness} has {gpu}",
            )
    return f"UUIDs, models and memory agree with {' and '.join(views)}"


def check_readings(driver: Driver, cluster: Cluster) -> str:
    def has_busy_reading(job: int) -> bool:
        expect(not cluster.ask("show", job)["end_time"], "the busy job ended by itself")
        curves = cluster.ask("metrics", job, "--usage")
        uses = [curves.get(f"gpu{gpu['index']}", []) for gpu in gpus]
        return any(point["value"] >= BUSY for curve in uses for point in curve)

    gpus = cluster.node()["gpus"]
    with driver.busy() as command, cluster.job("submit", "--gpus", 1, "--", *command) as job:
        cluster.step.wait_for(lambda: has_busy_reading(job), f"a reading of {BUSY:.0%} or more")
    usage = cluster.ask("show", job)["attempts"][-1]["tasks"][0]["usage"]
    expect(usage and len(usage["gpus"]) == 1, f"the job's usage is not of one GPU: {usage}")
    utilization, peak = usage["gpus"][0]["utilization"], usage["gpus"][0]["peak_memory_bytes"]
    finding = f"{utilization:.0%} busy on average, with a peak of {peak / GIB:.1f} GiB"
    expect(utilization > 0 and peak >= GIB, f"the job's usage says {finding}")
    return finding


def blocked_gpus(cluster: Cluster) -> dict[str, str]:
    return {gpu["uuid"]: gpu["reason"] for gpu in cluster.node()["blocked_gpus"]}


def wait_until_blocked(cluster: Cluster, uuid: str) -> str:
    return cluster.step.wait_for(lambda: blocked_gpus(cluster).get(uuid), "the holder to be seen")


def wait_until_free(cluster: Cluster) -> None:
    cluster.step.wait_for(lambda: not blocked_gpus(cluster), "every GPU to be free")


def check_holder_is_named(driver: Driver, cluster: Cluster) -> str:
    wait_until_free(cluster)
    with driver.holder() as (pid, uuid):
        reason = wait_until_blocked(cluster, uuid)
    expect(f"pid {pid}" in reason, f"the holder has pid {pid}, and Muster says: {reason}")
    return reason


def check_held_gpu_is_withheld(driver: Driver, cluster: Cluster) -> str:
    wait_until_free(cluster)
    on_all_gpus = ("--gpus", len(cluster.node()["gpus"]), "--", "printenv", "MUSTER_GPUS")
    with ExitStack() as holding:
        _, uuid = holding.enter_context(driver.holder())
        wait_until_blocked(cluster, uuid)
        with cluster.job("submit", *on_all_gpus) as job:
            cluster.muster("wait", job, "--timeout", "1s", may_fail=True)
            shown = cluster.ask("show", job)
            expect(not shown["attempts"], f"a job was given the held GPU, and is {shown['state']}")
            holding.close()
            expect(uuid in cluster.finish(job), "the job was not given the GPU that was held")
    return "a job waited for the GPU, and ran once the holder had ended"


CHECKS: dict[str, Callable[[Driver, Cluster], str]] = {
    "the agent finds the GPUs": check_discovery,
    "a busy job shows its GPU's use": check_readings,
    "a foreign holder is named": check_holder_is_named,
    "a held GPU is withheld, and then given out": check_held_gpu_is_withheld,
}
