"""The measures of the scheduler benchmark. Each starts its own daemons, and checks its results."""

import itertools
import math
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from _results import Result, Unit
from _systems import SLOTS, System, fresh_systems
from idle import resident_bytes

# It reads the clock that time.time_ns() reads.
PRINT_TIME = ("date", "+%s%N")
PRINT_START_AND_END = ("sh", "-c", "date +%s%N; exec date +%s%N")
CLIENTS = 2
# Jobs in one round.
HANDOVER_JOBS = 21
ARRAY_JOBS = 300
SUBMIT_JOBS = 150
CRASH_JOBS = 200
# Lets a system clean up after one sample before the next is taken.
SETTLE_SECONDS = 0.05
# slurmctld looks for batch jobs to start, and saves its jobs, at these intervals.
SLURM_SCHEDULING_SECONDS = 1
SLURM_SAVING_SECONDS = 5


@dataclass(frozen=True)
class Plan:
    with_slurm: bool
    runs: int
    waiting: int

    @property
    def rounds(self) -> int:
        """For the measures that take seconds."""
        return math.ceil(self.runs / 10)


def spread(seconds: float, count: int) -> list[float]:
    """Pauses that meet a timer of that period in every phase, and not always in the same."""
    return [seconds * (number + 0.5) / count for number in range(count)]


def milliseconds_to_start(output_of: Callable[[Sequence[str]], str]) -> float:
    time.sleep(SETTLE_SECONDS)
    before = time.time_ns()
    return (int(output_of(PRINT_TIME)) - before) / 1e6


def batch_output(system: System, command: Sequence[str]) -> str:
    return system.outputs([system.submit(command)])[0]


def submit_many(system: System, count: int) -> set[int]:
    with ThreadPoolExecutor(CLIENTS) as clients:
        jobs = set(clients.map(system.submit, [("true",)] * count))
    if len(jobs) != count:
        sys.exit(f"{system.name} gave {len(jobs)} ids to {count} jobs")
    return jobs


def check_waiting(system: System, count: int) -> set[int]:
    waiting = system.waiting()
    if len(waiting) != count:
        sys.exit(f"{system.name} has {len(waiting):,} waiting jobs instead of {count:,}")
    return waiting


def start(plan: Plan) -> list[Result]:
    """from a submission by the CLI to the job's first instruction"""
    title = "submission to first instruction"
    srun = Result("start_srun", f"{title}, beside srun", Unit.MILLISECONDS)
    sbatch = Result("start_sbatch", f"{title}, beside sbatch", Unit.MILLISECONDS)
    with fresh_systems(plan.with_slurm) as systems:
        muster, slurm = systems.muster, systems.slurm
        for pause in spread(SLURM_SCHEDULING_SECONDS, plan.runs):
            sample = milliseconds_to_start(partial(batch_output, muster))
            srun.add(muster.name, sample)
            sbatch.add(muster.name, sample)
            if slurm:
                srun.add(slurm.name, milliseconds_to_start(lambda command: slurm.run(*command)))
                time.sleep(pause)
                sbatch.add(slurm.name, milliseconds_to_start(partial(batch_output, slurm)))
    if not plan.with_slurm:
        return [Result(srun.key, title, srun.unit, srun.samples)]
    return [srun, sbatch]


def api(plan: Plan) -> list[Result]:
    """the same through Muster's API, on an open channel"""
    result = Result("start_api", "submission to first instruction, by API", Unit.MILLISECONDS)
    with fresh_systems(with_slurm=False) as systems:
        muster = systems.muster

        def output_of(command: Sequence[str]) -> str:
            return muster.outputs([muster.submit_by_api(command)])[0]

        check_waiting(muster, 0)  # Opens the channel.
        for _ in range(plan.runs):
            result.add(muster.name, milliseconds_to_start(output_of))
    return [result]


def run(plan: Plan) -> list[Result]:
    """`muster run -- true` and `srun true`, to their exit"""
    result = Result("run", "running `true` and waiting for it", Unit.MILLISECONDS)
    with fresh_systems(plan.with_slurm) as systems:
        for _, system in itertools.product(range(plan.runs), systems):
            time.sleep(SETTLE_SECONDS)
            before = time.monotonic()
            system.run("true")
            result.add(system.name, 1000 * (time.monotonic() - before))
    return [result]


def handover(plan: Plan) -> list[Result]:
    """from one job's end to the next one's start, when each needs the whole node"""
    result = Result("handover", "one job's end to the next one's start", Unit.MILLISECONDS)
    with fresh_systems(plan.with_slurm) as systems:
        for _, system in itertools.product(range(plan.rounds), systems):
            blocker = system.occupy(SLOTS)
            jobs = [system.submit(PRINT_START_AND_END, SLOTS) for _ in range(HANDOVER_JOBS)]
            system.cancel(blocker)
            spans = sorted(tuple(map(int, output.split())) for output in system.outputs(jobs))
            for (_, ended), (started, _) in itertools.pairwise(spans):
                if started < ended:
                    sys.exit(f"{system.name} ran two jobs at once that each need the whole node")
                result.add(system.name, (started - ended) / 1e6)
    return [result]


