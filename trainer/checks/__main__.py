"""Checks and measures Muster on a GPU machine, and writes BUILD/report.md."""

import argparse
import os
import signal
import sys
from collections.abc import Callable

from . import benchmarks, build, cluster_step, trainer_step
from .machine import Machine, SetupError
from .report import Report
from .step import Step
from .watchdog import run_step

STEPS: dict[str, Callable[[Step], None]] = {
    "build": build.run,
    "trainer": trainer_step.run,
    "cluster": cluster_step.run,
    **benchmarks.STEPS,
}
# With the time to clean up, a step stays under ten minutes.
STEP_SECONDS = 520
# Fewer cores may need longer than that to compile the trainer.
CORES_TO_BUILD_IN_TIME = 8
SLOW_BUILD_SECONDS = 3600

VARIABLES = """variables:
  ARCHIVE=FILE  Muster's archive. Default: the one in dist.
  BUILD=DIR     Where the build and the report are kept. Default: build/gpu-check.
  DEVICE=cpu    Use the CPU and fake GPUs, to test the checks themselves.
  RANKS=N       The ranks of the checks that use several. Default: one a GPU, and at least 2.
  OUT=DIR       Also write the report there.
"""


def chosen_steps() -> list[str]:
    parser = argparse.ArgumentParser(
        prog="check-gpu",
        description=__doc__,
        epilog=VARIABLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    known = f"{', '.join(STEPS)}, or benchmarks for every bench- step"
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"{known}; default: all")
    names = set(parser.parse_args().steps or STEPS)
    if unknown := names - {*STEPS, "benchmarks"}:
        parser.error(f"there is no step '{min(unknown)}'; the steps are {known}")
    if "benchmarks" in names:
        names.update(benchmarks.STEPS)
    return [name for name in STEPS if name in names]


def run_steps(names: list[str], machine: Machine, report: Report) -> None:
    seconds_taken = 0.0
    if "build" in names or not build.is_current(machine):
        is_slow = machine.cores < CORES_TO_BUILD_IN_TIME
        limit = SLOW_BUILD_SECONDS if is_slow else STEP_SECONDS
        seconds = run_step("build", build.run, limit, machine, report)
        # A build that was not asked for must fit in the time of the step that needed it.
        if "build" not in names and not is_slow:
            seconds_taken = seconds
    for name in names:
        if name != "build":
            run_step(name, STEPS[name], STEP_SECONDS - seconds_taken, machine, report)
            seconds_taken = 0


def main() -> int:
    names = chosen_steps()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        machine = Machine.inspect(os.environ)
    except SetupError as error:
        print(f"check-gpu: {error}", file=sys.stderr)
        return 1
    report = Report(machine, list(STEPS))
    run_steps(names, machine, report)
    print(f"{report.tally()}. The report is {report.path}.")
    return 1 if report.has_failures() else 0


if __name__ == "__main__":
    sys.exit(main())
