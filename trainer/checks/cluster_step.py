"""Starts clusters from the archive, one after another, and runs their checks."""

import os
from collections.abc import Callable, Mapping
from functools import partial

from . import doctor, gpu_checks, isolation, recovery, training
from .cluster import Cluster, TeamCluster
from .drivers import STAND_IN, Driver, RealDriver, StandInDriver
from .report import Result
from .step import Step

Checks = Mapping[str, Callable[[Cluster], str | Result]]

FAKE_GPUS = ("--fake-gpus", 2)


def run(step: Step) -> None:
    has_gpus = step.machine.has_gpus
    options = () if has_gpus else FAKE_GPUS
    on_driver = driver_checks(RealDriver(step))
    if not has_gpus:
        skip(step, on_driver, "it needs NVIDIA's driver")
        run_on_stand_in(step)
    checks = {
        **(on_driver if has_gpus else {}),
        **doctor.CHECKS,
        **training.CHECKS,
        "a job resumes after a rank is killed": recovery.check_job_resumes,
    }
    run_on(Cluster(step, "local"), "`muster up` starts a cluster", options, checks)

    if os.geteuid() == 0:
        run_on(TeamCluster(step, "team"), "a team's cluster starts", options, isolation.CHECKS)
    else:
        skip(step, isolation.CHECKS, "it needs root")

    for victim in (0, 1):
        name = f"the other rank exits after rank {victim} is killed"
        step.check(name, partial(recovery.check_survivor_exits, step, victim))


def driver_checks(driver: Driver, label: str = "") -> Checks:
    return {label + name: partial(body, driver) for name, body in gpu_checks.CHECKS.items()}


def run_on_stand_in(step: Step) -> None:
    """Proves nothing about a GPU, but finds the checks' own faults before they meet one."""
    if STAND_IN.exists():
        driver, label = StandInDriver(step), "stand-in driver: "
        cluster = Cluster(step, "stand-in", driver.variables)
        run_on(cluster, f"{label}a cluster starts", (), driver_checks(driver, label))


def run_on(cluster: Cluster, title: str, options: tuple[object, ...], checks: Checks) -> None:
    step = cluster.step
    try:
        if not step.check(title, partial(cluster.start, *options)):
            skip(step, checks, "its cluster did not start")
            return
        for name, body in checks.items():
            step.check(name, partial(body, cluster))
    finally:
        cluster.stop()


def skip(step: Step, checks: Checks, reason: str) -> None:
    for name in checks:
        step.add(Result("skipped", name, reason))