def array(plan: Plan) -> list[Result]:
    """jobs a second of an array of `true`, from its submission to its end"""
    result = Result("array", f"an array of `true` on {SLOTS} slots", Unit.RATE)
    with fresh_systems(plan.with_slurm) as systems:
        items = systems.muster.cluster.scratch / "items"
        items.write_text("item\n" * ARRAY_JOBS)
        for pause in spread(SLURM_SCHEDULING_SECONDS, plan.rounds):
            for system in systems:
                time.sleep(pause)
                before = time.monotonic()
                job = system.run_array(("true",), ARRAY_JOBS)
                result.add(system.name, ARRAY_JOBS / (time.monotonic() - before))
                system.check_array(job, ARRAY_JOBS)
            before = time.monotonic()
            systems.muster.cluster.spawn("xargs", f"-P{SLOTS}", "-n1", "-a", str(items), "true")
            result.add(f"bare xargs -P{SLOTS}", ARRAY_JOBS / (time.monotonic() - before))
    return [result]


def submit(plan: Plan) -> list[Result]:
    """acknowledged submissions a second to a full node, by two CLI clients"""
    result = Result("submit", "submissions, two CLI clients", Unit.RATE)
    with fresh_systems(plan.with_slurm) as systems:
        for system in systems:
            system.occupy(SLOTS)
        for done, system in itertools.product(range(plan.rounds), systems):
            before = time.monotonic()
            jobs = submit_many(system, SUBMIT_JOBS)
            result.add(system.name, SUBMIT_JOBS / (time.monotonic() - before))
            if not jobs <= check_waiting(system, (done + 1) * SUBMIT_JOBS):
                sys.exit(f"{system.name} does not list every job that it acknowledged")
    return [result]


def flood(plan: Plan) -> list[Result]:
    """the same through Muster's API, by bench-flood"""
    results = []
    for per_call, in_flight in ((1, 256), (100, 8)):
        title = f"submissions by API, {per_call} a call, {in_flight} calls in flight"
        result = Result(f"flood_{per_call}", title, Unit.RATE)
        for _ in range(plan.rounds):
            with fresh_systems(with_slurm=False) as systems:
                muster = systems.muster
                muster.occupy(SLOTS)
                seconds = muster.flood(plan.waiting, per_call, in_flight)
                result.add(muster.name, plan.waiting / seconds)
                check_waiting(muster, plan.waiting)
        results.append(result)
    return results


def listing(plan: Plan) -> list[Result]:
    """listing a long queue by the CLI, and the server's memory without and with it"""
    jobs = f"{plan.waiting:,} waiting jobs"
    result = Result("list", f"listing {jobs}", Unit.MILLISECONDS)
    idle = Result("memory_idle", "the server's memory, idle", Unit.MEGABYTES)
    loaded = Result("memory_loaded", f"the server's memory with {jobs}", Unit.MEGABYTES)
    with fresh_systems(plan.with_slurm, slurm_state_in_memory=True) as systems:
        expected = {}
        for system in systems:
            idle.add(system.name, resident_bytes(system.server_pid()) / 1e6)
            blocker = system.occupy(SLOTS)
            if system is systems.muster:
                systems.muster.submit_copies(system.submit(("true",)), plan.waiting - 1)
            else:
                submit_many(system, plan.waiting)
            expected[system.name] = sorted({blocker} | check_waiting(system, plan.waiting))
        for _, system in itertools.product(range(max(2, plan.runs // 3)), systems):
            before = time.monotonic()
            printed = system.listing()
            result.add(system.name, 1000 * (time.monotonic() - before))
            listed = sorted(int(row.split()[0]) for row in printed.splitlines()[1:])
            if listed != expected[system.name]:
                sys.exit(f"{system.name}'s {len(listed):,} rows are not 1 running and {jobs}")
        for system in systems:
            loaded.add(system.name, resident_bytes(system.server_pid()) / 1e6)
    return [result, idle, loaded]


def crash(plan: Plan) -> list[Result]:
    """how many jobs that were acknowledged just before kill -9 of the server are left"""
    result = Result("crash", f"left of {CRASH_JOBS} acknowledged before kill -9", Unit.JOBS)
    for pause in spread(SLURM_SAVING_SECONDS, plan.rounds):
        with fresh_systems(plan.with_slurm) as systems:
            for system in systems:
                system.occupy(SLOTS)
                if system is systems.slurm:
                    time.sleep(pause)
                jobs = submit_many(system, CRASH_JOBS)
                system.crash_and_restart()
                left = len(jobs & system.known())
                if system is systems.muster and left != CRASH_JOBS:
                    sys.exit(f"Muster has lost {CRASH_JOBS - left} jobs that it acknowledged")
                result.add(system.name, left)
    return [result]


MEASURES: dict[str, Callable[[Plan], list[Result]]] = {
    "start": start,
    "api": api,
    "run": run,
    "handover": handover,
    "array": array,
    "submit": submit,
    "flood": flood,
    "list": listing,
    "crash": crash,
}
